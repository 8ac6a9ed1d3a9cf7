"""Awkward problems, each in a fresh process: nothing may hang, or grow faster than its job."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from pebble import concurrent
from pydantic import TypeAdapter

from benchmarks.data import Labelled, as_dataset, generated, load, words
from benchmarks.timing import best_time, milliseconds, peak_memory, print_header, print_row
from separatrix.core.spec import Spec
from separatrix.errors import SeparatrixError
from separatrix.training.fit import fit

PATIENCE = 60
RBF = {"kernel": "rbf", "gamma": "scale"}


def _every(data: Labelled, step: int) -> Labelled:
    return data[0][::step].copy(), data[1][::step].copy()


def problems() -> Iterator[tuple[str, Labelled, dict[str, Any]]]:
    random = np.random.default_rng(0)
    magic, raw = load("MAGIC scaled"), load("MAGIC")
    quarter, plane = _every(magic, 4), (magic[0][:, :2].copy(), magic[1])
    for cost in (1e-4, 1e-2, 1e2, 1e4, 1e6):
        yield f"linear, MAGIC scaled, C={cost:g}", magic, {"C": cost}
        yield f"linear, spambase, C={cost:g}", load("spambase"), {"C": cost}
        yield f"linear, a9a, C={cost:g}", load("a9a"), {"C": cost}
        yield f"RBF, a quarter of MAGIC, C={cost:g}", quarter, RBF | {"C": cost}
    for gamma in (1e-8, 1e-4, 1.0, 100.0, 1e8):
        yield f"RBF, MAGIC scaled, gamma={gamma:g}", magic, RBF | {"gamma": gamma}
    yield "RBF, two columns of MAGIC, C=10", plane, RBF | {"C": 10}
    yield "RBF, two columns of MAGIC, C=10000", plane, RBF | {"C": 1e4}
    noise = random.normal(size=(20_000, 2)), (np.arange(20_000) < 500).astype(np.int64)
    yield "RBF, 20,000 × 2, a rare random class", noise, RBF | {"gamma": 0.1}
    for rows, rate, cost in ((1500, 0.01, 1), (950, 0.01, 100), (1700, 0.2, 100)):
        seeded = np.random.default_rng(rows + 1)
        line = seeded.normal(size=(rows, 1)), (seeded.random(rows) < rate).astype(np.int64)
        yield f"RBF, {rows:,} × 1, {rate:.0%} random positives, C={cost}", line, RBF | {"C": cost}
    cube = np.random.default_rng(1).random((3000, 3))
    blurred = cube, (cube[:, 0] + np.random.default_rng(2).normal(0, 0.3, 3000) > 0.5) * 1
    yield "RBF, 3,000 × 3, overlapping, gamma=40, C=10000", blurred, RBF | {"gamma": 40, "C": 1e4}
    yield "RBF, MAGIC unscaled", raw, RBF
    yield "poly, MAGIC unscaled", raw, RBF | {"kernel": "poly"}
    yield "poly, MAGIC unscaled, gamma=1", raw, {"kernel": "poly", "gamma": 1}
    yield "RBF, a quarter of MAGIC, hard margin", quarter, RBF | {"gamma": 1, "hard_margin": True}
    for name, rows, settings in (("linear", 200_000, {}), ("RBF", 10_000, RBF)):
        points, codes = generated(rows, 10)
        rare = points[:, 0] + 0.3 * points[:, 1] ** 2 + random.normal(size=rows)
        rare = (rare > np.quantile(rare, 0.999)).astype(np.int64)
        repeats = random.integers(200, size=rows)
        yield f"{name}, {rows:,} rows", (points, codes), settings
        yield f"{name}, {10 * rows:,} rows", generated(10 * rows, 10), settings
        yield f"{name}, {rows:,} rows, 1:1000 classes", (points, rare), settings
        yield f"{name}, {rows:,} rows, 200 distinct", (points[repeats], codes[repeats]), settings
        yield f"{name}, {rows:,} random labels", (points, random.permutation(codes)), settings
        uneven = points * 10.0 ** np.arange(-3, 7)
        yield f"{name}, {rows:,} rows, columns 1e-3 to 1e6", (uneven, codes), settings
        yield f"{name}, 1,000 × 5,000", generated(1000, 5000), settings
    yield "linear, 5,000 × 1,000", generated(5000, 1000), {}
    yield "linear, 20,000 × 4,000, 99% zeros", words(20_000, 4000), {}
    yield (
        "linear, 200,000 rows, hard margin",
        generated(200_000, 10, noise=0),
        {"hard_margin": True},
    )


@concurrent.process(timeout=PATIENCE)
def _measure(data: Labelled, settings: dict[str, Any]) -> list[str]:
    spec, outcomes = TypeAdapter(Spec).validate_python(settings), []

    def attempt() -> None:
        try:
            training = fit(as_dataset(*data), spec).training
            outcomes.append(f"{training.solver}, gap {training.duality_gap:.0e}")
        except SeparatrixError as error:
            outcomes.append(error.code)

    seconds, megabytes = peak_memory(lambda: best_time(attempt, 2, 1.0))
    return [milliseconds(seconds), f"{megabytes:.0f}", outcomes[0]]


def main(*words: str) -> None:
    print_header("awkward problems", ["problem", "ms", "MB", "outcome"])
    for title, data, settings in problems():
        if all(word in title for word in words):
            try:
                print_row([title, *_measure(data, settings).result()])
            except TimeoutError:
                print_row([title, f"over {PATIENCE} s", "", ""])


if __name__ == "__main__":
    main(*sys.argv[1:])
