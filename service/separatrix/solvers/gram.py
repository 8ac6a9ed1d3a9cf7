"""The kernel matrix of a problem, computed piece by piece."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from separatrix.core.flat import FlatPoints
from separatrix.core.kernels import LINEAR, Kernel, basis_of
from separatrix.native.arrays import Indices, Matrix, RealMatrix, Vector

_FLOAT32_RANGE = 1e7
_WIDE = 200


@dataclass(frozen=True, eq=False)
class Gram:
    kernel: Kernel
    points: RealMatrix

    @property
    def entry_cost(self) -> float:
        """Roughly the nanoseconds for one entry."""
        return float(self.points.shape[1] + 20) * self.points.itemsize / 160

    def block(self, rows: Indices) -> RealMatrix:
        """K[rows, rows], possibly with columns of padding."""
        return basis_of(self.kernel, self.points, rows).values(self.points, rows)

    def sums(self, rows: Indices, columns: Indices, coefficients: Vector) -> Vector:
        """K[rows, columns] @ coefficients."""
        return basis_of(self.kernel, self.points, columns).sums(self.points, rows, coefficients)

    def lengths(self) -> Vector:
        """√k(x, x) for each row."""
        kernel = self.kernel
        if kernel.name == "rbf":
            return np.ones(len(self.points))
        squares: Vector = np.einsum("ij,ij->i", self.points, self.points)
        return (kernel.gamma * squares + kernel.coef0) ** (kernel.degree / 2)

    def rough(self) -> "Gram":
        """In float32, which is twice as fast, if the values are well within its range."""
        return self._in_float32 or self

    @cached_property
    def _in_float32(self) -> "Gram | None":
        sizes = [max(self.points.max(), -self.points.min()), self.lengths().max()]
        if all(1 / _FLOAT32_RANGE < size < _FLOAT32_RANGE for size in sizes):
            return replace(self, points=self.points.astype(np.float32))
        return None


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


def gram_of(kernel: Kernel, points: Matrix, tick: Callable[[], None]) -> Gram:
    """Wide points make each value dear, and the whole matrix hardly larger than themselves."""
    count, features = points.shape
    if features < max(_WIDE, count / 2):
        linear = kernel == LINEAR
        return (
            _LinearGram(kernel, points, FlatPoints.of(points)) if linear else Gram(kernel, points)
        )
    basis, matrix = basis_of(kernel, points, np.arange(count)), np.empty((count, count))
    step = max(128, int(1e8 / basis.row_cost))
    for at in range(0, count, step):
        tick()
        rows = np.arange(at, min(at + step, count))
        matrix[at : at + step] = basis.values(points, rows)[:, :count]
    return _StoredGram(kernel, points, matrix)
