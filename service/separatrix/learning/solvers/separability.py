"""Whether a hyperplane separates the two classes, with a proof either way.

None does exactly when some λ ≥ 0 with Σλᵢ = 1 has Σ λᵢyᵢ(xᵢ, 1) = 0, that is, when the convex hulls
meet. Non-negative least squares finds such a λ on at most d + 2 rows, or else the rows that hold
the hulls apart (Lawson and Hanson, "Solving Least Squares Problems", chapter 23).
"""

from collections.abc import Callable

import numpy as np

from separatrix.learning.arrays import Indices, Matrix, Vector
from separatrix.learning.solvers.problem import Inseparable, OutOfPrecision

_TOUCHING = 1e-14
_ROUNDS = 60


def separating_plane(points: Matrix, signs: Vector, tick: Callable[[], None]) -> Vector:
    """A plane (w, b) with every yᵢ(w·xᵢ + b) ≥ 1. Raises `Inseparable` if there is none."""
    batch = 2 * points.shape[1] + 100
    rows = np.concatenate([_spread(np.flatnonzero(signs == sign), batch) for sign in (-1, 1)])
    for _ in range(_ROUNDS):
        tick()
        holding, plane = _widest_plane(points, signs, rows)
        margins = signs * (points @ plane[:-1] + plane[-1])
        if margins.min() > 0.5:
            return plane / margins.min()
        worst = np.argsort(margins)[:batch]
        rows = np.union1d(rows if len(rows) < 8 * batch else holding, worst)
    raise OutOfPrecision


def _spread(rows: Indices, count: int) -> Indices:
    return rows[:: max(1, len(rows) // count)]


def _widest_plane(points: Matrix, signs: Vector, rows: Indices) -> tuple[Indices, Vector]:
    from scipy.optimize import nnls  # slow to import, and most fits never come here

    origin = points[rows[0]]
    shifted = points[rows] - origin
    scale = np.abs(shifted).max(axis=0)
    scale[scale == 0] = np.inf
    sided = signs[rows, None] * np.column_stack([shifted / scale, np.ones(len(rows))])
    system = np.vstack([sided.T, np.ones(len(rows))])
    try:
        shares, _ = nnls(system, np.append(np.zeros(sided.shape[1]), 1.0), maxiter=30 * len(rows))
    except RuntimeError as error:
        raise OutOfPrecision from error
    holding = shares > 0
    # Each column must cancel on its own scale, or one far-away row could hide a real gap.
    magnitude = np.abs(sided[holding]).max(axis=0)
    if np.all(np.abs(shares @ sided) <= _TOUCHING * np.sqrt(len(system)) * magnitude):
        raise Inseparable(np.sort(rows[shares > _TOUCHING]))
    plane = np.linalg.lstsq(sided[holding], np.ones(holding.sum()), rcond=1e-15)[0]
    weights = plane[:-1] / scale
    return rows[holding], np.append(weights, plane[-1] - weights @ origin)
