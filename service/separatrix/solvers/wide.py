"""The screen for wide linear problems on the same rows, such as each class against the rest.

The problems advance in rounds, so that one matrix product scores every row for all of them:

1. Run `descent` on each problem's working set.
2. Score all rows, and certify each problem.
3. The next working set is the problem's support vectors and its worst violators.
"""

import math
from collections.abc import Sequence

import numpy as np

from separatrix.core.flat import FlatPoints
from separatrix.core.points import Points, SparsePoints
from separatrix.core.products import LINE, times_planes
from separatrix.core.progress import Checkpoint
from separatrix.core.reports import Step
from separatrix.native.arrays import Indices, Matrix, Vector
from separatrix.native.threads import cores
from separatrix.solvers.answers import MOST_VIOLATION, Screened, is_solved, largest
from separatrix.solvers.certificate import CONVERGED_GAP, certify
from separatrix.solvers.descent import Descent
from separatrix.solvers.problem import Problem
from separatrix.solvers.working_set import WorkingSet

_DENSE_GROUP = 40
_MOST_ROUNDS = 40
_FIRST_GOAL = 0.5
_CUT = 0.1
"""A rough round's goal, as a share of the worst violation among the rows that it adds."""
_FEWEST_ADDED = 64
_FIRST_OTHERS = 3
"""At first, so many rows of the larger side for each of the smaller."""
_GROWTH = 2
"""Later, at most so many added rows for each support vector."""
_FEW_INSIDE = 0.25
"""With a smaller share of that room needed, the next round aims to be the last."""


def group_size(points: Points) -> int:
    """How many problems are best screened together."""
    return LINE if isinstance(points, SparsePoints) else _DENSE_GROUP


def screen_wide(
    problems: Sequence[Problem],
    starts: Sequence[Vector | None],
    tolerance: float | None,
    checkpoints: Sequence[Checkpoint],
) -> list[Screened]:
    """Bring what it can to the certificate, or to the KKT `tolerance`, from the starting alphas."""
    points = FlatPoints.of(problems[0].points)
    each = zip(problems, starts, checkpoints, strict=True)
    going = everyone = [_Rounds(points, *parts, tolerance) for parts in each]
    while going:
        sums = _products(points, np.array(cores.map(_Rounds.advance, going)))
        going = [one for one, own in zip(going, sums, strict=True) if one.judge(own)]
    return [one.screened for one in everyone]


class _Rounds:
    """One problem on its way to the certificate."""

    screened: Screened

    def __init__(
        self,
        points: FlatPoints,
        problem: Problem,
        alphas: Vector | None,
        checkpoint: Checkpoint,
        tolerance: float | None,
    ) -> None:
        self._points, self._problem, self._checkpoint = points, problem, checkpoint
        self._tolerance = tolerance
        self._goal, self._last_goal = _FIRST_GOAL, (tolerance or MOST_VIOLATION) / 2
        self._gap_goal = 1.0 if tolerance else CONVERGED_GAP
        self._bias = self._share = 0.0
        self._rounds = self._certificates = self._visits = self._most_rows = 0
        self._rows = np.empty(0, np.int64) if alphas is None else np.flatnonzero(alphas)
        self._alphas = np.empty(0) if alphas is None else alphas[self._rows]
        side = 1 if problem.signs.sum() < 0 else -1
        self._fewer = np.flatnonzero(problem.signs == side)
        self._room = max(_FIRST_OTHERS * len(self._fewer), _FEWEST_ADDED)
        if self._room + len(self._fewer) >= len(problem.signs):
            self._take(np.arange(len(problem.signs)))

    def advance(self) -> Vector:
        """Solve the working set to this round's goal, and give (w, 0)."""
        signs, rows = self._problem.signs, self._rows
        if not self._most_rows:  # no set is chosen yet: point from a sample's mean to that side's
            sample = np.arange(0, len(signs), len(signs) // _FEWEST_ADDED)
            means = (
                self._points.combine(some, np.full(len(some), 1 / len(some)))
                for some in (self._fewer, sample)
            )
            return np.subtract(*means)
        with np.errstate(all="ignore"):
            working_set = WorkingSet.of(self._points, rows, signs, self._problem.costs)
            descent = Descent(working_set, self._alphas, self._bias, self._report)
            gap_goal = self._gap_goal if self._is_last else math.inf
            self._is_stuck = not descent.run(self._goal, gap_goal)
            self._bias, self._unsettled = descent.bias, descent.violation
        self._rounds, self._visits = self._rounds + 1, self._visits + descent.visits
        self._plane = self._points.combine(rows, signs[rows] * self._alphas)
        self._plane[-1] = 0
        return self._plane

    def judge(self, sums: Vector) -> bool:
        """Certify, or choose the next working set, from each row's w·x. Says whether to go on."""
        if not self._most_rows:
            sums[self._fewer] = sums[self._rows] = -np.inf
            nearest = largest(sums, -np.inf, self._room)
            self._take(np.union1d(np.append(self._fewer, nearest), self._rows))
            return True
        gives_up = self._is_stuck or self._rounds >= _MOST_ROUNDS
        if self._is_last or gives_up:
            self._certify(sums)
            if self.screened.answer or gives_up:
                return False
        self._choose(1 - self._problem.signs * (sums + self._bias))
        return True

    @property
    def _is_last(self) -> bool:
        return self._goal <= self._last_goal

    def _certify(self, sums: Vector) -> None:
        alphas, weights = np.zeros(len(sums)), self._plane[:-1]
        alphas[self._rows] = self._alphas
        norm = float(weights @ weights)
        answer = certify(self._problem, alphas, sums, norm, weights, solver="coordinate_descent")
        self._certificates += 1
        steps = [
            Step("coordinate_descent", self._most_rows, math.ceil(self._visits / self._most_rows)),
            Step("certificate", len(sums), self._certificates),
        ]
        will_do = is_solved(answer.gap, answer.violation, self._tolerance or 0.0)
        self.screened = Screened(alphas, answer if will_do else None, steps)

    def _choose(self, shortfalls: Vector) -> None:
        """Keep the support vectors, and add the rows inside the margin or likely to come there."""
        support = self._rows[self._alphas > 0]
        shortfalls[support] = -np.inf
        worst, room = shortfalls.max(), max(_GROWTH * len(support), _FEWEST_ADDED)
        near = largest(shortfalls, -max(worst, self._unsettled), room)
        few_are_inside = np.count_nonzero(shortfalls[near] > 0) < room * _FEW_INSIDE
        if self._is_last and not worst > self._goal:  # the set was right, but not exact enough
            self._last_goal, self._gap_goal = self._last_goal / 2, self._gap_goal / 4
        self._goal = max(0 if few_are_inside else _CUT * min(worst, 1), self._last_goal)
        self._take(np.sort(np.append(support, near)))

    def _take(self, rows: Indices) -> None:
        """Make these the working set. They rise, and the support vectors are among them."""
        used = self._alphas > 0
        alphas = np.zeros(len(rows))
        alphas[np.searchsorted(rows, self._rows[used])] = self._alphas[used]
        self._rows, self._alphas, self._most_rows = rows, alphas, max(self._most_rows, len(rows))

    def _report(self, violation: float) -> None:
        """Each tenfold fall in the violation takes about as long as the last."""
        if 0 < violation < 1:
            self._share = min(max(self._share, math.log(violation, self._last_goal)), 1)
        self._checkpoint(self._share)


def _products(points: FlatPoints, planes: Matrix) -> Matrix:
    """w·x as (planes, rows), for planes whose last number is 0."""
    if not len(points.starts):
        matrix, weights = points.values.reshape(-1, points.width), planes[:, :-1]
        sums, cost = np.empty((len(planes), len(matrix))), points.width * (len(planes) + 8) / 30
        cores.split(lambda at: np.matmul(weights, matrix[at].T, out=sums[:, at]), len(matrix), cost)
        return sums
    sums = np.empty((len(planes), len(points.starts) - 1))
    times_planes(points.values, points.columns, points.starts, planes, sums)
    return sums
