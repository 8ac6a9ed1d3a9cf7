"""Wide points, with their columns sorted into the three kinds that descent treats differently.

- An unshared column occurs in one row alone, as most words do. All that it does is add to that
  row's product with itself.
- A heavy column varies far more than the rest, as a price beside words does, and would make every
  step tiny. Its weight is kept as a multiplier u of its own, with the stiffness s in ½su². The bias
  is the first such multiplier: its column is all ones, and its stiffness 0.
- The others are light.
"""

import numpy as np

from separatrix.core.flat import FlatPoints
from separatrix.core.points import Points, SparsePoints, dense
from separatrix.core.products import times_planes
from separatrix.native.arrays import Indices, Mask, Matrix, Offsets, Vector, VectorOut
from separatrix.native.compiled import compiled
from separatrix.native.threads import cores

_MOST_HEAVY = 128
_HEAVY_SHARE = 0.1
"""A column is heavy if its variance is over this share of all the lesser columns' together."""
_SAMPLED_ENTRIES = 50_000
_SAFE_SIZE = 1e100
"""Past this, or under its inverse, variances leave float64's range."""


class WidePoints:
    def __init__(self, points: Points) -> None:
        self._whole, count = FlatPoints.of(points), len(points)
        if len(self._whole.starts):
            points = SparsePoints(*self._whole)
        columns = _heavy_columns(points)
        values = _columns_of(points, columns) if len(columns) else np.empty((count, 0))
        if not 1 / _SAFE_SIZE < np.abs(values).max(initial=0) < _SAFE_SIZE:
            columns = columns[:0]
        self._heavy_columns = columns
        self.light, self.unshared = self._whole, np.zeros(count)
        if isinstance(points, SparsePoints):
            rows, left_out = np.arange(count), np.zeros(points.width, bool)
            left_out[columns] = True
            numbers, width = shared_numbers(self._whole, rows, left_out)
            if len(columns) or width < 0.7 * points.width:
                arrays = renumbered(self._whole, rows, numbers, left_out, self.unshared)
                self.light = frozen(*arrays, width)
        elif len(columns):
            light = points.copy()
            light[:, columns] = 0
            self.light = frozen(light.reshape(-1), *self._whole[1:])
        self.heavy, self.stiffness = np.ones((1, count)), np.zeros(1)
        """(multipliers, rows): after the ones, the heavy columns turned to be uncorrelated, each
        with a mean of 0 and a variance of 1."""
        if len(columns):
            self._mean = values.mean(axis=0)
            values -= self._mean
            axes = np.linalg.eigh(values.T @ values)[1]
            spreads = (values @ axes).std(axis=0)
            spreads = np.maximum(spreads, 1e-8 * spreads.max())
            self._turn = axes / spreads
            self.heavy = np.vstack([self.heavy, (values @ self._turn).T]).copy()
            self.stiffness = np.append(0, spreads**-2.0)

    def products(self, planes: Matrix) -> Matrix:
        """w·x in the light columns as (planes, rows), for planes (w, anything)."""
        light, count = self.light, len(self.unshared)
        sums = np.empty((len(planes), count))
        if len(light.starts):
            times_planes(light.values, light.columns, light.starts, planes, sums)
            return sums
        matrix, weights = light.values.reshape(count, -1), planes[:, :-1]
        cost = light.width * (len(planes) + 8) / 30
        cores.split(lambda at: np.matmul(weights, matrix[at].T, out=sums[:, at]), count, cost)
        return sums

    def weights(self, rows: Indices, beta: Vector, multipliers: Vector) -> tuple[Vector, float]:
        """w in the original columns, and ‖Σ βᵢxᵢ‖². In heavy columns that sum would lose digits."""
        weights = self._whole.combine(rows, beta)[:-1]
        dual_norm = float(weights @ weights)
        if len(self._heavy_columns):
            weights[self._heavy_columns] = self._turn @ multipliers[1:]
        return weights, dual_norm

    def add_heavy(self, multipliers: Vector, sums: Vector) -> float:
        """Add each row's w·x in the heavy columns to its sum. Gives the bias that goes with it."""
        if not len(self._heavy_columns):
            return float(multipliers[0])
        shift = self._mean @ self._turn @ multipliers[1:]
        sums += multipliers[1:] @ self.heavy[1:] + shift
        return float(multipliers[0] - shift)


def frozen(values: Vector, columns: Offsets, starts: Offsets, width: int) -> FlatPoints:
    for array in (values, columns, starts):
        array.flags.writeable = False  # part of the type that compiled code expects
    return FlatPoints(values, columns, starts, width)


def _heavy_columns(points: Points) -> Indices:
    """Judged on evenly spaced rows."""
    if isinstance(points, SparsePoints):
        sample = points[:: len(points.values) // (4 * _SAMPLED_ENTRIES) + 1]
        totals, squares = (
            np.bincount(sample.columns, values, points.width) / len(sample)
            for values in (sample.values, sample.values**2)
        )
        variances = squares - totals**2
    else:
        variances = points[:: min(points.size // _SAMPLED_ENTRIES, len(points) // 32) + 1].var(0)
    most = min(_MOST_HEAVY, len(variances) // 4)
    top = np.argpartition(-variances, most)[:most]
    top = top[np.argsort(-variances[top])]
    lesser = np.delete(variances, top).sum() + np.append(variances[top][:0:-1].cumsum()[::-1], 0)
    is_heavy = (variances[top] > _HEAVY_SHARE * lesser) & (lesser > 0)
    return np.sort(top[: np.flatnonzero(is_heavy).max(initial=-1) + 1])


def _columns_of(points: Points, columns: Indices) -> Matrix:
    if not isinstance(points, SparsePoints):
        return points[:, columns]
    kept = np.flatnonzero(np.isin(points.columns, columns, kind="table"))
    places = np.searchsorted(columns, points.columns[kept]).astype(np.uint32)
    starts = np.searchsorted(kept, points.starts).astype(np.uint32)
    return dense(SparsePoints(points.values[kept], places, starts, len(columns)))


@compiled
def shared_numbers(points: FlatPoints, rows: Indices, left_out: Mask) -> tuple[Offsets, int]:
    """Number from 1 the columns that several of the rows use; the others get 0. And their count."""
    numbers, count = np.zeros(points.width, np.uint32), np.uint32(0)
    for row in rows:
        for entry in range(points.starts[row], points.starts[row + 1]):
            numbers[points.columns[entry]] += 1
    for column in range(len(left_out)):
        numbers[column] *= not left_out[column]
    for column in range(points.width):
        is_shared = np.uint32(numbers[column] > 1)
        count = np.uint32(count + is_shared)
        numbers[column] = count * is_shared
    return numbers, int(count)


@compiled
def renumbered(
    points: FlatPoints, rows: Indices, numbers: Offsets, left_out: Mask, unshared: VectorOut
) -> tuple[Vector, Offsets, Offsets]:
    """The rows in their numbered columns. Adds to `unshared` the others' ‖x‖², unless left out."""
    values, columns, starts, _ = points
    size = 1
    for row in rows:
        size += starts[row + 1] - starts[row]
    new_values, new_columns = np.empty(size), np.empty(size, np.uint32)
    new_starts, filled = np.zeros(len(rows) + 1, np.uint32), np.uint64(0)
    for at in range(len(rows)):
        alone = 0.0
        for entry in range(starts[rows[at]], starts[rows[at] + 1]):
            number, value = numbers[columns[entry]], values[entry]
            new_values[filled], new_columns[filled] = value, number - 1
            filled += np.uint64(number > 0)
            if not (len(left_out) and left_out[columns[entry]]):
                alone += value * value * (number == 0)
        new_starts[at + 1] = filled
        unshared[at] += alone
    return new_values[:filled], new_columns[:filled], new_starts
