"""Wide, sparse and many-class models: small replies, paged weights and the best classes."""

import numpy as np
import pytest

from tests.calls import FOUR_POINTS, MESSAGES, noisy, predict, refusal, train

LIBSVM = {"Content-Type": "text/x-libsvm"}
WIDTH = 2_000_000


def imported(client, classes, features, **fields):
    random = np.random.default_rng(0)
    weights, bias = random.normal(size=(classes, features)), random.normal(size=classes)
    body = {"weights": weights.tolist(), "bias": bias.tolist(), **fields}
    reply = client.post("/v1/models/import", json=body)
    assert reply.status_code == 201, reply.text
    return reply.json(), weights, bias


def all_items(client, path, **parameters):
    items = []
    while True:
        page = client.get(path, params=parameters | {"offset": len(items)}).json()
        items += page["items"]
        if len(items) == page["total"]:
            return items


def hashed_rows(classes):
    """Rows as {position: value}: each has its class's feature and two of twenty others."""
    random = np.random.default_rng(1)
    others = np.sort(random.choice(WIDTH - 10, 20, replace=False)) + 5
    rows = [
        {row % classes: 1.0, **{int(at): 0.5 for at in np.sort(random.choice(others, 2, False))}}
        for row in range(10 * classes)
    ]
    rows[0][WIDTH - 1] = 0.25
    lines = (" ".join(f"{at + 1}:{value}" for at, value in row.items()) for row in rows)
    return rows, "".join(f"{row % classes} {line}\n" for row, line in enumerate(lines))


def as_row(entries):
    return dict(zip(entries["indices"], entries["values"], strict=True))


def test_a_small_request_gets_only_small_replies(client):
    body = "".join(f"{label} {label + 1}:1 10000:0.5\n" for label in range(100))
    reply = client.post("/v1/models?multiclass=one_vs_one", content=body, headers=LIBSVM)
    model, path = reply.json(), reply.headers["location"]
    assert (model["weights"], model["pairs"]) == (None, None)
    assert len(reply.content) < 5000
    page = client.get(f"{path}/weights?limit=100000").json()
    assert (page["total"], len(page["items"])) == (4950, 399)
    assert len(client.get(f"{path}/sample").content) < 2_000_000


@pytest.mark.parametrize(
    ("classes", "features", "has_weights"),
    [(1, 10_000, True), (4, 2500, True), (4, 2501, False)],
)
def test_weights_are_described_up_to_ten_thousand(client, classes, features, has_weights):
    model, weights, bias = imported(client, classes, features)
    planes = model["pairs"] or [model]
    assert [plane["weights"] for plane in planes] == (
        weights.tolist() if has_weights else [None] * 4
    )
    assert [plane["bias"] for plane in planes] == bias.tolist()
    assert [plane["margin"] for plane in planes] == pytest.approx(
        1 / np.linalg.norm(weights, axis=1)
    )
    listed = all_items(client, f"/v1/models/{model['id']}/weights", limit=3)
    assert [plane["weights"] for plane in listed] == weights.tolist()


def test_long_labels_are_not_repeated_for_every_pair(client):
    labels = [f"{number}{'x' * 2000}" for number in range(30)]
    reply = client.post("/v1/models", json={"points": [[at] for at in range(30)], "labels": labels})
    assert len(reply.content) < 2 * len(reply.request.content)


@pytest.mark.parametrize("multiclass", ["one_vs_one", "one_vs_rest"])
def test_the_listed_planes_and_support_vectors_agree(client, multiclass):
    data = noisy(60, features=3, classes=4)
    path = f"/v1/models/{train(client, data, multiclass=multiclass)['id']}"
    planes = {tuple(plane["classes"]): plane for plane in all_items(client, f"{path}/weights")}
    assert len(planes) == (6 if multiclass == "one_vs_one" else 4)
    sums = dict.fromkeys(planes, 0)
    for vector in all_items(client, f"{path}/support-vectors", limit=7):
        point = np.array(vector["point"])
        assert vector["point"] == data["points"][vector["index"]]
        for part in vector["pairs"]:
            plane, sign = (
                planes[tuple(part["classes"])],
                1 if vector["label"] == part["classes"][-1] else -1,
            )
            assert part["score"] == pytest.approx(
                point @ plane["weights"] + plane["bias"], abs=1e-6
            )
            assert part["slack"] == pytest.approx(max(0, 1 - sign * part["score"]))
            sums[tuple(part["classes"])] += sign * part["alpha"] * point
    for classes, plane in planes.items():
        assert sums[classes] == pytest.approx(plane["weights"], abs=1e-3)


def test_the_most_telling_features_do_not_depend_on_units(client):
    data = noisy(300, features=3)
    data["points"] = (np.array(data["points"]) * [1e4, 1e-3, 1]).tolist()
    model = train(client, data, scaling="standard", feature_names=["income", "noise", "more"])
    [plane] = client.get(f"/v1/models/{model['id']}/weights?top=1").json()["items"]
    assert plane["features"] == [{"name": "income", "index": 0, "weight": model["weights"][0]}]
    assert plane["weights"] is None


def test_a_kernel_has_no_weights(client):
    model = train(client, FOUR_POINTS, kernel="rbf")
    refusal(client.get(f"/v1/models/{model['id']}/weights"), 409, "no_weights")


@pytest.mark.parametrize("classes", [2, 3])
def test_wide_sparse_rows_are_listed_by_their_entries(client, classes):
    rows, body = hashed_rows(classes)
    reply = client.post("/v1/models", content=body, headers=LIBSVM)
    assert reply.status_code == 201, reply.text
    path = reply.headers["location"]
    for vector in all_items(client, f"{path}/support-vectors"):
        assert (vector["point"], as_row(vector["entries"])) == (None, rows[vector["index"]])
    assert list(map(as_row, client.get(f"{path}/sample").json()["entries"])) == rows
    planes = client.get(f"{path}/weights?top=1000").json()["items"]
    scores = client.post(f"{path}/predict", content=body, headers=LIBSVM).json()["scores"]
    for plane, column in zip(planes, np.reshape(scores, (len(rows), -1)).T, strict=True):
        weights = {feature["index"]: feature["weight"] for feature in plane["features"]}
        assert plane["features"][0]["index"] < classes
        sums = [sum(weights.get(at, 0) * value for at, value in row.items()) for row in rows]
        assert np.add(sums, plane["bias"]) == pytest.approx(column)
    last = client.get(f"{path}/weights", params={"offset": len(planes) - 1}).json()["items"][0]
    assert {at: weight for at, weight in enumerate(last["weights"]) if weight} == weights
    assert client.get(path.replace("v1", "v2")).json()["inputs"][0]["shape"] == [-1, WIDTH]


def test_the_history_of_a_wide_perceptron_ends_at_its_planes(client):
    query = "algorithm=perceptron&variant=classic&history=true"
    reply = client.post(f"/v1/models?{query}", content=hashed_rows(3)[1], headers=LIBSVM)
    path = reply.headers["location"]
    last = {tuple(update["classes"]): update for update in all_items(client, f"{path}/history")}
    for plane in client.get(f"{path}/weights?top=1000").json()["items"]:
        weights = {feature["index"]: feature["weight"] for feature in plane["features"]}
        assert as_row(last[tuple(plane["classes"])]["entries"]) == pytest.approx(weights)


@pytest.mark.parametrize("classes", [2, 5])
def test_top_k_gives_the_best_of_the_full_prediction(client, classes):
    data = noisy(100, classes=classes)
    path = f"/v1/models/{train(client, data, probability=True)['id']}/predict"
    full, best = (
        client.post(path, params=asked, json={"points": data["points"]}).json()
        for asked in ({}, {"top_k": 3})
    )
    assert (best["scores"], best["probabilities"], full["top"]) == (None, None, None)
    assert [row[0]["label"] for row in best["top"]] == best["labels"] == full["labels"]
    for row, scores, shares in zip(best["top"], full["scores"], full["probabilities"], strict=True):
        scores = scores if classes > 2 else [-scores, scores]
        assert [entry["probability"] for entry in row] == sorted(shares, reverse=True)[:3]
        assert all(entry["score"] == scores[entry["label"]] for entry in row)
    refusal(client.post(f"{path}?top_k=0", json={"points": [[0, 0]]}), 422, "invalid_setting")


def test_many_rows_of_many_classes_are_predicted_and_evaluated(client):
    model = train(client, {"points": [[at] for at in range(150)], "labels": list(range(150))}, C=9)
    labels = [row % 150 for row in range(10_000)]
    points = [[label] for label in labels]
    reply = predict(client, model["id"], points)
    assert "content-length" not in reply.headers  # it was never in memory whole
    result = reply.json()
    assert (result["model_id"], result["labels"]) == (model["id"], labels)
    assert np.argmax(result["scores"], axis=1).tolist() == labels
    path = f"/v1/models/{model['id']}/evaluate"
    assert client.post(path, json={"points": points, "labels": labels}).json()["accuracy"] == 1


def test_one_against_the_rest_is_served_by_the_inference_protocol(client):
    model, weights, bias = imported(client, 3, 2)
    tensor = {"name": "x", "shape": [1, 2], "datatype": "FP64", "data": [1, 2]}
    reply = client.post(f"/v2/models/{model['id']}/infer", json={"inputs": [tensor]}).json()
    assert reply["outputs"][1]["data"] == pytest.approx(weights @ [1, 2] + bias)


def test_a_text_model_is_described_briefly_and_by_its_words(client):
    reply = client.post("/v1/models", json=MESSAGES)
    path, names = reply.headers["location"], reply.json()["feature_names"]
    planes = client.get(f"{path}/weights?top=3").json()["items"]
    assert [plane["classes"] for plane in planes] == [["card"], ["refund"], ["transfer"]]
    for plane in planes:
        assert plane["classes"][0] in [feature["name"] for feature in plane["features"]]
        assert all(feature["weight"] > 0 for feature in plane["features"])
        assert all(names[feature["index"]] == feature["name"] for feature in plane["features"])
    [vector] = client.get(f"{path}/support-vectors?limit=1").json()["items"]
    assert vector["point"] is None
    assert vector["entries"]["values"]
