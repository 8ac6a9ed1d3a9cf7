"""What to learn from, and the checks that every form of input passes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from separatrix.core.columns import LARGEST, Encoding, typical
from separatrix.core.points import Points, SparsePoints
from separatrix.core.used_features import UsedFeatures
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
    used_features: UsedFeatures | None = None
    """What `points` were narrowed to."""

    @property
    def n_features(self) -> int:
        """Of the caller's points."""
        return self.used_features.n_features if self.used_features else self.points.shape[1]

    def narrowed(self) -> "Dataset":
        """Without the columns that no row uses, if those are most of very many."""
        is_table = self.encoding and self.encoding.columns
        if is_table or not (used := UsedFeatures.of(self.points)):
            return self
        return replace(self, points=used.narrow(self.points), used_features=used)

    @property
    def sample_weights(self) -> Vector:
        return np.ones(len(self.codes)) if self.weights is None else self.weights

    def as_sent(self, rows: Indices) -> Indices:
        return rows if self.sent_rows is None else self.sent_rows[rows]

    def split(self, kept: Indices, held_out: Indices) -> tuple["Dataset", Points]:
        """A fold: the rows to train on and the points to test, filled in from `kept` alone."""
        training = replace(
            self,
            points=self.points[kept],
            codes=self.codes[kept],
            weights=None if self.weights is None else self.weights[kept],
            sent_rows=self.as_sent(kept),
            gaps={column: rows[kept] for column, rows in self.gaps.items()},
        )
        testing = self.points[held_out]
        if self.encoding and self.gaps:
            assert not isinstance(training.points, SparsePoints)
            assert not isinstance(testing, SparsePoints)
            spans, weights = self.encoding.spans, training.sample_weights
            for column, missing in training.gaps.items():
                features = training.points[:, spans[column]]
                fill = typical(self.encoding.columns[column], features[~missing], weights[~missing])
                features[missing] = fill
                testing[self.gaps[column][held_out], spans[column]] = fill
        return training, testing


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
