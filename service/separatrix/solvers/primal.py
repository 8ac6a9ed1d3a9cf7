"""A linear SVM's steps in the primal, where the matrix to factorise has features + 1 columns."""

from dataclasses import replace

import numpy as np

from separatrix.core.flat import FlatPoints
from separatrix.core.points import dense, largest_magnitudes
from separatrix.core.reports import Solver
from separatrix.native.arrays import Indices, Vector
from separatrix.solvers.certificate import CONVERGED_GAP, Certified, certify
from separatrix.solvers.driver import Goal, drive
from separatrix.solvers.newton import Guess, SmoothedHinge
from separatrix.solvers.polish import Estimate
from separatrix.solvers.primal_qp import PrimalProgram
from separatrix.solvers.problem import Problem, WarmStart
from separatrix.solvers.separability import separation
from separatrix.solvers.smo import optimise
from separatrix.solvers.trace import Trace

_HUGE_COST = 1e7
"""From this C·‖x‖² on, separable classes are likely to have their hard margin as the answer."""
_MOST_ROWS_FOR_SMO = 250
_SMO_TOLERANCE, _SMO_WORST_GAP = 1e-5, 1e-2
_WIDEST_GUESS, _NARROWEST_GUESS = 0.4, 0.03
"""The zone in which Newton's method takes up another solve's answer."""
_MANY_ROWS = 20_000
"""From here on, cvxopt's turn costs less than narrowing Newton's zone below a few rows."""
_MOST_ROWS_AT_FIRST = 2000
_QP_GAP, _TIGHTENING_PER_STALL = 1e-9, 1e-3
_COLD_QP_GAP = 1e-5
"""From no start, most rows are plain to see by then, and the polish is the quicker way on."""
_NEGLIGIBLE = 1e-12
_SAMPLE_ROWS = 64


def solve_primal(
    problem: Problem, goal: Goal, start: WarmStart | None, trace: Trace, plane: Vector | None = None
) -> Certified | None:
    """Solve a linear SVM. None if cvxopt fails, or a hard margin finds no separating `plane`."""
    if problem.costs.max() * _column_sizes(problem).max() ** 2 > _HUGE_COST or problem.is_hard:
        plane = separation(problem.points, problem.signs, trace).plane if plane is None else plane
        if plane is not None:
            hard = replace(problem, costs=np.full(len(problem.signs), np.inf))
            answer = drive(_Primal(hard, goal, trace, plane), goal, None)
            fits = answer and answer.gap <= CONVERGED_GAP and np.all(answer.alphas < problem.costs)
            if problem.is_hard or fits:
                return answer
    return None if problem.is_hard else drive(_Primal(problem, goal, trace), goal, start)


class _Primal:
    """Every QP starts from the screen's estimate, with more of its nearest rows than the last.

    A QP that holds a wrong row fixed can end far from the optimum, so it makes a poor start.
    """

    def __init__(
        self, problem: Problem, goal: Goal, trace: Trace, separating: Vector | None = None
    ) -> None:
        self._problem, self._goal, self._trace = problem, goal, trace
        self._points, self._all = FlatPoints.of(problem.points), np.arange(len(problem.signs))
        self._rows, self._next_size = self._all[:0], len(self._all)
        self._answer: Certified | None = None
        self._least_objective = np.inf
        if separating is None:
            plane, alphas = np.zeros(self._points.width + 1), problem.costs / 2
            self._estimate = Estimate(alphas, np.full(len(alphas), -1.0), plane)
        else:
            surplus = self._points.scores(self._all, separating, problem.signs) - 1
            self._estimate = Estimate(np.zeros(len(surplus)), surplus, separating)

    def screen(self, start: WarmStart | None) -> Certified | None:
        if self._problem.is_hard:  # the separating plane stands in for a screen
            self._expect_undecided(0)
            return None
        found = self._screen_by_smo(start) if len(self._all) <= _MOST_ROWS_FOR_SMO else None
        if start and self._goal.needs_cvxopt and not found:  # only descent gives such a fit a start
            weights = self._dual_weights(start.alphas)
            answer = self._certify("coordinate_descent", start.alphas, weights, weights)
            found = self._adopt(answer, _SMO_TOLERANCE) if answer.gap <= CONVERGED_GAP else None
        if isinstance(found, Certified):
            return found
        self._screen_by_newton(found or (self._guess_from(start) if start else None))
        return self._certify_estimate() if self._goal.tolerance else None

    def screen_again(self, stalls: int) -> None:
        """A QP on more rows is always the better step."""

    def undecided_rows(self) -> Indices:
        size, answer, rows = self._next_size, self._answer, self._rows
        if not (answer and self._problem.is_hard):  # there no alpha is held above 0
            rows = _union(rows, _smallest(np.abs(self._estimate.surplus), size))
        if answer:
            violators = answer.violators
            rows = _union(rows, violators[_smallest(-answer.violations[violators], size)])
        self._rows, self._next_size = rows, 2 * size
        return rows

    def solve_qp(self, rows: Indices, stalls: int) -> Certified | None:
        problem, (alphas, surplus, plane) = self._problem, self._estimate
        # At the optimum, the objective is at least each of these.
        scale = min(max(plane[:-1] @ plane[:-1], alphas.sum()) / 2, self._least_objective)
        share = _COLD_QP_GAP if self._goal.whole and not self._answer else _QP_GAP
        gap = share * scale * len(rows) / len(alphas) * _TIGHTENING_PER_STALL**stalls
        fixed = alphas.copy()
        fixed[rows] = 0
        fixed_sum = self._points.combine(self._all, problem.signs * fixed)
        signs, start = problem.signs[rows], Estimate(alphas[rows], surplus[rows], plane)
        program = PrimalProgram(
            self._points, rows, signs, problem.costs[rows], fixed_sum, start, self._trace
        )

        def certified(found: Estimate) -> Certified:
            merged = fixed.copy()
            merged[rows] = found.alphas
            dual_plane = fixed_sum + self._points.combine(rows, signs * found.alphas)
            return self._certify("cvxopt", merged, dual_plane[:-1], found.plane[:-1])

        if not (estimates := program.solve(float(gap))):
            return None
        self._answer = min(map(certified, estimates), key=lambda answer: answer.gap)
        self._least_objective = min(self._least_objective, self._answer.objective)
        return self._answer

    def _screen_by_smo(self, start: WarmStart | None) -> Certified | Guess | None:
        """One compiled call, where Newton's method is many.

        It gives a guess if it only came near in its steps, and None if uneven columns stall it.
        """
        problem, count = self._problem, len(self._all)
        points, signs, limit = dense(problem.points), problem.signs, 6 * count + 200
        gram, beta = points @ points.T, signs * start.alphas if start else np.zeros(count)
        residuals = signs - gram @ beta if start else signs
        tolerance = self._goal.tolerance or _SMO_TOLERANCE
        *_, steps = optimise(gram, self._all, beta, *problem.bounds, residuals, 0, tolerance, limit)
        self._trace.record("smo", count, steps)
        weights = beta @ points
        answer = self._certify("smo", np.abs(beta), weights, weights)
        plane = np.append(weights, answer.bias)
        if steps == limit or not answer.gap < _SMO_WORST_GAP:
            is_near = answer.violation < _WIDEST_GUESS
            return Guess(plane, max(answer.violation, _NARROWEST_GUESS)) if is_near else None
        return self._adopt(answer, tolerance)

    def _adopt(self, answer: Certified, tolerance: float) -> Certified:
        """Take a dual screen's answer, which is within that KKT violation, as the estimate."""
        assert answer.weights is not None
        surplus = self._problem.signs * answer.scores - 1
        self._estimate = Estimate(answer.alphas, surplus, np.append(answer.weights, answer.bias))
        self._expect_undecided(np.count_nonzero(np.abs(surplus) < 10 * tolerance))
        return answer

    def _guess_from(self, start: WarmStart) -> Guess:
        weights = self._dual_weights(start.alphas)
        bias = self._certify("newton", start.alphas, weights, weights).bias
        return Guess(np.append(weights, bias), _WIDEST_GUESS)

    def _screen_by_newton(self, guess: Guess | None) -> None:
        problem, points = self._problem, self._points
        nothing = np.zeros(points.width + 1)
        hinge = SmoothedHinge(points, self._all, problem.signs, problem.costs, nothing, self._trace)
        enough = 0 if len(self._all) < _MANY_ROWS or self._goal.tolerance else points.width + 60
        estimate, width = hinge.screen(enough, self._goal.tolerance, guess)
        if np.isfinite(estimate.plane).all():
            self._estimate = estimate
            self._expect_undecided(np.count_nonzero(np.abs(estimate.surplus) < 1.5 * width))

    def _expect_undecided(self, count: int | np.integer) -> None:
        """Size the first QP, with room for the screen's mistakes."""
        width = self._points.width
        self._next_size = int(min(1.25 * count + 2 * width + 40, _MOST_ROWS_AT_FIRST + 10 * width))

    def _certify_estimate(self) -> Certified:
        alphas, _, plane = self._estimate
        return self._certify("newton", alphas, self._dual_weights(alphas), plane[:-1])

    def _dual_weights(self, alphas: Vector) -> Vector:
        """Σ αᵢyᵢxᵢ over all rows."""
        return self._points.combine(self._all, self._problem.signs * alphas)[:-1]

    def _certify(
        self, solver: Solver, alphas: Vector, dual_weights: Vector, weights: Vector
    ) -> Certified:
        self._trace.record("certificate", len(alphas))
        if self._problem.stands_for_kernel:
            weights = dual_weights
        weights = without_round_off(self._problem, alphas, weights)
        sums = self._points.scores(self._all, np.append(weights, 0.0), np.ones(len(alphas)))
        dual_norm = float(dual_weights @ dual_weights)
        return certify(self._problem, alphas, sums, dual_norm, weights, solver=solver)


def without_round_off(problem: Problem, alphas: Vector, weights: Vector) -> Vector:
    """Zero each weight that moves no score, and is only what is left when Σ αᵢyᵢxᵢ cancels."""
    sizes = np.abs(weights)
    if not np.any((sizes * _column_sizes(problem) < _NEGLIGIBLE) & (sizes > 0)):
        return weights
    support = np.flatnonzero(alphas)
    largest = largest_magnitudes(problem.points[support])
    is_noise = (sizes * largest < _NEGLIGIBLE) & (sizes < _NEGLIGIBLE * alphas.sum() * largest)
    return np.where(is_noise, 0.0, weights)


def _column_sizes(problem: Problem) -> Vector:
    """The largest |value| of each column, in a sample of the rows."""
    return largest_magnitudes(problem.points[:: max(1, len(problem.signs) // _SAMPLE_ROWS)])


def _smallest(values: Vector, count: int) -> Indices:
    if count >= len(values):
        return np.arange(len(values))
    return np.sort(np.argpartition(values, count)[:count])


def _union(rows: Indices, more: Indices) -> Indices:
    return np.union1d(rows, more) if len(rows) else more
