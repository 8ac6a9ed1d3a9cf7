"""A linear SVM in the primal: screen, solve, certify."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from separatrix.learning.arrays import Indices, Vector
from separatrix.learning.rows import Rows
from separatrix.learning.solvers.certificate import AIMED_GAP, Certified, certify
from separatrix.learning.solvers.newton import Smoothed
from separatrix.learning.solvers.primal_qp import PrimalProgram
from separatrix.learning.solvers.problem import OutOfPrecision, Problem, Solution
from separatrix.learning.solvers.rounding import Point
from separatrix.learning.solvers.separability import separating_plane

_ROUNDS = 30
_RETRIES = 2
LOG = []

def solve_linear(problem: Problem, tick: Callable[[], None]) -> Solution:
    points, everything = Rows.of(problem.points), np.arange(len(problem.signs))
    enough = 2 * points.width + 150
    start, size = _screen(problem, points, enough, tick)
    rows = _nearest(start.excess, size)
    best = None
    objective = _lower_bound(problem, start)
    retries = 0
    for _ in range(_ROUNDS):
        fixed = problem.signs * start.alphas
        fixed[rows] = 0
        undecided = Point(start.alphas[rows], start.excess[rows], start.plane)
        pull = points.combine(everything, fixed)
        program = PrimalProgram(
            points, rows, problem.signs[rows], problem.costs[rows], pull, undecided, tick
        )
        answer = None
        with suppress(ArithmeticError):
            found = program.solve(AIMED_GAP * objective / 100**retries)
            alphas = start.alphas.copy()
            alphas[rows] = found.alphas
            answer = _certify(problem, points, alphas, found.plane[:-1])
            LOG.append((len(rows), answer.gap, len(answer.violators)))
            if best is None or answer.gap < best.gap:
                best = answer
            if answer.gap <= AIMED_GAP:
                break
            if answer.gap < 1:
                objective = answer.objective * (1 - answer.gap)
        size *= 2
        wider = np.union1d(rows, _nearest(start.excess, size))
        if answer is not None:
            violators = answer.violators
            wider = np.union1d(wider, violators[_nearest(1 / answer.violations[violators], size)])
        retries += len(wider) == len(rows) or (answer is not None and np.isin(violators, rows).all())
        if retries > _RETRIES and (len(wider) == len(rows) or (best and best.gap < 1e-7)):
            break
        rows = wider
    if best is None:
        raise OutOfPrecision
    return best.solution(problem, "cvxopt")


def _screen(problem: Problem, points: Rows, enough: int, tick: Callable[[], None]) -> tuple[Point, int]:
    """A first answer, and how many of the rows nearest to its margin are undecided."""
    count, signs, costs = len(problem.signs), problem.signs, problem.costs
    rows, nothing = np.arange(count), np.zeros(points.width + 1)
    if np.isinf(costs[0]):
        plane = separating_plane(problem.points, signs, tick)
        return Point(np.zeros(count), signs * points.scores(rows, plane) - 1, plane), enough
    with suppress(ArithmeticError):
        point, width = Smoothed(points, rows, signs, costs, nothing, tick).screen(enough, 1e-5, None)
        if np.isfinite(point.plane).all():
            return point, max(enough, int(np.count_nonzero(np.abs(point.excess) < 1.5 * width)))
    return Point(costs / 2, np.full(count, -1.0), nothing), count


def _lower_bound(problem: Problem, start: Point) -> float:
    weights = start.plane[:-1]
    return float(max(weights @ weights / 2, start.alphas.sum() / 2))


def _nearest(excess: Vector, count: int) -> Indices:
    if count >= len(excess):
        return np.arange(len(excess))
    return np.sort(np.argpartition(np.abs(excess), count)[:count])


def _certify(problem: Problem, points: Rows, alphas: Vector, weights: Vector) -> Certified:
    rows = np.arange(len(alphas))
    dual_weights = points.combine(rows, problem.signs * alphas)[:-1]
    weights = _without_round_off(problem, alphas, weights)
    sums = points.scores(rows, np.append(weights, 0.0))
    return certify(problem, alphas, sums, float(dual_weights @ dual_weights), weights)


def _without_round_off(problem: Problem, alphas: Vector, weights: Vector) -> Vector:
    """Zero each weight that moves no score, and is only what is left when Σ αᵢyᵢxᵢ cancels."""
    sample = np.abs(problem.points[:: max(1, len(alphas) // 64)]).max(axis=0)
    suspects = np.flatnonzero((weights != 0) & (np.abs(weights) * sample < 1e-12))
    columns = np.abs(problem.points[:, suspects])
    sizes = np.abs(weights[suspects])
    noise = (sizes * columns.max(axis=0) < 1e-12) & (sizes < 1e-12 * (alphas @ columns))
    weights = weights.copy()
    weights[suspects[noise]] = 0
    return weights
