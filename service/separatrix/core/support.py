"""An SVM's support vectors, and their part in each two-class problem."""

import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from separatrix.core.points import Points, SparsePoints, transposed
from separatrix.core.scheme import Scheme
from separatrix.native.arrays import Indices, Offsets, Vector


@dataclass(frozen=True, eq=False)
class SentCells:
    """What a table held for each support vector, beyond what its point tells."""

    ids: list[Any] | None
    """The cells of the `id_column`."""
    columns: dict[str, list[Any]]

    @property
    def nbytes(self) -> int:
        """An estimate, from some cells of each column."""
        columns = [cells for cells in (self.ids, *self.columns.values()) if cells]
        samples = (cells[:: len(cells) // 50 + 1] for cells in columns)
        sizes = (sum(8 + sys.getsizeof(cell) for cell in some) // len(some) for some in samples)
        return sum(size * len(cells) for size, cells in zip(sizes, columns, strict=True))


@dataclass(frozen=True, eq=False)
class Support:
    """Each vector once, in the order of its row; then an entry for each α that is not zero.

    Entries are sorted by problem, and within a problem by vector.
    """

    rows: Indices
    """Indices of the rows as they were sent."""
    points: Points
    """In the caller's units."""
    codes: Indices
    starts: Indices
    """Problem p's entries run from `starts[p]` to `starts[p + 1]`."""
    vectors: Indices
    """Each entry's position in `rows`."""
    coefficients: Vector
    """The dual coefficient yᵢαᵢ."""
    scores: Vector
    """f(xᵢ)"""

    @classmethod
    def from_vectors(
        cls,
        rows: Indices,
        points: Points,
        codes: Indices,
        alphas: SparsePoints,
        scores: Vector,
        scheme: Scheme,
    ) -> "Support":
        """Build from alphas that are laid out as `by_vector` gives them, and a score for each."""
        vectors = np.repeat(np.arange(len(rows)), np.diff(alphas.starts))
        problems = scheme.own_problems[codes[vectors], alphas.columns]
        order = np.argsort(problems, kind="stable")
        starts = np.searchsorted(problems[order], np.arange(scheme.n_problems + 1))
        coefficients = alphas.values * scheme.signs(codes[vectors], problems)
        return cls(rows, points, codes, starts, vectors[order], coefficients[order], scores[order])

    @cached_property
    def problems(self) -> Indices:
        """Each entry's problem."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def entries(self, problem: int) -> slice:
        return slice(self.starts[problem], self.starts[problem + 1])

    def by_vector(self, values: Vector, scheme: Scheme) -> SparsePoints:
        """A value for each entry, laid out as (vectors, the own problems of a vector's class)."""
        order, starts = self.entries_by_vector
        positions = scheme.own_position(self.codes[self.vectors], self.problems).astype(np.uint32)
        return SparsePoints(values[order], positions[order], starts, scheme.own_problems.shape[1])

    @cached_property
    def entries_by_vector(self) -> tuple[Indices, Offsets]:
        """The entries sorted by vector, and where each vector's begin among those."""
        numbers = np.arange(len(self.vectors), dtype=np.float64)
        indices = self.vectors.astype(np.uint32), self.starts.astype(np.uint32)
        by_vector = transposed(SparsePoints(numbers, *indices, len(self.rows)))
        return by_vector.values.astype(np.int64), by_vector.starts
