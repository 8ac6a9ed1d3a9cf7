"""Dual coordinate descent with a free bias, on the working set of a linear problem.

The steps and the shrinking follow Hsieh et al., "A dual coordinate descent method for large-scale
linear SVM", 2008. The bias b is the multiplier of Σαy = 0: steps see b + ρΣαy, and b moves there
after each epoch. Once few rows still reach or leave a bound, `conjugate` takes over.
"""

from collections.abc import Callable

import numpy as np

from separatrix.core.flat import add
from separatrix.native.arrays import IndicesOut, Vector, VectorOut
from separatrix.native.compiled import compiled
from separatrix.solvers.conjugate import Path, conjugate_steps
from separatrix.solvers.working_set import WorkingSet, shortfall_of

_PENALTY = 0.03
"""ρ, as a share of the mean ‖x‖²."""
_ROUGH_CHURN, _CHURN = 0.03, 0.002
"""The share of the support vectors that may change their state in the last epoch."""
_MOST_PASSES = 1000
_EPOCHS_IN_A_TURN = 30
_STEPS_IN_A_TURN = 200
_ENTRIES_AT_ONCE = 5e7
"""The work between two checkpoints: some 50 ms."""


class Descent:
    """Improves a working set's α and the bias, and counts the rows that it visits."""

    def __init__(
        self, rows: WorkingSet, alphas: Vector, bias: float, report: Callable[[float], None]
    ) -> None:
        """`alphas` change in place. `report` is called often, with the KKT violation."""
        self._rows, self._alphas, self._report = rows, alphas, report
        self._order = np.arange(len(alphas))
        self._plane = rows.points.combine(self._order, rows.signs * alphas)
        self._bias = bias + float(rows.centre @ self._plane[: len(rows.centre)])
        # With a small C, a lesser ρ would let a whole side go to its bound before b moves.
        lighter_side = min(rows.costs[rows.signs > 0].sum(), rows.costs[rows.signs < 0].sum())
        self._penalty = _PENALTY * rows.norms.mean() + 1 / lighter_side
        self._scales = 1 / (rows.norms + self._penalty)
        self._visits_at_once = int(_ENTRIES_AT_ONCE / (len(rows.points.values) / len(alphas) + 10))
        self.violation, self.visits = np.inf, 0

    @property
    def bias(self) -> float:
        """For the points as they were before the working set centred them."""
        return self._bias - float(self._rows.centre @ self._plane[: len(self._rows.centre)])

    def run(self, goal: float, gap_goal: float) -> bool:
        """Whether it met the goals, a KKT violation and a relative gap. α is left feasible."""
        is_rough, is_met = gap_goal == np.inf, False
        while not is_met and self.visits < _MOST_PASSES * len(self._order):
            self._run_epochs(_ROUGH_CHURN if is_rough else _CHURN)
            if not np.isfinite(self._bias):
                break
            is_met = (is_rough and self.violation <= goal) or self._run_steps(goal, gap_goal)
        _balance(self._rows.signs, self._rows.costs, self._alphas)
        return is_met

    def _run_epochs(self, churn: float) -> None:
        active, is_decided = len(self._order), False
        end = self.visits + _EPOCHS_IN_A_TURN * active
        while not is_decided and self.visits < end:
            self._report(self.violation)
            is_decided, self._bias, self.violation, active, visits = _epochs(
                self._rows, self._scales, self._alphas, self._plane, self._order, active,
                self._penalty, self._bias, self.violation, churn,
                self.visits, min(self._visits_at_once, end - self.visits),
            )  # fmt: skip
            self.visits += visits

    def _run_steps(self, goal: float, gap_goal: float) -> bool:
        path = Path.start(self._rows)
        at_once = min(self._visits_at_once // len(self._order) + 2, _STEPS_IN_A_TURN)
        for _ in range(_STEPS_IN_A_TURN // at_once):
            self._report(self.violation)
            is_met, self._bias, self.violation, steps, visits = conjugate_steps(
                self._rows, self._scales, self._alphas, self._plane, path,
                self._bias, goal, gap_goal, at_once,
            )  # fmt: skip
            self.visits += visits
            if steps < at_once:
                break
        return is_met


@compiled
def _epochs(
    rows: WorkingSet,
    scales: Vector,
    alphas: VectorOut,
    plane: VectorOut,
    order: IndicesOut,
    active: int,
    penalty: float,
    bias: float,
    violation: float,
    churn: float,
    seed: int,
    most_visits: int,
) -> tuple[bool, float, float, int, int]:
    """Run epochs on the first `active` rows of `order`, until few of them change their state.

    `plane` is (w, Σαy). Returns whether it got there; the bias, the violation and the active rows
    for the next call; and how many rows it visited.
    """
    random, visits, is_decided = np.uint64(seed), 0, False
    imbalance, haste = 0.0, 1.0
    while not is_decided and visits < most_visits:
        for at in range(active):
            random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = ((random >> np.uint64(32)) * np.uint64(at + 1)) >> np.uint64(32)
            order[at], order[other] = order[other], order[at]
        kept = support = changes = 0
        slack, violation = violation / 2, 0.0
        for at in range(active):
            row = order[at]
            cost, alpha = rows.costs[row], alphas[row]
            shortfall = shortfall_of(rows, row, alpha, plane, bias + penalty * plane[-1])
            if (alpha == 0 and shortfall < -slack) or (alpha == cost and shortfall > slack):
                continue
            order[at], order[kept] = order[kept], row
            alphas[row] = moved = min(max(alpha + shortfall * scales[row], 0.0), cost)
            kept, support = kept + 1, support + (moved > 0)
            if moved != alpha:
                violation = max(violation, abs(shortfall))
                changes += (alpha == 0) | (alpha == cost) | (moved == 0) | (moved == cost)
                add(rows.points, row, rows.signs[row] * (moved - alpha), plane)
        # Rows at their bounds can hold Σαy still while b has far to go.
        imbalance, before = plane[-1], imbalance
        haste = 2 * haste if imbalance * before > 0.8 * before**2 else 1.0
        move = min(max(haste * penalty * imbalance, -1.0), 1.0)
        is_still = changes <= churn * support
        is_decided = is_still and not abs(move) > violation + 1e-9
        bias, violation = bias + move, max(violation, abs(move))
        visits, active = visits + active + 1, len(order) if is_still else kept
    return is_decided, bias, violation, active, visits


@compiled
def _balance(signs: Vector, costs: Vector, alphas: VectorOut) -> None:
    """Make Σαy zero: by the free rows if they have the room, or else by the heavier side."""
    imbalance = room = heavier = 0.0
    for row in range(len(alphas)):
        imbalance += signs[row] * alphas[row]
        room += min(alphas[row], costs[row] - alphas[row])
    for row in range(len(alphas)):
        heavier += alphas[row] * (signs[row] * imbalance > 0)
    if abs(imbalance) < 1e-14 * heavier:
        return
    for row in range(len(alphas) if imbalance else 0):
        alpha = alphas[row]
        if room > abs(imbalance):
            alpha -= signs[row] * imbalance * min(alpha, costs[row] - alpha) / room
        elif signs[row] * imbalance > 0:
            alpha -= abs(imbalance) * alpha / heavier
        alphas[row] = min(max(alpha, 0.0), costs[row])
