"""Column statistics, and the scaling that is fitted from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatrix.core.points import Points, SparsePoints, dense
from separatrix.core.spec import ScalingMethod
from separatrix.errors import InvalidData
from separatrix.native.arrays import Indices, Mask, Matrix, Offsets, Vector
from separatrix.native.compiled import compiled
from separatrix.native.threads import cores

_SMALLEST_SCALE = 1e-200
"""Weights are divided by the scale, and must not overflow."""
_ROUND_OFF = 2.0**-46
_MANY_COLUMNS, _SPARSE = 10, 0.1
"""Points are mostly zero if so many columns have fewer than this share of their cells filled."""


@dataclass(frozen=True, eq=False)
class Scaling:
    """Maps a point x to (x − offset) / scale."""

    offset: Vector
    scale: Vector

    def apply(self, points: Points) -> Points:
        """Sparse points stay so, unless most of their columns have an offset."""
        if self._changes_nothing:
            return points
        if isinstance(points, SparsePoints) and 2 * len(self._shifted) <= points.width:
            entries = _scale_sparse(*points.arrays, self.offset, self.scale, self._shifted)
            return SparsePoints(*entries, points.width)
        return _scale(dense(points), self.offset, self.scale)

    @cached_property
    def _shifted(self) -> Indices:
        return np.flatnonzero(self.offset)

    @cached_property
    def _changes_nothing(self) -> bool:
        return not self.offset.any() and bool(np.all(self.scale == 1))


class ColumnStatistics:
    """A row counts as often as its weight says, so a row of weight zero is left out."""

    def __init__(self, points: Points, weights: Vector) -> None:
        self._points, self._weights = points, weights
        self.lowest: Vector
        self.highest: Vector
        self.mean: Vector
        heaviest = int(np.argmax(weights))
        reference = dense(points[heaviest : heaviest + 1])[0]  # sums from here keep their digits
        if isinstance(points, SparsePoints):
            self.lowest, self.highest, total, self._weight_of_zeros = _sparse_range_and_sum(
                *points.arrays, weights, reference
            )
            self.mean = reference + total / weights.sum()
            return
        parts = np.array(
            cores.split(
                lambda part: _range_and_sum(points[part], weights[part], reference),
                len(points),
                row_cost=points.shape[1] / 2 + 3,
            )
        )
        self.lowest = parts[:, 0].min(axis=0)
        self.highest = parts[:, 1].max(axis=0)
        self.mean = reference + parts[:, 2].sum(axis=0) / weights.sum()

    @cached_property
    def deviation(self) -> Vector:
        # In units of the range, the squares can neither overflow nor vanish.
        unit = np.maximum(self.highest - self.lowest, _SMALLEST_SCALE)
        if isinstance(points := self._points, SparsePoints):
            squares = _sparse_summed_squares(*points.arrays, self._weights, self.mean, 1 / unit)
            has_zeros = self._weight_of_zeros > 0
            squares[has_zeros] += (
                self._weight_of_zeros[has_zeros] * (self.mean / unit)[has_zeros] ** 2
            )
        else:
            squares = _summed_squares(points, self._weights, self.mean, 1 / unit)
        return np.asarray(unit * np.sqrt(squares / self._weights.sum()))

    def scaling(self, method: ScalingMethod, n_words: int = 0) -> Scaling:
        """Fit a scaling. `auto` leaves the last `n_words` columns as they are."""
        if method == "none":
            return Scaling(np.zeros_like(self.mean), np.ones_like(self.mean))
        if method == "standard":
            offset, scale = self.mean, self.deviation
        elif method == "auto":
            measured, constant = self._kinds(n_words)
            offset = np.where(measured | constant, self.mean, 0.0)
            scale = np.where(measured, self.deviation, 1.0)
        else:
            offset, scale = (self.lowest + self.highest) / 2, (self.highest - self.lowest) / 2
        for column in np.flatnonzero((self.highest > self.lowest) & (scale < _SMALLEST_SCALE)):
            raise InvalidData(
                f"Feature {column} varies by less than {_SMALLEST_SCALE:g}, which is too little "
                "to be scaled. Send it in smaller units."
            )
        return Scaling(offset, np.where(scale > 0, scale, 1.0))

    def _kinds(self, n_words: int) -> tuple[Mask, Mask]:
        """Which columns are measurements, and which are constant to round-off."""
        lowest, highest, mean = self.lowest, self.highest, self.mean
        size = np.maximum(-lowest, highest)
        constant = highest - lowest <= _ROUND_OFF * size
        if (tiny := ~constant & (size <= _ROUND_OFF)).any():
            # What is left of 0.1 + 0.2 − 0.3 has a few bits, and a measurement in tiny units many.
            constant |= tiny & ~(np.frexp([lowest, highest])[0] * 256 % 1).any(axis=0)
        # No other values from 0 to 1 vary as much as 0s and 1s with the same mean.
        flags = (lowest == 0) & (highest == 1)
        flags[flags] = self.deviation[flags] ** 2 > mean[flags] * (1 - mean[flags]) * (1 - 1e-9)
        measured = ~(constant | flags)
        measured[len(measured) - n_words :] = False
        if np.count_nonzero(measured) >= _MANY_COLUMNS:
            filled = 1 - self._share_of_zeros()
            density = filled[measured].mean()
            if density < _SPARSE or (density < 0.5 and size[measured].max() <= 1):
                # Standardising would make the rarest entries the largest.
                measured &= (filled > 0.5) & (self.deviation > 1)
        return measured, constant

    def _share_of_zeros(self) -> Vector:
        points, weights = self._points, self._weights
        if isinstance(points, SparsePoints):
            return np.asarray(self._weight_of_zeros / weights.sum())
        return np.asarray(_weight_of_zeros(points, weights) / weights.sum())

    def variances(self, scaling: Scaling) -> Vector:
        """Of the scaled columns."""
        return np.square(self.deviation / scaling.scale)

    def centred(self, scaling: Scaling) -> Scaling:
        """The same scaling, with columns that lie far from zero moved to it. Zeros stay zeros."""
        nearest = np.clip(scaling.offset, self.lowest, self.highest)
        far = np.abs(nearest - scaling.offset) > self.highest - self.lowest
        return Scaling(np.where(far, nearest, scaling.offset), scaling.scale)

    def keeping_zeros(self, scaling: Scaling) -> Scaling:
        """The same scaling, with no offset in the columns whose range holds zero."""
        holds_zero = (self.lowest <= 0) & (self.highest >= 0)
        return Scaling(np.where(holds_zero, 0.0, scaling.offset), scaling.scale)

    def pooled_variance(self, scaling: Scaling, n_features: int) -> float:
        """The variance of all the scaled cells together. Features past these columns are zero."""
        means = (self.mean - scaling.offset) / scaling.scale
        centre = means.sum() / n_features
        squares = self.variances(scaling).sum() + np.square(means - centre).sum()
        return float((squares + (n_features - len(means)) * centre**2) / n_features)


@compiled
def _scale(points: Matrix, offset: Vector, scale: Vector) -> Matrix:
    scaled = np.empty(points.shape)
    for row in range(len(points)):
        for column in range(len(offset)):
            scaled[row, column] = (points[row, column] - offset[column]) / scale[column]
    return scaled


@compiled
def _range_and_sum(
    points: Matrix, weights: Vector, reference: Vector
) -> tuple[Vector, Vector, Vector]:
    lowest, highest, total = reference.copy(), reference.copy(), np.zeros(len(reference))
    for row in range(len(points)):
        weight = weights[row]
        for column in range(len(reference) if weight else 0):
            value = points[row, column]
            lowest[column] = value if value < lowest[column] else lowest[column]
            highest[column] = value if value > highest[column] else highest[column]
            total[column] += weight * (value - reference[column])
    return lowest, highest, total


@compiled
def _weight_of_zeros(points: Matrix, weights: Vector) -> Vector:
    total = np.zeros(points.shape[1])
    for row in range(len(points)):
        for column in range(len(total)):
            total[column] += weights[row] * (points[row, column] == 0)
    return total


@compiled
def _summed_squares(points: Matrix, weights: Vector, mean: Vector, factor: Vector) -> Vector:
    total = np.zeros(len(mean))
    for row in range(len(points)):
        weight = weights[row]
        for column in range(len(mean) if weight else 0):
            total[column] += weight * ((points[row, column] - mean[column]) * factor[column]) ** 2
    return total


@compiled
def _scale_sparse(
    values: Vector,
    columns: Offsets,
    starts: Offsets,
    offset: Vector,
    scale: Vector,
    shifted: Indices,
) -> tuple[Vector, Offsets, Offsets]:
    """Every row gets an entry in each of the `shifted` columns, which have an offset."""
    size = len(values) + (len(starts) - 1) * len(shifted)
    scaled, new_columns = np.empty(size), np.empty(size, np.uint32)
    new_starts, count = np.zeros(len(starts), np.uint32), 0
    for row in range(len(starts) - 1):
        entry, end, waiting = np.int64(starts[row]), starts[row + 1], 0
        while entry < end or waiting < len(shifted):
            filled = columns[entry] if entry < end else len(scale)
            moved = shifted[waiting] if waiting < len(shifted) else len(scale)
            column, value = min(filled, moved), values[entry] if filled <= moved else 0.0
            scaled[count], new_columns[count] = (value - offset[column]) / scale[column], column
            count += 1
            entry += filled <= moved
            waiting += moved <= filled
        new_starts[row + 1] = count
    return scaled[:count], new_columns[:count], new_starts


@compiled
def _sparse_range_and_sum(
    values: Vector, columns: Offsets, starts: Offsets, weights: Vector, reference: Vector
) -> tuple[Vector, Vector, Vector, Vector]:
    """As `_range_and_sum`, and then the weight of the rows with no entry in each column."""
    lowest, highest, total = reference.copy(), reference.copy(), np.zeros(len(reference))
    absent, whole = np.zeros(len(reference)), 0.0
    for row in range(len(weights)):
        weight = weights[row]
        whole += weight
        for entry in range(starts[row], starts[row + 1] if weight else starts[row]):
            value, column = values[entry], columns[entry]
            lowest[column] = value if value < lowest[column] else lowest[column]
            highest[column] = value if value > highest[column] else highest[column]
            total[column] += weight * (value - reference[column])
            absent[column] -= weight
    for column in range(len(reference)):
        absent[column] += whole
        if absent[column] > 1e-12 * whole:
            lowest[column], highest[column] = min(lowest[column], 0), max(highest[column], 0)
            total[column] -= absent[column] * reference[column]
        else:
            absent[column] = 0
    return lowest, highest, total, absent


@compiled
def _sparse_summed_squares(
    values: Vector, columns: Offsets, starts: Offsets, weights: Vector, mean: Vector, factor: Vector
) -> Vector:
    total = np.zeros(len(mean))
    for row in range(len(weights)):
        for entry in range(starts[row], starts[row + 1] if weights[row] else starts[row]):
            column = columns[entry]
            total[column] += weights[row] * ((values[entry] - mean[column]) * factor[column]) ** 2
    return total
