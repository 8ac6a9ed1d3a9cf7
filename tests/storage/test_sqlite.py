"""What a SQLite file keeps of deleted data, and how it behaves on a full disk and among workers."""

import os
import sqlite3
import subprocess
import threading
from contextlib import closing, suppress

import numpy as np
import pytest
from sqlalchemy import event

from separatrix.errors import CannotStart
from separatrix.storage.database import Database
from separatrix.storage.tables import probes
from tests.calls import ENDLESS, model_ids, predict, refusal, submit, train, under_way
from tests.servers import Server, wait_until

SECRET = "a-private-label"
LABELLED = {"points": [[1, 1], [2, 2], [4, 4], [5, 5]], "labels": [SECRET, SECRET, "b", "b"]}


def holds(folder, text):
    return any(text in path.read_bytes() for path in folder.glob("models.db*"))


def store(client, megabytes, seed):
    """Import a model of about that size. Returns the reply, and bytes from its middle."""
    weights = np.random.default_rng(seed).normal(size=(13 * megabytes, 10_000))
    document = {"weights": weights.tolist(), "bias": [0] * len(weights)}
    return client.post("/v1/models/import", json=document), weights[len(weights) // 2, 5].tobytes()


def test_deleted_models_and_ended_jobs_leave_no_trace(start_server):
    server = start_server("--workers", "2")
    client, folder = server.client, server.folder
    doomed, kept = train(client, LABELLED, kernel="rbf")["id"], train(client)["id"]
    location = submit(client, ENDLESS | {"name": "a-private-name"})
    under_way(client, location)
    assert holds(folder, SECRET.encode())
    assert holds(folder, b"a-private-name")
    with closing(sqlite3.connect(folder / "models.db")) as backup:
        reading = backup.execute("SELECT * FROM models")  # keeps the log in use for now
        client.delete(f"/v1/models/{doomed}")
        client.post(f"{location}/cancel")
        assert predict(client, train(client)["id"]).status_code == 200
        reading.fetchall()
        wait_until(lambda: not holds(folder, SECRET.encode()), seconds=20)
        wait_until(lambda: not holds(folder, b"a-private-name"), seconds=20)
    assert predict(client, kept).status_code == 200


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk]
    if os.name != "posix" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root, and a system that allows it")
    yield disk
    subprocess.run(["umount", disk], check=True)


def fill(path):
    with suppress(OSError), path.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def test_a_full_disk_lets_a_delete_through(tmp_path, small_disk):
    url = f"sqlite:///{small_disk}/models.db"
    with Server(tmp_path, database_url=url) as server:
        client = server.client
        large, trace = store(client, 5, seed=0)
        while (reply := store(client, 1, seed=1)[0]).status_code == 201:
            pass
        refusal(reply, 507, "storage_full")
        before = model_ids(client)
        fill(small_disk / "another-program's")
        assert holds(small_disk, trace)
        assert client.delete(large.headers["location"]).status_code == 204
        assert not holds(small_disk, trace)
        assert store(client, 1, seed=2)[0].status_code == 201
        assert client.get("/readyz").status_code == 200
    fill(small_disk / "another-program's")
    with Server(tmp_path, database_url=url) as server:
        assert model_ids(server.client)[1:] == before[:-1]
        assert server.client.delete(f"/v1/models/{before[0]}").status_code == 204
        assert predict(server.client, before[1], [[0] * 10_000]).status_code == 200


def test_no_checkpoint_overlaps_a_commit_even_of_another_database_object(tmp_path):
    """Two objects share no lock of Python's, just as two workers don't."""
    first, second = (Database(f"sqlite:///{tmp_path}/models.db") for _ in range(2))
    first.check()
    second.check()
    checkpointed = threading.Event()

    @event.listens_for(second._backend.engine, "checkout")
    def watch(connection, *_):
        connection.set_trace_callback(lambda sql: "wal_checkpoint" in sql and checkpointed.set())

    with first.write() as connection:
        connection.execute(probes.insert(), {"content": b"x"})
        checkpointed.clear()
        background = second._backend._tidier.submit(second._backend._catch_up)
        assert not checkpointed.wait(0.5)
    background.result()
    assert checkpointed.is_set()
    first.close()
    second.close()


def test_too_old_a_sqlite_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(CannotStart, match=r"3\.35 or later"):
        Database(f"sqlite:///{tmp_path}/models.db")


def test_a_clashing_table_or_another_kind_of_file_is_no_passing_outage(tmp_path):
    with closing(sqlite3.connect(tmp_path / "clash.db")) as other:
        other.execute("CREATE TABLE jobs (salary)")
    (tmp_path / "text.db").write_text("These are notes, not a database. " * 100)
    for name, reason in [("clash", "jobs already exists"), ("text", "not a database")]:
        database = Database(f"sqlite:///{tmp_path}/{name}.db")
        with closing(database), pytest.raises(CannotStart, match=reason):
            database.check_at_start()
