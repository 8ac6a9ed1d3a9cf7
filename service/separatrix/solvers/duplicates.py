"""Rows that repeat are solved as one row with their summed cost."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from separatrix.native.arrays import Indices, Matrix, Vector
from separatrix.native.compiled import compiled
from separatrix.solvers.problem import Problem, Solution

_SAMPLE = 500


def first_occurrences(points: Matrix, tags: Vector) -> Indices:
    """For each row, the first row with the same point and tag."""
    return _first_occurrences(points, tags, 1 / np.sqrt(np.arange(points.shape[1]) + np.pi))


def often_repeats(problem: Problem) -> bool:
    """Whether a quarter of a sample of the rows are copies of others in it."""
    count = len(problem.signs)
    if count < _SAMPLE:
        return False
    rows = np.arange(0, count, count // _SAMPLE)
    first = first_occurrences(problem.points[rows], problem.signs[rows])
    return bool(np.mean(first != np.arange(len(rows))) > 0.25)


def solve_merged(problem: Problem, solve: Callable[[Problem], Solution]) -> Solution:
    first = first_occurrences(problem.points, problem.signs)
    is_first = first == np.arange(len(first))
    if is_first.all():
        return solve(problem)
    kept, groups = np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[first]
    totals = np.bincount(groups, problem.costs).astype(np.float64)
    merged = solve(Problem(problem.points[kept], problem.signs[kept], totals))
    assert merged.alphas is not None
    alphas = _share_out(merged.alphas, totals, groups, problem.costs)
    return replace(merged, alphas=alphas, scores=merged.scores[groups])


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


@compiled
def _first_occurrences(points: Matrix, tags: Vector, mixers: Vector) -> Indices:
    """A hash table with open addressing."""
    bits = 2
    while 1 << bits < 2 * len(points):
        bits += 1
    table, first = np.full(1 << bits, -1), np.empty(len(points), np.int64)
    for row in range(len(points)):
        digest = np.uint64(tags[row] > 0)
        for column in range(points.shape[1]):
            value = points[row, column]
            word = np.float64(value).view(np.uint64) if value else np.uint64(0)
            digest += (word ^ word >> np.uint64(32)) * np.float64(mixers[column]).view(np.uint64)
        digest ^= digest >> np.uint64(29)
        slot = np.int64(digest * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits))
        while table[slot] >= 0:
            other, differences = table[slot], 0
            for column in range(points.shape[1]):
                differences += points[row, column] != points[other, column]
            if not differences and tags[row] == tags[other]:
                break
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot] = row
        first[row] = table[slot]
    return first
