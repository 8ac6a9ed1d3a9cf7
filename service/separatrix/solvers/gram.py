"""The kernel matrix of a problem, computed piece by piece."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from separatrix.core.flat import FlatPoints
from separatrix.core.kernels import LINEAR, Kernel, basis_of
from separatrix.core.points import Points, SparsePoints, dense, n_entries, squared_norms
from separatrix.native.arrays import Indices, Matrix, RealMatrix, Vector
from separatrix.solvers.trace import Trace

_FLOAT32_RANGE = 1e7
_MOST_CELLS_PER_ENTRY, _FEW_CELLS = 10, 2_000_000
"""Sparse points are screened as a float32 matrix if it is no larger than either of these."""
_WIDE = 200
_WORK_BETWEEN_CHECKPOINTS = 1e8
"""Nanoseconds."""
_MOST_FACTOR_CELLS = 50_000_000
_ROWS_ON_TRIAL = 1500
_NEGLIGIBLE = 1e-14


@dataclass(frozen=True, eq=False)
class Gram:
    kernel: Kernel
    points: Points
    """A rough matrix has them in float32."""

    @property
    def entry_cost(self) -> float:
        """Roughly the nanoseconds for one entry."""
        itemsize = 8 if isinstance(self.points, SparsePoints) else self.points.itemsize
        return (n_entries(self.points) / len(self.points) + 20) * itemsize / 160

    def block(self, rows: Indices) -> RealMatrix:
        """K[rows, rows], possibly with columns of padding."""
        return basis_of(self.kernel, self.points, rows).values(self.points, rows)

    def sums(self, rows: Indices, columns: Indices, coefficients: Vector) -> Vector:
        """K[rows, columns] @ coefficients."""
        return basis_of(self.kernel, self.points, columns).sums(self.points, rows, coefficients)

    def times(self, coefficients: Vector, trace: Trace) -> Vector:
        """K @ coefficients, in pieces, so that the fit can be stopped."""
        columns, count = np.flatnonzero(coefficients), len(coefficients)
        step = 1 + int(_WORK_BETWEEN_CHECKPOINTS / (self.entry_cost * max(len(columns), 1)))
        sums = np.zeros(count)
        for at in range(0, count if len(columns) else 0, step):
            trace.checkpoint()
            rows = np.arange(at, min(at + step, count))
            sums[at : at + step] = self.sums(rows, columns, coefficients[columns])
        return sums

    @cached_property
    def lengths(self) -> Vector:
        """√k(x, x) for each row."""
        kernel = self.kernel
        if kernel.name == "rbf":
            return np.ones(len(self.points))
        return (kernel.gamma * squared_norms(self.points) + kernel.coef0) ** (kernel.degree / 2)

    def rough(self) -> "Gram":
        """In float32, which is twice as fast, if the values are well within its range."""
        return self._in_float32 or self

    def low_rank_factor(self, most: int, trace: Trace) -> Matrix | None:
        """L with L Lᵀ = K to within round-off, or None if it needs over `most` columns."""
        count = len(self.points)
        most = min(most, count // 2, _MOST_FACTOR_CELLS // count)
        stride = count // _ROWS_ON_TRIAL
        if stride > 1 and self._pivoted_cholesky(np.arange(0, count, stride), most, trace) is None:
            return None
        return self._pivoted_cholesky(np.arange(count), most, trace)

    def _pivoted_cholesky(self, rows: Indices, most: int, trace: Trace) -> Matrix | None:
        left = self.lengths[rows] ** 2
        columns, enough = np.empty((most, len(rows))), _NEGLIGIBLE * left.max()
        for rank in range(most):
            pivot = int(left.argmax())
            if not left[pivot] > enough:
                return np.ascontiguousarray(columns[:rank].T) if rank else None
            trace.checkpoint()
            trace.record("low_rank", len(rows))
            column = self.sums(rows, rows[[pivot]], np.ones(1))
            columns[rank] = (column - columns[:rank, pivot] @ columns[:rank]) / np.sqrt(left[pivot])
            left -= columns[rank] ** 2
        return None

    @cached_property
    def _in_float32(self) -> "Gram | None":
        points, (count, features) = self.points, self.points.shape
        if count * features > max(_MOST_CELLS_PER_ENTRY * n_entries(points), _FEW_CELLS):
            return None
        values = points.values if isinstance(points, SparsePoints) else points
        sizes = [max(values.max(initial=0), -values.min(initial=0)), self.lengths.max()]
        if not all(1 / _FLOAT32_RANGE < size < _FLOAT32_RANGE for size in sizes):
            return None
        rough, step = np.empty(points.shape, np.float32), 1 + _FEW_CELLS // 16 // features
        for at in range(0, count, step):
            rough[at : at + step] = dense(points[at : at + step])
        return replace(self, points=cast(Matrix, rough))


@dataclass(frozen=True, eq=False)
class _StoredGram(Gram):
    matrix: RealMatrix

    @property
    def entry_cost(self) -> float:
        return 1.0

    def block(self, rows: Indices) -> RealMatrix:
        return self.matrix[np.ix_(rows, rows)]

    def sums(self, rows: Indices, columns: Indices, coefficients: Vector) -> Vector:
        return (coefficients @ self.matrix[columns])[rows]

    def rough(self) -> Gram:
        return self


@dataclass(frozen=True, eq=False)
class _LinearGram(Gram):
    """Sums go through w, and skip the zeros that wide data is mostly made of."""

    rows: FlatPoints

    @property
    def entry_cost(self) -> float:
        return (len(self.rows.values) / len(self.points) + 20) / 20

    def sums(self, rows: Indices, columns: Indices, coefficients: Vector) -> Vector:
        plane = self.rows.combine(columns, coefficients)
        plane[-1] = 0
        return self.rows.scores(rows, plane, np.ones(len(rows)))


def gram_of(kernel: Kernel, points: Points, trace: Trace) -> Gram:
    """Store the matrix if the points are long: each value is dear, and it is hardly larger."""
    count = len(points)
    if n_entries(points) < count * max(_WIDE, count / 2):
        linear = kernel == LINEAR
        return (
            _LinearGram(kernel, points, FlatPoints.of(points)) if linear else Gram(kernel, points)
        )
    basis, matrix = basis_of(kernel, points, np.arange(count)), np.empty((count, count))
    step = max(128, int(_WORK_BETWEEN_CHECKPOINTS / basis.row_cost))
    for at in range(0, count, step):
        trace.checkpoint()
        rows = np.arange(at, min(at + step, count))
        matrix[at : at + step] = basis.values(points, rows)[:, :count]
    return _StoredGram(kernel, points, matrix)
