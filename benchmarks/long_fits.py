"""Long fits through HTTP, as requests and as jobs, beside reading and fitting in this process."""

import sys
import time
from functools import partial
from urllib.parse import parse_qsl

import orjson

from benchmarks.client import Body, Client, as_csv, as_npy, fresh_server
from benchmarks.data import generated, load
from benchmarks.timing import best_time, print_header, print_row
from separatrix.limits import DEFAULT_LIMITS
from separatrix.readers import reading
from separatrix.training.fit import fit

TARGET = 1.15
CASES = {
    "30,000 rows of CSV, RBF": (lambda: as_csv(*generated(30_000, 10)), "kernel=rbf&C=10"),
    "a perceptron, 5,000 epochs": (
        lambda: as_npy(*generated(20_000, 10)),
        "algorithm=perceptron&max_epochs=5000",
    ),
    "Fashion-MNIST, linear": (lambda: as_npy(*load("Fashion-MNIST")), "C=0.1"),
    "Fashion-MNIST, RBF": (lambda: as_npy(*load("Fashion-MNIST")), "kernel=rbf&C=10"),
}


def read_and_fit(body: Body, query: str) -> None:
    fit(*reading.read_training(reading.Body(*body), dict(parse_qsl(query)), DEFAULT_LIMITS))


def run_job(client: Client, body: Body, query: str) -> None:
    job = orjson.loads(client.send("POST", f"/v1/models?{query}", body, Prefer="respond-async"))
    while job["status"] in ("queued", "running"):
        time.sleep(0.03)
        job = orjson.loads(client.get(f"/v1/jobs/{job['id']}"))
    assert job["status"] == "succeeded", job


def main(*wanted: str) -> None:
    columns = ["data", "reading and fitting (s)", "a request", "a job"]
    print_header(f"Long fits through HTTP. The target is {TARGET}x at most", columns)
    with fresh_server() as server:
        client = Client(server.port)
        for name, (make_body, query) in CASES.items():
            if wanted and not any(word in name for word in wanted):
                continue
            body = make_body()
            alone, *served = (
                best_time(partial(way, body, query), repeats=3, budget=5)
                for way in (read_and_fit, client.train, partial(run_job, client))
            )
            print_row([name, f"{alone:.2f}", *(f"{seconds / alone:.2f}x" for seconds in served)])


if __name__ == "__main__":
    main(*sys.argv[1:])
