"""Decision functions: one score for each row and each pair of classes.

Pairs are in the order (0, 1), (0, 2), …, (1, 2), …, and a positive score means the second class.
"""

from dataclasses import dataclass

import numpy as np

from separatrix.learning.arrays import Indices, Matrix, Vector
from separatrix.learning.kernels import Kernel
from separatrix.learning.scaling import Scaling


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
        return (points - self.origin) @ self.weights.T + self.intercepts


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
        return self.support.points.shape[1]

    def pair_scores(self, points: Matrix) -> Matrix:
        raise NotImplementedError
