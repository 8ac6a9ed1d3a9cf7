"""Two ways to carry every pair of classes from one C to the next, with β and residuals as in `smo`.

Rows are sorted by class, and `starts` has where each class begins. The last β stays within the
bounds as they widen, so it is the next start. `advance` is False if a pair would not settle.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from separatrix.native.arrays import Indices, MatrixOut, RealMatrix, Vector, VectorOut
from separatrix.native.compiled import compiled
from separatrix.solvers.gram import Gram
from separatrix.solvers.smo import Screen, optimise

TOLERANCE = 1e-3
_MOST_ERROR = 1e-2
"""What round-off, and rows that the screen set aside, may add to a score."""
_SMALL_PAIR, _MOST_STORED_ROWS = 600, 4096
_ROUNDS = 5
_STEPS_FOR_A_ROW = 100


def are_small(class_sizes: Indices) -> bool:
    largest_pair = np.sort(class_sizes)[-2:].sum()
    return bool(largest_pair <= _SMALL_PAIR and class_sizes.sum() <= _MOST_STORED_ROWS)


class Pairs:
    def __init__(self, starts: Indices, tick: Callable[[], None]) -> None:
        self._starts, self._tick = starts, tick
        self._classes = len(starts) - 1
        self.alphas = np.zeros((starts[-1], self._classes - 1))
        """Laid out as in `Support`."""
        self.biases = np.zeros(self._classes * (self._classes - 1) // 2)
        self._residuals: dict[int, Vector] = {}
        self._matrix: RealMatrix | None = None

    def advance(self, gram: Gram, costs: Vector) -> bool:
        if are_small(np.diff(self._starts)):
            return self._advance_together(gram, costs)
        pairs = enumerate(combinations(range(self._classes), 2))
        return all(self._screen(gram, costs, index, *pair) for index, pair in pairs)

    def _advance_together(self, gram: Gram, costs: Vector) -> bool:
        """Small pairs share one stored kernel matrix, and never come back to Python."""
        if self._matrix is None or self._matrix.dtype != gram.points.dtype:
            self._matrix = gram.block(np.arange(len(costs)))
        for first in range(self._classes - 1):
            self._tick()
            if not _settle(self._matrix, self._starts, first, costs, self.alphas, self.biases):
                return False
        return True

    def _screen(self, whole: Gram, costs: Vector, index: int, first: int, second: int) -> bool:
        rows, signs, beta, lower, upper = _pair(self._starts, first, second, costs, self.alphas)
        gram, screen = (
            Gram(whole.kernel, whole.points[rows]),
            Screen(lower, upper, beta, self._tick),
        )
        residuals = self._residuals.get(index, signs)
        for attempt in range(_ROUNDS + 1):
            violation, self.biases[index] = _judge(beta, lower, upper, residuals)
            if violation < (_MOST_ERROR if attempt else TOLERANCE):
                self.alphas[rows, np.where(signs > 0, first, second - 1)] = np.abs(beta)
                self._residuals[index] = residuals
                return True
            if attempt == _ROUNDS or not screen.run(gram, residuals, TOLERANCE, _patience):
                break
            # The screen stops following the rows that look settled, so all are checked afresh.
            support = np.flatnonzero(beta)
            residuals = signs - gram.sums(np.arange(len(rows)), support, beta[support])
        return False


def _patience(rows: int) -> float:
    """A few times what the exact fit would take on this many undecided rows, in nanoseconds."""
    return 3e7 + 60 * rows**2 + min(rows, 3000) ** 3 / 3


@compiled
def _pair(
    starts: Indices, first: int, second: int, costs: Vector, alphas: MatrixOut
) -> tuple[Indices, Vector, Vector, Vector, Vector]:
    """The rows of two classes, their signs, their β, and its lower and upper bounds."""
    negatives = starts[first + 1] - starts[first]
    size = negatives + starts[second + 1] - starts[second]
    rows = np.empty(size, np.int64)
    signs, beta, lower, upper = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    for at in range(size):
        if at < negatives:
            rows[at] = row = starts[first] + at
            signs[at], beta[at], lower[at] = -1.0, -alphas[row, second - 1], -costs[row]
        else:
            rows[at] = row = starts[second] + at - negatives
            signs[at], beta[at], upper[at] = 1.0, alphas[row, first], costs[row]
    return rows, signs, beta, lower, upper


@compiled
def _judge(beta: Vector, lower: Vector, upper: Vector, residuals: Vector) -> tuple[float, float]:
    """The violation, and the middle of the interval for the bias.

    A β that is only round-off from its bound would otherwise pin the bias to one end.
    """
    top, bottom = -np.inf, np.inf
    for at in range(len(beta)):
        slack = 1e-9 * abs(beta[at])
        top = max(top, residuals[at] if beta[at] + slack < upper[at] else -np.inf)
        bottom = min(bottom, residuals[at] if beta[at] - slack > lower[at] else np.inf)
    return top - bottom, (top + bottom) / 2


@compiled
def _settle(
    matrix: RealMatrix,
    starts: Indices,
    first: int,
    costs: Vector,
    alphas: MatrixOut,
    biases: VectorOut,
) -> bool:
    """Solve the pairs of `first` with each later class."""
    classes = len(starts) - 1
    for second in range(first + 1, classes):
        rows, signs, beta, lower, upper = _pair(starts, first, second, costs, alphas)
        size = len(rows)
        block, residuals = np.empty((size, size), matrix.dtype), np.empty(size)
        for at in range(size):
            for other in range(size):
                block[at, other] = matrix[rows[at], np.uint64(rows[other])]
        for attempt in range(_ROUNDS + 1):
            for at in range(size):
                total = 0.0
                for other in range(size):
                    total += block[at, other] * beta[other]
                residuals[at] = signs[at] - total
            violation, bias = _judge(beta, lower, upper, residuals)
            if violation < 2 * TOLERANCE:
                break
            if attempt == _ROUNDS:
                return False
            limit = _STEPS_FOR_A_ROW * size
            optimise(block, np.arange(size), beta, lower, upper, residuals, 0.0, TOLERANCE, limit)
        biases[first * (2 * classes - first - 3) // 2 + second - 1] = bias
        for at in range(size):
            alphas[rows[at], first if signs[at] > 0 else second - 1] = abs(beta[at])
    return True
