"""Decision functions: a score for each row in each two-class problem of a `Scheme`."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from separatrix.core.kernels import Basis, Kernel, basis_of
from separatrix.core.points import Points, SparsePoints, dense
from separatrix.core.scaling import Scaling
from separatrix.core.scheme import OneVsOne
from separatrix.core.support import Support
from separatrix.native.arrays import Matrix, RealMatrix, Vector
from separatrix.native.compiled import compiled
from separatrix.native.threads import cores

_CELLS_IN_CACHE = 1 << 17
_WORTH_BLAS = 8
"""With fewer rows or problems than this, a plain loop is faster than a matrix product."""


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
        else:
            products = self._shift.apply(points) @ self.weights.T
        products += self.intercepts
        return products

    @cached_property
    def _shift(self) -> Scaling:
        return Scaling(self.origin, np.ones_like(self.origin))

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
        basis, coefficients, _ = self.by_class
        if len(self.biases) == 1:
            return basis.sums(scaled, rows, coefficients[:, 0])[:, None] + self.biases
        step = max(64, basis.rows_together, _CELLS_IN_CACHE // max(basis.size, 1))
        scores = np.empty((len(points), len(self.biases)))

        def fill(start: int) -> None:
            values = basis.values(scaled, rows[start : start + step])
            scores[start : start + step] = self._sum_by_pair(values) + self.biases

        cores.map(fill, range(0, len(points), step))
        return scores

    def _sum_by_pair(self, values: RealMatrix) -> Matrix:
        """Sum each class's vectors for all its pairs at once, and then join the two sides."""
        _, coefficients, classes = self.by_class
        sums = np.empty((len(classes), len(values), len(classes) - 1))
        for code, part in enumerate(classes):
            np.matmul(values[:, part], coefficients[part], out=sums[code])
        first, second = self.scheme.pairs
        return (sums[first, :, second - 1] + sums[second, :, first]).T

    @cached_property
    def scheme(self) -> OneVsOne:
        return OneVsOne(int(np.sqrt(2 * len(self.biases))) + 1)

    @cached_property
    def by_class(self) -> tuple[Basis, Matrix, list[slice]]:
        """The vectors sorted by class, their yᵢαᵢ in their own pairs, and each class's span."""
        support = self.support
        order = np.argsort(support.codes, kind="stable")
        ends = np.searchsorted(support.codes[order], np.arange(self.scheme.n_classes + 1))
        basis = basis_of(self.kernel, self.scaling.apply(support.points), order)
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
