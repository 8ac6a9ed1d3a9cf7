"""An SVM in the dual: screen, solve, certify."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from separatrix.learning.arrays import Indices, Vector
from separatrix.learning.kernels import Kernel
from separatrix.learning.reports import Solver
from separatrix.learning.solvers.certificate import AIMED_GAP, Certified, certify
from separatrix.learning.solvers.dual_qp import DualProgram
from separatrix.learning.solvers.duplicates import Merged
from separatrix.learning.solvers.gram import Gram
from separatrix.learning.solvers.problem import Problem, Solution
from separatrix.learning.solvers.rounding import Point
from separatrix.learning.solvers.smo import Screen

_MOST_FACTORISED = 2000
TOLERANCE = 1e-3
LOG = []

def solve_dual(
    problem: Problem, kernel: Kernel | None, start: Vector | None, tick: Callable[[], None]
) -> Solution:
    merged = Merged(problem)
    solver = _DualSolver(merged.problem, Gram(kernel, merged.problem.points), tick)
    solution = solver.solve(None if start is None else merged.gather(start))
    assert solution.alphas is not None
    return replace(solution, alphas=merged.share_out(solution.alphas), scores=solution.scores[merged.groups])


def _patience(rows: int) -> float:
    """About what cvxopt would take on this many rows, in nanoseconds."""
    return 1e6 + 12 * (rows**3 / 100 + 10 * rows**2) if rows <= _MOST_FACTORISED else 5e9 + 1e5 * rows


class _DualSolver:
    def __init__(self, problem: Problem, gram: Gram, tick: Callable[[], None]) -> None:
        self.problem, self.gram, self.tick = problem, gram, tick
        self.everything = np.arange(len(problem.signs))
        self.beta, self.sums = np.zeros(len(problem.signs)), np.zeros(len(problem.signs))
        bound = problem.signs * problem.costs
        self.screen = Screen(np.minimum(bound, 0), np.maximum(bound, 0), self.beta.copy(), tick)

    def solve(self, start: Vector | None) -> Solution:
        rough = self.gram.rough()
        signs = self.problem.signs
        residuals = signs
        if start is not None:
            self.screen.beta[:] = signs * start
            support = np.flatnonzero(start)
            residuals = signs - rough.sums(self.everything, support, self.screen.beta[support])
        settled = self.screen.run(rough, residuals, TOLERANCE, _patience)
        answer = best = self._certify(self.screen.beta)
        LOG.append(("screen", settled, answer.gap, answer.violations.max()))
        best_solver: Solver = "smo"
        stalls, tolerance, highest = 0, TOLERANCE, -np.inf
        rows = self.everything[:0]
        while stalls < 4:
            free = (answer.alphas > 0) & (answer.alphas < self.problem.costs)
            violation = answer.violations.max()
            crowded = np.count_nonzero(free) > _MOST_FACTORISED
            solver: Solver = "cvxopt"
            if settled and (crowded or np.count_nonzero(answer.violations > 5 * tolerance) > 20):
                solver = "smo"
                tolerance = min(tolerance, max(violation * 1e-4, 1e-10)) if crowded else tolerance
                self.screen.beta[:] = self.beta
                gram = self.gram if stalls else rough
                settled = self.screen.run(gram, signs - self.sums, tolerance, _patience)
                answer = self._certify(self.screen.beta)
            else:
                rows = self._undecided(answer, free, rows)
                with suppress(ArithmeticError):
                    answer = self._certify(self._solve_rows(answer, rows, stalls))
            LOG.append((solver, len(rows), int(free.sum()), answer.gap, answer.violations.max()))
            dual = answer.alphas.sum() - answer.squared_norm / 2
            stalls = 0 if answer.gap < best.gap / 2 or dual > highest * (1 + 1e-6) else stalls + 1
            highest = max(highest, dual)
            if answer.gap <= max(best.gap, AIMED_GAP):
                best, best_solver = answer, solver
            if answer.gap <= (AIMED_GAP if solver == "cvxopt" else 1e-8 * crowded):
                break
        solution = best.solution(self.problem, best_solver)
        return solution

    def _undecided(self, answer: Certified, free, previous: Indices) -> Indices:
        """The free rows, the violators and the rows nearly so; the worst, if they are too many."""
        violations = answer.violations
        urgency = np.where(free, violations.max(), violations)
        count = np.count_nonzero(urgency > -1e-9)
        near = np.count_nonzero(urgency > -3 * violations.max())
        count = min(max(min(near, 2 * count + 100), count + 10), _MOST_FACTORISED, len(urgency))
        if np.count_nonzero(free) > 0.8 * _MOST_FACTORISED:
            urgency = violations
        return np.sort(np.argpartition(-urgency, count - 1)[:count])

    def _solve_rows(self, answer: Certified, rows: Indices, stalls: int) -> Vector:
        signs = self.problem.signs[rows]
        start = Point(answer.alphas[rows], signs * answer.scores[rows] - 1, np.array([answer.bias]))
        gram = np.ascontiguousarray(self.gram.block(rows)[:, : len(rows)])
        program = DualProgram(gram, signs, self.problem.costs[rows], start, float(self.beta.sum()), self.tick)
        beta = self.beta.copy()
        beta[rows] = signs * program.solve(AIMED_GAP * answer.alphas.sum() / 10**stalls)
        return beta

    def _certify(self, beta: Vector) -> Certified:
        """Move to `beta`, and bring every row's score up to date in float64."""
        changed = np.flatnonzero(beta != self.beta)
        support = np.flatnonzero(beta)
        if len(changed) < len(support):
            self.sums = self.sums + self.gram.sums(self.everything, changed, (beta - self.beta)[changed])
        else:
            self.sums = self.gram.sums(self.everything, support, beta[support])
        self.beta = beta.copy()
        return certify(self.problem, np.abs(beta), self.sums, float(beta @ self.sums))
