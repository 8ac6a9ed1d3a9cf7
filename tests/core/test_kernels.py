"""The compiled kernels against their definitions."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from separatrix.core.kernels import Kernel, basis_of


def by_definition(kernel, points, vectors):
    if kernel.name == "rbf":
        return np.exp(-kernel.gamma * cdist(points, vectors, "sqeuclidean"))
    return (kernel.gamma * points @ vectors.T + kernel.coef0) ** kernel.degree


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 2e-5), (np.float64, 1e-13)])
@pytest.mark.parametrize("name", ["rbf", "poly"])
@pytest.mark.parametrize(
    ("features", "density", "count"),
    [(1, 1, 1), (3, 1, 65), (20, 1, 33), (300, 0.05, 70), (300, 1, 90)],
)
def test_values_and_sums(dtype, error, name, features, density, count):
    random = np.random.default_rng(features)
    points = random.normal(size=(300, features)) * (random.random((300, features)) < density)
    points = points.astype(dtype)
    kernel = Kernel(name, 0.5 / (features * density), 3, 1.0)
    vectors, rows = random.permutation(300)[:count], random.permutation(300)[:290]
    expected = by_definition(kernel, points[rows].astype(float), points[vectors].astype(float))
    basis, coefficients = basis_of(kernel, points, vectors), random.normal(size=count)
    assert basis.values(points, rows)[:, :count] == pytest.approx(expected, rel=error, abs=error)
    alone = basis.values(points, rows[:1])[:, :count]
    assert alone == pytest.approx(expected[:1], rel=error, abs=error)
    sums = basis.sums(points, rows, coefficients)
    assert sums == pytest.approx(expected @ coefficients, rel=10 * error, abs=10 * error)


def test_one_long_row_is_shared_out_among_many_vectors():
    points, kernel = np.random.default_rng(0).normal(size=(4000, 500)), Kernel("rbf", 0.001)
    values = basis_of(kernel, points, np.arange(4000)).values(points, np.arange(1))[:, :4000]
    assert values == pytest.approx(by_definition(kernel, points[:1], points), rel=1e-13)


def test_the_exponential_keeps_its_digits_until_it_vanishes():
    kernel, points = Kernel("rbf", 1.0), np.append(np.linspace(0, 26, 5000), [27, 1e100])[:, None]
    values = basis_of(kernel, points, np.arange(1)).values(points, np.arange(len(points)))[:, 0]
    assert values[:-2] == pytest.approx(np.exp(-(points[:-2, 0] ** 2)), rel=3e-13, abs=0)
    assert values[[0, -2, -1]].tolist() == [1, 0, 0]


def test_rbf_keeps_its_digits_far_from_the_origin():
    kernel, points = Kernel("rbf", 0.1), np.random.default_rng(0).normal(size=(50, 10)) + 1e9
    values = basis_of(kernel, points, np.arange(50)).values(points, np.arange(50))[:, :50]
    assert values == pytest.approx(by_definition(kernel, points, points), rel=1e-13)
