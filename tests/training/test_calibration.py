from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.svm import SVC

from separatrix.core.calibration import Calibration
from separatrix.training.platt import fit_sigmoid
from tests.samples import clouds, fitted, labelled


def assert_agrees(prediction):
    probabilities = prediction.probabilities
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert ((probabilities > 0) & (probabilities <= 1)).all()
    assert (probabilities.astype(np.float32).argmax(axis=1) == prediction.codes).all()
    assert (np.diff(np.sort(probabilities)[:, -2:]) > 0).all()


@pytest.mark.parametrize("count", [2, 3, 7])
def test_consistent_odds_give_back_their_probabilities(count):
    shares = np.random.default_rng(count).dirichlet(np.ones(count), 50)
    first, second = np.array(list(combinations(range(count), 2))).T
    log_odds = np.ascontiguousarray(np.log(shares[:, second] / shares[:, first]))
    calibration = Calibration(np.ones(len(first)), np.zeros(len(first)))
    np.testing.assert_allclose(calibration.probabilities(log_odds, shares.argmax(axis=1)), shares)


def test_the_predicted_class_is_levelled_with_those_above_it():
    shares = np.array([0.05, 0.2, 0.6, 0.15])
    first, second = np.triu_indices(4, 1)
    calibration = Calibration(np.zeros(6), np.log(shares[second] / shares[first]))
    found = calibration.probabilities(np.zeros((1, 6)), np.array([0]))
    np.testing.assert_allclose(found, [[0.325, 0.2, 0.325, 0.15]], atol=1e-5)
    assert found[0, 0] > found[0, 2]


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_sigmoid_that_made_the_labels_is_found(unit):
    random = np.random.default_rng(0)
    scores = random.normal(1, 2, 50_000)
    positive = random.logistic(size=len(scores)) < 1.5 * scores - 0.7
    slope, intercept = fit_sigmoid(scores * unit, positive, np.ones(len(scores)))
    assert (slope * unit, intercept) == pytest.approx((1.5, -0.7), abs=0.04)


@pytest.mark.parametrize("scores", [[3, 2, -1, 0], [-1, -1, -1, -1 + 1e-12], [0, 0, 0, 0]])
def test_scores_that_tell_nothing_give_the_base_rate(scores):
    positive = np.array([False, False, True, True])
    assert fit_sigmoid(np.array(scores, float), positive, np.ones(4)) == pytest.approx((0, 0))


@pytest.mark.parametrize("classes", [(0, 1), tuple("abcd")])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"kernel": "rbf", "class_weight": "balanced"},
        {"kernel": "poly", "C": 1e-4},
        {"algorithm": "perceptron", "max_epochs": 20, "history": True},
    ],
)
def test_probabilities_agree_with_the_label_and_move_nothing(classes, settings):
    dataset, queries = clouds(classes=classes), clouds(2000, seed=1).points
    queries[:100] *= 1e6
    plain = fitted(dataset, **settings).predict(queries)
    calibrated = fitted(dataset, **settings, probability=True).predict(queries)
    assert plain.probabilities is None
    np.testing.assert_array_equal(calibrated.scores, plain.scores)
    assert_agrees(calibrated)


@pytest.mark.parametrize("labels", [[-1, -1, 1], [0, 1], [0, 1, 2], [0, 0, 1, 1, 2]])
@pytest.mark.parametrize(
    "settings", [{"C": 10}, {"hard_margin": True}, {"algorithm": "perceptron"}]
)
def test_very_few_rows(labels, settings):
    dataset = labelled([[0, 0], [1, 0], [3, 3], [4, 4], [-5, 6]][: len(labels)], labels)
    model = fitted(dataset, **settings, probability=True)
    prediction = model.predict(dataset.points)
    assert prediction.codes.tolist() == dataset.codes.tolist()
    assert_agrees(prediction)
    assert prediction.probabilities.max() < 0.95
    assert any("could not be held out" in warning for warning in model.warnings)


@pytest.mark.parametrize("count", [2, 5])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_log_loss_is_within_five_percent_of_scikit_learns(count, kernel):
    dataset, test = (clouds(1000, range(count), apart=0.8, seed=seed) for seed in (1, 2))
    ours = fitted(dataset, kernel=kernel, scaling="none", probability=True).predict(test.points)
    peer = CalibratedClassifierCV(SVC(kernel=kernel, gamma="auto")).fit(
        dataset.points, dataset.codes
    )
    theirs = log_loss(test.codes, peer.predict_proba(test.points))
    assert log_loss(test.codes, ours.probabilities) < 1.05 * theirs


def test_a_perceptron_on_huge_points():
    dataset = clouds()
    huge = replace(dataset, points=dataset.points * 1e100)
    model = fitted(huge, algorithm="perceptron", max_epochs=5, probability=True)
    assert_agrees(model.predict(huge.points))


def test_a_model_that_memorises_noise_is_not_confident():
    dataset = clouds(300, apart=0, features=10)
    model = fitted(dataset, kernel="rbf", C=1000, gamma=0.3, probability=True)
    assert model.training.accuracy == 1
    assert model.predict(dataset.points).probabilities.max() < 0.7


def test_rows_of_weight_zero_change_nothing():
    dataset = clouds(200)
    kept, _ = dataset.split(np.arange(150), np.arange(0))
    weighted = replace(dataset, weights=(np.arange(200) < 150) * 1.0)
    first, second = (fitted(rows, probability=True).calibration for rows in (kept, weighted))
    np.testing.assert_allclose(first.slopes, second.slopes, rtol=1e-4)
