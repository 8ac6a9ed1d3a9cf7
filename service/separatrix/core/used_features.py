"""Very wide sparse points, narrowed to the features that the training rows use.

Hashed features may number millions while few occur. A model then lives in the narrow space, so its
time and memory follow the entries. That space has one last column, which is zero in training: it
holds the length of a query's other entries, which is all that an RBF kernel sees of them.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatrix.core.points import Points, SparsePoints, sparse
from separatrix.native.arrays import Indices, Offsets, Vector
from separatrix.native.compiled import compiled

_FEW_FEATURES, _FEW_WEIGHTS = 10_000, 1_000_000
"""A model within both of these is kept whole."""


@dataclass(frozen=True, eq=False)
class UsedFeatures:
    indices: Indices
    """Rising."""
    n_features: int
    """Of the caller's points."""

    @classmethod
    def of(cls, points: Points, n_classes: int) -> "UsedFeatures | None":
        """None unless a model of the points could be large, and most of their columns are empty."""
        if not isinstance(points, SparsePoints):
            return None
        if points.width <= _FEW_FEATURES and math.comb(n_classes, 2) * points.width <= _FEW_WEIGHTS:
            return None
        is_used = np.zeros(points.width, bool)
        is_used[points.columns] = is_used[0] = True  # never none at all
        indices = np.flatnonzero(is_used)
        return cls(indices, points.width) if 2 * len(indices) < points.width else None

    def narrow(self, points: Points) -> SparsePoints:
        entries = _narrow(*sparse(points).arrays, self.indices, *self._directory)
        return SparsePoints(*entries, len(self.indices) + 1)

    @cached_property
    def _directory(self) -> tuple[Indices, int]:
        """Where each span of 2^bits features begins among the used ones; a span has just a few."""
        bits = (self.n_features // len(self.indices)).bit_length()
        counts = np.bincount(self.indices >> bits, minlength=(self.n_features >> bits) + 1)
        return np.append(0, counts.cumsum()), bits

    def widen(self, narrowed: Points) -> SparsePoints:
        """Training rows or weights, by the caller's features. Their last column is zero."""
        values, columns, starts = sparse(narrowed).arrays
        wide_columns = self.indices.take(columns, mode="clip").astype(np.uint32)
        return SparsePoints(values, wide_columns, starts, self.n_features)


@compiled
def _narrow(
    values: Vector, columns: Offsets, starts: Offsets, used: Indices, directory: Indices, bits: int
) -> tuple[Vector, Offsets, Offsets]:
    new_values, new_columns = np.empty(len(values)), np.empty(len(values), np.uint32)
    new_starts, count = np.zeros(len(starts), np.uint32), 0
    for row in range(len(starts) - 1):
        unused = 0.0
        for entry in range(starts[row], starts[row + 1]):
            span = columns[entry] >> bits
            low, size = directory[span], directory[span + 1] - directory[span]
            while size > 1:  # a binary search with no branch to mispredict
                half = size >> 1
                low += half * (used[np.uint64(low + half)] <= columns[entry])
                size -= half
            if size and used[low] == columns[entry]:
                new_values[count], new_columns[count] = values[entry], low
                count += 1
            else:
                unused += values[entry] * values[entry]
        if unused:
            new_values[count], new_columns[count] = np.sqrt(unused), len(used)
            count += 1
        new_starts[row + 1] = count
    return new_values[:count], new_columns[:count], new_starts
