"""From scores to probabilities.

A row's predicted class leads each other class by some amount of score. The larger that lead, the
less probable the other class is beside it, so label and probabilities can't disagree.
"""

from dataclasses import dataclass

import numpy as np

from separatrix.core.scheme import OneVsOne, Scheme
from separatrix.native.arrays import Indices, Matrix, Vector
from separatrix.native.compiled import compiled

LEAST_LOG_ODDS = 1e-6
"""Of the predicted class against another: enough to survive float32."""
STRAIGHT_LOG_ODDS = 12.0
"""Past this, log-odds grow as a logarithm, so that float64 still tells far rows apart."""
LARGEST_LEAD, LARGEST_WEIGHT = 1e200, 1e100
MOST_PAIR_LOG_ODDS = 36.0


@dataclass(frozen=True, eq=False)
class Calibration:
    """A curve for each class: how the predicted class's lead over it becomes odds against it.

        log(weight × probability of the predicted class ÷ that of this class)
            = slope · lead + rise · lead / (lead + knee)

    The second term lets the odds climb quickly near the boundary, as an SVM's often do.
    """

    slopes: Vector
    rises: Vector
    class_weights: Vector
    knee: float
    threshold: float = 0.0
    """With two classes, the score above which the label is the second."""

    def probabilities(self, scheme: Scheme, problem_scores: Matrix, codes: Indices) -> Matrix:
        """(rows, classes), for rows that were given the classes `codes`."""
        scores = problem_scores - self.threshold if self.threshold else problem_scores
        return self.of_leads(leads(scheme, scores, codes), codes)

    def of_leads(self, leads: Matrix, codes: Indices) -> Matrix:
        return _probabilities(leads, codes, self.slopes, self.rises, self.class_weights, self.knee)


@dataclass(frozen=True, eq=False)
class PairSigmoids:
    """What version 1 stored: in each pair, the second's log-odds are slope · score + intercept."""

    slopes: Vector
    intercepts: Vector

    def probabilities(self, scheme: Scheme, problem_scores: Matrix, _codes: Indices) -> Matrix:
        """pᵢ ∝ 1 / (1 + Σⱼ odds of j against i): Price, Knerr, Personnaz and Dreyfus (1994)."""
        log_odds = (problem_scores * self.slopes + self.intercepts)[:, scheme.own_problems]
        log_odds *= scheme.signs(np.arange(scheme.n_classes)[:, None], scheme.own_problems)
        shares = 1 / (1 + np.exp(-log_odds.clip(-MOST_PAIR_LOG_ODDS, MOST_PAIR_LOG_ODDS)).sum(2))
        return np.ascontiguousarray(shares / shares.sum(axis=1, keepdims=True))


def leads(scheme: Scheme, problem_scores: Matrix, codes: Indices) -> Matrix:
    """(rows, classes): how far each class's standing is from that of the predicted class.

    Against the rest, a class's standing is its score. Among pairs it is its worst score, which is
    positive only for a class that beats all the others.
    """
    standings = problem_scores
    if isinstance(scheme, OneVsOne):
        standings = _worst_scores(np.ascontiguousarray(problem_scores), scheme.n_classes)
    with np.errstate(over="ignore"):
        differences = standings - standings[np.arange(len(codes)), codes, None]
    return np.minimum(np.abs(differences, out=differences), LARGEST_LEAD, order="C")


@compiled
def _worst_scores(pair_scores: Matrix, n_classes: int) -> Matrix:
    worst = np.full((len(pair_scores), n_classes), np.inf)
    for row in range(len(pair_scores)):
        start = np.uint64(0)
        for first in range(n_classes - 1):
            # Unsigned indices let this loop vectorise.
            after, later = np.uint64(first + 1), np.uint64(n_classes - first - 1)
            highest = -worst[row, first]
            for other in range(later):
                score, known = pair_scores[row, start + other], worst[row, after + other]
                worst[row, after + other] = score if score < known else known
                highest = score if score > highest else highest
            worst[row, first] = -highest
            start += later
    return worst


@compiled
def _probabilities(
    leads: Matrix, codes: Indices, slopes: Vector, rises: Vector, weights: Vector, knee: float
) -> Matrix:
    shares = np.empty(leads.shape)
    for row in range(len(leads)):
        total = 0.0
        for code in range(len(slopes)):
            lead = leads[row, code]
            log_odds = slopes[code] * lead + rises[code] * (lead / (lead + knee))
            if log_odds > STRAIGHT_LOG_ODDS:
                log_odds = STRAIGHT_LOG_ODDS + np.log1p(log_odds - STRAIGHT_LOG_ODDS)
            log_odds += LEAST_LOG_ODDS * (code != codes[row])
            shares[row, code] = np.exp(-log_odds) / weights[code]
            total += shares[row, code]
        for code in range(len(slopes)):
            shares[row, code] /= total
    return shares
