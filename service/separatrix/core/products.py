"""Products of many rows with many vectors, arranged so that their sums stay in SIMD registers."""

from typing import Any

import numpy as np

from separatrix.native import lanes
from separatrix.native.arrays import (
    Indices,
    Matrix,
    MatrixOut,
    Offsets,
    RealMatrix,
    RealMatrixOut,
    Reals,
    Vector,
)
from separatrix.native.compiled import compiled, inlined

LINE = lanes.LINE_BYTES // 8
"""The float64s in a cache line."""
ROWS_TOGETHER = 48
"""These stay in the cache while all the tiles pass by."""


@compiled
def tile(points: RealMatrix, rows: Indices, width: int) -> tuple[RealMatrix, Reals, float, float]:
    """Transpose the rows in tiles of `width`, so that one load gets a feature of many vectors.

    Returns (tiles × features, width) values, each vector's ‖z‖², the share of the values that are
    not zero, and the largest ‖z‖².
    """
    features = points.shape[1]
    count = (len(rows) + width - 1) // width
    room = np.zeros((count * features + 1) * width, points.dtype)
    skipped = -np.int64(room.ctypes.data) % lanes.LINE_BYTES // points.itemsize
    tiles = room[skipped : skipped + count * features * width].reshape(-1, width)
    norms = np.zeros(count * width, points.dtype)
    filled, longest = 0, 0.0
    for first in range(0, len(rows), LINE):  # a cache line is written in one go
        last, top = min(first + LINE, len(rows)), first // width * features
        for vector in range(first, last):
            norm = 0.0
            for column in range(features):
                norm += points[rows[vector], column] ** 2
                filled += points[rows[vector], column] != 0
            norms[vector], longest = norm, max(longest, norm)
        for column in range(features):
            for lane in range(LINE):
                row, to = rows[min(first + lane, last - 1)], np.uint64(first % width + lane)
                value = points[np.uint64(row), column]
                tiles[np.uint64(top + column), to] = value if first + lane < last else 0
    return tiles, norms, filled / max(len(rows) * features, 1), longest


@compiled
def tiled_products(
    tiles: RealMatrix, size: int, points: RealMatrix, rows: Indices, products: RealMatrixOut
) -> None:
    """x·z as (rows, padded vectors), for the `size` vectors of the tiles.

    Six rows share each load of a panel of vectors. Unlike BLAS it packs nothing, so it is as
    fast on a few dozen rows as on thousands.
    """
    features, width, stride = points.shape[1], tiles.shape[1], products.shape[1]
    panel = lanes.PANEL_BYTES // points.itemsize
    for first in range(0, len(rows), ROWS_TOGETHER):
        last = min(first + ROWS_TOGETHER, len(rows)) - 1
        for vector in range(0, stride, panel):
            corner = vector // width * features * width + vector % width
            for at in range(first, last + 1, 6):
                b, c, d = min(at + 1, last), min(at + 2, last), min(at + 3, last)
                e, f = min(at + 4, last), min(at + 5, last)
                xa, xb, xc = np.uint64(rows[at]), np.uint64(rows[b]), np.uint64(rows[c])
                xd, xe, xf = np.uint64(rows[d]), np.uint64(rows[e]), np.uint64(rows[f])
                sa = sb = sc = sd = se = sf = lanes.zeros_like(lanes.load_panel(tiles, 0))
                for column in range(features if vector < size else 0):
                    z = lanes.load_panel(tiles, corner + column * width)
                    sa, sb = sa + z * points[xa, column], sb + z * points[xb, column]
                    sc, sd = sc + z * points[xc, column], sd + z * points[xd, column]
                    se, sf = se + z * points[xe, column], sf + z * points[xf, column]
                for row, total in ((at, sa), (b, sb), (c, sc), (d, sd), (e, se), (f, sf)):
                    lanes.store(products, row * stride + vector, total)


@inlined
def _one_sum(
    values: Vector, columns: Offsets, starts: Offsets, row: int, table: Vector, stride: int, at: int
) -> float:
    """Σ value · table[column × stride + at], over a sparse row."""
    entry, end, one = np.uint64(starts[row]), np.uint64(starts[row + 1]), np.uint64(1)
    even = odd = 0.0
    while entry + one < end:  # by hand: left to itself, the compiler would use slow gathers
        even += values[entry] * table[np.uint64(columns[entry] * stride + at)]
        odd += values[entry + one] * table[np.uint64(columns[entry + one] * stride + at)]
        entry += one + one
    if entry < end:
        even += values[entry] * table[np.uint64(columns[entry] * stride + at)]
    return even + odd


@inlined
def _line_sums(
    values: Vector, columns: Offsets, starts: Offsets, row: int, table: Vector, stride: int, at: int
) -> Any:
    """`_one_sum` for a cache line of places from `at` on."""
    entry, end, one = np.uint64(starts[row]), np.uint64(starts[row + 1]), np.uint64(1)
    even = odd = lanes.zeros_like(lanes.load_line(table, 0))
    while entry + one < end:
        even = even + lanes.load_line(table, columns[entry] * stride + at) * values[entry]
        odd = odd + lanes.load_line(table, columns[entry + one] * stride + at) * values[entry + one]
        entry += one + one
    if entry < end:
        even = even + lanes.load_line(table, columns[entry] * stride + at) * values[entry]
    return even + odd


@compiled
def times_columns(
    values: Vector, columns: Offsets, starts: Offsets, factors: Vector, products: MatrixOut
) -> None:
    """Sparse rows times a flattened (features, n) matrix, as (rows, n)."""
    count = products.shape[1]
    for row in range(len(products)):
        if count == 1:
            products[row, 0] = _one_sum(values, columns, starts, row, factors, 1, 0)
        elif count < LINE:
            for at in range(count):
                products[row, at] = _one_sum(values, columns, starts, row, factors, count, at)
        else:
            for first in range(0, count, LINE):
                at = min(first, count - LINE)  # the last line overlaps the one before
                sums = _line_sums(values, columns, starts, row, factors, count, at)
                lanes.store(products, row * count + at, sums)


@compiled
def times_planes(
    values: Vector, columns: Offsets, starts: Offsets, planes: Matrix, products: MatrixOut
) -> None:
    """Each of (n, features) planes times sparse rows, as (n, rows)."""
    room = np.empty((planes.shape[1] + 2) * LINE if len(planes) > 2 else 0)
    lines, sums = room[-np.int64(room.ctypes.data) % lanes.LINE_BYTES // 8 :], np.empty(LINE)
    for first in range(0, len(planes), LINE):
        count = min(LINE, len(planes) - first)
        if count <= 2:
            for plane in range(first, first + count):
                own = planes[plane]
                for row in range(len(starts) - 1):
                    products[plane, row] = _one_sum(values, columns, starts, row, own, 1, 0)
            continue
        for column in range(planes.shape[1]):
            for at in range(LINE):
                lines[column * LINE + at] = planes[np.uint64(first + min(at, count - 1)), column]
        for row in range(len(starts) - 1):
            lanes.store(sums, 0, _line_sums(values, columns, starts, row, lines, LINE, 0))
            for at in range(count):
                products[np.uint64(first + at), row] = sums[at]
