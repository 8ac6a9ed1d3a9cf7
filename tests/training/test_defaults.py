"""What a running server chooses for the settings that a caller leaves out."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.calls import XOR, noisy, predict, refusal, train

TABLES = Path(__file__).parent / "tables"


def upload(client, path, **settings):
    reply = client.post(
        "/v1/models", files={"file": (path.name, path.read_bytes())}, params=settings
    )
    assert reply.status_code == 201, reply.text
    return reply.json()


def evaluate(client, model, path):
    files = {"file": (path.name, path.read_bytes())}
    return client.post(f"/v1/models/{model['id']}/evaluate", files=files).json()


def as_table(data):
    rows = zip(data["points"], data["labels"], strict=True)
    return {"records": [dict(zip("abcdefgh", p, strict=False), label=label) for p, label in rows]}


def rare(rows=1500, share=0.06, apart=1.0, seed=0):
    """The rare class is nowhere the likelier, so an unweighted SVM never predicts it."""
    random = np.random.default_rng(seed)
    labels = (np.arange(rows) < share * rows) * 1
    points = random.normal(size=(rows, 3)) + apart * labels[:, None] * [1, 0, 0]
    return {"points": points.tolist(), "labels": labels.tolist()}


def scores(client, model, data):
    return predict(client, model["id"], data["points"]).json()["scores"]


def says_it_guesses(model):
    return any("no better than guessing" in warning for warning in model["warnings"])


@pytest.mark.parametrize(
    ("name", "settings", "least"),
    [
        ("near_constant_column.csv", {"kernel": "rbf"}, 0.9),
        ("sparse_rbf_default.svm", {"kernel": "rbf"}, 0.94),
        ("perceptron_unscaled.csv", {"algorithm": "perceptron"}, 0.9),
    ],
)
def test_awkward_columns_give_a_good_model(client, name, settings, least):
    model = upload(client, TABLES / name, **settings)
    assert evaluate(client, model, TABLES / name.replace(".", ".test."))["accuracy"] >= least


def test_a_search_never_returns_one_class_in_silence(client):
    model = upload(client, TABLES / "one_class_rbf.csv", kernel="rbf", search=True)
    report = evaluate(client, model, TABLES / "one_class_rbf.csv")
    assert all(each["recall"] > 0 for each in report["per_class"]) or says_it_guesses(model)


@pytest.mark.parametrize(
    ("name", "settings", "figure", "least"),
    [
        ("Churn_Modelling.csv", {"label_column": "Exited"}, "roc_auc", 0.76),
        ("magic04.data", {"algorithm": "perceptron", "max_epochs": 100}, "accuracy", 0.77),
        ("spambase.data", {"algorithm": "perceptron", "max_epochs": 100}, "accuracy", 0.91),
        ("ecoli.data", {}, "accuracy", 0.85),
        ("reuters_train.dat", {"kernel": "rbf"}, "accuracy", 0.965),
    ],
)
def test_public_data(client, data_dir, name, settings, figure, least):
    if name.startswith("Churn"):
        columns = "CreditScore,Geography,Gender,Age,Tenure,Balance,NumOfProducts,IsActiveMember"
        settings = settings | {"columns": columns}
    model = upload(client, data_dir / name, **settings)
    assert evaluate(client, model, data_dir / name.replace("train", "test"))[figure] >= least


@pytest.mark.parametrize(
    ("is_table", "settings", "scaling"),
    [
        (False, {}, "none"),
        (False, {"algorithm": "perceptron"}, "none"),
        (False, {"kernel": "rbf"}, "auto"),
        (False, {"kernel": "rbf", "gamma": 1}, "none"),
        (True, {"C": 3}, "auto"),
        (True, {"algorithm": "perceptron"}, "auto"),
        (True, {"hard_margin": True}, "none"),
        (True, {"kernel": "poly", "gamma": "scale"}, "none"),
    ],
)
def test_the_default_scaling(client, is_table, settings, scaling):
    data = {"points": [[1, 1], [2, 3], [4, 4], [7, 5]], "labels": [0, 0, 1, 1]}
    assert (
        train(client, as_table(data) if is_table else data, **settings)["settings"]["scaling"]
        == scaling
    )


@pytest.mark.parametrize(
    ("rows", "is_table", "history", "shuffles"),
    [
        (1000, False, False, False),
        (1001, False, False, True),
        (20, True, False, True),
        (1001, True, True, False),
    ],
)
def test_the_default_order_of_a_perceptron(client, rows, is_table, history, shuffles):
    data = as_table(noisy(rows)) if is_table else noisy(rows)
    model = train(client, data, algorithm="perceptron", max_epochs=2, history=history)
    assert model["settings"]["shuffle"] is shuffles


def test_auto_standardises_the_measured_columns_alone(client):
    random, data = np.random.default_rng(0), noisy(200)
    measured, flags = np.array(data["points"]) * [1e-20, 1e4], random.random((200, 1)) < 0.2
    round_off = random.choice([0, 0.1 + 0.2 - 0.3], (200, 1)) + np.array([0, 0.3])
    sent = data | {"points": np.hstack([measured, flags, round_off]).tolist()}
    standardised = (measured - measured.mean(axis=0)) / measured.std(axis=0)
    by_hand = data | {"points": np.hstack([standardised, flags]).tolist()}
    model = train(client, sent, kernel="rbf")
    assert model["settings"]["gamma"] == pytest.approx(1 / (2 + flags.var()))
    expected = train(client, by_hand, kernel="rbf", gamma=model["settings"]["gamma"])
    assert scores(client, model, sent) == pytest.approx(scores(client, expected, by_hand), abs=1e-5)


def test_auto_leaves_mostly_zero_points_but_tames_a_large_column_among_them(client):
    random = np.random.default_rng(0)
    counts = random.poisson(0.04, (200, 60)) * random.uniform(1, 2, 60)
    labels = (counts[:, :30].sum(axis=1) > counts[:, 30:].sum(axis=1)).tolist()
    auto, none = (
        train(client, {"points": counts.tolist(), "labels": labels}, scaling=scaling, C=1)
        for scaling in ("auto", "none")
    )
    assert auto["weights"] == pytest.approx(none["weights"], abs=1e-6)
    points = np.column_stack([counts, random.uniform(1e4, 9e4, 200)]).tolist()
    mixed = train(client, {"points": points, "labels": labels}, kernel="rbf")
    assert mixed["training"]["accuracy"] > 0.9


@pytest.mark.parametrize("settings", [{}, {"search": True}, {"kernel": "rbf"}, {"kernel": "auto"}])
def test_a_collapsed_fit_is_balanced(client, settings):
    model, test = train(client, rare(1000), **settings), rare(3000, seed=1)
    assert model["settings"]["class_weight"] == "balanced"
    assert any("'balanced'" in warning for warning in model["warnings"])
    assert not says_it_guesses(model)
    assert roc_auc_score(test["labels"], scores(client, model, test)) > 0.65


@pytest.mark.parametrize(
    "stated",
    [{"C": 1}, {"class_weight": "none"}, {"sample_weights": [1] * 600}, {"search": {"C": [1]}}],
)
def test_a_stated_problem_is_left_to_collapse_and_says_so(client, stated):
    model = train(client, rare(600), **stated)
    assert model["settings"]["class_weight"] != "balanced"
    assert np.abs(model["weights"]).max() < 1e-6
    assert "class_weight 'balanced'" in model["warnings"][-1]
    assert says_it_guesses(model)


def test_balancing_that_finds_nothing_is_not_kept(client):
    model = train(client, rare(600, apart=0, seed=1), kernel="rbf")
    assert model["settings"]["class_weight"] == "none"
    assert says_it_guesses(model)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"kernel": "rbf"},
        {"kernel": "rbf", "gamma": 1000},
        {"kernel": "poly"},
        {"kernel": "auto"},
        {"algorithm": "perceptron", "cross_validate": True},
    ],
)
def test_a_model_of_noise_says_that_it_guesses_and_a_real_one_does_not(client, settings):
    assert says_it_guesses(train(client, rare(400, share=0.5, apart=0, seed=1), **settings))
    memorises = "gamma" in settings
    assert says_it_guesses(train(client, rare(400, share=0.5, apart=1.5), **settings)) == memorises


def test_a_plane_through_xor_says_what_to_try(client):
    assert "kernel 'auto'" in train(client, XOR)["warnings"][-1]


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        (rare(400), {"probability": True}),
        (as_table(rare(400)), {"kernel": "auto", "probability": True}),
        (
            noisy(150, classes=3),
            {"kernel": "auto", "search": {"gamma": [0.1, "scale"], "folds": 3}},
        ),
        (noisy(150), {"kernel": "poly", "search": {"metric": "roc_auc"}, "cross_validate": True}),
        (as_table(noisy(150)), {"algorithm": "perceptron", "max_epochs": 9, "probability": True}),
        (noisy(150, classes=3), {"class_weight": {"0": 0, "1": 2}, "probability": True}),
    ],
)
def test_the_settings_sent_again_give_the_same_model(client, data, settings):
    first = train(client, data, **settings)
    again = train(client, data, **first["settings"])
    assert again["settings"] == first["settings"]
    queries = noisy(20, features=first["n_features"])["points"]
    one, other = (predict(client, model["id"], queries).json() for model in (first, again))
    for field in "labels", "scores", "probabilities":
        assert one[field] == other[field]


@pytest.mark.parametrize("settings", [{"C": 2}, {"kernel": "auto", "probability": True}])
@pytest.mark.parametrize("by_class", [False, True])
def test_a_class_of_weight_zero_is_left_out(client, settings, by_class):
    data = noisy(90, classes=3)
    kept = np.flatnonzero(np.array(data["labels"]) != 1)
    rest = {name: np.array(values)[kept].tolist() for name, values in data.items()}
    weights = {"sample_weights": [int(label != 1) for label in data["labels"]]}
    model = train(client, data, **({"class_weight": {"1": 0}} if by_class else weights), **settings)
    assert model["classes"] == [0, 2]
    assert "class 1 has weight zero" in model["warnings"][0]
    assert scores(client, model, data) == pytest.approx(
        scores(client, train(client, rest, **settings), data)
    )
    for vector in client.get(f"/v1/models/{model['id']}/support-vectors").json()["items"]:
        assert vector["point"] == data["points"][vector["index"]]


def test_one_class_of_any_weight_is_refused(client):
    reply = client.post("/v1/models", json=XOR | {"sample_weights": [1, 1, 0, 0]})
    assert "class 1 has weight zero" in refusal(reply, 422, "invalid_data")
