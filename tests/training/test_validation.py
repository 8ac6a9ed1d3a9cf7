"""Scores on held-out folds, and `kernel: auto`, through a running server."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import make_moons
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.svm import SVC

from separatrix.training.folds import deal
from tests.calls import FOUR_POINTS, noisy, refusal, train
from tests.samples import labelled


def folds_of(data):
    return [(fold.kept, fold.held_out) for fold in deal(labelled(**data), 5, seed=0)]


def moons(rows, seed=0):
    points, labels = make_moons(rows, noise=0.25, random_state=seed)
    return {"points": points.tolist(), "labels": labels.tolist()}


def accuracy_on(client, model, data):
    return client.post(f"/v1/models/{model['id']}/evaluate", json=data).json()["accuracy"]


@pytest.mark.parametrize("classes", [2, 4])
def test_validation_is_what_scikit_learn_predicts_on_the_same_folds(client, classes):
    data = noisy(300, classes=classes)
    model = train(client, data, kernel="rbf", gamma=2, C=30, cross_validate=True)
    peer = SVC(gamma=2, C=30, break_ties=True)
    arguments = peer, np.array(data["points"]), np.array(data["labels"])
    expected = metrics.confusion_matrix(
        data["labels"], cross_val_predict(*arguments, cv=folds_of(data))
    )
    validation = model["validation"]
    assert np.abs(validation["confusion_matrix"] - expected).sum() <= 2
    assert validation["accuracy"] < model["training"]["accuracy"] - 0.05
    evaluated = client.post(f"/v1/models/{model['id']}/evaluate", json=data).json()
    assert validation.keys() - {"folds"} == evaluated.keys() - {"warnings", "model_id"}
    if classes == 2:
        scores = cross_val_predict(*arguments, cv=folds_of(data), method="decision_function")
        auc = metrics.roc_auc_score(data["labels"], scores)
        assert validation["roc_auc"] == pytest.approx(auc, abs=0.002)


@pytest.mark.parametrize(
    "settings",
    [
        {"search": True},
        {"probability": True},
        {"kernel": "auto"},
        {"algorithm": "perceptron", "cross_validate": True},
    ],
)
def test_whatever_runs_folds_has_a_validation_that_is_kept(client, settings):
    model = train(client, noisy(100), **settings)
    assert (model["validation"]["n_points"], model["validation"]["folds"]) == (100, 5)
    assert (model["validation"]["log_loss"] is not None) == ("probability" in settings)
    document = client.get(f"/v1/models/{model['id']}/export").json()
    assert (
        client.post("/v1/models/import", json=document).json()["validation"] == model["validation"]
    )
    assert train(client, noisy(100))["validation"] is None


def test_choosing_among_many_candidates_does_not_flatter_the_validation(client):
    found = []
    for seed in range(12):
        data = noisy(60, features=5, seed=seed) | {"labels": [0, 1] * 30}
        model = train(client, data, kernel="rbf", search=True)
        found.append([model["search"]["best"]["score"], model["validation"]["accuracy"]])
    chosen, validated = np.mean(found, axis=0)
    assert chosen > 0.56
    assert validated == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "roc_auc"])
def test_a_search_maximises_its_metric(client, metric):
    data = noisy(300, classes=4)
    data["labels"] = [int(label == 3) for label in data["labels"]]
    grid = {"C": [0.3, 10], "gamma": [0.1, 5], "metric": metric}
    report = train(client, data, kernel="rbf", scaling="none", search=grid)["search"]
    assert report["metric"] == metric
    assert report["best"]["score"] == max(each["score"] for each in report["candidates"])
    for each in report["candidates"]:
        peer = SVC(C=each["C"], gamma=each["gamma"])
        expected = cross_val_score(
            peer, data["points"], data["labels"], cv=folds_of(data), scoring=metric
        )
        assert each["score"] == pytest.approx(expected.mean(), abs=0.007)


def test_auto_finds_a_curve_and_drops_what_is_hopeless(client):
    model = train(client, moons(1000), kernel="auto")
    settings, report = model["settings"], model["search"]
    best = report["best"]
    assert (settings["kernel"], settings["C"], settings["gamma"]) == (
        "rbf",
        best["C"],
        best["gamma"],
    )
    assert best["score"] == max(each["score"] for each in report["candidates"])
    planes = [each for each in report["candidates"] if each["kernel"] == "linear"]
    assert planes
    assert all(each["folds"] < 5 and each["score"] < best["score"] for each in planes)
    assert accuracy_on(client, model, moons(2000, seed=1)) > 0.93


def test_auto_searches_large_data_on_a_sample_and_keeps_a_plane_that_will_do(client):
    model = train(client, noisy(45_000, features=3), kernel="auto")
    assert model["search"]["n_points"] < 4100
    assert (model["settings"]["kernel"], model["training"]["n_points"]) == ("linear", 45_000)
    held_out = accuracy_on(client, model, noisy(20_000, features=3, seed=1))
    assert model["validation"]["accuracy"] == pytest.approx(held_out, abs=0.015)


@pytest.mark.parametrize("settings", [{"search": True}, {"kernel": "auto"}])
def test_search_and_probabilities_on_very_wide_sparse_points(client, settings):
    def rows(seed):
        """Each class favours 40 of 200 features, which are spread over two million."""
        random = np.random.default_rng(seed)
        for label in np.arange(300) % 5:
            own, noise = 40 * label + random.integers(40, size=2), random.integers(200, size=6)
            yield f"{label} " + " ".join(f"{at * 10_000 + 1}:0.35" for at in np.union1d(own, noise))

    def post(path, seed, **query):
        headers = {"Content-Type": "text/x-libsvm"}
        return client.post(
            path, content="\n".join(rows(seed)), headers=headers, params=query
        ).json()

    model = post("/v1/models", 0, probability=True, **settings)
    is_linear = model["settings"]["kernel"] == "linear"
    assert model["settings"]["multiclass"] == ("one_vs_rest" if is_linear else "one_vs_one")
    held_out = post(f"/v1/models/{model['id']}/evaluate", 1)
    assert held_out["accuracy"] > 2 * held_out["baseline_accuracy"]
    for figure in "accuracy", "log_loss":
        assert model["validation"][figure] == pytest.approx(held_out[figure], abs=0.12)


def test_auto_against_the_rest_tries_only_planes(client):
    model = train(client, noisy(90, classes=3), kernel="auto", multiclass="one_vs_rest")
    assert {each["kernel"] for each in model["search"]["candidates"]} == {"linear"}


@pytest.mark.parametrize(
    ("body", "code", "text"),
    [
        (
            noisy(30, classes=3) | {"search": {"metric": "roc_auc"}},
            "invalid_setting",
            "two classes",
        ),
        (FOUR_POINTS | {"search": {"metric": "f1"}}, "invalid_setting", "search.metric"),
        (FOUR_POINTS | {"kernel": "auto", "degree": 2}, "invalid_setting", "degree"),
        (noisy(2) | {"cross_validate": True}, "invalid_data", "only one"),
    ],
)
def test_refusals(client, body, code, text):
    assert text in refusal(client.post("/v1/models", json=body), 422, code)
