import pickle
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from separatrix.api.http.problems import ERRORS_BY_STATUS
from separatrix.errors import SeparatrixError
from tests.calls import FOUR_POINTS, XOR, model_ids, predict, refusal, train
from tests.servers import wait_until

FORM = {"Content-Type": "multipart/form-data; boundary=b"}
FILE_PART = b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n1,a\n2,b\n3,b\n'


def all_errors(parent=SeparatrixError):
    return [kind for child in parent.__subclasses__() for kind in (child, *all_errors(child))]


@pytest.mark.parametrize("kind", all_errors())
def test_every_error_has_a_status_and_crosses_processes(kind):
    assert sum(kind in kinds for kinds in ERRORS_BY_STATUS.values()) == 1
    copy = pickle.loads(pickle.dumps(kind("why", rows=[1])))
    assert (type(copy), copy.detail, copy.facts) == (kind, "why", {"rows": [1]})


def test_every_code_that_a_client_can_meet_is_documented():
    page = (Path(__file__).parents[2] / "docs/api.md").read_text()
    assert {kind.code for kind in all_errors() if f"`{kind.code}`" not in page} == {"cannot_start"}


def test_an_unexpected_fault_is_a_problem_too(start_server):
    server = start_server()
    with closing(sqlite3.connect(server.folder / "models.db")) as database, database:
        database.execute(
            "INSERT INTO jobs (id, owner, created_at, status, progress, attempts, error) "
            "VALUES ('damaged', '', 1, 'failed', 0, 1, 'private, and no JSON')"
        )
    reply = server.client.get("/v1/jobs", headers={"Origin": "http://localhost"})
    assert reply.headers["x-request-id"] in refusal(reply, 500, "internal_error")
    assert "access-control-allow-origin" in reply.headers
    wait_until(lambda: "JSONDecodeError" in server.log)
    assert "private" not in server.log


def test_unknown_routes_and_methods(client):
    refusal(client.get("/v1/modles"), 404, "not_found")
    refusal(client.get("/static/nothing.js"), 404, "not_found")
    reply = client.put("/v1/models")
    refusal(reply, 405, "method_not_allowed")
    assert reply.headers["allow"] == "GET, POST"
    assert list(client.get("/v2/nothing/here").json()) == ["error"]


def test_head_has_the_status_of_get(client):
    assert client.head(f"/v1/models/{train(client)['id']}").status_code == 200
    assert client.head(f"/v1/models/{'0' * 32}").status_code == 404


@pytest.mark.parametrize("wrong_id", ["0" * 32, "%00", "é", "x" * 5000])
def test_ids_that_name_nothing(client, wrong_id):
    for method, path in [
        ("GET", f"/v1/models/{wrong_id}"),
        ("DELETE", f"/v1/models/{wrong_id}"),
        ("GET", f"/v1/jobs/{wrong_id}/events"),
        ("POST", f"/v1/jobs/{wrong_id}/cancel"),
    ]:
        refusal(client.request(method, path), 404, "not_found")


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("/v1/models?limit=0", "limit"),
        ("/v1/models?cursor=abc", "cursor"),
        ("/v1/jobs?limt=5", "limt"),
        ("/v1/models/{id}/support-vectors?limit=100001", "limit"),
        ("/v1/models/{id}/boundary?x_min=nan", "x_min"),
        ("/v1/models/{id}/boundary?x_min=1&x_min=2", "twice"),
        ("/v1/models/{id}/plot?format=gif", "format"),
        ("/v1/models/{id}/export?format=pickle", "format"),
    ],
)
def test_a_wrong_parameter_is_named(client, path, named):
    reply = client.get(path.format(id=train(client)["id"]))
    assert named in refusal(reply, 422, "invalid_setting")


@pytest.mark.parametrize(
    ("sent", "status", "code"),
    [
        ({"content": FILE_PART, "headers": FORM}, 400, "malformed_body"),
        ({"content": b"no form", "headers": FORM}, 400, "malformed_body"),
        ({"headers": {"Content-Type": "multipart/form-data"}}, 400, "malformed_body"),
        ({"files": {"data": ("a.csv", "1,a\n2,b")}}, 400, "malformed_body"),
        ({"files": [("file", ("a.csv", "1,a\n2,b"))] * 2}, 400, "malformed_body"),
        ({"content": b"{}"}, 415, "unsupported_media_type"),
        (
            {"content": b"{}", "headers": {"Content-Encoding": "br"}},
            415,
            "unsupported_media_type",
        ),
        ({"json": FOUR_POINTS, "headers": {"Idempotency-Key": "k" * 256}}, 422, "invalid_setting"),
    ],
)
@pytest.mark.parametrize("path", ["/v1/models", "/v1/models/import"])
def test_a_bad_request_stores_nothing(client, path, sent, status, code):
    before = model_ids(client)
    refusal(client.post(path, **sent), status, code)
    assert model_ids(client) == before


def test_a_problem_carries_its_facts(client):
    reply = client.post("/v1/models", json=XOR | {"hard_margin": True})
    refusal(reply, 422, "not_separable")
    assert sorted(reply.json()["rows"]) == [0, 1, 2, 3]


def test_a_score_that_overflows_is_refused_and_not_sent_as_null(client):
    model = train(client, kernel="poly", degree=5)
    reply = predict(client, model["id"], [[1, 1], [1e140, 1e140]])
    assert "row 1" in refusal(reply, 422, "invalid_data").lower()
