"""The screen for one of many pairs of classes, where a class is too large for `pairs` to store.

It computes the kernel values of each row as `pair_rounds` takes that row into the working set.
"""

import numpy as np

from separatrix.core.kernels import LINEAR, Basis, Kernel, basis_of
from separatrix.core.points import Points, n_entries
from separatrix.core.progress import Checkpoint
from separatrix.native.arrays import Indices, Vector
from separatrix.solvers.answers import BIAS, Answers, Entries
from separatrix.solvers.block_qp import MOST_ROWS
from separatrix.solvers.pair_rounds import (
    FIRST_GOAL,
    GOING,
    LEFT,
    ROUNDS,
    SIZE,
    SOLVED,
    Pair,
    advance,
    choose_first,
    steps_of,
)

_MOST_ENTRIES = 1 << 24
_WORTHWHILE_ROWS, _ROWS_FOR_A_FEATURE = 450, 8
"""With a larger working set, the two-class solver is faster. The dearer the kernel, the later."""


class LargePairs:
    """Keeps each class's basis, which all its pairs share."""

    def __init__(self, points: Points, members: list[Indices], kernel: Kernel | None) -> None:
        self._points, self._members, self._kernel = points, members, kernel
        self._bases: dict[int, Basis] = {}
        features = n_entries(points) // len(points) if kernel else 0
        self._worthwhile = _WORTHWHILE_ROWS + _ROWS_FOR_A_FEATURE * features

    def screen(
        self,
        problem: int,
        classes: list[int],
        costs: Vector,
        start: Entries,
        answers: Answers,
        tolerance: float | None,
        checkpoint: Checkpoint,
    ) -> Vector:
        """Record the pair's answer if it gets one. Gives the alphas that it has, by rising row."""
        negatives, positives = (self._members[code] for code in classes)
        rows, split = np.concatenate([negatives, positives]), len(negatives)
        count, order = len(rows), np.argsort(rows, kind="stable")
        signs, beta, sums, violations = np.zeros((4, count))
        signs[:split], signs[split:] = -1, 1
        alphas = start.alphas(problem, rows[order])
        # A start with many support vectors is from a much smaller C, and slower than none.
        if alphas is not None and np.count_nonzero(alphas) < self._worthwhile / 2:
            beta[order] = signs[order] * alphas
        slots = min(count, MOST_ROWS, _MOST_ENTRIES // count)
        room = np.empty((slots, count)), np.empty(slots, np.int64), np.zeros(4, np.int64)
        pair = Pair(signs, costs[rows], beta, sums, violations, *room, answers.figures[problem])
        verdict, goal, filled = GOING if choose_first(pair) else LEFT, FIRST_GOAL, 0
        while verdict == GOING:
            checkpoint(1 - 0.75 ** pair.counts[ROUNDS])
            added, filled = slice(filled, pair.counts[SIZE]), pair.counts[SIZE]
            for code, columns in zip(classes, (slice(split), slice(split, None)), strict=True):
                basis = self._basis(code)
                values = basis.values(self._points, rows[pair.rows[added]])
                pair.kept[added, columns] = values[:, : basis.size]
            verdict, goal = advance(pair, goal, tolerance or 0.0, self._worthwhile)
        answers.steps.extend(steps_of(count, pair.counts))
        if verdict == SOLVED:
            scores, used = sums + pair.figures[BIAS], np.flatnonzero(beta)
            answers.keep(problem, rows[order], signs[order], np.abs(beta[order]), scores[order])
            if not self._kernel:
                answers.weights[problem] = beta[used] @ self._points[rows[used]]
        return np.abs(beta[order])

    def _basis(self, code: int) -> Basis:
        if code not in self._bases:
            self._bases[code] = basis_of(self._kernel or LINEAR, self._points, self._members[code])
        return self._bases[code]
