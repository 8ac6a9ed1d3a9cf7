"""How much each row counts: its sample weight times its class's weight."""

import json
from dataclasses import replace
from itertools import compress

import numpy as np

from separatrix.core.dataset import Dataset, Label
from separatrix.core.spec import Spec
from separatrix.errors import InvalidData, InvalidSetting
from separatrix.native.arrays import Vector


def row_weights(dataset: Dataset, spec: Spec) -> Vector:
    weights = dataset.sample_weights
    if spec.class_weight in (None, "none"):
        return weights
    return np.asarray(weights * class_weights(dataset, spec)[dataset.codes])


def class_weights(dataset: Dataset, spec: Spec) -> Vector:
    count = len(dataset.classes)
    if spec.class_weight == "balanced":
        totals = np.bincount(dataset.codes, dataset.weights, count)
        return np.asarray(totals.sum() / (count * totals))
    weights = np.ones(count)
    if isinstance(spec.class_weight, dict):
        named = [_class_named(key, dataset.classes) for key in spec.class_weight]
        for code in np.flatnonzero(np.bincount(named, minlength=1) > 1):
            label = _shown(dataset.classes[code])
            raise InvalidSetting(f"class_weight names the label {label} twice. Give it one weight.")
        weights[named] = list(spec.class_weight.values())
    return weights


def without_weightless_classes(dataset: Dataset, spec: Spec) -> tuple[Dataset, Spec]:
    """Leave out the classes whose rows all have weight zero, with a warning. Two must remain."""
    if len(dataset.classes) < 2:
        raise InvalidData(
            f"Every row has the label {_shown(dataset.classes[0])}, and training needs at least "
            "two classes. Add rows of another class."
        )
    counts = np.bincount(dataset.codes, dataset.weights, len(dataset.classes)) > 0
    stated = spec.class_weight if isinstance(spec.class_weight, dict) else {}
    if stated:
        counts &= class_weights(dataset, spec) > 0
    if counts.all():
        return dataset, spec
    left_out = ", ".join(_shown(label) for label in list(compress(dataset.classes, ~counts))[:20])
    fact = f"Every row of class {left_out} has weight zero"
    if counts.sum() < 2:
        raise InvalidData(
            f"{fact}, and training needs at least two classes. Give more rows a positive weight "
            "in sample_weights and class_weight."
        )
    if stated:
        kept = {key: stated[key] for key in stated if counts[_class_named(key, dataset.classes)]}
        spec = spec.model_copy(update={"class_weight": kept})
    dataset = dataset.take(np.flatnonzero(counts[dataset.codes]))
    classes, codes = tuple(compress(dataset.classes, counts)), (counts.cumsum() - 1)[dataset.codes]
    warnings = *dataset.warnings, f"{fact}, so it was left out."
    return replace(dataset, classes=classes, codes=codes, warnings=warnings), spec


def _class_named(key: str, classes: tuple[Label, ...]) -> int:
    """An object's keys are text, so "1.0" and "true" name a number and a boolean."""
    for code, label in enumerate(classes):
        if key == label if isinstance(label, str) else _spells(key, label):
            return code
    raise InvalidSetting(
        f"class_weight names {_shown(key)}, which is not a label. The labels are "
        f"{', '.join(map(_shown, classes))}."
    )


def _spells(key: str, label: float) -> bool:
    try:
        value = json.loads(key.lower().removeprefix("+"))
        return bool(value == label) and isinstance(value, bool) == isinstance(label, bool)
    except (ValueError, RecursionError):
        return False


def _shown(label: Label) -> str:
    return json.dumps(label[:40] if isinstance(label, str) else label)
