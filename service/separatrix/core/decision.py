"""Decision functions: a score for each row in each two-class problem of a `Scheme`."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from separatrix.core.kernels import LINEAR, Basis, Kernel, basis_of
from separatrix.core.points import Points, SparsePoints, dense
from separatrix.core.products import LINE, ROWS_TOGETHER, times_planes
from separatrix.core.scaling import Scaling
from separatrix.core.scheme import OneVsOne
from separatrix.core.support import Support
from separatrix.native.arrays import Indices, Matrix, Vector
from separatrix.native.compiled import compiled
from separatrix.native.threads import cores

_CELLS_IN_CACHE = 1 << 17
_WORTH_BLAS = 8
"""With fewer rows or problems than this, a plain loop is faster than a matrix product."""
_WORTH_TILES = 16


@dataclass(frozen=True, eq=False)
class LinearDecision:
    """f(x) = (x − origin)·w + intercept, in the caller's units.

    Measuring from an origin among the data keeps the digits of columns such as timestamps.
    """

    origin: Vector
    weights: Matrix
    """(problems, features)"""
    intercepts: Vector

    @property
    def n_features(self) -> int:
        return len(self.origin)

    @cached_property
    def biases(self) -> Vector:
        """The b of f(x) = w·x + b."""
        return self.intercepts - self.weights @ self.origin

    def scores(self, points: Points) -> Matrix:
        """(rows, problems)"""
        if isinstance(points, SparsePoints):
            products = self._shift.apply(points) @ self._by_feature
        elif min(len(points), len(self.weights)) < _WORTH_BLAS:
            return _linear_scores(points, self.origin, self.weights, self.intercepts)
        elif min(self.weights.shape) >= _WORTH_TILES:
            padded = self._basis.values(self._shift.apply(points), np.arange(len(points)))
            products = padded[:, : len(self.weights)].astype(np.float64, order="C", copy=False)
        else:
            products = self._shift.apply(points) @ self.weights.T
        products += self.intercepts
        return products

    @cached_property
    def _shift(self) -> Scaling:
        return Scaling(self.origin, np.ones_like(self.origin))

    @cached_property
    def _basis(self) -> Basis:
        return basis_of(LINEAR, self.weights, np.arange(len(self.weights)))

    @cached_property
    def _by_feature(self) -> Matrix:
        """The weights of one feature side by side, so that an entry reads them in one go."""
        return np.ascontiguousarray(self.weights.T)


@dataclass(frozen=True, eq=False)
class KernelDecision:
    """f(x) = Σ yᵢ αᵢ k(scaled xᵢ, scaled x) + bias, over the support vectors of a pair."""

    kernel: Kernel
    scaling: Scaling
    support: Support
    biases: Vector

    @property
    def n_features(self) -> int:
        return int(self.support.points.shape[1])

    def scores(self, points: Points) -> Matrix:
        """(rows, problems)"""
        scaled, rows = self.scaling.apply(points), np.arange(len(points))
        basis = self.basis
        if len(self.biases) == 1:
            return basis.sums(scaled, rows, self.by_class[1][:, 0])[:, None] + self.biases
        step = max(ROWS_TOGETHER, _CELLS_IN_CACHE // max(basis.size, 1) // LINE * LINE)
        scores = np.empty((len(points), len(self.biases)))

        def fill(start: int) -> None:
            part = slice(start, start + step)
            values: Any = basis.values(scaled, rows[part])
            times_planes(*self._pairs.arrays, values, scores[part])
            scores[part] += self.biases

        cores.map(fill, range(0, len(points), step))
        return scores

    @cached_property
    def scheme(self) -> OneVsOne:
        return OneVsOne(int(np.sqrt(2 * len(self.biases))) + 1)

    @cached_property
    def basis(self) -> Basis:
        """Of the vectors, sorted by class."""
        return basis_of(self.kernel, self.scaling.apply(self.support.points), self._order)

    @cached_property
    def _order(self) -> Indices:
        return np.argsort(self.support.codes, kind="stable")

    @cached_property
    def _pairs(self) -> SparsePoints:
        """A row for each pair, with the yᵢαᵢ of the basis's vectors."""
        support, places = self.support, np.empty(len(self._order), np.uint32)
        places[self._order] = np.arange(len(places))
        starts = support.starts.astype(np.uint32)
        return SparsePoints(support.coefficients, places[support.vectors], starts, len(places))

    @cached_property
    def by_class(self) -> tuple[Basis, Matrix, list[slice]]:
        """The vectors sorted by class, their yᵢαᵢ in their own pairs, and each class's span."""
        support, order, basis = self.support, self._order, self.basis
        ends = np.searchsorted(support.codes[order], np.arange(self.scheme.n_classes + 1))
        if len(self.biases) == 1:  # each vector has one entry
            coefficients = support.coefficients[order, None]
        else:
            coefficients = dense(support.by_vector(support.coefficients, self.scheme)[order])
        return basis, coefficients, [slice(*span) for span in pairwise(ends)]


@compiled
def _linear_scores(points: Matrix, origin: Vector, weights: Matrix, intercepts: Vector) -> Matrix:
    scores = np.empty((len(points), len(weights)))
    for row in range(len(points)):
        for problem in range(len(weights)):
            total = 0.0
            for column in range(len(origin)):
                total += (points[row, column] - origin[column]) * weights[problem, column]
            scores[row, problem] = total + intercepts[problem]
    return scores
