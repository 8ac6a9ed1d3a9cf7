from dataclasses import replace

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss
from sklearn.svm import SVC

from separatrix.core.calibration import PairSigmoids, leads
from separatrix.core.scheme import TWO_CLASSES, OneVsOne, OneVsRest
from separatrix.training.calibrating import fit_calibration
from tests.calls import train
from tests.samples import clouds, fitted, labelled


def assert_agrees(prediction, class_weights=1):
    probabilities = prediction.probabilities
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert ((probabilities > 0) & (probabilities <= 1)).all()
    merits = probabilities * class_weights
    assert (merits.astype(np.float32).argmax(axis=1) == prediction.codes).all()
    assert (np.diff(np.sort(merits)[:, -2:]) > 0).all()


def calibrated(scores, positive):
    """The probability of the positive class at each score, by a calibration of those scores."""
    evidence, weights = np.array(scores, float)[:, None], np.ones(len(scores))
    calibration = fit_calibration(
        evidence, np.array(positive) * 1, weights, np.ones(2), lambda: None
    )
    codes = (evidence[:, 0] > calibration.threshold) * 1
    return calibration.probabilities(TWO_CLASSES, evidence, codes)[:, 1]


@pytest.mark.parametrize("count", [2, 3, 7])
def test_version_1s_consistent_odds_give_back_their_probabilities(count):
    shares, scheme = np.random.default_rng(count).dirichlet(np.ones(count), 50), OneVsOne(count)
    first, second = scheme.pairs
    log_odds = np.log(shares[:, second] / shares[:, first])
    sigmoids = PairSigmoids(np.ones(len(first)), np.zeros(len(first)))
    np.testing.assert_allclose(sigmoids.probabilities(scheme, log_odds, shares.argmin(1)), shares)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("intercept", [0, -2])
def test_the_sigmoid_that_made_the_labels_is_found(unit, intercept):
    random = np.random.default_rng(0)
    scores = random.normal(1, 2, 50_000)
    log_odds = 1.5 * scores + intercept
    found = calibrated(scores * unit, random.logistic(size=len(scores)) < log_odds)
    np.testing.assert_allclose(found, 1 / (1 + np.exp(-log_odds)), atol=0.025)


@pytest.mark.parametrize("scores", [[3, 2, -1, 0], [-1, -1, -1, -1 + 1e-12], [0, 0, 0, 0]])
def test_scores_that_tell_nothing_give_the_base_rate(scores):
    assert calibrated(scores, [False, False, True, True]) == pytest.approx([0.5] * 4, abs=0.02)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"class_weight": "balanced"},
        {"class_weight": {"1": 40}, "kernel": "rbf", "C": 30},
        {"kernel": "rbf", "C": 1},
        {"algorithm": "perceptron", "max_epochs": 30},
    ],
)
def test_the_probabilities_of_a_rare_class_are_true_whatever_its_weight(client, settings):
    points, labels = make_classification(8000, 8, n_informative=4, weights=[0.95], random_state=1)
    data = {"points": points[:3000].tolist(), "labels": labels[:3000].tolist()}
    model = train(client, data, probability=True, **settings)
    path, body = f"/v1/models/{model['id']}/predict", {"points": points[3000:].tolist()}
    reply = client.post(path, json=body).json()
    scores, probabilities = np.array(reply["scores"]), np.array(reply["probabilities"])

    assert probabilities[:, 1].mean() == pytest.approx(labels[:3000].mean(), rel=0.12)
    assert (np.diff(probabilities[scores.argsort(), 1]) > 0).all()
    assert np.mean(np.abs(probabilities[:, 1] - 0.5) < 1e-3) < 0.002
    stated = model["settings"]["class_weight"]
    weights = {"balanced": 1 / np.bincount(labels[:3000]), "{'1': 40.0}": [1, 40]}.get(
        str(stated), 1
    )
    assert (probabilities * weights).argmax(axis=1).tolist() == reply["labels"]
    assert ((scores > model["threshold"]) * 1).tolist() == reply["labels"]
    assert bool(model["threshold"]) == any("Labels follow" in each for each in model["warnings"])
    if "algorithm" not in settings:
        peer = SVC(kernel=model["settings"]["kernel"], C=model["settings"]["C"])
        peer.class_weight = (
            {1: 40} if isinstance(stated, dict) else stated if stated == "balanced" else None
        )
        peer = CalibratedClassifierCV(peer).fit(points[:3000], labels[:3000])
        theirs = log_loss(labels[3000:], peer.predict_proba(points[3000:]))
        assert log_loss(labels[3000:], probabilities) < 1.05 * theirs


@pytest.mark.parametrize("multiclass", ["one_vs_one", "one_vs_rest"])
@pytest.mark.parametrize("class_weight", ["none", "balanced"])
def test_each_of_several_classes_gets_its_share(multiclass, class_weight):
    shares = [0.6, 0.25, 0.1, 0.05]
    points, labels = make_classification(
        9000, 8, n_informative=5, n_classes=4, weights=shares, flip_y=0, random_state=0
    )
    dataset = labelled(points[:3000], labels[:3000].tolist())
    model = fitted(dataset, multiclass=multiclass, class_weight=class_weight, probability=True)
    prediction, sizes = model.predict(points[3000:]), np.bincount(dataset.codes)
    assert prediction.probabilities.mean(axis=0) == pytest.approx(shares, rel=0.15)
    assert_agrees(prediction, 1 / sizes if class_weight == "balanced" else 1)
    assert (model.predict(points[3000:], top_k=2).ranked[:, 0] == prediction.codes).all()


def test_very_many_classes_share_one_curve():
    random, scheme = np.random.default_rng(0), OneVsRest(210)
    scores = random.normal(size=(2000, 210))
    truth, codes = (3 * scores + random.gumbel(size=scores.shape)).argmax(1), scores.argmax(1)
    evidence = leads(scheme, scores, codes)
    calibration = fit_calibration(evidence, truth, np.ones(2000), np.ones(210), lambda: None)
    assert calibration.slopes == pytest.approx([3] * 210, abs=0.15)


def test_a_plane_with_no_weights_gives_the_base_rate():
    points = np.random.default_rng(0).normal(size=(1000, 3))
    points[:60, 0] += 1
    model = fitted(labelled(points, [1] * 60 + [0] * 940), C=1, probability=True)
    assert model.predict(points).probabilities[:, 1] == pytest.approx([0.06] * 1000, abs=0.003)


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
    found = fitted(dataset, **settings, probability=True).predict(queries)
    assert plain.probabilities is None
    np.testing.assert_array_equal(found.scores, plain.scores)
    assert_agrees(found)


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
