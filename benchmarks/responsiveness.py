"""Predict's latency while the server is busy, and the server's memory over many requests.

Predictions are sent on a fixed schedule and timed from when each was due, so a stall counts
against every request that it delays.
"""

import argparse
import io
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from http.client import HTTPConnection
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import orjson
import psutil

from benchmarks.timing import milliseconds, print_header, print_row
from tests.servers import Server

PREDICTIONS_A_SECOND = 200
UPLOAD_BYTES = 100_000_000
JSON = {"Content-Type": "application/json"}


def table(rows: int, features: int = 10) -> np.ndarray:
    """Overlapping classes, with the label in the last column."""
    random = np.random.default_rng(rows)
    points = random.normal(size=(rows, features))
    return np.column_stack([points, points[:, 0] + 0.5 * random.normal(size=rows) > 0])


def as_json(rows: np.ndarray, **settings: object) -> bytes:
    fields = {"points": rows[:, :-1].copy(), "labels": rows[:, -1].astype(int), **settings}
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)


def as_npy(rows: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, rows)
    return buffer.getvalue()


def as_csv(rows: np.ndarray) -> bytes:
    return orjson.dumps(rows, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2].replace(b"],[", b"\n")


def upload_of(encode: Callable[[np.ndarray], bytes]) -> bytes:
    return encode(table(UPLOAD_BYTES * 1000 // len(encode(table(1000)))))


def call(
    connection: HTTPConnection,
    method: str,
    path: str,
    body: bytes | None = None,
    headers: dict[str, str] = JSON,
    status: int | None = None,
) -> bytes:
    connection.request(method, path, body, headers)
    reply = connection.getresponse()
    content = reply.read()
    assert reply.status == status or (status is None and reply.status < 300), content
    return content


def train_from(port: int, file: Path, media_type: str, query: str) -> None:
    connection = HTTPConnection("127.0.0.1", port)
    call(connection, "POST", f"/v1/models?{query}", file.read_bytes(), {"Content-Type": media_type})


def latencies_during(connection: HTTPConnection, path: str, load: Future[None]) -> list[float]:
    body = orjson.dumps({"points": [[0.5] * 10]})
    latencies: list[float] = []
    started = time.perf_counter()
    while not load.done():
        due = started + len(latencies) / PREDICTIONS_A_SECOND
        time.sleep(max(0, due - time.perf_counter()))
        call(connection, "POST", path, body)
        latencies.append(time.perf_counter() - due)
    load.result()
    return latencies


def measure_latency(server: Server) -> None:
    connection = HTTPConnection("127.0.0.1", server.port)
    model = orjson.loads(call(connection, "POST", "/v1/models", as_json(table(500), kernel="rbf")))
    path, file = f"/v1/models/{model['id']}/predict", server.folder / "upload"
    loads = [
        ("a long RBF fit", lambda: as_npy(table(50_000)), "application/x-npy", "kernel=rbf"),
        ("100 MB of npy, and its fit", lambda: upload_of(as_npy), "application/x-npy", ""),
        ("100 MB of CSV, and its fit", lambda: upload_of(as_csv), "text/csv", ""),
        ("100 MB of JSON, and its fit", lambda: upload_of(as_json), "application/json", ""),
    ]
    columns = ["during", "seconds", "median (ms)", "p99 (ms)", "worst (ms)"]
    print_header(f"Predict's latency, at {PREDICTIONS_A_SECOND} requests a second", columns)

    def report(name: str, load: Future[None]) -> None:
        latencies = latencies_during(connection, path, load)
        spread = map(milliseconds, np.percentile(latencies, [50, 99, 100]))
        print_row([name, f"{len(latencies) / PREDICTIONS_A_SECOND:.1f}", *spread])

    with ProcessPoolExecutor(1, get_context("spawn")) as other_client:
        report("nothing else", other_client.submit(time.sleep, 2))
        for name, make_body, media_type, query in loads:
            file.write_bytes(make_body())
            report(name, other_client.submit(train_from, server.port, file, media_type, query))


def mixed_requests(connection: HTTPConnection, bodies: list[bytes], turn: int) -> None:
    """Twenty requests, which leave no model behind."""
    body = bodies[turn % len(bodies)]
    job = call(connection, "POST", "/v1/models", body, JSON | {"Prefer": "respond-async"})
    events = call(connection, "GET", f"/v1/jobs/{orjson.loads(job)['id']}/events")
    ids = [orjson.loads(events.split(b"data: ")[-1])["model_id"]]
    ids.append(orjson.loads(call(connection, "POST", "/v1/models", body))["id"])
    path = f"/v1/models/{ids[turn % 2]}"
    for rows in (1, 1, 1, 1, 1, 10, 100):
        call(connection, "POST", f"{path}/predict", orjson.dumps({"points": [[0.5, 1]] * rows}))
    for other in (path, f"{path}/boundary?resolution=20", f"{path}/export", "/v1/models"):
        call(connection, "GET", other)
    call(connection, "POST", "/v1/preview?resolution=20", body)
    call(connection, "POST", "/v1/models", body[:-1], status=400)
    call(connection, "GET", f"/unknown/{turn}", status=404)
    call(connection, "GET", "/metrics" if turn % 10 == 0 else "/readyz")
    for model_id in ids:
        call(connection, "DELETE", f"/v1/models/{model_id}")


def measure_memory(server: Server, requests: int) -> None:
    connection, process = (
        HTTPConnection("127.0.0.1", server.port),
        psutil.Process(server.process.pid),
    )
    choices = [{}, {"kernel": "rbf"}, {"algorithm": "perceptron", "max_epochs": 20}]
    bodies = [as_json(table(50, 2), **settings) for settings in choices]
    print_header("Memory over mixed requests", ["requests", "resident (MB)"])
    for turn in range(requests // 20 + 1):
        if turn % (requests // 100) == 0:
            print_row([f"{20 * turn:,}", f"{process.memory_info().rss / 1e6:.1f}"])
        mixed_requests(connection, bodies, turn)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["latency", "memory"])
    parser.add_argument("--requests", type=int, default=100_000)
    options = parser.parse_args()
    if options.only != "memory":
        with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
            measure_latency(server)
    if options.only != "latency":
        with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
            measure_memory(server, options.requests)


if __name__ == "__main__":
    main()
