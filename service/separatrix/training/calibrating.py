"""Fit a model's calibration to scores of rows whose classes are known."""

from collections.abc import Callable

import numpy as np

from separatrix.core.calibration import LARGEST_WEIGHT, Calibration
from separatrix.native.arrays import Indices, Matrix, Vector

_KNEE = 0.1
"""As a share of the mean lead."""
_LEAST_SLOPE = 0.01
_LEAST_SHARE_OF_SIGMOID = 0.25
"""With two classes, neither side's curve is much flatter than one sigmoid through both."""
_WORTH_A_THRESHOLD = 0.025, 3.0
"""The log loss that moving the threshold must save: as a share, and in nats over all rows."""
_PULL_TOGETHER, _PULL_TO_ZERO = (1.0, 0.5), (1e-4, 2.0)
"""Priors on the slopes and on the rises, in nats: a class of few rows follows the others."""
_MOST_CURVES = 200
"""More classes share one curve."""
_PULL_TO_SHARES, _UNSURE_SHARE = 10.0, 100
"""How hard each class's mean probability is held to its share, in nats for one of χ²; and the rows
below which that share is itself in doubt.
"""
_ROUND_OFF = 1e-6
_NEWTON_STEPS = 60
_CLOSE_ENOUGH = 1e-5


def fit_calibration(
    evidence: Matrix,
    truth: Indices,
    weights: Vector,
    class_weights: Vector,
    heartbeat: Callable[[], None],
) -> Calibration:
    """Find the likeliest curves. `evidence` is a column of scores for two classes, else the leads.

    A threshold other than 0 is used only where 0 would make the probabilities untrue.
    """
    class_weights = (class_weights / class_weights.max()).clip(1 / LARGEST_WEIGHT)
    fitter = _Fitter(truth, weights, class_weights, heartbeat)
    if len(class_weights) > 2:
        return fitter.curves(evidence.T, _LEAST_SLOPE)[0]
    scores = evidence[:, 0]
    steepness, threshold, sigmoid_loss = fitter.sigmoid(scores)

    def curves_from(threshold: float) -> tuple[Calibration, float]:
        leads = 2 * np.stack([scores - threshold, threshold - scores]).clip(0)
        least = max(_LEAST_SLOPE, _LEAST_SHARE_OF_SIGMOID * steepness)
        return fitter.curves(leads, least, threshold)

    calibration, loss = curves_from(0.0)
    share, nats = _WORTH_A_THRESHOLD
    goal = loss - max(share * loss, nats)
    if sigmoid_loss < goal and np.ptp(scores) > _ROUND_OFF * abs(scores[0]):
        moved, moved_loss = curves_from(threshold)
        return moved if moved_loss < goal else calibration
    return calibration


def _unit(leads: Matrix) -> float:
    """The mean lead over another class, or 1 in place of next to nothing."""
    mean = float(leads.mean()) * len(leads) / (len(leads) - 1)
    return mean if mean > 1e-100 else 1.0


class _Fitter:
    """Multinomial logistic regression with two coefficients a class, on arrays of (classes, rows).

    As in Platt (1999), "Probabilistic outputs for support vector machines", the targets stop short
    of 0 and 1, so that a few rows, or rows that are all right, give no certainty.
    """

    def __init__(
        self, truth: Indices, weights: Vector, class_weights: Vector, heartbeat: Callable[[], None]
    ) -> None:
        count = len(class_weights)
        self._weights, self._class_weights = weights / weights.mean(), class_weights
        self._heartbeat = heartbeat
        doubt = 2 / count / (np.bincount(truth)[truth] + 2)
        self._targets = np.tile(doubt / (count - 1), (count, 1))
        self._targets[truth, np.arange(len(truth))] = 1 - doubt
        self._sizes = self._targets @ self._weights
        self._pulls = _PULL_TO_SHARES / (self._sizes + _UNSURE_SHARE) * (count <= _MOST_CURVES)

    def curves(
        self, leads: Matrix, least_slope: float, threshold: float = 0.0
    ) -> tuple[Calibration, float]:
        """The calibration and its loss. `least_slope` is for a lead of the mean size."""
        count, unit = len(leads) if len(leads) <= _MOST_CURVES else 1, _unit(leads)
        terms = np.empty((2, *leads.shape))
        terms[0] = leads / -unit
        terms[1] = terms[0] / (_KNEE - terms[0])
        prior = np.kron(np.diag(_PULL_TOGETHER), np.eye(count) - 1 / count).astype(float)
        prior += np.diag(np.repeat(_PULL_TO_ZERO, count) * np.repeat([1, 2 / count], count))
        lowest = np.repeat([least_slope, 0.0], count)
        best, loss = self._minimise(terms, prior, lowest, start=lowest + np.repeat([1, 0], count))
        slopes, rises = np.ones(len(leads)) * best.reshape(2, count) / [[unit], [1]]
        return Calibration(slopes, rises, self._class_weights, _KNEE * unit, threshold), loss

    def sigmoid(self, scores: Vector) -> tuple[float, float, float]:
        """Platt's sigmoid: its mean |log-odds|, the score at which they are even, and its loss."""
        centre = scores.mean()
        spread = max(np.abs(scores - centre).mean(), _ROUND_OFF * abs(centre), 1e-100)
        terms = np.zeros((2, 2, len(scores)))
        terms[0, 1], terms[1, 1] = (scores - centre) / spread, 1
        lowest = np.array([0, _LEAST_SLOPE, 0, -np.inf])
        best, loss = self._minimise(terms, 1e-4 * np.eye(4), lowest, start=np.array([0, 1.0, 0, 0]))
        steepness = float(np.abs(best[1] * terms[0, 1] + best[3]).mean())
        even = np.clip(centre - best[3] / best[1] * spread, scores.min(), scores.max())
        return steepness, float(even), loss

    def _minimise(
        self, terms: Matrix, prior: Matrix, lowest: Vector, start: Vector
    ) -> tuple[Vector, float]:
        """Projected Newton's method, halving any step that doesn't lower the loss."""
        best, least, step = start, np.inf, np.zeros_like(start)
        for _ in range(_NEWTON_STEPS):
            self._heartbeat()
            trial = np.maximum(best + step, lowest)
            loss, shares = self._loss(terms, trial.reshape(2, -1))
            loss += float(trial @ prior @ trial) / 2
            if not loss < least:
                step /= 2
                continue
            best, least = trial, loss
            gradient, hessian = self._derivatives(terms, shares, len(best) // 2)
            gradient, hessian = gradient + prior @ best, hessian + prior
            free = np.flatnonzero((best > lowest) | (gradient < 0))
            step = np.zeros_like(best)
            step[free] = -np.linalg.solve(hessian[free][:, free], gradient[free])
            if -gradient @ step < _CLOSE_ENOUGH * least:
                break
        return best, least

    def _loss(self, terms: Matrix, coefficients: Matrix) -> tuple[float, Matrix]:
        """The cross-entropy and the pull to the classes' shares; and the probabilities."""
        logits = np.einsum("tcr,tc->cr", terms, coefficients)
        logits -= np.log(self._class_weights)[:, None]
        logits -= logits.max(axis=0)
        shares = np.exp(logits.clip(-100))  # subnormal numbers are slow
        totals = shares.sum(axis=0)
        shares /= totals
        entropy = self._weights @ (np.log(totals) - np.einsum("cr,cr->r", self._targets, logits))
        misses = shares @ self._weights - self._sizes
        return float(entropy + self._pulls @ misses**2 / 2), shares

    def _derivatives(self, terms: Matrix, shares: Matrix, curves: int) -> tuple[Vector, Matrix]:
        """Of `_loss`, by Gauss and Newton for the pull. `curves` is 1 or the number of classes."""
        weights, expected = self._weights, terms * shares
        weighted = expected * weights
        sums = weighted.sum(axis=2)
        gradient = sums - np.einsum("tcr,cr->tc", terms, self._targets * weights)
        within = np.einsum("scr,tcr->stc", weighted, terms)
        if curves == 1:
            between = weighted.sum(axis=1) @ expected.sum(axis=1).T
            return gradient.sum(axis=1), within.sum(axis=2) - between
        own, flat = np.eye(curves), weighted.reshape(2 * curves, -1)
        hessian = np.einsum("stc,cd->sctd", within, own).reshape(2 * curves, -1)
        hessian -= flat @ expected.reshape(2 * curves, -1).T
        jacobian = (sums[:, :, None] * own).reshape(2 * curves, -1) - flat @ shares.T
        pulled = jacobian * self._pulls
        misses = shares @ weights - self._sizes
        return gradient.ravel() + pulled @ misses, hessian + pulled @ jacobian.T
