"""Factorise matrices that are positive definite, or would be but for round-off."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy.linalg.blas import dtrsv

from separatrix.learning.arrays import Matrix, Vector


def factorise(matrix: Matrix, added_diagonal: Vector) -> Callable[[Vector], Vector]:
    """A solver for (matrix + diag(added_diagonal)) x = b. The matrix is left as it was."""
    diagonal = matrix.diagonal().copy()
    try:
        for jitter in (1e-15, 1e-13, 1e-11, 1e-8):
            matrix.flat[:: len(matrix) + 1] = diagonal * (1 + jitter) + added_diagonal
            with suppress(np.linalg.LinAlgError):
                upper = np.linalg.cholesky(matrix.T).T  # SciPy's would hold the GIL
                return lambda right: dtrsv(upper, dtrsv(upper, right, trans=1), overwrite_x=True)
    finally:
        matrix.flat[:: len(matrix) + 1] = diagonal
    raise ArithmeticError("the matrix is not positive definite")
