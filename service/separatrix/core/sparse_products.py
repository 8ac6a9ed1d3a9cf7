"""Dot products and distances between two sets of sparse points."""

import numpy as np

from separatrix.native.arrays import MatrixOut, Offsets, Vector
from separatrix.native.compiled import compiled

_CANCELLED = 1e-3
"""A squared distance under this share of the squared lengths has lost digits to the products."""


@compiled
def sparse_products(
    values: Vector,
    columns: Offsets,
    starts: Offsets,
    their_values: Vector,
    their_rows: Offsets,
    their_starts: Offsets,
    products: MatrixOut,
) -> None:
    """Fill in x·z for each point x, and each z of other points that are given transposed."""
    for row in range(len(products)):
        products[row] = 0
        for entry in range(starts[row], starts[row + 1]):
            value, column = values[entry], columns[entry]
            for theirs in range(their_starts[column], their_starts[column + 1]):
                products[row, their_rows[theirs]] += value * their_values[theirs]


@compiled
def to_distances(
    products: MatrixOut,
    norms: Vector,
    their_norms: Vector,
    values: Vector,
    columns: Offsets,
    starts: Offsets,
    their_values: Vector,
    their_columns: Offsets,
    their_starts: Offsets,
) -> None:
    """Turn x·z into ‖x − z‖². Near neighbours are measured afresh, by their differences."""
    for row in range(len(products)):
        for other in range(len(their_starts) - 1):
            both = norms[row] + their_norms[other]
            distance = both - 2 * products[row, other]
            if distance < _CANCELLED * both:
                distance, own, theirs = 0.0, np.int64(starts[row]), np.int64(their_starts[other])
                own_end, their_end = starts[row + 1], their_starts[other + 1]
                while own < own_end or theirs < their_end:
                    column = columns[own] if own < own_end else 2**32
                    their_column = their_columns[theirs] if theirs < their_end else 2**32
                    difference = values[own] if column <= their_column else 0.0
                    difference -= their_values[theirs] if their_column <= column else 0.0
                    distance += difference * difference
                    own += column <= their_column
                    theirs += their_column <= column
            products[row, other] = distance
        products[row, len(their_starts) - 1 :] = 0
