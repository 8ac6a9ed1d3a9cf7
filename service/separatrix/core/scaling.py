"""Column statistics, and the scaling that is fitted from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatrix.core.spec import ScalingMethod
from separatrix.errors import InvalidData
from separatrix.native.arrays import Matrix, Vector
from separatrix.native.compiled import compiled
from separatrix.native.threads import cores

_SMALLEST_SCALE = 1e-200
"""Weights are divided by the scale, and must not overflow."""


@dataclass(frozen=True, eq=False)
class Scaling:
    """Maps a point x to (x − offset) / scale."""

    offset: Vector
    scale: Vector

    def apply(self, points: Matrix) -> Matrix:
        return points if self._changes_nothing else _scale(points, self.offset, self.scale)

    @cached_property
    def _changes_nothing(self) -> bool:
        return not self.offset.any() and bool(np.all(self.scale == 1))


class ColumnStatistics:
    """A row counts as often as its weight says, so a row of weight zero is left out."""

    def __init__(self, points: Matrix, weights: Vector) -> None:
        self._points, self._weights = points, weights
        reference = points[np.argmax(weights)]  # sums measured from here keep their digits
        parts = np.array(
            cores.split(
                lambda part: _range_and_sum(points[part], weights[part], reference),
                len(points),
                row_cost=points.shape[1] / 2 + 3,
            )
        )
        self.lowest: Vector = parts[:, 0].min(axis=0)
        self.highest: Vector = parts[:, 1].max(axis=0)
        self.mean: Vector = reference + parts[:, 2].sum(axis=0) / weights.sum()

    @cached_property
    def deviation(self) -> Vector:
        # In units of the range, the squares can neither overflow nor vanish.
        unit = np.maximum(self.highest - self.lowest, _SMALLEST_SCALE)
        squares = _summed_squares(self._points, self._weights, self.mean, 1 / unit)
        return np.asarray(unit * np.sqrt(squares / self._weights.sum()))

    def scaling(self, method: ScalingMethod) -> Scaling:
        if method == "none":
            return Scaling(np.zeros_like(self.mean), np.ones_like(self.mean))
        if method == "standard":
            offset, scale = self.mean, self.deviation
        else:
            offset, scale = (self.lowest + self.highest) / 2, (self.highest - self.lowest) / 2
        for column in np.flatnonzero((self.highest > self.lowest) & (scale < _SMALLEST_SCALE)):
            raise InvalidData(
                f"Feature {column} varies by less than {_SMALLEST_SCALE:g}, which is too little "
                "to be scaled. Send it in smaller units."
            )
        return Scaling(offset, np.where(scale > 0, scale, 1.0))

    def centred(self, scaling: Scaling) -> Scaling:
        """The same scaling, with columns that lie far from zero moved to it. Zeros stay zeros."""
        nearest = np.clip(scaling.offset, self.lowest, self.highest)
        far = np.abs(nearest - scaling.offset) > self.highest - self.lowest
        return Scaling(np.where(far, nearest, scaling.offset), scaling.scale)

    def pooled_variance(self, scaling: Scaling) -> float:
        """The variance of all the scaled cells together."""
        means = (self.mean - scaling.offset) / scaling.scale
        return float(np.mean((self.deviation / scaling.scale) ** 2) + means.var())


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
def _summed_squares(points: Matrix, weights: Vector, mean: Vector, factor: Vector) -> Vector:
    total = np.zeros(len(mean))
    for row in range(len(points)):
        weight = weights[row]
        for column in range(len(mean) if weight else 0):
            total[column] += weight * ((points[row, column] - mean[column]) * factor[column]) ** 2
    return total
