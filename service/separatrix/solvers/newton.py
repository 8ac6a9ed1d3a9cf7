"""The linear screen: Newton's method on a smoothed hinge, with the smoothing narrowed in stages.

Within a zone of some width around the margin, a row's alpha falls linearly from Cᵢ to 0, so the
objective is piecewise quadratic (Chapelle, "Training a support vector machine in the primal",
2007). Rows that are far from the zone keep their alpha, and sit out the stage.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from separatrix.core.flat import FlatPoints
from separatrix.native.arrays import Indices, Vector, VectorOut
from separatrix.native.compiled import compiled
from separatrix.solvers.cholesky import factorise
from separatrix.solvers.primal_qp import penalty
from separatrix.solvers.rounding import Point

_FIRST_WIDTH = 2.0
_NARROWEST = 1e-6
_NARROWING = 5.0
_STEPS_IN_A_STAGE = 12
_MOST_STAGES = 40
_SAMPLE_STRIDE = 7


@dataclass(frozen=True, eq=False)
class Smoothed:
    """The problem on some of the rows. `pull` is Σ αᵢyᵢ(xᵢ, 1) over those that sit out."""

    points: FlatPoints
    rows: Indices
    signs: Vector
    costs: Vector
    pull: Vector
    tick: Callable[[], None]

    def screen(self, enough: int = 0) -> tuple[Point, float]:
        """Narrow the zone until `enough` rows are near it, or none leave. Gives its width too."""
        plane, width = self._first_guess()
        excess = self._margins(plane) - 1
        zone, reach, crowd = width, np.inf, np.inf
        for _ in range(_MOST_STAGES):
            part, near = self._within(reach, excess)
            moved, solved = part._descend(plane, excess[near], width, zone)
            step = moved - plane
            change = self._margins(step)
            # The rows that sat out may object to the step.
            length = 1.0 if part is self else self._length(plane, step, excess, change, width)
            plane = plane + length * step
            excess += change if length == 1 else length * change
            if not solved and width < 0.02:  # many rows hover at the margin: cvxopt's strength
                break
            if length < 0.9 or not solved:
                zone, reach = width, reach * (3 if length < 0.9 else 1)
                continue
            before, crowd = crowd, _count_within(excess, width)
            if width <= _NARROWEST or crowd <= enough:
                break
            narrowing = _NARROWING if crowd < 0.8 * before or width > 0.1 else 10 * _NARROWING
            reach = 1.5 * width if len(excess) > 600 else np.inf
            zone, width = width, width / narrowing
        return Point(self.costs * np.clip(0.5 - excess / width, 0, 1), excess, plane), width

    def _first_guess(self) -> tuple[Vector, float]:
        """The plane for a sample of the rows, and the width that it is good for."""
        size = self.points.width + 1
        if len(self.rows) < _SAMPLE_STRIDE * max(350, 17 * size):
            return np.zeros(size), _FIRST_WIDTH
        sample = self._part(np.arange(0, len(self.rows), _SAMPLE_STRIDE), self.pull, _SAMPLE_STRIDE)
        point, width = sample.screen(max(10 * size, len(sample.rows) // 4))
        return point.plane, max(width, 0.01)

    def _margins(self, plane: Vector) -> Vector:
        return self.points.scores(self.rows, plane, self.signs)

    def _part(self, which: Indices, pull: Vector, weight: float = 1.0) -> "Smoothed":
        rows, signs, costs = self.rows[which], self.signs[which], weight * self.costs[which]
        return Smoothed(self.points, rows, signs, costs, pull, self.tick)

    def _within(self, reach: float, excess: Vector) -> tuple["Smoothed", Indices | slice]:
        """The problem on the rows within reach of the margin, and those rows."""
        if reach == np.inf:
            return self, slice(None)
        near, inside = _partition(excess, reach)
        pull = self.points.combine(self.rows[inside], self.signs[inside] * self.costs[inside])
        return self._part(near, self.pull + pull), near

    def _descend(
        self, plane: Vector, excess: Vector, width: float, zone: float
    ) -> tuple[Vector, bool]:
        """Newton steps. The first keeps the last stage's `zone`, to predict the new optimum."""
        hessian_of_norm = penalty(self.points.width)
        pulls, pull, excess = np.zeros(len(excess)), self.pull.copy(), excess.copy()
        for _ in range(_STEPS_IN_A_STAGE):
            self.tick()
            inside, changes = _update_pulls(excess, self.signs, self.costs, width, zone, pulls)
            pull += self.points.combine(self.rows, changes)
            gradient = hessian_of_norm * plane - pull
            hessian = self.points.gram(self.rows[inside], self.costs[inside] / width)
            hessian[-1, -1] = hessian[-1, -1] or self.costs.max()  # an empty zone leaves b loose
            step = factorise(hessian, hessian_of_norm)(-gradient)
            change = self._margins(step)
            length = self._length(plane, step, excess, change, width)
            plane = plane + length * step
            change *= length
            excess += change
            # Done when the step moves the zone's rows by a small part of its width.
            if zone == width and -(gradient @ step) < 1e-3 * hessian[-1, -1] * width**2:
                return plane, True
            zone = width
        return plane, False

    def _length(
        self, plane: Vector, step: Vector, excess: Vector, change: Vector, width: float
    ) -> float:
        slope = float(plane[:-1] @ step[:-1] - self.pull @ step)
        return _line_search(excess, change, self.costs, width, slope, float(step[:-1] @ step[:-1]))


@compiled
def _count_within(excess: Vector, reach: float) -> int:
    count = 0
    for row in range(len(excess)):
        count += abs(excess[row]) < reach
    return count


@compiled
def _partition(excess: Vector, reach: float) -> tuple[Indices, Indices]:
    """The rows within reach of the margin, and those further inside it."""
    near, inside = np.empty(len(excess) + 1, np.int64), np.empty(len(excess) + 1, np.int64)
    near_count = inside_count = np.uint64(0)
    for row in range(len(excess)):
        near[near_count] = inside[inside_count] = row
        near_count += np.uint64(abs(excess[row]) <= reach)
        inside_count += np.uint64(excess[row] < -reach)
    return near[:near_count], inside[:inside_count]


@compiled
def _update_pulls(
    excess: Vector, signs: Vector, costs: Vector, width: float, zone: float, pulls: VectorOut
) -> tuple[Indices, Vector]:
    """Set `pulls` to αᵢyᵢ. Returns the rows in the zone, and how each pull changed."""
    inside, changes = np.empty(len(excess) + 1, np.int64), np.empty(len(excess))
    count = np.uint64(0)
    for row in range(len(excess)):
        within = abs(excess[row]) <= zone / 2
        share = 0.5 - excess[row] / width if within else 1.0 * (excess[row] < 0)
        pull = signs[row] * costs[row] * share
        changes[row], pulls[row] = pull - pulls[row], pull
    for row in range(len(excess)):
        inside[count] = row
        count += np.uint64(abs(excess[row]) <= zone / 2)
    return inside[:count], changes


@compiled
def _line_search(
    excess: Vector, change: Vector, costs: Vector, width: float, slope: float, curvature: float
) -> float:
    """The step length at which the derivative is zero, by Newton's method within a bracket."""
    low, high, length = 0.0, 4.0, 1.0
    for _ in range(40):
        first, second = 0.0, 0.0
        for row in range(len(excess)):
            share = 0.5 - (excess[row] + length * change[row]) * (1 / width)
            clipped = 0.0 if share < 0 else 1.0 if share > 1 else share
            first += costs[row] * change[row] * clipped
            second += costs[row] * change[row] * change[row] if share == clipped else 0.0
        first, second = slope + length * curvature - first, curvature + second / width
        low, high = (length, high) if first < 0 else (low, length)
        guess = length - first / second
        if not low <= guess <= high:
            guess = (low + high) / 2 if low else high / 8
        if abs(guess - length) <= 0.02 * length:
            return guess
        length = guess
    return low
