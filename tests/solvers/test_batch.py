"""Many classes and wide points: each answer is checked from scratch, and against LIBSVM."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from separatrix.core.dataset import Dataset
from separatrix.core.points import dense, sparse
from separatrix.core.progress import unwatched
from separatrix.core.spec import SvmSpec
from separatrix.errors import IllConditioned, NotSeparable
from separatrix.native.threads import cores
from separatrix.training.train import train, train_path
from tests.samples import fitted

REST = {"multiclass": "one_vs_rest"}
RBF = {"kernel": "rbf", "gamma": 0.05}
POLY = {"kernel": "poly", "gamma": 0.1, "degree": 2, "coef0": 1.0}


def blobs(sizes, features=12, apart=0.6, seed=0):
    random = np.random.default_rng(seed)
    codes = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    points = apart * random.normal(size=(len(sizes), features))[codes]
    return Dataset(points + random.normal(size=points.shape), tuple(range(len(sizes))), codes)


def words(sizes, features=1500, seed=0):
    """Rows of unit length, with a dozen unevenly used columns each; each class prefers some."""
    random = np.random.default_rng(seed)
    codes = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    columns = (features * random.random((len(codes), 12)) ** 3).astype(int)
    columns[:, :3] = (columns[:, :3] // 20 + 37 * codes[:, None]) % features
    points = np.zeros((len(codes), features))
    np.add.at(points, (np.arange(len(codes))[:, None], columns), 1)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return Dataset(sparse(points), tuple(range(len(sizes))), codes)


def with_points(dataset, change):
    """The dataset with `change` applied to its points, which stay dense or sparse."""
    points = change(dense(dataset.points).copy())
    return replace(
        dataset, points=points if isinstance(dataset.points, np.ndarray) else sparse(points)
    )


def near_copies(points):
    """Copies that are exact, and that differ in the fourth digit, whatever their classes."""
    third = len(points) // 3
    wobble = 1 + 1e-4 * np.random.default_rng(1).normal(size=points[:third].shape)
    points[third : 2 * third], points[-20:] = points[:third] * wobble, points[:20]
    return points


def unscaled(points):
    points[:, :3] = np.random.default_rng(1).random((len(points), 3)) * [30, 1e3, 1e4]
    return points


def one_hot(points):
    points[:, :4] = 5 * np.eye(4)[np.arange(len(points)) % 4]
    return points


def weighted(dataset):
    weights = 10 ** np.random.default_rng(1).uniform(-3, 1, len(dataset.codes))
    weights[::11] = 0
    return replace(dataset, weights=weights)


def problems_of(dataset, model):
    """Each problem's kernel matrix, signs, costs and signed alphas, from the model's own parts."""
    points, spec, support = dense(dataset.points), model.spec, model.support
    names = {"linear": (), "rbf": ("gamma",), "poly": ("gamma", "degree", "coef0")}[spec.kernel]
    options = {name: getattr(spec, name) for name in names}
    matrix = pairwise_kernels(points, metric=spec.kernel, **options)
    for problem, (begin, end) in enumerate(pairwise(support.starts)):
        *negatives, positive = model.scheme.classes_of(problem)
        is_in = np.isin(dataset.codes, [*negatives, positive]) if negatives else True
        rows = np.flatnonzero(is_in & (dataset.sample_weights > 0))
        beta = np.zeros(len(points))
        beta[support.rows[support.vectors[begin:end]]] = support.coefficients[begin:end]
        signs = np.where(dataset.codes[rows] == positive, 1.0, -1.0)
        costs = spec.C * dataset.sample_weights[rows]
        yield rows, matrix[np.ix_(rows, rows)], signs, costs, beta[rows]


def assert_optimal(dataset, **settings):
    """Feasible alphas whose dual is within 1e-7 of the primal of what the model predicts."""
    model = fitted(dataset, **({"C": 1.0, "scaling": "none"} | settings))
    scores, total = model.decision.scores(model.narrow(dataset.points)), 0.0
    for problem, (rows, matrix, signs, costs, beta) in enumerate(problems_of(dataset, model)):
        alphas, own = signs * beta, scores[rows, problem]
        assert np.all((alphas >= 0) & (alphas <= costs))
        assert abs(beta.sum()) <= 1e-11 * alphas.sum()
        assert np.ptp(own - matrix @ beta) < 1e-5 + 1e-14 * np.abs(matrix).max() * alphas.sum()
        norm = beta @ matrix @ beta
        primal = norm / 2 + costs @ np.maximum(0, 1 - signs * own)
        round_off = 1e-15 * np.abs(matrix).max() * (alphas @ alphas) + 1e-12 * costs @ (beta != 0)
        assert primal - (alphas.sum() - norm / 2) <= 1e-7 * primal + round_off
        assert model.reports[problem].objective == pytest.approx(primal, rel=1e-7, abs=round_off)
        assert model.reports[problem].separable is (True if (signs * own).min() > 0 else None)
        total += model.reports[problem].objective
    assert model.training.converged
    assert model.training.objective == pytest.approx(total)
    assert model.training.accuracy == np.mean(model.predict(dataset.points).codes == dataset.codes)
    return model


def step_names(model):
    return {step.name for step in model.training.steps}


SMALL_PAIRS = {
    "even": blobs([25] * 6),
    "several groups": blobs([110, 1, 150, 2, 90, 200, 40]),
    "wide": blobs([30] * 4, features=150, apart=0.1),
    "sparse": words([30] * 5),
    "near copies": with_points(blobs([40] * 4), near_copies),
    "weighted": weighted(blobs([40] * 4)),
}
WIDE = {
    "dense": blobs([60] * 8, features=120, apart=0.2),
    "sparse": words([50] * 11),
    "mostly zeros": replace(words([50] * 11), points=dense(words([50] * 11).points)),
    "two classes": words([250, 200]),
    "uneven": words([400, 1, 3, 60]),
    "near copies": with_points(words([100] * 4), near_copies),
    "weighted": weighted(words([80] * 6)),
    "unscaled columns": with_points(words([80] * 3), unscaled),
    "dense with unscaled columns": with_points(blobs([40] * 3, features=120), unscaled),
    "beside categories": with_points(words([80] * 3), one_hot),
    "narrow, with many classes": blobs([5] * 20, features=30, apart=1),
}


@pytest.mark.parametrize("cost", [0.001, 1.0, 300.0])
@pytest.mark.parametrize("kernel", [{}, RBF, POLY], ids=["linear", "rbf", "poly"])
@pytest.mark.parametrize("name", SMALL_PAIRS)
def test_small_pairs_are_solved_together(name, kernel, cost):
    model = assert_optimal(SMALL_PAIRS[name], multiclass="one_vs_one", C=cost, **kernel)
    assert model.training.solver == "smo"
    assert "cvxopt" not in step_names(model)


@pytest.mark.parametrize("cost", [0.001, 1.0, 300.0])
@pytest.mark.parametrize("name", WIDE)
def test_wide_problems_are_solved_by_descent(name, cost):
    model = assert_optimal(WIDE[name], C=cost, **REST)
    if (name, cost) != ("near copies", 300.0):  # which descent may hand over
        assert model.training.solver == "coordinate_descent"


@pytest.mark.parametrize(
    ("dataset", "settings"),
    [
        (blobs([400, 30, 350, 20]), {}),
        (blobs([400, 30, 350, 20]), RBF),
        (weighted(blobs([400, 30, 450], features=130, apart=0.1)), {"C": 0.1}),
        (weighted(blobs([400, 30, 450], features=130, apart=0.1)), RBF | {"gamma": 0.005}),
        (words([400, 30, 350]), {"multiclass": "one_vs_one"}),
        (words([400, 30, 350]), POLY | {"C": 30.0}),
        (blobs([60] * 4), REST),
        (with_points(blobs([40] * 4), unscaled), {}),
    ],
)
def test_large_classes_narrow_points_and_uneven_columns(dataset, settings):
    assert_optimal(dataset, **settings)


def test_descent_screens_two_dense_wide_classes_for_cvxopt():
    model = assert_optimal(blobs([600, 500], features=330, apart=0.05), C=0.01)
    assert model.training.solver == "cvxopt"
    assert "coordinate_descent" in step_names(model)
    assert "newton" not in step_names(model)


@pytest.mark.parametrize("name", ["dense", "sparse"])
def test_what_a_screen_leaves_goes_to_the_two_class_solver(name, monkeypatch):
    monkeypatch.setattr("separatrix.solvers.wide._MOST_ROUNDS", 1)
    model = assert_optimal(WIDE[name], **REST)
    assert "coordinate_descent" in step_names(model)
    assert model.training.solver != "coordinate_descent"


@pytest.mark.parametrize("settings", [{}, RBF, REST])
def test_scores_are_libsvms(settings):
    dataset = WIDE["dense"]
    points, codes = dataset.points, dataset.codes
    options = {"kernel": "linear", "tol": 1e-8, "decision_function_shape": "ovo"} | settings
    if options.pop("multiclass", None):
        models = (SVC(**options).fit(points, codes == code) for code in dataset.classes)
        expected = np.column_stack([model.decision_function(points) for model in models])
    else:
        expected = -SVC(**options).fit(points, codes).decision_function(points)
    model = fitted(dataset, C=1.0, scaling="none", **settings)
    np.testing.assert_allclose(model.decision.scores(points), expected, atol=1e-4)


@pytest.mark.parametrize("multiclass", ["one_vs_one", "one_vs_rest"])
def test_a_hard_margin_is_met_or_refused_with_its_proof(multiclass):
    dataset, settings = words([40] * 4), {"hard_margin": True, "multiclass": multiclass}
    model = fitted(dataset, **settings)
    margins = np.sign(model.support.coefficients) * model.support.scores
    np.testing.assert_allclose(margins, 1, atol=1e-6)
    assert model.training.separable
    first, second = (int(np.argmax(dataset.codes == code)) for code in (1, 3))
    rows = np.where(np.arange(160) == second, first, np.arange(160))
    with pytest.raises(NotSeparable) as refusal:
        fitted(replace(dataset, points=dataset.points[rows]), **settings)
    assert refusal.value.facts["rows"] == sorted([first, second])


@pytest.mark.parametrize(("name", "settings"), [("sparse", REST), ("dense", REST), ("dense", {})])
def test_a_path_is_near_the_exact_fits(name, settings):
    dataset, costs = WIDE[name], [0.01, 1.0, 100.0]
    path = train_path(dataset, SvmSpec(**settings), costs, unwatched)
    for cost, model in zip(costs, path, strict=True):
        exact = train(dataset, SvmSpec(C=cost, **settings))
        found, expected = (each.decision.scores(dataset.points) for each in (model, exact))
        np.testing.assert_allclose(found, expected, atol=0.02)


@pytest.mark.parametrize("settings", [REST, {}, RBF])
def test_the_cores_change_no_digit(settings, monkeypatch):
    dataset, scores = blobs([330, 90, 100, 340, 200, 300], features=110, apart=0.2), []
    for count in (1, 4):
        monkeypatch.setattr(cores, "count", count)
        scores.append(fitted(dataset, C=1.0, **settings).decision.scores(dataset.points))
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize("settings", [REST, RBF])
def test_progress_is_even_and_a_fit_can_be_stopped_anywhere(settings, monkeypatch):
    monkeypatch.setattr(cores, "count", 1)
    dataset, spec, shares = words([100] * 30), SvmSpec(**settings), []
    train(dataset, spec, shares.append)
    rises = np.diff([0, *shares, 1])
    assert rises.min() > -1e-9
    assert rises.max() < 0.15

    def stop_half_way(share):
        if share > 0.5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        train(dataset, spec, stop_half_way)


@pytest.mark.parametrize("settings", [REST, RBF, POLY])
@pytest.mark.parametrize("sizes", [[7, 7], [120, 2, 7, 120], [1, 2, 1, 2]])
@pytest.mark.parametrize("cost", [1e-6, 1e5])
def test_accuracy_is_that_of_predict_where_round_off_decides(sizes, settings, cost):
    for change in (lambda points: 0 * points, lambda points: 1e-8 * points):
        dataset = with_points(words(sizes), change)
        model = fitted(dataset, C=cost, scaling="none", **settings)
        right = model.predict(dataset.points).codes == dataset.codes
        assert model.training.accuracy == right.mean()


def test_a_pair_that_overflows_is_refused_clearly():
    dataset = with_points(blobs([2, 340, 2, 340, 7], 110, apart=0, seed=756), lambda p: 1e150 * p)
    with pytest.raises(IllConditioned):
        fitted(dataset, C=1e5, scaling="none")


def test_a_thousand_classes():
    dataset = blobs([2] * 1000, features=4, apart=30)
    model = fitted(dataset, C=1.0, **RBF)
    assert model.training.converged
    assert not model.reports
    assert len(model.support.starts) == 499_501
    assert model.training.accuracy > 0.99
