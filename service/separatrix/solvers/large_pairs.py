"""The screen for one of many pairs of classes, where the pair is too large to store whole.

Most of its rows lie well behind the margin. So a working set grows by the worst violators, only
that set's rows of the kernel matrix are computed, and `block_qp` solves it.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from separatrix.core.kernels import LINEAR, Basis, Kernel, basis_of
from separatrix.core.points import Points, n_entries
from separatrix.core.progress import Checkpoint
from separatrix.core.reports import Step
from separatrix.native.arrays import Indices, IndicesOut, MatrixOut, Vector, VectorOut
from separatrix.native.compiled import compiled
from separatrix.solvers.answers import Screened, is_solved, largest
from separatrix.solvers.block_qp import EXACT, MOST_ROWS, round_off, solve_block, subtract_rows
from separatrix.solvers.certificate import Certified, certify
from separatrix.solvers.problem import Problem

_MOST_ENTRIES = 1 << 24
_MOST_ROUNDS = 40
_FEWEST_ADDED = 48
_GROWTH = 0.7
"""At most so many added rows for each support vector."""
_CUT = 0.1
"""A rough round's goal, as a share of the worst violation."""
_NEAR = 0.02
"""A row that is held at its bound by more than this, and than any violation, sits out a round."""
_WORTHWHILE_ROWS, _ROWS_FOR_A_FEATURE = 450, 8
"""With a larger working set, the two-class solver is faster. The dearer the kernel, the later."""


class _Kept(NamedTuple):
    """The kernel values of the working set, which has a slot for each of its rows."""

    negatives: MatrixOut
    """(slots, the rows of the negative class)"""
    positives: MatrixOut
    rows: IndicesOut
    """Each slot's row."""
    columns: IndicesOut
    """Each row's column in the matrix of its class."""


class LargePairs:
    """Keeps each class's basis, which all its pairs share."""

    def __init__(self, points: Points, members: list[Indices], kernel: Kernel | None) -> None:
        self.points, self.kernel, self._members = points, kernel, members
        self._bases: dict[int, Basis] = {}
        self.worthwhile_rows = _WORTHWHILE_ROWS
        if kernel:
            self.worthwhile_rows += _ROWS_FOR_A_FEATURE * n_entries(points) // len(points)

    def basis(self, code: int) -> Basis:
        if code not in self._bases:
            self._bases[code] = basis_of(self.kernel or LINEAR, self.points, self._members[code])
        return self._bases[code]


class LargePair:
    def __init__(
        self, pairs: LargePairs, classes: list[int], rows: Indices, signs: Vector, costs: Vector
    ) -> None:
        """`rows` are those of the two `classes`, rising. Signs and costs go with them."""
        self._pairs, self._rows, count = pairs, rows, len(rows)
        self._problem = Problem(pairs.points, signs, costs)  # the certificate reads no points
        self._bases = [pairs.basis(code) for code in classes]
        self._sides = [np.flatnonzero(signs == sign) for sign in (-1, 1)]
        capacity, columns = min(count, MOST_ROWS, _MOST_ENTRIES // count), np.empty(count, np.int64)
        for side in self._sides:
            columns[side] = np.arange(len(side))
        negatives, positives = (np.empty((capacity, basis.padded_size)) for basis in self._bases)
        self._kept = _Kept(negatives, positives, np.empty(capacity, np.int64), columns)
        self._size = self._steps = self._newton_steps = self._rounds = 0

    def screen(
        self, start: Vector | None, tolerance: float | None, checkpoint: Checkpoint
    ) -> Screened:
        """Work from the starting alphas to the certificate, or to the KKT `tolerance`."""
        signs, costs = self._problem.signs, self._problem.costs
        samples = [side[:: math.ceil(2 * len(side) / _FEWEST_ADDED)] for side in self._sides]
        beta = np.zeros(len(signs)) if start is None else signs * start
        if not self._add(np.concatenate(samples) if start is None else np.flatnonzero(start)):
            return self._screened(beta)
        goal, last_goal = _CUT, tolerance / 2 if tolerance else EXACT
        moving, (sums, error) = np.arange(self._size), _sums(self._kept, self._size, signs, beta)
        while self._rounds < _MOST_ROUNDS:
            checkpoint(1 - 0.75**self._rounds)
            reached, steps, newton_steps = _solve_slots(
                self._kept, moving, signs, costs, sums, beta, goal
            )
            self._steps, self._newton_steps = self._steps + steps, self._newton_steps + newton_steps
            sums, error = _sums(self._kept, self._size, signs, beta)
            answer = certify(self._problem, np.abs(beta), sums, float(beta @ sums))
            gap, violation = max(answer.gap, error), max(answer.violation, error)
            self._rounds += 1
            if is_solved(gap, violation, tolerance or 0.0):
                return self._screened(beta, replace(answer, gap=gap))
            if not reached or (goal == last_goal and answer.violation <= 2 * max(goal, error)):
                break
            near, many_remain = self._grow(
                answer.violations, violation, int(np.count_nonzero(beta))
            )
            if near is None:
                break
            moving, goal = near, max(_CUT * min(violation, 1) * many_remain, last_goal)
        return self._screened(beta)

    def _grow(self, violations: Vector, worst: float, support: int) -> tuple[Indices | None, bool]:
        """Add violators. Gives the slots that may move, or None to give up; and if many remain."""
        size, members = self._size, self._kept.rows[: self._size]
        near = np.flatnonzero(violations[members] > -max(worst, _NEAR))
        violations[members] = -np.inf
        inside, room = np.flatnonzero(violations > 0), max(int(_GROWTH * support), _FEWEST_ADDED)
        if len(inside) > room and size + len(inside) / 2 > self._pairs.worthwhile_rows:
            return None, True
        if not self._add(inside[largest(violations[inside], room)]):
            return None, True
        return np.append(near, np.arange(size, self._size)), len(inside) > room / 4

    def _add(self, added: Indices) -> bool:
        """Compute these rows' kernel values, if they fit."""
        slots = slice(self._size, self._size + len(added))
        if slots.stop > len(self._kept.rows):
            return False
        self._kept.rows[slots], self._size = added, slots.stop
        for basis, values in zip(self._bases, self._kept[:2], strict=True):
            basis.values(self._pairs.points, self._rows[added], values[slots])
        return True

    def _screened(self, beta: Vector, answer: Certified | None = None) -> Screened:
        if answer and not self._pairs.kernel:
            used = np.flatnonzero(beta)
            answer = replace(answer, weights=beta[used] @ self._pairs.points[self._rows[used]])
        steps = [
            Step("smo", self._size, self._steps),
            Step("polish", self._size, self._newton_steps),
            Step("certificate", len(beta), self._rounds),
        ]
        return Screened(np.abs(beta), answer, [step for step in steps if step.iterations])


@compiled
def _solve_slots(
    kept: _Kept,
    slots: Indices,
    signs: Vector,
    costs: Vector,
    sums: Vector,
    beta: VectorOut,
    goal: float,
) -> tuple[bool, int, int]:
    """Run `solve_block` on the rows of these slots, while the others stay as they are."""
    size = len(slots)
    ordered, split, end = np.empty(size, np.int64), 0, size
    for slot in slots:  # the negatives first
        if signs[kept.rows[slot]] < 0:
            ordered[split], split = slot, split + 1
        else:
            ordered[end - 1], end = slot, end - 1
    block, columns = np.empty((size, size)), np.empty(size, np.uint64)
    own_signs, own_costs = np.empty(size), np.empty(size)
    own_beta, residuals = np.empty(size), np.empty(size)
    for at in range(size):
        row = kept.rows[ordered[at]]
        own_signs[at], own_costs[at], own_beta[at] = signs[row], costs[row], beta[row]
        columns[at], residuals[at] = kept.columns[row], signs[row] - sums[row]
    for at in range(size):
        slot = np.uint64(ordered[at])
        for other in range(split):
            block[at, other] = kept.negatives[slot, columns[other]]
        for other in range(np.uint64(split), np.uint64(size)):
            block[at, other] = kept.positives[slot, columns[other]]
    work = solve_block(block, own_signs, own_costs, own_beta, residuals, goal)
    for at in range(size):
        beta[kept.rows[ordered[at]]] = own_beta[at]
    return work


@compiled
def _sums(kept: _Kept, size: int, signs: Vector, beta: Vector) -> tuple[Vector, float]:
    """Every row's score without a bias, from the first `size` slots; and the round-off in it."""
    factors, diagonal, slots = np.empty(size), np.empty(size), np.arange(size)
    for slot in slots:
        row = kept.rows[slot]
        own = kept.positives if signs[row] > 0 else kept.negatives
        factors[slot], diagonal[slot] = -beta[row], own[slot, kept.columns[row]]
    below, above = np.zeros(kept.negatives.shape[1]), np.zeros(kept.positives.shape[1])
    subtract_rows(kept.negatives, slots, factors, below)
    subtract_rows(kept.positives, slots, factors, above)
    sums = np.empty(len(signs))
    for row in range(len(signs)):
        sums[row] = above[kept.columns[row]] if signs[row] > 0 else below[kept.columns[row]]
    return sums, round_off(factors, diagonal)
