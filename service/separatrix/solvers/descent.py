"""Dual coordinate descent with a free bias, on the working set of a linear problem.

The steps and the shrinking follow Hsieh et al., "A dual coordinate descent method for large-scale
linear SVM", 2008. The bias b is the multiplier of Σαy = 0: steps see b + ρΣαy, and b moves there
after each epoch. So it goes with the multiplier of each heavy column. Once few rows still reach or
leave a bound, `conjugate` takes over.
"""

from collections.abc import Callable

import numpy as np

from separatrix.core.flat import add
from separatrix.native.arrays import IndicesOut, Vector, VectorOut
from separatrix.native.compiled import compiled
from separatrix.solvers.conjugate import Path, conjugate_steps
from separatrix.solvers.working_set import WorkingSet, heavy_imbalances, light_shortfall

_ROUGH_CHURN, _CHURN = 0.01, 0.002
"""The share of the support vectors that may change their state in the last epoch."""
_EPOCHS_IN_A_TURN = 30
_STEPS_IN_A_TURN = 200
_ENTRIES_AT_ONCE = 5e7
"""The work between two checkpoints: some 50 ms."""


class Descent:
    """Improves a working set in place. `report` is called often, with the KKT violation."""

    def __init__(self, rows: WorkingSet, report: Callable[[float], None]) -> None:
        self._rows, self._report, self._order = rows, report, np.arange(len(rows.alphas))
        row_entries = len(rows.points.values) / len(rows.alphas) + len(rows.heavy) + 10
        self._visits_at_once = int(_ENTRIES_AT_ONCE / row_entries)
        self.violation, self.visits = np.inf, 0

    def run(self, goal: float, gap_goal: float, most_visits: float) -> bool:
        """Whether it met the goals, a KKT violation and a relative gap. α is left feasible."""
        is_rough, is_met = gap_goal == np.inf, False
        churn = _ROUGH_CHURN if is_rough else _CHURN
        while not is_met and self.visits < most_visits:
            self._run_epochs(churn)
            churn /= 3
            if not abs(self._rows.multipliers[0]) < np.inf:
                break
            is_met = (is_rough and self.violation <= goal) or self._run_steps(goal, gap_goal)
        _balance(self._rows.signs, self._rows.costs, self._rows.alphas)
        return is_met

    def _run_epochs(self, churn: float) -> None:
        active, is_decided = len(self._order), False
        end = self.visits + _EPOCHS_IN_A_TURN * active
        while not is_decided and self.visits < end:
            self._report(self.violation)
            most = min(self._visits_at_once, end - self.visits)
            is_decided, self.violation, active, visits = _epochs(
                self._rows, self._order, active, self.violation, churn, self.visits, most
            )
            self.visits += visits

    def _run_steps(self, goal: float, gap_goal: float) -> bool:
        path = Path.start(self._rows)
        at_once = min(self._visits_at_once // len(self._order) + 3, _STEPS_IN_A_TURN)
        for _ in range(_STEPS_IN_A_TURN // at_once):
            self._report(self.violation)
            is_met, self.violation, steps, visits = conjugate_steps(
                self._rows, path, goal, gap_goal, at_once
            )
            self.visits += visits
            if steps < at_once:
                break
        return is_met


@compiled
def _epochs(
    rows: WorkingSet,
    order: IndicesOut,
    active: int,
    violation: float,
    churn: float,
    seed: int,
    most_visits: int,
) -> tuple[bool, float, int, int]:
    """Run epochs on the first `active` rows of `order`, until few of them change their state.

    Returns whether it got there; the violation and the active rows, for the next call; and how
    many rows it visited.
    """
    alphas, heavy, multipliers, penalties = (
        rows.alphas,
        rows.heavy,
        rows.multipliers,
        rows.penalties,
    )
    imbalances, random, visits, is_decided = np.empty(len(heavy)), np.uint64(seed), 0, False
    heavy_imbalances(rows, alphas, multipliers, imbalances)
    imbalance, haste = 0.0, 1.0
    while not is_decided and visits < most_visits:
        for at in range(active):
            random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = ((random >> np.uint64(32)) * np.uint64(at + 1)) >> np.uint64(32)
            order[at], order[other] = order[other], order[at]
        kept = support = changes = 0
        slack, violation = violation / 2, 0.0
        for at in range(active):
            row = np.uint64(order[at])
            cost, alpha, shortfall = rows.costs[row], alphas[row], light_shortfall(rows, order[at])
            for column in range(len(heavy)):
                seen = multipliers[column] + penalties[column] * imbalances[column]
                shortfall -= heavy[column, row] * seen
            if (alpha == 0 and shortfall < -slack) or (alpha == cost and shortfall > slack):
                continue
            alphas[row] = moved = min(max(alpha + shortfall * rows.scales[row], 0.0), cost)
            if moved != alpha:
                violation = max(violation, abs(shortfall))
                changes += (alpha == 0) | (alpha == cost) | (moved == 0) | (moved == cost)
                add(rows.points, order[at], rows.signs[row] * (moved - alpha), rows.plane)
                for column in range(len(heavy)):
                    imbalances[column] += heavy[column, row] * (moved - alpha)
            order[at], order[kept] = order[kept], order[at]
            kept, support = kept + 1, support + (moved > 0)
        # Rows at their bounds can hold Σαy still while b has far to go.
        imbalance, before, drift = imbalances[0], imbalance, 0.0
        haste = 2 * haste if imbalance * before > 0.8 * before**2 else 1.0
        for column in range(len(heavy)):
            move = penalties[column] * imbalances[column]
            move = move if column else min(max(haste * move, -1.0), 1.0)
            multipliers[column] += move
            imbalances[column] -= rows.stiffness[column] * move
            drift = max(drift, abs(move))
        is_still = changes <= churn * support
        is_decided, violation = is_still and not drift > violation + 1e-9, max(violation, drift)
        visits, active = visits + active + 1, len(order) if is_still else kept
    return is_decided, violation, active, visits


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
