"""Views, explanations, IDs and CSV replies, through a running server."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from matplotlib.path import Path as Outline

from tests.calls import ENDLESS, noisy, refusal, train

AS_TABLE = {"Accept": "text/csv"}
TOPICS = {
    "cards": "card lost stolen blocked",
    "loans": "loan rate mortgage",
    "tax": "tax refund form",
}


def customers(rows=90):
    """Records with an ID, a category, a year, a date and a gap. Row 7 has the wrong label."""
    random, records = np.random.default_rng(0), []
    for row in range(rows):
        plan, spend = ["free", "basic", "gold"][row % 3], round(float(random.normal(50, 10)), 1)
        stays = (spend + 15 * (plan == "gold") > 55) != (row == 7)
        records.append(
            {
                "customer": f"c-{row:03}",
                "plan": plan,
                "year": 2000 + int(random.integers(9)),
                "joined": f"2024-01-{1 + random.integers(28):02}",
                "spend": None if row == 11 else spend,
                "label": "stays" if stays else "leaves",
            }
        )
    return records


def messages(rows=90):
    random, filler = (
        np.random.default_rng(0),
        ["please", "help", "me", "with", "my", "new", "old", "the", "a", "today"],
    )
    return [
        {
            "text": " ".join(
                random.permutation([*random.choice(words.split(), 2), *random.choice(filler, 6)])
            ),
            "age": int(random.integers(20, 70)),
            "label": topic,
        }
        for topic, words in list(TOPICS.items()) * (rows // 3)
    ]


def path_of(client, body, **settings):
    return f"/v1/models/{train(client, body, **settings)['id']}"


def answer(reply):
    assert reply.status_code == 200, reply.text
    return reply.json()


def region_at(boundary, place):
    [label] = [
        region["label"]
        for region in boundary["regions"]
        if sum(Outline(ring).contains_point(place) for each in region["polygons"] for ring in each)
        % 2
    ]
    return label


def assert_adds_up(explanation):
    total = explanation["base"] + explanation["rest"]
    total += sum(part["contribution"] for part in explanation["parts"])
    assert total == pytest.approx(explanation["score"], abs=1e-12)


@pytest.mark.parametrize("query", ["", "axes=0,1"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("records", [customers(), messages()], ids=["categories", "words"])
def test_the_sample_the_regions_and_predict_tell_one_story(client, records, kernel, query):
    path = path_of(client, {"records": records}, kernel=kernel)
    boundary, sample = (
        answer(client.get(f"{path}/{route}?{query}")) for route in ("boundary", "sample")
    )
    assert boundary["view"]["kind"] == ("slice" if query else "projection")
    drawn = [region_at(boundary, place) for place in sample["places"]]
    fidelity = np.mean(np.equal(drawn, sample["predicted"]))
    assert boundary["view"]["fidelity"] == pytest.approx(fidelity, abs=0.02)
    assert query or fidelity >= 0.9
    found = answer(client.post(f"{path}/predict?places=true&{query}", json={"records": records}))
    assert found["labels"] == sample["predicted"]
    np.testing.assert_allclose(found["places"], sample["places"], atol=1e-9)
    vectors = answer(client.get(f"{path}/support-vectors"))["items"]
    assert np.flatnonzero(sample["support"]).tolist() == [vector["index"] for vector in vectors]


@pytest.mark.parametrize("kind", ["linear", "rbf", "poly", "perceptron"])
def test_a_model_of_the_first_release_has_a_view_and_explanations(client, kind):
    document = json.loads(
        (Path(__file__).parents[1] / f"documents/version_1/{kind}.json").read_text()
    )
    path = f"/v1/models/{client.post('/v1/models/import', json=document).json()['id']}"
    assert answer(client.get(f"{path}/boundary"))["view"]["fidelity"] > 0.85
    assert client.get(f"{path}/plot?format=png&classes=a,c").content.startswith(b"\x89PNG")
    record = {"size": 2, "day": "2024-01-04", "colour": "red"}
    [explanation] = answer(client.post(f"{path}/predict?explain=2", json={"records": [record]}))[
        "explanations"
    ]
    assert_adds_up(explanation)


@pytest.mark.parametrize("query", ["axes=0,9", "at=1,2,3", "classes=0,5", "resolution=99999"])
def test_a_preview_refuses_its_view_before_it_trains(client, query):
    reply = client.post(f"/v1/preview?{query}", json=ENDLESS, timeout=30)
    assert reply.status_code == 422
    assert query.split("=")[0] in reply.json()["detail"]


def test_a_linear_model_is_explained_by_the_callers_columns(client):
    records = customers()
    path = path_of(client, {"records": records}, id_column="customer", scaling="standard")
    found = answer(client.post(f"{path}/predict?explain=9", json={"records": records[:10]}))
    for record, score, explanation in zip(
        records, found["scores"], found["explanations"], strict=False
    ):
        assert_adds_up(explanation)
        assert (explanation["score"], explanation["rest"]) == pytest.approx((score, 0), abs=1e-9)
        parts = {part["name"]: part for part in explanation["parts"]}
        assert {name: part["value"] for name, part in parts.items()} == {
            name: record[name] for name in ("plan", "year", "joined", "spend")
        }
        assert explanation["parts"][0]["name"] in ("plan", "spend")
        assert abs(parts["year"]["contribution"]) < 1


@pytest.mark.parametrize("multiclass", ["one_vs_one", "one_vs_rest"])
def test_a_text_is_explained_by_its_words(client, multiclass):
    path = path_of(client, {"records": messages()}, multiclass=multiclass)
    records = [{"text": "Help, my MORTGAGE today", "age": 30}, {"text": "", "age": 30}]
    found = answer(client.post(f"{path}/predict?explain=500", json={"records": records}))
    first, empty = found["explanations"]
    assert (first["classes"][-1], first["parts"][0]["name"]) == ("loans", "mortgage")
    assert first["score"] > 0
    assert not any("…" in part["name"] for part in first["parts"])
    assert [part["name"] for part in empty["parts"]] == ["age"]
    assert (first["rest"], empty["rest"]) == pytest.approx((0, 0), abs=1e-9)


def test_sparse_points_are_explained_by_their_entries(client):
    body = "\n".join(
        f"{row % 2} {1 + row % 2}:1 7:{2000 + row % 5} 900000:0.5" for row in range(20)
    )
    headers = {"Content-Type": "text/x-libsvm"}
    path = f"/v1/models/{client.post('/v1/models', content=body, headers=headers).json()['id']}"
    reply = client.post(
        f"{path}/predict?explain=5", content="0 2:1 7:2001 55:3 900000:0.5", headers=headers
    )
    [explanation] = answer(reply)["explanations"]
    assert (explanation["parts"][0]["name"], explanation["parts"][0]["value"]) == ("feature 1", 1)
    assert explanation["rest"] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("classes", [2, 4])
def test_a_kernel_is_explained_by_its_training_rows(client, classes):
    data = noisy(60, classes=classes)
    path = path_of(client, data, kernel="rbf", gamma=2)
    vectors = {v["index"]: v for v in answer(client.get(f"{path}/support-vectors"))["items"]}
    queries = np.array(noisy(8, seed=1)["points"])
    found = answer(client.post(f"{path}/predict?explain=100", json={"points": queries.tolist()}))
    for query, label, explanation in zip(
        queries, found["labels"], found["explanations"], strict=True
    ):
        assert explanation["rest"] == pytest.approx(0, abs=1e-9)
        assert classes == 2 or explanation["classes"][1] == label
        for part in explanation["parts"]:
            vector = vectors[part["index"]]
            pairs = vector["pairs"] or [vector | {"classes": [0, 1]}]
            [alpha] = [
                p["alpha"] for p in pairs if set(p["classes"]) == set(explanation["classes"])
            ]
            nearness = np.exp(-2 * np.square(query - vector["point"]).sum())
            sign = 1 if part["label"] == explanation["classes"][1] else -1
            assert part["contribution"] == pytest.approx(sign * alpha * nearness)


def test_ids_and_cells_lead_to_the_mislabelled_row(client):
    records = customers()
    records[3]["label"] = None  # so that rows as sent and rows as trained differ
    path = path_of(client, {"records": records}, id_column="customer")
    copy = client.post(
        "/v1/models/import",
        content=client.get(f"{path}/export").content,
        headers={"Content-Type": "application/json"},
    ).json()
    page = answer(client.get(f"/v1/models/{copy['id']}/support-vectors?order=slack"))
    slacks = [vector["slack"] for vector in page["items"]]
    assert slacks == sorted(slacks, reverse=True)
    assert page["items"][0]["id"] == "c-007"
    for vector in page["items"]:
        record = records[vector["index"]]
        assert vector["id"] == record["customer"]
        assert (
            vector["cells"].items()
            >= {name: record[name] for name in ("plan", "year", "joined", "spend")}.items()
        )
    wrong = answer(client.get(f"{path}/support-vectors?role=misclassified"))
    expected = [v["index"] for v in page["items"] if v["role"] == "misclassified"]
    assert [vector["index"] for vector in wrong["items"]] == sorted(expected)
    assert wrong["total"] == len(expected) < page["total"]
    found = answer(client.post(f"{path}/predict", json={"records": records[:2]}))
    assert found["ids"] == ["c-000", "c-001"]


def test_among_many_classes_a_vector_is_ranked_by_its_worst_pair(client):
    path = path_of(client, noisy(90, classes=3))
    items = answer(client.get(f"{path}/support-vectors?order=slack&role=misclassified"))["items"]
    worst = [max(vector["pairs"], key=lambda pair: pair["slack"]) for vector in items]
    assert {pair["role"] for pair in worst} == {"misclassified"}
    assert [pair["slack"] for pair in worst] == sorted(
        (pair["slack"] for pair in worst), reverse=True
    )


def table_of(reply):
    assert reply.headers["content-type"] == "text/csv; charset=utf-8", reply.text
    return list(csv.reader(io.StringIO(reply.content.decode("utf-8-sig"), newline="")))


def test_a_table_of_predictions_has_what_json_has(client):
    records = customers()
    path = path_of(client, {"records": records}, id_column="customer", probability=True)
    expected = answer(client.post(f"{path}/predict", json={"records": records}))
    reply = client.post(f"{path}/predict", json={"records": records}, headers=AS_TABLE)
    _, *rows = table_of(reply)
    assert reply.content.startswith(
        b"customer,label,score,probability_leaves,probability_stays\r\n"
    )
    assert [row[:2] for row in rows] == [
        list(p) for p in zip(expected["ids"], expected["labels"], strict=True)
    ]
    numbers = np.column_stack([expected["scores"], expected["probabilities"]])
    assert np.array([row[2:] for row in rows], float).tolist() == numbers.tolist()
    assert json.loads(reply.headers["separatrix-warnings"]) == expected["warnings"] != []
    assert reply.headers["separatrix-model-id"] == expected["model_id"]


def test_text_stays_text_in_a_spreadsheet(client):
    labels = ["=1+1", "-1", 'a,"b"\nç']
    data = noisy(30, classes=3)
    records = [
        {"@id": row, "x": point[0], "label": labels[code]}
        for row, (point, code) in enumerate(zip(*data.values(), strict=True))
    ]
    path = path_of(client, {"records": records}, id_column="@id")
    queries = [{"@id": id, "x": x} for id, x in [("+cmd|x", -3), (" =2", 0), (None, 3)]]
    reply = client.post(f"{path}/predict?top_k=1", json={"records": queries}, headers=AS_TABLE)
    assert reply.content.startswith("\ufeff".encode())
    assert [row[:3] for row in table_of(reply)] == [
        ["'@id", "label", "label_1"],
        ["'+cmd|x", "'=1+1", "'=1+1"],
        ["' =2", "-1", "-1"],
        ["", labels[2], labels[2]],
    ]


def test_a_long_table_has_every_row(client):
    path = path_of(client, noisy(60, classes=4))
    points = noisy(50_000, seed=1)["points"]
    header, *rows = table_of(
        client.post(f"{path}/predict", json={"points": points}, headers=AS_TABLE)
    )
    assert header == ["label", "score_0", "score_1", "score_2", "score_3"]
    assert len(rows) == len(points)


def test_what_does_not_apply_is_refused(client):
    path, body = path_of(client, noisy(30)), {"points": [[0, 0]]}
    reply = client.post(f"{path}/predict?explain=2", json=body, headers=AS_TABLE)
    assert "explain" in refusal(reply, 422, "invalid_setting")
    assert "places" in refusal(
        client.post(f"{path}/predict?axes=0,1", json=body), 422, "invalid_setting"
    )
    preferring_json = {"Accept": "text/csv;q=0.5, application/json"}
    assert answer(client.post(f"{path}/predict", json=body, headers=preferring_json))["labels"]
