import subprocess
import sys
from contextlib import ExitStack
from importlib.util import find_spec

import pytest

from tests.calls import (
    ENDLESS,
    XOR,
    finished,
    job_when,
    model_ids,
    noisy,
    refusal,
    submit,
    train,
    under_way,
)
from tests.servers import PATIENCE, Server, free_port, missing, wait_until

SEARCH = noisy(2500, features=4) | {
    "kernel": "rbf",
    "search": {"C": [0.1, 1, 10], "gamma": [0.01, 0.03, 0.1, 0.3, 1], "folds": 5},
}


class Cluster:
    """A real scheduler and its workers, each a process of its own on this machine."""

    def __init__(self, folder, cleanup):
        self._folder, self._cleanup = folder, cleanup
        self._port = free_port()
        self.address = f"tcp://127.0.0.1:{self._port}"

    def start(self):
        from distributed import Client

        self._spawn("scheduler", "--port", self._port)
        self.workers = {name: self.spawn_worker(name) for name in ("first", "second")}
        self.client = self._cleanup.enter_context(Client(self.address, timeout=PATIENCE))
        self.client.wait_for_workers(2, timeout=PATIENCE)

    def at_work(self):
        """The names of the tasks that each worker is running."""

        def running(dask_worker):
            state = dask_worker.state
            return dask_worker.name, [task.prefix for task in state.executing | state.long_running]

        return dict(self.client.run(running).values())

    def spawn_worker(self, name):
        return self._spawn("worker", self.address, "--no-nanny", "--nthreads", 1, "--name", name)

    def _spawn(self, role, *arguments):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *map(str, arguments)]
        process = self._cleanup.enter_context(subprocess.Popen(command + local, cwd=self._folder))
        self._cleanup.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def deployment(tmp_path_factory, postgres):
    """A server that started before its cluster, and what it answered meanwhile."""
    if not find_spec("distributed"):
        missing("the `dask` extra is not installed")
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as cleanup:
        cluster = Cluster(folder, cleanup)
        settings = {"database_url": postgres.new_database(), "dask_scheduler": cluster.address}
        with Server(folder, quick_fit_seconds=0, max_job_attempts=2, **settings) as server:
            early = submit(server.client, XOR), server.client.post("/v1/models", json=XOR)
            cluster.start()
            yield server.client, cluster, early


def test_a_job_waits_for_the_cluster_and_a_waiting_client_is_told(deployment):
    client, _, (location, reply) = deployment
    refusal(reply, 503, "cluster_unavailable")
    job = finished(client, location)
    assert (job["status"], job["attempts"]) == ("succeeded", 1)


def test_an_error_comes_back_whole_and_stays_out_of_dask_s_logs(deployment):
    reply = deployment[0].post("/v1/models", json=XOR | {"hard_margin": True})
    refusal(reply, 422, "not_separable")
    assert sorted(reply.json()["rows"]) == [0, 1, 2, 3]
    assert "NotSeparable" not in str(deployment[1].client.get_worker_logs())


@pytest.mark.parametrize(
    "body", [ENDLESS, SEARCH | noisy(40_000, features=4)], ids=["fit", "search"]
)
def test_cancelling_stops_the_workers(deployment, body):
    client, cluster, _ = deployment
    location = submit(client, body)
    if "search" in body:
        wait_until(lambda: all("piece" in tasks for tasks in cluster.at_work().values()))
    else:
        under_way(client, location)
    client.post(f"{location}/cancel")
    wait_until(lambda: not any(cluster.at_work().values()), seconds=20)


def test_a_search_spreads_and_outlives_the_worker_that_led_it(deployment, server):
    client, cluster, _ = deployment
    before, location = model_ids(client), submit(client, SEARCH)

    def leader_of_a_spread_search():
        work = cluster.at_work()
        if all("piece" in tasks for tasks in work.values()):
            return next(name for name, tasks in work.items() if "fit" in tasks)
        return None

    cluster.workers[wait_until(leader_of_a_spread_search)].kill()
    job = finished(client, location)
    assert model_ids(client) == [job["model_id"], *before]
    searched = client.get(f"/v1/models/{job['model_id']}").json()["search"]
    assert searched == train(server.client, SEARCH)["search"]


def test_each_death_is_an_attempt_and_with_no_workers_a_job_is_queued(deployment):
    client, cluster, _ = deployment
    cluster.workers |= {name: cluster.spawn_worker(name) for name in ("third", "fourth")}
    cluster.client.wait_for_workers(3, timeout=PATIENCE)

    def kill_the_worker_of(attempt):
        job_when(client, location, lambda job: job["attempts"] == attempt and job["progress"])
        [name] = [name for name, tasks in cluster.at_work().items() if "fit" in tasks]
        cluster.workers[name].kill()

    location = submit(client, ENDLESS)
    kill_the_worker_of(attempt=1)
    kill_the_worker_of(attempt=2)
    job = finished(client, location)
    assert (job["attempts"], job["error"]["code"]) == (2, "worker_lost")

    location = submit(client, ENDLESS)
    kill_the_worker_of(attempt=1)
    job_when(client, location, lambda job: job["status"] == "queued")
    refusal(client.post("/v1/models", json=XOR), 503, "cluster_unavailable")
    assert client.get(location).json()["status"] == "queued"
    client.post(f"{location}/cancel")
