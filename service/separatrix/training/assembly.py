"""From the solutions of the pairs to one model, in the caller's units and row numbers."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from separatrix.core.dataset import Dataset
from separatrix.core.decision import KernelDecision, LinearDecision, Support
from separatrix.core.model import History, Model, Sketch
from separatrix.core.reports import PairReport, Training
from separatrix.core.scaling import ColumnStatistics, Scaling
from separatrix.native.arrays import Indices, Matrix, Vector
from separatrix.solvers.problem import Solution
from separatrix.training.cautions import cautions
from separatrix.training.preparation import Preparation

_SKETCH_ROWS = 1000
_SKETCH_CELLS = 50_000


class Pair(NamedTuple):
    first: int
    second: int
    rows: Indices
    """The dataset's rows that made up the problem."""
    solution: Solution


def assemble(dataset: Dataset, prepared: Preparation, pairs: list[Pair]) -> Model:
    spec, scaling, kernel = prepared.spec, prepared.scaling, prepared.kernel
    biases = np.array([pair.solution.bias for pair in pairs]) + 0.0  # never −0
    support = _support(dataset, pairs) if spec.algorithm == "svm" else None
    decision: LinearDecision | KernelDecision
    if kernel and support:
        decision = KernelDecision(kernel, scaling, support, biases)
    else:
        weights = np.array([pair.solution.weights for pair in pairs]) / scaling.scale
        decision = LinearDecision(scaling.offset, weights, biases)
    return Model(
        dataset.classes,
        decision,
        name=spec.name,
        spec=spec,
        feature_names=dataset.feature_names,
        encoding=dataset.encoding,
        support=support,
        sketch=_sketch(dataset, prepared.columns),
        history=_history(dataset, scaling, pairs),
        pair_reports=tuple(pair.solution.report for pair in pairs),
    )


def summarise(model: Model, dataset: Dataset, pairs: list[Pair], started: float) -> Model:
    """Add the report on the whole training, and its warnings."""
    reports = model.pair_reports
    separable = {report.separable for report in reports}
    training = Training(
        converged=all(report.converged for report in reports),
        separable=False if False in separable else None if None in separable else True,
        solver=max(report.solver for report in reports),  # "smo" if any pair ended so
        objective=_over(reports, "objective", sum),
        duality_gap=_over(reports, "duality_gap", max),
        epochs=_over(reports, "epochs", max),
        updates=_over(reports, "updates", sum),
        n_points=len(dataset.codes),
        accuracy=_accuracy(model, dataset, pairs),
        seconds=time.perf_counter() - started,
    )
    model = replace(model, training=training)
    return replace(model, warnings=tuple(cautions(model, dataset)))


def _over(reports: tuple[PairReport, ...], field: str, combine: Callable[[list[Any]], Any]) -> Any:
    values = [getattr(report, field) for report in reports]
    return None if None in values else combine(values)


def _support(dataset: Dataset, pairs: list[Pair]) -> Support:
    is_support = np.zeros(len(dataset.codes), bool)
    for pair in pairs:
        assert pair.solution.alphas is not None
        is_support[pair.rows[np.flatnonzero(pair.solution.alphas > 0)]] = True
    rows = np.flatnonzero(is_support)
    slots = np.empty(len(is_support), np.int64)
    slots[rows] = np.arange(len(rows))
    alphas, scores = np.zeros((2, len(rows), len(dataset.classes) - 1))
    for first, second, members, solution in pairs:
        assert solution.alphas is not None
        part = np.flatnonzero(solution.alphas > 0)
        members = members[part]
        place = slots[members], np.where(dataset.codes[members] == first, second - 1, first)
        alphas[place], scores[place] = solution.alphas[part], solution.scores[part]
    points = dataset.points.take(rows, axis=0)
    return Support(dataset.as_sent(rows), points, dataset.codes[rows], alphas, scores)


def _sketch(dataset: Dataset, columns: ColumnStatistics) -> Sketch:
    count, features = dataset.points.shape
    size = min(count, _SKETCH_ROWS, max(20, _SKETCH_CELLS // features))
    rows = np.arange(count)
    if size < count:
        rows = np.sort(np.random.default_rng(0).choice(count, size, replace=False))
    points, codes = dataset.points[rows], dataset.codes[rows]
    return Sketch(columns.lowest, columns.highest, columns.mean, points, codes)


def _history(dataset: Dataset, scaling: Scaling, pairs: list[Pair]) -> History | None:
    parts = [(pair.rows, pair.solution.updates) for pair in pairs if pair.solution.updates]
    if not parts:
        return None
    planes: Matrix = np.concatenate([updates.planes for _, updates in parts])
    weights = planes[:, :-1] / scaling.scale
    return History(
        pairs=np.repeat(np.arange(len(parts)), [len(updates.rows) for _, updates in parts]),
        epochs=np.concatenate([updates.epochs for _, updates in parts]),
        rows=dataset.as_sent(np.concatenate([rows[updates.rows] for rows, updates in parts])),
        weights=weights,
        biases=planes[:, -1] - weights @ scaling.offset,
    )


def _accuracy(model: Model, dataset: Dataset, pairs: list[Pair]) -> float:
    """A row that its own class wins in every pair is right. Only the others need predicting."""
    codes = dataset.codes
    if len(pairs) == 1 and len(pairs[0].rows) == len(codes):
        return np.count_nonzero((pairs[0].solution.scores > 0) == codes) / len(codes)
    wins: Vector = np.zeros(len(codes))
    for pair in pairs:
        wins[pair.rows] += (pair.solution.scores > 0) == (codes[pair.rows] == pair.second)
    unsure = np.flatnonzero(wins < len(dataset.classes) - 1)
    wrong = np.count_nonzero(model.predict(dataset.points[unsure]).codes != codes[unsure])
    return (len(codes) - wrong) / len(codes)
