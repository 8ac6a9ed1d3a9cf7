"""The one loop that solves an SVM, in the primal or the dual: screen, cvxopt, polish, certify."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from separatrix.native.arrays import Indices
from separatrix.solvers.certificate import CONVERGED_GAP, USABLE_GAP, Certified
from separatrix.solvers.problem import WarmStart

WORTH_FACTORISING = 1600
"""With more rows on the margin, a screen that converges is the quicker way to the certificate."""
_HOPELESS_ROUND_OFF = 30 * USABLE_GAP
CHEAP_TO_FACTORISE = 200
_AIMED_GAP, _AIMED_VIOLATION = 1e-10, 1e-8
_CERTIFIED_GAP, _CERTIFIED_VIOLATION = CONVERGED_GAP / 2, 5e-7
_SET_ASIDE_ERROR = 10
"""How many tolerances a row may have drifted while the screen had it set aside."""
_MOST_TURNS, _MOST_STALLS = 400, 4
_DUAL_GAIN, _ROWS_GAIN = 1 + 1e-6, 1.5


@dataclass(frozen=True)
class Goal:
    """When an answer is good enough."""

    tolerance: float | None = None
    """The KKT violation to accept, in place of the certificate."""
    needs_cvxopt: bool = False
    """Even a certified screen hands its undecided rows to cvxopt, if they are few enough."""
    whole: bool = False
    """cvxopt gets every row, with no screen."""

    def accepts(self, answer: Certified) -> bool:
        """Whether the answer will do, once no step can better it."""
        return answer.gap <= CONVERGED_GAP or self._is_tolerable(answer)

    def _is_tolerable(self, answer: Certified) -> bool:
        allowed = _SET_ASIDE_ERROR * self.tolerance if self.tolerance else -np.inf
        return answer.violation <= allowed and answer.gap < np.inf

    def is_met(self, answer: Certified, stalls: int) -> bool:
        """Whether to stop at this answer. Each turn that gained nothing lowers the demands."""
        if self._is_tolerable(answer):
            return True
        gap, violation, round_off = answer.gap, answer.violation, answer.round_off
        if gap > max(_CERTIFIED_GAP, 3 * round_off):
            return False
        if not violation <= max(_CERTIFIED_VIOLATION * 2**stalls, 100 * round_off):
            return False
        if stalls:
            return True
        if answer.solver != "cvxopt":
            return not self.needs_cvxopt or answer.n_on_margin > WORTH_FACTORISING
        # The certificate holds. The last digits, which settle the support set, must come cheap.
        is_exact = max(gap / _AIMED_GAP, violation / _AIMED_VIOLATION) <= 1
        is_at_round_off = max(gap, violation) <= 100 * round_off
        return is_exact or is_at_round_off or answer.n_on_margin > CHEAP_TO_FACTORISE


class Formulation(Protocol):
    """A problem's steps in the primal or in the dual. Each certifies its answer over all rows."""

    def screen(self, start: WarmStart | None) -> Certified | None:
        """Find a first answer cheaply. None if that is only good for choosing undecided rows."""

    def screen_again(self, stalls: int) -> Certified | None:
        """Improve the answer without a QP. None if the QP is the better next step."""

    def undecided_rows(self) -> Indices:
        """Choose the rows whose alphas may not be at the right bound; unscreened, all of them."""

    def solve_qp(self, rows: Indices, stalls: int) -> Certified | None:
        """Solve for these rows with cvxopt, the others held fixed, and polish. None if it fails."""


def drive(form: Formulation, goal: Goal, start: WarmStart | None) -> Certified | None:
    """Take turns until the goal is met. If they stop gaining, give the best answer, if any.

    One screen and one QP are usually enough. A turn gains if it halves the gap, raises the dual
    objective, or gives cvxopt many more rows than it had before.
    """
    answer = None if goal.whole else form.screen(start)
    best, stalls, highest_dual, most_rows = answer, 0, -np.inf, 0
    for _ in range(_MOST_TURNS):
        if answer and goal.is_met(answer, stalls):
            return answer
        if stalls >= _MOST_STALLS or (answer and not answer.round_off < _HOPELESS_ROUND_OFF):
            break
        answer, gained = form.screen_again(stalls), False
        if answer is None:
            rows = form.undecided_rows()
            answer = form.solve_qp(rows, stalls)
            gained, most_rows = len(rows) > _ROWS_GAIN * most_rows, max(most_rows, len(rows))
        if answer:
            gained |= best is None or answer.gap < best.gap / 2
            gained |= answer.dual_objective > _DUAL_GAIN * highest_dual
            highest_dual = max(highest_dual, answer.dual_objective)
            best = best if best and best.gap < answer.gap else answer
        stalls = 0 if gained else stalls + 1
    return best
