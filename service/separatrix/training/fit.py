"""From a dataset and its settings to a finished model: search, train, validate, calibrate."""

import math
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

from separatrix.core.calibration import Calibration
from separatrix.core.columns import noting_guess
from separatrix.core.dataset import Dataset
from separatrix.core.model import Model
from separatrix.core.progress import Checkpoint, stage, unwatched
from separatrix.core.spec import Spec, SvmSpec
from separatrix.errors import IllConditioned
from separatrix.limits import DEFAULT_LIMITS, Limits
from separatrix.native.threads import cores
from separatrix.training import guessing
from separatrix.training.folds import FOLDS, deal, refuse_if_no_folds
from separatrix.training.preparation import refuse_if_too_large
from separatrix.training.search import search, search_effort
from separatrix.training.train import train
from separatrix.training.trials import Spread
from separatrix.training.validation import calibrate, hold_out, validation_of
from separatrix.training.weighting import without_weightless_classes

_UNEVEN = 1.2
"""Where no class is this many times another, balancing them changes next to nothing."""
_ROWS_TO_VALIDATE = 2500
_EFFORT_OF_A_FOLD = 0.6
"""As a share of the fit on all the rows."""
_SCORES = "scores to calibrate (rows × classes)"
_BALANCED = (
    "With no class weights the model gave nearly every row the same class, so it was trained with "
    "class_weight 'balanced'. That finds more of the rarer rows, at a cost in accuracy. Set "
    "class_weight to 'none' for the unweighted model."
)


def fit(
    dataset: Dataset,
    spec: Spec,
    checkpoint: Checkpoint = unwatched,
    *,
    limits: Limits = DEFAULT_LIMITS,
    spread: Spread = cores.map,
) -> Model:
    """Train a model, choosing what `spec` leaves out. `spread` runs the pieces of a search."""
    started, sent = time.perf_counter(), spec
    with noting_guess(dataset.encoding.label_column if dataset.encoding else None):
        dataset, spec = without_weightless_classes(dataset, spec)
        dataset = dataset.narrowed()
        refuse_if_too_large(dataset, spec, limits)
        if spec.probability:
            limits.check("max_cells", len(dataset.codes) * len(dataset.classes), _SCORES)
        model = _Fit(dataset, spec, checkpoint, limits, spread).run()
    assert model.training
    assert model.spec
    # The weights of the classes that were left out are among the settings too.
    stated = {"class_weight": sent.class_weight} if sent.class_weight else {}
    return replace(
        model,
        spec=model.spec.model_copy(update=stated),
        training=model.training.model_copy(update={"seconds": time.perf_counter() - started}),
        used_features=dataset.used_features,
        vocabularies=dataset.vocabularies,
        warnings=(*dataset.warnings, *model.warnings),
    )


class _Fit:
    """The steps from a dataset to its model, each with its share of the progress."""

    def __init__(
        self, dataset: Dataset, spec: Spec, checkpoint: Checkpoint, limits: Limits, spread: Spread
    ) -> None:
        self._dataset, self._spec, self._limits, self._spread = dataset, spec, limits, spread
        self._checkpoint = checkpoint

    def run(self) -> Model:
        dataset, spec, checkpoint = self._dataset, self._spec, self._checkpoint
        trained_at, settled_at = self._milestones()
        if chooses_weights := _leaves_weights_open(dataset, spec):
            spec = spec.model_copy(update={"class_weight": "none"})
        model = self._train(spec, stage(checkpoint, 0, trained_at))
        record = guessing.doubtful_record(model, dataset, stage(checkpoint, trained_at, trained_at))
        held_out = None
        if chooses_weights and _is_uneven(dataset) and _has_collapsed(model, record):
            with suppress(IllConditioned):  # then the unweighted model stands, with its warning
                balanced, its_record = self._balanced(stage(checkpoint, trained_at, settled_at))
                if guessing.beats_chance(its_record):
                    model, record, held_out = balanced, None, its_record

        if spec.probability or (spec.uses_folds and not model.validation):
            model = self._validate(model, stage(checkpoint, settled_at, 1))
        done = stage(checkpoint, 1, 1)
        if model.threshold:  # which moves labels
            record = guessing.doubtful_record(model, dataset, done)
        warning = guessing.guess_warning(model, dataset, record, held_out, done)
        checkpoint(1)
        return replace(model, warnings=(*model.warnings, warning)) if warning else model

    def _train(self, spec: Spec, checkpoint: Checkpoint) -> Model:
        if isinstance(spec, SvmSpec) and spec.searches:
            return search(self._dataset, spec, checkpoint, self._limits, self._spread)
        return train(self._dataset, spec, checkpoint, limits=self._limits)

    def _balanced(self, checkpoint: Checkpoint) -> tuple[Model, guessing.Record | None]:
        """The fit with balanced classes, and its record on held-out rows."""
        spec = self._spec.model_copy(update={"class_weight": "balanced"})
        model = self._train(spec, stage(checkpoint, 0, 0.5))
        record = guessing.held_out_record(model, self._dataset, stage(checkpoint, 0.5, 1))
        return replace(model, warnings=(_BALANCED, *model.warnings)), record

    def _validate(self, model: Model, checkpoint: Checkpoint) -> Model:
        dataset, spec = self._dataset, self._spec
        seed = (spec.seed or 0) + bool(model.search)  # the folds that chose a winner flatter it
        if spec.cross_validate or spec.probability:
            folds = deal(dataset, FOLDS, seed)
        else:  # the data is large, so a few thin folds tell enough, and leave more to train on
            folds = deal(dataset, 2 * FOLDS, seed)
            folds = folds[: min(math.ceil(_ROWS_TO_VALIDATE / len(folds[0].held_out)), FOLDS)]
        if spec.cross_validate:
            refuse_if_no_folds(folds, dataset, "cross_validate")
        parts = hold_out(model, dataset, folds, stage(checkpoint, 0, 0.95))
        if spec.probability:
            model = calibrate(model, dataset, parts, stage(checkpoint, 0.95, 1))
        calibration = model.calibration if isinstance(model.calibration, Calibration) else None
        return replace(model, validation=validation_of(parts, dataset, calibration))

    def _milestones(self) -> tuple[float, float]:
        """The share of the work that is done once it is trained, and once any second fit is."""
        spec, training, folds = self._spec, 1.0, 0
        if spec.probability or spec.cross_validate:
            folds = FOLDS
        if isinstance(spec, SvmSpec) and spec.searches:
            effort, is_sampled = search_effort(self._dataset, spec)
            training += effort
            folds = (folds or 2) if is_sampled else FOLDS * spec.probability
        settled = training / (training + folds * _EFFORT_OF_A_FOLD)
        may_train_again = _leaves_weights_open(self._dataset, spec) and _is_uneven(self._dataset)
        return settled * (0.85 if may_train_again else 1), settled


def _leaves_weights_open(dataset: Dataset, spec: Spec) -> bool:
    """Whether the caller has said nothing of what a mistake costs."""
    if isinstance(spec, SvmSpec) and (spec.C or spec.grid.C or spec.hard_margin):
        return False
    return spec.class_weight is None and dataset.weights is None


def _has_collapsed(model: Model, record: guessing.Record | None) -> bool:
    """Whether it gives nearly all its training rows, or its held-out rows, one class."""
    return any(each.has_collapsed for each in (record, guessing.validated_record(model)) if each)


def _is_uneven(dataset: Dataset) -> bool:
    sizes = np.bincount(dataset.codes)
    return bool(sizes.max() >= _UNEVEN * sizes.min())
