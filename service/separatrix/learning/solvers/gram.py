"""The kernel matrix of a problem, computed piece by piece and never stored."""

from dataclasses import dataclass

import numpy as np

from separatrix.learning.arrays import Indices, RealMatrix, Vector
from separatrix.learning.kernels import Basis, Kernel

_FLOAT32_RANGE = 1e12


@dataclass(frozen=True, eq=False)
class Gram:
    kernel: Kernel | None
    """None for the linear kernel, whose sums go through w."""
    points: RealMatrix

    @property
    def entry_cost(self) -> float:
        """Roughly the nanoseconds for one entry."""
        return float(self.points.shape[1] + 20) * self.points.itemsize / 160

    def block(self, rows: Indices) -> RealMatrix:
        """K[rows, rows], possibly with columns of padding."""
        if self.kernel is None:
            chosen = self.points[rows]
            return chosen @ chosen.T
        return Basis(self.kernel, self.points, rows).values(self.points, rows)

    def sums(self, rows: Indices, columns: Indices, coefficients: Vector) -> Vector:
        """K[rows, columns] @ coefficients."""
        if self.kernel is None:
            weights = coefficients.astype(self.points.dtype) @ self.points[columns]
            return (self.points @ weights)[rows].astype(np.float64)
        return Basis(self.kernel, self.points, columns).sums(self.points, rows, coefficients)

    def rough(self) -> "Gram":
        """In float32, which is twice as fast, if the values are well within its range."""
        size = float(max(self.points.max(), -self.points.min()))
        sizes = [size]
        if self.kernel and self.kernel.name == "poly":
            sizes.append(np.float64(self.kernel.gamma * size * size + self.kernel.coef0) ** (self.kernel.degree / 2))
        if not all(1 / _FLOAT32_RANGE**0.5 < value < _FLOAT32_RANGE**0.5 for value in sizes):
            return self
        return Gram(self.kernel, self.points.astype(np.float32))
