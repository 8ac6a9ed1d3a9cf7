"""Each kind of body through a running server, raw and as an upload."""

import bz2
import gzip
import json

import httpx
import numpy as np
import pytest

from separatrix.readers.media import XLSX
from tests.readers.bodies import CSV, JSON, LIBSVM, NPY, npy_bytes
from tests.readers.files import parquet, workbook, zipped

POINTS, LABELS = [[1, 1], [2, 2], [4, 4], [5, 5]], [0, 0, 1, 1]
TABLE = np.column_stack([POINTS, LABELS])
RECORDS = json.dumps({"records": [dict(zip("uvy", row, strict=True)) for row in TABLE.tolist()]})
TEXT = "u,v,y\n1,1,0\n2,2,0\n4,4,1\n5,5,1\n"
LINES = "0 1:1 2:1\n0 1:2 2:2\n1 1:4 2:4\n1 1:5 2:5\n"

BODIES = {  # the type, a labelled body and a query
    "points": (
        JSON,
        json.dumps({"points": POINTS, "labels": LABELS}),
        json.dumps({"points": POINTS}),
    ),
    "records": (JSON, RECORDS, RECORDS),
    "csv": (CSV, TEXT, TEXT),
    "tsv": ("text/tab-separated-values", TEXT.replace(",", "\t"), TEXT.replace(",", "\t")),
    "libsvm": (LIBSVM, LINES, LINES),
    "npy": (NPY, npy_bytes(TABLE), npy_bytes(TABLE[:, :2])),
}
FILES = {
    "application/vnd.apache.parquet": parquet(dict(zip("uvy", TABLE.T, strict=True))),
    XLSX: workbook(Sheet=[["u", "v", "y"], *TABLE.tolist()]),
    "text/x-arff": "@relation r\n@attribute u real\n@attribute v real\n@attribute y {0,1}\n@data"
    + TEXT.removeprefix("u,v,y"),
    "application/gzip": gzip.compress(TEXT.encode()),
    "application/x-bzip2": bz2.compress(LINES.encode()),
    "application/zip": zipped({"data.csv": TEXT}),
}
BODIES |= {media_type: (media_type, file, file) for media_type, file in FILES.items()}


def raw(content, content_type):
    return {"content": content, "headers": {"Content-Type": content_type}}


def upload(content, _):
    return {"files": {"file": ("data", content, "application/octet-stream")}}


def created(reply):
    assert reply.status_code == 201, reply.text
    return reply.json()


def gzipped(content, content_type):
    """A form, or else a raw body, with a Content-Encoding."""
    sent = upload if content_type == CSV else raw
    request = httpx.Request("POST", "/", **sent(content, content_type))
    headers = {"Content-Type": request.headers["Content-Type"], "Content-Encoding": "gzip"}
    return {"content": gzip.compress(request.read()), "headers": headers}


@pytest.mark.parametrize("sent", [raw, upload, gzipped])
@pytest.mark.parametrize("kind", BODIES)
def test_each_body_trains_previews_predicts_and_evaluates(client, kind, sent):
    content_type, labelled, query = BODIES[kind]
    data, settings = sent(labelled, content_type), {"hard_margin": "true"}
    model = created(client.post("/v1/models", params=settings, **data))
    preview = client.post("/v1/preview", params=settings, **data).json()["model"]
    for found in (model, preview):
        assert [*found["weights"], found["bias"]] == pytest.approx([0.5, 0.5, -3])
    assert (model["input"] is None) == (kind == "points")
    path = f"/v1/models/{model['id']}"
    assert client.post(f"{path}/predict", **sent(query, content_type)).json()["labels"] == LABELS
    assert client.post(f"{path}/evaluate", **data).json()["accuracy"] == 1


@pytest.mark.parametrize("sent", [raw, upload])
@pytest.mark.parametrize(
    ("content_type", "file", "points", "labels"),
    [
        (LIBSVM, "-1 0:1 1:2\n1 0:3 2:4\n", [[1, 2, 0], [3, 0, 4]], [-1, 1]),
        (LIBSVM, "-1 2:5 1:3\n1 1:4 2:6\n", [[3, 5], [4, 6]], [-1, 1]),
        (LIBSVM, "-1\r\n+1 1:2 2:1 \r\n\r\n", [[0, 0], [2, 1]], [-1, 1]),
        (CSV, "u;v;y\n1,5;2,0;0\n3,5;4,25;1\n", [[1.5, 2], [3.5, 4.25]], [0, 1]),
    ],
)
def test_a_file_means_its_points(client, sent, content_type, file, points, labels):
    model = created(client.post("/v1/models", **sent(file, content_type)))
    vectors = client.get(f"/v1/models/{model['id']}/support-vectors").json()["items"]
    assert [vector["point"] for vector in vectors] == points
    assert [vector["label"] for vector in vectors] == labels


@pytest.mark.parametrize(
    ("content", "status"),
    [(gzip.compress(b" " * 2**22) * 65, 413), (gzip.compress(b"{}")[:-3], 400), (b"{}", 400)],
    ids=["past the limit", "cut short", "plain"],
)
def test_a_bad_content_encoding_is_refused(client, content, status):
    headers = {"Content-Type": JSON, "Content-Encoding": "gzip"}
    assert client.post("/v1/models", content=content, headers=headers).status_code == status


def test_a_libsvm_query_keeps_the_index_base(client):
    model = created(client.post("/v1/models", **raw("-1 0:1 1:2\n1 0:3 2:4\n", LIBSVM)))
    path = f"/v1/models/{model['id']}/predict"
    expected = client.post(path, json={"points": [[0, 5, 6]]}).json()["scores"]
    assert client.post(path, **raw("1 1:5 2:6\n", LIBSVM)).json()["scores"] == expected


def test_support_vectors_point_at_the_rows_as_sent(client):
    text = "u,y\n9,\n1,a\n,a\n3,b\n"
    model = created(client.post("/v1/models", params={"missing": "drop"}, **raw(text, CSV)))
    vectors = client.get(f"/v1/models/{model['id']}/support-vectors").json()["items"]
    assert [vector["index"] for vector in vectors] == [1, 3]


def test_a_prediction_reports_what_was_filled_in(client):
    model = created(client.post("/v1/models", **raw(TEXT, CSV)))
    reply = client.post(f"/v1/models/{model['id']}/predict", **raw("v,u\n,9\n", CSV)).json()
    assert reply["warnings"] == ["Filled in 1 missing cell from the training rows, in 'v'."]


def test_a_column_of_lists_is_not_described_as_empty(client):
    reply = client.post("/v1/columns", json={"records": [{"a": 1, "tags": ["x"]}]})
    assert reply.status_code == 422
    assert "records[0], column 'tags' is a list" in reply.json()["detail"]
