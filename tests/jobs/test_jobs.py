import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from tests.calls import (
    A_SECOND_LONG,
    ASYNC,
    ENDLESS,
    FOUR_POINTS,
    XOR,
    finished,
    model_ids,
    noisy,
    predict,
    refusal,
    sent,
    submit,
    train,
    under_way,
)
from tests.servers import Server


@pytest.fixture(scope="module")
def one_place(tmp_path_factory):
    settings = {"job_workers": 1, "max_queued_jobs": 1, "max_job_attempts": 2}
    with Server(tmp_path_factory.mktemp("jobs"), quick_fit_seconds=0.1, **settings) as server:
        yield server


@pytest.fixture
def client(one_place):
    yield one_place.client
    for job in one_place.client.get("/v1/jobs").json()["items"]:
        one_place.client.post(f"/v1/jobs/{job['id']}/cancel")
    one_place.wait_until_idle()


def test_events_follow_a_job_to_the_model_that_waiting_gives(client):
    location = submit(client, A_SECOND_LONG)
    lines = client.get(f"{location}/events").text.splitlines()
    events = [json.loads(line.removeprefix("data: ")) for line in lines if line]
    progress = [event["progress"] for event in events]
    assert progress == sorted(progress)
    assert any(0 < share < 1 for share in progress)
    assert events[-1] == client.get(location).json() == client.get("/v1/jobs").json()["items"][0]
    model = client.get(f"/v1/models/{events[-1]['model_id']}").json()
    assert model["weights"] == train(client, A_SECOND_LONG)["weights"]
    refusal(client.post(f"{location}/cancel"), 409, "job_finished")


def test_a_bad_request_is_refused_and_a_failed_fit_is_a_failed_job(client):
    refusal(client.post("/v1/models", json=XOR | {"C": -1}, headers=ASYNC), 422, "invalid_setting")
    job = finished(client, submit(client, XOR | {"hard_margin": True}))
    waited = client.post("/v1/models", json=XOR | {"hard_margin": True})
    assert (job["status"], job["model_id"], job["error"]) == ("failed", None, waited.json())


def test_event_source_is_told_not_to_come_back(client):
    events, accept = f"{submit(client, FOUR_POINTS)}/events", {"Accept": "text/event-stream"}
    last_id, data = client.get(events, headers=accept).text.split("\n")[:2]
    assert json.loads(data.removeprefix("data: "))["status"] == "succeeded"
    again = client.get(events, headers=accept | {"Last-Event-ID": last_id.removeprefix("id: ")})
    assert again.status_code == 204


def test_many_event_streams_share_a_few_threads(client, one_place):
    location, process = submit(client, ENDLESS), psutil.Process(one_place.process.pid)
    before = process.num_threads()
    with ExitStack() as streams:
        following = [
            streams.enter_context(sent(one_place, "GET", f"{location}/events")) for _ in range(200)
        ]
        replies = [connection.getresponse() for connection in following]
        client.post(f"{location}/cancel")
        assert all(b'"cancelled"' in reply.read() for reply in replies)
    assert process.num_threads() <= before + 5


def test_cancelling_stops_the_fit_and_stores_nothing(client, one_place):
    before, location = model_ids(client), submit(client, ENDLESS)
    under_way(client, location)
    for _ in range(2):
        assert client.post(f"{location}/cancel").json()["status"] == "cancelled"
    assert one_place.wait_until_idle() < 1
    assert model_ids(client) == before


def test_a_full_queue_refuses_long_fits_and_quick_ones_pass(client):
    under_way(client, submit(client, ENDLESS))
    queued = submit(client, ENDLESS)
    for prefer in (ASYNC, {}):
        reply = client.post("/v1/models", json=ENDLESS, headers=prefer)
        refusal(reply, 429, "queue_full")
        assert int(reply.headers["retry-after"]) > 0
    assert predict(client, train(client)["id"]).status_code == 200
    assert client.post("/v1/preview", json=noisy(200) | {"kernel": "rbf"}).status_code == 200
    assert finished(client, submit(client, FOUR_POINTS))["status"] == "succeeded"
    assert client.get(queued).json()["status"] == "queued"


@pytest.mark.parametrize("path", ["/v1/models", "/v1/preview"])
def test_a_client_that_leaves_cancels_its_fit(client, one_place, path):
    before = model_ids(client)
    with sent(one_place, "POST", path, ENDLESS):
        one_place.wait_until_busy()
    assert one_place.wait_until_idle() < 1
    assert model_ids(client) == before
    assert finished(client, submit(client, A_SECOND_LONG))["status"] == "succeeded"


def test_a_request_waits_for_a_place_without_computing(client, one_place):
    running = submit(client, ENDLESS)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(train, client, A_SECOND_LONG)
        one_place.wait_until_busy(3)
        assert not waiting.done()
        refusal(client.post("/v1/models", json=ENDLESS, headers=ASYNC), 429, "queue_full")
        client.post(f"{running}/cancel")
    assert waiting.result()["training"]["epochs"] == A_SECOND_LONG["max_epochs"]


def test_the_time_limit_stops_requests_and_jobs(start_server):
    server = start_server(quick_fit_seconds=0, max_fit_seconds=1)
    client = server.client
    refusal(client.post("/v1/models", json=ENDLESS), 422, "time_limit_exceeded")
    assert finished(client, submit(client, ENDLESS))["error"]["code"] == "time_limit_exceeded"
    assert server.wait_until_idle() < 1
    reply = client.post("/v1/models", json=XOR | {"hard_margin": True})
    assert sorted(reply.json()["rows"]) == [0, 1, 2, 3]
