from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from tests.calls import ASYNC, FOUR_POINTS, XOR, model_ids, noisy, refusal


@pytest.fixture
def key():
    return {"Idempotency-Key": str(uuid4())}


@pytest.mark.parametrize(("prefer", "status"), [({}, 201), (ASYNC, 202)])
def test_retries_even_at_the_same_moment_store_one_model(client, key, prefer, status):
    body, before = noisy(2000), model_ids(client)

    def send(_):
        return client.post("/v1/models", json=body, headers=key | prefer)

    with ThreadPoolExecutor(4) as threads:
        replies = [*threads.map(send, range(4)), send(None)]
    assert {reply.status_code for reply in replies} == {status}
    assert len({reply.headers["location"] for reply in replies}) == 1
    client.get(f"{replies[0].headers['location']}/events")
    assert len(set(model_ids(client)) - set(before)) == 1


def test_a_form_s_new_boundary_makes_no_new_request(client, key):
    upload = {"file": ("a.csv", "1,a\n2,a\n4,b\n5,b\n")}
    first, second = (client.post("/v1/models", files=upload, headers=key) for _ in range(2))
    assert first.json()["id"] == second.json()["id"]


def test_a_key_serves_one_request(client, key):
    client.post("/v1/models", json=FOUR_POINTS, headers=key)
    for path, body in [("/v1/models", XOR), ("/v1/models?C=2", FOUR_POINTS)]:
        refusal(client.post(path, json=body, headers=key), 422, "idempotency_key_reused")


def test_a_refusal_or_a_delete_frees_the_key(client, key):
    assert client.post("/v1/models", json=XOR | {"C": -1}, headers=key).status_code == 422
    first = client.post("/v1/models", json=XOR, headers=key)
    client.delete(first.headers["location"])
    again = client.post("/v1/models", json=XOR, headers=key)
    assert client.get(again.headers["location"]).status_code == 200


def test_the_same_body_on_another_route_is_another_request(client, key):
    upload = {"file": ("a.csv", "1,a\n2,a\n4,b\n5,b\n")}
    assert client.post("/v1/models", files=upload, headers=key).status_code == 201
    reply = client.post("/v1/models/import", files=upload, headers=key)
    assert "another route" in refusal(reply, 422, "idempotency_key_reused")
