"""Kernel values between many points and a set of vectors, without an n×n matrix."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from separatrix.native import lanes
from separatrix.native.arrays import Indices, RealMatrix, RealMatrixOut, Reals, Vector, VectorOut
from separatrix.native.compiled import compiled, inlined
from separatrix.native.threads import cores

# RBF from differences is exact wherever the points lie. From dot products it takes half the work
# and skips zeros, but loses digits as γ‖z‖² grows.
_RBF_BY_DIFFERENCES, _RBF_BY_PRODUCTS, _POLYNOMIAL = range(3)
_SAFE_EXPONENT = 128.0
_FEW_FEATURES = 6
_MANY_FEATURES = 40 * 2**10 // lanes.BYTES
"""With more that are not zero, a tile outgrows the nearest cache, and BLAS is faster."""
_ROWS_IN_CACHE = 64
_ROWS_FOR_BLAS = 256
_LOG2_E = math.log2(math.e)


@dataclass(frozen=True)
class Kernel:
    """exp(−γ‖x − z‖²), or (γ x·z + coef0)^degree."""

    name: Literal["rbf", "poly"]
    gamma: float
    degree: int = 1
    coef0: float = 0.0


LINEAR = Kernel("poly", gamma=1.0)


class Basis:
    """The functions k(z, ·) for some vectors z, in the precision of those vectors."""

    def __init__(self, kernel: Kernel, points: RealMatrix, rows: Indices) -> None:
        self.size = len(rows)
        self._tiles, self._norms, density, longest = _tile(points, rows, lanes.width(points.dtype))
        form = _POLYNOMIAL
        if kernel.name == "rbf":
            pays = points.shape[1] > _FEW_FEATURES and kernel.gamma * longest < _SAFE_EXPONENT
            form = _RBF_BY_PRODUCTS if pays else _RBF_BY_DIFFERENCES
        self._formula = (form, kernel.gamma, kernel.coef0, kernel.degree)
        columns = points.shape[1] * (2 if form == _RBF_BY_DIFFERENCES else density)
        self.row_cost = len(self._norms) * (columns + 20) * points.itemsize / 160
        """Roughly the nanoseconds that one point takes."""
        self._columns: RealMatrix | None = None
        self._rows_together = 1
        if form != _RBF_BY_DIFFERENCES and columns > _MANY_FEATURES and density > 0.3:
            tiles = self._tiles.reshape(-1, points.shape[1], self._tiles.shape[1])
            self._columns = tiles.transpose(1, 0, 2).reshape(points.shape[1], -1)
            self._rows_together = _ROWS_FOR_BLAS // 2

    def values(self, points: RealMatrix, rows: Indices) -> RealMatrix:
        """k(z, x) as (rows, vectors), and then some columns of padding."""
        values = np.empty((len(rows), len(self._norms)), points.dtype)

        def fill(part: slice) -> None:
            self._evaluate(points, rows[part], self._norms[:0], np.empty(0), values[part])

        cores.split(fill, len(rows), self.row_cost, self._rows_together)
        return values

    def sums(self, points: RealMatrix, rows: Indices, coefficients: Vector) -> Vector:
        """Σ coefficient · k(z, x) for each of the rows."""
        padded = np.zeros_like(self._norms)
        padded[: self.size] = coefficients
        sums = np.zeros(len(rows))

        def fill(part: slice) -> None:
            self._evaluate(points, rows[part], padded, sums[part], self._tiles[:0])

        cores.split(fill, len(rows), self.row_cost, self._rows_together)
        return sums

    def _evaluate(
        self, points: RealMatrix, rows: Indices, weights: Reals, sums: Vector, values: RealMatrix
    ) -> None:
        if self._columns is None:
            _evaluate(self._tiles, self._norms, *self._formula, points, rows, weights, sums, values)
            return
        for at in range(0, len(rows), _ROWS_FOR_BLAS):
            part = slice(at, at + _ROWS_FOR_BLAS)
            chosen = points[rows[part]]
            block = np.matmul(chosen, self._columns, out=values[part] if len(values) else None)
            lengths = np.einsum("ij,ij->i", chosen, chosen)
            _finish_block(block, self._norms, lengths, self._tiles.shape[1], *self._formula)
            if not len(values):
                sums[part] = block @ weights


@compiled
def _tile(points: RealMatrix, rows: Indices, width: int) -> tuple[RealMatrix, Reals, float, float]:
    """Transpose the rows in tiles of `width`, so that one load gets a feature of many vectors.

    Returns (tiles × features, width) values, each vector's ‖z‖², the share of the values that are
    not zero, and the largest ‖z‖².
    """
    features = points.shape[1]
    count = (len(rows) + width - 1) // width
    room = np.zeros((count * features + 1) * width, points.dtype)
    skipped = -np.int64(room.ctypes.data) % 64 // points.itemsize  # to the start of a cache line
    tiles = room[skipped : skipped + count * features * width].reshape(-1, width)
    norms = np.zeros(count * width, points.dtype)
    filled, longest = 0, 0.0
    for vector in range(len(rows)):
        tile, lane = divmod(vector, width)
        norm = 0.0
        for column in range(features):
            value = points[rows[vector], column]
            tiles[tile * features + column, lane] = value
            norm += value * value
            filled += value != 0
        norms[vector] = norm
        longest = max(longest, norm)
    return tiles, norms, filled / max(len(rows) * features, 1), longest


@inlined
def _finish(summed: Any, form: int, gamma: float, coef0: float, degree: int) -> Any:
    """Kernel values, from lanes of x·z for a polynomial and of ‖x − z‖² for RBF."""
    if form != _POLYNOMIAL:
        return lanes.exp2(summed * (-gamma * _LOG2_E))
    result = base = summed * gamma + coef0
    for _ in range(degree - 1):
        result = result * base
    return result


@compiled
def _finish_block(
    products: RealMatrixOut,
    norms: Reals,
    lengths: Reals,
    width: int,
    form: int,
    gamma: float,
    coef0: float,
    degree: int,
) -> None:
    for row in range(len(products)):
        for vector in range(0, len(norms), width):
            at = row * len(norms) + vector
            summed = lanes.load(products, at)
            if form == _RBF_BY_PRODUCTS:
                summed = summed * -2.0 + lanes.load(norms, vector) + lengths[row]
            lanes.store(products, at, _finish(summed, form, gamma, coef0, degree))


@compiled
def _evaluate(
    tiles: RealMatrix,
    norms: Reals,
    form: int,
    gamma: float,
    coef0: float,
    degree: int,
    points: RealMatrix,
    rows: Indices,
    coefficients: Reals,
    sums: VectorOut,
    values: RealMatrixOut,
) -> None:
    """Write each kernel value to `values` or, if that is empty, add it to its row's sum."""
    features, width = points.shape[1], tiles.shape[1]
    batch = min(_ROWS_IN_CACHE, len(rows))
    columns = np.empty((batch, features), np.uint32)
    entries = np.empty((batch, features), points.dtype)
    counts = np.empty(batch, np.int64)
    lengths = np.empty(batch, points.dtype)
    for first in range(0, len(rows), _ROWS_IN_CACHE):
        size = min(batch, len(rows) - first)
        for slot in range(0 if form == _RBF_BY_DIFFERENCES else size):
            row, count, length = rows[first + slot], np.uint64(0), 0.0
            for column in range(features):
                columns[slot, count] = column
                count += np.uint64(points[row, column] != 0)
            for entry in range(count):
                entries[slot, entry] = value = points[row, columns[slot, entry]]
                length += value * value
            counts[slot], lengths[slot] = count, length
        for vector in range(0, len(norms), width):
            tile = vector * features
            for slot in range(size):
                summed = lanes.zeros_for(tiles)
                if form == _RBF_BY_DIFFERENCES:
                    row = rows[first + slot]
                    for column in range(features):
                        difference = lanes.load(tiles, tile + column * width) - points[row, column]
                        summed = summed + difference * difference
                else:
                    for entry in range(counts[slot]):
                        feature = lanes.load(tiles, tile + columns[slot, entry] * width)
                        summed = summed + feature * entries[slot, entry]
                if form == _RBF_BY_PRODUCTS:
                    summed = summed * -2.0 + lanes.load(norms, vector) + lengths[slot]
                result = _finish(summed, form, gamma, coef0, degree)
                if len(values):
                    lanes.store(values, (first + slot) * len(norms) + vector, result)
                else:
                    sums[first + slot] += lanes.total(result * lanes.load(coefficients, vector))
