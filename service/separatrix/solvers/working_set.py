"""Some rows of a wide linear problem, copied out so that they and their w stay in the cache.

A row's shortfall is 1 − yf(x), the gradient of the dual. The heavy columns H and their multipliers
u are as in `wide_points`; at the optimum, Σαyh = su for each of them.
"""

from typing import NamedTuple

import numpy as np

from separatrix.core.flat import FlatPoints, add, score
from separatrix.native.arrays import Indices, Matrix, MatrixOut, Vector, VectorOut
from separatrix.native.compiled import compiled, inlined
from separatrix.solvers.wide_points import WidePoints, frozen, renumbered, shared_numbers

_ROWS_IN_CENTRE = 32
_PENALTY = 0.03
"""ρ, as a share of the mean ‖x‖²."""
_NONE_LEFT_OUT = np.empty(0, bool)


class WorkingSet(NamedTuple):
    """Sparse rows keep the columns that they share. Dense rows are centred, which moves only b."""

    points: FlatPoints
    unshared: VectorOut
    signs: VectorOut
    costs: VectorOut
    alphas: VectorOut
    multipliers: VectorOut
    stiffness: VectorOut
    heavy: MatrixOut
    """(multipliers, rows): yh."""
    plane: VectorOut
    """(w, Σαy)"""
    penalties: VectorOut
    """The ρ of each multiplier, for `descent`."""
    scales: VectorOut
    """One over each row's curvature."""

    @classmethod
    def of(
        cls,
        points: WidePoints,
        rows: Indices,
        signs: Vector,
        costs: Vector,
        alphas: Vector,
        multipliers: Vector,
    ) -> tuple["WorkingSet", Vector]:
        """The set and its centre. `alphas` go with `rows`; they and `multipliers` are shared."""
        light, unshared = points.light, points.unshared[rows]
        if len(light.starts) and len(rows) == len(signs):
            copy, centre = light, np.empty(0)
        elif len(light.starts):
            numbers, width = shared_numbers(light, rows, _NONE_LEFT_OUT)
            copy = frozen(*renumbered(light, rows, numbers, _NONE_LEFT_OUT, unshared), width)
            centre = np.empty(0)
        else:
            values, centre = _centred(light, rows)
            copy = frozen(values, *light[1:])
        given = copy, unshared, signs[rows], costs[rows], alphas
        derived = _derive(*given, points.stiffness, points.heavy, rows)
        return cls(*given, multipliers, points.stiffness, *derived), centre


@inlined
def light_shortfall(rows: WorkingSet, row: int) -> float:
    """The row's shortfall, but for the heavy columns."""
    product = score(rows.points, row, rows.plane) - rows.plane[np.uint64(rows.points.width)]
    return float(1 - rows.signs[row] * product - rows.unshared[row] * rows.alphas[row])


@inlined
def heavy_imbalances(
    rows: WorkingSet, alphas: Vector, multipliers: Vector, imbalances: VectorOut
) -> None:
    """Σαyh − su, for each heavy column."""
    for column in range(len(imbalances)):
        total = -rows.stiffness[column] * multipliers[column]
        for row in range(len(alphas)):
            total += rows.heavy[column, row] * alphas[row]
        imbalances[column] = total


@compiled
def _centred(points: FlatPoints, rows: Indices) -> tuple[Vector, Vector]:
    """The rows less the mean of some of them, and that mean."""
    width, sample = points.width, rows[:: len(rows) // _ROWS_IN_CENTRE + 1]
    copy, centre = np.empty(len(rows) * width), np.zeros(width)
    for row in sample:
        for column in range(width):
            centre[column] += points.values[np.uint64(row * width + column)] * (1 / len(sample))
    for at in range(len(rows)):
        source, target = np.uint64(rows[at] * width), np.uint64(at * width)
        for column in range(np.uint64(width)):
            copy[target + column] = points.values[source + column] - centre[column]
    return copy, centre


@compiled
def _derive(
    points: FlatPoints,
    unshared: Vector,
    signs: Vector,
    costs: Vector,
    alphas: Vector,
    stiffness: Vector,
    all_heavy: Matrix,
    rows: Indices,
) -> tuple[Matrix, Vector, Vector, Vector]:
    """The last four fields of a working set."""
    count, width, is_sparse = len(rows), points.width, len(points.starts)
    plane, curvatures = np.zeros(width + 1), np.empty(count)
    total = positive_costs = negative_costs = 0.0
    for row in range(count):
        begin = np.uint64(points.starts[row] if is_sparse else row * width)
        end, norm = np.uint64(points.starts[row + 1] if is_sparse else (row + 1) * width), 0.0
        for entry in range(begin, end):
            norm += points.values[entry] ** 2
        curvatures[row], total = norm + unshared[row], total + norm + unshared[row]
        positive_costs += costs[row] if signs[row] > 0 else 0.0
        negative_costs += costs[row] if signs[row] < 0 else 0.0
        if alphas[row]:
            add(points, row, signs[row] * alphas[row], plane)
    # With a small C, a lesser ρ would let a whole side go to its bound before b moves.
    penalty = _PENALTY * total / count + 1 / min(positive_costs, negative_costs)
    heavy, penalties = np.empty((len(stiffness), count)), np.empty(len(stiffness))
    for column in range(len(stiffness)):
        sharing = max(1.0, len(stiffness) / 10) if column else 1.0
        penalties[column] = 1 / (stiffness[column] + sharing / penalty)
        for row in range(count):
            heavy[column, row] = value = signs[row] * all_heavy[column, np.uint64(rows[row])]
            curvatures[row] += penalties[column] * value**2
    for row in range(count):
        curvatures[row] = 1 / curvatures[row]
    return heavy, plane, penalties, curvatures
