"""cvxopt's interior-point method, started from the screen's answer and driven with NumPy."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from cvxopt import matrix, solvers

from separatrix.native.arrays import Vector
from separatrix.solvers.trace import Trace

Operator = Callable[[Vector], Vector]
NewtonSolver = Callable[[Vector, Vector], tuple[Vector, Vector]]

_MOST_ITERATIONS = 80
_TIGHTENINGS = (1.0, 1e-2, 1e-4, 1e-7)


class Program(NamedTuple):
    """Minimise ½ xᵀPx + qᵀx subject to Gx ≤ h and, if `total` is given, Σx = total."""

    rows: int
    """How many of the problem's rows it is for."""
    times_p: Operator
    q: Vector
    times_g: Operator
    times_g_transposed: Operator
    h: Vector
    factorise: Callable[[Vector], NewtonSolver]
    """Given D, solves (P + Gᵀ diag(D) G) x + y = u and Σx = v for (x, y)."""
    total: float | None = None


class Iterate(NamedTuple):
    x: Vector
    y: Vector
    slacks: Vector
    duals: Vector


def centre(
    alphas: Vector, slacks: Vector, alpha_scale: float, product: float
) -> tuple[Vector, Vector]:
    """Move complementary pairs off their bounds, until each pair's product is at least this."""
    alphas = np.maximum(alphas, product / np.maximum(slacks, np.sqrt(product / alpha_scale)))
    return alphas, np.maximum(slacks, product / alphas)


def approach(
    program: Program, slacks: Vector, duals: Vector, gap: float, trace: Trace
) -> Iterator[Iterate]:
    """Go from x = 0 to this absolute duality gap and then, while asked, to smaller ones.

    Only points that cvxopt has moved to are given, so a solve that fails gives none.
    """
    equalities = 0 if program.total is None else 1
    iterate = Iterate(np.zeros(len(program.q)), np.zeros(equalities), slacks, duals)
    for share in _TIGHTENINGS:
        if share < 1 and iterate.slacks @ iterate.duals <= gap * share:
            continue
        moved, iterations = _minimise(program, iterate, gap * share, share < 1, trace)
        trace.record("cvxopt" if moved else "failed_qp", program.rows, iterations)
        if moved is None:
            return
        yield (iterate := moved)
        if not iterate.slacks @ iterate.duals < 100 * gap * share:  # round-off has stopped it
            return


def _minimise(
    program: Program, start: Iterate, gap: float, refines: bool, trace: Trace
) -> tuple[Iterate | None, int]:
    """Where cvxopt ends, or None if it broke down or never moved; and its iterations.

    Its own status says `unknown` for good answers and `optimal` for poor ones, so it is ignored.
    """
    iterations = 0

    def kkt_solver(scaling: dict[str, Any]) -> Callable[[Any, Any, Any], None]:
        nonlocal iterations
        iterations += 1
        trace.checkpoint()
        root = _view(scaling["di"])
        solve = program.factorise(root * root)

        def solve_in_place(*vectors: Any) -> None:
            x, y, z = map(_view, vectors)
            x[:], y[:] = solve(x + program.times_g_transposed(root * root * z), y)
            z[:] = root * (program.times_g(x) - z)

        return solve_in_place

    equality = {}
    if program.total is not None:
        equality = {"A": matrix(1.0, (1, len(program.q))), "b": matrix(program.total)}
    # The residuals fall in step with the gap, and the certificate judges the result.
    options = {"abstol": gap, "reltol": 0.0, "feastol": np.inf, "maxiters": _MOST_ITERATIONS}
    try:
        result = solvers.coneqp(
            _callback(program.times_p, program.times_p),
            matrix(program.q),
            _callback(program.times_g, program.times_g_transposed),
            matrix(program.h),
            initvals=dict(zip("xysz", map(matrix, start), strict=True)),
            kktsolver=kkt_solver,
            options=options | {"refinement": int(refines), "show_progress": False},
            **equality,
        )
    except (ArithmeticError, ValueError):  # how cvxopt reports a breakdown of its arithmetic
        return None, iterations
    end = Iterate(*(_view(result[name]) for name in "xysz")) if iterations else start
    return end if end.x.any() and np.isfinite(end.x).all() else None, iterations


def _view(vector: Any) -> Vector:
    return np.frombuffer(vector)


def _callback(forward: Operator, transposed: Operator) -> Callable[..., None]:
    def multiply(x: Any, y: Any, alpha: float = 1.0, beta: float = 0.0, trans: str = "N") -> None:
        product = (forward if trans == "N" else transposed)(_view(x))
        result = _view(y)
        result[:] = alpha * product + beta * result if beta else alpha * product

    return multiply
