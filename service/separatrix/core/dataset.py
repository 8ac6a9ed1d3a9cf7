"""What to learn from, and the checks that every form of input passes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from separatrix.core.columns import LARGEST, Encoding, typical
from separatrix.core.points import Points, SparsePoints, dense, side_by_side
from separatrix.core.used_features import UsedFeatures
from separatrix.core.words import Vocabulary
from separatrix.errors import InvalidData
from separatrix.native.arrays import Indices, Mask, Matrix, Vector
from separatrix.native.compiled import compiled

Label = str | bool | int | float


@dataclass(frozen=True, eq=False)
class Dataset:
    points: Points
    """(rows, features): finite float64, C-contiguous or sparse, with missing cells filled in."""
    classes: tuple[Label, ...]
    """The distinct labels, sorted."""
    codes: Indices
    """Each row's position in `classes`."""
    weights: Vector | None = None
    sent_rows: Indices | None = None
    """Each row's index as it was sent, where rows were skipped."""
    feature_names: tuple[str, ...] | None = None
    encoding: Encoding | None = None
    """How a file's columns became features."""
    gaps: Mapping[int, Mask] = field(default_factory=dict)
    """The rows that were filled in, by position in `encoding.columns`."""
    vocabularies: tuple[Vocabulary, ...] = ()
    """One for each of `encoding.words_columns`."""
    ids: list[Label | None] | None = None
    """Each row's cell in the `id_column`, as sent."""
    sent_cells: Mapping[int, Any] = field(default_factory=dict)
    """By position in the file, the Polars series of each column that `points` can't give back."""
    warnings: tuple[str, ...] = ()
    """What reading skipped, filled in or left out."""
    used_features: UsedFeatures | None = None
    """What `points` were narrowed to."""

    @property
    def n_features(self) -> int:
        """Of the caller's points."""
        return self.used_features.n_features if self.used_features else self.points.shape[1]

    def narrowed(self) -> "Dataset":
        """Without the columns that no row uses, if those are most of very many."""
        is_table = self.encoding and self.encoding.columns
        if is_table or not (used := UsedFeatures.of(self.points, len(self.classes))):
            return self
        return replace(self, points=used.narrow(self.points), used_features=used)

    @property
    def sample_weights(self) -> Vector:
        return np.ones(len(self.codes)) if self.weights is None else self.weights

    def as_sent(self, rows: Indices) -> Indices:
        return rows if self.sent_rows is None else self.sent_rows[rows]

    def take(self, rows: Indices) -> "Dataset":
        """Some of the rows, with their features as they are."""
        return replace(
            self,
            points=self.points[rows],
            codes=self.codes[rows],
            weights=None if self.weights is None else self.weights[rows],
            sent_rows=self.as_sent(rows),
            gaps={column: missing[rows] for column, missing in self.gaps.items()},
            ids=self.ids and [self.ids[row] for row in rows.tolist()],
        )

    def split(self, kept: Indices, held_out: Indices) -> tuple["Dataset", Points]:
        """A fold: the rows to train on and the points to test. What fills the missing cells, and
        the vocabularies, come from `kept` alone. Every feature keeps its place."""
        training, testing = self.take(kept), self.points[held_out]
        if not (self.encoding and (self.gaps or self.vocabularies)):
            return training, testing
        parts, tested_parts = self._parts(training.points), self._parts(testing)
        filled, tested = parts[0], tested_parts[0] = dense(parts[0]), dense(tested_parts[0])
        spans, weights = self.encoding.spans, training.sample_weights
        for column, missing in training.gaps.items():
            features = filled[:, spans[column]]
            fill = typical(self.encoding.columns[column], features[~missing], weights[~missing])
            features[missing] = fill
            tested[self.gaps[column][held_out], spans[column]] = fill
        vocabularies = []
        for at, whole in enumerate(self.vocabularies, 1):
            own, parts[at], tested_parts[at] = whole.for_fold(parts[at], tested_parts[at])
            vocabularies.append(own)
        training = replace(training, points=side_by_side(parts), vocabularies=tuple(vocabularies))
        return training, side_by_side(tested_parts)

    def cells_of(self, rows: Indices) -> dict[str, list[Any]]:
        """Those rows' cells as they were sent, in each column that their points can't give back.

        An empty cell is None.
        """
        if not (self.encoding and self.encoding.columns):
            return {}
        columns = (*self.encoding.columns, *self.encoding.ignored_columns)
        names, sent = {column.position: column.name for column in columns}, self.as_sent(rows)
        cells = {names[at]: series.gather(sent).to_list() for at, series in self.sent_cells.items()}
        filled = dense(self._parts(self.points[rows])[0]) if self.gaps else np.empty((0, 0))
        for at, missing in self.gaps.items():
            if (column := self.encoding.columns[at]).kind == "number":
                numbers = filled[:, self.encoding.spans[at].start]
                cells[column.name] = np.where(missing[rows], np.array(None), numbers).tolist()
        return cells

    def _parts(self, points: Points) -> list[Points]:
        """The features of the columns that are not words, and then those of each vocabulary."""
        if not (self.vocabularies and isinstance(points, SparsePoints)):
            return [points]
        widths = [len(vocabulary) for vocabulary in self.vocabularies]
        ends = np.cumsum([0, points.width - sum(widths), *widths]).tolist()
        return [features_between(points, start, stop) for start, stop in pairwise(ends)]


def features_between(points: SparsePoints, start: int, stop: int) -> SparsePoints:
    """The features from `start` up to `stop`."""
    if stop - start == points.width:
        return points
    entries = np.flatnonzero((points.columns >= start) & (points.columns < stop))
    starts = np.searchsorted(entries, points.starts).astype(np.uint32)
    return SparsePoints(
        points.values[entries], points.columns[entries] - start, starts, stop - start
    )


@compiled
def _count_unusable(points: Matrix) -> int:
    cells = points.ravel()
    count = 0
    for at in range(len(cells)):
        count += not abs(cells[at]) <= LARGEST
    return count


def check_points(points: Matrix, place: Callable[[int, int], str]) -> Matrix:
    """Refuse NaN, infinity and magnitudes that would overflow. `place` names a row and feature."""
    if _count_unusable(points):
        row, feature = divmod(int((np.abs(points) <= LARGEST).argmin()), points.shape[1])
        raise unusable_number(points[row, feature], place(row, feature))
    return points


def unusable_number(value: float, place: str) -> InvalidData:
    if np.isfinite(value):
        return InvalidData(
            f"The number at {place} is {value:g}, and the largest magnitude that can be computed "
            f"with is {LARGEST:g}. Correct it, or rescale the column."
        )
    return InvalidData(
        f"The number at {place} is {'NaN' if np.isnan(value) else 'infinity'}, and every number "
        "must be finite. Correct it, or leave the row out."
    )


def check_weights(weights: Vector, rows: int) -> Vector:
    if len(weights) != rows:
        raise InvalidData(
            f"sample_weights has {len(weights):,} numbers for {rows:,} rows. Send one for each row."
        )
    check_points(weights.reshape(-1, 1), lambda row, _: f"sample_weights[{row}]")
    if weights.min() < 0:
        row = (weights < 0).argmax()
        raise InvalidData(f"sample_weights[{row}] is negative. A weight must be 0 or more.")
    if not weights.any():
        raise InvalidData("sample_weights are all zero. Give some rows a positive weight.")
    return weights
