"""Reading a request's body, beside the usual reader of each format.

Our times include every check, and end with the matrix that a fit takes.
"""

import io
import json
import threading
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from pydantic import BaseModel
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from benchmarks.client import as_npy
from benchmarks.timing import best_time, milliseconds, print_header, print_row
from separatrix.limits import DEFAULT_LIMITS
from separatrix.readers.reading import Body, read_points, read_training
from separatrix.training.train import train

ROWS, FEATURES = 100_000, 20
JSON = "application/json"

Case = tuple[str, Body, str, Callable[[], object]]


class Points(BaseModel):
    points: list[list[float]]
    labels: list[int] = []


class Records(BaseModel):
    records: list[dict[str, float]]


def as_fastapi(schema: type[BaseModel], content: bytes) -> BaseModel:
    """What FastAPI does with a body parameter."""
    return schema.model_validate(json.loads(content))


def table_cases(frame: pd.DataFrame) -> Iterator[Case]:
    rng = np.random.default_rng(1)
    short = frame.round(4)
    mixed = short.mask(rng.random(frame.shape) < 0.02).assign(
        label=frame.label, x0=rng.choice(["red", "green", "blue"], len(frame))
    )
    for name, table, dialect, writing in [
        ("CSV, 17 digits", frame, {}, {}),
        ("CSV, 4 decimals", short, {}, {}),
        ("CSV, decimal commas", short, {"sep": ";", "decimal": ","}, {}),
        ("CSV, text and NA", mixed, {}, {"na_rep": "NA"}),
        ("CSV, all quoted", short, {}, {"quoting": 1}),
    ]:
        content = table.to_csv(index=False, **dialect, **writing).encode()
        peer = partial(lambda text, how: pd.read_csv(io.BytesIO(text), **how), content, dialect)
        yield name, Body(content, "text/csv"), "pandas.read_csv", peer


def other_cases(frame: pd.DataFrame) -> Iterator[Case]:
    points, labels = frame.to_numpy()[:, :-1], frame.label.to_numpy()
    lines = io.BytesIO()
    dump_svmlight_file(np.ascontiguousarray(points), labels, lines, zero_based=False)
    text = lines.getvalue()
    libsvm = Body(text, "text/x-libsvm")
    yield "LIBSVM", libsvm, "scikit-learn", lambda: load_svmlight_file(io.BytesIO(text))
    content = json.dumps({"points": points.tolist(), "labels": labels.tolist()}).encode()
    yield "JSON points", Body(content, JSON), "FastAPI", partial(as_fastapi, Points, content)
    content = json.dumps({"records": frame.to_dict("records")}).encode()
    yield "JSON records", Body(content, JSON), "FastAPI", partial(as_fastapi, Records, content)
    array = npy_body(frame)
    yield "npy", array, "numpy.load", lambda: np.load(io.BytesIO(array.content))


def npy_body(frame: pd.DataFrame) -> Body:
    return Body(*as_npy(np.ascontiguousarray(frame.to_numpy())))


def longest_stall(function: Callable[[], object]) -> float:
    """The longest that this thread waits for the GIL while another runs `function`."""
    worker = threading.Thread(target=function)
    longest, before = 0.0, time.perf_counter()
    worker.start()
    while worker.is_alive():
        time.sleep(0.0005)
        now = time.perf_counter()
        longest, before = max(longest, now - before), now
    return longest


def compare_training(frame: pd.DataFrame) -> None:
    columns = ["body", "MB", "ours, ms", "peer", "peer, ms", "ratio", "longest stall, ms"]
    print_header(f"Reading {ROWS:,} × {FEATURES}", columns)
    for cases in (table_cases, other_cases):
        for name, body, peer_name, peer in cases(frame):
            read = partial(read_training, body, {}, DEFAULT_LIMITS)
            ours, theirs = best_time(read, budget=2), best_time(peer, budget=1.5)
            size, stall = round(len(body.content) / 1e6), milliseconds(longest_stall(read))
            times = [milliseconds(ours), peer_name, milliseconds(theirs), f"{theirs / ours:.1f}x"]
            print_row([name, size, *times, stall])


def count_npy_copies(frame: pd.DataFrame) -> None:
    body = npy_body(frame)
    tracemalloc.start()
    read_training(body, {}, DEFAULT_LIMITS)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    print(f"\nReading the npy body allocates {peak / len(body.content):.2f} times its size.")


def compare_queries(frame: pd.DataFrame) -> None:
    print_header("Reading a JSON query", ["rows", "ours, µs", "FastAPI, µs", "ratio"])
    model = train(*read_training(npy_body(frame[:200]), {}, DEFAULT_LIMITS))
    for rows in (1, 1000):
        content = json.dumps({"points": frame[:rows].to_numpy()[:, :-1].tolist()}).encode()
        ours = best_time(partial(read_points, Body(content, JSON), {}, model, DEFAULT_LIMITS), 200)
        theirs = best_time(partial(as_fastapi, Points, content), 200)
        print_row([rows, f"{ours * 1e6:.1f}", f"{theirs * 1e6:.1f}", f"{theirs / ours:.1f}x"])


def main() -> None:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(ROWS, FEATURES))).add_prefix("x")
    frame["label"] = rng.integers(0, 2, ROWS)
    compare_training(frame)
    count_npy_copies(frame)
    compare_queries(frame)


if __name__ == "__main__":
    main()
