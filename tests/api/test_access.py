import asyncio
import json
import subprocess
import sys

import httpx
import pytest

from separatrix.api.http.access import Access
from separatrix.errors import ForeignHost
from separatrix.settings import Settings
from tests.calls import ASYNC, FOUR_POINTS, model_ids, predict, refusal, submit, train
from tests.servers import Server, wait_until

KEYS = ["first-secret", "second:secret", "old-secret", "new-secret"]
PREFLIGHT = {
    "Access-Control-Request-Method": "POST",
    "Access-Control-Request-Headers": "authorization,prefer",
}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    settings = {"api_keys": ", ".join(KEYS), "cors_origins": "https://app.example/"}
    with Server(tmp_path_factory.mktemp("locked"), **settings) as server:
        yield server


@pytest.fixture(scope="module")
def callers(locked):
    clients = [
        httpx.Client(base_url=locked.url, headers={"Authorization": f"Bearer {key}"}, timeout=60)
        for key in KEYS
    ]
    yield clients
    for client in clients:
        client.close()


def routes(client):
    paths = client.get("/openapi.json").json()["paths"]
    return [(method, path) for path in paths for method in paths[path] if path.startswith("/v1")]


@pytest.mark.parametrize("sent", ["", "Bearer", "Bearer wrong", f"Basic {KEYS[0]}", KEYS[0]])
def test_every_route_needs_a_key(locked, sent):
    for method, path in routes(locked.client):
        reply = locked.client.request(method, path, headers={"Authorization": sent})
        refusal(reply, 401, "unauthorized")
        assert reply.headers["www-authenticate"] == "Bearer"


def test_pages_and_probes_need_no_key(locked):
    for path in ("/", "/docs", "/docs/static/swagger-ui.css", "/healthz", "/readyz", "/metrics"):
        assert locked.client.get(path).status_code == 200


def test_a_key_sees_only_its_own_on_every_route(callers):
    mine, theirs = callers[:2]
    ids = {"models": train(mine)["id"], "jobs": submit(mine, FOUR_POINTS).rpartition("/")[2]}
    ids["tokens"] = mine.post("/v1/tokens", json={"model": ids["models"]}).json()["id"]
    for method, path in routes(mine):
        if "{id}" in path:
            reply = theirs.request(
                method, path.format(id=ids[path.split("/")[2]]), json=FOUR_POINTS
            )
            refusal(reply, 404, "not_found")
    assert model_ids(theirs) == theirs.get("/v1/jobs").json()["items"] == []
    assert predict(mine, ids["models"]).status_code == 200


@pytest.mark.parametrize("prefer", [{}, ASYNC])
def test_an_idempotency_key_is_its_owner_s(callers, prefer):
    headers = {"Idempotency-Key": f"same-{len(prefer)}"} | prefer
    replies = [
        caller.post("/v1/models", json=FOUR_POINTS, headers=headers) for caller in callers[::3]
    ]
    assert replies[0].json()["id"] != replies[1].json()["id"]


def test_a_replaced_key_keeps_its_models(locked, callers):
    old, new = callers[2:]
    model_id = train(old)["id"]
    command = [sys.executable, "-m", "separatrix", "transfer"]
    subprocess.run(
        command, input="\n".join(KEYS[2:]), text=True, env=locked.environment, check=True
    )
    assert predict(new, model_id).status_code == 200
    wait_until(lambda: predict(old, model_id).status_code == 404)


def test_logs_are_json_with_request_ids_and_without_secrets(locked, callers):
    model = train(callers[0], labels=["private-label"] * 2 + ["b"] * 2, name="private-name")
    headers = {"X-Request-ID": "trace-1"}
    reply = callers[0].get(f"/v1/models/{model['id']}/plot?axes=private-column", headers=headers)
    assert reply.headers["x-request-id"] == "trace-1"
    wait_until(lambda: "trace-1" in locked.log)
    lines = [json.loads(line) for line in locked.log.splitlines()]
    [line] = [line for line in lines if line.get("request_id") == "trace-1"]
    assert (line["route"], line["status"]) == ("/v1/models/{id}/plot", 422)
    assert not any(word in locked.log for word in ("secret", "private", model["id"]))
    assert not any(b"secret" in path.read_bytes() for path in locked.folder.glob("models.db*"))


def test_a_listed_origin_can_read_replies_and_errors(locked):
    origin = {"Origin": "https://app.example"}
    preflight = locked.client.options("/v1/models", headers=origin | PREFLIGHT)
    refused = locked.client.get("/v1/models", headers=origin)
    assert (preflight.status_code, refused.status_code) == (200, 401)
    for reply in (preflight, refused):
        assert reply.headers["access-control-allow-origin"] == "https://app.example"


@pytest.mark.parametrize("origin", ["http://localhost:5173", "http://127.0.0.1", "http://[::1]:80"])
def test_pages_on_localhost_may_call(client, origin):
    for path in ("/v1/models", "/v1/nothing", "/v1/models?limit=0"):
        reply = client.get(path, headers={"Origin": origin})
        assert reply.headers["access-control-allow-origin"] == origin
        assert "Location" in reply.headers["access-control-expose-headers"]


@pytest.mark.parametrize("origin", ["https://other.example", "http://localhost.example", "null"])
def test_without_a_key_other_origins_are_refused(client, origin):
    before, headers = model_ids(client), {"Origin": origin}
    refusal(client.post("/v1/models", json=FOUR_POINTS, headers=headers), 403, "foreign_origin")
    refusal(client.options("/v1/models", headers=headers | PREFLIGHT), 403, "foreign_origin")
    assert model_ids(client) == before


def test_without_a_key_other_hosts_are_refused(client, callers):
    headers = {"Host": "other.example:8000", "Origin": "http://other.example:8000"}
    refusal(client.get("/v1/models", headers=headers), 403, "foreign_host")
    assert callers[0].get("/v1/models", headers=headers).status_code == 200


def test_an_anonymous_server_answers_to_names_that_nobody_can_register():
    access = Access(Settings(allow_anonymous=True, allowed_hosts="Models.example", api_keys=""))

    def admit(host):
        return asyncio.run(access.admit("GET", "/v1/models", {b"host": host}, tokens=None))

    for host in (b"separatrix:8000", b"192.0.2.1", b"[2001:db8::1]:8000", b"models.example"):
        assert admit(host) == ("", None)
    with pytest.raises(ForeignHost):
        admit(b"other.example")


def test_the_playground_has_a_strict_policy(client):
    for path in ("/", "/static/main.js"):
        policy = client.get(path).headers["content-security-policy"]
        assert policy.startswith("default-src 'self'")
        assert "unsafe" not in policy
    assert "://" not in client.get("/docs").text
