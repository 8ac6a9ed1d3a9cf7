"""Points as compiled code reads them: whole rows, or only the entries that are not zero."""

from functools import reduce
from operator import iadd
from typing import Any, NamedTuple

import numpy as np

from separatrix.core.points import Points, SparsePoints, sparse
from separatrix.native import lanes
from separatrix.native.arrays import Indices, Matrix, Offsets, Vector, VectorOut
from separatrix.native.compiled import compiled, inlined
from separatrix.native.threads import cores

_WORTH_COMPRESSING = 0.25
_WORTH_SPLITTING = 2000
_NO_OFFSETS = np.empty(0, np.uint32)
_GRAM_CELLS = 1 << 17


class FlatPoints(NamedTuple):
    """Each row x stands for (x, 1), so a plane is one vector (w, b) of `width` + 1 numbers."""

    values: Vector
    columns: Offsets
    starts: Offsets
    """Where each row begins in `values` and `columns`. Empty when the rows are whole."""
    width: int

    @classmethod
    def of(cls, points: Points) -> "FlatPoints":
        """Shares the points' memory, unless they are dense and mostly zeros."""
        if not isinstance(points, SparsePoints) and _is_worth_compressing(points):
            points = sparse(points)
        if isinstance(points, SparsePoints):
            values, columns, starts = points.values[:], points.columns[:], points.starts[:]
        else:
            values, columns, starts = points.reshape(-1), _NO_OFFSETS, _NO_OFFSETS
        for array in (values, columns, starts):
            array.flags.writeable = False  # part of the type that compiled code expects
        return cls(values, columns, starts, points.shape[1])

    def scores(self, rows: Indices, plane: Vector, factors: Vector) -> Vector:
        """factor · (w·x + b) for each of the rows."""
        scores = np.empty(len(rows))
        if len(rows) < _WORTH_SPLITTING:
            _scores(self, rows, plane, factors, scores)
            return scores
        row_cost = 2 + 0.4 * (self.width if self._whole else len(self.values) / len(self.starts))
        cores.split(
            lambda at: _scores(self, rows[at], plane, factors[at], scores[at]), len(rows), row_cost
        )
        return scores

    def combine(self, rows: Indices, weights: Vector) -> Vector:
        """Σ weight · (x, 1)."""
        return _combine(self, rows, weights)

    def gram(self, rows: Indices, weights: Vector) -> Matrix:
        """Σ weight · (x, 1)(x, 1)ᵀ, for weights that are not negative."""
        if not self._whole:
            return _sparse_gram(self, rows, weights)
        step = max(512, 2 * self.width, _GRAM_CELLS // self.width)

        def of_block(at: int) -> Matrix:
            block = _weighted_block(self, rows[at : at + step], weights[at : at + step])
            return block.T @ block

        if len(rows) <= step:
            return of_block(0)
        return reduce(iadd, cores.map(of_block, range(0, len(rows), step)))

    @property
    def _whole(self) -> bool:
        return not len(self.starts)


def _is_worth_compressing(points: Matrix) -> bool:
    sample = points[:: max(1, len(points) // 64)]
    return points.size < 2**32 and bool(np.mean(sample != 0) <= _WORTH_COMPRESSING)


@inlined
def _span(points: FlatPoints, row: int) -> tuple[np.uint64, np.uint64]:
    """Where a compressed row begins and ends."""
    return np.uint64(points.starts[np.uint64(row)]), np.uint64(points.starts[np.uint64(row + 1)])


@inlined
def score(points: FlatPoints, row: int, plane: Vector) -> float:
    values, columns, total = points.values, points.columns, 0.0
    if len(points.starts):
        # By hand, in twos: left to itself, the compiler would use slow gather instructions.
        entry, end = _span(points, row)
        other, one = 0.0, np.uint64(1)
        while entry + one < end:
            total += values[entry] * plane[columns[entry]]
            other += values[entry + one] * plane[columns[entry + one]]
            entry += one + one
        total += other + values[entry] * plane[columns[entry]] if entry < end else other
    else:
        start = np.uint64(row * points.width)
        for column in range(points.width):
            total += values[start + np.uint64(column)] * plane[column]
    return float(total + plane[np.uint64(points.width)])


@inlined
def scores_in_lanes(points: FlatPoints, row: int, planes: Matrix) -> Any:
    """`score` for many planes at once: the columns of `planes`, one to a lane."""
    count = planes.shape[1]
    total = lanes.load(planes, points.width * count)
    if len(points.starts):
        for entry in range(*_span(points, row)):
            total = total + lanes.load(planes, points.columns[entry] * count) * points.values[entry]
    else:
        start = np.uint64(row * points.width)
        for column in range(points.width):
            value = points.values[start + np.uint64(column)]
            total = total + lanes.load(planes, column * count) * value
    return total


@inlined
def add(points: FlatPoints, row: int, weight: float, plane: VectorOut) -> None:
    if len(points.starts):
        for entry in range(*_span(points, row)):
            plane[points.columns[entry]] += weight * points.values[entry]
    else:
        start = np.uint64(row * points.width)
        for column in range(points.width):
            plane[column] += weight * points.values[start + np.uint64(column)]
    plane[np.uint64(points.width)] += weight


@compiled
def _scores(
    points: FlatPoints, rows: Indices, plane: Vector, factors: Vector, scores: VectorOut
) -> None:
    for at in range(len(rows)):
        scores[at] = factors[at] * score(points, rows[at], plane)


@compiled
def _combine(points: FlatPoints, rows: Indices, weights: Vector) -> Vector:
    total = np.zeros(points.width + 1)
    for at in range(len(rows)):
        if weights[at]:
            add(points, rows[at], weights[at], total)
    return total


@compiled
def _weighted_block(points: FlatPoints, rows: Indices, weights: Vector) -> Matrix:
    block = np.zeros((len(rows), points.width + 1))
    for at in range(len(rows)):
        add(points, rows[at], np.sqrt(weights[at]), block[at])
    return block


@compiled
def _sparse_gram(points: FlatPoints, rows: Indices, weights: Vector) -> Matrix:
    values, columns, starts, width = points
    gram = np.zeros((width + 1, width + 1))
    for at in range(len(rows)):
        row = rows[at]
        add(points, row, weights[at], gram[width])
        for entry in range(starts[row], starts[row + 1]):
            column, weight = columns[entry], weights[at] * values[entry]
            for other in range(starts[row], np.uint32(entry + 1)):
                gram[column, columns[other]] += weight * values[other]
    for column in range(width + 1):
        for other in range(column):
            gram[other, column] = gram[column, other]
    return gram
