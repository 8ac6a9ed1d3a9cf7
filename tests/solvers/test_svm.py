"""The SVM's solvers, on awkward problems and at the edge of float64."""

import numpy as np
import pytest
from scipy.optimize import linprog, nnls

from separatrix.core.dataset import Dataset
from separatrix.core.kernels import Kernel
from separatrix.core.progress import unwatched
from separatrix.core.spec import SvmSpec
from separatrix.errors import IllConditioned, NotSeparable
from separatrix.solvers.gram import Gram
from separatrix.solvers.trace import Trace
from separatrix.training.fit import fit
from tests.samples import clouds, fitted, labelled
from tests.solvers.problems import alphas_of, awkward_problem, worst_violation

XOR = [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]


def a_plane_separates(points, codes):
    sided = (2 * codes - 1)[:, None] * np.column_stack([points, np.ones(len(points))])
    return linprog(
        np.zeros(sided.shape[1]), -sided, -np.ones(len(sided)), bounds=(None, None)
    ).success


def assert_optimal(dataset, **settings):
    model = fitted(dataset, **settings)
    assert model.training.converged
    assert worst_violation(model, dataset) < 1e-6
    return model


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("seeds", [range(50), range(50, 100), range(100, 150)], ids=str)
def test_awkward_soft_margins_are_optimal(kernel, seeds):
    for seed in seeds:
        dataset, settings = awkward_problem(seed, kernel)
        if "C" in settings:
            assert_optimal(dataset, **settings)


@pytest.mark.parametrize("seed", range(60))
def test_a_hard_margin_is_optimal_or_is_refused_with_a_proof(seed):
    dataset, _ = awkward_problem(seed, "linear")
    if a_plane_separates(dataset.points, dataset.codes):
        assert assert_optimal(dataset, hard_margin=True).training.separable
        return
    with pytest.raises(NotSeparable) as refusal:
        fitted(dataset, hard_margin=True)
    rows = refusal.value.facts["rows"]
    assert len(rows) <= dataset.points.shape[1] + 2
    assert not a_plane_separates(dataset.points[rows], dataset.codes[rows])


@pytest.mark.parametrize("seed", range(5))
def test_a_hard_margin_is_half_the_distance_between_the_hulls(seed):
    dataset = clouds(40, apart=6, seed=seed)
    first, second = (dataset.points[dataset.codes == code] for code in (0, 1))
    differences = (second[:, None] - first).reshape(-1, 3)
    shares, _ = nnls(np.vstack([differences.T, np.ones(len(differences))]), [0, 0, 0, 1])
    distance = np.linalg.norm(shares @ differences / shares.sum())
    margin = fitted(dataset, hard_margin=True).reports[0].margin
    assert margin == pytest.approx(distance / 2, rel=1e-9)


@pytest.mark.parametrize(
    ("points", "labels", "settings", "proof"),
    [
        ([[0], [1], [2], [1]], [0, 0, 0, 1], {"kernel": "rbf"}, [1, 3]),
        ([[1], [3], [-1]], [0, 0, 1], {"kernel": "poly", "degree": 2, "gamma": 1}, [0, 2]),
        (*XOR, {"kernel": "poly", "degree": 1, "coef0": 1}, [0, 1, 2, 3]),
    ],
)
def test_a_kernel_that_cannot_separate_names_the_rows(points, labels, settings, proof):
    with pytest.raises(NotSeparable) as refusal:
        fitted(labelled(points, labels), hard_margin=True, **settings)
    assert refusal.value.facts["rows"] == proof


@pytest.mark.parametrize(
    ("rows", "features", "settings", "solver"),
    [
        (30_000, 5, {}, "cvxopt"),
        (60, 150, {}, "cvxopt"),
        (60, 500, {}, "cvxopt"),
        (60, 500, {"hard_margin": True}, "cvxopt"),
        (300, 400, {"kernel": "rbf"}, "cvxopt"),
        (900, 200, {"kernel": "poly", "coef0": 1}, "cvxopt"),
        (4000, 3, {"kernel": "rbf", "C": 30}, "cvxopt"),
        (4000, 3, {"kernel": "rbf", "gamma": 1e-8}, "cvxopt"),
        (2500, 8, {"kernel": "rbf", "gamma": 3, "C": 10}, "smo"),
    ],
)
def test_each_way_of_solving_is_optimal(rows, features, settings, solver):
    dataset = clouds(rows, features=features, apart=features**-0.5)
    assert assert_optimal(dataset, **settings).training.solver == solver


def test_wide_rows_of_mostly_zeros_are_optimal():
    dataset = clouds(3300, features=1600, apart=0.1)
    dataset.points[np.abs(dataset.points) < 2.5] = 0
    assert_optimal(dataset, C=0.01)


@pytest.mark.parametrize(
    ("features", "gamma", "cost"), [(2, 0.05, 1e-3), (2, 0.2, 1), (5, 0.05, 1e-3)]
)
def test_a_whole_class_may_lie_on_the_margin(features, gamma, cost):
    points = np.random.default_rng(1).normal(size=(4000, features))
    rare_and_random = labelled(points, [0] * 3900 + [1] * 100)
    model = assert_optimal(rare_and_random, kernel="rbf", gamma=gamma, C=cost)
    assert model.training.objective == pytest.approx(2 * 100 * cost)


@pytest.mark.parametrize("kernel", [Kernel("rbf", 0.1), Kernel("poly", 0.5, 3, 1.0)])
def test_a_low_rank_factor_gives_the_kernel_matrix_and_a_high_rank_none(kernel):
    def factor(features):
        gram = Gram(kernel, clouds(600, features=features).points)
        return gram.low_rank_factor(300, Trace(unwatched)), gram.block(np.arange(600))[:, :600]

    found, matrix = factor(2)
    np.testing.assert_allclose(found @ found.T, matrix, atol=1e-13 * matrix.max())
    assert factor(20)[0] is None


@pytest.mark.parametrize("settings", [{}, {"C": 10}, {"hard_margin": True}])
def test_far_from_mirrored_classes_the_nearer_one_wins(settings):
    dataset = labelled([[1, 1], [2, 2], [4, 4], [5, 5]], [0, 0, 1, 1])
    model = fitted(dataset, kernel="rbf", **settings)
    assert model.predict(np.array([[-17.0, -17], [23, 23]])).codes.tolist() == [0, 1]


def test_equal_rows_make_as_few_support_vectors_as_they_can():
    dataset = labelled([[0]] * 5 + [[1]] * 5, [0] * 5 + [1] * 5)
    model = fitted(dataset, kernel="poly", degree=1, gamma=1, C=0.8)
    assert alphas_of(model, dataset) == pytest.approx([0.8, 0.8, 0.4, 0, 0] * 2)


@pytest.mark.parametrize(
    ("dataset", "settings"),
    [
        (labelled(XOR[0] * 5, XOR[1] * 5), {"kernel": "rbf", "gamma": 1e-200, "hard_margin": True}),
        (labelled(*XOR, weights=[1e140] * 4), {"kernel": "rbf", "C": 1e300}),
        (labelled(clouds(apart=0.5).points * 1e6, clouds().codes), {"kernel": "poly", "gamma": 1}),
    ],
)
def test_what_float64_cannot_solve_is_refused(dataset, settings):
    with pytest.raises(IllConditioned):
        fitted(dataset, **settings)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("cost", [1e12, 1e150, 1e300])
def test_a_huge_c_on_separable_classes_gives_the_hard_margin(kernel, cost):
    dataset = clouds(200, apart=5)
    hard = fitted(dataset, kernel=kernel, hard_margin=True)
    soft = assert_optimal(dataset, kernel=kernel, C=cost)
    assert alphas_of(soft, dataset) == pytest.approx(alphas_of(hard, dataset))


@pytest.mark.parametrize("seed", range(4))
def test_wide_rows_with_a_huge_column_are_optimal(seed):
    dataset = clouds(90, features=200, apart=0, seed=seed)
    dataset.points[:, :2] *= 1e8
    assert_optimal(dataset, C=1)


@pytest.mark.parametrize("size", [1e-60, 1e60])
def test_extreme_units_change_nothing(size):
    dataset = clouds(apart=0.5)
    rescaled = fitted(Dataset(dataset.points * size, (0, 1), dataset.codes), C=size**-2)
    expected = fitted(dataset).predict(dataset.points).scores
    assert rescaled.predict(dataset.points * size).scores == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_checkpoint_stops_the_fit(kernel):
    shares = []

    def stop_at_the_fifth(share):
        shares.append(share)
        if len(shares) == 5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        fit(clouds(3000, apart=0.5), SvmSpec(kernel=kernel), stop_at_the_fifth)
    assert len(shares) == 5
    assert shares == sorted(shares)
