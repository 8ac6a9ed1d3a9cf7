"""Run the classic perceptron, some epochs at a time."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from separatrix.core.flat import FlatPoints, add, score
from separatrix.core.spec import PerceptronSpec
from separatrix.native.arrays import (
    Indices,
    IndicesOut,
    Layout,
    Matrix,
    MatrixOut,
    Vector,
    VectorOut,
)
from separatrix.native.compiled import compiled, inlined

MOST_PLANE_CELLS = 500_000
"""The numbers in the planes that are held at once."""
_VISITS_AT_ONCE, _ENTRIES_AT_ONCE = 520_000, 50_000_000
_FIRST_EPOCHS = 16
_MOST_PADDING = 1.25

Ones = Annotated[NDArray[np.uint16], Layout("uint16", 2)]
"""For points of 0s and 1s, the columns of each row's 1s, padded with the plane's spare place."""


class Epochs(NamedTuple):
    """What happened in some whole epochs. The next ones write over `visits` and `rows`."""

    start: Vector
    """The plane before them."""
    visits: Indices
    """When each update was made, counting every visit to a row since the first epoch."""
    rows: Indices
    lasting: Matrix
    """For a pocket, each epoch's plane that got through the most rows without a mistake."""


class Run:
    """Iterate over it to train. `steps` are yᵢ times the row's weight."""

    def __init__(self, points: FlatPoints, steps: Vector, spec: PerceptronSpec) -> None:
        self.points, self.steps, self.count, self._spec = points, steps, len(steps), spec
        self._with_spare = np.zeros(points.width + 2)
        self.plane = self._with_spare[:-1]
        self.epochs, self.updates, self.converged = 0, 0, False

    @property
    def progress(self) -> float:
        return self.epochs / self._spec.max_epochs

    def __iter__(self) -> Iterator[Epochs]:
        spec, points, order = self._spec, self.points, np.arange(self.count)
        ones, random = _ones(points), np.random.default_rng(spec.seed) if spec.shuffle else None
        kept_width = len(self.plane) if spec.variant == "pocket" else 0
        most = min(_VISITS_AT_ONCE // self.count, _ENTRIES_AT_ONCE // (len(points.values) + 1))
        most = max(1, min(most, MOST_PLANE_CELLS // max(kept_width, 1)))
        visits, rows = np.empty((2, most * self.count), np.int64)
        while self.epochs < spec.max_epochs and not self.converged:
            count = min(spec.max_epochs - self.epochs, self.epochs + _FIRST_EPOCHS, most)
            seeds = random.integers(2**63, size=count) if random else order[:0]
            start, lasting = self.plane.copy(), np.empty((count, kept_width))
            made, count, self.converged = _run_epochs(
                points, ones, self.steps, order, seeds, self._with_spare, lasting, visits, rows
            )
            visits[:made] += self.epochs * self.count
            self.epochs, self.updates = self.epochs + count, self.updates + made
            yield Epochs(start, visits[:made], rows[:made], lasting[:count])

    def replay(self, start: Vector, rows: Indices) -> Matrix:
        """The plane after each of these updates."""
        return _replay(self.points, self.steps, rows, start)


def _ones(points: FlatPoints) -> Ones:
    """Empty unless the rows have about equally many 1s and nothing else, as categories have.

    Every row then takes the same few steps, with no values to read.
    """
    lengths, spare = np.diff(points.starts), points.width + 1
    if len(lengths) and spare < 2**16 and np.all(points.values == 1):
        longest = (int(lengths.max()) + 1) // 2 * 2
        if longest <= _MOST_PADDING * lengths.mean() + 1:
            ones = np.full((len(lengths), longest), spare, np.uint16)
            ones[np.arange(longest) < lengths[:, None]] = points.columns
            return ones
    return np.empty((0, 0), np.uint16)


@inlined
def _score_of_ones(ones: Ones, row: int, plane: Vector) -> float:
    at, one, total, other = np.uint64(0), np.uint64(1), plane[np.uint64(len(plane) - 2)], 0.0
    while at < np.uint64(ones.shape[1]):  # in twos, or the compiler would use slow gathers
        total += plane[ones[np.uint64(row), at]]
        other += plane[ones[np.uint64(row), at + one]]
        at += one + one
    return float(total + other)


@inlined
def _add_ones(ones: Ones, row: int, step: float, plane: VectorOut) -> None:
    at, one, bias = np.uint64(0), np.uint64(1), np.uint64(len(plane) - 2)
    while at < np.uint64(ones.shape[1]):
        plane[ones[np.uint64(row), at]] += step
        plane[ones[np.uint64(row), at + one]] += step
        at += one + one
    plane[bias] += step
    plane[bias + one] = 0


@inlined
def _shuffle(order: IndicesOut, seed: int) -> None:
    """Fisher and Yates's shuffle, drawing from a linear congruential generator's high bits.

    NumPy's shuffle would take as long as the epoch.
    """
    state, half = np.uint64(seed), np.uint64(32)
    for last in range(1, len(order)):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = (state >> half) * np.uint64(last + 1) >> half
        order[np.uint64(last)], order[other] = order[other], order[np.uint64(last)]


@inlined
def _copy(plane: Vector, copy: VectorOut) -> None:
    for column in range(len(copy)):
        copy[column] = plane[column]


@inlined
def _epoch(
    points: FlatPoints,
    ones: Ones | None,
    steps: Vector,
    order: Indices,
    plane: VectorOut,
    lasting: VectorOut,
    places: IndicesOut,
) -> np.uint64:
    """Visit the rows, note the places in the order that made an update, and count those."""
    made, last_mistake, longest = np.uint64(0), 0, -1
    for at in range(len(order)):
        row = order[np.uint64(at)]
        step = steps[np.uint64(row)]
        found = score(points, row, plane) if ones is None else _score_of_ones(ones, row, plane)
        if step * found > 0:
            continue
        if at - last_mistake > longest:
            longest = at - last_mistake
            _copy(plane, lasting)
        if ones is None:
            add(points, row, step, plane)
        else:
            _add_ones(ones, row, step, plane)
        places[made] = last_mistake = at
        made += np.uint64(1)
    if len(order) - last_mistake > longest:
        _copy(plane, lasting)
    return made


@compiled
def _run_epochs(
    points: FlatPoints,
    ones: Ones,
    steps: Vector,
    order: IndicesOut,
    seeds: Indices,
    plane: VectorOut,
    lasting: MatrixOut,
    visits: IndicesOut,
    rows: IndicesOut,
) -> tuple[int, int, bool]:
    """Run an epoch for each row of `lasting`, in a new order if there are `seeds`.

    Returns the numbers of updates and of epochs, and whether the last epoch was clean.
    """
    count, total, epochs = len(steps), 0, len(lasting)
    for epoch in range(epochs):
        if len(seeds):
            _shuffle(order, seeds[epoch])
        if len(ones):
            made = _epoch(points, ones, steps, order, plane, lasting[epoch], visits[total:])
        elif len(points.starts):  # the same call twice, so that each is compiled for its own kind
            made = _epoch(points, None, steps, order, plane, lasting[epoch], visits[total:])
        else:
            made = _epoch(points, None, steps, order, plane, lasting[epoch], visits[total:])
        if not made:
            return total, epoch + 1, True
        for update in range(np.uint64(total), np.uint64(total) + made):
            rows[update] = order[np.uint64(visits[update])]
            visits[update] += epoch * count
        total += int(np.int64(made))
    return total, epochs, False


@compiled
def _replay(points: FlatPoints, steps: Vector, rows: Indices, start: Vector) -> Matrix:
    plane, planes = start.copy(), np.empty((len(rows), len(start)))
    for update in range(len(rows)):
        add(points, rows[update], steps[rows[update]], plane)
        _copy(plane, planes[update])
    return planes
