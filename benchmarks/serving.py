"""Predictions through HTTP, time to ready and memory at rest, beside MLServer and BentoML.

Each server has the same one core, and wrk has another. The peers serve LinearSVC and SVC and answer
with labels alone; we add scores, and keep our metrics, logs and checks on. Bodies are JSON but
for the last column. Linux only.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import product
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
from sklearn.svm import SVC, LinearSVC

from benchmarks.client import Body, Client, as_npy, json_body
from benchmarks.data import generated
from benchmarks.peers.model_servers import bentoml, mlserver
from benchmarks.timing import milliseconds, print_header, print_row
from tests.servers import Server

CONNECTIONS = 8
SECONDS = 1
ROUNDS = 5
STARTS = 3
TRAINING_ROWS, FEATURES = 2000, 10


class Route(NamedTuple):
    """How one server is asked for a model's predictions."""

    server: Server
    path: str
    body: Callable[[np.ndarray], Body]
    labels: Callable[[Any], list[int]]


class Load(NamedTuple):
    rate: float
    p99: float


def as_points(points: np.ndarray) -> Body:
    return json_body(points=points)


def as_tensor(points: np.ndarray) -> Body:
    tensor = {"name": "points", "datatype": "FP64", "shape": points.shape, "data": points.ravel()}
    return json_body(inputs=[tensor])


def first_output(reply: Any) -> list[int]:
    return reply["outputs"][0]["data"]


@contextmanager
def on_core(position: int) -> Iterator[None]:
    """Processes that start inside the block keep to that one of our cores."""
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[position]])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def start(server: Server, ready: str) -> float:
    """The seconds until the path `ready` answers."""
    started = time.perf_counter()
    with on_core(0):
        server.launch()
    server.wait(ready)
    return time.perf_counter() - started


def resident_megabytes(server: Server) -> float:
    processes = [psutil.Process(server.process.pid), *server.descendants()]
    return sum(process.memory_info().rss for process in processes) / 2**20


def compare_starts(servers: dict[str, tuple[Server, str]]) -> None:
    """Leaves each server running."""
    columns = ["server", "ready (ms)", "resident at rest (MB)"]
    print_header(f"From the command to a model that is ready, best of {STARTS}", columns)
    for name, (server, ready) in servers.items():
        times = [start(server, ready)]
        while len(times) < STARTS:
            server.stop()
            times.append(start(server, ready))
        time.sleep(1)
        print_row([name, milliseconds(min(times)), f"{resident_megabytes(server):.0f}"])


def under_load(route: Route, points: np.ndarray, *secret: str) -> Load:
    """`secret` is an API key or a token, if one is needed."""
    file, url = route.server.folder / "body", route.server.url + route.path
    content, media_type = route.body(points)
    file.write_bytes(content)
    script = Path(__file__).with_name("post.lua")
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}", "-s", script, url]
    command += ["--", file, media_type, *secret]
    with on_core(-1):
        output = subprocess.run(command, capture_output=True, check=True).stdout
    rate, p99, failures = map(float, output.split()[-3:])
    assert not failures, output
    return Load(rate, p99)


def race(routes: list[Route], points: np.ndarray, expected: np.ndarray) -> list[Load]:
    """Each route's median over some rounds, in which they take turns."""
    rounds = [[under_load(route, points) for route in routes] for _ in range(ROUNDS)]
    for route in routes:
        labels = route.labels(Client(route.server.port).post(route.path, route.body(points)))
        assert np.mean(labels == expected) > 0.99, route.path
    return [Load(*figures) for figures in np.median(rounds, axis=0)]


def compare_predictions(
    routes: dict[str, list[Route]], peers_models: dict[str, Any], queries: np.ndarray
) -> None:
    names = ["MLServer", "BentoML", "predict", "/v2", "predict, npy"]
    title = f"Requests a second · p99 · speed-up on the faster peer, over {CONNECTIONS} connections"
    print_header(title, ["model", "rows", *names])
    for kernel, rows in product(routes, (1, 1000)):
        loads = race(routes[kernel], queries[:rows], peers_models[kernel].predict(queries[:rows]))
        cells = [f"{load.rate:,.0f} · {milliseconds(load.p99)} ms" for load in loads]
        for ours in range(2, len(loads)):
            cells[ours] += f" · {loads[ours].rate / max(loads[:2]).rate:.1f}x"
        print_row([kernel, f"{rows:,}", *cells])
    print(f"\nThe RBF model has {len(peers_models['rbf'].support_):,} support vectors.")


def main() -> None:
    if not shutil.which("wrk"):
        sys.exit("This benchmark needs wrk. Install it with your system's package manager.")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # each server starts from bytecode
    points, codes = generated(TRAINING_ROWS + 1000, FEATURES)
    training, queries = (points[:TRAINING_ROWS], codes[:TRAINING_ROWS]), points[TRAINING_ROWS:]
    models = {
        "linear": LinearSVC(loss="hinge", max_iter=100_000, random_state=0).fit(*training),
        "rbf": SVC(gamma=1 / FEATURES).fit(*training),
    }
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        ours = stack.enter_context(Server(folder))
        client, body = Client(ours.port), as_npy(*training)
        paths = {kernel: client.train(body, f"kernel={kernel}&scaling=none") for kernel in models}
        ours.stop()
        ml = stack.enter_context(closing(mlserver(Path(folder), models)))
        bento = stack.enter_context(closing(bentoml(Path(folder), models)))
        compare_starts(
            {
                "Separatrix": (ours, paths["rbf"].replace("v1", "v2") + "/ready"),
                "MLServer": (ml, "/v2/models/rbf/ready"),
                "BentoML": (bento, "/readyz"),
            }
        )
        routes = {
            kernel: [
                Route(ml, f"/v2/models/{kernel}/infer", as_tensor, first_output),
                Route(bento, f"/{kernel}", as_points, list),
                Route(ours, f"{path}/predict", as_points, itemgetter("labels")),
                Route(ours, f"{path.replace('v1', 'v2')}/infer", as_tensor, first_output),
                Route(ours, f"{path}/predict", as_npy, itemgetter("labels")),
            ]
            for kernel, path in paths.items()
        }
        compare_predictions(routes, models, queries)


if __name__ == "__main__":
    main()
