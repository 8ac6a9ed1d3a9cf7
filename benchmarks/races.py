"""Fits and predictions of many classes beside the peers', each contender in a fresh process.

A peer that is far behind would take minutes, so it is stopped once it can no longer be the fastest.
"""

import multiprocessing
import warnings
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from benchmarks.contenders import CONTENDERS, Settings
from benchmarks.data import load
from benchmarks.timing import best_time, milliseconds, peak_memory, print_header, print_row

PATIENCE = 20.0
"""The most seconds for any one step."""
_REPEAT_FOR = 0.4
_REPEATED_UNDER = 1.0
_PREDICTION_PATIENCE = 3.0
_UNRANKED = "LIBLINEAR, squared"


class Job(NamedTuple):
    data: str
    settings: Settings
    peers: Sequence[str]
    """The likeliest to win comes first."""
    predictors: Sequence[str]
    """The peers whose model is of the same kind as ours."""
    target: str

    @property
    def title(self) -> str:
        settings = self.settings
        return f"{self.data}, {settings.get('kernel', 'linear')}, C={settings.get('C', 1)}"


class Time(NamedTuple):
    seconds: float
    finished: bool = True

    def __str__(self) -> str:
        return f"{'' if self.finished else 'over '}{milliseconds(self.seconds)} ms"


class Result(NamedTuple):
    times: list[Time]
    """Of the fit, and then of predicting 1 row and 10,000, as far as it got."""
    megabytes: float = 0
    """What the first fit added to the process."""
    model_megabytes: float = 0


def _contend(name: str, points: Any, codes: Any, job: Job, pipe: Connection) -> None:
    """Say when each step starts, when its first try ends, and then its best time."""
    warnings.simplefilter("ignore")
    prepared = CONTENDERS[name](points, codes, job.settings)
    kept: dict[str, Any] = {}

    def timed(step: Any) -> None:
        pipe.send(None)
        first, megabytes = peak_memory(lambda: best_time(step, 1))
        pipe.send(None)
        best = min(first, best_time(step, 200, _REPEAT_FOR)) if first < _REPEATED_UNDER else first
        pipe.send((best, megabytes, getattr(kept["model"], "nbytes", 0) / 2**20))

    timed(lambda: kept.update(model=prepared.fit()))
    for rows in (points[:1], points[np.arange(10_000) % len(codes)]):
        timed(lambda rows=rows: prepared.predict(kept["model"], rows))


def measure(name: str, points: Any, codes: Any, job: Job, patience: list[float]) -> Result:
    """Run as many of the steps as there is `patience` for."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=_contend, args=(name, points, codes, job, theirs))
    process.start()
    theirs.close()
    times, memory = [], []
    for seconds in patience:
        ours.recv()
        if not ours.poll(seconds):
            times.append(Time(seconds, finished=False))
            break
        ours.recv()
        best, *megabytes = ours.recv()
        times.append(Time(best))
        memory = memory or megabytes
    process.kill()
    process.join()
    return Result(times, *memory)


def race(job: Job) -> dict[str, Result]:
    points, codes = load(job.data)
    results = {"Separatrix": measure("Separatrix", points, codes, job, [PATIENCE] * 3)}
    fastest = PATIENCE
    for name in job.peers:
        patience = [max(fastest, 0.5)]
        if name in job.predictors:
            patience = [PATIENCE, _PREDICTION_PATIENCE, _PREDICTION_PATIENCE]
        results[name] = measure(name, points, codes, job, patience)
        if name != _UNRANKED:
            fastest = min(fastest, results[name].times[0].seconds)
    return results


def print_times(title: str, step: int, races: list[tuple[Job, dict[str, Result]]]) -> list[float]:
    """Print one step of the races, and give each one's speed-up on the fastest peer."""
    names = list(
        dict.fromkeys(name for job, _ in races for name in (job.predictors if step else job.peers))
    )
    print_header(title, ["data", "Separatrix", *names, "speed-up", "target"])
    ratios = []
    for job, results in races:
        times = {name: each.times[step] for name, each in results.items() if each.times[step:]}
        ours = times.pop("Separatrix")
        ranked = (time for name, time in times.items() if name != _UNRANKED)
        best = min(ranked, key=lambda time: (time.seconds, not time.finished))
        ratios.append(best.seconds / ours.seconds)
        ratio = f"{'' if best.finished else 'over '}{ratios[-1]:.1f}x"
        cells = (times.get(name, "") for name in names)
        print_row([job.title, ours, *cells, ratio, "3x" if step else job.target])
    return ratios


def print_predictions(races: list[tuple[Job, dict[str, Result]]]) -> None:
    print_times("Predicting 1 row", 1, races)
    print_times("Predicting 10,000 rows", 2, races)


def print_memory(races: list[tuple[Job, dict[str, Result]]]) -> None:
    columns = ["data", "input, MB", "model, MB", "the fit added, MB", "times the two", "target"]
    print_header("Memory of a sparse fit", columns)
    for job, results in races:
        if sparse.issparse(points := load(job.data)[0]):
            _, added, model = results["Separatrix"]
            given = (points.data.nbytes + points.indices.nbytes + points.indptr.nbytes) / 2**20
            figures = given, model, added, added / (given + model)
            print_row([job.title, *(f"{figure:.1f}" for figure in figures), "at most 4"])
