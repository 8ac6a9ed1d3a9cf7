"""Unmodified clients of the protocol must get what /v1 predicts."""

import json
import os
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest

from tests.calls import noisy, predict, train
from tests.servers import missing

with warnings.catch_warnings(action="ignore"):  # its dependencies' deprecations are not ours
    import tritonclient.http as triton

POINTS = [[-2.0, 0.5], [0.125, -1.0], [2.0, 0.25]]
CLASSES = {
    "INT64": [-7, 2**62 + 1],
    "FP64": [0.5, 1, 2.5],
    "BOOL": [False, True],
    "BYTES": ["chat", "", "größer 猫"],
}


@pytest.fixture
def triton_client(server):
    with triton.InferenceServerClient(server.url.removeprefix("http://")) as client:
        yield client


def train_on(client, classes, **settings):
    data = noisy(90, classes=len(classes))
    return train(client, data | {"labels": [classes[at] for at in data["labels"]]}, **settings)[
        "id"
    ]


def tensor(name, array, binary):
    made = triton.InferInput(name, list(array.shape), triton.np_to_triton_dtype(array.dtype))
    return made.set_data_from_numpy(array, binary_data=binary)


def labels_of(result):
    labels = result.as_numpy("labels").tolist()
    return [label.decode() if isinstance(label, bytes) else label for label in labels]


def test_triton_reads_health_and_metadata(client, triton_client):
    model = train_on(client, CLASSES["BYTES"], probability=True)
    assert triton_client.is_server_live()
    assert triton_client.is_server_ready()
    assert triton_client.is_model_ready(model)
    assert not triton_client.is_model_ready("none")
    assert triton_client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    metadata = triton_client.get_model_metadata(model)
    assert metadata["inputs"] == [{"name": "points", "datatype": "FP64", "shape": [-1, 2]}]
    assert metadata["outputs"] == [
        {"name": "labels", "datatype": "BYTES", "shape": [-1]},
        {"name": "scores", "datatype": "FP64", "shape": [-1, 3]},
        {"name": "probabilities", "datatype": "FP64", "shape": [-1, 3]},
    ]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("datatype", CLASSES)
def test_triton_gets_the_same_predictions(client, triton_client, datatype, binary):
    model = train_on(client, CLASSES[datatype], kernel="rbf", probability=True)
    expected = predict(client, model, POINTS).json()
    names = [] if binary else ["labels", "scores", "probabilities"]
    outputs = [triton.InferRequestedOutput(name, binary_data=False) for name in names] or None
    inputs = [tensor("input-0", np.array(POINTS), binary)]
    result = triton_client.infer(model, inputs, outputs=outputs, request_id="7")
    assert result.get_response()["id"] == "7"
    assert result.get_output("labels")["datatype"] == datatype
    assert ("data" not in result.get_output("labels")) == binary
    assert labels_of(result) == expected["labels"]
    assert result.as_numpy("scores").tolist() == expected["scores"]
    assert result.as_numpy("probabilities").tolist() == expected["probabilities"]


@pytest.mark.parametrize("dtype", "f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8".split())  # noqa: SIM905
def test_every_numeric_datatype_is_read(client, triton_client, dtype):
    model, points = train(client)["id"], np.array([[1, 2], [100, 7]], dtype)
    result = triton_client.infer(model, [tensor("points", points, True)])
    expected = predict(client, model, points.tolist()).json()
    assert result.as_numpy("scores").tolist() == expected["scores"]


@pytest.mark.parametrize("binary", [True, False])
def test_a_large_batch_is_read_whole(client, triton_client, binary):
    model, points = train(client)["id"], np.random.default_rng(0).normal(size=(40_000, 2))
    result = triton_client.infer(model, [tensor("points", points, binary)])
    expected = predict(client, model, points.tolist()).json()
    assert result.as_numpy("scores").tolist() == expected["scores"]


@pytest.mark.parametrize("binary", [True, False])
def test_text_columns_are_inputs_of_their_own(client, triton_client, binary):
    rows = [("red", 1.5, "a"), ("red", 2, "a"), ("grün", 4, "b"), ("grün", 5, "b")] * 3
    records = [{"colour": colour, "size": size, "label": label} for colour, size, label in rows]
    model = train(client, {"records": records})["id"]
    inputs = triton_client.get_model_metadata(model)["inputs"]
    assert [(i["name"], i["datatype"]) for i in inputs] == [("colour", "BYTES"), ("size", "FP64")]
    sizes, colours = np.array([[1.0], [5.0]]), np.array(["grün", "blue"], object)
    inputs = [tensor("size", sizes, binary), tensor("colour", colours, binary)]
    result = triton_client.infer(model, inputs)
    query = {"records": [{"colour": "grün", "size": 1}, {"colour": "blue", "size": 5}]}
    expected = client.post(f"/v1/models/{model}/predict", json=query).json()
    assert result.as_numpy("scores").tolist() == expected["scores"]
    assert "blue" in result.get_response()["parameters"]["warnings"]


def test_triton_shows_our_errors(client, triton_client):
    with pytest.raises(triton.InferenceServerException, match=r"Send shape \[rows, 2\]"):
        triton_client.infer(train(client)["id"], [tensor("points", np.ones((1, 3)), True)])


def test_kserve_gets_the_same_predictions(server, client):
    python = os.environ.get("KSERVE_PYTHON") or missing(
        "KSERVE_PYTHON doesn't name a Python with tests/inference/kserve.lock installed"
    )
    models = [train_on(client, classes) for classes in CLASSES.values()]
    script = Path(__file__).with_name("kserve_client.py")
    output = subprocess.check_output([python, script, server.url, json.dumps(POINTS), *models])
    results = json.loads(output.splitlines()[-1])
    replies = [predict(client, model, POINTS).json() for model in models]
    expected = [{"id": "7", "labels": r["labels"], "scores": r["scores"]} for r in replies]
    health = {"live": True, "ready": True, "models_ready": [True] * len(models) + [False]}
    assert results == health | {"json": expected, "binary": expected}
