"""The winner of a kernel model's vote, from as few of its pairs' scores as will settle it.

Neighbouring places mostly have one winner, and a class that wins all its pairs ends the count. So a
place costs in proportion to the classes, where scoring every pair would cost their square.
"""

from typing import NamedTuple

import numpy as np

from separatrix.core.decision import KernelDecision
from separatrix.native.arrays import Indices, Matrix, Vector
from separatrix.native.compiled import compiled, inlined

_TINY = 1e-300


class Ballot(NamedTuple):
    """What a pair's score is made of, for kernel values in the order of `by_class`."""

    coefficients: Matrix
    """(other classes, vectors)"""
    starts: Indices
    """Where each class's vectors begin."""
    biases: Vector

    @classmethod
    def of(cls, decision: KernelDecision) -> "Ballot":
        _, coefficients, spans = decision.by_class
        starts = np.array([0, *(span.stop for span in spans)])
        arrays = coefficients.T.copy(), starts, decision.biases.copy()
        for array in arrays:
            array.flags.writeable = False  # part of the type that compiled code expects
        return cls(*arrays)


@inlined
def _pair_score(ballot: Ballot, values: Matrix, row: int, first: int, second: int) -> float:
    starts, coefficients = ballot.starts, ballot.coefficients
    total = 0.0
    for vector in range(np.uint64(starts[first]), np.uint64(starts[first + 1])):
        total += coefficients[second - 1, vector] * values[row, vector]
    for vector in range(np.uint64(starts[second]), np.uint64(starts[second + 1])):
        total += coefficients[first, vector] * values[row, vector]
    pair = first * (2 * len(starts) - first - 5) // 2 + second - 1
    return float(total + ballot.biases[pair])


@inlined
def _standing(
    ballot: Ballot, values: Matrix, row: int, code: int, rival: int, most_losses: int
) -> tuple[float, int, float]:
    """A class's score as `OneVsOne` gives it, its losses, and its smallest |pair score|.

    It meets `rival` first, and the count stops once it has lost more than `most_losses`.
    """
    classes = len(ballot.starts) - 1
    losses, total, closest = 0, 0.0, np.inf
    for turn in range(-1, classes):
        other = rival if turn < 0 else turn
        if other == code or turn == rival:
            continue
        score = _pair_score(ballot, values, row, min(code, other), max(code, other))
        losses += (score > 0) == (other > code)
        if losses > most_losses:
            return -np.inf, losses, closest
        total += score if other < code else -score
        closest = min(closest, abs(score))
    return classes - 1 - losses + total / (3 * (abs(total) + 1)), losses, closest


@inlined
def _winner(ballot: Ballot, values: Matrix, row: int, leader: int, best: float, losses: int) -> int:
    """Whichever class stands above `leader`, whose score and losses are given."""
    for code in range(len(ballot.starts) - 1 if losses else 0):
        score, lost, _ = _standing(ballot, values, row, code, leader, losses)
        if score > best or (score == best and code < leader):
            leader, best, losses = code, score, lost
    return leader


@compiled
def winners(ballot: Ballot, values: Matrix) -> Indices:
    """The class of each row of kernel values."""
    codes, leader, classes = np.empty(len(values), np.int64), 0, len(ballot.starts)
    for row in range(len(values)):
        best, losses, _ = _standing(ballot, values, row, leader, leader, classes)
        codes[row] = leader = _winner(ballot, values, row, leader, best, losses)
    return codes


@compiled
def leads(ballot: Ballot, values: Matrix, codes: Indices, rivals: Indices) -> Vector:
    """Positive where each row has its class of `codes`, and otherwise negative.

    Any border of a class and its rival lies where a score of theirs, or the difference of their
    totals, is zero. The least of those is the size, which is then smooth across the border.
    """
    sizes, classes = np.empty(len(values)), len(ballot.starts)
    for row in range(len(values)):
        code, rival = codes[row], rivals[row]
        own, losses, closest = _standing(ballot, values, row, code, code, classes)
        theirs, _, their_closest = _standing(ballot, values, row, rival, rival, classes)
        size = min(abs(own - theirs), closest, their_closest) + _TINY
        wins = own >= theirs and _winner(ballot, values, row, code, own, losses) == code
        sizes[row] = size if wins else -size
    return sizes
