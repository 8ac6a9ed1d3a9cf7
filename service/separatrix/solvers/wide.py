"""The screen for wide linear problems on the same rows, such as each class against the rest.

The problems advance in rounds, so that one matrix product scores every row for all of them:

1. Run `descent` on each problem's working set.
2. Score all rows, and certify each problem.
3. The next working set is the problem's support vectors and its worst violators.
"""

import math
from collections.abc import Sequence

import numpy as np

from separatrix.core.points import Points, SparsePoints, n_entries
from separatrix.core.products import LINE
from separatrix.core.progress import Checkpoint
from separatrix.core.reports import Step
from separatrix.native.arrays import Indices, Vector, VectorOut
from separatrix.native.compiled import compiled
from separatrix.native.threads import cores
from separatrix.solvers.answers import MOST_VIOLATION, Screened, is_solved, largest
from separatrix.solvers.certificate import CONVERGED_GAP, certify
from separatrix.solvers.conjugate import EXACT_MARGIN
from separatrix.solvers.descent import Descent
from separatrix.solvers.problem import Problem
from separatrix.solvers.wide_points import WidePoints
from separatrix.solvers.working_set import WorkingSet

_DENSE_GROUP = 40
_MOST_ROUNDS = 40
_MOST_PASSES = 1000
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
    points: WidePoints,
    problems: Sequence[Problem],
    starts: Sequence[Vector | None],
    tolerance: float | None,
    checkpoints: Sequence[Checkpoint],
) -> list[Screened]:
    """Bring what it can to the certificate, or to the KKT `tolerance`, from the starting alphas."""
    each = zip(problems, starts, checkpoints, strict=True)
    going = everyone = [_Rounds(points, *parts, tolerance) for parts in each]
    while going:
        sums = points.products(np.array(cores.map(_Rounds.advance, going)))
        going = [one for one, own in zip(going, sums, strict=True) if one.judge(own)]
    return [one.screened for one in everyone]


def _visits_worth_making(points: Points) -> float:
    """Until descent has taken about half as long as Newton's method in the primal would."""
    (rows, features), entries = points.shape, n_entries(points) / len(points)
    newton_nanoseconds = 3e6 + rows * (200 + entries**2 / 6) + features**3
    return float(newton_nanoseconds / 2 / (12 + entries / 4))


class _Rounds:
    """One problem on its way to the certificate."""

    screened: Screened

    def __init__(
        self,
        points: WidePoints,
        problem: Problem,
        alphas: Vector | None,
        checkpoint: Checkpoint,
        tolerance: float | None,
    ) -> None:
        self._points, self._problem, self._checkpoint = points, problem, checkpoint
        self._tolerance, count = tolerance, len(problem.signs)
        self._goal, self._last_goal = _FIRST_GOAL, (tolerance or MOST_VIOLATION) / 2
        self._gap_goal = 1.0 if tolerance else CONVERGED_GAP
        self._most_visits, self._share = _visits_worth_making(problem.points), 0.0
        self._rounds = self._certificates = self._visits = self._most_rows = 0
        self._alphas = np.zeros(count) if alphas is None else alphas
        self._multipliers = np.zeros(len(points.stiffness))
        self._fewer = np.flatnonzero(problem.signs == (1 if problem.signs.sum() < 0 else -1))
        self._room = max(_FIRST_OTHERS * len(self._fewer), _FEWEST_ADDED)
        self._rows = np.arange(count if self._room + len(self._fewer) >= count else 0)

    def advance(self) -> Vector:
        """Solve the working set to this round's goal, and give its plane in the light columns."""
        signs, rows, light = self._problem.signs, self._rows, self._points.light
        if not len(rows):  # none is chosen yet: point from a sample's mean to the smaller side's
            sample = np.arange(0, len(signs), len(signs) // _FEWEST_ADDED)
            sizes = [len(self._fewer), len(sample)]
            shares = np.repeat([1 / sizes[0], -1 / sizes[1]], sizes)
            return light.combine(np.append(self._fewer, sample), shares)
        own, multipliers = self._alphas[rows], self._multipliers
        with np.errstate(all="ignore"):
            working_set, centre = WorkingSet.of(
                self._points, rows, signs, self._problem.costs, own, multipliers
            )
            multipliers[0] += centre @ working_set.plane[: len(centre)]
            descent = Descent(working_set, self._report)
            most_visits = min(self._most_visits - self._visits, _MOST_PASSES * len(rows))
            gap_goal = self._gap_goal if self._is_last else math.inf
            self._is_stuck = not descent.run(self._goal, gap_goal, most_visits)
            multipliers[0] -= centre @ working_set.plane[: len(centre)]
        self._alphas[rows], self._beta, self._unsettled = (
            own,
            working_set.signs * own,
            descent.violation,
        )
        self._rounds, self._visits = self._rounds + 1, self._visits + descent.visits
        self._most_rows = max(self._most_rows, len(rows))
        return light.combine(rows, self._beta)

    def judge(self, sums: Vector) -> bool:
        """Certify, or choose the next working set, from the light w·x. Says whether to go on."""
        if not len(self._rows):
            is_chosen = self._alphas > 0
            sums[self._fewer], is_chosen[self._fewer] = -np.inf, True
            is_chosen[largest(sums, -np.inf, self._room)] = True
            self._rows = np.flatnonzero(is_chosen)
            return True
        sums[self._rows] += self._points.unshared[self._rows] * self._beta
        bias = self._points.add_heavy(self._multipliers, sums)
        gives_up = self._is_stuck or self._rounds >= _MOST_ROUNDS or not self._beta.any()
        if self._is_last or gives_up:
            self._certify(sums)
            if self.screened.answer or gives_up:
                return False
        self._rows, worst, few_are_inside = _choose(
            self._problem.signs, self._alphas, sums, bias, self._unsettled
        )
        if self._is_last and not worst > self._goal:  # the set was right, but not exact enough
            self._last_goal, self._gap_goal = self._last_goal / 2, self._gap_goal / 4
        self._goal = max(0 if few_are_inside else _CUT * min(worst, 1), self._last_goal)
        return True

    @property
    def _is_last(self) -> bool:
        return self._goal <= self._last_goal

    def _certify(self, sums: Vector) -> None:
        weights, dual_norm = self._points.weights(self._rows, self._beta, self._multipliers)
        answer = certify(
            self._problem, self._alphas, sums, dual_norm, weights, solver="coordinate_descent"
        )
        self._certificates += 1
        steps = [
            Step("coordinate_descent", self._most_rows, math.ceil(self._visits / self._most_rows)),
            Step("certificate", len(sums), self._certificates),
        ]
        will_do = is_solved(answer.gap, answer.violation, self._tolerance or 0.0)
        if will_do and not self._tolerance and answer.violation > 10 * EXACT_MARGIN:
            # The certificate may stretch f over round-off. Over more, f itself would be the worse.
            slacks = np.maximum(1 - self._problem.signs * answer.scores, 0)
            objective = answer.squared_norm / 2 + float(self._problem.costs @ slacks)
            will_do = answer.dual_objective >= objective * (1 - CONVERGED_GAP)
        self.screened = Screened(self._alphas, answer if will_do else None, steps)

    def _report(self, violation: float) -> None:
        """Each tenfold fall in the violation takes about as long as the last."""
        if 0 < violation < 1:
            self._share = min(max(self._share, math.log(violation, self._last_goal)), 1)
        self._checkpoint(self._share)


@compiled
def _choose(
    signs: Vector, alphas: Vector, sums: VectorOut, bias: float, unsettled: float
) -> tuple[Indices, float, bool]:
    """The support vectors, and the rows that are inside the margin or likely to come there.

    Also gives the worst shortfall of those added, and whether few are inside. `sums` is spoilt.
    """
    shortfalls, support, inside, worst = sums, 0, 0, 0.0
    for row in range(len(signs)):
        shortfalls[row] = -np.inf if alphas[row] else 1 - signs[row] * (sums[row] + bias)
        support, inside = support + (alphas[row] > 0), inside + (shortfalls[row] > 0)
        worst = shortfalls[row] if shortfalls[row] > worst else worst
    room = max(_GROWTH * support, _FEWEST_ADDED)
    added = largest(shortfalls, -max(worst, unsettled), room)
    for at in range(len(added)):
        shortfalls[added[at]] = -np.inf
    rows, count = np.empty(len(signs) + 1, np.int64), 0
    for row in range(len(signs)):
        rows[count] = row
        count += not shortfalls[row] > -np.inf
    return rows[:count].copy(), worst, inside < room * _FEW_INSIDE
