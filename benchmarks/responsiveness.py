"""Predict's latency while the server is busy, and the server's memory over many requests.

Predictions are sent on a fixed schedule and timed from when each was due, so a stall counts
against every request that it delays.
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import orjson
import psutil

from benchmarks.client import Body, Client, as_csv, as_json, as_npy, fresh_server, json_body
from benchmarks.data import generated
from benchmarks.timing import milliseconds, print_header, print_row
from tests.servers import Server

PREDICTIONS_A_SECOND = 200
UPLOAD_BYTES = 100_000_000
MIXED_REQUESTS = 100_000


def upload_of(encode: Callable[[np.ndarray, np.ndarray], Body]) -> Body:
    rows = UPLOAD_BYTES * 1000 // len(encode(*generated(1000, 10)).content)
    return encode(*generated(rows, 10))


def post_file(port: int, path: str, file: Path, media_type: str) -> None:
    Client(port).send("POST", path, Body(file.read_bytes(), media_type))


def latencies_during(client: Client, path: str, load: Future[None]) -> list[float]:
    body = json_body(points=[[0.5] * 10])
    latencies: list[float] = []
    started = time.perf_counter()
    while not load.done():
        due = started + len(latencies) / PREDICTIONS_A_SECOND
        time.sleep(max(0, due - time.perf_counter()))
        client.send("POST", path, body)
        latencies.append(time.perf_counter() - due)
    load.result()
    return latencies


def measure_latency(server: Server) -> None:
    client, file = Client(server.port), server.folder / "upload"
    path = client.train(as_json(*generated(500, 10), kernel="rbf")) + "/predict"
    linear = client.train(as_json(*generated(500, 10))) + "/predict"
    loads = [
        ("a long RBF fit", lambda: as_npy(*generated(100_000, 10)), "/v1/models?kernel=rbf"),
        ("100 MB of npy, and its fit", lambda: upload_of(as_npy), "/v1/models"),
        ("100 MB of CSV, and its fit", lambda: upload_of(as_csv), "/v1/models"),
        ("100 MB of JSON, and its fit", lambda: upload_of(as_json), "/v1/models"),
        ("100 MB of npy to predict", lambda: upload_of(lambda points, _: as_npy(points)), linear),
    ]
    columns = ["during", "seconds", "median (ms)", "p99 (ms)", "worst (ms)"]
    print_header(f"Predict's latency, at {PREDICTIONS_A_SECOND} requests a second", columns)

    def report(name: str, load: Future[None]) -> None:
        latencies = latencies_during(client, path, load)
        spread = map(milliseconds, np.percentile(latencies, [50, 99, 100]))
        print_row([name, f"{len(latencies) / PREDICTIONS_A_SECOND:.1f}", *spread])

    with ProcessPoolExecutor(1, get_context("spawn")) as other_client:
        other_client.submit(generated, 1, 1).result()  # its imports are not the server's load
        report("nothing else", other_client.submit(time.sleep, 2))
        for name, make_body, target in loads:
            content, media_type = make_body()
            file.write_bytes(content)
            report(name, other_client.submit(post_file, server.port, target, file, media_type))


def mixed_requests(client: Client, body: Body, turn: int) -> None:
    """Twenty requests, which leave no model behind."""
    job = orjson.loads(client.send("POST", "/v1/models", body, Prefer="respond-async"))
    last_event = client.get(f"/v1/jobs/{job['id']}/events").split(b"data: ")[-1]
    paths = [f"/v1/models/{orjson.loads(last_event)['model_id']}", client.train(body)]
    path = paths[turn % 2]
    for rows in (1, 1, 1, 1, 1, 10, 100):
        client.send("POST", f"{path}/predict", json_body(points=[[0.5, 1]] * rows))
    for other in (path, f"{path}/boundary?resolution=20", f"{path}/export", "/v1/models"):
        client.get(other)
    client.send("POST", "/v1/preview?resolution=20", body)
    client.send("POST", "/v1/models", Body(body.content[:-1]), status=400)
    client.send("GET", f"/unknown/{turn}", status=404)
    client.get("/metrics" if turn % 10 == 0 else "/readyz")
    for path in paths:
        client.send("DELETE", path)


def measure_memory(server: Server) -> None:
    client, process = Client(server.port), psutil.Process(server.process.pid)
    choices = [{}, {"kernel": "rbf"}, {"algorithm": "perceptron", "max_epochs": 20}]
    bodies = [as_json(*generated(50, 2), **settings) for settings in choices]
    print_header("Memory over mixed requests", ["requests", "resident (MB)"])
    for turn in range(MIXED_REQUESTS // 20 + 1):
        if turn % (MIXED_REQUESTS // 100) == 0:
            print_row([f"{20 * turn:,}", f"{process.memory_info().rss / 2**20:.1f}"])
        mixed_requests(client, bodies[turn % len(bodies)], turn)


def main(*parts: str) -> None:
    for name, measure in [("latency", measure_latency), ("memory", measure_memory)]:
        if name in parts or not parts:
            with fresh_server() as server:
                measure(server)


if __name__ == "__main__":
    main(*sys.argv[1:])
