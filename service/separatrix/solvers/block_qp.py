"""Solve the dual on a stored block of the kernel matrix, without leaving compiled code.

β and the residuals are as in `smo`, whose steps find out which rows are free. Those steps near the
optimum slowly, so Newton's step then puts the free rows exactly on their margins.
"""

import numpy as np

from separatrix.native.arrays import Matrix, MatrixOut, Vector, VectorOut
from separatrix.native.compiled import compiled, inlined
from separatrix.solvers.smo import optimise

MOST_ROWS = 2048
"""What `optimise` can number."""
EXACT = 1e-9
"""A violation that leaves the duality gap well under 1e-7."""

_FIRST_GOAL = 1e-2
_RIDGE = 1e-13
_ROUND_OFF = 1e-12
_MOST_TURNS = 60
_MOST_BLOCKED = 50


@inlined
def subtract_row(block: Matrix, row: int, factor: float, residuals: VectorOut) -> None:
    for column in range(len(residuals) if factor else 0):
        residuals[column] -= factor * block[np.uint64(row), column]


@inlined
def _violation(beta: Vector, lower: Vector, upper: Vector, residuals: Vector) -> tuple[float, int]:
    """The largest KKT violation of any two rows, and how many rows are free."""
    top, bottom, free = -np.inf, np.inf, 0
    for row in range(len(beta)):
        rises, falls = beta[row] < upper[row], beta[row] > lower[row]
        top = max(top, residuals[row] if rises else -np.inf)
        bottom = min(bottom, residuals[row] if falls else np.inf)
        free += rises & falls
    return top - bottom, free


@inlined
def factorise(matrix: MatrixOut) -> None:
    """Overwrite the upper triangle with U, where UᵀU is the matrix with a slight ridge."""
    count = np.uint64(len(matrix))
    for row in range(count):
        least = _RIDGE * matrix[row, row]
        above = np.uint64(0)
        while above + np.uint64(4) <= row:  # in fours, which stores a quarter as often
            a, b, c, d = above, above + np.uint64(1), above + np.uint64(2), above + np.uint64(3)
            fa, fb, fc, fd = matrix[a, row], matrix[b, row], matrix[c, row], matrix[d, row]
            for at in range(row, count):
                both = fa * matrix[a, at] + fb * matrix[b, at]
                matrix[row, at] -= both + fc * matrix[c, at] + fd * matrix[d, at]
            above += np.uint64(4)
        for other in range(above, row):
            factor = matrix[other, row]
            for at in range(row, count):
                matrix[row, at] -= factor * matrix[other, at]
        matrix[row, row] = pivot = max(matrix[row, row], 0.0) + least
        scale = 1 / np.sqrt(pivot)
        for at in range(row, count):
            matrix[row, at] *= scale


@inlined
def _strike_out(factor: MatrixOut, gone: int) -> None:
    """Turn U into the factor of its matrix with one row and column made those of the identity."""
    count, spare = np.uint64(len(factor)), factor[gone]
    for row in range(np.uint64(gone + 1), count):
        length = np.sqrt(factor[row, row] ** 2 + spare[row] ** 2)
        cosine, sine = factor[row, row] / length, spare[row] / length
        for at in range(row, count):
            kept, extra = factor[row, at], spare[at]
            factor[row, at], spare[at] = cosine * kept + sine * extra, cosine * extra - sine * kept
    for at in range(count):
        factor[at, gone] = spare[at] = 0
    spare[gone] = 1


@inlined
def substitute(factor: Matrix, right: VectorOut) -> None:
    """Solve UᵀU x = right, in place."""
    count = np.uint64(len(right))
    for row in range(count):
        right[row] = known = right[row] / factor[row, row]
        for at in range(row + np.uint64(1), count):
            right[at] -= known * factor[row, at]
    for row in range(len(right) - 1, -1, -1):
        total = 0.0
        for at in range(np.uint64(row + 1), count):
            total += factor[row, at] * right[at]
        right[row] = (right[row] - total) / factor[row, row]


@compiled
def _newton(
    block: Matrix, lower: Vector, upper: Vector, beta: VectorOut, residuals: VectorOut
) -> None:
    """Equalise the free rows' residuals. A row that meets a bound on the way stays there.

    Σβ is kept. Where the rows are dependent, the step follows that dependence to a bound.
    """
    free, count, shift, total = np.empty(len(beta) + 1, np.int64), 0, 0.0, 0.0
    for row in range(len(beta)):
        free[count] = row
        count += (lower[row] < beta[row]) & (beta[row] < upper[row])
    free = free[:count]
    factor, wanted, movable = np.empty((count, count)), np.empty(count), np.ones(count)
    for at in range(count):
        shift, total = shift + block[free[at], free[at]] / count, total + abs(beta[free[at]])
    for at in range(count):
        wanted[at] = residuals[free[at]] - residuals[free[0]]
        for other in range(np.uint64(at), np.uint64(count)):
            # A constant changes nothing while Σβ is kept, and makes the matrix definite.
            factor[at, other] = block[free[at], np.uint64(free[other])] + shift
    factorise(factor)
    step, even, change = np.empty(count), np.empty(count), np.zeros(count)
    for _ in range(min(count - 1, _MOST_BLOCKED)):
        for at in range(count):
            step[at], even[at] = wanted[at] * movable[at], movable[at]
        substitute(factor, step)
        substitute(factor, even)
        level, length, blocked = step.sum() / even.sum(), 1.0, -1
        for at in range(count):
            step[at] -= level * even[at]
            room = (upper[free[at]] if step[at] > 0 else lower[free[at]]) - beta[free[at]]
            if abs(room) < length * abs(step[at]):
                length, blocked = room / step[at], at
        if not abs(length * step.sum()) < 1e-13 * total:
            break  # round-off has taken over
        for at in range(count):
            row = free[at]
            moved = min(max(beta[row] + length * step[at], lower[row]), upper[row])
            if at == blocked:
                moved = upper[row] if step[at] > 0 else lower[row]
            change[at] += moved - beta[row]
            beta[row], wanted[at] = moved, (wanted[at] - level) * (1 - length)
        if blocked < 0:
            break
        movable[blocked] = 0
        _strike_out(factor, blocked)
    for at in range(count):
        subtract_row(block, free[at], change[at], residuals)


@compiled
def solve_block(
    block: Matrix, signs: Vector, costs: Vector, beta: VectorOut, residuals: VectorOut, goal: float
) -> tuple[bool, int, int]:
    """Improve β and its residuals in place, until the violation is at most the goal.

    Returns whether it got there, the pairwise steps that it took, and the Newton steps.
    """
    size, rows = len(beta), np.arange(len(beta))
    lower, upper = np.empty(size), np.empty(size)
    for row in range(size):
        lower[row], upper[row] = (0.0, costs[row]) if signs[row] > 0 else (-costs[row], 0.0)
    steps = newton_steps = unpaid = 0
    aim = max(_FIRST_GOAL, goal)
    violation, _ = _violation(beta, lower, upper, residuals)
    for _ in range(_MOST_TURNS):
        if not violation > goal:
            break
        aim = max(min(aim, violation / 10), goal / 2)
        changed, change, taken = optimise(block, rows, beta, lower, upper, residuals, 0, aim, size)
        for at in range(len(changed)):
            subtract_row(block, changed[at], change[at], residuals)
        steps, unpaid = steps + taken, unpaid + taken
        violation, free = _violation(beta, lower, upper, residuals)
        # Neither kind of step gets much more time than the other, so the worse one costs little.
        if violation > goal and free > 1 and unpaid * (size + 100) > free**2 * (free + 150) / 100:
            _newton(block, lower, upper, beta, residuals)
            newton_steps, unpaid = newton_steps + 1, 0
            violation, _ = _violation(beta, lower, upper, residuals)
    largest = 0.0
    for row in range(size):
        largest = max(largest, abs(beta[row]))
    for row in range(size):  # left free by round-off, a row would pin the bias to its margin
        if abs(beta[row]) > costs[row] * (1 - _ROUND_OFF):
            beta[row] = signs[row] * costs[row]
        elif abs(beta[row]) < _ROUND_OFF * min(largest, costs[row]):
            beta[row] = 0
    return violation <= goal, steps, newton_steps
