"""Decision functions: one score for each row and each pair of classes.

Pairs are in the order (0, 1), (0, 2), …, (1, 2), …, and a positive score means the second class.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from separatrix.core.kernels import Basis, Kernel
from separatrix.core.scaling import Scaling
from separatrix.native.arrays import Indices, Matrix, RealMatrix, Vector
from separatrix.native.compiled import compiled
from separatrix.native.threads import cores

_CELLS_IN_CACHE = 1 << 17


@dataclass(frozen=True, eq=False)
class LinearDecision:
    """f(x) = (x − origin)·w + intercept, in the caller's units.

    Measuring from an origin among the data keeps the digits of columns such as timestamps.
    """

    origin: Vector
    weights: Matrix
    """(pairs, features)"""
    intercepts: Vector

    @property
    def n_features(self) -> int:
        return len(self.origin)

    @property
    def biases(self) -> Vector:
        """The b of f(x) = w·x + b."""
        return self.intercepts - self.weights @ self.origin

    def pair_scores(self, points: Matrix) -> Matrix:
        return _linear_scores(points, self.origin, self.weights, self.intercepts)


@dataclass(frozen=True, eq=False)
class Support:
    """The support vectors, each once, in the order of their rows.

    `alphas` and `scores` are (vectors, classes − 1): column j is the vector's pair with the j-th
    of the other classes. A vector takes part in a pair where its alpha is not zero.
    """

    rows: Indices
    """Indices of the rows as they were sent."""
    points: Matrix
    """In the caller's units."""
    codes: Indices
    alphas: Matrix
    scores: Matrix


@dataclass(frozen=True, eq=False)
class KernelDecision:
    """f(x) = Σ yᵢ αᵢ k(scaled xᵢ, scaled x) + bias, over the support vectors of the pair."""

    kernel: Kernel
    scaling: Scaling
    support: Support
    biases: Vector

    @property
    def n_features(self) -> int:
        return int(self.support.points.shape[1])

    def pair_scores(self, points: Matrix) -> Matrix:
        scaled, rows = self.scaling.apply(points), np.arange(len(points))
        basis, coefficients, _ = self._by_class
        if len(self.biases) == 1:
            return basis.sums(scaled, rows, coefficients[:, 0])[:, None] + self.biases
        step = max(64, _CELLS_IN_CACHE // max(basis.size, 1))
        scores = np.empty((len(points), len(self.biases)))

        def fill(start: int) -> None:
            values = basis.values(scaled, rows[start : start + step])
            scores[start : start + step] = self._sum_by_pair(values) + self.biases

        cores.map(fill, range(0, len(points), step))
        return scores

    def _sum_by_pair(self, values: RealMatrix) -> Matrix:
        """Each kernel value is computed once, and serves every pair of its vector."""
        _, coefficients, classes = self._by_class
        sums = np.empty((len(classes), len(values), len(classes) - 1))
        for code, part in enumerate(classes):
            np.matmul(values[:, part], coefficients[part], out=sums[code])
        first, second = self._pairs
        return (sums[first, :, second - 1] + sums[second, :, first]).T

    @cached_property
    def _pairs(self) -> tuple[Indices, ...]:
        return np.triu_indices(self.support.alphas.shape[1] + 1, 1)

    @cached_property
    def _by_class(self) -> tuple[Basis, Matrix, list[slice]]:
        """The vectors sorted by class, their yᵢαᵢ, and the span of each class."""
        support = self.support
        order = np.argsort(support.codes, kind="stable")
        others = np.arange(support.alphas.shape[1])
        signed = np.where(others < support.codes[:, None], support.alphas, -support.alphas)
        ends = np.searchsorted(support.codes[order], np.arange(len(others) + 2))
        basis = Basis(self.kernel, self.scaling.apply(support.points), order)
        return basis, signed[order], [slice(*span) for span in pairwise(ends)]


@compiled
def _linear_scores(points: Matrix, origin: Vector, weights: Matrix, intercepts: Vector) -> Matrix:
    scores = np.empty((len(points), len(weights)))
    for row in range(len(points)):
        for pair in range(len(weights)):
            total = 0.0
            for column in range(len(origin)):
                total += (points[row, column] - origin[column]) * weights[pair, column]
            scores[row, pair] = total + intercepts[pair]
    return scores
