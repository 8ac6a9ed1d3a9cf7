"""Whether a hyperplane separates the two classes, with a proof either way.

None does exactly when some λ ≥ 0 with Σλᵢ = 1 has Σ λᵢyᵢ(xᵢ, 1) = 0, that is, when the convex hulls
meet. Non-negative least squares finds such a λ on at most d + 2 rows, or else the rows that hold
the hulls apart.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from itertools import combinations_with_replacement

import numpy as np

from separatrix.core.kernels import Kernel
from separatrix.native.arrays import Indices, Matrix, Vector
from separatrix.solvers.duplicates import first_occurrences
from separatrix.solvers.problem import Inseparable, OutOfPrecision, Problem

_TOUCHING = 1e-14
_ROUNDS = 60
_MOST_MONOMIALS = 600
_MOST_CELLS = 30_000_000


def refuse_if_inseparable(
    problem: Problem, kernel: Kernel | None, tick: Callable[[], None]
) -> None:
    """Raise `Inseparable` where a proof can be had for a problem that is solved in the dual.

    RBF separates any distinct points. A polynomial kernel is a plane over the monomials.
    """
    first = first_occurrences(problem.points, np.zeros_like(problem.signs))
    for row in np.flatnonzero(problem.signs != problem.signs[first]):
        raise Inseparable(np.array([first[row], row]))
    rows, features = problem.points.shape
    if kernel is None and features < rows:
        separating_plane(problem.points, problem.signs, tick)
    elif kernel and kernel.name == "poly":
        count = math.comb(features + kernel.degree - (kernel.coef0 == 0), kernel.degree)
        if count <= min(_MOST_MONOMIALS, _MOST_CELLS / rows):
            with suppress(OutOfPrecision):
                separating_plane(_monomials(problem.points, kernel), problem.signs, tick)


def _monomials(points: Matrix, kernel: Kernel) -> Matrix:
    """Scaling a column keeps their span, and with a constant term so does shifting one."""
    if kernel.coef0:
        points = np.column_stack([points - points.mean(axis=0), np.ones(len(points))])
    sizes = np.abs(points).max(axis=0)
    points = points / np.where(sizes > 0, sizes, 1)
    terms = combinations_with_replacement(range(points.shape[1]), kernel.degree)
    return np.column_stack([points[:, term].prod(axis=1) for term in terms])


def separating_plane(points: Matrix, signs: Vector, tick: Callable[[], None]) -> Vector:
    """A plane (w, b) with every yᵢ(w·xᵢ + b) ≥ 1. Raises `Inseparable` if there is none."""
    batch = 2 * points.shape[1] + 100
    rows = np.concatenate([_spread(np.flatnonzero(signs == sign), batch) for sign in (-1, 1)])
    for _ in range(_ROUNDS):
        holding, plane = _widest_plane(points, signs, rows, tick)
        margins = signs * (points @ plane[:-1] + plane[-1])
        if margins.min() > 0.5:
            return plane / float(margins.min())
        worst = np.argsort(margins)[:batch]
        rows = np.union1d(rows if len(rows) < 8 * batch else holding, worst)
    raise OutOfPrecision


def _spread(rows: Indices, count: int) -> Indices:
    return rows[:: max(1, len(rows) // count)]


def _widest_plane(
    points: Matrix, signs: Vector, rows: Indices, tick: Callable[[], None]
) -> tuple[Indices, Vector]:
    from separatrix.solvers.nearest_mixture import nearest_mixture  # loads SciPy

    origin = points[rows[0]]
    shifted = points[rows] - origin
    scale = np.abs(shifted).max(axis=0)
    scale[scale == 0] = np.inf
    sided = signs[rows, None] * np.column_stack([shifted / scale, np.ones(len(rows))])
    vectors = np.column_stack([sided, np.ones(len(rows))])
    shares = nearest_mixture(vectors, np.append(np.zeros(sided.shape[1]), 1.0), tick)
    holding = shares > 0
    if np.abs(shares @ sided).max() <= _TOUCHING * np.sqrt(sided.shape[1]):
        proof = rows[shares > _TOUCHING]
        if len(proof) == len(rows):
            raise Inseparable(np.sort(proof))
        # Look again on the scale of these rows alone: a far-away row may have hidden their gap.
        return _widest_plane(points, signs, proof, tick)
    plane = np.linalg.lstsq(sided[holding], np.ones(holding.sum()), rcond=1e-15)[0]
    weights = plane[:-1] / scale
    return rows[holding], np.append(weights, plane[-1] - weights @ origin)
