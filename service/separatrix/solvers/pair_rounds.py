"""One pair of classes, solved in rounds on a working set that grows by the worst violators.

Most rows of a pair lie well behind the margin, so only the working set's rows of the kernel matrix
are needed. The caller supplies those between rounds: `pairs` copies them, `large_pairs` computes
them. The pair's negative rows come first.
"""

from typing import NamedTuple

import numpy as np

from separatrix.core.reports import Step
from separatrix.native.arrays import Indices, IndicesOut, MatrixOut, VectorOut
from separatrix.native.compiled import compiled, inlined
from separatrix.solvers.answers import BIAS, GAP, OBJECTIVE, SQUARED_NORM, is_solved, largest
from separatrix.solvers.block_qp import EXACT, solve_block, subtract_row
from separatrix.solvers.certificate import duality_gap

GOING, SOLVED, LEFT = range(3)
"""How a round ends. A pair that is left goes to the two-class solver."""
SIZE, ROUNDS, STEPS, NEWTON_STEPS = range(4)
"""The places in `Pair.counts`."""
FIRST_GOAL = 0.1

_TAKEN_WHOLE = 100
_FEWEST_ADDED = 48
_GROWTH = 0.7
"""At most so many added rows for each support vector."""
_CUT = 0.1
"""A rough round's goal, as a share of the worst violation."""
_NEAR = 0.02
"""A row that is held at its bound by more than this, and than any violation, sits out a round."""
_MOST_ROUNDS = 40


class Pair(NamedTuple):
    signs: VectorOut
    costs: VectorOut
    beta: VectorOut
    sums: VectorOut
    """Each row's score without a bias."""
    violations: VectorOut
    kept: MatrixOut
    """A slot for each row of the working set, with its kernel values for all the rows."""
    rows: IndicesOut
    """Each slot's row."""
    counts: IndicesOut
    """The slots in use, and the work so far."""
    figures: VectorOut
    """As a row of `Answers.figures`."""


def steps_of(rows: int, counts: Indices) -> list[Step]:
    """The trace of pairs that have these rows and counts between them."""
    size, rounds, steps, newton_steps = counts.tolist()
    trace = Step("smo", size, steps), Step("polish", size, newton_steps)
    return [step for step in (*trace, Step("certificate", rows, rounds)) if step.iterations]


@compiled
def choose_first(pair: Pair) -> bool:
    """Give slots to a small pair's rows; or to the support vectors, or a sample. If they fit."""
    count, negatives, support = len(pair.signs), 0, 0
    for row in range(count):
        negatives, support = negatives + (pair.signs[row] < 0), support + (pair.beta[row] != 0)
    size = 0
    for row in range(count):
        place, side = (row, negatives) if row < negatives else (row - negatives, count - negatives)
        is_sampled = place * (_FEWEST_ADDED // 2) % side < _FEWEST_ADDED // 2
        if count <= _TAKEN_WHOLE or (pair.beta[row] != 0 if support else is_sampled):
            if size == len(pair.rows):
                return False
            pair.rows[size], size = row, size + 1
    pair.counts[SIZE] = size
    return True


@inlined
def _add_up(pair: Pair, factors: VectorOut) -> float:
    """Compute the sums afresh. Gives what float64 leaves uncertain in a support vector's."""
    spread = longest = 0.0
    for slot in range(len(factors)):
        row = pair.rows[slot]
        factors[slot], length = -pair.beta[row], pair.kept[slot, row] if pair.beta[row] else 0.0
        spread, longest = spread + factors[slot] ** 2 * length, max(longest, length)
    for row in range(len(pair.sums)):
        pair.sums[row] = 0
    for slot in range(len(factors)):
        subtract_row(pair.kept, slot, factors[slot], pair.sums)
    return float(2e-16 * np.sqrt(spread * longest))


@compiled
def advance(pair: Pair, goal: float, tolerance: float, worthwhile: int) -> tuple[int, float]:
    """Solve the working set to the goal, certify, and give slots to more rows if that is needed.

    `tolerance` is as for `is_solved`. The pair is left if its working set is on the way to more
    than `worthwhile` rows. Returns how the round ended, and the next one's goal.
    """
    signs, costs, beta, sums, violations, kept, rows, counts, figures = pair
    count, size, last_goal = len(signs), counts[SIZE], tolerance / 2 or EXACT
    factors, slots = np.empty(size), np.empty(size + 1, np.int64)
    if not counts[ROUNDS]:
        _add_up(pair, factors)
    is_whole = size == count and not counts[ROUNDS]
    goal, reach, moving = last_goal if is_whole else goal, _NEAR, 0
    for row in range(count):
        reach = max(reach, violations[row])
    for slot in range(size):
        slots[moving] = slot
        moving += violations[rows[slot]] > -reach
    own = np.empty((4, moving))
    block, columns = kept if is_whole else np.empty((moving, moving)), np.empty(moving, np.uint64)
    for at in range(moving):
        row = rows[slots[at]]
        columns[at] = row
        own[0, at], own[1, at], own[2, at] = signs[row], costs[row], beta[row]
        own[3, at] = signs[row] - sums[row]
    for at in range(0 if is_whole else moving):
        source = np.uint64(slots[at])
        for other in range(moving):
            block[at, other] = kept[source, columns[other]]
    reached, steps, newton_steps = solve_block(block, own[0], own[1], own[2], own[3], goal)
    for at in range(moving):
        beta[columns[at]] = own[2, at]
    counts[ROUNDS], counts[STEPS] = counts[ROUNDS] + 1, counts[STEPS] + steps
    counts[NEWTON_STEPS] += newton_steps

    error, alphas, norm, support = _add_up(pair, factors), np.empty(count), 0.0, 0
    for row in range(count):
        alphas[row], norm = abs(beta[row]), norm + beta[row] * sums[row]
        support += beta[row] != 0
    bias, objective, gap, outside = duality_gap(signs, costs, alphas, sums, norm, norm)
    figures[BIAS], figures[OBJECTIVE], figures[SQUARED_NORM] = bias, objective, norm
    figures[GAP], worst, inside = max(gap, error), error, 0
    for row in range(count):
        violations[row], worst = outside[row], max(worst, outside[row])
    if is_solved(figures[GAP], worst, tolerance):
        return SOLVED, goal
    is_stuck = not reached or (goal == last_goal and worst <= 2 * max(goal, error))
    if is_stuck or counts[ROUNDS] >= _MOST_ROUNDS:
        return LEFT, goal

    for slot in range(size):
        outside[rows[slot]] = -np.inf
    for row in range(count):
        inside += outside[row] > 0
    room = max(int(_GROWTH * support), _FEWEST_ADDED)
    added = largest(outside, 0.0, room)
    if size + len(added) > len(rows) or (inside > room and size + inside / 2 > worthwhile):
        return LEFT, goal
    for at in range(len(added)):
        rows[size + at] = added[at]
    counts[SIZE] += len(added)
    return GOING, max(_CUT * min(worst, 1) * (inside > room / 4), last_goal)
