"""A linear SVM in the primal: screen, solve, certify."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from separatrix.core.flat import FlatPoints
from separatrix.native.arrays import Indices, Matrix, Vector
from separatrix.solvers.certificate import AIMED_GAP, CONVERGED_GAP, Certified, certify
from separatrix.solvers.duplicates import often_repeats, solve_merged
from separatrix.solvers.newton import Smoothed
from separatrix.solvers.primal_qp import PrimalProgram
from separatrix.solvers.problem import Inseparable, OutOfPrecision, Problem, Solution
from separatrix.solvers.rounding import Point
from separatrix.solvers.separability import separating_plane
from separatrix.solvers.smo import optimise

_FEW_ROWS = 500
_DUAL_TOLERANCE = 1e-5
_MOST_ROUNDS = 30
_MOST_STALLS = 3
_MOST_AT_FIRST = 2000
_HUGE_COST = 1e7
"""From this C·‖x‖² on, separable classes are likely to have their hard margin as the answer."""


def solve_linear(problem: Problem, tick: Callable[[], None]) -> Solution:
    if often_repeats(problem):
        return solve_merged(problem, lambda distinct: _solve(distinct, tick))
    return _solve(problem, tick)


def _solve(problem: Problem, tick: Callable[[], None]) -> Solution:
    points = FlatPoints.of(problem.points)
    if problem.is_hard:
        return _hard_margin(problem, points, tick).solution(problem, "cvxopt")
    if problem.costs.max() * np.square(_sample(problem)).max() > _HUGE_COST:
        with suppress(Inseparable, OutOfPrecision):
            hard = _hard_margin(replace(problem, costs=problem.costs * np.inf), points, tick)
            if hard.gap <= CONVERGED_GAP and np.all(hard.alphas < problem.costs):
                return hard.solution(problem, "cvxopt")
    answer = _refine(problem, points, *_screen(problem, points, tick), tick)
    return answer.solution(problem, "cvxopt")


def _hard_margin(problem: Problem, points: FlatPoints, tick: Callable[[], None]) -> Certified:
    plane = separating_plane(problem.points, problem.signs, tick)
    excess = points.scores(np.arange(len(problem.signs)), plane, problem.signs) - 1
    return _refine(problem, points, Point(np.zeros(len(excess)), excess, plane), 0, tick)


def _screen(problem: Problem, points: FlatPoints, tick: Callable[[], None]) -> tuple[Point, int]:
    """A first answer, and how many of the rows nearest to its margin are undecided."""
    count, nothing = len(problem.signs), np.zeros(points.width + 1)
    if count <= _FEW_ROWS and (point := _screen_in_the_dual(problem)):
        return point, int(np.count_nonzero(np.abs(point.excess) < 10 * _DUAL_TOLERANCE))
    smoothed = Smoothed(points, np.arange(count), problem.signs, problem.costs, nothing, tick)
    with suppress(ArithmeticError):
        point, width = smoothed.screen(enough=0 if count < 20_000 else points.width + 60)
        if np.isfinite(point.plane).all():
            return point, int(np.count_nonzero(np.abs(point.excess) < 1.5 * width))
    return Point(problem.costs / 2, np.full(count, -1.0), nothing), count


def _screen_in_the_dual(problem: Problem) -> Point | None:
    """One compiled call, where Newton's method is many. Uneven columns keep it from settling."""
    signs, rows, beta = problem.signs, np.arange(len(problem.signs)), np.zeros(len(problem.signs))
    lower, upper = problem.bounds
    gram, limit = problem.points @ problem.points.T, 3 * len(rows) + 200
    if optimise(gram, rows, beta, lower, upper, signs, 0.0, _DUAL_TOLERANCE, limit)[2] == limit:
        return None
    weights = beta @ problem.points
    answer = certify(problem, np.abs(beta), problem.points @ weights, float(weights @ weights))
    point = Point(answer.alphas, signs * answer.scores - 1, np.append(weights, answer.bias))
    return point if answer.gap < 1e-2 else None


def _refine(
    problem: Problem, points: FlatPoints, start: Point, undecided: int, tick: Callable[[], None]
) -> Certified:
    """Give cvxopt the undecided rows, and then more and more of them until all rows agree."""
    size = undecided + undecided // 4 + 2 * points.width + 40
    size = min(size, _MOST_AT_FIRST + 10 * points.width)
    rows, best, stalls = _nearest(start.excess, size), None, 0
    # At the optimum, the objective is at least each of these.
    scale = max(start.plane[:-1] @ start.plane[:-1], start.alphas.sum()) / 2
    for _ in range(_MOST_ROUNDS):
        gap = 1e-9 * scale * len(rows) / len(start.alphas) / 1000**stalls
        answer = _solve_rows(problem, points, start, rows, gap, tick)
        size *= 2
        wider = _nearest(start.excess, size)
        if answer:
            violators = answer.violators
            if answer.gap <= AIMED_GAP and answer.violations.max() < 1e-8:
                return answer
            best = answer if best is None or answer.gap < best.gap else best
            scale = min(scale, answer.objective)
            if problem.is_hard:  # no alpha is held fixed, so only the violators can matter
                wider = rows
            wider = np.union1d(wider, violators[_nearest(1 / answer.violations[violators], size)])
        wider = np.union1d(rows, wider)
        stalls += len(wider) == len(rows) or bool(answer and answer.gap <= CONVERGED_GAP)
        if stalls >= _MOST_STALLS:
            break
        rows = wider
    if best is None:
        raise OutOfPrecision
    return best


def _solve_rows(
    problem: Problem,
    points: FlatPoints,
    start: Point,
    rows: Indices,
    gap: float,
    tick: Callable[[], None],
) -> Certified | None:
    everything, alphas = np.arange(len(problem.signs)), start.alphas.copy()
    alphas[rows] = 0
    pull = points.combine(everything, problem.signs * alphas)
    signs, costs = problem.signs[rows], problem.costs[rows]
    undecided = Point(start.alphas[rows], start.excess[rows], start.plane)

    def judge(found: Point) -> Certified:
        merged = alphas.copy()
        merged[rows] = found.alphas
        dual_weights = (pull + points.combine(rows, signs * found.alphas))[:-1]
        weights = _without_round_off(problem, merged, found.plane[:-1])
        sums = points.scores(everything, np.append(weights, 0.0), np.ones(len(merged)))
        return certify(problem, merged, sums, float(dual_weights @ dual_weights), weights)

    with suppress(ArithmeticError):
        answers = PrimalProgram(points, rows, signs, costs, pull, undecided, tick).solve(gap)
        return min(map(judge, answers), key=lambda answer: answer.gap, default=None)
    return None


def _sample(problem: Problem) -> Matrix:
    return problem.points[:: max(1, len(problem.signs) // 64)]


def _nearest(excess: Vector, count: int) -> Indices:
    if count >= len(excess):
        return np.arange(len(excess))
    return np.sort(np.argpartition(np.abs(excess), count)[:count])


def _without_round_off(problem: Problem, alphas: Vector, weights: Vector) -> Vector:
    """Zero each weight that moves no score, and is only what is left when Σ αᵢyᵢxᵢ cancels."""
    small = np.abs(weights) * np.abs(_sample(problem)).max(axis=0) < 1e-12
    suspects = np.flatnonzero(small & (weights != 0))
    if not len(suspects):
        return weights
    support = np.flatnonzero(alphas)
    cells, sizes = np.abs(problem.points[np.ix_(support, suspects)]), np.abs(weights[suspects])
    harmless = sizes * cells.max(axis=0, initial=0) < 1e-12
    noise = harmless & (sizes < 1e-12 * alphas[support] @ cells)
    return np.where(np.isin(np.arange(len(weights)), suspects[noise]), 0.0, weights)
