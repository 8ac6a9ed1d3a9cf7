import gzip
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest

from tests.calls import FOUR_POINTS, noisy, predict, refusal, submit, train
from tests.servers import Server, wait_until

SITE = "https://app.example"
TENSORS = {"inputs": [{"name": "x", "shape": [1, 2], "datatype": "FP64", "data": [5, 4]}]}
OPEN_TO_TOKENS = {
    ("post", "/v1/models/{id}/predict"): {"points": [[5, 4]]},
    ("get", "/v1/models/{id}/boundary"): None,
    ("get", "/v2/models/{id}"): None,
    ("post", "/v2/models/{id}/infer"): TENSORS,
}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    settings = {"api_keys": "mine,theirs,old,new", "cors_origins": SITE}
    with Server(tmp_path_factory.mktemp("locked"), **settings) as server:
        yield server


@pytest.fixture
def bearing(locked):
    """Makes a client that sends a key or a token."""
    with ExitStack() as clients:
        yield lambda secret, server=locked: clients.enter_context(
            httpx.Client(
                base_url=server.url, headers={"Authorization": f"Bearer {secret}"}, timeout=60
            )
        )


@pytest.fixture
def owner(bearing):
    client = bearing("mine")
    train(client, alias="private-name")
    return client


@pytest.fixture
def page(owner, bearing):
    return bearing(issue(owner)["token"])


def issue(client, model="private-name", **fields):
    reply = client.post("/v1/tokens", json={"model": model, **fields})
    assert reply.status_code == 201, reply.text
    return reply.json()


def status(client, model="private-name"):
    return predict(client, model).status_code


def transfer(server, old, new):
    command = [sys.executable, "-m", "separatrix", "transfer"]
    options = {"text": True, "capture_output": True, "env": server.environment}
    return subprocess.run(command, input=f"{old}\n{new}", **options)


def test_a_token_is_refused_on_every_route_that_is_not_listed(owner, page):
    other, job = train(owner)["id"], submit(owner, FOUR_POINTS).rpartition("/")[2]
    ids = {"jobs": job, "tokens": issue(owner)["id"]}
    paths, walked = owner.get("/openapi.json").json()["paths"], set()
    for path, methods in paths.items():
        model = next((ids[kind] for kind in ids if kind in path), "private-name")
        for method in ("get", "post", "put", "patch", "delete"):
            body = OPEN_TO_TOKENS.get((method, path), FOUR_POINTS)
            reply = page.request(method, path.format(id=model, name=model), json=body)
            if (method, path) in OPEN_TO_TOKENS:
                assert reply.status_code == 200, reply.text
                assert page.request(method, path.format(id=other), json=body).status_code == 404
                assert {"token": []} in methods[method]["security"]
                walked.add((method, path))
            elif any(operation["security"] for operation in methods.values()):
                assert reply.status_code == 403, (method, path)
    assert walked == set(OPEN_TO_TOKENS)


def test_a_token_sees_no_training_row_through_an_explanation(owner, page):
    path, body = "/v1/models/private-name/predict?explain=2", {"points": [[5, 4]]}
    assert page.post(path, json=body).json()["explanations"]
    train(owner, kernel="rbf", alias="private-name")
    refusal(page.post(path, json=body), 403, "forbidden")
    assert owner.post(path, json=body).json()["explanations"]


def test_a_token_follows_its_alias_but_not_a_new_one_of_that_name(owner, page):
    model_id = train(owner, alias="private-name")["id"]
    assert predict(page, "private-name").json()["model_id"] == model_id
    owner.delete("/v1/aliases/private-name")
    train(owner, alias="private-name")
    wait_until(lambda: status(page) == 401, seconds=30)


def test_a_token_for_an_id_ends_with_its_model(owner, bearing):
    model_id = train(owner)["id"]
    token = issue(owner, model_id)
    assert (status(bearing(token["token"]), model_id), status(bearing(token["token"]))) == (
        200,
        404,
    )
    owner.delete(f"/v1/models/{model_id}")
    assert token["id"] not in owner.get("/v1/tokens").text
    wait_until(lambda: status(bearing(token["token"]), model_id) == 401)


def test_a_token_expires(owner, bearing):
    token = issue(owner, expires_in=0.3)
    page = bearing(token["token"])
    wait_until(lambda: status(page) == 401, seconds=30)
    assert token["id"] not in owner.get("/v1/tokens").text


@pytest.mark.parametrize("seconds", [0, -1, 1e300, "60", True, None])
def test_a_lifetime_must_be_a_bounded_number(owner, seconds):
    reply = owner.post("/v1/tokens", json={"model": "private-name", "expires_in": seconds})
    assert "expires_in" in refusal(reply, 422, "invalid_setting")


def test_tokens_and_aliases_are_their_key_s_own(owner, bearing):
    theirs, token = bearing("theirs"), issue(owner)
    model_id = owner.get("/v1/models/private-name").json()["id"]
    for reply in [
        predict(theirs, "private-name"),
        theirs.post("/v1/tokens", json={"model": "private-name"}),
        theirs.post("/v1/tokens", json={"model": model_id}),
        theirs.put("/v1/aliases/taken", json={"model_id": model_id}),
        theirs.delete(f"/v1/tokens/{token['id']}"),
        theirs.delete("/v1/aliases/private-name"),
        theirs.post("/v1/aliases/private-name/rollback"),
    ]:
        refusal(reply, 404, "not_found")
    assert (
        theirs.get("/v1/tokens").json()["items"] == theirs.get("/v1/aliases").json()["items"] == []
    )
    assert status(bearing(token["token"])) == 200


def test_a_revoked_token_and_a_removed_key_s_are_refused_everywhere(locked, owner, bearing):
    revoked, kept = issue(owner), issue(owner)
    train(bearing("theirs"), alias="theirs")
    orphan = issue(bearing("theirs"), "theirs")
    with Server(locked.folder, api_keys="mine") as replica:
        here, there = bearing(revoked["token"]), bearing(revoked["token"], replica)
        assert status(here) == status(there) == 200
        assert owner.delete(f"/v1/tokens/{revoked['id']}").status_code == 204
        refusal(predict(here, "private-name"), 401, "unauthorized")
        wait_until(lambda: status(there) == 401, seconds=30)
        assert status(bearing(kept["token"], replica)) == 200
        assert status(bearing(orphan["token"], replica), "theirs") == 401
    bearing("theirs").delete("/v1/aliases/theirs")


def test_a_token_s_page_must_be_of_an_allowed_origin(page):
    path = "/v1/models/private-name/boundary"
    assert page.get(path, headers={"Origin": SITE}).headers["access-control-allow-origin"] == SITE
    refusal(page.get(path, headers={"Origin": "https://other.example"}), 403, "foreign_origin")


def test_a_token_has_tighter_limits_than_its_key(owner, page):
    model, rows = "/v1/models/private-name", noisy(1001)["points"]
    json, padded = {"Content-Type": "application/json"}, b'{"points": [[5, 4]%b]}' % (b" " * 2**21)
    packed = {"content": gzip.compress(padded), "headers": json | {"Content-Encoding": "gzip"}}
    for method, path, sent, named in [
        ("POST", "predict", {"json": {"points": rows}}, "TOKEN_MAX_ROWS"),
        ("POST", "predict", {"content": padded, "headers": json}, "TOKEN_MAX_BODY_BYTES"),
        ("POST", "predict", packed, "TOKEN_MAX_BODY_BYTES"),
        ("GET", "boundary?resolution=201", {}, "TOKEN_MAX_RESOLUTION"),
    ]:
        assert owner.request(method, f"{model}/{path}", **sent).status_code == 200
        reply = page.request(method, f"{model}/{path}", **sent)
        assert reply.status_code in (413, 422)
        assert f"SEPARATRIX_{named}" in reply.json()["detail"]
    assert predict(page, "private-name", rows[:1000]).status_code == 200


def test_no_alias_or_token_is_logged_counted_or_stored(locked, owner, bearing):
    token = issue(owner)
    page = bearing(token["token"])
    for client in (owner, page):
        for path in (
            "/v1/models/private-name/boundary",
            "/v1/aliases/private-name",
            "/private-name",
        ):
            client.get(path, headers={"X-Request-ID": "last"})
    page.get("/v1/tokens", headers={"X-Request-ID": "very-last"})
    wait_until(lambda: "very-last" in locked.log)
    shown = locked.log + locked.client.get("/metrics").text
    assert "/v1/aliases/{name}" in shown
    assert not any(secret in shown for secret in ("private-name", token["token"], token["id"]))
    assert token["token"] not in owner.get("/v1/tokens").text
    stored = b"".join(path.read_bytes() for path in locked.folder.glob("models.db*"))
    assert token["id"].encode() in stored
    assert token["token"].encode() not in stored


def test_transfer_moves_aliases_and_tokens_unless_names_clash(locked, bearing):
    old, new = bearing("old"), bearing("new")
    first, second = (train(old, alias="shared")["id"] for _ in range(2))
    token = issue(old, "shared")
    train(new, alias="shared")
    assert "'shared'" in transfer(locked, "old", "new").stderr
    assert old.get("/v1/aliases/shared").json()["model_id"] == second
    new.delete("/v1/aliases/shared")
    assert transfer(locked, "old", "new").returncode == 0
    assert new.post("/v1/aliases/shared/rollback").json()["model_id"] == first
    assert predict(bearing(token["token"]), "shared").json()["model_id"] == first
    assert [item["id"] for item in new.get("/v1/tokens").json()["items"]] == [token["id"]]
    assert old.get("/v1/aliases").json()["items"] == []


def test_a_token_is_as_narrow_on_a_server_without_keys(server, client, bearing):
    model_id = train(client)["id"]
    page = bearing(issue(client, model_id)["token"], server)
    assert status(page, model_id) == 200
    refusal(page.delete(f"/v1/models/{model_id}"), 403, "forbidden")
