"""The linear screen: Newton's method on a smoothed hinge, with the smoothing narrowed in stages.

Within a zone of some width around the margin, a row's alpha falls linearly from Cᵢ to 0, so the
objective is piecewise quadratic (Chapelle, "Training a support vector machine in the primal",
2007). Rows that are far from the zone keep their alpha, and sit out the stage.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from separatrix.learning.arrays import Indices, Vector, VectorOut
from separatrix.learning.compiled import compiled
from separatrix.learning.rows import Rows
from separatrix.learning.solvers.cholesky import factorise
from separatrix.learning.solvers.primal_qp import penalty
from separatrix.learning.solvers.rounding import Point

NARROWING = 5.0
REACH = 1.5
STEPS = 12
SAMPLE = 6
TOL = 1e-2
FIRST = 2.0
STAGES = 40
STATS = []

@dataclass(frozen=True, eq=False)
class Smoothed:
    """The problem on some of the rows. `pull` is Σ αᵢyᵢ(xᵢ, 1) over those that sit out."""

    points: Rows
    rows: Indices
    signs: Vector
    costs: Vector
    pull: Vector
    tick: Callable[[], None]

    def screen(self, enough: int, narrowest: float, plane: Vector | None) -> tuple[Point, float]:
        """Narrow the zone until `enough` rows or fewer are near it. Returns its width too."""
        plane, width = self._first_guess() if plane is None else (plane, FIRST / NARROWING)
        excess = self._margins(plane) - 1
        zone = width
        reach = np.inf
        for _ in range(STAGES):
            near, pull = self._split(excess, reach, width)
            part = Smoothed(self.points, self.rows[near], self.signs[near], self.costs[near], pull, self.tick)
            moved, solved = part._descend(plane, excess[near], width, zone)
            change = self._margins(moved - plane)
            length = 1.0 if len(near) == len(excess) else self._length(plane, moved - plane, excess, change, width)
            plane, excess = plane + length * (moved - plane), excess + length * change
            STATS.append((len(self.rows),len(near),width,round(length,2),solved))
            if not solved or length < 0.9:
                zone, reach = width, reach * (3 if length < 0.9 else 1)
            elif width <= narrowest or np.count_nonzero(np.abs(excess) < width) <= enough:
                break
            else:
                zone, reach, width = width, REACH * width, width / NARROWING
        return Point(self.costs * np.clip(0.5 - excess / width, 0, 1), excess, plane), width

    def _first_guess(self) -> tuple[Vector, float]:
        """The plane for a sample of the rows, and the width that it is good for."""
        size = self.points.width + 1
        if len(self.rows) < SAMPLE * max(400, 20 * size):
            return np.zeros(size), FIRST
        some = slice(None, None, SAMPLE + 1)
        costs = self.costs[some] * (SAMPLE + 1)
        sample = Smoothed(self.points, self.rows[some].copy(), self.signs[some].copy(), costs, self.pull, self.tick)
        point, width = sample.screen(max(10 * size, len(costs) // 4), 1e-2, None)
        return point.plane, width

    def _margins(self, plane: Vector) -> Vector:
        return self.signs * self.points.scores(self.rows, plane)

    def _split(self, excess: Vector, reach: float, width: float) -> tuple[Indices, Vector]:
        """The rows within reach of the margin, and the pull of all the others."""
        far = np.abs(excess) > reach
        pull = self.points.combine(self.rows, self.signs * self.costs * (excess < -reach))
        return np.flatnonzero(~far), self.pull + pull

    def _descend(self, plane: Vector, excess: Vector, width: float, zone: float) -> tuple[Vector, bool]:
        """Newton steps. The first keeps the last stage's `zone`, and so predicts the new optimum."""
        hessian_of_norm = penalty(self.points.width)
        pulls, pull = np.zeros(len(excess)), self.pull.copy()
        for _ in range(STEPS):
            self.tick()
            inside, changes = _update_pulls(excess, self.signs, self.costs, width, zone, pulls)
            pull += self.points.combine(self.rows, changes)
            gradient = hessian_of_norm * plane - pull
            hessian = self.points.gram(self.rows[inside], self.costs[inside] / width)
            hessian[-1, -1] = hessian[-1, -1] or self.costs.max()
            step = factorise(hessian, hessian_of_norm)(-gradient)
            change = self._margins(step)
            length = self._length(plane, step, excess, change, width)
            plane, excess = plane + length * step, excess + length * change
            STATS.append(1)
            curvature = hessian[-1, -1] * width**2
            if zone == width and -(gradient @ step) < TOL * curvature / 12:
                return plane, True
            zone = width
        return plane, False

    def _length(self, plane: Vector, step: Vector, excess: Vector, change: Vector, width: float) -> float:
        slope = plane[:-1] @ step[:-1] - self.pull @ step
        return _line_search(excess, change, self.costs, width, slope, step[:-1] @ step[:-1])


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
