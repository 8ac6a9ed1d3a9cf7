"""Fit a model's calibration to the scores that its rows get when they are held out."""

from dataclasses import replace

import numpy as np

from separatrix.core.calibration import Calibration
from separatrix.core.dataset import Dataset
from separatrix.core.model import Model
from separatrix.core.points import Points
from separatrix.core.progress import Checkpoint
from separatrix.core.scheme import OneVsOne
from separatrix.core.spec import PerceptronSpec, Spec
from separatrix.native.arrays import Indices, Mask, Matrix, Vector
from separatrix.native.threads import cores
from separatrix.training.folds import Fold, Tally, deal, weighted_rows
from separatrix.training.train import train, train_path

FOLDS = 5
_SCORES_AT_ONCE = 2**22
_ROUND_OFF = 1e-6
"""Scores that vary by less than this share of their size tell nothing apart."""
_NOT_HELD_OUT = (
    "Some rows could not be held out to calibrate the probabilities, which may be too confident. "
    "Send more rows of the smallest classes."
)


def calibrate(model: Model, dataset: Dataset, checkpoint: Checkpoint) -> Model:
    """`model`, which was trained on `dataset`, with probabilities. Its boundary stays put."""
    assert model.spec
    scores = _held_out_scores(model, dataset, model.spec, checkpoint)
    rows = weighted_rows(dataset)
    left = rows[np.isnan(scores[rows, 0])]
    if len(left):
        scores[left] = _own_scores(model, dataset.points[left], dataset.codes[left])
        model = replace(model, warnings=(*model.warnings, _NOT_HELD_OUT))
    members = [rows[dataset.codes[rows] == code] for code in range(len(model.classes))]
    weights, sigmoids = dataset.sample_weights, []
    for first, second in zip(*OneVsOne(len(members)).pairs, strict=True):
        checkpoint(1)
        both = np.concatenate([members[first], members[second]])
        positive = dataset.codes[both] == second
        pair_scores = scores[both, np.where(positive, first, second - 1)]
        sigmoids.append(fit_sigmoid(pair_scores, positive, weights[both]))
    return replace(model, calibration=Calibration(*np.array(sigmoids).T.copy()))


def _held_out_scores(model: Model, dataset: Dataset, spec: Spec, checkpoint: Checkpoint) -> Matrix:
    """Each row's scores in its own class's pairs, or NaN where it couldn't be held out."""
    folds = deal(dataset, FOLDS, spec.seed or 0)
    tally = Tally(checkpoint, len(folds))
    scores = np.full((len(dataset.codes), len(model.classes) - 1), np.nan)
    wanted_spread = _spread(model, dataset) if isinstance(spec, PerceptronSpec) else None

    def hold_out(fold: Fold) -> None:
        training, points = dataset.split(fold.kept, fold.held_out)
        rival = _train_rival(training, spec, tally)
        if rival is None:
            return
        # A perceptron's scores have no fixed unit, so each fold's are brought to the model's.
        unit = None if wanted_spread is None else wanted_spread / _spread(rival, dataset)
        scores[fold.held_out] = _own_scores(rival, points, dataset.codes[fold.held_out], unit)
        tally.count_one()

    cores.map(hold_out, folds)
    return scores


def _train_rival(training: Dataset, spec: Spec, checkpoint: Checkpoint) -> Model | None:
    if isinstance(spec, PerceptronSpec):
        return train(training, spec.model_copy(update={"history": False}), checkpoint)
    return next(train_path(training, spec, [spec.C], checkpoint))


def _spread(model: Model, dataset: Dataset) -> Vector:
    """The mean absolute deviation of each pair's scores, on evenly spaced rows; 1 in place of 0."""
    rows = weighted_rows(dataset)
    sample = rows[:: len(rows) // 1000 + 1]
    scores = model.decision.scores(dataset.points[sample])
    spread: Vector = np.abs(scores - scores.mean(axis=0)).mean(axis=0)
    return np.where(spread > 0, spread, 1)


def _own_scores(model: Model, points: Points, codes: Indices, unit: Vector | None = None) -> Matrix:
    """(rows, classes − 1): column j is the row's score against the j-th other class."""
    pairs = model.scheme.own_problems[codes]
    scores = np.empty(pairs.shape)
    step = _SCORES_AT_ONCE // model.scheme.n_problems + 1
    for start in range(0, len(points), step):
        part = slice(start, start + step)
        every_pair = model.decision.scores(points[part])
        scores[part] = np.take_along_axis(every_pair, pairs[part], axis=1)
    return scores if unit is None else scores * unit[pairs]


def fit_sigmoid(scores: Vector, positive: Mask, weights: Vector) -> tuple[float, float]:
    """The slope, never negative, and the intercept of the likeliest sigmoid.

    As in Platt (1999), "Probabilistic outputs for support vector machines", the targets stop short
    of 0 and 1, so that a few rows, or rows that are all right, give no certainty.
    """
    positives, negatives = np.count_nonzero(positive), np.count_nonzero(~positive)
    targets = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    weights = weights / weights.sum()
    base_rate = float(weights @ targets)
    base_odds = float(np.log(base_rate / (1 - base_rate)))
    centre = float(weights @ scores)
    spread = float(np.abs(scores - centre).max())
    if spread <= _ROUND_OFF * abs(centre) or (weights * (scores - centre)) @ targets <= 0:
        return 0.0, base_odds
    design = np.stack([(scores - centre) / spread, np.ones(len(scores))])
    slope, intercept = _logistic_regression(design, targets, weights, np.array([0, base_odds]))
    slope = max(slope / spread, 0.0)
    return slope, intercept - slope * centre


def _logistic_regression(design: Matrix, targets: Vector, weights: Vector, start: Vector) -> Vector:
    """Newton's method, halving any step that doesn't lower the cross-entropy."""
    best, lowest, step = start, np.inf, np.zeros(2)
    for _ in range(100):
        log_odds = (best + step) @ design
        softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        loss = weights @ (softplus - targets * log_odds)
        if not loss < lowest:
            step /= 2
            continue
        best, lowest = best + step, loss
        fitted = np.exp(log_odds - softplus)
        gradient = design @ (weights * (fitted - targets))
        hessian = (design * (weights * fitted * (1 - fitted))) @ design.T
        step = -np.linalg.lstsq(hessian, gradient)[0]
        if -gradient @ step < 1e-9 * loss:
            break
    return best
