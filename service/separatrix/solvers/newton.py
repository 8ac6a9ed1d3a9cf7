"""The linear screen: Newton's method on a smoothed hinge, with the smoothing narrowed in stages.

Within a zone of some width around the margin, a row's alpha falls linearly from Cᵢ to 0, so the
objective is piecewise quadratic (Chapelle, "Training a support vector machine in the primal",
2007). Rows that are far from the zone keep their alpha, and sit out the stage.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from separatrix.core.flat import FlatPoints, add
from separatrix.native.arrays import Indices, Vector, VectorOut
from separatrix.native.compiled import compiled, inlined
from separatrix.solvers.cholesky import factorise
from separatrix.solvers.polish import Estimate
from separatrix.solvers.primal_qp import penalty, weighted_gram
from separatrix.solvers.trace import Trace

_FIRST_WIDTH = 2.0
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


class Guess(NamedTuple):
    """A plane to start from, and the width of zone that it is good for."""

    plane: Vector
    width: float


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
        self, enough: int, narrowest: float | None = None, guess: Guess | None = None
    ) -> tuple[Estimate, float]:
        """Narrow the zone until `enough` rows are near it, or none leave. Gives its width too."""
        plane, width = guess or self._first_guess()
        plane, surplus = plane.copy(), self._margins(plane) - 1
        zone, reach, in_zone = width, np.inf, np.inf
        for _ in range(_MOST_STAGES):
            if reach == np.inf:
                solved, length = self._descend(plane, surplus, width, zone), 1.0
            else:  # the rows that sit out may object to the step
                (part, near), moved = self._within(reach, surplus), plane.copy()
                solved = part._descend(moved, surplus[near], width, zone)
                length = self._advance(plane, moved - plane, surplus, width)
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

    def _first_guess(self) -> Guess:
        """The plane for a sample of the rows."""
        size = self.points.width + 1
        if len(self.rows) < _SAMPLE_STRIDE * max(_SMALLEST_SAMPLE, _SAMPLE_ROWS_PER_FEATURE * size):
            return Guess(np.zeros(size), _FIRST_WIDTH)
        which = np.arange(0, len(self.rows), _SAMPLE_STRIDE)
        sample = self._part(which, self.fixed_sum, _SAMPLE_STRIDE)
        estimate, width = sample.screen(max(10 * size, len(which) // 4))
        return Guess(estimate.plane, max(width, _HOVERING / 2))

    def _margins(self, plane: Vector) -> Vector:
        return self.points.scores(self.rows, plane, self.signs)

    def _part(self, which: Indices, fixed_sum: Vector, weight: float = 1.0) -> "SmoothedHinge":
        rows, signs, costs = self.rows[which], self.signs[which], weight * self.costs[which]
        return SmoothedHinge(self.points, rows, signs, costs, fixed_sum, self.trace)

    def _within(self, reach: float, surplus: Vector) -> tuple["SmoothedHinge", Indices]:
        """The problem on the rows within reach of the margin, and those rows."""
        near, inside = _partition(surplus, reach)
        fixed_sum = self.points.combine(self.rows[inside], self.signs[inside] * self.costs[inside])
        return self._part(near, self.fixed_sum + fixed_sum), near

    def _descend(self, plane: Vector, surplus: Vector, width: float, zone: float) -> bool:
        """Move `plane` and `surplus` by Newton steps, and say whether they reached the optimum.

        The first step keeps the last stage's `zone`, to predict the new optimum.
        """
        points, rows, signs, costs = self.points, self.rows, self.signs, self.costs
        hessian_of_norm = penalty(points.width)
        betas, downhill = np.zeros(len(surplus)), self.fixed_sum - hessian_of_norm * plane
        for _ in range(_STEPS_IN_A_STAGE):
            self.trace.checkpoint()
            self.trace.record("newton", len(surplus))
            inside, curvatures = _update_betas(
                points, rows, signs, costs, surplus, width, zone, betas, downhill
            )
            hessian = weighted_gram(points, inside, curvatures, self.trace)
            # An empty zone leaves b loose.
            hessian[-1, -1] = stiffness = hessian[-1, -1] or costs.max(initial=0) or 1.0
            try:
                step = factorise(hessian, hessian_of_norm)(downhill)
            except ArithmeticError:
                break
            gain = downhill.dot(step)
            length = self._advance(plane, step, surplus, width)
            # Done when the step moves the zone's rows by a small part of its width.
            if zone == width and gain < 1e-3 * stiffness * width**2:
                return True
            downhill[:-1] -= length * step[:-1]
            zone = width
        return False

    def _advance(self, plane: Vector, step: Vector, surplus: Vector, width: float) -> float:
        return _move(plane, step, surplus, self._margins(step), self.costs, self.fixed_sum, width)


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
    points: FlatPoints,
    rows: Indices,
    signs: Vector,
    costs: Vector,
    surplus: Vector,
    width: float,
    zone: float,
    betas: VectorOut,
    downhill: VectorOut,
) -> tuple[Indices, Vector]:
    """Set `betas` to αᵢyᵢ, and keep `downhill`, the negated gradient, in step with them.

    Returns the points that are in the zone, and the curvature that each adds.
    """
    changes = np.empty(len(rows))
    for at in range(len(rows)):
        within = abs(surplus[at]) <= zone / 2
        share = 0.5 - surplus[at] / width if within else 1.0 * (surplus[at] < 0)
        beta = signs[at] * costs[at] * share
        changes[at], betas[at] = beta - betas[at], beta
    for at in range(len(rows)):
        if changes[at]:
            add(points, rows[at], changes[at], downhill)
    inside, count = np.empty(len(rows) + 1, np.int64), np.uint64(0)
    for at in range(len(rows)):
        inside[count] = at
        count += np.uint64(abs(surplus[at]) <= zone / 2)
    curvatures = np.empty(count)
    for at in range(len(curvatures)):
        inside[at], curvatures[at] = rows[inside[at]], costs[inside[at]] / width
    return inside[:count], curvatures


@inlined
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


@compiled
def _move(
    plane: VectorOut,
    step: Vector,
    surplus: VectorOut,
    change: Vector,
    costs: Vector,
    fixed_sum: Vector,
    width: float,
) -> float:
    """Take the best length of a step, and return it. `change` is a whole step's to `surplus`."""
    slope, curvature = -fixed_sum[-1] * step[-1], 0.0
    for at in range(len(step) - 1):
        slope += (plane[at] - fixed_sum[at]) * step[at]
        curvature += step[at] * step[at]
    length = _line_search(surplus, change, costs, width, slope, curvature)
    for at in range(len(step)):
        plane[at] += length * step[at]
    for row in range(len(surplus)):
        surplus[row] += length * change[row]
    return length
