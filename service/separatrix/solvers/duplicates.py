"""Rows that repeat are solved as one row with their summed cost."""

from dataclasses import dataclass

import numpy as np

from separatrix.core.points import Points, SparsePoints
from separatrix.native.arrays import Indices, Offsets, Vector
from separatrix.native.compiled import compiled, inlined
from separatrix.solvers.problem import Problem

_SAMPLE, _OFTEN = 500, 0.25
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_NO_OFFSETS = np.empty(0, np.uint32)


@dataclass(frozen=True, eq=False)
class Duplicates:
    """A problem's rows, in groups that have the same point and sign."""

    problem: Problem
    firsts: Indices
    """Each group's first row."""
    groups: Indices
    """Each row's group."""

    @classmethod
    def of(cls, problem: Problem) -> "Duplicates | None":
        first = first_occurrences(problem.points, problem.signs)
        is_first = first == np.arange(len(first))
        if is_first.all():
            return None
        return cls(problem, np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[first])

    def totals(self, values: Vector) -> Vector:
        return np.bincount(self.groups, values).astype(np.float64, copy=False)

    def merged(self) -> Problem:
        whole, rows = self.problem, self.firsts
        return Problem(whole.points[rows], whole.signs[rows], self.totals(whole.costs))

    def share_out(self, alphas: Vector) -> Vector:
        """Turn the groups' alphas into the rows'."""
        costs = self.problem.costs
        return _share_out(alphas, self.totals(costs), self.groups, costs)


def first_occurrences(points: Points, tags: Vector) -> Indices:
    """For each row, the first row with the same point and tag."""
    if isinstance(points, SparsePoints):
        return _first_occurrences(*_without_zeros(points).arrays, 0, tags)
    return _first_occurrences(points.reshape(-1), _NO_OFFSETS, _NO_OFFSETS, points.shape[1], tags)


def often_repeats(problem: Problem) -> bool:
    """Whether many in a sample of the rows are copies of others in it."""
    count = len(problem.signs)
    if count < _SAMPLE:
        return False
    rows = np.arange(0, count, count // _SAMPLE)
    first = first_occurrences(problem.points[rows], problem.signs[rows])
    return bool(np.mean(first != np.arange(len(rows))) > _OFTEN)


def _without_zeros(points: SparsePoints) -> SparsePoints:
    """A zero that is written out must not make two points differ."""
    if points.values.all():
        return points
    kept = np.flatnonzero(points.values)
    starts = np.searchsorted(kept, points.starts).astype(np.uint32)
    return SparsePoints(points.values[kept], points.columns[kept], starts, points.width)


@compiled
def _share_out(merged: Vector, totals: Vector, groups: Indices, costs: Vector) -> Vector:
    """Fill each group's rows in order, which makes the fewest support vectors."""
    left, alphas = merged.copy(), np.zeros(len(groups))
    for row in range(len(groups)):
        group = groups[row]
        if merged[group] == totals[group]:
            alphas[row] = costs[row]
        elif left[group] > 1e-13 * merged[group]:
            alphas[row] = min(left[group], costs[row])
            left[group] -= alphas[row]
    return alphas


@inlined
def _entries(starts: Offsets, width: int, row: int) -> tuple[np.uint64, np.uint64]:
    """Where a row's values begin, and how many they are."""
    if len(starts):
        return np.uint64(starts[row]), np.uint64(starts[row + 1] - starts[row])
    return np.uint64(row * width), np.uint64(width)


@compiled
def _first_occurrences(
    values: Vector, columns: Offsets, starts: Offsets, width: int, tags: Vector
) -> Indices:
    """A hash table with open addressing. Whole rows have no `columns` and no `starts`."""
    bits = 2
    while 1 << bits < 2 * len(tags):
        bits += 1
    table, first = np.full(1 << bits, -1), np.empty(len(tags), np.int64)
    for row in range(len(tags)):
        start, size = _entries(starts, width, row)
        digest = np.uint64(tags[row] > 0)
        for at in range(size):
            value, column = (
                values[start + at],
                np.uint64(columns[start + at]) if len(starts) else at,
            )
            word = np.float64(value).view(np.uint64) if value else np.uint64(0)
            word = (word ^ word >> np.uint64(32)) + column * _GOLDEN
            digest += np.uint64(np.uint32(word)) * (word >> np.uint64(32)) + word
        digest ^= digest >> np.uint64(29)
        slot = np.int64(digest * _GOLDEN >> np.uint64(64 - bits))
        while table[slot] >= 0:
            other, other_size = _entries(starts, width, table[slot])
            if size == other_size and tags[row] == tags[table[slot]]:
                differences = 0
                for at in range(size):
                    differences += values[start + at] != values[other + at]
                for at in range(size if len(starts) else np.uint64(0)):
                    differences += columns[start + at] != columns[other + at]
                if not differences:
                    break
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot] = row
        first[row] = table[slot]
    return first
