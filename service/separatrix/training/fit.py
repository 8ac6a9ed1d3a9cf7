"""From a dataset and its settings to a finished model: search, train, calibrate."""

import time
from dataclasses import replace

from separatrix.core.columns import noting_guess
from separatrix.core.dataset import Dataset
from separatrix.core.model import Model
from separatrix.core.progress import Checkpoint, stage, unwatched
from separatrix.core.spec import Spec, SvmSpec
from separatrix.limits import DEFAULT_LIMITS, Limits
from separatrix.native.threads import cores
from separatrix.training.platt import calibrate
from separatrix.training.preparation import multiclass_of, refuse_if_too_large
from separatrix.training.search import Spread, search
from separatrix.training.train import train


def fit(
    dataset: Dataset,
    spec: Spec,
    checkpoint: Checkpoint = unwatched,
    *,
    limits: Limits = DEFAULT_LIMITS,
    spread: Spread = cores.map,
) -> Model:
    """`spread` runs the independent pieces of a search."""
    with noting_guess(dataset.encoding.label_column if dataset.encoding else None):
        model = _fit(dataset, spec, checkpoint, limits, spread)
    warnings = (*dataset.warnings, *model.warnings)
    return replace(model, vocabularies=dataset.vocabularies, warnings=warnings)


def _fit(
    dataset: Dataset, spec: Spec, checkpoint: Checkpoint, limits: Limits, spread: Spread
) -> Model:
    started = time.perf_counter()
    dataset = dataset.narrowed()
    refuse_if_too_large(dataset, spec, limits)
    spec = spec.model_copy(update={"multiclass": multiclass_of(dataset, spec)})
    share = 1.0 if not spec.probability else 0.9 if spec.search else 0.25
    if isinstance(spec, SvmSpec) and spec.search:
        model = search(dataset, spec, stage(checkpoint, 0, share), limits, spread)
    else:
        model = train(dataset, spec, stage(checkpoint, 0, share), limits=limits)
    if spec.probability:
        model = calibrate(model, dataset, stage(checkpoint, share, 1))
    assert model.training
    seconds = time.perf_counter() - started
    training = model.training.model_copy(update={"seconds": seconds})
    return replace(model, training=training, used_features=dataset.used_features)
