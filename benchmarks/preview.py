"""`POST /v1/preview` through HTTP, beside a plain FastAPI handler on the same grid.

Requests alternate between the two servers, and each moves one point, as a drag does.
"""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.datasets import make_blobs, make_circles, make_moons

from benchmarks.client import Body, Client, as_json, fresh_server, plain_server
from benchmarks.timing import milliseconds, print_header, print_row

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


def drag(points: np.ndarray, labels: np.ndarray, settings: dict[str, Any]) -> Iterator[Body]:
    for _ in range(WARM_UP + REQUESTS):
        points[0] += 0.003
        yield as_json(points, labels, **settings)


def round_trip(client: Client, body: Body) -> float:
    started = time.perf_counter()
    client.send("POST", f"/v1/preview?resolution={RESOLUTION}", body)
    return time.perf_counter() - started


def race(clients: list[Client], bodies: Iterator[Body]) -> np.ndarray:
    """(requests, clients) seconds."""
    times, deadline = [], time.monotonic() + SECONDS
    for body in bodies:
        times.append([round_trip(client, body) for client in clients])
        if time.monotonic() > deadline and len(times) > 2 * WARM_UP:
            break
    return np.array(times[WARM_UP:])


def main() -> None:
    columns = ["scene", "points", "ours", "our p95", "FastAPI with scikit-learn", "ratio"]
    with fresh_server() as ours, plain_server() as plain:
        print_header("Preview through HTTP, in ms", columns)
        for name, (points, labels), settings in SCENES:
            times = race([Client(ours.port), Client(plain.port)], drag(points, labels, settings))
            mine, theirs = np.median(times, axis=0)
            figures = map(milliseconds, [mine, np.quantile(times[:, 0], 0.95), theirs])
            print_row([name, f"{len(points):,}", *figures, f"{theirs / mine:.1f}x"])


if __name__ == "__main__":
    main()
