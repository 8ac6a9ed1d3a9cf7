"""From the answers to two-class problems to one model, in the caller's units and row numbers."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from separatrix.core.dataset import Dataset
from separatrix.core.decision import KernelDecision, LinearDecision
from separatrix.core.model import MOST_REPORTS, History, Model, Sketch
from separatrix.core.points import n_entries
from separatrix.core.progress import Checkpoint
from separatrix.core.reports import (
    Outcome,
    PairReport,
    Solver,
    Training,
    commonest_solver,
    summed_steps,
)
from separatrix.core.scaling import ColumnStatistics
from separatrix.core.support import SentCells, Support
from separatrix.native.arrays import Indices, Matrix
from separatrix.solvers.answers import BIAS, GAP, OBJECTIVE, Answers, Entries
from separatrix.training.cautions import cautions
from separatrix.training.preparation import Preparation

_REPORTS = TypeAdapter(tuple[PairReport, ...])
_SKETCH_ROWS = 1000
_SKETCH_ENTRIES = 200_000


@dataclass(frozen=True, eq=False)
class Assembly:
    """Builds models from the answers for one prepared dataset."""

    dataset: Dataset
    prepared: Preparation
    rows: Indices
    """The dataset's rows that were trained on, which are those that the answers number."""

    def bare_model(self, answers: Answers) -> Model:
        """A model that can only predict. It takes over the answers' weights."""
        kernel, scaling = self.prepared.kernel, self.prepared.scaling
        biases = answers.figures[:, BIAS] + 0.0  # never −0
        decision: LinearDecision | KernelDecision
        if kernel:
            decision = KernelDecision(kernel, scaling, self._support(answers.entries()), biases)
        else:
            answers.weights /= scaling.scale
            decision = LinearDecision(scaling.offset, answers.weights, biases)
        multiclass = self.prepared.spec.multiclass or "one_vs_one"
        return Model(self.dataset.classes, decision, multiclass=multiclass)

    def full_model(self, answers: Answers, checkpoint: Checkpoint, started: float) -> Model:
        """The model with its support vectors, its sketch, its reports and its warnings."""
        dataset, spec, bare = self.dataset, self.prepared.spec, self.bare_model(answers)
        support = None
        if isinstance(bare.decision, KernelDecision):
            support = bare.decision.support
        elif spec.algorithm == "svm":
            support = self._support(answers.entries())
        reports, outcome = _reports(answers)
        training = Training(
            **dict(outcome),
            n_points=len(dataset.codes),
            accuracy=self._accuracy(bare, answers, checkpoint),
            steps=summed_steps(answers.steps),
            seconds=time.perf_counter() - started,
        )
        model = replace(
            bare,
            name=spec.name,
            spec=spec,
            feature_names=dataset.feature_names,
            encoding=dataset.encoding,
            support=support,
            cells=_sent_cells(dataset, support) if support else None,
            sketch=_sketch(dataset, self.prepared.columns),
            history=self._history(answers),
            training=training,
            reports=reports,
        )
        return replace(model, warnings=tuple(cautions(model, dataset)))

    def _support(self, entries: Entries) -> Support:
        is_support = np.zeros(len(self.rows), bool)
        is_support[entries.rows] = True
        dataset, rows = self.dataset, self.rows[is_support]
        return Support(
            dataset.as_sent(rows),
            dataset.points[rows],
            dataset.codes[rows],
            starts=entries.starts,
            vectors=(is_support.cumsum() - 1)[entries.rows],
            coefficients=entries.coefficients,
            scores=entries.scores,
        )

    def _history(self, answers: Answers) -> History | None:
        if not answers.updates:
            return None
        problems, scaling = sorted(answers.updates), self.prepared.scaling
        parts = [answers.updates[problem] for problem in problems]
        planes: Matrix = np.concatenate([part.planes for part in parts])
        weights = planes[:, :-1] / scaling.scale
        return History(
            problems=np.repeat(problems, [len(part.rows) for part in parts]),
            epochs=np.concatenate([part.epochs for part in parts]),
            rows=self.dataset.as_sent(self.rows[np.concatenate([part.rows for part in parts])]),
            weights=weights,
            biases=planes[:, -1] - weights @ scaling.offset,
        )

    def _accuracy(self, model: Model, answers: Answers, checkpoint: Checkpoint) -> float:
        """The training accuracy. Only rows that the answers' scores leave open are predicted."""
        codes = self.dataset.codes
        is_unsure = np.ones(len(codes), bool)
        is_wrong, is_unsure[self.rows] = answers.verdicts()
        wrong = np.count_nonzero(is_wrong)
        if len(unsure := np.flatnonzero(is_unsure)):
            predicted = model.predict(self.dataset.points[unsure], checkpoint).codes
            wrong += np.count_nonzero(predicted != codes[unsure])
        return (len(codes) - wrong) / len(codes)


def _reports(answers: Answers) -> tuple[tuple[PairReport, ...], Outcome]:
    """A report on each problem, unless they are very many, and one on them all."""
    count, entries = len(answers.solved), answers.entries()
    wrong_sides = np.flatnonzero(entries.coefficients * entries.scores <= 0)
    separates = np.ones(count, bool)
    separates[np.searchsorted(entries.starts, wrong_sides, side="right") - 1] = False
    screens: list[Solver] = [
        "coordinate_descent" if by else "smo" for by in answers.descended.tolist()
    ]
    reports: tuple[PairReport, ...] = ()
    if count <= MOST_REPORTS:
        _, objectives, gaps, squared_norms = answers.figures.T.tolist()
        each = zip(separates.tolist(), screens, objectives, gaps, squared_norms, strict=True)
        reports = _REPORTS.validate_python(  # all in one call, which is twice as fast
            answers.reports.get(problem)
            or {
                "converged": True,
                "separable": separable or None,
                "solver": screen,
                "objective": objective,
                "duality_gap": gap,
                "margin": squared_norm**-0.5 if squared_norm > 0 else None,
            }
            for problem, (separable, screen, objective, gap, squared_norm) in enumerate(each)
        )
    others = [answers.reports[problem] for problem in sorted(answers.reports)]
    separable = {report.separable for report in others} | {True if separates.all() else None}
    for problem, report in answers.reports.items():
        screens[problem] = report.solver
    return reports, Outcome(
        converged=all(report.converged for report in others),
        separable=False if False in separable else None if None in separable else True,
        solver=commonest_solver(screens),
        objective=_over(others, "objective", sum, answers.figures[:, OBJECTIVE].sum()),
        duality_gap=_over(others, "duality_gap", max, answers.figures[:, GAP].max()),
        epochs=_over(others, "epochs", max),
        updates=_over(others, "updates", sum),
    )


def _over(
    reports: list[PairReport], field: str, combine: Callable[[list[Any]], Any], *screened: float
) -> Any:
    """Combine a field of the reports with the screens' figures. None if any report lacks it."""
    values = [*(getattr(report, field) for report in reports), *screened]
    return None if None in values or not values else combine(values)


def _sent_cells(dataset: Dataset, support: Support) -> SentCells | None:
    if not (dataset.encoding and dataset.encoding.columns):
        return None
    sent_rows, ids = dataset.sent_rows, dataset.ids
    rows = support.rows if sent_rows is None else np.searchsorted(sent_rows, support.rows)
    return SentCells(ids and [ids[row] for row in rows.tolist()], dataset.cells_of(rows))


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
