import json
import struct

import pytest

from tests.calls import FOUR_POINTS, MESSAGES, train

LENGTH = "Inference-Header-Content-Length"


@pytest.fixture(scope="module")
def infer(client):
    """f(x, y) = x + 10y."""
    model = client.post("/v1/models/import", json={"weights": [1, 10], "bias": 0}).json()["id"]
    return lambda body, **headers: client.post(
        f"/v2/models/{model}/infer", content=body, headers=headers
    )


def points(data, shape=(2, 2), datatype="FP64", **more):
    tensor = {"name": "points", "shape": shape, "datatype": datatype, "data": data}
    return json.dumps(more | {"inputs": [tensor]})


def binary(content, shape=(1, 2), datatype="FP64", size=None):
    parameters = {"binary_data_size": len(content) if size is None else size}
    tensor = {"name": "points", "shape": shape, "datatype": datatype, "parameters": parameters}
    text = json.dumps({"inputs": [tensor]}).encode()
    return text + content, str(len(text))


def error_of(reply):
    assert reply.status_code in (400, 422), reply.text
    assert list(reply.json()) == ["error"]
    return reply.json()["error"]


@pytest.mark.parametrize(
    "body",
    [
        points([1, 2, 3, 4]),
        points([[1, 2], [3, 4]]),
        points([1, 2, 3, 4], id='{"data": [9]}', outputs=None, parameters={"content_type": "np"}),
        points([1, 2, 3, 4], parameters={"data": [9, 9, 9, 9]}),
        json.dumps(json.loads(points([1, 2, 3, 4])), indent=2, sort_keys=True),
        points([1, 2, 3, 4]).replace('data"', 'd\\u0061ta"'),
    ],
)
def test_any_spelling_of_a_tensor_gives_the_same_scores(infer, body):
    labels, scores = infer(body).json()["outputs"]
    assert labels == {"name": "labels", "datatype": "INT64", "shape": [2], "data": [1, 1]}
    assert scores == {"name": "scores", "datatype": "FP64", "shape": [2], "data": [21, 43]}


def test_another_field_named_data_is_never_taken_for_the_tensor(infer):
    body = points([0], shape=[1, 2], parameters={"data": [9, 9]})
    assert "has 1 value" in error_of(infer(body))


def test_a_tensor_of_one_dimension_is_a_row_or_the_only_column(client, infer):
    assert infer(points([1, 2], shape=[2])).json()["outputs"][1]["data"] == [21]
    model = train(client, {"points": [[0], [4]], "labels": ["low", "high"]})["id"]
    reply = client.post(f"/v2/models/{model}/infer", content=points([0, 4, 5], shape=[3]))
    assert reply.json()["outputs"][0]["data"] == ["low", "high", "high"]


def test_each_output_chooses_its_own_form(infer):
    outputs = [{"name": "scores"}, {"name": "labels", "parameters": {"binary_data": False}}]
    reply = infer(points([1, 2, 3, 4], outputs=outputs, parameters={"binary_data_output": True}))
    length = int(reply.headers[LENGTH])
    scores, labels = json.loads(reply.content[:length])["outputs"]
    assert (scores["parameters"], labels["data"]) == ({"binary_data_size": 16}, [1, 1])
    assert struct.unpack("<2d", reply.content[length:]) == (21, 43)


def test_a_label_that_no_datatype_holds_exactly_comes_as_text(client):
    model = train(client, FOUR_POINTS | {"labels": [0.5, 0.5, 2**53 + 1, 2**53 + 1]})["id"]
    reply = client.post(f"/v2/models/{model}/infer", content=points([0, 0, 9, 9]))
    assert reply.json()["outputs"][0]["data"] == ["0.5", "9007199254740993"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("", "Invalid JSON"),
        ("[]", "The body"),
        ('{"inputs": []}', "inputs: List should have at least 1"),
        (points([1, 2, 3, 4])[:-3], "Invalid JSON"),
        (points([1, 2, 3, 4]).replace("4]", "4,]"), "not valid"),
        (points([1, 2, 3]), "has 3 values"),
        (points([1, 2, 3, 4, 5]), "has 5 values"),
        (points([[1, 2]]), "has 2 values"),
        (points([[1, 2, 3], [4]]), "ragged"),
        (points([1, 2, "3", 4]), "data[2] is a string"),
        (points([1, True, 3, 4]), "data[1] is a boolean"),
        (points([1, 2, 3, None]), "data[3] is null"),
        (points([1, 2, 3, {}]), "data[3] is an object"),
        (points([1, 2, float("nan"), 4]), "row 1, column 0 is NaN"),
        (points([1, 10**400, 3, 4]), "row 0, column 1 is infinity"),
        (points([], shape=[0, 2]), "at least one row"),
        (points([1, 2, 3], shape=[1, 3]), "takes 2 features"),
        (points([1, 2], shape=[1, 1, 2]), "inputs[0].shape"),
        (points([1, 2], shape=[-1, 2]), "inputs[0].shape[0]"),
        (points([1, 2], shape=[10**12, 2]), "SEPARATRIX_MAX_ROWS"),
        (points([1, 2, 3, 4], datatype="FLOAT"), "inputs[0].datatype"),
        (points(["a", "b", "c", "d"], datatype="BYTES"), "one tensor of numbers"),
        (points(None), "either `data` or"),
        (points([1, 2, 3, 4], outputs=[{"name": "probabilities"}]), "Ask for 'labels', 'scores'"),
        (
            points([1, 2, 3, 4], outputs=[{"name": "scores", "parameters": {"classification": 1}}]),
            "parameters.classification",
        ),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_request_is_refused_by_cause(infer, body, words):
    assert words in error_of(infer(body))


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        (binary(bytes(8)), "FP64 of shape [1, 2] takes 16"),
        (binary(bytes(16), size=24), "add up to 24 bytes, and 16 follow"),
        (binary(bytes(17), size=16), "add up to 16 bytes, and 17 follow"),
        (binary(struct.pack("<2f", 1, float("inf")), datatype="FP32"), "column 1 is infinity"),
        (binary(b"\xff\0\0\0a", [1], "BYTES"), "are not 1 string"),
        (binary(b"\1\0\0\0\xff", [1], "BYTES"), "not UTF-8"),
        ((binary(bytes(16))[0], "999"), LENGTH),
        ((binary(bytes(16))[0], "-1"), LENGTH),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_binary_tensors_are_refused_by_cause(infer, sent, words):
    body, length = sent
    assert words in error_of(infer(body, **{LENGTH: length}))


def test_a_key_sees_only_its_own_models_and_probes_need_none(start_server):
    client = start_server(api_keys="first,second").client
    assert client.get("/v2/health/live").json() == {"live": True}
    assert client.get("/v2/health/ready").json() == {"live": True, "ready": True}
    client.headers["Authorization"] = "Bearer first"
    path = f"/v2/models/{train(client)['id']}"
    for key, status in [("first", 200), ("second", 404), ("third", 401)]:
        client.headers["Authorization"] = f"Bearer {key}"
        inferred = client.post(f"{path}/infer", content=points([1, 2, 3, 4]))
        for reply in client.get(path), client.get(f"{path}/ready"), inferred:
            assert (reply.status_code, "error" in reply.json()) == (status, status != 200)


def column(name, data, datatype="FP64"):
    return {"name": name, "shape": [len(data)], "datatype": datatype, "data": data}


def outputs(client, model_id, *inputs):
    reply = client.post(f"/v2/models/{model_id}/infer", json={"inputs": inputs})
    assert reply.status_code == 200, reply.text
    return [output["data"] for output in reply.json()["outputs"]]


def test_output_parameters_that_the_specification_leaves_open_are_ignored(infer):
    asked = [{"name": "scores", "parameters": {"content_type": "np", "classification": 0}}]
    assert infer(points([1, 2, 3, 4], outputs=asked)).json()["outputs"][0]["data"] == [21, 43]


def test_a_column_of_two_values_is_not_a_row_of_two_columns(client):
    records = [{"a": a, "b": b, "label": int(a > 3)} for a, b in [(1, 2), (2, 1), (4, 6), (6, 4)]]
    model_id = train(client, {"records": records})["id"]
    reply = client.post(f"/v2/models/{model_id}/infer", json={"inputs": [column("a", [0, 9])]})
    assert "'b'" in error_of(reply)
    assert outputs(client, model_id, column("a", [0, 9]), column("b", [0, 9]))[0] == [0, 1]
    assert outputs(client, model_id, column("row", [9, 9]))[0] == [1]


def test_a_page_may_read_the_length_of_the_json(infer):
    body = points([1, 2, 3, 4], parameters={"binary_data_output": True})
    reply = infer(body, Origin="http://localhost:3000")
    assert LENGTH in reply.headers
    assert LENGTH in reply.headers["access-control-expose-headers"]


def test_a_text_model_takes_raw_text_under_any_name(client):
    model_id = train(client, MESSAGES)["id"]
    [described] = client.get(f"/v2/models/{model_id}").json()["inputs"]
    assert described == {"name": "text", "datatype": "BYTES", "shape": [-1]}
    texts = ["where is my card", "", "naïve REFUND"]
    records = [{"text": text} for text in texts]
    expected = client.post(f"/v1/models/{model_id}/predict", json={"records": records}).json()
    for name in ("text", "input-0"):
        result = outputs(client, model_id, column(name, texts, "BYTES"))
        assert result == [
            expected["labels"],
            [score for row in expected["scores"] for score in row],
        ]


def test_sparse_rows_come_as_lines_of_libsvm(client):
    body, headers = "0 1:1\n1 1000000:1\n", {"Content-Type": "text/x-libsvm"}
    model_id = client.post("/v1/models", content=body, headers=headers).json()["id"]
    lines = column("rows", ["1000000:2", "1:2 7:1", ""], "BYTES")
    assert outputs(client, model_id, lines)[1] == pytest.approx([2, -2, 0], abs=1e-6)
    path, two = f"/v2/models/{model_id}/infer", column("rows", ["1:1\n1:1"], "BYTES")
    assert "held 2 rows" in error_of(client.post(path, json={"inputs": [two]}))
