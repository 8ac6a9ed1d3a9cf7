"""Solve one two-class SVM: merge equal rows, choose the primal or the dual, and report."""

from dataclasses import replace

import numpy as np

from separatrix.core.kernels import LINEAR, Kernel
from separatrix.core.progress import Checkpoint
from separatrix.core.reports import PairReport
from separatrix.solvers.certificate import CONVERGED_GAP, USABLE_GAP, Certified
from separatrix.solvers.driver import Goal
from separatrix.solvers.dual import solve_dual
from separatrix.solvers.duplicates import Duplicates, often_repeats
from separatrix.solvers.primal import solve_primal, without_round_off
from separatrix.solvers.problem import Inseparable, OutOfPrecision, Problem, Solution, WarmStart
from separatrix.solvers.separability import (
    proof_among_largest,
    proof_for_kernel,
    refuse_if,
    separation,
)
from separatrix.solvers.trace import Trace

MOST_ROWS_SOLVED_WHOLE = 100
"""A two-class fit of up to this many rows goes to cvxopt with no screen."""

_ALWAYS_PRIMAL, _USUALLY_PRIMAL, _PRIMAL_AS_LAST_RESORT = 100, 1500, 4000
"""Numbers of features."""
_DUAL_AS_LAST_RESORT = 4000
"""A number of rows."""


def solve_svm(
    problem: Problem,
    kernel: Kernel | None,
    checkpoint: Checkpoint,
    *,
    start: WarmStart | None = None,
    tolerance: float | None = None,
    one_of_many: bool = False,
) -> Solution:
    """Solve to the certificate, or raise `Inseparable` or `OutOfPrecision`.

    `kernel` is None for a linear SVM. With a `tolerance`, that KKT violation is enough, and the
    screen alone usually answers. For `one_of_many`, a screen that is certified answers too.
    """
    trace, count = Trace(checkpoint), len(problem.signs)
    needs_cvxopt = not (one_of_many or tolerance)
    goal = Goal(tolerance, needs_cvxopt, whole=needs_cvxopt and count <= MOST_ROWS_SOLVED_WHOLE)
    start = start and start.feasible_for(problem)
    may_repeat = goal.whole or not _is_narrow(problem, kernel) or often_repeats(problem)
    duplicates = Duplicates.of(problem) if may_repeat else None
    if duplicates is None:
        answer = _solve(problem, kernel, goal, start, trace)
    elif goal.whole:
        answer = _solve(problem, kernel, goal, start, trace)
        answer = replace(answer, alphas=duplicates.share_out(duplicates.totals(answer.alphas)))
    else:
        trace.record("merge_duplicates", count)
        answer = _solve_merged(duplicates, kernel, goal, start, trace)
    if not (answer.gap <= USABLE_GAP or goal.accepts(answer)):
        raise OutOfPrecision
    report = PairReport(
        converged=answer.gap <= CONVERGED_GAP,
        separable=True if (problem.signs * answer.scores).min() > 0 else None,
        solver=answer.solver,
        objective=answer.objective,
        duality_gap=answer.gap,
        margin=answer.squared_norm**-0.5 if answer.squared_norm > 0 else None,
    )
    return Solution(
        report, answer.scores, answer.bias, answer.weights, answer.alphas, steps=trace.steps
    )


def _is_narrow(problem: Problem, kernel: Kernel | None) -> bool:
    """Whether the problem is linear, and the primal's matrix the smaller one to factorise."""
    rows, features = problem.points.shape
    return kernel is None and features <= max(min(rows, _USUALLY_PRIMAL), _ALWAYS_PRIMAL)


def _solve_merged(
    duplicates: Duplicates, kernel: Kernel | None, goal: Goal, start: WarmStart | None, trace: Trace
) -> Certified:
    """Solve each set of equal rows as one. The answer, or the proof, is in the original rows."""
    if start:
        scores = None if start.scores is None else start.scores[duplicates.firsts]
        start = WarmStart(duplicates.totals(start.alphas), scores)
    try:
        answer = _solve(duplicates.merged(), kernel, goal, start, trace)
    except Inseparable as proof:
        raise Inseparable(duplicates.firsts[proof.rows]) from None
    alphas = duplicates.share_out(answer.alphas)
    return replace(answer, alphas=alphas, scores=answer.scores[duplicates.groups])


def _solve(
    problem: Problem, kernel: Kernel | None, goal: Goal, start: WarmStart | None, trace: Trace
) -> Certified:
    is_narrow, plane = _is_narrow(problem, kernel), None
    if problem.is_hard and is_narrow:
        plane, proof = separation(problem.points, problem.signs, trace)
        refuse_if(proof)
    elif problem.is_hard:
        refuse_if(proof_for_kernel(problem, kernel, trace))
    if kernel:
        return solve_dual(problem, kernel, goal, start, trace)
    if not is_narrow:
        return _solve_wide(problem, goal, start, trace)
    primal = solve_primal(problem, goal, start, trace, plane)
    if primal and (primal.solver == "cvxopt" or goal.accepts(primal)):
        return primal
    if len(problem.signs) > _DUAL_AS_LAST_RESORT:
        raise OutOfPrecision
    return _solve_linear_dual(problem, goal, start, trace)  # SMO can finish without cvxopt


def _solve_wide(problem: Problem, goal: Goal, start: WarmStart | None, trace: Trace) -> Certified:
    """Solve in the dual; or in the primal, if uneven columns cost the dual its digits."""
    dual = _solve_linear_dual(problem, goal, start, trace)
    if goal.accepts(dual):
        return dual
    if problem.is_hard:
        refuse_if(proof_among_largest(problem, dual.alphas, trace))
    if problem.points.shape[1] > _PRIMAL_AS_LAST_RESORT:
        return dual
    primal = solve_primal(problem, goal, start, trace)
    return primal if primal and primal.gap < dual.gap else dual


def _solve_linear_dual(
    problem: Problem, goal: Goal, start: WarmStart | None, trace: Trace
) -> Certified:
    answer = solve_dual(problem, LINEAR, goal, start, trace)
    weights = np.ascontiguousarray((problem.signs * answer.alphas) @ problem.points)
    return replace(answer, weights=without_round_off(problem, answer.alphas, weights))
