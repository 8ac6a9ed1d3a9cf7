import numpy as np
import pytest

from tests.calls import FOUR_POINTS, XOR, as_npy, model_ids, noisy, predict, refusal, train

CSV = "x,y,label\n1,1,a\n2,2,a\n4,4,b\n5,5,b\n"


def test_a_model_is_stored_shown_and_deleted(client):
    created = client.post("/v1/models", json=FOUR_POINTS | {"name": "<b>mine</b>"})
    location = created.headers["location"]
    assert location == f"/v1/models/{created.json()['id']}"
    assert client.get(location).json() == created.json()
    assert client.delete(location).status_code == 204
    refusal(client.get(location), 404, "not_found")
    refusal(client.delete(location), 404, "not_found")
    refusal(predict(client, created.json()["id"]), 404, "not_found")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"kernel": "rbf"},
        {"kernel": "poly", "gamma": "scale", "probability": True},
        {"kernel": "rbf", "hard_margin": True, "gamma": 50},
        {"kernel": "rbf", "search": {"C": [1, 10], "gamma": [0.5], "folds": 2}},
        {"algorithm": "perceptron", "class_weight": "balanced"},
    ],
)
def test_the_resolved_settings_are_a_valid_request(client, settings):
    first = train(client, noisy(40), **settings)
    assert train(client, noisy(40), **first["settings"])["settings"] == first["settings"]


@pytest.mark.parametrize(
    "classes", [[False, True], ["no", "sí"], [-1, 2.5], [2**53 + 1, 2**63 - 1], [1, 2**64 - 1]]
)
def test_labels_come_back_as_they_were_sent(client, classes):
    model = train(client, labels=[classes[0]] * 2 + [classes[1]] * 2)
    labels = predict(client, model["id"], [[0, 0], [9, 9]]).json()["labels"]
    assert repr(labels) == repr(model["classes"]) == repr(classes)


def test_pages_list_each_model_once_while_models_come_and_go(client):
    made = [train(client)["id"] for _ in range(5)]
    first = client.get("/v1/models", params={"limit": 2}).json()
    assert [item["id"] for item in first["items"]] == made[:2:-1]
    client.delete(f"/v1/models/{made[3]}")
    train(client)
    second = client.get("/v1/models", params={"limit": 3, "cursor": first["next_cursor"]}).json()
    assert [item["id"] for item in second["items"]] == made[2::-1]


def test_a_list_item_stays_small_for_a_wide_model(client):
    model = train(client, noisy(30, features=2000, classes=3))
    page = client.get("/v1/models", params={"limit": 1})
    assert len(page.content) < 1000
    assert page.json()["items"][0].items() <= model.items()


def test_a_model_imported_by_weights(client):
    model = client.post("/v1/models/import", json={"weights": [3, -4], "bias": 1}).json()
    assert (model["margin"], model["training"], model["settings"]) == (0.2, None, None)
    refusal(client.get(f"/v1/models/{model['id']}/support-vectors"), 409, "no_support_vectors")
    assert client.get(f"/v1/models/{model['id']}/sample").json()["points"] == []
    flat = client.post("/v1/models/import", json={"weights": [0, 0], "bias": 1}).json()
    assert flat["margin"] is None
    assert predict(client, flat["id"]).json()["distances"] is None


def test_an_export_imports_as_a_body_and_as_an_upload(client):
    model = train(client, noisy(60, classes=3), kernel="rbf")
    export = client.get(f"/v1/models/{model['id']}/export")
    assert model["id"] in export.headers["content-disposition"]
    for sent in ({"json": export.json()}, {"files": {"file": ("model", export.content)}}):
        copy = client.post("/v1/models/import", **sent).json()
        expected = predict(client, model["id"]).json() | {"model_id": copy["id"]}
        assert predict(client, copy["id"]).json() == expected


def test_roles_and_slacks_agree_with_predict(client):
    data = noisy(200)
    model = train(client, data)
    scores = np.array(predict(client, model["id"], data["points"]).json()["scores"])
    items = client.get(f"/v1/models/{model['id']}/support-vectors").json()["items"]
    assert {item["role"] for item in items} == {"on_margin", "inside_margin", "misclassified"}
    for item in items:
        row = item["index"]
        margin = scores[row] * (2 * data["labels"][row] - 1)
        assert (item["point"], item["label"]) == (data["points"][row], data["labels"][row])
        assert item["slack"] == pytest.approx(max(0, 1 - margin), abs=1e-9)
        assert (item["role"] == "misclassified") == (margin < 0)
    page = client.get(f"/v1/models/{model['id']}/support-vectors?offset=3&limit=2").json()
    assert page == {"total": model["n_support"], "items": items[3:5]}


def test_each_pair_s_weights_are_the_sum_over_its_support_vectors(client):
    model = train(client, noisy(120, classes=4))
    items = client.get(f"/v1/models/{model['id']}/support-vectors").json()["items"]
    assert (model["weights"], model["bias"], model["margin"]) == (None, None, None)
    assert len(model["pairs"]) == 6
    for pair in model["pairs"]:
        weights = np.zeros(2)
        for item in items:
            for part in (part for part in item["pairs"] if part["classes"] == pair["classes"]):
                sign = 1 if item["label"] == pair["classes"][1] else -1
                weights += sign * part["alpha"] * np.array(item["point"])
                score = np.dot(pair["weights"], item["point"]) + pair["bias"]
                assert part["score"] == pytest.approx(score)
        assert weights == pytest.approx(pair["weights"], abs=1e-6)


def test_history_ends_at_the_perceptron_s_weights(client):
    model = train(client, algorithm="perceptron", history=True)
    history = client.get(f"/v1/models/{model['id']}/history").json()
    assert history["total"] == model["training"]["updates"]
    last = history["items"][-1]
    assert (last["weights"], last["bias"]) == (model["weights"], model["bias"])
    refusal(client.get(f"/v1/models/{train(client)['id']}/history"), 409, "no_history")


def test_a_preview_is_the_stored_model_s_frame_and_stores_nothing(client):
    body = XOR | {"kernel": "rbf", "C": 10}
    path = f"/v1/models/{train(client, body)['id']}"
    before = model_ids(client)
    frame = client.post("/v1/preview?x_min=-3&predictions=true", json=body).json()
    assert frame["boundary"] == client.get(f"{path}/boundary?x_min=-3").json()
    assert frame["support_vectors"] == client.get(f"{path}/support-vectors").json()
    assert frame["predictions"]["labels"] == XOR["labels"]
    assert model_ids(client) == before


def test_a_form_s_other_fields_are_settings(client):
    upload = {"file": ("points.csv", CSV, "application/octet-stream")}
    model = client.post("/v1/models?C=3", files=upload, data={"kernel": "rbf"}).json()
    assert (model["settings"]["C"], model["settings"]["kernel"]) == (3, "rbf")
    report = client.post(f"/v1/models/{model['id']}/evaluate", files=upload).json()
    assert (report["accuracy"], report["warnings"]) == (1, [])
    assert "label" in client.post("/v1/columns", files=upload).text


def test_a_chunked_upload_gives_the_same_model(client):
    content = as_npy(noisy(60_000))
    pieces = (content[at : at + 70_000] for at in range(0, len(content), 70_000))
    headers = {"Content-Type": "application/x-npy"}
    whole, chunked = (
        client.post("/v1/models", content=sent, headers=headers).json()
        for sent in (content, pieces)
    )
    assert whole["weights"] == pytest.approx(chunked["weights"])


def test_a_large_prediction_equals_a_small_one(client):
    model, points = train(client, noisy(300), kernel="rbf"), noisy(20_000)["points"]
    many = predict(client, model["id"], points).json()["scores"]
    assert many[:3] == pytest.approx(predict(client, model["id"], points[:3]).json()["scores"])


@pytest.mark.parametrize(("form", "opening"), [("svg", b"<"), ("png", b"\x89PNG")])
def test_plots(client, form, opening):
    picture = client.get(f"/v1/models/{train(client)['id']}/plot", params={"format": form})
    assert picture.headers["content-type"].startswith(f"image/{form}")
    assert picture.content.startswith(opening)
