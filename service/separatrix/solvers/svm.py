"""Choose how to solve a two-class SVM."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from separatrix.core.kernels import LINEAR, Kernel
from separatrix.core.progress import Checkpoint
from separatrix.solvers.kernel_svm import screen_dual, solve_dual
from separatrix.solvers.linear_svm import solve_linear
from separatrix.solvers.problem import OutOfPrecision, Problem, Solution, WarmStart
from separatrix.solvers.separability import refuse_if_inseparable

_ALWAYS_PRIMAL = 100
_USUALLY_PRIMAL = 1500
_PRIMAL_AS_LAST_RESORT = 4000


def solve_svm(
    problem: Problem,
    kernel: Kernel | None,
    checkpoint: Checkpoint,
    *,
    start: WarmStart | None = None,
    tolerance: float | None = None,
    one_of_many: bool = False,
) -> Solution:
    """`kernel` is None for a linear SVM, which is solved in the primal unless it is very wide."""
    tick = partial(checkpoint, 0.0)
    if tolerance and kernel and not problem.is_hard:
        solution = screen_dual(problem, kernel, tick, start, tolerance)
        if solution:
            return solution
    rows, features = problem.points.shape
    if kernel is None and features <= max(min(rows, _USUALLY_PRIMAL), _ALWAYS_PRIMAL):
        return solve_linear(problem, tick)
    if problem.is_hard:
        refuse_if_inseparable(problem, kernel, tick)
    if kernel is not None:
        return solve_dual(problem, kernel, tick)
    if features > _PRIMAL_AS_LAST_RESORT:
        return _solve_wide(problem, tick)
    with suppress(OutOfPrecision):  # the dual loses digits to columns of very different sizes
        if (solution := _solve_wide(problem, tick)).report.converged:
            return solution
    return solve_linear(problem, tick)


def _solve_wide(problem: Problem, tick: Callable[[], None]) -> Solution:
    solution = solve_dual(problem, LINEAR, tick)
    assert solution.alphas is not None
    return replace(solution, weights=(problem.signs * solution.alphas) @ problem.points)
