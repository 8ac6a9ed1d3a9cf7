"""The compiled perceptron against the algorithm as a textbook writes it."""

from dataclasses import replace

import numpy as np
import pytest

from separatrix.core.dataset import Dataset
from separatrix.core.points import SparsePoints, sparse
from tests.samples import clouds, fitted, labelled


def whole_numbers(seed, rows=60, sparse=False):
    """Every sum is exact, so a score of exactly 0 is one for both implementations."""
    random = np.random.default_rng(seed)
    points = 1.0 * random.integers(-9, 10, size=(rows, 12 if sparse else 3))
    points *= random.random(points.shape) < (0.15 if sparse else 1)
    codes = points[:, :3].sum(axis=1) + seed % 2 * random.normal(size=rows) * 6 > 0.5
    return Dataset(points, (0, 1), codes.astype(np.int64), random.choice([1.0, 2.0], rows))


def textbook(dataset, epochs):
    """The plane after each visit, and (epoch, row) for each update."""
    padded = np.column_stack([dataset.points, np.ones(len(dataset.codes))])
    plane, planes, updates = np.zeros(padded.shape[1]), [], []
    for epoch in range(1, epochs + 1):
        for row, sign in enumerate(2 * dataset.codes - 1):
            if sign * (padded[row] @ plane) <= 0:
                plane = plane + sign * dataset.weights[row] * padded[row]
                updates.append((epoch, row))
            planes.append(plane)
        if updates[-1][0] < epoch:
            break
    return np.array(planes), updates


def trained(dataset, **settings):
    model = fitted(dataset, algorithm="perceptron", **settings)
    return model, np.append(model.decision.weights, model.decision.biases)


def mistakes(dataset, plane):
    return dataset.weights @ ((dataset.points @ plane[:-1] + plane[-1] > 0) != dataset.codes)


@pytest.fixture(params=[(seed, sparse) for seed in range(4) for sparse in (False, True)], ids=str)
def dataset(request):
    return whole_numbers(request.param[0], sparse=request.param[1])


def test_classic_makes_the_same_updates(dataset):
    planes, updates = textbook(dataset, 90)
    model, plane = trained(dataset, variant="classic", max_epochs=90, history=True)
    assert plane.tolist() == planes[-1].tolist()
    assert list(zip(model.history.epochs, model.history.rows, strict=True)) == updates
    visits = [(epoch - 1) * len(dataset.codes) + row for epoch, row in updates]
    assert np.array_equal(model.history.weights, planes[visits, :-1])
    assert model.training.epochs == len(planes) / len(dataset.codes)
    assert model.training.updates == len(updates)
    assert model.training.converged == (updates[-1][0] < model.training.epochs)


def test_averaged_is_the_mean_over_all_visits(dataset):
    _, plane = trained(dataset, variant="averaged", max_epochs=90, learning_rate=0.3)
    assert plane == pytest.approx(0.3 * textbook(dataset, 90)[0].mean(axis=0))


def test_the_pocket_holds_the_best_plane_seen(dataset):
    planes = np.unique(textbook(dataset, 90)[0], axis=0)
    _, plane = trained(dataset, max_epochs=90)
    assert plane.tolist() in planes.tolist()
    assert mistakes(dataset, plane) == min(mistakes(dataset, seen) for seen in planes)


def test_on_many_rows_the_pocket_is_a_plane_seen_and_beats_the_last():
    dataset = whole_numbers(1, rows=3000)
    planes, _ = textbook(dataset, 20)
    _, plane = trained(dataset, max_epochs=20, shuffle=False)
    assert (planes == plane).all(axis=1).any()
    assert mistakes(dataset, plane) < mistakes(dataset, planes[-1])


def test_a_seed_repeats_a_shuffle():
    planes = [trained(whole_numbers(1), shuffle=True, seed=seed)[1].tolist() for seed in (1, 1, 2)]
    assert planes[0] == planes[1] != planes[2]


@pytest.mark.parametrize(
    ("dataset", "separable"),
    [
        (labelled([[1000], [1000.001]], [0, 1]), True),
        (labelled([[0], [1], [2]], [0, 1, 0]), False),
        (clouds(900, features=160, apart=0), None),
    ],
)
def test_a_run_that_does_not_converge_says_whether_one_could(dataset, separable):
    model, _ = trained(dataset, max_epochs=5)
    assert (model.training.converged, model.training.separable) == (False, separable)
    assert "did not converge in 5 epochs" in model.warnings[0]


def spread_out(dataset, width):
    """The same rows as sparse points, their columns far apart, and those columns."""
    values, columns, starts = sparse(dataset.points).arrays
    stride = width // dataset.points.shape[1]
    points = SparsePoints(values, columns * np.uint32(stride), starts, width)
    return replace(dataset, points=points), stride * np.arange(dataset.points.shape[1])


@pytest.mark.parametrize("variant", ["classic", "averaged", "pocket"])
@pytest.mark.parametrize("width", [12, 600])
def test_sparse_points_give_the_same_plane_and_history(dataset, variant, width):
    settings = {"variant": variant, "max_epochs": 8, "history": True}
    expected, plane = trained(dataset, **settings)
    wide, columns = spread_out(dataset, width)
    model, found = trained(wide, **settings)
    assert found[[*columns, -1]] == pytest.approx(plane)
    assert not np.delete(found[:-1], columns).any()
    assert np.array_equal(model.history.weights[:, columns], expected.history.weights)
    assert model.training.separable == expected.training.separable


@pytest.mark.parametrize("rows", [60, 2100])
def test_the_pocket_is_the_same_when_few_planes_fit_in_memory(rows, monkeypatch):
    dataset = whole_numbers(1, rows, sparse=True)
    _, expected = trained(dataset, max_epochs=30)
    for module in ("epochs", "perceptron"):
        monkeypatch.setattr(f"separatrix.solvers.{module}.MOST_PLANE_CELLS", 40)
    assert trained(dataset, max_epochs=30)[1].tolist() == expected.tolist()


def test_categories_make_the_same_updates():
    random = np.random.default_rng(0)
    points = np.hstack([np.eye(9)[random.integers(9, size=200)][:, 1:] for _ in range(7)])
    dataset = Dataset(points, (0, 1), random.integers(2, size=200), random.choice([1.0, 2.0], 200))
    _, plane = trained(dataset, variant="classic", max_epochs=40)
    assert plane.tolist() == textbook(dataset, 40)[0][-1].tolist()


def test_a_shuffle_visits_each_row_once_and_in_any_order():
    dataset = labelled([[0], [0], [0]], [0, 1, 1], weights=[2.0, 1.0, 1.0])
    model, _ = trained(dataset, shuffle=True, history=True, max_epochs=600)
    history = model.history
    orders = {tuple(history.rows[history.epochs == epoch]) for epoch in range(1, 601)}
    assert all(len(set(order)) == len(order) for order in orders)
    assert {order[0] for order in orders} == {0, 1, 2}
