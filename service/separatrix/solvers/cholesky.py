"""Factorise matrices that are positive definite, or would be but for round-off."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from separatrix.native.arrays import Matrix, Vector
from separatrix.native.compiled import compiled


def factorise(matrix: Matrix, added_diagonal: Vector) -> Callable[[Vector], Vector]:
    """A solver for (matrix + diag(added_diagonal)) x = b. The matrix is left as it was."""
    diagonal = matrix.diagonal().copy()
    try:
        for jitter in (1e-15, 1e-13, 1e-11, 1e-8):
            matrix.flat[:: len(matrix) + 1] = diagonal * (1 + jitter) + added_diagonal
            with suppress(np.linalg.LinAlgError):
                lower: Any = np.linalg.cholesky(matrix.T)  # SciPy's would hold the GIL
                return lambda right: _substitute(lower, np.ascontiguousarray(right))
    finally:
        matrix.flat[:: len(matrix) + 1] = diagonal
    raise ArithmeticError("the matrix is not positive definite")


@compiled
def _substitute(lower: Matrix, right: Vector) -> Vector:
    """Solve L Lᵀ x = b. NumPy has no triangular solver, and SciPy's costs 15 MB to import."""
    x = right.copy()
    for row in range(len(x)):
        factors, total = lower[row], 0.0
        for column in range(row):
            total += factors[column] * x[column]
        x[row] = (x[row] - total) / factors[row]
    for row in range(len(x) - 1, -1, -1):
        factors = lower[row]
        x[row] = known = x[row] / factors[row]
        for column in range(row):
            x[column] -= factors[column] * known
    return x
