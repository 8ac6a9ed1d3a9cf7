"""Results on public data: those that LIBSVM's authors and users published, and a few more."""

import numpy as np
import pytest

LIBSVM = {"Content-Type": "text/x-libsvm"}
CSV = {"Content-Type": "text/csv"}


@pytest.fixture
def train_on(client, data_dir):
    def train(name, headers=LIBSVM, **settings):
        content = (data_dir / name).read_bytes()
        reply = client.post("/v1/models", content=content, headers=headers, params=settings)
        assert reply.status_code == 201, reply.text
        assert reply.json()["training"]["converged"]
        return reply.json()

    return train


def alphas(client, model):
    reply = client.get(f"/v1/models/{model['id']}/support-vectors", params={"limit": 100_000})
    return [vector["alpha"] for vector in reply.json()["items"]]


def test_heart_scale(client, train_on):
    model = train_on("heart_scale", kernel="rbf", gamma=1 / 13)
    assert model["training"]["objective"] == pytest.approx(100.877292, abs=1e-6)
    assert model["bias"] == pytest.approx(-0.424508, abs=1e-6)
    assert model["n_support"] == 132
    assert alphas(client, model).count(1) == 107


@pytest.mark.parametrize(
    ("name", "settings", "objective", "right"),
    [
        ("svmguide1", {"gamma": 0.25}, 1061.528967, [2677]),
        ("svmguide1", {"scaling": "range", "C": 2, "gamma": 2}, 595.595659, [3875]),
        ("svmguide1", {}, None, [3872]),
        ("svmguide3", {"scaling": "range", "C": 128, "gamma": 0.125}, 36408.7968, [36]),
        ("a1a", {"gamma": 1 / 119}, 673.031411, [25874, 25875, 25876]),
    ],
)
def test_rbf_on_held_out_rows(client, data_dir, train_on, name, settings, objective, right):
    model = train_on(name, kernel="rbf", **settings)
    if objective:  # LIBSVM keeps its kernel values in float32
        assert model["training"]["objective"] == pytest.approx(objective, rel=1e-6)
    held_out = (data_dir / f"{name}.t").read_bytes()
    reply = client.post(f"/v1/models/{model['id']}/evaluate", content=held_out, headers=LIBSVM)
    assert np.trace(reply.json()["confusion_matrix"]) in right


def test_a1a_has_the_published_number_of_support_vectors(train_on):
    assert train_on("a1a", kernel="rbf", gamma=1 / 119)["n_support"] == 754


def test_esl_mixture(train_on):
    model = train_on("esl_mixture.csv", CSV, C=10_000)
    expected = [-0.189736, 1.207705, -0.731422]
    assert [*model["weights"], model["bias"]] == pytest.approx(expected, abs=1e-6)
    assert model["n_support"] == 124


def test_sonar_is_separable(train_on):
    model = train_on("sonar.csv", CSV, hard_margin=True)
    assert model["training"]["separable"] is True
    assert model["margin"] == pytest.approx(0.00108045, abs=1e-8)


@pytest.mark.parametrize(
    ("name", "headers", "settings", "objective"),
    [
        ("spambase.data", CSV, {"label_column": 57}, 882.648345),
        ("magic04.data", CSV, {}, 9125.687139),
        ("a9a", LIBSVM, {}, 11433.387237),
    ],
)
def test_linear_objectives_on_unscaled_columns(train_on, name, headers, settings, objective):
    model = train_on(name, headers, scaling="none", **settings)
    assert model["training"]["objective"] == pytest.approx(objective, abs=1e-6)
