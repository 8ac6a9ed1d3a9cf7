"""The screen for wide linear problems on the same rows, such as each class against the rest.

The problems advance in rounds, so that one matrix product scores every row for all of them:

1. Run `descent` on each problem's working set.
2. Score all rows, and certify each problem.
3. The next working set is the problem's support vectors and its worst violators.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from separatrix.core.points import Points, SparsePoints
from separatrix.core.progress import Checkpoint
from separatrix.core.reports import Step
from separatrix.native import lanes
from separatrix.native.arrays import Matrix, MatrixOut, Offsets, Vector
from separatrix.native.compiled import compiled
from separatrix.native.threads import cores
from separatrix.solvers.certificate import CONVERGED_GAP, Certified, certify
from separatrix.solvers.descent import Descent
from separatrix.solvers.problem import Problem

_LINE = lanes.LINE_BYTES // 8
_DENSE_GROUP = 40
_MOST_ROUNDS = 40
_MOST_EPOCHS = 1000
_FIRST_GOAL = 0.1
_FEWEST_ADDED = 64
_OTHERS = 3
_GROW = 2
_CUT = 0.03
_NEAR = 0.05
_MOST_VIOLATION = 1e-5
"""The gap hardly sees a row of tiny weight, so that row's own margin must be right too."""


def group_size(points: Points) -> int:
    """How many problems are best screened together."""
    return _LINE if isinstance(points, SparsePoints) else _DENSE_GROUP


def screen_wide(
    problems: Sequence[Problem],
    starts: Sequence[Vector | None],
    tolerance: float | None,
    checkpoints: Sequence[Checkpoint],
) -> list["Screened"]:
    """Bring what it can to the certificate, or to the KKT `tolerance`, from the starting alphas."""
    each = zip(problems, starts, checkpoints, strict=True)
    going = screened = [Screened(*parts, tolerance) for parts in each]
    while going:
        planes = np.array(cores.map(Screened.descend, going))
        sums = _products(problems[0].points, planes)
        going = [one for one, own in zip(going, sums, strict=True) if one.judge(own)]
    return screened


class Screened:
    """One problem on its way to the certificate."""

    answer: Certified
    is_solved: bool

    def __init__(
        self,
        problem: Problem,
        alphas: Vector | None,
        checkpoint: Checkpoint,
        tolerance: float | None,
    ) -> None:
        self._problem, self._checkpoint, self._tolerance = problem, checkpoint, tolerance
        self._last_goal = tolerance / 2 if tolerance else CONVERGED_GAP
        self._bias = self._share = 0.0
        self._rounds = self._visits = self._most_rows = 0
        signs = problem.signs
        chosen = signs == (1 if signs.sum() < 0 else -1)  # the smaller side
        others = np.flatnonzero(~chosen)
        wanted = max(_OTHERS * (len(signs) - len(others)), _FEWEST_ADDED)
        chosen[others[:: max(1, len(others) // wanted)]] = True
        self._rows = np.flatnonzero(chosen if alphas is None else chosen | (alphas > 0))
        self._beta = np.zeros(len(self._rows)) if alphas is None else (signs * alphas)[self._rows]
        self._goal = self._last_goal if len(self._rows) == len(signs) else _FIRST_GOAL

    @property
    def steps(self) -> list[Step]:
        return [
            Step("coordinate_descent", self._most_rows, math.ceil(self._visits / self._most_rows)),
            Step("certificate", len(self._problem.signs), self._rounds),
        ]

    def descend(self) -> Vector:
        """Solve the working set to this round's goal, and give w."""
        problem, rows = self._problem, self._rows
        with np.errstate(all="ignore"):
            descent = Descent(problem.points, rows, problem.signs[rows], problem.costs[rows])
            self._weights, self._reached = descent.run(
                self._beta, self._bias, self._goal, _MOST_EPOCHS * len(rows), self._report
            )
        self._rounds, self._visits = self._rounds + 1, self._visits + descent.visits
        self._most_rows = max(self._most_rows, len(rows))
        return self._weights

    def judge(self, sums: Vector) -> bool:
        """Certify, given each row's w·x. Says whether to go on, with a new working set."""
        alphas = np.zeros(len(sums))
        alphas[self._rows] = np.abs(self._beta)
        answer = certify(self._problem, alphas, sums, float(self._weights @ self._weights))
        near_enough = answer.violations.max() <= (self._tolerance or _MOST_VIOLATION)
        self.is_solved = near_enough and answer.gap <= (1 if self._tolerance else CONVERGED_GAP)
        if self.is_solved or not self._reached or self._rounds >= _MOST_ROUNDS:
            self.answer = replace(answer, weights=self._weights)
            return False
        self._bias = answer.bias
        self._choose(alphas, answer.violations)
        return True

    def _choose(self, alphas: Vector, violations: Vector) -> None:
        support = self._rows[self._beta != 0]
        violations[support] = -np.inf
        worst = max(violations.max(), 0)
        added = np.flatnonzero(violations > -_NEAR - worst / 2)
        room = max(int(_GROW * len(support)), _FEWEST_ADDED)
        few_are_wrong = np.count_nonzero(violations[added] > 0) < room / 4
        if len(added) > room:
            added = added[np.argpartition(-violations[added], room)[:room]]
        self._rows = rows = np.sort(np.concatenate([support, added]))
        self._beta = self._problem.signs[rows] * alphas[rows]
        if worst < self._goal <= self._last_goal:
            self._last_goal /= 4
        self._goal = max(0 if few_are_wrong else _CUT * min(worst, 1), self._last_goal)

    def _report(self, violation: float) -> None:
        """Each tenfold fall in the violation takes about as long as the last."""
        if violation > 0:
            self._share = min(max(self._share, math.log(violation / 2, self._last_goal / 2)), 1)
        self._checkpoint(self._share)


def _products(points: Points, planes: Matrix) -> Matrix:
    """w·x as (planes, rows)."""
    sums = np.empty((len(planes), len(points)))
    if not isinstance(points, SparsePoints):
        cost = points.shape[1] * (len(planes) + 8) / 30
        cores.split(lambda at: np.matmul(planes, points[at].T, out=sums[:, at]), len(points), cost)
    elif len(planes) == 1:
        sums[0] = points @ planes[0]
    else:
        lines = _interleaved(planes)
        cores.split(
            lambda at: _line_products(*points.arrays, lines, at.start, at.stop, sums),
            len(points),
            len(points.values) / len(points),
        )
    return sums


@compiled
def _interleaved(planes: Matrix) -> Vector:
    """Each column's weights in one cache line."""
    room = np.zeros((planes.shape[1] + 1) * _LINE)
    lines = room[-np.int64(room.ctypes.data) % lanes.LINE_BYTES // 8 :]
    for column in range(planes.shape[1]):
        for at in range(len(planes)):
            lines[column * _LINE + at] = planes[at, column]
    return lines


@compiled
def _line_products(
    values: Vector,
    columns: Offsets,
    starts: Offsets,
    lines: Vector,
    first: int,
    last: int,
    sums: MatrixOut,
) -> None:
    line, one = np.zeros(_LINE), np.uint64(1)
    zeros = lanes.load_line(line, 0)
    for row in range(first, last):
        even = odd = zeros
        entry, end = np.uint64(starts[row]), np.uint64(starts[row + 1])
        while entry + one < end:
            even = even + lanes.load_line(lines, columns[entry] * _LINE) * values[entry]
            odd = odd + lanes.load_line(lines, columns[entry + one] * _LINE) * values[entry + one]
            entry += one + one
        if entry < end:
            even = even + lanes.load_line(lines, columns[entry] * _LINE) * values[entry]
        lanes.store(line, 0, even + odd)
        for at in range(len(sums)):
            sums[at, row] = line[at]
