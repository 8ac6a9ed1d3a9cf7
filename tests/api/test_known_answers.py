"""Small problems with answers known by hand, among them those that break other products."""

import json
from pathlib import Path

import pytest

from tests.calls import FOUR_POINTS, XOR, predict, refusal, train

CASES = json.loads((Path(__file__).parents[1] / "cases.json").read_text())
REQUESTS = [case for case in CASES if "request" in case]
FILES = [case for case in CASES if "file" in case]


def named(case):
    return case["name"]


def test_imported_weights_give_their_line(client):
    reply = client.post("/v1/models/import", json={"weights": [0.2, -0.1], "bias": -0.29})
    model_id = reply.json()["id"]
    line = client.get(f"/v1/models/{model_id}/boundary").json()["line"]
    assert line["equation"] == "y = 2x - 2.9"
    assert (line["slope"], line["y_intercept"]) == pytest.approx((2, -2.9))
    assert predict(client, model_id, [[5, 4]]).json()["labels"] == [1]


def test_a_hard_margin_rests_on_the_nearest_points(client):
    model = train(client, FOUR_POINTS, hard_margin=True)
    assert [*model["weights"], model["bias"]] == pytest.approx([0.5, 0.5, -3], rel=1e-12)
    assert model["training"]["solver"] == "cvxopt"
    line = client.get(f"/v1/models/{model['id']}/boundary").json()["line"]
    assert line["equation"] == "y = -x + 6"
    vectors = client.get(f"/v1/models/{model['id']}/support-vectors").json()["items"]
    assert [(vector["index"], vector["role"]) for vector in vectors] == [
        (1, "on_margin"),
        (2, "on_margin"),
    ]
    assert [vector["alpha"] for vector in vectors] == pytest.approx([0.25, 0.25], rel=1e-12)


def observed(client, model, query):
    """What a case may expect, under the names that it uses."""
    address = f"/v1/models/{model['id']}"
    vectors = client.get(f"{address}/support-vectors").json().get("items", [])
    return {
        **model,
        **model["training"],
        **predict(client, model["id"], query).json(),
        "support": [vector["index"] for vector in vectors],
        "line": client.get(f"{address}/boundary").json()["line"],
    }


@pytest.mark.parametrize("case", REQUESTS, ids=named)
def test_a_request_gives_its_known_answer(client, case):
    request, expected = dict(case["request"]), dict(case["expected"])
    query = expected.pop("query", request["points"])
    for field in "points", "labels":
        request[field] = request[field] * case.get("repeat_rows", 1)
    if code := expected.pop("refusal", None):
        reply = client.post("/v1/models", json=request)
        assert refusal(reply, 422, reply.json()["code"] if code == "any" else code)
        return
    found = observed(client, train(client, request), query)
    tolerance = expected.pop("tolerance", 1e-8)
    expected.pop("or_refusal", None)  # allowed, but not needed
    assert set(expected.pop("support_at_least", [])) <= set(found["support"])
    assert set(found["support"]) <= set(expected.pop("support_at_most", found["support"]))
    if expected.get("line"):
        found, expected = found | found["line"], expected | expected["line"]
        del expected["line"]
    for name, value in expected.items():
        if value is not None and name != "labels" and not isinstance(value, bool):
            value = pytest.approx(value, rel=tolerance, abs=0 if name == "objective" else 1e-14)
        assert found[name] == value, name


@pytest.mark.parametrize("case", FILES, ids=named)
def test_a_file_gives_the_model_of_what_it_means(client, case):
    headers = {"Content-Type": case["content_type"]}
    from_file = client.post("/v1/models", content=case["file"], headers=headers).json()
    meant = train(client, case["means"], scaling=from_file["settings"]["scaling"])
    for field in "classes", "weights", "bias":
        assert from_file[field] == meant[field]
    if "query_file" in case:
        address = f"/v1/models/{from_file['id']}/predict"
        reply = client.post(address, content=case["query_file"], headers=headers)
        expected = predict(client, meant["id"], case["query_means"]).json()
        assert reply.json() | {"model_id": meant["id"]} == expected


def test_a_label_that_looks_like_a_typo_gets_a_warning(client):
    body = {"points": [[row] for row in range(41)], "labels": ["no"] * 20 + ["yes"] * 20 + ["ye"]}
    [warning] = train(client, body)["warnings"]
    assert "row 40 has the label 'ye'" in warning
    assert train(client, FOUR_POINTS, labels=[0, 0, 1, 2])["warnings"] == []


def test_a_linear_svm_that_ignores_the_points_says_so(client):
    model = train(client, XOR)
    assert model["weights"] == [0, 0]
    assert "every point gets the same class" in model["warnings"][0]
