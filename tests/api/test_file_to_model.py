"""Search, evaluation, probabilities, export and import, through a running server."""

import numpy as np
import onnxruntime
import pytest

from tests.samples import clouds

CSV = {"Content-Type": "text/csv"}
LIBSVM = {"Content-Type": "text/x-libsvm"}


def created(reply):
    assert reply.status_code == 201, reply.text
    return reply.json(), f"/v1/models/{reply.json()['id']}"


def test_a_search_makes_a_good_model_of_unscaled_svmguide1(client, data_dir):
    training, test = ((data_dir / name).read_bytes() for name in ("svmguide1", "svmguide1.t"))
    model, path = created(
        client.post("/v1/models?kernel=rbf&search=true", content=training, headers=LIBSVM)
    )
    assert len(model["search"]["candidates"]) == 25
    assert model["settings"]["C"] == model["search"]["best"]["C"]
    result = client.post(f"{path}/evaluate", content=test, headers=LIBSVM).json()
    assert result["accuracy"] >= 0.965
    assert np.trace(result["confusion_matrix"]) == round(4000 * result["accuracy"])


def test_a_table_with_text_and_gaps_survives_export(client, data_dir):
    table = (data_dir / "penguins.csv").read_bytes()
    query = "label_column=species&kernel=rbf&search=true&probability=true"
    model, path = created(client.post(f"/v1/models?{query}", content=table, headers=CSV))
    copy, copy_path = created(
        client.post("/v1/models/import", json=client.get(f"{path}/export").json())
    )
    assert copy | {"id": 0, "created_at": 0} == model | {"id": 0, "created_at": 0}
    for route in ("predict", "evaluate"):
        first, second = (
            client.post(f"{at}/{route}", content=table, headers=CSV) for at in (path, copy_path)
        )
        assert first.status_code == 200
        assert first.json() == second.json() | {"model_id": model["id"]}
    for route in ("support-vectors", "boundary", "export"):
        first, second = (client.get(f"{at}/{route}") for at in (path, copy_path))
        assert (first.status_code, first.content) == (200, second.content)
    refusal = client.get(f"{path}/export?format=onnx").json()
    assert refusal["code"] == "not_exportable"
    assert "'island', 'sex'" in refusal["detail"]


@pytest.mark.parametrize("settings", [{}, {"kernel": "rbf"}, {"algorithm": "perceptron"}])
def test_the_onnx_file_predicts_as_the_server_does(client, settings):
    dataset = clouds(classes=("a", "b", "c"))
    points = dataset.points + np.array([1.7e9, 0, 0])
    body = {"points": points.tolist(), "labels": ["abc"[code] for code in dataset.codes]}
    _, path = created(client.post("/v1/models", json=body | settings | {"probability": True}))
    ours = client.post(f"{path}/predict", json={"points": body["points"]}).json()
    session = onnxruntime.InferenceSession(client.get(f"{path}/export?format=onnx").content)
    labels, _, probabilities = session.run(None, {"points": points})
    assert labels.tolist() == ours["labels"]
    np.testing.assert_allclose(probabilities, ours["probabilities"], atol=1e-9)


def test_evaluate_counts_unseen_labels(client):
    _, path = created(client.post("/v1/models/import", json={"weights": [1], "bias": 0}))
    body = {"points": [[-1], [1], [2], [3]], "labels": [0, 1, 1, 5]}
    result = client.post(f"{path}/evaluate", json=body).json()
    assert (result["accuracy"], result["unseen_labels"]) == (0.75, [5])
    assert result["confusion_matrix"] == [[1, 0, 0], [0, 2, 0], [0, 1, 0]]


def test_a_newer_document_is_refused(client):
    reply = client.post("/v1/models/import", json={"format": "separatrix-model", "version": 3})
    assert reply.status_code == 422
    assert (reply.json()["code"], reply.json()["field"]) == ("invalid_document", "version")
