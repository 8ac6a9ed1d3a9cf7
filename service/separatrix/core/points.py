"""Points, one to a row: a dense matrix, or only the entries that are not zero.

Both kinds have `shape`, `len`, `points[rows]` and `@`. The functions here take either kind.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separatrix.core.products import times_columns
from separatrix.native.arrays import Indices, Matrix, Offsets, Vector
from separatrix.native.compiled import compiled
from separatrix.native.threads import cores


@dataclass(frozen=True, eq=False)
class SparsePoints:
    """Compressed sparse rows. Row i's entries run from `starts[i]` to `starts[i + 1]`."""

    values: Vector
    columns: Offsets
    """Rising within a row."""
    starts: Offsets
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.columns.nbytes + self.starts.nbytes

    @property
    def arrays(self) -> tuple[Vector, Offsets, Offsets]:
        return self.values, self.columns, self.starts

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, rows: slice | NDArray[Any]) -> "SparsePoints":
        """The rows of a slice, of a mask or of some indices. Consecutive rows are not copied."""
        if isinstance(rows, slice):
            span = range(len(self))[rows]
            if span.step == 1:
                starts = self.starts[span.start : span.start + len(span) + 1]
                entries = slice(starts[0], starts[-1])
                kept = self.values[entries], self.columns[entries]
                return SparsePoints(*kept, starts - starts[0], self.width)
            rows = np.asarray(span)
        indices = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64, copy=False)
        return SparsePoints(*_take(*self.arrays, np.ascontiguousarray(indices)), self.width)

    def __matmul__(self, factors: NDArray[np.float64]) -> NDArray[np.float64]:
        """The product with a (features,) vector or a (features, n) matrix."""
        count = factors.shape[1] if factors.ndim == 2 else 1
        table, products = np.ascontiguousarray(factors).reshape(-1), np.empty((len(self), count))

        def fill(rows: slice) -> None:
            starts = self.starts[rows.start :]
            times_columns(self.values, self.columns, starts, table, products[rows])

        cores.split(fill, len(self), len(self.values) / len(self.starts) * (0.5 + count / 10))
        return products.reshape(len(self), *factors.shape[1:])

    def __rmatmul__(self, factors: NDArray[np.float64]) -> NDArray[np.float64]:
        """Σ factor · row, for a (rows,) vector or for each row of an (n, rows) matrix."""
        by_row = np.ascontiguousarray(np.atleast_2d(factors).T, np.float64)
        sums = _summed_rows(*self.arrays, by_row, self.width)
        return sums.T.reshape(*factors.shape[:-1], self.width)

    __array_ufunc__ = None  # so that NumPy leaves `vector @ points` to this class


Points = Matrix | SparsePoints


def dense(points: Points) -> Matrix:
    """As a matrix, which takes rows × features of memory."""
    return _expand(*points.arrays, points.width) if isinstance(points, SparsePoints) else points


def sparse(points: Points) -> SparsePoints:
    if isinstance(points, SparsePoints):
        return points
    return SparsePoints(*_compress(np.ascontiguousarray(points, np.float64)), points.shape[1])


def n_entries(points: Points) -> int:
    """How many numbers are held."""
    return len(points.values) if isinstance(points, SparsePoints) else points.size


def squared_norms(points: Points) -> Vector:
    """‖x‖² of each row."""
    if isinstance(points, SparsePoints):
        return _squared_norms(points.values, points.starts)
    return np.asarray(np.einsum("ij,ij->i", points, points))


def largest_magnitudes(points: Points) -> Vector:
    """The largest |value| in each column."""
    if not isinstance(points, SparsePoints):
        return np.asarray(np.abs(points).max(axis=0, initial=0))
    largest = np.zeros(points.width)
    np.maximum.at(largest, points.columns, np.abs(points.values))
    return largest


def side_by_side(blocks: Sequence[Points]) -> Points:
    """The blocks' columns, in order. The result is sparse if any block is."""
    if len(blocks) == 1:
        return blocks[0]
    if not any(isinstance(block, SparsePoints) for block in blocks):
        return np.hstack([dense(block) for block in blocks])
    joined = sparse(blocks[0])
    for block in map(sparse, blocks[1:]):
        entries = _join(*joined.arrays, *block.arrays, joined.width)
        joined = SparsePoints(*entries, joined.width + block.width)
    return joined


def stacked(blocks: Sequence[Points]) -> Points:
    """The blocks' rows, in order. The result is sparse if any block is."""
    if not any(isinstance(block, SparsePoints) for block in blocks):
        return np.vstack([dense(block) for block in blocks])
    parts = [sparse(block) for block in blocks]
    lengths = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
    return SparsePoints(
        np.concatenate([part.values for part in parts]),
        np.concatenate([part.columns for part in parts]),
        lengths.cumsum().astype(np.uint32),
        parts[0].width,
    )


def transposed(points: SparsePoints) -> SparsePoints:
    """A row for each column, which lists the rows that have a value there."""
    return SparsePoints(*_transpose(*points.arrays, points.width), len(points))


@compiled
def _take(
    values: Vector, columns: Offsets, starts: Offsets, rows: Indices
) -> tuple[Vector, Offsets, Offsets]:
    new_starts = np.zeros(len(rows) + 1, np.uint32)
    for at in range(len(rows)):
        new_starts[at + 1] = new_starts[at] + starts[rows[at] + 1] - starts[rows[at]]
    new_values, new_columns = np.empty(new_starts[-1]), np.empty(new_starts[-1], np.uint32)
    for at in range(len(rows)):
        source, target = np.uint64(starts[rows[at]]), np.uint64(new_starts[at])
        for step in range(np.uint64(new_starts[at + 1]) - target):
            new_values[target + step] = values[source + step]
            new_columns[target + step] = columns[source + step]
    return new_values, new_columns, new_starts


@compiled
def _summed_rows(
    values: Vector, columns: Offsets, starts: Offsets, factors: Matrix, width: int
) -> Matrix:
    sums = np.zeros((width, factors.shape[1]))
    for row in range(len(factors)):
        for entry in range(starts[row], starts[row + 1]):
            value, column = values[entry], columns[entry]
            for at in range(factors.shape[1]):
                sums[column, at] += value * factors[row, at]
    return sums


@compiled
def _squared_norms(values: Vector, starts: Offsets) -> Vector:
    norms = np.zeros(len(starts) - 1)
    for row in range(len(norms)):
        for entry in range(starts[row], starts[row + 1]):
            norms[row] += values[entry] * values[entry]
    return norms


@compiled
def _expand(values: Vector, columns: Offsets, starts: Offsets, width: int) -> Matrix:
    points = np.zeros((len(starts) - 1, width))
    for row in range(len(points)):
        for entry in range(starts[row], starts[row + 1]):
            points[row, columns[entry]] = values[entry]
    return points


@compiled
def _compress(points: Matrix) -> tuple[Vector, Offsets, Offsets]:
    # Only the part of these that is written ever takes up memory.
    values = np.empty(points.size + 1)
    columns = np.empty(points.size + 1, np.uint32)
    starts = np.zeros(len(points) + 1, np.uint32)
    count = np.uint64(0)
    for row in range(len(points)):
        for column in range(points.shape[1]):
            columns[count] = column
            count += np.uint64(points[row, column] != 0)
        for entry in range(starts[row], np.uint32(count)):
            values[entry] = points[row, columns[entry]]
        starts[row + 1] = count
    return values[:count], columns[:count], starts


@compiled
def _join(
    values: Vector,
    columns: Offsets,
    starts: Offsets,
    more_values: Vector,
    more_columns: Offsets,
    more_starts: Offsets,
    width: int,
) -> tuple[Vector, Offsets, Offsets]:
    size = len(values) + len(more_values)
    new_values, new_columns = np.empty(size), np.empty(size, np.uint32)
    new_starts, count = np.zeros(len(starts), np.uint32), 0
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            new_values[count], new_columns[count] = values[entry], columns[entry]
            count += 1
        for entry in range(more_starts[row], more_starts[row + 1]):
            new_values[count], new_columns[count] = more_values[entry], more_columns[entry] + width
            count += 1
        new_starts[row + 1] = count
    return new_values, new_columns, new_starts


@compiled
def _transpose(
    values: Vector, columns: Offsets, starts: Offsets, width: int
) -> tuple[Vector, Offsets, Offsets]:
    # Counted two places on, so that filling in leaves each column's start in its own place.
    ends = np.zeros(width + 2, np.uint32)
    for column in columns:
        ends[column + 2] += 1
    for column in range(width):
        ends[column + 2] += ends[column + 1]
    new_values, rows = np.empty(len(values)), np.empty(len(values), np.uint32)
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            slot = ends[columns[entry] + 1]
            new_values[slot], rows[slot] = values[entry], row
            ends[columns[entry] + 1] += 1
    return new_values, rows, ends[:-1]
