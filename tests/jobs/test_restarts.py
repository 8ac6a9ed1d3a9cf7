from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from tests.calls import (
    A_SECOND_LONG,
    ENDLESS,
    finished,
    model_ids,
    noisy,
    predict,
    refusal,
    submit,
    train,
    under_way,
)
from tests.servers import wait_until

LONGER = A_SECOND_LONG | {"max_epochs": 2 * A_SECOND_LONG["max_epochs"]}


def test_kill_9_during_writes_loses_no_acknowledged_model(start_server):
    server, acknowledged = start_server(), []

    def write(rows):
        with suppress(httpx.TransportError):
            while True:
                acknowledged.append(train(server.client, noisy(rows)))

    with ThreadPoolExecutor() as threads:
        writers = threads.map(write, [10, 20, 30, 1000])
        wait_until(lambda: len(acknowledged) > 60)
        server.kill()
    list(writers)
    client = start_server().client
    for model in acknowledged:
        assert client.get(f"/v1/models/{model['id']}").json() == model
    assert all(predict(client, model_id).is_success for model_id in model_ids(client))


def test_jobs_outlive_a_killed_server(start_server):
    server = start_server(job_workers=1)
    running, queued = (submit(server.client, LONGER) for _ in range(2))
    server.kill()
    client = start_server().client
    jobs = [finished(client, location) for location in (running, queued)]
    assert [(job["status"], job["attempts"]) for job in jobs] == [
        ("succeeded", 2),
        ("succeeded", 1),
    ]
    assert sorted(model_ids(client)) == sorted(job["model_id"] for job in jobs)


def test_a_job_whose_servers_keep_dying_fails(start_server):
    server = start_server()
    location = submit(server.client, ENDLESS)
    server.kill()
    job = finished(start_server(max_job_attempts=1).client, location)
    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 1, "worker_lost")


def test_sigterm_answers_everyone_and_hands_jobs_back(start_server):
    server = start_server(job_workers=2, drain_seconds=1, quick_fit_seconds=0.1)
    location = submit(server.client, ENDLESS)
    with (
        ThreadPoolExecutor() as threads,
        server.client.stream("GET", f"{location}/events") as events,
    ):
        waiting = threads.submit(server.client.post, "/v1/models", json=ENDLESS)
        server.wait_until_busy(1)
        assert server.stop() == 0
        assert events.read().startswith(b"data: ")
    refusal(waiting.result(), 503, "shutting_down")
    assert '"level":"error"' not in server.log
    assert under_way(start_server().client, location)["attempts"] == 1
