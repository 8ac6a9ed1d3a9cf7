"""Our fits beside the peers': time, objective and peak memory.

Each contender runs alone in a fresh process. Usage: python -m benchmarks.fits [TABLE ...]
"""

import sys
import warnings
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from pebble import concurrent

from benchmarks.contenders import CONTENDERS, Settings, input_forms
from benchmarks.data import load
from benchmarks.timing import (
    best_time,
    geometric_mean,
    milliseconds,
    peak_memory,
    print_header,
    print_row,
)

PATIENCE = 90
"""Seconds after which a contender is stopped."""


class Table(NamedTuple):
    peers: list[str]
    jobs: list[tuple[str, Settings]]
    predicts: bool = False


class Result(NamedTuple):
    seconds: float
    objective: float | None
    megabytes: float


def _kernel(name: str, *jobs: tuple[str, float]) -> list[tuple[str, Settings]]:
    return [(data, {"kernel": name, "gamma": "scale", "C": cost}) for data, cost in jobs]


_RBF = _kernel(
    "rbf",
    ("svmguide1 scaled", 1),
    ("spambase scaled", 1),
    ("MAGIC scaled", 1),
    ("MAGIC scaled", 30),
    ("a9a", 1),
    ("ijcnn1", 10),
    ("letter scaled", 10),
)
_LINEAR = ["MAGIC scaled", "MAGIC", "spambase scaled", "spambase", "a9a", "w8a", "ijcnn1", "Skin"]
_EACH_KERNEL = [
    {"kernel": "linear"},
    *({"kernel": name, "gamma": "scale"} for name in ("rbf", "poly")),
]
# Unshuffled, a sorted file collapses the fit. With the weights left open it would be fitted again.
_PERCEPTRON = {"algorithm": "perceptron", "max_epochs": 1000, "class_weight": "none"}
TABLES = {
    "rbf": Table(["LIBSVM", "oneDAL"], _RBF),
    "poly": Table(
        ["LIBSVM", "oneDAL"], _kernel("poly", ("spambase scaled", 1), ("MAGIC scaled", 1))
    ),
    "linear": Table(["LIBLINEAR", "ReHLine"], [(data, {}) for data in [*_LINEAR, "generated"]]),
    "perceptron": Table(
        ["scikit-learn"],
        [
            (data, _PERCEPTRON | {"variant": variant, "shuffle": shuffle})
            for data in ("MAGIC scaled", "a9a")
            for variant, shuffle in (("classic", False), ("pocket", False), ("pocket", True))
        ],
    ),
    "predict": Table(["LIBSVM", "oneDAL"], [_RBF[1], _RBF[2], _RBF[5], _RBF[6]], predicts=True),
    "small": Table(
        ["LIBSVM"],
        [(data, settings) for data in ("200 points", "digits") for settings in _EACH_KERNEL],
    ),
}


@concurrent.process(timeout=PATIENCE, daemon=False)
def _measure_form(name: str, points: Any, codes: Any, settings: Settings, predicts: bool) -> Result:
    warnings.simplefilter("ignore")
    prepared = CONTENDERS[name](points, codes, settings)
    models, repeats = {}, 1 if predicts else 7
    seconds, megabytes = peak_memory(
        lambda: best_time(lambda: models.update(last=prepared.fit()), repeats, 2.0)
    )
    if predicts:
        queries = points[np.arange(10_000) % points.shape[0]]
        return Result(best_time(lambda: prepared.predict(models["last"], queries)), None, 0)
    return Result(seconds, prepared.objective(models["last"]), megabytes)


def measure(name: str, data: str, settings: Settings, predicts: bool = False) -> Result | None:
    """The contender's best over its input forms, or None if it ran out of time in each."""
    return _measure_once(name, data, tuple(settings.items()), predicts)


@cache
def _measure_once(
    name: str, data: str, items: tuple[tuple[str, Any], ...], predicts: bool
) -> Result | None:
    (points, codes), settings = load(data), dict(items)
    results = []
    for form in input_forms(name, points):
        try:
            results.append(_measure_form(name, form, codes, settings, predicts).result())
        except TimeoutError:
            continue
    return min(results, default=None)


def describe(data: str, settings: Settings) -> str:
    shown = {"C": "C={}", "variant": "{}", "shuffle": "shuffle={}"} | (
        {"kernel": "{}"} if "C" not in settings else {}
    )
    return ", ".join(
        [data, *(shown[key].format(settings[key]) for key in shown if key in settings)]
    )


def _cell(result: Result | None) -> str:
    if result is None:
        return f"over {PATIENCE} s"
    objective = "" if result.objective is None else f" · {result.objective:.8g}"
    memory = f" · {result.megabytes:.0f} MB" if result.megabytes else ""
    return f"{milliseconds(result.seconds)} ms{objective}{memory}"


def run(title: str, table: Table) -> None:
    names = ["Separatrix", *table.peers]
    print_header(title, ["data", *names, "speed-up"])
    ratios = []
    for data, settings in table.jobs:
        ours, *peers = results = [measure(name, data, settings, table.predicts) for name in names]
        assert ours is not None
        ratios.append(min(peer.seconds if peer else PATIENCE for peer in peers) / ours.seconds)
        print_row([describe(data, settings), *map(_cell, results), f"{ratios[-1]:.1f}x"])
    print(f"\nGeometric mean: {geometric_mean(ratios):.1f}x")


def main(*titles: str) -> None:
    for title in titles or TABLES:
        run(title, TABLES[title])


if __name__ == "__main__":
    main(*sys.argv[1:])
