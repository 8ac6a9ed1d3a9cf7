"""Predict each row by a fit that left it out: for an honest score, and for probabilities."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from separatrix.core.calibration import Calibration, leads
from separatrix.core.dataset import Dataset
from separatrix.core.evaluation import Validation
from separatrix.core.model import Model, Prediction
from separatrix.core.points import Points
from separatrix.core.progress import Checkpoint, Parts, stage
from separatrix.core.scheme import TWO_CLASSES
from separatrix.core.spec import PerceptronSpec, SvmSpec
from separatrix.native.arrays import Indices, Matrix, Vector
from separatrix.native.threads import cores
from separatrix.training.calibrating import fit_calibration
from separatrix.training.evaluation import compare
from separatrix.training.folds import Fold, stratified_sample, weighted_rows
from separatrix.training.train import train_path
from separatrix.training.weighting import class_weights

_MOST_CLASSES_IN_A_MATRIX = 100
_LEADS_TO_CALIBRATE_ON = 1_000_000
_ROWS_FOR_A_SPREAD = 1000
_ROWS_FOR_EACH_WEIGHT = 5
"""With so many rows in every class, a plane does no better on its own rows than on others."""
_NOT_HELD_OUT = (
    "Some rows could not be held out to calibrate the probabilities, which may be too confident. "
    "Send more rows of the smallest classes."
)


class Predicted(NamedTuple):
    """What was predicted for some rows of a dataset."""

    rows: Indices
    codes: Indices
    evidence: Matrix
    """With two classes, one column of scores. With more, any leads that probabilities need."""

    @classmethod
    def by(
        cls,
        model: Model,
        points: Points,
        rows: Indices,
        checkpoint: Checkpoint,
        with_leads: bool = False,
    ) -> "Predicted":
        """Predict `points`, which are those of `rows`."""
        step = model.rows_in_a_block

        def block(start: int) -> Predicted:
            checkpoint(start / len(rows))
            scores = model.decision.scores(points[start : start + step])
            codes = model.scheme.labels(scores)
            if len(model.classes) > 2:
                scores = leads(model.scheme, scores, codes) if with_leads else scores[:, :0].copy()
            return cls(rows[start : start + step], codes, scores)

        starts = range(0, len(rows), step)
        return cls.joined(cores.map(block, starts)) if len(starts) > 1 else block(0)

    @classmethod
    def joined(cls, parts: Sequence["Predicted"]) -> "Predicted":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


def hold_out(
    model: Model, dataset: Dataset, folds: list[Fold], checkpoint: Checkpoint
) -> list[Predicted]:
    """Train as `model` was on each fold's kept rows, and predict the others, where that works."""
    spec, progress = model.spec, Parts(checkpoint, len(folds))
    assert spec
    cost = spec.C if isinstance(spec, SvmSpec) else None

    def predict_fold(index: int) -> Predicted | None:
        report = partial(progress.report, index)
        training, points = dataset.split(folds[index].kept, folds[index].held_out)
        if not (rival := next(train_path(training, spec, [cost], stage(report, 0, 0.9)))):
            return None
        rows = folds[index].held_out
        part = Predicted.by(rival, points, rows, stage(report, 0.9, 1), spec.probability)
        report(1)
        if isinstance(spec, SvmSpec):
            return part
        # A perceptron's scores have no fixed unit, so each fold's are brought to the model's.
        unit = (_spread(model, dataset) or 1) / (_spread(rival, training) or 1)
        return part._replace(evidence=part.evidence * unit)

    return [part for part in cores.map(predict_fold, range(len(folds))) if part]


def validation_of(
    parts: list[Predicted], dataset: Dataset, calibration: Calibration | None = None
) -> Validation | None:
    """Judge the folds' predictions together. None if there are none."""
    if not parts:
        return None
    rows, codes, evidence = Predicted.joined(parts)
    probabilities = None
    if calibration and len(dataset.classes) == 2:
        codes = (evidence[:, 0] > calibration.threshold).astype(np.int64)
        probabilities = calibration.probabilities(TWO_CLASSES, evidence, codes)
    elif calibration:
        probabilities = calibration.of_leads(evidence, codes)
    scores = evidence[:, 0] if len(dataset.classes) == 2 else evidence
    prediction = Prediction(codes, scores, None, probabilities)
    figures = dict(compare(prediction, dataset.classes, dataset.codes[rows], dataset.classes))
    if len(dataset.classes) > _MOST_CLASSES_IN_A_MATRIX:
        figures["confusion_matrix"] = None
    return Validation(**figures, folds=len(parts))


def calibrate(
    model: Model, dataset: Dataset, held_out: list[Predicted], checkpoint: Checkpoint
) -> Model:
    """Give probabilities to a model of `dataset`. Its scores stay as they are."""
    assert model.spec
    count, rows = len(model.classes), weighted_rows(dataset)
    by_class = class_weights(dataset, model.spec)
    if knows_itself := _knows_itself(model, dataset):
        held_out = []
    unscored = np.zeros(len(dataset.codes), bool)
    unscored[rows] = True
    for part in held_out:
        unscored[part.rows] = False
    if len(rows := np.flatnonzero(unscored)):
        held_out = [
            *held_out,
            Predicted.by(model, dataset.points[rows], rows, checkpoint, with_leads=True),
        ]
        if not knows_itself:
            model = replace(model, warnings=(*model.warnings, _NOT_HELD_OUT))

    rows, _, evidence = Predicted.joined(held_out)
    chosen, factors = stratified_sample(dataset.codes[rows], _LEADS_TO_CALIBRATE_ON // count)
    rows, evidence = rows[chosen], evidence[chosen]
    # Where the exact w is 0, all that varies in the folds' scores is their solver's tolerance.
    is_flat = count == 2 and _spread(model, dataset) < _deviation(evidence) / 4
    calibration = fit_calibration(
        np.full_like(evidence, evidence.mean()) if is_flat else evidence,
        dataset.codes[rows],
        dataset.sample_weights[rows] * factors,
        by_class,
        partial(checkpoint, 1),
    )
    model = replace(model, calibration=calibration)
    return _with_moved_threshold(model, dataset, checkpoint) if model.threshold else model


def _knows_itself(model: Model, dataset: Dataset) -> bool:
    """Whether a perceptron's own scores are the better guide: each fold's ends elsewhere."""
    return isinstance(model.spec, PerceptronSpec) and bool(
        np.bincount(dataset.codes[weighted_rows(dataset)]).min()
        >= _ROWS_FOR_EACH_WEIGHT * (dataset.points.shape[1] + 1)
    )


def _with_moved_threshold(model: Model, dataset: Dataset, checkpoint: Checkpoint) -> Model:
    assert model.training
    right = model.predict(dataset.points, stage(checkpoint, 1, 1)).codes == dataset.codes
    warning = (
        "On held-out rows a score of 0 is not the best place to divide the classes. Labels follow "
        f"the probabilities: a row is {model.classes[1]!r:.40} if its score is above "
        f"{model.threshold:.4g}."
    )
    training = model.training.model_copy(update={"accuracy": float(right.mean())})
    return replace(model, training=training, warnings=(*model.warnings, warning))


def _spread(model: Model, dataset: Dataset) -> float:
    """How much the model's scores vary, on evenly spaced rows."""
    rows = weighted_rows(dataset)
    wanted = min(_ROWS_FOR_A_SPREAD, max(model.rows_in_a_block, 50))
    return _deviation(model.decision.scores(dataset.points[rows[:: len(rows) // wanted + 1]]))


def _deviation(scores: Matrix | Vector) -> float:
    return float(np.abs(scores - scores.mean(axis=0)).mean())
