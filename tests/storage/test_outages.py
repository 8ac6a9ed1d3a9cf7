"""Real servers, while their database fills up, goes away and comes back."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from tests.calls import (
    A_SECOND_LONG,
    FOUR_POINTS,
    finished,
    job_when,
    model_ids,
    noisy,
    predict,
    refusal,
    submit,
    train,
)
from tests.postgres import execute
from tests.servers import Server, wait_until


@pytest.fixture(scope="module")
def url(postgres):
    return postgres.new_database()


@pytest.fixture(scope="module")
def replicas(tmp_path_factory, url):
    """Two servers that start at the same moment on an empty database."""
    with ExitStack() as cleanup:
        servers = [Server(tmp_path_factory.mktemp("replica"), database_url=url) for _ in range(2)]
        for server in servers:
            cleanup.callback(server.launch().close)
        clients = [server.wait().client for server in servers]
        assert not any('"level":"warning"' in server.log for server in servers)
        yield clients


def test_replicas_share_models_and_see_a_delete_within_a_second(replicas):
    first, second = replicas
    model = train(first, kernel="rbf")
    assert second.get(f"/v1/models/{model['id']}").json() == model
    first.delete(f"/v1/models/{model['id']}")
    time.sleep(1)
    refusal(predict(second, model["id"]), 404, "not_found")


def test_replicas_share_idempotency_keys(replicas):
    headers = {"Idempotency-Key": "once"}
    first, second = (r.post("/v1/models", json=FOUR_POINTS, headers=headers) for r in replicas)
    assert first.json() == second.json()


def test_replicas_ride_out_a_restart_of_postgresql(replicas, postgres):
    first, second = replicas
    in_memory, location = train(first)["id"], submit(first, A_SECOND_LONG)
    before = model_ids(second)
    job_when(second, location, lambda job: job["status"] == "running")
    postgres.stop()
    try:
        time.sleep(1)
        for replica in replicas:
            refusal(replica.get("/readyz"), 503, "storage_unavailable")
            refusal(replica.post("/v1/models", json=FOUR_POINTS), 503, "storage_unavailable")
            assert replica.get("/healthz").status_code == 200
            assert "separatrix_database_up 0" in replica.get("/metrics").text
        assert predict(first, in_memory).status_code == 200
    finally:
        postgres.start()
    wait_until(lambda: all(replica.get("/readyz").is_success for replica in replicas))
    job = finished(second, location)
    assert set(model_ids(first)) == {job["model_id"], *before}
    assert predict(second, train(first)["id"]).status_code == 200


def test_a_frozen_postgresql_holds_up_no_request_and_no_exit(replicas, postgres, url, start_server):
    client, leaving = replicas[0], start_server(database_url=url)
    in_memory = train(client)["id"]
    with postgres.frozen(), ThreadPoolExecutor() as threads:
        ready = threads.submit(client.get, "/readyz")
        trained = threads.submit(client.post, "/v1/models", json=FOUR_POINTS)
        time.sleep(1.5)  # by now both servers have asked the database for a job
        assert predict(client, in_memory).status_code == 200
        assert leaving.stop() == 0
        for reply in (ready, trained):
            refusal(reply.result(), 503, "storage_unavailable")
    wait_until(lambda: all(replica.get("/readyz").is_success for replica in replicas))


def test_a_full_postgresql_gives_507(replicas, url):
    execute(
        url,
        """CREATE FUNCTION no_room() RETURNS trigger
        LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
        CREATE TRIGGER no_room BEFORE INSERT ON models EXECUTE FUNCTION no_room();
        CREATE TRIGGER no_room BEFORE INSERT ON probes EXECUTE FUNCTION no_room()""",
    )
    refusal(replicas[0].post("/v1/models", json=FOUR_POINTS), 507, "storage_full")
    assert "full" in refusal(replicas[0].get("/readyz"), 503, "storage_unavailable")
    execute(url, "DROP FUNCTION no_room CASCADE")
    assert replicas[0].get("/readyz").status_code == 200


def test_a_server_may_start_before_its_database(tmp_path, postgres):
    server = Server(tmp_path, database_url=postgres.new_database())
    with ExitStack() as cleanup:
        postgres.stop()
        try:
            cleanup.callback(server.launch().close)
            assert server.wait("/healthz").client.get("/readyz").status_code == 503
        finally:
            postgres.start()
        assert train(server.wait().client)["classes"] == [0, 1]


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux can limit a running process's files")
def test_sqlite_that_cannot_grow_loses_nothing_and_recovers(start_server):
    server = start_server()
    client, process = server.client, psutil.Process(server.process.pid)
    kept, unlimited = train(client)["id"], process.rlimit(psutil.RLIMIT_FSIZE)
    size = (server.folder / "models.db-wal").stat().st_size
    process.rlimit(psutil.RLIMIT_FSIZE, (size, unlimited[1]))
    refusal(client.post("/v1/models", json=noisy(500)), 503, "storage_unavailable")
    assert client.get("/readyz").status_code == 503
    assert model_ids(client) == [kept]
    process.rlimit(psutil.RLIMIT_FSIZE, unlimited)
    assert client.get("/readyz").status_code == 200
    added = train(client)["id"]
    assert model_ids(client) == [added, kept]
