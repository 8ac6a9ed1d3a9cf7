"""Whether a hyperplane separates the two classes, with a proof either way.

None does exactly when some λ ≥ 0 with Σλᵢ = 1 has Σ λᵢyᵢ(xᵢ, 1) = 0, that is, when the convex hulls
meet. Non-negative least squares finds such a λ on at most d + 2 rows, or else the rows that hold
the hulls apart.
"""

import math
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from separatrix.core.kernels import Kernel
from separatrix.core.points import Points, SparsePoints, dense
from separatrix.native.arrays import Indices, Matrix, Vector
from separatrix.solvers.duplicates import first_occurrences
from separatrix.solvers.problem import Inseparable, Problem, used_columns
from separatrix.solvers.trace import Trace

_TOUCHING = 1e-14
_MOST_ROUNDS = 60
_MOST_MONOMIALS = 600
_MOST_CELLS = 30_000_000
_FEW_COLUMNS = 100
_MOST_SUSPECTS = 300


class Separation(NamedTuple):
    """A plane or a proof; neither, if float64 can't tell."""

    plane: Vector | None = None
    """(w, b), with every yᵢ(w·xᵢ + b) ≥ 1."""
    proof: Indices | None = None
    """Rows that no plane separates, even on their own."""


def separation(points: Points, signs: Vector, trace: Trace) -> Separation:
    """Separate a batch of rows, and add the rows that its plane gets wrong, until none is."""
    batch = 2 * points.shape[1] + 100
    rows = np.concatenate([_spread(np.flatnonzero(signs == sign), batch) for sign in (-1, 1)])
    for _ in range(_MOST_ROUNDS):
        trace.record("separability", len(signs))
        holding, plane = _widest_plane(points, signs, rows, trace)
        if plane is None:
            return Separation(proof=np.sort(holding))
        margins = signs * (points @ plane[:-1] + plane[-1])
        if margins.min() > 0.5:
            return Separation(plane / float(margins.min()))
        wider = np.union1d(rows if len(rows) < 8 * batch else holding, np.argsort(margins)[:batch])
        if np.array_equal(wider, rows):
            break
        rows = wider
    return Separation()


def refuse_if(proof: Indices | None) -> None:
    if proof is not None:
        raise Inseparable(proof)


def conflicting_rows(problem: Problem) -> Indices | None:
    """Find two equal points with different signs, which nothing separates."""
    first = first_occurrences(problem.points, np.zeros_like(problem.signs))
    rows = np.flatnonzero(problem.signs != problem.signs[first])
    return np.array([first[rows[0]], rows[0]]) if len(rows) else None


def proof_for_kernel(problem: Problem, kernel: Kernel | None, trace: Trace) -> Indices | None:
    """Look for a proof where that is cheap, before a hard margin is solved in the dual.

    RBF separates any distinct points. A polynomial kernel is a plane over the monomials.
    """
    points, signs = problem.points, problem.signs
    trace.record("separability", len(signs))
    if (conflict := conflicting_rows(problem)) is not None:
        return conflict
    rows, features = points.shape
    if kernel is None and features < rows and not isinstance(points, SparsePoints):
        return separation(points, signs, trace).proof
    if kernel and kernel.name == "poly":
        count = math.comb(features + kernel.degree - (kernel.coef0 == 0), kernel.degree)
        if count <= min(_MOST_MONOMIALS, _MOST_CELLS / rows):
            return separation(_monomials(dense(points), kernel), signs, trace).proof
    return None


def proof_for_few_rows(problem: Problem, kernel: Kernel | None, trace: Trace) -> Indices | None:
    """Look for a proof without solving the SVM, however wide the rows."""
    if kernel is None and min(problem.points.shape) <= _MOST_SUSPECTS:
        return separation(problem.points, problem.signs, trace).proof
    return proof_for_kernel(problem, kernel, trace)


def proof_among_largest(problem: Problem, alphas: Vector, trace: Trace) -> Indices | None:
    """Look for a proof if a linear hard margin won't settle: its rows' alphas grow and grow."""
    rows = np.sort(np.argsort(-alphas, kind="stable")[:_MOST_SUSPECTS])
    proof = separation(problem.points[rows], problem.signs[rows], trace).proof
    return None if proof is None else rows[proof]


def _monomials(points: Matrix, kernel: Kernel) -> Matrix:
    """Scaling a column keeps their span, and with a constant term so does shifting one."""
    if kernel.coef0:
        points = np.column_stack([points - points.mean(axis=0), np.ones(len(points))])
    sizes = np.abs(points).max(axis=0)
    points = points / np.where(sizes > 0, sizes, 1)
    terms = combinations_with_replacement(range(points.shape[1]), kernel.degree)
    return np.column_stack([points[:, term].prod(axis=1) for term in terms])


def _spread(rows: Indices, count: int) -> Indices:
    return rows[:: max(1, len(rows) // count)]


def _widest_plane(
    points: Points, signs: Vector, rows: Indices, trace: Trace
) -> tuple[Indices, Vector | None]:
    """The rows that hold the hulls apart, and their plane; or the rows whose hulls meet."""
    from separatrix.solvers.nearest_mixture import nearest_mixture  # loads SciPy

    narrowed, columns = used_columns(points[rows])
    chosen = dense(narrowed)
    origin, width = chosen[0], chosen.shape[1]
    scale = np.abs(chosen - origin).max(axis=0)
    scale[scale == 0] = np.inf
    scaled, axes = (chosen - origin) / scale, None
    if width > max(len(rows), _FEW_COLUMNS):  # the rows' own span is the smaller space
        axes, coordinates = np.linalg.qr(scaled.T)
        scaled = coordinates.T
    sided = signs[rows, None] * np.column_stack([scaled, np.ones(len(rows))])
    vectors = np.column_stack([sided, np.ones(len(rows))])
    shares = nearest_mixture(vectors, np.append(np.zeros(sided.shape[1]), 1.0), trace.checkpoint)
    if np.abs(shares @ sided).max() <= _TOUCHING * np.sqrt(width + 1):
        proof = rows[shares > _TOUCHING]
        if len(proof) == len(rows):
            return proof, None
        # Look again on the scale of these rows alone: a far-away row may have hidden their gap.
        return _widest_plane(points, signs, proof, trace)
    holding = shares > 0
    found = np.linalg.lstsq(sided[holding], np.ones(holding.sum()), rcond=1e-15)[0]
    plane = np.zeros(points.shape[1] + 1)
    plane[slice(-1) if columns is None else columns] = weights = (
        found[:-1] if axes is None else axes @ found[:-1]
    ) / scale
    plane[-1] = found[-1] - weights @ origin
    return rows[holding], plane
