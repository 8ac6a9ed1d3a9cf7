import json
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import psutil
import pytest

from tests.calls import (
    A_SECOND_LONG,
    ASYNC,
    ENDLESS,
    FOUR_POINTS,
    XOR,
    finished,
    fit_processes,
    is_alive,
    model_ids,
    noisy,
    predict,
    refusal,
    submit,
    train,
    under_way,
)
from tests.servers import Server, wait_until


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
    wait_until(lambda: not fit_processes(one_place))


def the_worker(server):
    [worker] = wait_until(lambda: fit_processes(server))
    return worker


def kill_the_worker(server):
    worker = the_worker(server)
    worker.kill()
    wait_until(lambda: not is_alive(worker))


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


def test_cancelling_ends_the_worker_and_stores_nothing(client, one_place):
    before, location = model_ids(client), submit(client, ENDLESS)
    worker = the_worker(one_place)
    for _ in range(2):
        assert client.post(f"{location}/cancel").json()["status"] == "cancelled"
    wait_until(lambda: not is_alive(worker), seconds=20)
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
    before, body = model_ids(client), json.dumps(ENDLESS)
    connection = HTTPConnection("127.0.0.1", one_place.port)
    connection.request("POST", path, body, {"Content-Type": "application/json"})
    worker = the_worker(one_place)
    connection.close()
    wait_until(lambda: not is_alive(worker), seconds=20)
    assert model_ids(client) == before


def test_a_client_that_leaves_stops_a_fit_that_is_still_on_its_thread(start_server):
    server = start_server(quick_fit_seconds=600)
    process = psutil.Process(server.process.pid)
    connection, before = HTTPConnection("127.0.0.1", server.port), process.cpu_times().user
    connection.request(
        "POST", "/v1/models", json.dumps(ENDLESS), {"Content-Type": "application/json"}
    )
    wait_until(lambda: process.cpu_times().user > before + 0.3)
    connection.close()
    wait_until(lambda: process.cpu_percent(interval=0.5) < 5, seconds=20)
    assert not server.descendants()


def test_a_job_outlives_a_killed_worker(client, one_place):
    before, location = model_ids(client), submit(client, A_SECOND_LONG)
    kill_the_worker(one_place)
    job = finished(client, location)
    assert (job["status"], job["attempts"]) == ("succeeded", 2)
    assert model_ids(client) == [job["model_id"], *before]


def test_a_waiting_request_outlives_a_killed_worker_and_fork_server(client, one_place):
    with ThreadPoolExecutor() as threads:
        model = threads.submit(train, client, A_SECOND_LONG)
        worker = the_worker(one_place)
        assert worker.ppid() != one_place.process.pid
        worker.parent().kill()
        worker.kill()
    assert model.result()["training"]["epochs"] == A_SECOND_LONG["max_epochs"]


def test_a_job_that_keeps_dying_fails(client, one_place):
    location = submit(client, ENDLESS)
    for _ in range(2):
        kill_the_worker(one_place)
    job = finished(client, location)
    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 2, "worker_lost")


def test_the_time_limit_and_errors_from_a_worker(start_server):
    client = start_server(quick_fit_seconds=0, max_fit_seconds=1).client
    refusal(client.post("/v1/models", json=ENDLESS), 422, "time_limit_exceeded")
    assert finished(client, submit(client, ENDLESS))["error"]["code"] == "time_limit_exceeded"

    def refused_as_inseparable():  # the limit may pass again while the first worker starts
        return client.post("/v1/models", json=XOR | {"hard_margin": True}).json().get("rows")

    assert sorted(wait_until(refused_as_inseparable)) == [0, 1, 2, 3]
