"""From solved two-class problems to one model, in the caller's units and row numbers."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from separatrix.core.dataset import Dataset
from separatrix.core.decision import KernelDecision, LinearDecision
from separatrix.core.model import MOST_REPORTS, History, Model, Sketch
from separatrix.core.points import n_entries
from separatrix.core.reports import PairReport, Training
from separatrix.core.scaling import ColumnStatistics, Scaling
from separatrix.core.scheme import Scheme
from separatrix.core.support import Support
from separatrix.native.arrays import Indices, Matrix, Vector
from separatrix.solvers.problem import Solution
from separatrix.training.cautions import cautions
from separatrix.training.preparation import Preparation

_SKETCH_ROWS = 1000
_SKETCH_ENTRIES = 200_000


class Solved(NamedTuple):
    rows: Indices
    """The dataset's rows that made up the problem."""
    solution: Solution


def assemble(dataset: Dataset, prepared: Preparation, solved: list[Solved]) -> Model:
    spec, scaling, kernel = prepared.spec, prepared.scaling, prepared.kernel
    biases = np.array([each.solution.bias for each in solved]) + 0.0  # never −0
    support = _support(dataset, prepared.scheme, solved) if spec.algorithm == "svm" else None
    decision: LinearDecision | KernelDecision
    if kernel and support:
        decision = KernelDecision(kernel, scaling, support, biases)
    else:
        weights = np.array([each.solution.weights for each in solved]) / scaling.scale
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
        history=_history(dataset, scaling, solved),
        reports=tuple(each.solution.report for each in solved if len(solved) <= MOST_REPORTS),
        multiclass=spec.multiclass or "one_vs_one",
    )


def summarise(model: Model, dataset: Dataset, solved: list[Solved], started: float) -> Model:
    """Add the report on the whole training, and its warnings."""
    reports = tuple(each.solution.report for each in solved)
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
        accuracy=_accuracy(model, dataset, solved),
        seconds=time.perf_counter() - started,
    )
    model = replace(model, training=training)
    return replace(model, warnings=tuple(cautions(model, dataset)))


def _over(reports: tuple[PairReport, ...], field: str, combine: Callable[[list[Any]], Any]) -> Any:
    values = [getattr(report, field) for report in reports]
    return None if None in values else combine(values)


def _support(dataset: Dataset, scheme: Scheme, solved: list[Solved]) -> Support:
    members, coefficients, scores = [], [], []
    for problem, (rows, solution) in enumerate(solved):
        assert solution.alphas is not None
        part = np.flatnonzero(solution.alphas > 0)
        members.append(rows[part])
        coefficients.append(
            solution.alphas[part] * scheme.signs(dataset.codes[rows[part]], problem)
        )
        scores.append(solution.scores[part])
    entry_rows, is_support = np.concatenate(members), np.zeros(len(dataset.codes), bool)
    is_support[entry_rows] = True
    rows = np.flatnonzero(is_support)
    return Support(
        dataset.as_sent(rows),
        dataset.points[rows],
        dataset.codes[rows],
        starts=np.cumsum([0, *map(len, members)]),
        vectors=(np.cumsum(is_support) - 1)[entry_rows],
        coefficients=np.concatenate(coefficients),
        scores=np.concatenate(scores),
    )


def _sketch(dataset: Dataset, columns: ColumnStatistics) -> Sketch:
    count = len(dataset.points)
    size = min(
        count, _SKETCH_ROWS, max(20, _SKETCH_ENTRIES * count // (n_entries(dataset.points) + 1))
    )
    rows = np.arange(count)
    if size < count:
        rows = np.sort(np.random.default_rng(0).choice(count, size, replace=False))
    points, codes = dataset.points[rows], dataset.codes[rows]
    return Sketch(columns.lowest, columns.highest, columns.mean, points, codes)


def _history(dataset: Dataset, scaling: Scaling, solved: list[Solved]) -> History | None:
    parts = [(each.rows, each.solution.updates) for each in solved if each.solution.updates]
    if not parts:
        return None
    planes: Matrix = np.concatenate([updates.planes for _, updates in parts])
    weights = planes[:, :-1] / scaling.scale
    return History(
        problems=np.repeat(np.arange(len(parts)), [len(updates.rows) for _, updates in parts]),
        epochs=np.concatenate([updates.epochs for _, updates in parts]),
        rows=dataset.as_sent(np.concatenate([rows[updates.rows] for rows, updates in parts])),
        weights=weights,
        biases=planes[:, -1] - weights @ scaling.offset,
    )


def _accuracy(model: Model, dataset: Dataset, solved: list[Solved]) -> float:
    """A row that its own class wins in every problem is right. Only the others need predicting."""
    codes = dataset.codes
    if len(solved) == 1 and len(solved[0].rows) == len(codes):
        return np.count_nonzero((solved[0].solution.scores > 0) == codes) / len(codes)
    wins: Vector = np.zeros(len(codes))
    for positive, (rows, solution) in zip(model.scheme.positives, solved, strict=True):
        wins[rows] += (solution.scores > 0) == (codes[rows] == positive)
    unsure = np.flatnonzero(wins < model.scheme.own_problems.shape[1])
    wrong = np.count_nonzero(model.predict(dataset.points[unsure]).codes != codes[unsure])
    return (len(codes) - wrong) / len(codes)
