"""An SVM in the dual: screen, solve, certify.

Usually one screen and one cvxopt solve are enough. On a hard problem, such as a huge C, the two
take turns, each with about the same amount of work.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from separatrix.core.kernels import Kernel
from separatrix.core.reports import Solver
from separatrix.native.arrays import Indices, Mask, Vector
from separatrix.solvers.certificate import (
    AIMED_GAP,
    CONVERGED_GAP,
    ROUND_OFF,
    USABLE_GAP,
    Certified,
    certify,
)
from separatrix.solvers.dual_qp import DualProgram
from separatrix.solvers.duplicates import solve_merged
from separatrix.solvers.gram import Gram, gram_of
from separatrix.solvers.low_rank import low_rank_alphas
from separatrix.solvers.problem import OutOfPrecision, Problem, Solution, WarmStart
from separatrix.solvers.rounding import Point
from separatrix.solvers.smo import Screen

_MOST_FACTORISED = 3000
_WORTH_FACTORISING = 1600
"""With more free rows than this, a screen that converges is the quicker way to the certificate."""
_WORTH_A_LOW_RANK = 1000
_SCREEN_TOLERANCE = 1e-4
_FAR_OFF = 1e-2
_MOST_STALLS = 4
_MOST_TURNS = 400
_FEWEST_ON_TRIAL = 250
_HOPELESS_NOISE = 30 * USABLE_GAP


def solve_dual(problem: Problem, kernel: Kernel, tick: Callable[[], None]) -> Solution:
    def solve(distinct: Problem) -> Solution:
        answer, solver = _DualSolver(distinct, kernel, tick).solve()
        return answer.solution(distinct, solver)

    return solve_merged(problem, solve)


def screen_dual(
    problem: Problem,
    kernel: Kernel,
    tick: Callable[[], None],
    start: WarmStart | None,
    tolerance: float,
) -> Solution | None:
    """The screen's own answer, or None if it would not settle."""
    solver = _DualSolver(problem, kernel, tick)
    if start:
        solver.beta = problem.signs * start.alphas
        support, sums = np.flatnonzero(solver.beta), start.scores
        solver.sums = solver._sums(support, solver.beta) if sums is None else sums
    for _ in range(5):
        answer = solver._certify(solver._screen(solver.gram.rough(), tolerance))
        if answer.violations.max() < 10 * tolerance and answer.gap < np.inf:
            return answer.solution(problem, "smo", np.inf)
    return None


def _tied_count(answer: Certified) -> int:
    """The rows on the margin. Where w is about 0, that is the whole of the larger class."""
    return int(np.count_nonzero(answer.violations > -CONVERGED_GAP))


class _DualSolver:
    def __init__(self, problem: Problem, kernel: Kernel, tick: Callable[[], None]) -> None:
        self.problem, self.tick = problem, tick
        self.gram = gram_of(kernel, problem.points, tick)
        self.everything, self.lengths = np.arange(len(problem.signs)), self.gram.lengths()
        self.beta, self.sums = np.zeros((2, len(problem.signs)))
        self.screen_settled, self.rank_untried, self.stalls = True, True, 0
        self.room = 600
        """How many rows at a bound cvxopt may be given. It grows whenever it is too few."""

    def solve(self) -> tuple[Certified, Solver]:
        solver: Solver = "smo"
        answer = self._certify(self._screen(self.gram.rough(), _SCREEN_TOLERANCE))
        if not self.screen_settled and not self._noise(self.problem.costs) < _HOPELESS_NOISE:
            self._refuse_if_hopeless()
        best, highest = (answer, solver), -np.inf
        for _ in range(_MOST_TURNS):
            solver, beta = self._next_step(answer, solver)
            answer = self._certify(beta)
            dual = answer.alphas.sum() - answer.squared_norm / 2
            gained = answer.gap < best[0].gap / 2 or dual > highest * (1 + 1e-6)
            self.stalls, highest = 0 if gained else self.stalls + 1, max(highest, dual)
            finished = self._is_finished(answer, solver)
            if finished or answer.gap <= best[0].gap:
                best = answer, solver
            if finished or self.stalls >= _MOST_STALLS or not self._noise() < _HOPELESS_NOISE:
                break
        return best

    def _refuse_if_hopeless(self) -> None:
        """More rows only raise Σα, so round-off that swamps a sample swamps the whole too."""
        points, signs, costs = self.problem.points, self.problem.signs, self.problem.costs
        rows = np.argsort(signs, kind="stable")[::4]
        if len(rows) >= _FEWEST_ON_TRIAL and signs[rows[-1]] > 0:
            sample = Problem(points[rows], signs[rows], costs[rows])
            trial = _DualSolver(sample, self.gram.kernel, self.tick)
            trial.solve()
            if not trial._noise() < _HOPELESS_NOISE:
                raise OutOfPrecision

    def _is_finished(self, answer: Certified, solver: Solver) -> bool:
        noise, worst = self._noise(), answer.violations.max()
        settled = max(answer.gap, worst) <= max(CONVERGED_GAP / 2, 3 * noise)
        if self._is_crowded(answer) or (settled and _tied_count(answer) > _WORTH_FACTORISING):
            return bool(settled)
        reached = answer.gap <= max(AIMED_GAP, 3 * noise, min(100 * noise, CONVERGED_GAP))
        return bool(solver == "cvxopt" and reached and worst < max(1e-8, 100 * noise))

    def _next_step(self, answer: Certified, last: Solver) -> tuple[Solver, Vector]:
        worst, free = answer.violations.max(), self._free_count(answer)
        too_coarse = len(answer.violators) > free + self.room
        is_large = free + len(answer.violators) > _WORTH_A_LOW_RANK
        struggles = self.stalls or (is_large and (too_coarse or not self.screen_settled))
        if struggles and self.rank_untried:
            self.rank_untried = False
            if (alphas := low_rank_alphas(self.problem, self.gram, self.tick)) is not None:
                return "cvxopt", self.problem.signs * alphas
        if self._is_crowded(answer) and (self.screen_settled or worst < _SCREEN_TOLERANCE):
            gram = self.gram if self.stalls else self.gram.rough()
            return "smo", self._screen(gram, min(max(worst * 1e-4, 1e-9), _SCREEN_TOLERANCE))
        far_off = np.count_nonzero(answer.violations > _FAR_OFF)
        if not self.screen_settled:
            if last == "cvxopt" and far_off > _MOST_FACTORISED / 3:
                return "smo", self._screen(self.gram, _SCREEN_TOLERANCE)
        elif far_off > 5 and not self.stalls:
            return "smo", self._screen(self.gram.rough(), _SCREEN_TOLERANCE)
        elif too_coarse and self.stalls < 2:
            # The scores hardly differ, as with a tiny gamma or C, so the tolerance was too coarse.
            return "smo", self._screen(self.gram, worst * 1e-3)
        with suppress(ArithmeticError):
            return "cvxopt", self._solve_rows(answer, self._undecided(answer))
        return "cvxopt", self.beta

    def _screen(self, gram: Gram, tolerance: float) -> Vector:
        def patience(rows: int) -> float:
            """Nanoseconds: about one cvxopt solve, and a few passes over the kernel matrix."""
            solved = min(rows, _MOST_FACTORISED // 2)
            return 1e6 + solved**3 / 8 + 120 * solved**2 + 4 * rows**2 * gram.entry_cost

        screen = Screen(*self.problem.bounds, self.beta.copy(), self.tick)
        self.screen_settled = screen.run(gram, self.problem.signs - self.sums, tolerance, patience)
        return screen.beta

    def _free(self, answer: Certified) -> Mask:
        return (answer.alphas > 0) & (answer.alphas < self.problem.costs)

    def _free_count(self, answer: Certified) -> int:
        return int(np.count_nonzero(self._free(answer)))

    def _is_crowded(self, answer: Certified) -> bool:
        return self._free_count(answer) > _WORTH_FACTORISING

    def _undecided(self, answer: Certified) -> Indices:
        """The free rows, the violators and the rows nearly so; the worst, if they are too many."""
        violations, free = answer.violations, self._free(answer)
        free_count = int(np.count_nonzero(free))
        needed = int(np.count_nonzero(free | (violations > 0)))
        near = int(np.count_nonzero(violations > -3 * violations.max()))
        spare = needed // 8 + 20 if self.screen_settled else needed + 200
        wanted = min(max(near, needed + 10), needed + spare, len(free))
        count = min(wanted, 2 * free_count + self.room, _MOST_FACTORISED)
        self.room *= 2 if count < wanted else 1
        if count >= needed or free_count < 0.9 * count:
            violations = np.where(free, np.inf, violations)
        return np.sort(np.argpartition(-violations, count - 1)[:count])

    def _solve_rows(self, answer: Certified, rows: Indices) -> Vector:
        signs, costs = self.problem.signs[rows], self.problem.costs[rows]
        start = Point(answer.alphas[rows], signs * answer.scores[rows] - 1, np.array([answer.bias]))
        block = np.ascontiguousarray(self.gram.block(rows)[:, : len(rows)], np.float64)
        program = DualProgram(block, signs, costs, start, float(self.beta.sum()), self.tick)
        # Rounding to the bounds does the rest. Where it fails, the next solve starts nearer.
        gap = min(1e-5, max(answer.gap / 10, 1e-14)) * (start.alphas.sum() or answer.alphas.sum())
        beta = self.beta.copy()
        if answers := program.solve(gap / 10**self.stalls, max(ROUND_OFF, 10 * self._noise())):
            beta[rows] = signs * min(answers, key=program.shortfall).alphas
        return beta

    def _certify(self, beta: Vector) -> Certified:
        """Move to `beta`, and bring every row's score up to date in float64."""
        changed, support = np.flatnonzero(beta != self.beta), np.flatnonzero(beta)
        if len(changed) < len(support) and self._noise() < 1e-11:
            self.sums = self.sums + self._sums(changed, beta - self.beta)
        else:
            self.sums = self._sums(support, beta)
        self.beta = beta
        answer = certify(self.problem, np.abs(beta), self.sums, float(beta @ self.sums))
        return replace(answer, gap=max(answer.gap, self._noise()))

    def _sums(self, columns: Indices, coefficients: Vector) -> Vector:
        """In pieces, so that the fit can be stopped."""
        step = 1 + int(1e8 / (self.gram.entry_cost * max(len(columns), 1)))
        pieces = []
        for at in range(0, len(self.everything), step):
            self.tick()
            rows = self.everything[at : at + step]
            pieces.append(self.gram.sums(rows, columns, coefficients[columns]))
        return np.concatenate(pieces)

    def _noise(self, alphas: Vector | None = None) -> float:
        """The typical round-off in a support vector's score. No smaller gap can be certified."""
        alphas = np.abs(self.beta) if alphas is None else alphas
        terms = alphas * self.lengths
        return float(2e-16 * np.linalg.norm(terms) * terms.sum() / (alphas.sum() or 1))
