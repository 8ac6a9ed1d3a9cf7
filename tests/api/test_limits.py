import socket
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from select import select

import pytest

from tests.calls import NPY, as_npy, noisy, predict, refusal, train
from tests.servers import Server

MAX_BODY = 3_000_000
LARGE = as_npy(noisy(80_000))


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    settings = {"max_body_bytes": MAX_BODY, "upload_bytes": MAX_BODY, "upload_wait_seconds": 2}
    settings |= {"max_classes": 3, "cache_bytes": 60_000}
    with Server(tmp_path_factory.mktemp("tight"), **settings) as server:
        yield server


@contextmanager
def upload_begun(server, length):
    """A connection that has announced a body, and the status line that it got for that."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(
            b"POST /v1/models HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-npy\r\n"
            b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % length
        )
        yield connection, connection.recv(1000)


def test_a_body_past_the_limit_is_refused_before_it_is_sent(tight):
    with upload_begun(tight, MAX_BODY + 1) as (_, answer):
        assert answer.startswith(b"HTTP/1.1 413")


def test_a_chunked_body_past_the_limit_is_refused_with_cors_headers(tight):
    headers = NPY | {"Origin": "http://localhost:3000"}
    reply = tight.client.post("/v1/models", content=iter([LARGE, LARGE]), headers=headers)
    assert "SEPARATRIX_MAX_BODY_BYTES" in refusal(reply, 413, "body_too_large")
    assert "access-control-allow-origin" in reply.headers


def test_each_limit_is_a_variable(tight):
    reply = tight.client.post("/v1/models", json=noisy(40, classes=4))
    assert "SEPARATRIX_MAX_CLASSES" in refusal(reply, 422, "limit_exceeded")


def test_large_uploads_take_turns_and_small_ones_pass(tight):
    with upload_begun(tight, MAX_BODY) as (slow, answer), ThreadPoolExecutor() as threads:
        assert answer.startswith(b"HTTP/1.1 100")
        slow.sendall(bytes(MAX_BODY - 2**20 - 2**19))
        for _ in range(20):  # each is a turn of the event loop, in which it reads more of that
            tight.client.get("/healthz")
        second = threads.submit(tight.client.post, "/v1/models", content=LARGE, headers=NPY)
        while not wait([second], timeout=0.25).done:
            slow.sendall(bytes(2**16))
            train(tight.client)
    refusal(second.result(), 429, "too_many_uploads")
    assert tight.client.post("/v1/models", content=LARGE, headers=NPY).status_code == 201


def test_uploads_that_trickle_hold_up_nobody_and_are_ended(tight):
    with upload_begun(tight, MAX_BODY) as (first, _), upload_begun(tight, MAX_BODY) as (second, _):
        assert tight.client.post("/v1/models", content=LARGE, headers=NPY).status_code == 201
        for trickle in (first, second):
            while not select([trickle], [], [], 0.1)[0]:
                trickle.sendall(b"0")
            assert trickle.recv(1000).startswith(b"HTTP/1.1 408")


def test_a_stalled_upload_loses_its_room(tight):
    with upload_begun(tight, MAX_BODY) as (stalled, _):
        assert stalled.recv(1000).startswith(b"HTTP/1.1 408")
        assert tight.client.post("/v1/models", content=LARGE, headers=NPY).status_code == 201


def test_evicted_and_oversized_models_still_answer(tight):
    models = [train(tight.client, noisy(rows), kernel="rbf") for rows in (20, 30, 40, 50, 2000)]
    first = [predict(tight.client, model["id"]).json()["scores"] for model in models]
    assert [predict(tight.client, model["id"]).json()["scores"] for model in models] == first
    assert [tight.client.get(f"/v1/models/{model['id']}").json() for model in models] == models
