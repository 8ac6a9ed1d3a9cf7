"""The screen for one class against one: many pairs share the blocks of one kernel matrix.

Small classes are sorted into groups. Each class's own block of the matrix is kept. The block
between two groups is computed once, and one compiled call solves and certifies all its pairs.
A pair with a larger class goes to `large_pairs`.
"""

from itertools import combinations, count
from typing import Any, NamedTuple

import numpy as np

from separatrix.core.flat import FlatPoints, add
from separatrix.core.kernels import LINEAR, Basis, Kernel, basis_of
from separatrix.core.points import Points, n_entries
from separatrix.core.progress import Checkpoint
from separatrix.native.arrays import (
    Indices,
    IndicesOut,
    MaskOut,
    Matrix,
    MatrixOut,
    Vector,
    VectorOut,
)
from separatrix.native.compiled import compiled, inlined
from separatrix.native.threads import cores
from separatrix.solvers.answers import (
    BIAS,
    CLEAR_LEAD,
    Answers,
    Entries,
)
from separatrix.solvers.pair_rounds import (
    FIRST_GOAL,
    GOING,
    SIZE,
    SOLVED,
    Pair,
    advance,
    choose_first,
    steps_of,
)

SMALL_CLASS = 320
_GROUP_ROWS = 384, 512
"""For narrow points, whose blocks then stay in the cache; and for wide ones."""
_WIDE = 100
_MOST_KEPT = 1 << 24


_Prepared = tuple[Matrix, tuple[Indices, Indices, Indices]]


class _Classes(NamedTuple):
    """The small classes, and each one's own block."""

    members: IndicesOut
    """Their rows, class after class."""
    starts: IndicesOut
    """Where each class begins in `members`. A large class is empty."""
    places: IndicesOut
    """Where each row stands among those of its class."""
    blocks: VectorOut
    block_starts: IndicesOut


class PairScreen:
    """`reused` keeps blocks for the next run, as far as they fit a fixed size."""

    def __init__(
        self, points: Points, codes: Indices, n_classes: int, kernel: Kernel | None, reused: bool
    ) -> None:
        self._points, self._kernel = points, kernel or LINEAR
        self._flat = None if kernel else FlatPoints.of(points)
        all_sizes = np.bincount(codes)
        sizes = np.where(all_sizes <= SMALL_CLASS, all_sizes, 0)
        self.share = float(_entries_between(sizes) / _entries_between(all_sizes))
        """Of the work on all pairs, how much is on those of small classes."""
        if not self.share:
            return
        starts, block_starts = (np.append(0, counts.cumsum()) for counts in (sizes, sizes**2))
        members = np.argsort(np.where(sizes[codes], codes, n_classes), kind="stable")
        places = np.empty(len(codes), np.int64)
        places[members] = np.arange(len(codes)) - starts[codes[members]]
        self._classes = _Classes(members, starts, places, np.empty(block_starts[-1]), block_starts)
        most_rows = _GROUP_ROWS[n_entries(points) > _WIDE * len(points)]
        self._groups = _grouped(sizes.tolist(), most_rows)
        self._bases: dict[int, Basis] = {}
        self._kept: dict[tuple[int, int], _Prepared] = {}
        self._room = _MOST_KEPT if reused else 0

    def run(
        self, costs: Vector, answers: Answers, tolerance: float | None, checkpoint: Checkpoint
    ) -> None:
        """Solve what it can of the pairs, from the entries that `answers` has."""
        start, groups = answers.entries(), range(len(self._groups))
        own, between = [(group, group) for group in groups], list(combinations(groups, 2))
        done, total = count(1), len(own) + len(between)

        def solve(task: tuple[int, int]) -> None:
            block, pairs = self._kept.get(task) or self._prepare(*task)
            problems, corner = pairs[-1], (self._begin(task[0]), self._begin(task[1]))
            arrays, rows, counts = _solve_pairs(
                block, self._classes, *pairs, *corner, costs,
                start.starts, start.rows, start.coefficients, tolerance or 0.0,
                answers.figures, answers.solved, answers.doubted,
            )  # fmt: skip
            answers.add(problems, Entries(*arrays))
            if self._flat:
                _combine_planes(self._flat, problems, *arrays[:3], answers.weights)
            answers.steps.extend(steps_of(rows, counts))
            checkpoint(next(done) / total)

        cores.map(solve, own)  # these fill in the classes' own blocks
        cores.map(solve, between)

    def _prepare(self, group: int, other: int) -> _Prepared:
        """The block between two groups; and each of its pairs' classes, and number as a problem."""
        firsts, seconds = self._groups[group], self._groups[other]
        if other not in self._bases:
            self._bases[other] = basis_of(self._kernel, self._points, self._rows(other))
        with np.errstate(all="ignore"):  # overflow ends up in the certificate
            block: Any = self._bases[other].values(self._points, self._rows(group))
        if group == other:
            _keep_own_blocks(block, self._classes, firsts)
        down, across = np.nonzero(firsts[:, None] < seconds)
        first, second, n_classes = firsts[down], seconds[across], len(self._classes.starts) - 1
        prepared = block, (first, second, first * (2 * n_classes - first - 3) // 2 + second - 1)
        if block.size <= self._room:
            self._kept[group, other], self._room = prepared, self._room - block.size
        return prepared

    def _begin(self, group: int) -> int:
        return int(self._classes.starts[self._groups[group][0]])

    def _rows(self, group: int) -> Indices:
        end = self._classes.starts[self._groups[group][-1] + 1]
        return self._classes.members[self._begin(group) : end]


def _entries_between(sizes: Indices) -> int:
    """How many entries of the kernel matrix are between rows of different classes."""
    return int(sizes.sum() ** 2 - sizes @ sizes)


def _grouped(sizes: list[int], most_rows: int) -> list[Indices]:
    """The classes that have rows, in groups of at most so many rows, or of one class."""
    groups: list[list[int]] = []
    rows = most_rows = most_rows if sum(sizes) > 2 * most_rows else 2 * most_rows
    for code, size in enumerate(sizes):
        if size and rows + size > most_rows:
            groups.append([])
            rows = 0
        if size:
            groups[-1].append(code)
        rows += size
    return [np.array(group) for group in groups]


@inlined
def _size(classes: _Classes, code: int) -> int:
    return int(classes.starts[code + 1] - classes.starts[code])


@inlined
def _copy(source: Vector, begin: int, target: VectorOut, to: int, count: int) -> None:
    for at in range(np.uint64(count)):
        target[np.uint64(to) + at] = source[np.uint64(begin) + at]


@compiled
def _keep_own_blocks(block: Matrix, classes: _Classes, codes: Indices) -> None:
    for code in codes:
        size, corner = _size(classes, code), classes.starts[code] - classes.starts[codes[0]]
        for row in range(size):
            to = classes.block_starts[code] + row * size
            _copy(block[corner + row], corner, classes.blocks, to, size)


@inlined
def _fill_slots(
    pair: Pair, filled: int, classes: _Classes, first: int, second: int, between: Matrix, left: int
) -> None:
    """Copy out the kernel values of the new slots. `between` starts with the first class."""
    negatives, positives = _size(classes, first), _size(classes, second)
    for slot in range(filled, pair.counts[SIZE]):
        row, kept = pair.rows[slot], pair.kept[slot]
        if row < negatives:
            _copy(classes.blocks, classes.block_starts[first] + row * negatives, kept, 0, negatives)
            _copy(between[row], left, kept, negatives, positives)
        else:
            own = classes.block_starts[second] + (row - negatives) * positives
            _copy(classes.blocks, own, kept, negatives, positives)
            for other in range(negatives):
                kept[other] = between[other, np.uint64(left + row - negatives)]


@compiled
def _solve_pairs(
    block: Matrix,
    classes: _Classes,
    firsts: Indices,
    seconds: Indices,
    problems: Indices,
    top: int,
    left: int,
    costs: Vector,
    start_starts: Indices,
    start_rows: Indices,
    start_coefficients: Vector,
    tolerance: float,
    figures: MatrixOut,
    solved: MaskOut,
    doubted: MaskOut,
) -> tuple[tuple[Indices, Indices, Vector, Vector], int, Indices]:
    """Solve pairs whose first class is among the block's rows, and second among its columns.

    `top` and `left` are where the block begins in `members`. Returns the entries, the pairs'
    rows in all, and their summed counts.
    """
    members, starts = classes.members, classes.starts
    room = largest = 0
    for at in range(len(problems)):
        size = _size(classes, firsts[at]) + _size(classes, seconds[at])
        room, largest = room + size, max(largest, size)
    ends, used = np.zeros(len(problems) + 1, np.int64), np.empty(room + 1, np.int64)
    coefficients, used_scores = np.empty(room + 1), np.empty(room + 1)
    kept, slots = np.empty((largest, largest // 16 * 16 + 24)), np.empty(largest, np.int64)
    rows, counts, totals = np.empty(largest, np.int64), np.empty(4, np.int64), np.zeros(4, np.int64)
    filled = 0
    for at in range(len(problems)):
        first, second, problem = firsts[at], seconds[at], problems[at]
        negatives = _size(classes, first)
        size = negatives + _size(classes, second)
        own = np.zeros((5, size))
        signs, beta, sums = own[0], own[2], own[3]
        pair = Pair(signs, own[1], beta, sums, own[4], kept, slots, counts, figures[problem])
        for place in range(size):
            positive = place >= negatives
            row = members[place + (starts[second] - negatives if positive else starts[first])]
            rows[place], signs[place], pair.costs[place] = row, 2.0 * positive - 1, costs[row]
        for entry in range(start_starts[problem], start_starts[problem + 1]):
            value = start_coefficients[entry]
            beta[classes.places[start_rows[entry]] + negatives * (value > 0)] = value
        counts.fill(0)
        choose_first(pair)
        between, verdict, goal, known = block[starts[first] - top :], GOING, FIRST_GOAL, 0
        while verdict == GOING:
            _fill_slots(pair, known, classes, first, second, between, starts[second] - left)
            known = counts[SIZE]
            verdict, goal = advance(pair, goal, tolerance, size)
        solved[problem] = verdict == SOLVED
        for kind in range(len(counts)):
            totals[kind] += counts[kind]
        low, high = 0, negatives
        for _ in range(size):  # a merge, which puts the rows in rising order
            takes_low = high == size or (low < negatives and rows[low] < rows[high])
            place = low if takes_low else high
            low, high = low + takes_low, high + (not takes_low)
            used[filled], coefficients[filled] = rows[place], beta[place]
            used_scores[filled] = score = sums[place] + figures[problem, BIAS]
            filled += beta[place] != 0
            if solved[problem] and signs[place] * score < CLEAR_LEAD:
                doubted[rows[place]] = True
        ends[at + 1] = filled
    entries = ends, used[:filled].copy(), coefficients[:filled].copy(), used_scores[:filled].copy()
    return entries, room, totals


@compiled
def _combine_planes(
    points: FlatPoints,
    problems: Indices,
    starts: Indices,
    rows: Indices,
    coefficients: Vector,
    weights: MatrixOut,
) -> None:
    """Write each problem's w = Σ βᵢxᵢ."""
    for at in range(len(problems)):
        plane = np.zeros(points.width + 1)
        for entry in range(starts[at], starts[at + 1]):
            add(points, rows[entry], coefficients[entry], plane)
        _copy(plane, 0, weights[problems[at]], 0, points.width)
