"""An SVM's steps in the dual, on βᵢ = yᵢαᵢ: for a kernel, or for more features than rows.

On a hard problem, such as a huge C, the screen and cvxopt take turns with about equal work.
"""

import math
from dataclasses import replace

import numpy as np

from separatrix.core.kernels import LINEAR, Kernel
from separatrix.core.reports import Solver
from separatrix.native.arrays import Indices, Mask, Vector
from separatrix.solvers.certificate import ROUND_OFF, USABLE_GAP, Certified, certify
from separatrix.solvers.driver import CHEAP_TO_FACTORISE, WORTH_FACTORISING, Goal, drive
from separatrix.solvers.dual_qp import DualProgram
from separatrix.solvers.gram import Gram, gram_of
from separatrix.solvers.polish import Estimate
from separatrix.solvers.primal import solve_primal
from separatrix.solvers.problem import Problem, WarmStart
from separatrix.solvers.separability import proof_among_largest, refuse_if
from separatrix.solvers.smo import Screen
from separatrix.solvers.trace import Trace

_SCREEN_TOLERANCE, _FINEST_TOLERANCE = 1e-4, 1e-9
_REFINEMENT = 1e-3
"""The share of its violation that a screen aims for, where the last tolerance was too coarse."""
_FAR_OFF, _FEW_FAR_OFF, _MANY_FAR_OFF = 1e-2, 5, 1000
"""A violation that SMO cures sooner than cvxopt does, and numbers of such rows."""
_MOST_FACTORISED, _FIRST_ROOM = 3000, 600
_NEAR_VIOLATIONS = 3
"""A row that clears its margin by less than this many worst violations may yet cross it."""
_LOOSEST_QP_GAP, _FINEST_QP_GAP, _TIGHTENING = 1e-5, 1e-14, 0.1
_WORTH_A_LOW_RANK, _HIGHEST_RANK, _QP_ROWS_PER_RANK = 1000, 600, 4
_FLAT = 1e-3
"""With ‖w‖² below this share of the objective, much of a class lies on the margin."""
_EPSILON, _FLOAT32_ERROR = 2e-16, 2.0**29
"""float64's relative round-off, and float32's as a multiple of it."""


def solve_dual(
    problem: Problem, kernel: Kernel, goal: Goal, start: WarmStart | None, trace: Trace
) -> Certified:
    answer = drive(_Dual(problem, kernel, goal, trace), goal, start)
    assert answer  # the screen always has one
    return answer


class _Dual:
    """Every step starts from the last one's answer."""

    _answer: Certified

    def __init__(self, problem: Problem, kernel: Kernel, goal: Goal, trace: Trace) -> None:
        self._problem, self._goal, self._trace = problem, goal, trace
        self._tolerance = goal.tolerance or _SCREEN_TOLERANCE
        self._gram = gram_of(kernel, problem.points, trace)
        self._beta, self._sums = np.zeros((2, len(problem.signs)))
        self._sums_error = 0.0
        self._screen_settled, self._qp_failed = True, False
        self._rank_tried, self._most_rows = 0, _MOST_FACTORISED
        self._room = _FIRST_ROOM
        """How many rows at a bound cvxopt may be given. It grows whenever it is too few."""
        if goal.whole:
            self._answer = certify(problem, self._beta, self._sums, 0.0)

    def screen(self, start: WarmStart | None) -> Certified:
        if start:
            self._beta = self._problem.signs * start.alphas
            known = start.scores if self._goal.tolerance else None  # they may be from float32
            self._sums = self._gram.times(self._beta, self._trace) if known is None else known
            self._sums_error = self._goal.tolerance or self._round_off(start.alphas)
        answer = self._run_smo(self._gram.rough(), self._tolerance)
        if not self._screen_settled and self._problem.is_hard and self._gram.kernel == LINEAR:
            refuse_if(proof_among_largest(self._problem, answer.alphas, self._trace))
        return answer

    def screen_again(self, stalls: int) -> Certified | None:
        if self._goal.whole and not (stalls or self._qp_failed):
            return None
        answer, gram, settled = self._answer, self._gram, self._screen_settled
        worst, free, violators = answer.violation, int(self._free().sum()), len(answer.violators)
        finer = min(max(worst * _SCREEN_TOLERANCE, _FINEST_TOLERANCE), self._tolerance)
        if self._qp_failed:
            return self._run_smo(gram, finer)

        # The scores hardly differ, as with a tiny gamma or C, so nearly every row violates.
        too_coarse = violators > free + self._room
        struggles = stalls or (free + violators > _WORTH_A_LOW_RANK and (too_coarse or not settled))
        rank = _HIGHEST_RANK if struggles else self._rank_that_pays(free + violators)
        if answer.round_off < USABLE_GAP and (found := self._solve_low_rank(rank)):
            return found

        far_off = np.count_nonzero(answer.violations > _FAR_OFF)
        if free > WORTH_FACTORISING and (settled or worst < _SCREEN_TOLERANCE):
            return self._run_smo(gram if stalls else gram.rough(), finer)
        if not settled and answer.solver == "cvxopt" and far_off > _MANY_FAR_OFF:
            return self._run_smo(gram, self._tolerance)  # the QP has upset the fixed rows
        if settled and not stalls and (far_off > _FEW_FAR_OFF or self._goal.tolerance):
            return self._run_smo(gram.rough(), self._tolerance)  # rows were set aside too soon
        if settled and too_coarse and stalls < 2:
            return self._run_smo(gram, worst * _REFINEMENT)
        return None

    def undecided_rows(self) -> Indices:
        """The free rows, the violators and the rows nearly so; the worst, if they are too many."""
        violations, free = self._answer.violations, self._free()
        if self._goal.whole:
            return np.arange(len(free))
        n_free = int(np.count_nonzero(free))
        needed = int(np.count_nonzero(free | (violations > 0)))
        near = int(np.count_nonzero(violations > -_NEAR_VIOLATIONS * self._answer.violation))
        # A spare row costs little, and a missing one a whole turn.
        spare = needed // 8 + 20 if self._screen_settled else needed + 200
        wanted = min(max(near, needed + 10), needed + spare, len(free))
        count = min(wanted, 2 * n_free + self._room, self._most_rows)
        self._room *= 2 if count < wanted else 1
        if count >= needed or n_free < 0.9 * count:  # the free rows fit, and go first
            violations = np.where(free, np.inf, violations)
        return np.sort(np.argpartition(-violations, count - 1)[:count])

    def solve_qp(self, rows: Indices, stalls: int) -> Certified | None:
        answer, signs, costs = self._answer, self._problem.signs[rows], self._problem.costs[rows]
        surplus = signs * answer.scores[rows] - 1
        start = Estimate(answer.alphas[rows], surplus, np.array([answer.bias]))
        block = np.ascontiguousarray(self._gram.block(rows)[:, : len(rows)], np.float64)
        program = DualProgram(block, signs, costs, start, float(self._beta.sum()), self._trace)
        # The polish does the rest. Where it fails, the next solve starts nearer.
        gap = min(_LOOSEST_QP_GAP, max(answer.gap * _TIGHTENING, _FINEST_QP_GAP))
        gap *= _TIGHTENING**stalls
        gap *= start.alphas.sum() or answer.alphas.sum() or program.alpha_scale * len(rows)
        estimates = program.solve(gap, max(ROUND_OFF, 10 * answer.round_off))
        self._qp_failed = not estimates
        if self._qp_failed:
            return None
        beta = self._beta.copy()
        beta[rows] = signs * min(estimates, key=program.shortfall).alphas
        return self._move_to(beta, "cvxopt")

    def _run_smo(self, gram: Gram, tolerance: float) -> Certified:
        screen = Screen(*self._problem.bounds, self._beta.copy(), self._trace)
        self._screen_settled = screen.run(gram, self._problem.signs - self._sums, tolerance)
        self._qp_failed = False
        return self._move_to(screen.beta, "smo")

    def _rank_that_pays(self, undecided: int) -> int:
        """Where w is about 0, the rank up to which the primal costs less than the next QP."""
        answer = self._answer
        if undecided < CHEAP_TO_FACTORISE or answer.squared_norm > _FLAT * answer.dual_objective:
            return 0
        rows = min(undecided, int(self._free().sum()) + self._room)
        return min(math.isqrt(rows**3 // (2 * len(answer.alphas))), _HIGHEST_RANK)

    def _solve_low_rank(self, rank: int) -> Certified | None:
        """Solve it as a linear SVM, if the kernel matrix has a low rank to within round-off.

        A smooth kernel on few features has, and thousands of rows can then lie on the margin
        together. That stalls the dual, while a step of the primal costs only rows × rank².
        """
        if rank <= self._rank_tried or rank < min(2 * self._rank_tried, _HIGHEST_RANK):
            return None
        self._rank_tried = rank
        if (points := self._gram.low_rank_factor(rank, self._trace)) is None:
            return None
        self._rank_tried = _HIGHEST_RANK
        # Uncorrelated with each other and with the bias, the columns keep the primal's digits.
        points = points - points.mean(axis=0)
        points = points @ np.linalg.eigh(points.T @ points)[1]
        linear = replace(self._problem, points=points, stands_for_kernel=True)
        goal = replace(self._goal, whole=False)
        answer = solve_primal(linear, goal, None, self._trace)
        if answer and answer.gap <= USABLE_GAP:  # large QPs would only chase the last digits
            self._most_rows = max(CHEAP_TO_FACTORISE, _QP_ROWS_PER_RANK * points.shape[1])
        if answer is None or answer.gap > self._answer.gap:
            return None
        return self._move_to(linear.signs * answer.alphas, answer.solver)

    def _free(self) -> Mask:
        return (self._answer.alphas > 0) & (self._answer.alphas < self._problem.costs)

    def _move_to(self, beta: Vector, solver: Solver) -> Certified:
        """Bring every row's score up to date, and certify. A loose screen makes do with float32."""
        gram, alphas, tolerance = self._gram, np.abs(beta), self._goal.tolerance or 0
        error = round_off = self._round_off(alphas)
        if solver == "smo" and round_off * _FLOAT32_ERROR < tolerance:
            gram, error = gram.rough(), round_off * _FLOAT32_ERROR
        change = beta - self._beta
        is_smaller = np.count_nonzero(change) < np.count_nonzero(beta)
        if is_smaller and self._sums_error <= (ROUND_OFF if error == round_off else tolerance):
            self._sums = self._sums + gram.times(change, self._trace)
            error = max(error, self._sums_error)
        else:
            self._sums = gram.times(beta, self._trace)
        self._beta, self._sums_error, norm = beta, error, float(beta @ self._sums)
        answer = certify(self._problem, alphas, self._sums, norm, solver=solver)
        self._answer = replace(answer, gap=max(answer.gap, error), round_off=round_off)
        self._trace.record("certificate", len(beta))
        self._trace.reached(self._answer.violation)
        return self._answer

    def _round_off(self, alphas: Vector) -> float:
        """The typical round-off in a support vector's score. No smaller gap can be certified."""
        terms = alphas * self._gram.lengths
        return float(_EPSILON * np.sqrt(terms @ terms) * terms.sum() / (alphas.sum() or 1))
