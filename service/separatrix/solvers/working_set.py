"""Some rows of a linear problem, copied out so that they and their w stay in the cache."""

from typing import NamedTuple

import numpy as np

from separatrix.core.flat import FlatPoints, score
from separatrix.native.arrays import Indices, Offsets, Vector, VectorOut
from separatrix.native.compiled import compiled, inlined

_ROWS_IN_CENTRE = 32


class WorkingSet(NamedTuple):
    """Dense rows are centred, which changes only the bias and speeds descent.

    Sparse rows keep only the columns that several of them share. Most columns of words occur in
    one row alone, and all that those do is add to that row's product with itself.
    """

    points: FlatPoints
    unshared: VectorOut
    """Each row's ‖x‖² in the columns that were left out."""
    norms: VectorOut
    """Each row's whole ‖x‖²."""
    centre: VectorOut
    """Empty for sparse rows."""
    signs: VectorOut
    costs: VectorOut

    @classmethod
    def of(cls, points: FlatPoints, rows: Indices, signs: Vector, costs: Vector) -> "WorkingSet":
        """`signs` and `costs` are for all the points."""
        if len(points.starts):
            values, columns, starts, width, unshared, norms = _shared_columns(points, rows)
            centre = np.empty(0)
        else:
            values, centre, norms = _centred(points, rows)
            _, columns, starts, width = points
            unshared = np.zeros(len(rows))
        for array in (values, columns, starts):
            array.flags.writeable = False  # part of the type that compiled code expects
        copy = FlatPoints(values, columns, starts, width)
        return cls(copy, unshared, norms, centre, signs[rows], costs[rows])


@inlined
def shortfall_of(rows: WorkingSet, row: int, alpha: float, plane: Vector, bias: float) -> float:
    """1 − yf(x), which is the gradient of the dual. `plane` is (w, Σαy)."""
    product = score(rows.points, row, plane) - plane[np.uint64(rows.points.width)]
    return float(1 - rows.signs[row] * (product + bias) - rows.unshared[row] * alpha)


@compiled
def _shared_columns(
    points: FlatPoints, rows: Indices
) -> tuple[Vector, Offsets, Offsets, int, Vector, Vector]:
    """The rows in their shared columns, renumbered; then their unshared and their whole ‖x‖²."""
    values, columns, starts, width = points
    uses, size = np.zeros(width, np.uint32), 0
    for row in rows:
        size += starts[row + 1] - starts[row]
        for entry in range(starts[row], starts[row + 1]):
            uses[columns[entry]] += 1
    shared = np.uint32(0)
    for column in range(width):  # from here on: a shared column's new number, counted from 1
        is_shared = np.uint32(uses[column] > 1)
        shared = np.uint32(shared + is_shared)
        uses[column] = shared * is_shared
    new_values, new_columns = np.empty(size + 1), np.empty(size + 1, np.uint32)
    new_starts, filled = np.zeros(len(rows) + 1, np.uint32), np.uint64(0)
    unshared, norms = np.empty(len(rows)), np.empty(len(rows))
    for at in range(len(rows)):
        alone = whole = 0.0
        for entry in range(starts[rows[at]], starts[rows[at] + 1]):
            number, value = uses[columns[entry]], values[entry]
            new_values[filled], new_columns[filled] = value, number - 1
            filled += np.uint64(number > 0)
            alone, whole = alone + value * value * (number == 0), whole + value * value
        new_starts[at + 1], unshared[at], norms[at] = filled, alone, whole
    return new_values[:filled], new_columns[:filled], new_starts, int(shared), unshared, norms


@compiled
def _centred(points: FlatPoints, rows: Indices) -> tuple[Vector, Vector, Vector]:
    """The rows less the mean of some of them; that mean; and each row's ‖x‖²."""
    width, sample = points.width, rows[:: len(rows) // _ROWS_IN_CENTRE + 1]
    copy, centre, norms = np.empty(len(rows) * width), np.zeros(width), np.empty(len(rows))
    for row in sample:
        for column in range(width):
            centre[column] += points.values[np.uint64(row * width + column)] * (1 / len(sample))
    for at in range(len(rows)):
        source, target, norm = np.uint64(rows[at] * width), np.uint64(at * width), 0.0
        for column in range(np.uint64(width)):
            copy[target + column] = value = points.values[source + column] - centre[column]
            norm += value * value
        norms[at] = norm
    return copy, centre, norms
