"""A kernel SVM as a linear one, where the kernel matrix has a low rank to within round-off.

A smooth kernel on few features has, and thousands of rows can then lie on the margin together.
That stalls the dual, while a step of the primal costs only rows × rank².
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from separatrix.native.arrays import Indices, Matrix, Vector
from separatrix.solvers.gram import Gram
from separatrix.solvers.linear_svm import solve_linear
from separatrix.solvers.problem import Inseparable, OutOfPrecision, Problem

_HIGHEST_RANK = 600
_MOST_CELLS = 50_000_000
_ROWS_ON_TRIAL = 1500
_NEGLIGIBLE = 1e-14


def low_rank_alphas(problem: Problem, gram: Gram, tick: Callable[[], None]) -> Vector | None:
    """None if the rank is high. The caller must certify them with the true kernel."""
    count = len(problem.signs)
    rank = min(_HIGHEST_RANK, count // 2, _MOST_CELLS // count)
    for stride in sorted({max(1, count // _ROWS_ON_TRIAL), 1}, reverse=True):
        features = _factor(gram, np.arange(0, count, stride), rank, tick)
        if features is None:
            return None
        problem = replace(problem, points=features)
    with suppress(Inseparable, OutOfPrecision):
        return solve_linear(problem, tick).alphas
    return None


def _factor(gram: Gram, rows: Indices, most: int, tick: Callable[[], None]) -> Matrix | None:
    """L with L Lᵀ = K[rows, rows] and at most so many columns, by Cholesky with pivoting."""
    left = gram.lengths()[rows] ** 2
    columns, enough = np.empty((most, len(rows))), _NEGLIGIBLE * left.max()
    for rank in range(most):
        tick()
        pivot = int(left.argmax())
        if not left[pivot] > enough:
            return np.ascontiguousarray(columns[:rank].T) if rank else None
        known = columns[:rank, pivot] @ columns[:rank]
        columns[rank] = (gram.sums(rows, rows[[pivot]], np.ones(1)) - known) / np.sqrt(left[pivot])
        left -= columns[rank] ** 2
    return None
