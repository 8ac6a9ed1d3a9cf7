"""An RBF model's scores on a whole grid, as matrix products.

exp(−γ(dx² + dy² + rest²)) is a factor for x times a factor for y. So each support vector takes an
exponential for each line of the grid, not for each node.
"""

import numpy as np

from separatrix.core.decision import KernelDecision
from separatrix.core.points import dense
from separatrix.native.arrays import Indices, Matrix, Vector

_VECTORS_AT_ONCE = 1000
_LEAST_EXPONENT = -300.0
"""Smaller factors would multiply to subnormal numbers, which are slow."""


def grid_scores(
    decision: KernelDecision, pairs: Indices, axes: list[int], at: Vector, xs: Vector, ys: Vector
) -> Matrix:
    """`pair_scores` of the nodes, row by row. `pairs[c, j]` joins class c and its j-th other."""
    support, scaling, gamma = decision.support, decision.scaling, decision.kernel.gamma
    vectors = dense(scaling.apply(support.points))
    rest = np.delete(vectors - dense(scaling.apply(at[None])), axes, axis=1)
    alphas = dense(support.by_vector(np.abs(support.coefficients), decision.scheme))
    weights = alphas * np.exp(-gamma * (rest**2).sum(axis=1, keepdims=True))

    def factors(lines: Vector, axis: int, rows: Indices) -> Matrix:
        scaled = (lines - scaling.offset[axis]) / scaling.scale[axis]
        exponents = -gamma * (scaled[:, None] - vectors[rows, axis]) ** 2
        values = np.zeros(exponents.shape)
        np.exp(exponents, out=values, where=exponents > _LEAST_EXPONENT)
        return values

    scores = np.zeros((len(decision.biases), len(ys), len(xs)))
    for code, own_pairs in enumerate(pairs):
        members = np.flatnonzero(support.codes == code)
        for start in range(0, len(members), _VECTORS_AT_ONCE):
            rows = members[start : start + _VECTORS_AT_ONCE]
            along_x, along_y = factors(xs, axes[0], rows), factors(ys, axes[1], rows)
            for other, pair in enumerate(own_pairs):
                signed = weights[rows, other] if other < code else -weights[rows, other]
                scores[pair] += (along_y * signed) @ along_x.T
    scores += decision.biases[:, None, None]
    return np.ascontiguousarray(scores.reshape(len(scores), -1).T)
