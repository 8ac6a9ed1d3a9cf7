"""`POST /v1/preview` through HTTP, beside a plain FastAPI handler on the same grid.

Requests alternate between the two servers, and each moves one point, as a drag does.
"""

import http.client
import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
from sklearn.datasets import make_blobs, make_circles, make_moons

from benchmarks.timing import milliseconds, print_header, print_row
from tests.servers import Server

RESOLUTION = 100
WARM_UP = 10
REQUESTS = 100
SECONDS = 4

RBF = {"kernel": "rbf", "C": 1, "gamma": 1}
SCENES = [
    ("RBF, moons", make_moons(200, noise=0.25, random_state=0), RBF),
    ("RBF, circles", make_circles(200, noise=0.15, factor=0.5, random_state=1), RBF),
    ("RBF, moons", make_moons(2000, noise=0.25, random_state=2), RBF),
    ("RBF, 3 classes", make_blobs(200, cluster_std=2, random_state=3), RBF | {"gamma": 0.1}),
    (
        "polynomial",
        make_moons(200, noise=0.25, random_state=4),
        RBF | {"kernel": "poly", "coef0": 1},
    ),
    ("linear", make_moons(200, noise=0.25, random_state=5), {"kernel": "linear", "C": 1}),
]


def drag(points: np.ndarray, labels: np.ndarray, settings: dict[str, Any]) -> Iterator[bytes]:
    for _ in range(WARM_UP + REQUESTS):
        points[0] += 0.003
        yield json.dumps(
            {"points": points.tolist(), "labels": labels.tolist(), **settings}
        ).encode()


def round_trip(connection: http.client.HTTPConnection, body: bytes) -> float:
    started = time.perf_counter()
    headers = {"Content-Type": "application/json"}
    connection.request("POST", f"/v1/preview?resolution={RESOLUTION}", body, headers)
    reply = connection.getresponse()
    content = reply.read()
    assert reply.status == 200, content
    return time.perf_counter() - started


def race(ours: Server, plain: Server, bodies: Iterator[bytes]) -> np.ndarray:
    """(requests, 2) seconds."""
    times, deadline = [], time.monotonic() + SECONDS
    with (
        closing(http.client.HTTPConnection("127.0.0.1", ours.port)) as first,
        closing(http.client.HTTPConnection("127.0.0.1", plain.port)) as second,
    ):
        for body in bodies:
            times.append([round_trip(first, body), round_trip(second, body)])
            if time.monotonic() > deadline and len(times) > 2 * WARM_UP:
                break
    return np.array(times[WARM_UP:])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(folder) as ours:
        plain = Server(folder)
        plain.command[2:] = ["uvicorn", "benchmarks.peers.plain_api:app", "--no-access-log"]
        plain.command += ["--port", str(plain.port)]
        with closing(plain.launch()):
            plain.wait("/openapi.json")
            print_header(
                "Preview through HTTP, in ms",
                ["scene", "points", "ours", "our p95", "FastAPI with scikit-learn", "ratio"],
            )
            for name, (points, labels), settings in SCENES:
                times = race(ours, plain, drag(points, labels, settings))
                mine, theirs = np.median(times, axis=0)
                figures = map(milliseconds, [mine, np.quantile(times[:, 0], 0.95), theirs])
                print_row([name, f"{len(points):,}", *figures, f"{theirs / mine:.1f}x"])


if __name__ == "__main__":
    main()
