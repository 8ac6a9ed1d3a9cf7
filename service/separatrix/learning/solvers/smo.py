"""The kernel screen: sequential minimal optimisation inside working sets.

It works on βᵢ = yᵢαᵢ and on residuals rᵢ = yᵢ − Σⱼ βⱼ k(xⱼ, xᵢ), the bias that would put row i on
its margin. β is optimal when no row that can rise has a larger residual than a row that can fall.
Pairs are chosen as in Fan, Chen and Lin, "Working set selection using second order information
for training support vector machines", 2005.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from separatrix.learning.arrays import Indices, RealMatrix, Vector, VectorOut
from separatrix.learning.compiled import compiled, inlined
from separatrix.learning.solvers.gram import Gram

_INDEX_BITS = 11
_INDEX_MASK = (1 << _INDEX_BITS) - 1
SET = 512
WHOLE = 1024
SHRINK = 0.5
KEEP = 0.5
INNER = 0.1
ITER = 2
STATS = []

@dataclass(eq=False)
class Screen:
    lower: Vector
    upper: Vector
    beta: Vector
    tick: Callable[[], None]
    work: float = 0.0
    """Roughly the nanoseconds spent so far, counted so that results don't depend on a clock."""

    def run(self, gram: Gram, residuals: Vector, tolerance: float, patience: Callable[[int], float]) -> bool:
        """Improve `beta`. False if the work passed `patience(active rows)` before the tolerance."""
        residuals, active = residuals.copy(), np.arange(len(residuals))
        chosen, started = active[:0], self.work
        while True:
            self.tick()
            active, violation = _shrink(active, self.beta, self.lower, self.upper, residuals, SHRINK)
            if not violation > tolerance:
                return True
            if self.work - started > patience(len(active)):
                return False
            whole = len(active) <= WHOLE
            chosen = active if whole else _choose(active, chosen, self.beta, self.lower, self.upper, residuals, SET, KEEP)
            goal = max(tolerance / 2, violation * (INNER / 10 if whole else INNER))
            limit = len(chosen) * (10 * ITER if whole else ITER)
            block = gram.block(chosen)
            changed, change, steps = _optimise(block, chosen, self.beta, self.lower, self.upper, residuals, goal, limit)
            if not len(changed):
                return False
            residuals[active] -= gram.sums(active, changed, change)
            STATS.append((len(active), len(changed), steps, violation))
            entries = len(chosen) ** 2 + len(active) * len(changed)
            self.work += 1e5 + steps * len(chosen) + entries * gram.entry_cost


@compiled
def _shrink(
    active: Indices, beta: Vector, lower: Vector, upper: Vector, residuals: Vector, slack: float
) -> tuple[Indices, float]:
    """Drop the rows that are settled at a bound by a safe distance. Also gives the violation."""
    top, bottom = -np.inf, np.inf
    for row in active:
        top = max(top, residuals[row] if beta[row] < upper[row] else -np.inf)
        bottom = min(bottom, residuals[row] if beta[row] > lower[row] else np.inf)
    middle, reach = (top + bottom) / 2, (top - bottom) * slack
    kept, count = np.empty(len(active) + 1, np.int64), 0
    for row in active:
        kept[count] = row
        may_rise = (beta[row] < upper[row]) & (residuals[row] >= middle - reach - 1e-12)
        may_fall = (beta[row] > lower[row]) & (residuals[row] <= middle + reach + 1e-12)
        count += may_rise | may_fall
    return kept[:count], top - bottom


@compiled
def _push(keys: VectorOut, rows: VectorOut, key: float, row: int) -> None:
    """Replace the least entry of a min-heap."""
    at = 0
    while 2 * at + 1 < len(keys):
        child = 2 * at + 1
        if child + 1 < len(keys) and keys[child + 1] < keys[child]:
            child += 1
        if keys[child] >= key:
            break
        keys[at], rows[at] = keys[child], rows[child]
        at = child
    keys[at], rows[at] = key, row


@compiled
def _choose(
    active: Indices, previous: Indices, beta: Vector, lower: Vector, upper: Vector, residuals: Vector, size: int, keep: float
) -> Indices:
    """The worst violators on either side, then the newest free rows of the previous set."""
    taken = np.zeros(len(beta), np.bool_)
    chosen, count = np.empty(size, np.int64), 0
    for row in previous[::-1]:
        if count < keep * size and lower[row] < beta[row] < upper[row]:
            chosen[count], taken[row] = row, True
            count += 1
    chosen[:count] = chosen[:count][::-1].copy()
    half = (size - count) // 2
    for side in (1.0, -1.0):
        keys, rows = np.full(half, -np.inf), np.full(half, -1.0)
        for row in active:
            key = side * residuals[row]
            if key > keys[0] and not taken[row] and beta[row] != (upper[row] if side > 0 else lower[row]):
                _push(keys, rows, key, row)
        for found in rows:
            if found >= 0:
                chosen[count], taken[int(found)] = int(found), True
                count += 1
    return chosen[:count]


@inlined
def _key(value: float, index: int) -> np.int32:
    """An integer that sorts as the value does, with the index in its low bits.

    The largest of such keys is an arg-max that vectorises.
    """
    bits = np.float32(value).view(np.int32)
    return np.int32((bits ^ (bits >> 31)) & (0x7FFFFFFF - _INDEX_MASK) | bits & -0x80000000 | index)


@compiled
def _optimise(
    block: RealMatrix, rows: Indices, beta: VectorOut, lower: Vector, upper: Vector,
    residuals: Vector, goal: float, limit: int,
) -> tuple[Indices, Vector, int]:
    """Pairwise steps among `rows`. Returns those that changed, their change, and the steps taken."""
    size, real = len(rows), block.dtype.type
    before = np.empty(size)
    local, diagonal = np.empty(size, block.dtype), np.empty(size, block.dtype)
    # 0 where the row can move that way, so that adding these hides the others from an arg-max.
    rise, fall = np.empty(size, block.dtype), np.empty(size, block.dtype)
    level = -np.inf
    for row in rows:
        level = max(level, residuals[row] if beta[row] < upper[row] else -np.inf)
    best = np.int32(-0x80000000)
    for at in range(size):
        row = rows[at]
        before[at], local[at], diagonal[at] = beta[row], residuals[row] - level, block[at, at]
        rise[at] = 0 if beta[row] < upper[row] else -np.inf
        fall[at] = 0 if beta[row] > lower[row] else -np.inf
        best = max(best, _key(local[at] + rise[at], at))
    steps = 0
    while steps < limit:
        up = best & _INDEX_MASK
        top, own, flat = local[up] + rise[up], diagonal[up], real(diagonal[up] * 1e-7 + 1e-30)
        best = widest = np.int32(0)
        for at in range(size):
            gap = top - local[at] + fall[at]
            gap = gap if gap > 0 else real(0)
            curvature = own + diagonal[at] - real(2) * block[up, at]
            gain = gap * gap / (curvature if curvature > flat else flat)
            best = max(best, np.int32(np.float32(gain).view(np.int32) & ~_INDEX_MASK | at))
            widest = max(widest, np.float32(gap).view(np.int32))
        down = best & _INDEX_MASK
        if np.int32(widest).view(np.float32) < goal or fall[down] < 0 or not top > local[down]:
            break
        rising, falling = rows[up], rows[down]
        headroom, legroom = upper[rising] - beta[rising], beta[falling] - lower[falling]
        curvature = max(own + diagonal[down] - real(2) * block[up, down], flat)
        step = min(float(top - local[down]) / curvature, headroom, legroom)
        beta[rising] = upper[rising] if step == headroom else beta[rising] + step
        beta[falling] = lower[falling] if step == legroom else beta[falling] - step
        rise[up], fall[up] = -np.inf if step == headroom else 0, 0
        rise[down], fall[down] = 0, -np.inf if step == legroom else 0
        best, length, level = np.int32(-0x80000000), real(step), top
        for at in range(size):
            local[at] -= length * (block[up, at] - block[down, at]) + top
            best = max(best, _key(local[at] + rise[at], at))
        steps += 1
    changed, count = np.empty(size, np.int64), 0
    for at in range(size):
        if beta[rows[at]] != before[at]:
            changed[count], before[count] = rows[at], beta[rows[at]] - before[at]
            count += 1
    return changed[:count], before[:count], steps
