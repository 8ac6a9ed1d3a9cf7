"""Rosenblatt's perceptron: from zero, add yᵢ(xᵢ, 1) whenever yᵢ f(xᵢ) ≤ 0.

The compiled loop notes which visits made an update. The averaged plane, the pocket (Gallant,
"Perceptron-based learning algorithms", 1990) and the history all follow from those.
"""

import numpy as np

from separatrix.core.flat import FlatPoints, scores_in_lanes
from separatrix.core.progress import Checkpoint
from separatrix.core.reports import PairReport, Step
from separatrix.core.spec import PerceptronSpec
from separatrix.native import lanes
from separatrix.native.arrays import Indices, Matrix, Vector
from separatrix.native.compiled import compiled
from separatrix.native.threads import cores
from separatrix.solvers.epochs import MOST_PLANE_CELLS, Epochs, Run
from separatrix.solvers.problem import OutOfPrecision, Problem, Solution, Updates, used_columns
from separatrix.solvers.separability import conflicting_rows, separation
from separatrix.solvers.trace import Trace

_POCKET_BUDGET, _POCKET_ROWS = 1e9, 2000
"""The multiplications, and the rows, up to which the pocket judges the plane after every update."""
_PLANES_AT_ONCE = 200
_CHEAP_TO_DECIDE = 150
"""The most features for which separability is decided whatever the number of rows."""


def solve_perceptron(
    problem: Problem, spec: PerceptronSpec, history_length: int, checkpoint: Checkpoint
) -> Solution:
    points, columns = used_columns(problem.points)
    run = Run(FlatPoints.of(points), problem.signs * problem.costs, spec)
    everything = np.arange(run.count)
    pocket, lateness = _Pocket(run, checkpoint), np.zeros(run.count)
    history: list[Updates] = []
    for epochs in run:
        checkpoint(run.progress)
        if spec.variant == "pocket" and not run.converged:
            pocket.consider(epochs)
        if spec.variant == "averaged":
            lateness += np.bincount(epochs.rows, epochs.visits, minlength=run.count)
        if spec.history:
            kept = slice(history_length - sum(len(part.rows) for part in history))
            rows, numbers = epochs.rows[kept].copy(), epochs.visits[kept] // run.count + 1
            planes = spec.learning_rate * run.replay(epochs.start, rows)
            history.append(Updates(numbers, rows, _widened(planes, columns, problem)))
    plane = run.plane
    if spec.variant == "pocket" and not run.converged:
        plane = pocket.best()
    if spec.variant == "averaged":  # an update counts in every plane from its visit on
        late = run.points.combine(everything, run.steps * lateness)
        plane = plane - late / (run.epochs * run.count)
    plane = spec.learning_rate * plane  # starting from zero, the rate only scales the plane
    scores = run.points.scores(everything, plane, np.ones(run.count))
    if not np.isfinite(scores).all():
        raise OutOfPrecision
    length, least = np.linalg.norm(plane[:-1]), (problem.signs * scores).min()
    trace = Trace(lambda _: checkpoint(1.0))
    report = PairReport(
        converged=run.converged,
        separable=run.converged or _separable(problem, trace),
        solver="perceptron",
        epochs=run.epochs,
        updates=run.updates,
        margin=float(least / length) if least > 0 and 0 < length < np.inf else None,
    )
    parts = ([getattr(part, name) for part in history] for name in ("epochs", "rows", "planes"))
    return Solution(
        report,
        scores,
        float(plane[-1]),
        _widened(plane, columns, problem)[:-1],
        updates=Updates(*map(np.concatenate, parts)) if history else None,
        steps=(Step("perceptron", run.count, run.epochs), *trace.steps),
    )


def _widened(planes: Matrix, columns: Indices | None, problem: Problem) -> Matrix:
    """Put back the columns that no row uses, with a weight of zero."""
    if columns is None:
        return planes
    wide = np.zeros((*planes.shape[:-1], problem.points.shape[1] + 1))
    wide[..., np.append(columns, -1)] = planes
    return wide


def _separable(problem: Problem, trace: Trace) -> bool | None:
    if conflicting_rows(problem) is not None:
        return False
    if min(problem.points.shape) > _CHEAP_TO_DECIDE:
        return None
    plane, proof = separation(problem.points, problem.signs, trace)
    return True if plane is not None else False if proof is not None else None


class _Pocket:
    """Keeps the plane with the least weight of mistakes.

    Planes wait to be judged until they are many, as a run that converges needs none of them.
    """

    def __init__(self, run: Run, checkpoint: Checkpoint) -> None:
        self._run, self._checkpoint = run, checkpoint
        self._budget = _POCKET_BUDGET if run.count <= _POCKET_ROWS else 0
        self._plane, self._balance = run.plane, -np.inf
        self._waiting: list[Matrix] = []
        self._at_once = max(1, min(_PLANES_AT_ONCE, MOST_PLANE_CELLS // len(run.plane)))

    def consider(self, epochs: Epochs) -> None:
        """Take every update while that is affordable; then, the most lasting one of each epoch."""
        run, start = self._run, epochs.start
        self._budget -= len(epochs.rows) * (len(run.points.values) + 4 * run.count)
        if self._budget < 0:
            self._add(epochs.lasting)
            return
        step = max(1, MOST_PLANE_CELLS // len(start))
        for at in range(0, len(epochs.rows), step):
            planes = run.replay(start, epochs.rows[at : at + step])
            start = planes[-1]
            self._add(planes)

    def best(self) -> Vector:
        self._waiting.append(self._run.plane[None])
        self._judge()
        return self._plane

    def _add(self, planes: Matrix) -> None:
        self._waiting.append(planes)
        if sum(map(len, self._waiting)) >= self._at_once:
            self._judge()

    def _judge(self) -> None:
        points, steps, planes = self._run.points, self._run.steps, np.concatenate(self._waiting)
        self._waiting.clear()
        rows, ones, width = np.arange(len(steps)), np.ones(len(steps)), lanes.width(planes.dtype)

        def balances_of(part: slice) -> Vector:
            self._checkpoint(self._run.progress)
            if self._at_once >= width:
                return _balances(points, steps, planes[part], width)
            return np.array([steps @ (points.scores(rows, one, ones) > 0) for one in planes[part]])

        cost = (len(points.values) + 4 * len(steps)) / 10
        balances = np.concatenate(cores.split(balances_of, len(planes), cost, multiple=width))
        if balances.max() > self._balance:
            self._plane, self._balance = planes[balances.argmax()].copy(), balances.max()


@compiled
def _balances(points: FlatPoints, steps: Vector, planes: Matrix, width: int) -> Vector:
    """For each plane, Σ yᵢ·weightᵢ over the rows on its positive side. More is fewer mistakes."""
    balances = np.empty(len(planes) + width)
    tile = np.zeros((planes.shape[1], width))
    for first in range(0, len(planes), width):
        for lane in range(min(width, len(planes) - first)):
            for column in range(len(tile)):
                tile[column, lane] = planes[first + lane, column]
        balance = lanes.zeros_for(tile)
        for row in range(len(steps)):
            balance = balance + lanes.positive(scores_in_lanes(points, row, tile)) * steps[row]
        lanes.store(balances, first, balance)
    return balances[: len(planes)]
