"""Each route through HTTP at three sizes, beside a plain FastAPI application (peers/plain_api.py).

The largest size is ten times the usual one, which shows how time and memory grow. Linux only.
"""

import sys
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from sklearn.datasets import make_blobs, make_moons

from benchmarks.client import (
    Body,
    Client,
    as_csv,
    as_json,
    as_libsvm,
    as_npy,
    as_records,
    fresh_server,
    json_body,
    plain_server,
)
from benchmarks.data import generated
from benchmarks.timing import best_time, milliseconds, peak_memory, print_header, print_row
from tests.servers import Server

BODY_ROWS = (200, 10_000, 100_000)
MODEL_ROWS = (200, 2000, 20_000)
STORED_MODELS = (100, 1000, 10_000)
RBF = {"kernel": "rbf", "gamma": 1}

Call = Callable[[], object]
Prepare = Callable[[int, int], Call]
"""From a server's port and a size to the request that is timed."""


class Case(NamedTuple):
    name: str
    sizes: tuple[int, int, int]
    prepare: Prepare
    settings: dict[str, object] = {}  # noqa: RUF012 (never changed)


class Row(NamedTuple):
    case: Case
    ours: list[float]
    plain: list[float]
    megabytes: list[float]

    @property
    def ratios(self) -> np.ndarray:
        return np.divide(self.plain, self.ours)


def moons(rows: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    return make_moons(rows, noise=0.3, random_state=seed)


@cache
def rbf_model(port: int, rows: int) -> str:
    return Client(port).train(as_json(*moons(rows), **RBF))


def posting(port: int, path: str, body: Body, **headers: str) -> Call:
    return partial(Client(port).send, "POST", path, body, **headers)


def training(encode: Callable[[np.ndarray, np.ndarray], Body]) -> Prepare:
    return lambda port, rows: posting(port, "/v1/models", encode(*generated(rows, 10)))


def getting(route: str) -> Prepare:
    return lambda port, rows: partial(Client(port).get, f"{rbf_model(port, rows)}/{route}")


def querying(route: str, encode: Callable[[np.ndarray, np.ndarray], Body]) -> Prepare:
    return lambda port, rows: posting(
        port, f"{rbf_model(port, MODEL_ROWS[0])}/{route}", encode(*moons(rows, seed=1))
    )


@cache
def wide_model(port: int, rows: int, classes: int = 2, kernel: str = "rbf") -> str:
    """A model of ten features, which is drawn as a projection."""
    points, codes = make_blobs(rows, 10, centers=classes, cluster_std=6, random_state=0)
    settings = {"kernel": "rbf", "gamma": 0.002} if kernel == "rbf" else {}
    return Client(port).train(as_json(points, codes, **settings))


def viewing(route: str, classes: int = 2) -> Prepare:
    return lambda port, rows: partial(
        Client(port).get, f"{wide_model(port, rows, classes)}/{route}"
    )


def asking(query: str, kernel: str = "rbf", **headers: str) -> Prepare:
    def prepare(port: int, rows: int) -> Call:
        path = f"{wide_model(port, MODEL_ROWS[0], kernel=kernel)}/predict?{query}"
        return posting(port, path, json_body(points=generated(rows, 10)[0]), **headers)

    return prepare


def previewing(port: int, rows: int) -> Call:
    return posting(port, "/v1/preview?resolution=100", as_json(*moons(rows), **RBF))


def importing(port: int, rows: int) -> Call:
    return posting(port, "/v1/models/import", Body(getting("export")(port, rows)()))


def reloading(port: int, rows: int) -> Call:
    """Our server is started with no room for models, and the plain one obeys the header."""
    body = json_body(points=[[0.5, 0.5]])
    return posting(port, f"{rbf_model(port, rows)}/predict", body, Evicted="yes")


def listing(port: int, models: int) -> Call:
    """Adds to the models that the size before left."""
    add = importing(port, 20)
    for _ in range(models - max(size for size in (0, *STORED_MODELS) if size < models)):
        add()
    return partial(Client(port).get, "/v1/models?limit=100")


CASES = [
    Case("list 100 models", STORED_MODELS, listing),
    Case("train, JSON points", BODY_ROWS, training(as_json)),
    Case("train, JSON records", BODY_ROWS, training(as_records)),
    Case("train, CSV", BODY_ROWS, training(as_csv)),
    Case("train, LIBSVM", BODY_ROWS, training(as_libsvm)),
    Case("train, npy", BODY_ROWS, training(as_npy)),
    Case("predict", BODY_ROWS, querying("predict", lambda points, _: json_body(points=points))),
    Case("evaluate", BODY_ROWS, querying("evaluate", as_json)),
    Case("preview", MODEL_ROWS, previewing),
    Case("boundary", MODEL_ROWS, getting("boundary?resolution=100")),
    Case("boundary, projected", MODEL_ROWS, viewing("boundary?resolution=100")),
    Case("boundary, projected, 10 classes", MODEL_ROWS, viewing("boundary?resolution=100", 10)),
    Case("sample, with places", MODEL_ROWS, viewing("sample")),
    Case("predict, with places", BODY_ROWS, asking("places=true")),
    Case("predict, explained: linear", BODY_ROWS, asking("explain=3", "linear")),
    Case("predict, explained: RBF", BODY_ROWS, asking("explain=3")),
    Case("predict, as CSV", BODY_ROWS, asking("", "linear", Accept="text/csv")),
    Case("support vectors", MODEL_ROWS, getting("support-vectors?limit=100000")),
    Case("plot, SVG", MODEL_ROWS, getting("plot?format=svg&resolution=100")),
    Case("plot, PNG", MODEL_ROWS, getting("plot?format=png&resolution=100")),
    Case("export, JSON", MODEL_ROWS, getting("export")),
    Case("export, ONNX", MODEL_ROWS, getting("export?format=onnx")),
    Case("import", MODEL_ROWS, importing),
    Case("reload and predict a row", MODEL_ROWS, reloading, {"cache_bytes": 0}),
]


def measure(case: Case, ours: Server, plain: Server) -> Row:
    """Our server starts afresh, so that no memory freed by an earlier case hides this one's."""
    row = Row(case, [], [], [])
    ours.stop()
    with Server(ours.folder, port=ours.port, **case.settings) as restarted:
        for size in case.sizes:
            mine, theirs = case.prepare(ours.port, size), case.prepare(plain.port, size)
            row.megabytes.append(peak_memory(mine, restarted.process.pid)[1])
            row.ours.append(best_time(mine, 50, 0.5))
            row.plain.append(best_time(theirs, 50, 0.5))
    return row


def report(rows: list[Row]) -> None:
    sizes = ["small", "usual", "10x", "our time at 10x", "our added MB: usual, 10x"]
    title = "Routes through HTTP: our ms · the plain application's ms · speed-up, worst first"
    print_header(title, ["route", "rows or models", *sizes])
    for row in sorted(rows, key=lambda row: row.ratios.min()):
        cells = [
            f"{milliseconds(mine)} · {milliseconds(theirs)} · {theirs / mine:.1f}x"
            for mine, theirs in zip(row.ours, row.plain, strict=True)
        ]
        counts = " / ".join(f"{size:,}" for size in row.case.sizes)
        memory = ", ".join(f"{megabytes:.0f}" for megabytes in row.megabytes[1:])
        print_row([row.case.name, counts, *cells, f"{row.ours[2] / row.ours[1]:.1f}x", memory])
    print("\nTraining is of a linear model on 10 features. The other models are RBF, on 2;")
    print("or on 10, where they are projected, explained or written as CSV.")


def main(*names: str) -> None:
    chosen = [case for case in CASES if not names or case.name.startswith(names)]
    with fresh_server() as ours, plain_server() as plain:
        report([measure(case, ours, plain) for case in chosen])


if __name__ == "__main__":
    main(*sys.argv[1:])
