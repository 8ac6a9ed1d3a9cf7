"""The kernel screen: sequential minimal optimisation inside working sets.

It works on βᵢ = yᵢαᵢ and on residuals rᵢ = yᵢ − Σⱼ βⱼ k(xⱼ, xᵢ), the bias that would put row i on
its margin. β is optimal when no row that can rise has a larger residual than a row that can fall.
Pairs are chosen as in Fan, Chen and Lin, "Working set selection using second order information
for training support vector machines", 2005.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from separatrix.native.arrays import Indices, RealMatrix, Vector, VectorOut
from separatrix.native.compiled import compiled, inlined
from separatrix.solvers.gram import Gram
from separatrix.solvers.trace import Trace

_INDEX_BITS = 11
_INDEX_MASK = (1 << _INDEX_BITS) - 1
_SMALLEST_SET, _LARGEST_SET = 192, 1024
_SHRUNK = 0.7
"""When the active rows fall to this share, the screen's patience begins anew."""
_DEEP_CUT, _SHALLOW_CUT = 0.003, 0.25
"""The share of its violation that a working set is left with: if it has all active rows, or not."""
_SAME_BOUND = 1e-14
_TYPICAL_LARGE_QP = 1500
_ROWS_PER_BUCKET = 24
"""The very worst violators lie close together, and a few steps cure them all. The worst of each
of many small samples make a more varied set."""


@dataclass(frozen=True, eq=False)
class Screen:
    lower: Vector
    upper: Vector
    beta: Vector
    """Improved in place."""
    trace: Trace

    def run(self, gram: Gram, residuals: Vector, tolerance: float) -> bool:
        """Improve β, and say whether the rows that were not set aside reached the tolerance.

        It gives up when few rows settle in the time that cvxopt's turn would take. That time is
        estimated from the work, so that no result depends on a clock.
        """
        state = self.beta, self.lower, self.upper, residuals.copy()
        active = np.arange(len(residuals))
        chosen, work, milestone, depth = active[:0], 0.0, len(active), _ROWS_PER_BUCKET
        for turn in itertools.count():
            active, violation = _shrink(active, *state)
            self.trace.reached(violation)
            self.trace.checkpoint()
            if len(active) < _SHRUNK * milestone:
                work, milestone = 0.0, len(active)
            if not violation > tolerance or work > _patience(len(active), gram):
                break
            free = self._free(chosen)
            size = min(max(_SMALLEST_SET, len(active) // 16, 2 * len(free)), _LARGEST_SET)
            if len(active) <= 1.3 * size:
                chosen, cut, limit = active, _DEEP_CUT, 30 * len(active)
            else:
                chosen = _choose(active, free[-size // 2 :], *state, size, depth, turn)
                cut, limit = _SHALLOW_CUT, 2 * size
            block = gram.block(chosen)
            changed, change, steps = optimise(block, chosen, *state, cut, tolerance / 2, limit)
            self.trace.record("smo", len(residuals), steps)
            if not len(changed) and depth > _ROWS_PER_BUCKET:
                break
            depth = _ROWS_PER_BUCKET if len(changed) else len(residuals) + _ROWS_PER_BUCKET
            state[-1][active] -= gram.sums(active, changed, change)
            entries = len(chosen) ** 2 + len(active) * len(changed)
            work += 1e5 + steps * len(chosen) + entries * gram.entry_cost
        return not violation > tolerance

    def _free(self, rows: Indices) -> Indices:
        beta = self.beta[rows]
        return rows[(self.lower[rows] < beta) & (beta < self.upper[rows])]


def _patience(rows: int, gram: Gram) -> float:
    """The nanoseconds of about one cvxopt solve, and of a few passes over the kernel matrix."""
    solved = min(rows, _TYPICAL_LARGE_QP)
    return 1e6 + solved**3 / 8 + 120 * solved**2 + 4 * rows**2 * gram.entry_cost


@inlined
def _movable_residuals(
    row: np.uint64, beta: Vector, lower: Vector, upper: Vector, residuals: Vector
) -> tuple[float, float]:
    """The row's residual, hidden from a max if β can't rise; and from a min, if it can't fall."""
    residual = residuals[row]
    rising = residual - 1e300 * (beta[row] >= upper[row])
    return rising, residual + 1e300 * (beta[row] <= lower[row])


@compiled
def _shrink(
    active: Indices, beta: Vector, lower: Vector, upper: Vector, residuals: Vector
) -> tuple[Indices, float]:
    """Drop the rows that are at a bound and form no violating pair. Also gives the violation."""
    top, bottom = -1e299, 1e299
    for at in range(len(active)):
        rising, falling = _movable_residuals(np.uint64(active[at]), beta, lower, upper, residuals)
        top = rising if rising > top else top
        bottom = falling if falling < bottom else bottom
    kept, count = np.empty(len(active) + 1, np.int64), np.uint64(0)
    for at in range(len(active)):
        rising, falling = _movable_residuals(np.uint64(active[at]), beta, lower, upper, residuals)
        kept[count] = active[at]
        count += np.uint64((rising >= bottom) | (falling <= top))
    return kept[:count], top - bottom


@compiled
def _choose(
    active: Indices,
    kept: Indices,
    beta: Vector,
    lower: Vector,
    upper: Vector,
    residuals: Vector,
    size: int,
    depth: int,
    turn: int,
) -> Indices:
    """`kept`, and from each of some buckets of rows the worst violator on either side."""
    taken, chosen, count = np.zeros(len(beta), np.bool_), np.empty(size, np.int64), 0
    for row in kept:
        chosen[count], taken[row] = row, True
        count += 1
    buckets = (size - count) // 2
    extremes, rows = np.full((buckets, 2), -1e299), np.full((buckets, 2), -1)
    layers = (len(active) + buckets - 1) // buckets
    stride = (layers + depth - 1) // depth
    for layer in range(turn % stride, layers, stride):
        for bucket in range(min(buckets, len(active) - layer * buckets)):
            row = np.uint64(active[layer * buckets + bucket])
            rising, falling = _movable_residuals(row, beta, lower, upper, residuals)
            if rising > extremes[bucket, 0] and not taken[row]:
                extremes[bucket, 0], rows[bucket, 0] = rising, row
            if -falling > extremes[bucket, 1] and not taken[row]:
                extremes[bucket, 1], rows[bucket, 1] = -falling, row
    for found in rows.flat:
        if found >= 0 and not taken[found]:
            chosen[count], taken[found] = found, True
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
def optimise(
    block: RealMatrix,
    rows: Indices,
    beta: VectorOut,
    lower: Vector,
    upper: Vector,
    residuals: Vector,
    cut: float,
    goal: float,
    limit: int,
) -> tuple[Indices, Vector, int]:
    """Pairwise steps among `rows`, until their violation is down by `cut`, or down to `goal`.

    Returns the rows that changed, their change, and the number of steps. Residuals are kept
    relative to the largest, where float32 and the keys have the most digits to tell them apart.
    """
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
        violation = np.int32(widest).view(np.float32)
        goal = goal if steps else max(goal, cut * float(violation))
        if violation < goal or fall[down] < 0 or not top > local[down]:
            break
        rising, falling = rows[up], rows[down]
        headroom, legroom = upper[rising] - beta[rising], beta[falling] - lower[falling]
        curvature = max(own + diagonal[down] - real(2) * block[up, down], flat)
        step = min(float(top - local[down]) / curvature, headroom, legroom)
        # A β that round-off kept from its bound would count as free, and pin the bias.
        reach = step + _SAME_BOUND * (step + abs(beta[rising]) + abs(beta[falling]))
        beta[rising] = upper[rising] if reach >= headroom else beta[rising] + step
        beta[falling] = lower[falling] if reach >= legroom else beta[falling] - step
        rise[up], fall[up] = -np.inf if reach >= headroom else 0, 0
        rise[down], fall[down] = 0, -np.inf if reach >= legroom else 0
        best, length = np.int32(-0x80000000), real(step)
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
