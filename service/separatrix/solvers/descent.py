"""Dual coordinate descent with a free bias, on the working set of a linear problem.

As in `smo`, it works on βᵢ = yᵢαᵢ and on residuals rᵢ = yᵢ − f(xᵢ). The steps and the shrinking
follow Hsieh et al., "A dual coordinate descent method for large-scale linear SVM", 2008. The bias
b is the multiplier of Σβ = 0: steps see b + ρΣβ, and b moves there after each epoch. Rows that are
nearly copies stall such steps, so conjugate gradients move all the free rows together.
"""

from collections.abc import Callable

import numpy as np

from separatrix.core.flat import FlatPoints, add, score
from separatrix.core.points import Points, SparsePoints
from separatrix.native.arrays import Indices, IndicesOut, Matrix, Offsets, Vector, VectorOut
from separatrix.native.compiled import compiled, inlined

_PENALTY = 0.03
"""ρ, as a share of the mean ‖x‖²."""
_NEARLY_DECIDED = 0.02
"""Under this violation few rows still reach or leave a bound, so conjugate gradients pay."""
_EPOCHS_BETWEEN = 3
_MOST_GRADIENT_STEPS = 50
_GRADIENT_CUT = 0.1
_ENTRIES_AT_ONCE = 3e7
"""The work between two checkpoints: some 30 ms."""


class Descent:
    """Some rows of a problem, copied out so that they and their w stay in the cache."""

    def __init__(self, points: Points, rows: Indices, signs: Vector, costs: Vector) -> None:
        self._columns: slice | Offsets = slice(None)
        self._centre = None
        if isinstance(points, SparsePoints):
            arrays, self._columns, norms = _renumbered(*points.arrays, points.width, rows)
            copy: Points = SparsePoints(*arrays, len(self._columns))
        else:
            copy, self._centre, norms = _centred(points, rows)
        self._points, self._width = FlatPoints.of(copy), points.shape[1]
        self._norms, self._signs, self._costs = norms, signs, costs
        self.visits = 0
        self.row_entries = len(self._points.values) / len(rows) + 10

    def run(
        self,
        beta: Vector,
        bias: float,
        goal: float,
        most_visits: float,
        report: Callable[[float], None],
    ) -> tuple[Vector, bool]:
        """Improve β in place, and leave it feasible. Gives w, and whether it got to the goal.

        `report` is called often, with the violation.
        """
        points, order = self._points, np.arange(len(beta))
        plane = points.combine(order, beta)
        if self._centre is not None:
            bias += float(self._centre @ plane[:-1])
        state = np.array([bias, np.inf, len(beta), 0.0])
        at_once = int(_ENTRIES_AT_ONCE / self.row_entries)
        problem = points, self._norms, self._signs, self._costs
        done = False
        while not done and self.visits < most_visits:
            report(state[1])
            done, visits = _descend(*problem, beta, plane, order, state, goal, at_once)
            self.visits += visits
        _balance(self._signs, self._costs, beta)
        weights = np.zeros(self._width)
        weights[self._columns] = points.combine(np.arange(len(beta)), beta)[:-1]
        return weights, done and state[1] <= goal


@compiled
def _renumbered(
    values: Vector, columns: Offsets, starts: Offsets, width: int, rows: Indices
) -> tuple[tuple[Vector, Offsets, Offsets], Offsets, Vector]:
    """The rows with only the columns that they use; those columns; and each row's ‖x‖²."""
    new_starts, norms = np.zeros(len(rows) + 1, np.uint32), np.empty(len(rows))
    for at in range(len(rows)):
        new_starts[at + 1] = new_starts[at] + starts[rows[at] + 1] - starts[rows[at]]
    new_values, new_columns = np.empty(new_starts[-1]), np.empty(new_starts[-1], np.uint32)
    numbers, used = np.zeros(width, np.uint32), np.empty(width + 1, np.uint32)
    count, filled = np.uint32(0), np.uint64(0)
    for at in range(len(rows)):
        norm = 0.0
        for entry in range(starts[rows[at]], starts[rows[at] + 1]):
            column, value = columns[entry], values[entry]
            used[count], known = column, numbers[column]
            count = np.uint32(count + (known == 0))
            numbers[column] = number = known if known else count
            new_values[filled], new_columns[filled] = value, number - 1
            filled += np.uint64(1)
            norm += value * value
        norms[at] = norm
    return (new_values, new_columns, new_starts), used[:count], norms


@compiled
def _centred(points: Matrix, rows: Indices) -> tuple[Matrix, Vector, Vector]:
    """The rows less their mean, which changes only the bias; that mean; and each row's ‖x‖²."""
    width = points.shape[1]
    copy, centre, norms = np.empty((len(rows), width)), np.zeros(width), np.empty(len(rows))
    for row in rows:
        for column in range(width):
            centre[column] += points[row, column] * (1 / len(rows))
    for at in range(len(rows)):
        norm = 0.0
        for column in range(width):
            copy[at, column] = value = points[rows[at], column] - centre[column]
            norm += value * value
        norms[at] = norm
    return copy, centre, norms


@inlined
def _within(value: float, sign: float, cost: float) -> float:
    """The nearest value that a row's β may have."""
    return sign * min(max(sign * value, 0.0), cost)


@inlined
def _dot(left: Vector, right: Vector, count: int) -> float:
    total = 0.0
    for at in range(count):
        total += left[at] * right[at]
    return total


@inlined
def _combine(points: FlatPoints, rows: Indices, factors: Vector, plane: VectorOut) -> None:
    for column in range(len(plane)):
        plane[column] = 0
    for at in range(len(rows)):
        add(points, rows[at], factors[at], plane)


@compiled
def _move_together(
    points: FlatPoints,
    norms: Vector,
    signs: Vector,
    costs: Vector,
    beta: VectorOut,
    plane: VectorOut,
    free: Indices,
    penalty: float,
    bias: float,
    goal: float,
) -> tuple[float, int]:
    """Step towards the β that has the free rows on their margins, and Σβ = 0.

    Conjugate gradients find that β without its bounds; the step is then clipped to them, and
    halved until it helps. Returns the new bias and the number of passes over the free rows.
    """
    count, width = len(free), points.width
    imbalance, change = plane[width], np.empty(width + 1)
    scales, before, residuals = np.empty(count), np.empty(count), np.empty(count)
    step, direction, curved = np.empty(count), np.zeros(count), np.empty(count)
    for at in range(count):
        scales[at] = 1 / (norms[free[at]] + penalty)
    total = scales.sum()
    for at in range(count):
        step[at] = -imbalance * scales[at] / total
    _combine(points, free, step, change)
    change[width] = 0
    for at in range(count):
        before[at] = signs[free[at]] - score(points, free[at], plane) + imbalance
        residuals[at] = before[at] - score(points, free[at], change)
    level, size, enough, passes = 0.0, np.inf, 0.0, 2
    for turn in range(_MOST_GRADIENT_STEPS):
        shift, last, size, outside = _dot(residuals, scales, count) / total, size, 0.0, 0
        level += shift
        for at in range(count):
            residuals[at] -= shift
            size += residuals[at] ** 2 * scales[at]
            alpha = signs[free[at]] * (beta[free[at]] + step[at])
            outside += (alpha < 0) | (alpha > costs[free[at]])
        enough = enough if turn else size * _GRADIENT_CUT**2
        if size < (goal / 4) ** 2 * total or (outside and size < enough) or outside > count / 4:
            break
        for at in range(count):
            direction[at] = residuals[at] * scales[at] + size / last * direction[at]
        _combine(points, free, direction, change)
        change[width] = 0
        curvature = _dot(change, change, width)
        if not curvature > 0:
            break
        length, passes = size / curvature, passes + 1
        for at in range(count):
            step[at] += length * direction[at]
            residuals[at] -= length * score(points, free[at], change)
    for _ in range(10):
        passes += 1
        for at in range(count):
            row = free[at]
            curved[at] = _within(beta[row] + step[at], signs[row], costs[row]) - beta[row]
        _combine(points, free, curved, change)
        moved = change[width]
        loss = _dot(change, change, width) / 2 + penalty * moved * (imbalance + moved / 2)
        if loss < _dot(before, curved, count) - level * moved:
            for at in range(count):
                row = free[at]
                beta[row] = _within(beta[row] + step[at], signs[row], costs[row])
            for column in range(width + 1):
                plane[column] += change[column]
            return level, passes
        for at in range(count):
            step[at] /= 2
    return bias, passes


@compiled
def _descend(
    points: FlatPoints,
    norms: Vector,
    signs: Vector,
    costs: Vector,
    beta: VectorOut,
    plane: VectorOut,
    order: IndicesOut,
    state: VectorOut,
    goal: float,
    most_visits: int,
) -> tuple[bool, int]:
    """Run epochs until no row's violation is above the goal. Says whether, and after how much.

    `plane` is (w, Σβ). `state` carries over to the next call: the bias, the last violation, how
    many of `order` are not set aside, and the epoch.
    """
    bias, violation, active, epoch = state[0], state[1], int(state[2]), int(state[3])
    penalty = _PENALTY * norms.mean() or 1.0
    free, visits, done = np.empty(len(order), np.int64), 0, False
    random = np.uint64(epoch) * np.uint64(0x9E3779B97F4A7C15)
    while not done and visits < most_visits:
        for at in range(active):
            random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = ((random >> np.uint64(32)) * np.uint64(at + 1)) >> np.uint64(32)
            order[at], order[other] = order[other], order[at]
        kept, n_free, slack, violation = 0, 0, violation, 0.0
        for at in range(active):
            row = order[at]
            sign, cost, alpha = signs[row], costs[row], abs(beta[row])
            level = bias + (penalty - 1) * plane[points.width]
            shortfall = 1 - sign * (score(points, row, plane) + level)
            if (alpha == 0 and shortfall < -slack) or (alpha == cost and shortfall > slack):
                continue
            order[at], order[kept] = order[kept], row
            kept += 1
            moved = min(max(alpha + shortfall / (norms[row] + penalty), 0.0), cost)
            if moved != alpha:
                violation = max(violation, abs(shortfall))
                beta[row] = sign * moved
                add(points, row, sign * (moved - alpha), plane)
            free[n_free] = row
            n_free += (moved > 0) & (moved < cost)
        bias += penalty * plane[points.width]
        violation = max(violation, abs(penalty * plane[points.width]))
        visits, epoch = visits + active + 1, epoch + 1
        if not (violation > goal and abs(bias) < np.inf):
            done, active = active == len(order), len(order)
            continue
        active = kept
        if violation < _NEARLY_DECIDED and epoch % _EPOCHS_BETWEEN == 0 and n_free > 1:
            rows = np.sort(free[:n_free])
            bias, passes = _move_together(
                points, norms, signs, costs, beta, plane, rows, penalty, bias, goal
            )
            visits += passes * n_free
    state[0], state[1], state[2], state[3] = bias, violation, active, epoch
    return done, visits


@compiled
def _balance(signs: Vector, costs: Vector, beta: VectorOut) -> None:
    """Make Σβ zero: by the free rows if they have the room, or else by the heavier side."""
    imbalance, room, heavier = beta.sum(), 0.0, 0.0
    for row in range(len(beta)):
        alpha = abs(beta[row])
        room += min(alpha, costs[row] - alpha)
        heavier += alpha * (beta[row] * imbalance > 0)
    for row in range(len(beta) if imbalance else 0):
        alpha = abs(beta[row])
        if room > abs(imbalance):
            beta[row] -= imbalance * min(alpha, costs[row] - alpha) / room
        elif beta[row] * imbalance > 0:
            beta[row] -= imbalance * alpha / heavier
        beta[row] = _within(beta[row], signs[row], costs[row])
