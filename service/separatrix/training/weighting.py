"""How much each row counts: its sample weight times its class's weight."""

import json

import numpy as np

from separatrix.core.dataset import Dataset, Label
from separatrix.core.spec import Spec
from separatrix.errors import InvalidData, InvalidSetting
from separatrix.native.arrays import Vector


def row_weights(dataset: Dataset, spec: Spec) -> Vector:
    """Refuses data in which fewer than two classes count, or a class doesn't count at all."""
    if len(dataset.classes) < 2:
        raise InvalidData(
            f"Every row has the label {_shown(dataset.classes[0])}, and training needs at least "
            "two classes. Add rows of another class."
        )
    weights = dataset.sample_weights
    totals = np.bincount(dataset.codes, dataset.weights, minlength=len(dataset.classes))
    by_class = np.ones(len(totals))
    if isinstance(spec.class_weight, dict):
        named = [_class_named(key, dataset.classes) for key in spec.class_weight]
        for code in np.flatnonzero(np.bincount(named, minlength=1) > 1):
            label = _shown(dataset.classes[code])
            raise InvalidSetting(f"class_weight names the label {label} twice. Give it one weight.")
        by_class[named] = list(spec.class_weight.values())
    for code in np.flatnonzero((totals == 0) | (by_class == 0)):
        raise InvalidData(
            f"Every row of class {_shown(dataset.classes[code])} has weight zero. Give one a "
            "positive weight in sample_weights and class_weight, or leave the class out."
        )
    if spec.class_weight == "balanced":
        by_class = totals.sum() / (len(totals) * totals)
    return weights if spec.class_weight is None else weights * by_class[dataset.codes]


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
