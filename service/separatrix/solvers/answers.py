"""The answers to all of a model's two-class problems, in arrays that cost no Python for each."""

import threading
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from separatrix.core.reports import PairReport, Step
from separatrix.core.scheme import OneVsRest, Scheme
from separatrix.native.arrays import Indices, IndicesOut, Mask, Matrix, MatrixOut, Vector, VectorOut
from separatrix.native.compiled import compiled
from separatrix.solvers.certificate import CONVERGED_GAP, Certified
from separatrix.solvers.problem import Solution, Updates

BIAS, OBJECTIVE, GAP, SQUARED_NORM = range(4)
"""The columns of `Answers.figures`."""
MOST_VIOLATION = 2e-6
"""The gap hardly sees a row of tiny weight, so each row's own margin must be right too."""
CLEAR_LEAD = 1e-6
"""With less, round-off could make a prediction differ from what the solver's scores say."""


class Entries(NamedTuple):
    """The support vectors of some problems: the i-th has those from `starts[i]` to the next."""

    starts: Indices
    rows: Indices
    """Rising within a problem."""
    coefficients: Vector
    """yᵢαᵢ"""
    scores: Vector

    @classmethod
    def none(cls, n_problems: int) -> "Entries":
        nothing = np.empty(0)
        return cls(np.zeros(n_problems + 1, np.int64), np.empty(0, np.int64), nothing, nothing)

    def alphas(self, problem: int, rows: Indices) -> Vector | None:
        """A problem's α for each of its rows, unless all are zero."""
        span = slice(self.starts[problem], self.starts[problem + 1])
        if span.start == span.stop:
            return None
        alphas = np.zeros(len(rows))
        alphas[np.searchsorted(rows, self.rows[span])] = np.abs(self.coefficients[span])
        return alphas


class Screened(NamedTuple):
    """How far a screen got with one problem."""

    alphas: Vector
    """Feasible."""
    answer: Certified | None
    """Only if it solved the problem."""
    steps: list[Step]


@compiled
def is_solved(gap: float, violation: float, tolerance: float) -> bool:
    """Whether a screen's answer will do. With a `tolerance` other than 0, that violation does."""
    if tolerance:
        return violation <= tolerance and gap < np.inf
    return violation <= MOST_VIOLATION and gap <= CONVERGED_GAP


@compiled
def largest(values: Vector, floor: float, count: int) -> Indices:
    """The rising places of the values above the floor; of about the largest `count`, if more."""
    places, above, size = np.empty(len(values) + 1, np.int64), np.empty(len(values) + 1), 0
    for place in range(len(values)):
        places[size], above[size] = place, values[place]
        size += values[place] > floor
    if size <= count:
        return places[:size]
    low, high, surely = np.inf, -np.inf, 0
    for at in range(size):
        low, high = min(low, above[at]), max(high, above[at])
    for _ in range(30):  # bisect, until nearly `count` are above `high`
        middle, over = low / 2 + high / 2, 0
        for at in range(size):
            over += above[at] > middle
        low, high, surely = (middle, high, surely) if over > count else (low, middle, over)
        if surely > 0.97 * count:
            break
    spare, taken = count - surely, 0
    for at in range(size):
        is_spare = (spare > 0) & (low <= above[at]) & (above[at] <= high)
        places[taken] = places[at]
        taken, spare = taken + (is_spare | (above[at] > high)), spare - is_spare
    return places[:taken]


@compiled
def _raise_sides(sides: MatrixOut, signs: Vector, scores: Vector) -> None:
    for row in range(len(signs)):
        side = np.uint64(signs[row] < 0)
        sides[side, row] = max(sides[side, row], scores[row])


class Answers:
    """Threads may fill in different problems at once. An unsolved one's entries are its start."""

    def __init__(self, start: Entries, n_rows: int, width: int, scheme: Scheme) -> None:
        n_problems = len(start.starts) - 1
        self.solved = np.zeros(n_problems, bool)
        self.figures: Matrix = np.zeros((n_problems, 4))
        self.weights: Matrix = np.zeros((n_problems, width))
        """Each problem's w. It has no columns for a kernel."""
        self.reports: dict[int, PairReport] = {}
        """Of the problems that a two-class solver answered. The others have `figures`."""
        self.descended = np.zeros(n_problems, bool)
        """Of those others: whether coordinate descent answered, or else SMO."""
        self.updates: dict[int, Updates] = {}
        self.steps: list[Step] = []
        self.doubted, self._is_lost = np.zeros((2, n_rows), bool)
        """Whether some pair fails to have the row clearly on its own side; or clearly hasn't."""
        self._sides = np.full((2, n_rows), -np.inf) if isinstance(scheme, OneVsRest) else None
        """Against the rest: each row's score for its own class, and its best for any other."""
        self._parts, self._lock = [(np.arange(n_problems), start)], threading.Lock()

    def add(self, problems: Indices, entries: Entries) -> None:
        """Replace the entries of some problems, whose numbers rise."""
        self._parts.append((problems, entries))

    def keep(
        self, problem: int, rows: Indices, signs: Vector, alphas: Vector | None, scores: Vector
    ) -> None:
        """Mark a problem as solved, and keep its support vectors. The rows rise."""
        self.solved[problem] = True
        if self._sides is None:
            margins = signs * scores
            self.doubted[rows[margins < CLEAR_LEAD]] = self._is_lost[
                rows[margins < -CLEAR_LEAD]
            ] = True
        else:
            with self._lock:
                _raise_sides(self._sides, signs, scores)
        if alphas is not None:
            used = np.flatnonzero(alphas > 0)
            parts = rows[used], signs[used] * alphas[used], scores[used]
            self.add(np.array([problem]), Entries(np.array([0, len(used)]), *parts))

    def record(
        self, problem: int, rows: Indices, signs: Vector, answer: Certified | Solution
    ) -> None:
        """Keep what a model needs of descent's answer, or of a two-class solver's."""
        self.keep(problem, rows, signs, answer.alphas, answer.scores)
        if answer.weights is not None:
            self.weights[problem] = answer.weights
        if isinstance(answer, Certified):
            self.figures[problem] = answer.bias, answer.objective, answer.gap, answer.squared_norm
            self.descended[problem] = True
            return
        self.figures[problem], self.reports[problem] = (answer.bias, 0, 0, 0), answer.report
        self.steps.extend(answer.steps)
        if answer.updates:
            self.updates[problem] = replace(answer.updates, rows=rows[answer.updates.rows])

    def verdicts(self) -> tuple[Mask, Mask]:
        """The rows that the model surely gets wrong, and those that only predicting can settle."""
        if self._sides is None:
            is_wrong = self._is_lost & (len(self.solved) == 1)
            return is_wrong, self.doubted & ~is_wrong
        own, other = self._sides
        is_clear = np.abs(own - other) > CLEAR_LEAD * (1 + np.abs(own))
        return is_clear & (own < other), ~is_clear

    def entries(self) -> Entries:
        """Every problem's latest entries."""
        if len(self._parts[-1][0]) < len(self.solved):
            self._parts = [(np.arange(len(self.solved)), self._merged())]
        return self._parts[-1][1]

    def _merged(self) -> Entries:
        counts, latest = np.zeros((2, len(self.solved)), np.int64)
        for number, (problems, part) in enumerate(self._parts):
            counts[problems], latest[problems] = part.starts[1:] - part.starts[:-1], number
        starts = np.append(0, counts.cumsum())
        whole = Entries(starts, np.empty(starts[-1], np.int64), *np.empty((2, starts[-1])))
        for number, (problems, part) in enumerate(self._parts):
            _place(problems, latest[problems] == number, *part, *whole)
        return whole


@compiled
def _place(
    problems: Indices,
    is_latest: Mask,
    starts: Indices,
    rows: Indices,
    coefficients: Vector,
    scores: Vector,
    all_starts: Indices,
    all_rows: IndicesOut,
    all_coefficients: VectorOut,
    all_scores: VectorOut,
) -> None:
    """Copy some problems' entries to their places among those of all problems."""
    for at in range(len(problems)):
        for entry in range(starts[at], starts[at + 1] if is_latest[at] else 0):
            to = all_starts[problems[at]] + entry - starts[at]
            all_rows[to], all_coefficients[to] = rows[entry], coefficients[entry]
            all_scores[to] = scores[entry]
