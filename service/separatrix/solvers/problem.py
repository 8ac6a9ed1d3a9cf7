"""One two-class problem, and what a solver makes of it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from separatrix.core.points import Points, SparsePoints
from separatrix.core.reports import PairReport, Step
from separatrix.native.arrays import Indices, Matrix, Vector

_BALANCED = 1e-13
_WELL_USED = 4
"""With this many entries to a column, the empty ones cost little."""


@dataclass(frozen=True, eq=False)
class Problem:
    points: Points
    signs: Vector
    """yᵢ, which is −1 or 1. Both occur."""
    costs: Vector
    """Positive. For an SVM these are Cᵢ, all infinite for a hard margin."""
    stands_for_kernel: bool = False
    """The points are a factor of a kernel matrix, so only the alphas of an answer count."""

    @property
    def is_hard(self) -> bool:
        return math.isinf(self.costs[0])

    @property
    def bounds(self) -> tuple[Vector, Vector]:
        """The lowest and the highest βᵢ = yᵢαᵢ."""
        signed = self.signs * self.costs
        return np.minimum(signed, 0), np.maximum(signed, 0)


def used_columns(points: Points) -> tuple[Points, Indices | None]:
    """Drop the empty columns of sparse points that have few entries, and say which are left."""
    if not isinstance(points, SparsePoints) or len(points.values) > _WELL_USED * points.width:
        return points, None
    is_used = np.zeros(points.width, bool)
    is_used[points.columns] = is_used[0] = True  # never none at all
    used, places = np.flatnonzero(is_used), np.empty(points.width, np.uint32)
    places[used] = np.arange(len(used))
    return SparsePoints(points.values, places[points.columns], points.starts, len(used)), used


class WarmStart(NamedTuple):
    """Where a solve begins: alphas within the problem's costs, with Σ αᵢyᵢ = 0."""

    alphas: Vector
    scores: Vector | None = None
    """Σⱼ αⱼyⱼ k(xⱼ, xᵢ) for every row, if known. At a loose tolerance it saves a pass."""

    def feasible_for(self, problem: Problem) -> "WarmStart":
        """Clip the alphas, and scale down the heavier class's: its free ones, if they suffice."""
        alphas = np.clip(self.alphas, 0, problem.costs)
        imbalance = alphas @ problem.signs
        if abs(imbalance) <= _BALANCED * alphas.sum():
            return self if np.array_equal(alphas, self.alphas) else WarmStart(alphas)
        heavier = problem.signs * imbalance > 0
        free = heavier & (alphas < problem.costs)
        lowered = free if alphas[free].sum() > abs(imbalance) else heavier
        alphas[lowered] *= 1 - abs(imbalance) / alphas[lowered].sum()
        return WarmStart(alphas)


@dataclass(frozen=True, eq=False)
class Updates:
    """A perceptron's updates: when, for which row, and the plane after each."""

    epochs: Indices
    rows: Indices
    planes: Matrix


@dataclass(frozen=True, eq=False)
class Solution:
    report: PairReport
    scores: Vector
    """f(xᵢ) for every row."""
    bias: float
    weights: Vector | None = None
    alphas: Vector | None = None
    updates: Updates | None = None
    steps: tuple[Step, ...] = ()

    @property
    def warm_start(self) -> WarmStart:
        """A start for the same rows and kernel at a higher C."""
        assert self.alphas is not None
        return WarmStart(self.alphas, self.scores - self.bias)


class Inseparable(Exception):
    """No boundary separates these rows of the problem, even on their own."""

    def __init__(self, rows: Indices) -> None:
        super().__init__(rows)
        self.rows = rows


class OutOfPrecision(Exception):
    """float64 can't bring the duality gap down to where the answer means something."""
