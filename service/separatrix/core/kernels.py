"""Kernel values between many points and a set of vectors, without an n×n matrix."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from separatrix.core.points import SparsePoints, dense, sparse, squared_norms, transposed
from separatrix.core.products import ROWS_TOGETHER, tile, tiled_products
from separatrix.core.sparse_products import sparse_products, to_distances
from separatrix.native import lanes
from separatrix.native.arrays import Indices, RealMatrix, RealMatrixOut, Reals, Vector, VectorOut
from separatrix.native.compiled import compiled, inlined
from separatrix.native.threads import cores

# RBF from differences is exact wherever the points lie. From dot products it takes half the work
# and skips zeros, but loses digits as γ‖z‖² grows.
_RBF_BY_DIFFERENCES, _RBF_BY_PRODUCTS, _POLYNOMIAL = range(3)
_PLAIN_PRODUCTS = _POLYNOMIAL, 1.0, 0.0, 1
_SAFE_EXPONENT = 128.0
_FEW_FEATURES = 6
_MANY_FEATURES = 40 * 2**10 // lanes.BYTES
"""With more that are not zero, a tile outgrows the nearest cache, so rows must share its loads."""
_ROWS_IN_CACHE = 64
_ROWS_IN_A_BLOCK = 2 * ROWS_TOGETHER
_LOG2_E = math.log2(math.e)
_WORTH_TILING = 0.025
"""The share of sparse points' cells that must be filled for whole tiles to be the faster way."""

KernelPoints = RealMatrix | SparsePoints


@dataclass(frozen=True)
class Kernel:
    """exp(−γ‖x − z‖²), or (γ x·z + coef0)^degree."""

    name: Literal["rbf", "poly"]
    gamma: float
    degree: int = 1
    coef0: float = 0.0


LINEAR = Kernel("poly", gamma=1.0)


class Basis(ABC):
    """The functions k(z, ·) for some vectors z, in the precision of those vectors."""

    size: int
    row_cost: float
    """Roughly the nanoseconds that one point takes."""
    rows_together: int = 1
    """Points are best taken in multiples of this."""
    _norms: NDArray[Any]
    """‖z‖², padded to whole lanes."""

    def values(self, points: KernelPoints, rows: Indices) -> RealMatrix:
        """k(z, x) as (rows, vectors), and then some columns of padding."""
        values = np.empty((len(rows), len(self._norms)), self._norms.dtype)

        def fill(part: slice) -> None:
            self._evaluate(points, rows[part], self._norms[:0], np.empty(0), values[part])

        cores.split(fill, len(rows), self.row_cost, self.rows_together)
        return values

    def sums(self, points: KernelPoints, rows: Indices, coefficients: Vector) -> Vector:
        """Σ coefficient · k(z, x) for each of the rows."""
        padded = np.zeros_like(self._norms)
        padded[: self.size] = coefficients
        sums, no_values = np.zeros(len(rows)), np.empty((0, 0), padded.dtype)

        def fill(part: slice) -> None:
            self._evaluate(points, rows[part], padded, sums[part], no_values)

        cores.split(fill, len(rows), self.row_cost, self.rows_together)
        return sums

    @abstractmethod
    def _evaluate(
        self, points: Any, rows: Indices, weights: Reals, sums: Vector, values: Any
    ) -> None:
        """Write each kernel value to `values` or, if that is empty, its weighted sum to `sums`."""


def basis_of(kernel: Kernel, points: KernelPoints, rows: Indices) -> Basis:
    """The basis of `points[rows]`. It takes dense and sparse points alike."""
    if not isinstance(points, SparsePoints):
        return _TiledBasis(kernel, points, rows)
    vectors = points[rows]
    if len(vectors.values) < _WORTH_TILING * len(rows) * points.width:
        return _IndexedBasis(kernel, vectors)
    return _TiledBasis(kernel, dense(vectors), np.arange(len(rows)))


class _TiledBasis(Basis):
    """Whole vectors, side by side in SIMD lanes."""

    def __init__(self, kernel: Kernel, points: RealMatrix, rows: Indices) -> None:
        self.size = len(rows)
        self._tiles, self._norms, density, longest = tile(points, rows, lanes.width(points.dtype))
        form = _POLYNOMIAL
        if kernel.name == "rbf":
            pays = points.shape[1] > _FEW_FEATURES and kernel.gamma * longest < _SAFE_EXPONENT
            form = _RBF_BY_PRODUCTS if pays else _RBF_BY_DIFFERENCES
        self._formula = (form, kernel.gamma, kernel.coef0, kernel.degree)
        columns = points.shape[1] * (2 if form == _RBF_BY_DIFFERENCES else density)
        self.row_cost = len(self._norms) * (columns + 20) * points.itemsize / 160
        self._is_long = form != _RBF_BY_DIFFERENCES and columns > _MANY_FEATURES and density > 0.3
        if self._is_long:
            self.rows_together = ROWS_TOGETHER
            self.row_cost = len(self._norms) * (points.shape[1] + 40) * points.itemsize / 320

    def _evaluate(
        self, points: KernelPoints, rows: Indices, weights: Reals, sums: Vector, values: RealMatrix
    ) -> None:
        if not (self._is_long or isinstance(points, SparsePoints)):
            _evaluate(self._tiles, self._norms, *self._formula, points, rows, weights, sums, values)
            return
        for at in range(0, len(rows), _ROWS_IN_A_BLOCK):
            part = slice(at, at + _ROWS_IN_A_BLOCK)
            if isinstance(points, SparsePoints):
                chosen = dense(points[rows[part]]).astype(self._norms.dtype, copy=False)
                self._evaluate(chosen, np.arange(len(chosen)), weights, sums[part], values[part])
                continue
            shape = len(rows[part]), len(self._norms)
            block = values[part] if len(values) else np.empty(shape, points.dtype)
            if len(rows) == 1:
                self._evaluate_one(points, rows, block)
            else:
                self._evaluate_many(points, rows[part], block)
            if not len(values):
                sums[part] = block @ weights

    def _evaluate_many(self, points: RealMatrix, rows: Indices, values: RealMatrix) -> None:
        tiled_products(self._tiles, self.size, points, rows, values)
        if self._formula != _PLAIN_PRODUCTS:
            lengths = _squared_lengths(points, rows)
            _finish_block(values, self._norms, lengths, self._tiles.shape[1], *self._formula)

    def _evaluate_one(self, points: RealMatrix, row: Indices, values: RealMatrix) -> None:
        """One row only waits for memory, so it skips its zeros, and the cores share the tiles."""
        features, width = points.shape[1], self._tiles.shape[1]

        def fill(part: slice) -> None:
            tiles = self._tiles[part.start * features : part.stop * features]
            span = slice(part.start * width, part.stop * width)
            given = self._norms[span], *self._formula, points, row
            _evaluate(tiles, *given, self._norms[:0], np.empty(0), values[:, span])

        cores.split(fill, len(self._norms) // width, features * lanes.BYTES / 30)


class _IndexedBasis(Basis):
    """Sparse vectors, indexed by feature: a point meets only those that share a feature with it."""

    def __init__(self, kernel: Kernel, vectors: SparsePoints) -> None:
        self.size, self._vectors, self._by_feature = len(vectors), vectors, transposed(vectors)
        self._lanes = lanes.width(vectors.values.dtype)
        self._norms = np.append(squared_norms(vectors), np.zeros(-self.size % self._lanes))
        form = _RBF_BY_PRODUCTS if kernel.name == "rbf" else _POLYNOMIAL
        self._formula = (form, kernel.gamma, kernel.coef0, kernel.degree)
        self._may_cancel = (
            kernel.name == "rbf" and kernel.gamma * self._norms.max() > _SAFE_EXPONENT
        )
        shared = np.square(np.diff(self._by_feature.starts), dtype=float).sum() / self.size
        self.row_cost = len(self._norms) + shared

    def _evaluate(
        self, points: Any, rows: Indices, weights: Reals, sums: Vector, values: Any
    ) -> None:
        for at in range(0, len(rows), _ROWS_IN_CACHE):
            part = slice(at, at + _ROWS_IN_CACHE)
            chosen = sparse(points[rows[part]])
            block = values[part] if len(values) else np.empty((len(chosen), len(self._norms)))
            sparse_products(*chosen.arrays, *self._by_feature.arrays, block)
            lengths, form = squared_norms(chosen), self._formula[0]
            if self._may_cancel:
                to_distances(block, lengths, self._norms, *chosen.arrays, *self._vectors.arrays)
                form = _RBF_BY_DIFFERENCES
            _finish_block(block, self._norms, lengths, self._lanes, form, *self._formula[1:])
            if not len(values):
                sums[part] = block @ weights


@compiled
def _squared_lengths(points: RealMatrix, rows: Indices) -> Reals:
    lengths = np.empty(len(rows), points.dtype)
    for at in range(len(rows)):
        total = 0.0
        for column in range(points.shape[1]):
            total += points[rows[at], column] ** 2
        lengths[at] = total
    return lengths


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
