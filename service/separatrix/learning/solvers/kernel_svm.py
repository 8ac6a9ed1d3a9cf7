"""An SVM in the dual: screen, solve, certify.

Usually one screen and one cvxopt solve are enough. On a hard problem, such as a huge C, the two
take turns, each with about the same amount of work.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from separatrix.learning.arrays import Indices, Vector
from separatrix.learning.kernels import Kernel
from separatrix.learning.reports import Solver
from separatrix.learning.solvers.certificate import (
    AIMED_GAP,
    ROUND_OFF,
    USABLE_GAP,
    Certified,
    certify,
)
from separatrix.learning.solvers.dual_qp import DualProgram
from separatrix.learning.solvers.duplicates import Merged
from separatrix.learning.solvers.gram import Gram
from separatrix.learning.solvers.problem import Problem, Solution
from separatrix.learning.solvers.rounding import Point
from separatrix.learning.solvers.smo import Screen

_MOST_FACTORISED = 3000
_WORTH_FACTORISING = 1600
"""With more free rows than this, a screen that converges is the quicker way to the certificate."""
_SCREEN_TOLERANCE = 1e-4
_MOST_STALLS = 4
_MOST_TURNS = 400


def solve_dual(problem: Problem, kernel: Kernel | None, tick: Callable[[], None]) -> Solution:
    merged = Merged(problem)
    answer, solver = _DualSolver(merged.problem, Gram(kernel, merged.problem.points), tick).solve()
    alphas, scores = merged.share_out(answer.alphas), answer.scores[merged.groups]
    return replace(answer, alphas=alphas, scores=scores).solution(problem, solver)


class _DualSolver:
    def __init__(self, problem: Problem, gram: Gram, tick: Callable[[], None]) -> None:
        self.problem, self.gram, self.tick = problem, gram, tick
        self.everything, self.lengths = np.arange(len(problem.signs)), gram.lengths()
        self.beta, self.sums = np.zeros((2, len(problem.signs)))
        self.screen_settled, self.stalls = True, 0

    def solve(self) -> tuple[Certified, Solver]:
        solver: Solver = "smo"
        answer = self._certify(self._screen(self.gram.rough(), _SCREEN_TOLERANCE))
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
            if finished or self.stalls >= _MOST_STALLS or not self._noise() < 30 * USABLE_GAP:
                break
        return best

    def _is_finished(self, answer: Certified, solver: Solver) -> bool:
        reached = answer.gap <= max(AIMED_GAP, 3 * self._noise())
        on_margin = answer.violations.max() < max(1e-8, 100 * self._noise())
        return reached and on_margin and (solver == "cvxopt" or self._is_crowded(answer))

    def _next_step(self, answer: Certified, last: Solver) -> tuple[Solver, Vector]:
        worst = answer.violations.max()
        if self.screen_settled and self._is_crowded(answer):
            gram = self.gram if self.stalls else self.gram.rough()
            return "smo", self._screen(gram, min(max(worst * 1e-4, 1e-11), _SCREEN_TOLERANCE))
        far_off = np.count_nonzero(answer.violations > 1e-2)
        if self.screen_settled:
            screens = far_off > 5 and not self.stalls
        else:
            screens = last == "cvxopt" and far_off > _MOST_FACTORISED / 3
        if screens:
            gram = self.gram.rough() if self.screen_settled else self.gram
            return "smo", self._screen(gram, _SCREEN_TOLERANCE)
        with suppress(ArithmeticError):
            return "cvxopt", self._solve_rows(answer, self._undecided(answer))
        return "cvxopt", self.beta

    def _screen(self, gram: Gram, tolerance: float) -> Vector:
        def patience(rows: int) -> float:
            """Nanoseconds: about one cvxopt solve, and a few passes over the kernel matrix."""
            solved = min(rows, _MOST_FACTORISED // 2)
            return 1e6 + solved**3 / 8 + 120 * solved**2 + 4 * rows**2 * gram.entry_cost

        bound = self.problem.signs * self.problem.costs
        screen = Screen(np.minimum(bound, 0), np.maximum(bound, 0), self.beta.copy(), self.tick)
        self.screen_settled = screen.run(gram, self.problem.signs - self.sums, tolerance, patience)
        return screen.beta

    def _free(self, answer: Certified) -> Indices:
        return (answer.alphas > 0) & (answer.alphas < self.problem.costs)

    def _is_crowded(self, answer: Certified) -> bool:
        return np.count_nonzero(self._free(answer)) > _WORTH_FACTORISING

    def _undecided(self, answer: Certified) -> Indices:
        """The free rows, the violators and the rows nearly so; the worst, if they are too many."""
        violations, free = answer.violations, self._free(answer)
        free_count, worst = np.count_nonzero(free), violations.max()
        needed = np.count_nonzero(free | (violations > 0))
        near = np.count_nonzero(violations > -3 * worst)
        spare = needed // 8 + 20 if self.screen_settled else needed + 200
        count = min(max(near, needed + 10), needed + spare, len(free))
        count = min(count, 2 * free_count + 600, _MOST_FACTORISED)
        urgency = np.where(free, np.inf, violations) if free_count < 0.9 * count else violations
        if count >= needed:
            urgency = np.where(free, np.inf, violations)
        return np.sort(np.argpartition(-urgency, count - 1)[:count])

    def _solve_rows(self, answer: Certified, rows: Indices) -> Vector:
        signs, costs = self.problem.signs[rows], self.problem.costs[rows]
        start = Point(answer.alphas[rows], signs * answer.scores[rows] - 1, np.array([answer.bias]))
        block = np.ascontiguousarray(self.gram.block(rows)[:, : len(rows)])
        program = DualProgram(block, signs, costs, start, float(self.beta.sum()), self.tick)
        # Rounding to the bounds does the rest. Where it fails, the next solve starts nearer.
        gap = min(1e-8, max(answer.gap / 1000, 1e-14)) * (start.alphas.sum() or answer.alphas.sum())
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

    def _noise(self) -> float:
        """The typical round-off in a support vector's score. No smaller gap can be certified."""
        terms = np.abs(self.beta) * self.lengths
        return float(2e-16 * np.linalg.norm(terms) * terms.sum() / (np.abs(self.beta).sum() or 1))
