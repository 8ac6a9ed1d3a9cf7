"""Sparse points do what the same points do as a matrix."""

import numpy as np
import pytest

from separatrix.core import points as operations
from separatrix.core.points import dense, sparse


@pytest.fixture(params=range(20))
def matrix(request):
    random = np.random.default_rng(request.param)
    shape = random.integers(1, 30, 2)
    return random.normal(size=shape) * (random.random(shape) < random.choice([0, 0.1, 0.5, 1]))


def test_rows_are_taken_as_from_a_matrix(matrix):
    random = np.random.default_rng(0)
    indices, mask = random.integers(len(matrix), size=40), random.random(len(matrix)) < 0.5
    for rows in (indices, indices[:0], mask, slice(1, 9), slice(None, None, 3), slice(50, 60)):
        np.testing.assert_array_equal(dense(sparse(matrix)[rows]), matrix[rows])


def test_products_and_sizes(matrix):
    random, points = np.random.default_rng(0), sparse(matrix)
    right, left = random.normal(size=(matrix.shape[1], 3)), random.normal(size=(3, len(matrix)))
    for found, expected in [
        (points @ right, matrix @ right),
        (points @ right[:, 0], matrix @ right[:, 0]),
        (left @ points, left @ matrix),
        (left[0] @ points, left[0] @ matrix),
        (operations.squared_norms(points), np.square(matrix).sum(axis=1)),
        (operations.largest_magnitudes(points), np.abs(matrix).max(axis=0)),
    ]:
        np.testing.assert_allclose(found, expected, atol=1e-12, strict=True)


def test_joining_and_transposing(matrix):
    blocks = [sparse(matrix), 2 * matrix, sparse(-matrix)]
    whole = [matrix, 2 * matrix, -matrix]
    np.testing.assert_array_equal(dense(operations.side_by_side(blocks)), np.hstack(whole))
    np.testing.assert_array_equal(dense(operations.stacked(blocks)), np.vstack(whole))
    np.testing.assert_array_equal(dense(operations.transposed(blocks[0])), matrix.T)
