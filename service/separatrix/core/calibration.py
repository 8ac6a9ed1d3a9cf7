"""Scores to probabilities that agree with the predicted label."""

import math
from dataclasses import dataclass

import numpy as np

from separatrix.native.arrays import Indices, Matrix, MatrixOut, Vector
from separatrix.native.compiled import compiled

MAX_LOG_ODDS = 36.0
"""Keeps every probability above zero and, in float64, below one."""
LEAD = 1e-6
"""The least lead of the predicted class: enough to survive float32."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """For each pair of classes, the log-odds of the second are slope · score + intercept."""

    slopes: Vector
    intercepts: Vector

    def probabilities(self, pair_scores: Matrix, codes: Indices) -> Matrix:
        """(rows, classes), largest at each row's predicted class, `codes`."""
        with np.errstate(over="ignore"):
            odds = pair_scores * self.slopes
        odds += self.intercepts
        np.exp(odds.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS, out=odds), out=odds)
        n_classes = math.isqrt(2 * len(self.slopes)) + 1
        probabilities = _couple(odds, n_classes)
        _put_first(probabilities, codes)
        return probabilities


@compiled
def _couple(odds: Matrix, n_classes: int) -> Matrix:
    """pᵢ ∝ 1 / (1 + Σⱼ odds of j against i): Price, Knerr, Personnaz and Dreyfus (1994)."""
    shares = np.ones((len(odds), n_classes))
    for row in range(len(odds)):
        pair = 0
        for first in range(n_classes):
            for second in range(first + 1, n_classes):
                shares[row, first] += odds[row, pair]
                shares[row, second] += 1 / odds[row, pair]
                pair += 1
        total = 0.0
        for code in range(n_classes):
            shares[row, code] = 1 / shares[row, code]
            total += shares[row, code]
        for code in range(n_classes):
            shares[row, code] /= total
    return shares


@compiled
def _put_first(probabilities: MatrixOut, codes: Indices) -> None:
    """Level the predicted class with the classes above it, and then give it the lead.

    This is the nearest distribution that agrees with the label. The level is the highest mean of
    the predicted class with any others; each pass drops those below the mean so far.
    """
    for row in range(len(probabilities)):
        shares, predicted = probabilities[row], codes[row]
        level, pooled = shares[predicted], 0
        for _ in range(len(shares)):
            total, count = shares[predicted], 1
            for code in range(len(shares)):
                if code != predicted and shares[code] > level:
                    total += shares[code]
                    count += 1
            level = total / count
            if count in (1, pooled):
                break
            pooled = count
        given = 0.0
        for code in range(len(shares)):
            if code != predicted and shares[code] > level - LEAD:
                given += shares[code] - (level - LEAD)
                shares[code] = level - LEAD
        shares[predicted] += given
