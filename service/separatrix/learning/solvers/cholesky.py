"""Factorise matrices that are positive definite, or would be but for round-off."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from separatrix.learning.arrays import Matrix, Vector

Solve = Callable[[Vector], Vector]


def factorise(matrix: Matrix, added_diagonal: Vector) -> Solve:
    """A solver for (matrix + diag(added_diagonal)) x = b."""
    diagonal = matrix.diagonal()
    for jitter in (1e-15, 1e-13, 1e-11, 1e-8):
        work = matrix.copy()
        work.flat[:: len(work) + 1] = diagonal * (1 + jitter) + added_diagonal
        factor, failure = lapack.dpotrf(work.T, lower=True, overwrite_a=True, clean=False)
        if not failure:
            break
    else:
        raise ArithmeticError("the matrix is not positive definite")
    return lambda right: lapack.dpotrs(factor, right, lower=True)[0]
