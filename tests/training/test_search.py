import pickle
import threading
from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from separatrix.errors import InvalidData, InvalidSetting, LimitExceeded, NotSeparable
from separatrix.training.fit import fit
from separatrix.training.folds import deal
from tests.samples import SPEC, clouds, fitted, labelled

XOR = labelled([[0, 0], [2, 2], [0, 2], [2, 0]] * 5, [0, 0, 1, 1] * 5)


def held_out_right(peer, dataset, **params):
    folds = [(fold.kept, fold.held_out) for fold in deal(dataset, 5, seed=0)]
    predicted = cross_val_predict(peer, dataset.points, dataset.codes, cv=folds, params=params)
    return predicted == dataset.codes


@pytest.mark.parametrize("classes", [(0, 1), (0, 1, 2)])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_scores_are_scikit_learns_with_scaling_inside_each_fold(kernel, classes):
    dataset = clouds(150, classes, apart=0.8)
    dataset.points[:] *= [1, 50, 0.01]
    dataset.points[0, 0] = 40  # scaling that saw this row while it was held out would differ
    grid = {"C": [10, 0.1, 1]} | ({} if kernel == "linear" else {"gamma": [0.1, 0.4]})
    report = fitted(dataset, kernel=kernel, scaling="standard", search=grid).search
    assert len(report.candidates) == (3 if kernel == "linear" else 6)
    for candidate in report.candidates:
        peer = SVC(
            kernel=kernel, C=candidate.C, gamma=candidate.gamma or 1, tol=1e-6, break_ties=True
        )
        right = held_out_right(make_pipeline(StandardScaler(), peer), dataset)
        assert candidate.score == pytest.approx(right.mean(), abs=1.1 / 150)


def test_scores_honour_sample_and_class_weights():
    dataset = clouds(200, apart=0.5)
    dataset = replace(dataset, weights=np.random.default_rng(0).uniform(0.1, 3, 200))
    model = fitted(dataset, class_weight={"1": 3}, search={"C": [1]})
    peer = SVC(kernel="linear", class_weight={1: 3})
    right = held_out_right(peer, dataset, sample_weight=dataset.weights)
    expected = np.average(right, weights=dataset.weights * (1 + 2 * dataset.codes))
    assert model.search.best.score == pytest.approx(expected)


def test_balanced_weights_give_no_credit_for_the_larger_class():
    dataset = labelled(np.zeros((50, 1)), [0] * 45 + [1] * 5)
    assert fitted(dataset, search={"C": [1]}).search.best.score == 0.9
    assert fitted(dataset, search={"C": [1]}, class_weight="balanced").search.best.score == 0.5


def test_rows_of_weight_zero_change_nothing():
    dataset = clouds(130, apart=0.5)
    dataset.points[100:] *= 1000
    kept, _ = dataset.split(np.arange(100), np.arange(0))
    weighted = replace(dataset, weights=(np.arange(130) < 100) * 1.0)
    first, second = (fitted(rows, kernel="rbf", search=True).search for rows in (kept, weighted))
    assert first == second


@pytest.mark.parametrize("search", [True, {"C": [0.5, 5], "gamma": [0.1, 1], "folds": 3}])
def test_the_model_is_the_winner_trained_on_every_row(search):
    dataset = clouds(apart=0.7)
    model = fitted(dataset, kernel="rbf", search=search)
    best = model.search.best
    assert best.score == max(candidate.score for candidate in model.search.candidates)
    assert (model.spec.C, model.spec.gamma, model.spec.scaling) == (best.C, best.gamma, "auto")
    assert SPEC.validate_python(model.spec.model_dump()) == model.spec
    plain = fitted(dataset, kernel="rbf", C=best.C, gamma=best.gamma, scaling="auto")
    np.testing.assert_array_equal(*(each.predict(dataset.points).scores for each in (model, plain)))


def test_gamma_scale_is_resolved():
    dataset = clouds()
    report = fitted(dataset, kernel="rbf", scaling="none", search={"gamma": ["scale"]}).search
    assert report.best.gamma == pytest.approx(1 / (3 * dataset.points.var()))


def test_ties_go_to_the_simplest_model():
    grid = {"C": [100, 10, 10], "gamma": [0.2, 0.1]}
    report = fitted(clouds(apart=20), kernel="rbf", search=grid).search
    found = [(each.C, each.gamma, each.score) for each in report.candidates]
    assert found == [(10, 0.1, 1), (10, 0.2, 1), (100, 0.1, 1), (100, 0.2, 1)]
    assert report.best == report.candidates[0]


@pytest.mark.parametrize(("fixed", "varied"), [("C", "gamma"), ("gamma", "C")])
def test_a_value_beside_the_search_is_held(fixed, varied):
    report = fitted(clouds(), kernel="rbf", search=True, **{fixed: 0.7}).search
    assert {getattr(candidate, fixed) for candidate in report.candidates} == {0.7}
    assert len({getattr(candidate, varied) for candidate in report.candidates}) == 5


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("unit", [1e-5, 1e5])
def test_the_default_grid_follows_the_units(kernel, unit):
    dataset = clouds(apart=1)
    usual, other = (
        fitted(rows, kernel=kernel, scaling="none", search=True).search.best.score
        for rows in (dataset, replace(dataset, points=dataset.points * unit))
    )
    assert other == pytest.approx(usual, abs=0.01)


def test_a_candidate_that_cannot_be_trained_scores_null():
    grid = {"gamma": [1, 1e300]}  # the second overflows
    model = fitted(XOR, kernel="poly", degree=2, hard_margin=True, search=grid)
    assert [(each.C, each.score) for each in model.search.candidates] == [(None, 1), (None, None)]
    assert (model.spec.C, model.spec.gamma) == (None, 1)


def test_with_no_candidate_left_the_failure_is_the_answer():
    with pytest.raises(NotSeparable) as refusal:
        fitted(XOR, hard_margin=True, search=True)
    assert refusal.value.facts["rows"]


def test_classes_with_fewer_rows_than_folds():
    dataset = labelled([[0], [0.1], [5], [5.1], [9]], ["a", "a", "b", "b", "rare"])
    model = fitted(dataset, search={"C": [100], "folds": 10})
    assert (model.search.folds, model.search.best.score) == (4, 1)
    assert "'rare'" in model.warnings[-1]


@pytest.mark.parametrize(
    ("labels", "settings", "error", "text"),
    [
        (["a", "b"], {"search": True}, InvalidData, "'a', 'b'"),
        (["a", "a"], {"search": True}, InvalidData, "class"),
        (["a", "b"] * 3, {"search": True, "class_weight": {"z": 1}}, InvalidSetting, "z"),
        (["a", "b"] * 3, {"search": {"C": list(range(1, 402))}}, LimitExceeded, "401 candidates"),
    ],
)
def test_refusals(labels, settings, error, text):
    with pytest.raises(error, match=text):
        fitted(labelled(np.arange(len(labels))[:, None], labels), **settings)


def test_pieces_can_be_sent_to_another_process():
    lock = threading.Lock()  # makes the checkpoint impossible to pickle

    def spread(function, items):
        return [pickle.loads(pickle.dumps(function))(item) for item in items]

    spec = SPEC.validate_python({"kernel": "rbf", "search": True})
    sent = fit(clouds(), spec, lambda _: lock.locked(), spread=spread)
    assert sent.search == fit(clouds(), spec).search


def test_progress_rises_to_the_end():
    shares = []
    spec = SPEC.validate_python({"search": True, "probability": True})
    fit(clouds(), spec, shares.append)
    assert 0 <= shares[0] < 0.1
    assert max(shares) == shares[-1] == 1


@pytest.mark.parametrize("share", [0.3, 0.95])
def test_the_checkpoint_stops_it(share):
    def checkpoint(done):
        if done > share:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        fit(clouds(), SPEC.validate_python({"search": True, "probability": True}), checkpoint)
