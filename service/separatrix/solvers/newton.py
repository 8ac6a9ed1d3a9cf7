"""The linear screen: Newton's method on a smoothed hinge, with the smoothing narrowed in stages.

Within a zone of some width around the margin, a row's alpha falls linearly from Cᵢ to 0, so the
objective is piecewise quadratic (Chapelle, "Training a support vector machine in the primal",
2007). Rows that are far from the zone keep their alpha, and sit out the stage.
"""

from dataclasses import dataclass

import numpy as np

from separatrix.core.flat import FlatPoints
from separatrix.native.arrays import Indices, Vector, VectorOut
from separatrix.native.compiled import compiled
from separatrix.solvers.cholesky import factorise
from separatrix.solvers.polish import Estimate
from separatrix.solvers.primal_qp import penalty, weighted_gram
from separatrix.solvers.trace import Trace

_FIRST_WIDTH, _WIDTH_FOR_A_GUESS = 2.0, 0.4
_NARROWEST = 1e-6
_NARROWING, _QUICK_NARROWING = 5.0, 50.0
"""The quick one is for a narrow zone that few rows have left."""
_NARROW, _HOVERING, _FEW_LEFT = 0.1, 0.02, 0.8
_NEARLY_FULL_STEP = 0.9
_REACH, _WIDER_REACH, _WORTH_SITTING_OUT = 1.5, 3.0, 600
"""A stage takes the rows within this many widths, and this many times more if the others object."""
_STEPS_IN_A_STAGE = 12
_MOST_STAGES = 40
_SAMPLE_STRIDE, _SMALLEST_SAMPLE, _SAMPLE_ROWS_PER_FEATURE = 7, 350, 17


@dataclass(frozen=True, eq=False)
class SmoothedHinge:
    """The problem on some of the rows. `fixed_sum` is Σ αᵢyᵢ(xᵢ, 1) over those that sit out."""

    points: FlatPoints
    rows: Indices
    signs: Vector
    costs: Vector
    fixed_sum: Vector
    trace: Trace

    def screen(
        self, enough: int, narrowest: float | None = None, guess: Vector | None = None
    ) -> tuple[Estimate, float]:
        """Narrow the zone until `enough` rows are near it, or none leave. Gives its width too."""
        plane, width = self._first_guess() if guess is None else (guess, _WIDTH_FOR_A_GUESS)
        surplus = self._margins(plane) - 1
        zone, reach, in_zone = width, np.inf, np.inf
        for _ in range(_MOST_STAGES):
            part, near = self._within(reach, surplus)
            moved, solved = part._descend(plane, surplus[near], width, zone)
            step = moved - plane
            change = self._margins(step)
            # The rows that sat out may object to the step.
            length = 1.0 if part is self else self._length(plane, step, surplus, change, width)
            plane = plane + length * step
            surplus += change if length == 1 else length * change
            if not solved and width < _HOVERING:  # many rows hover at the margin: cvxopt's strength
                break
            if length < _NEARLY_FULL_STEP or not solved:
                zone, reach = width, reach * (_WIDER_REACH if length < _NEARLY_FULL_STEP else 1)
                continue
            self.trace.reached(width)
            before, in_zone = in_zone, _count_within(surplus, width)
            if width <= (narrowest or _NARROWEST) or in_zone <= enough:
                break
            is_stuck = in_zone >= _FEW_LEFT * before and width <= _NARROW
            reach = _REACH * width if len(surplus) > _WORTH_SITTING_OUT else np.inf
            zone, width = width, width / (_QUICK_NARROWING if is_stuck else _NARROWING)
        return Estimate(self.costs * np.clip(0.5 - surplus / width, 0, 1), surplus, plane), width

    def _first_guess(self) -> tuple[Vector, float]:
        """The plane for a sample of the rows, and the width that it is good for."""
        size = self.points.width + 1
        if len(self.rows) < _SAMPLE_STRIDE * max(_SMALLEST_SAMPLE, _SAMPLE_ROWS_PER_FEATURE * size):
            return np.zeros(size), _FIRST_WIDTH
        which = np.arange(0, len(self.rows), _SAMPLE_STRIDE)
        sample = self._part(which, self.fixed_sum, _SAMPLE_STRIDE)
        estimate, width = sample.screen(max(10 * size, len(which) // 4))
        return estimate.plane, max(width, _HOVERING / 2)

    def _margins(self, plane: Vector) -> Vector:
        return self.points.scores(self.rows, plane, self.signs)

    def _part(self, which: Indices, fixed_sum: Vector, weight: float = 1.0) -> "SmoothedHinge":
        rows, signs, costs = self.rows[which], self.signs[which], weight * self.costs[which]
        return SmoothedHinge(self.points, rows, signs, costs, fixed_sum, self.trace)

    def _within(self, reach: float, surplus: Vector) -> tuple["SmoothedHinge", Indices | slice]:
        """The problem on the rows within reach of the margin, and those rows."""
        if reach == np.inf:
            return self, slice(None)
        near, inside = _partition(surplus, reach)
        fixed_sum = self.points.combine(self.rows[inside], self.signs[inside] * self.costs[inside])
        return self._part(near, self.fixed_sum + fixed_sum), near

    def _descend(
        self, plane: Vector, surplus: Vector, width: float, zone: float
    ) -> tuple[Vector, bool]:
        """Newton steps. The first keeps the last stage's `zone`, to predict the new optimum."""
        hessian_of_norm = penalty(self.points.width)
        betas, total, surplus = np.zeros(len(surplus)), self.fixed_sum.copy(), surplus.copy()
        for _ in range(_STEPS_IN_A_STAGE):
            self.trace.checkpoint()
            self.trace.record("newton", len(surplus))
            inside, changes = _update_betas(surplus, self.signs, self.costs, width, zone, betas)
            total += self.points.combine(self.rows, changes)
            gradient = hessian_of_norm * plane - total
            curvatures = self.costs[inside] / width
            hessian = weighted_gram(self.points, self.rows[inside], curvatures, self.trace)
            hessian[-1, -1] = hessian[-1, -1] or self.costs.max()  # an empty zone leaves b loose
            try:
                step = factorise(hessian, hessian_of_norm)(-gradient)
            except ArithmeticError:
                break
            change = self._margins(step)
            length = self._length(plane, step, surplus, change, width)
            plane = plane + length * step
            change *= length
            surplus += change
            # Done when the step moves the zone's rows by a small part of its width.
            if zone == width and -(gradient @ step) < 1e-3 * hessian[-1, -1] * width**2:
                return plane, True
            zone = width
        return plane, False

    def _length(
        self, plane: Vector, step: Vector, surplus: Vector, change: Vector, width: float
    ) -> float:
        slope = float(plane[:-1] @ step[:-1] - self.fixed_sum @ step)
        return _line_search(surplus, change, self.costs, width, slope, float(step[:-1] @ step[:-1]))


@compiled
def _count_within(surplus: Vector, reach: float) -> int:
    count = 0
    for row in range(len(surplus)):
        count += abs(surplus[row]) < reach
    return count


@compiled
def _partition(surplus: Vector, reach: float) -> tuple[Indices, Indices]:
    """The rows within reach of the margin, and those further inside it."""
    near, inside = np.empty(len(surplus) + 1, np.int64), np.empty(len(surplus) + 1, np.int64)
    near_count = inside_count = np.uint64(0)
    for row in range(len(surplus)):
        near[near_count] = inside[inside_count] = row
        near_count += np.uint64(abs(surplus[row]) <= reach)
        inside_count += np.uint64(surplus[row] < -reach)
    return near[:near_count], inside[:inside_count]


@compiled
def _update_betas(
    surplus: Vector, signs: Vector, costs: Vector, width: float, zone: float, betas: VectorOut
) -> tuple[Indices, Vector]:
    """Set `betas` to αᵢyᵢ. Returns the rows in the zone, and how each β changed."""
    inside, changes = np.empty(len(surplus) + 1, np.int64), np.empty(len(surplus))
    count = np.uint64(0)
    for row in range(len(surplus)):
        within = abs(surplus[row]) <= zone / 2
        share = 0.5 - surplus[row] / width if within else 1.0 * (surplus[row] < 0)
        beta = signs[row] * costs[row] * share
        changes[row], betas[row] = beta - betas[row], beta
    for row in range(len(surplus)):
        inside[count] = row
        count += np.uint64(abs(surplus[row]) <= zone / 2)
    return inside[:count], changes


@compiled
def _line_search(
    surplus: Vector, change: Vector, costs: Vector, width: float, slope: float, curvature: float
) -> float:
    """The step length at which the derivative is zero, by Newton's method within a bracket."""
    low, high, length = 0.0, 4.0, 1.0
    for _ in range(40):
        first, second = 0.0, 0.0
        for row in range(len(surplus)):
            share = 0.5 - (surplus[row] + length * change[row]) * (1 / width)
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
