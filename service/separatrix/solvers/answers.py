"""The answers to all of a model's two-class problems, in arrays that cost no Python for each."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from separatrix.core.reports import PairReport, Step
from separatrix.native.arrays import Indices, Matrix, Vector
from separatrix.native.compiled import compiled
from separatrix.solvers.certificate import CONVERGED_GAP, Certified
from separatrix.solvers.problem import Solution, Updates

BIAS, OBJECTIVE, GAP, SQUARED_NORM = range(4)
"""The columns of `Answers.figures`."""
MOST_VIOLATION = 2e-6
"""The gap hardly sees a row of tiny weight, so each row's own margin must be right too."""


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


class Answers:
    """Threads may fill in different problems at once. An unsolved one's entries are its start."""

    def __init__(self, start: Entries, n_rows: int, width: int) -> None:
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
        self.mistaken = np.zeros(n_rows, bool)
        """Whether some problem has the row on its wrong side."""
        self._parts = [(np.arange(n_problems), start)]

    def add(self, problems: Indices, entries: Entries) -> None:
        """Replace the entries of some problems, whose numbers rise."""
        self._parts.append((problems, entries))

    def keep(
        self, problem: int, rows: Indices, signs: Vector, alphas: Vector | None, scores: Vector
    ) -> None:
        """Mark a problem as solved, and keep its support vectors. The rows rise."""
        self.solved[problem] = True
        self.mistaken[rows[(scores > 0) != (signs > 0)]] = True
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

    def entries(self) -> Entries:
        """Every problem's latest entries."""
        if len(self._parts[-1][0]) < len(self.solved):
            self._parts = [(np.arange(len(self.solved)), self._merged())]
        return self._parts[-1][1]

    def _merged(self) -> Entries:
        begins, counts = np.zeros((2, len(self.solved)), np.int64)
        offset = 0
        for problems, part in self._parts:
            begins[problems] = offset + part.starts[:-1]
            counts[problems] = part.starts[1:] - part.starts[:-1]
            offset += len(part.rows)
        starts = np.append(0, counts.cumsum())
        taken = np.repeat(begins - starts[:-1], counts) + np.arange(starts[-1])
        columns = zip(*(part[1:] for _, part in self._parts), strict=True)
        return Entries(starts, *(np.concatenate(column)[taken] for column in columns))
