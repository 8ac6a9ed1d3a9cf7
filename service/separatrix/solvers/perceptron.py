"""Rosenblatt's perceptron: from zero, add yᵢ(xᵢ, 1) whenever yᵢ f(xᵢ) ≤ 0.

The compiled loop only notes which visits made an update. The averaged plane, the pocket (Gallant,
"Perceptron-based learning algorithms", 1990) and the history all follow from those.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from separatrix.core.flat import FlatPoints, add, score, scores_in_lanes
from separatrix.core.progress import Checkpoint
from separatrix.core.reports import PairReport
from separatrix.core.spec import PerceptronSpec
from separatrix.native import lanes
from separatrix.native.arrays import Indices, Matrix, MatrixOut, Vector, VectorOut
from separatrix.native.compiled import compiled, inlined
from separatrix.native.threads import cores
from separatrix.solvers.problem import (
    OutOfPrecision,
    Problem,
    Solution,
    Updates,
)
from separatrix.solvers.separability import separation
from separatrix.solvers.trace import Trace

_VISITS_AT_ONCE = 520_000
_CELLS_AT_ONCE = 50_000_000
_POCKET_BUDGET = 1e9
"""Multiplications that the pocket may spend on judging the plane after every single update."""
_POCKET_ROWS = 2000
_PLANES_AT_ONCE = 200
_CHEAP_TO_DECIDE = 150
"""The most features for which separability is decided whatever the number of rows."""


class _Batch(NamedTuple):
    """Some whole epochs."""

    start: Vector
    """The plane before them."""
    visits: Indices
    """When each update was made, counting every visit to a row since the first epoch."""
    rows: Indices
    lasting: Matrix
    """For each epoch, the plane that got through the most rows without a mistake."""


def solve_perceptron(
    problem: Problem, spec: PerceptronSpec, history_length: int, checkpoint: Checkpoint
) -> Solution:
    run = _Run(problem, spec)
    pocket = _Pocket(run)
    lateness = np.zeros(run.count)
    history: list[Updates] = []
    for batch in run.batches():
        checkpoint(run.epochs / spec.max_epochs)
        if spec.variant == "pocket" and not run.converged:
            pocket.consider(batch)
        if spec.variant == "averaged":
            lateness += np.bincount(batch.rows, batch.visits, minlength=run.count)
        if spec.history:
            kept = slice(history_length - sum(len(part.rows) for part in history))
            planes = spec.learning_rate * run.replay(batch, kept)
            history.append(Updates(batch.visits[kept] // run.count + 1, batch.rows[kept], planes))
    plane = run.plane
    if spec.variant == "pocket" and not run.converged:
        plane = pocket.best()
    if spec.variant == "averaged":  # an update counts in every plane from its visit on
        late = run.points.combine(np.arange(run.count), run.steps * lateness)
        plane = plane - late / (run.epochs * run.count)
    # Starting from zero, the learning rate only scales the plane.
    plane = spec.learning_rate * plane
    scores = run.points.scores(np.arange(run.count), plane, np.ones(run.count))
    if not np.isfinite(scores).all():
        raise OutOfPrecision
    length = np.linalg.norm(plane[:-1])
    least = (problem.signs * scores).min()
    report = PairReport(
        converged=run.converged,
        separable=run.converged or _separable(problem, checkpoint),
        solver="perceptron",
        epochs=run.epochs,
        updates=run.updates,
        margin=float(least / length) if least > 0 and 0 < length < np.inf else None,
    )
    parts = ([getattr(part, name) for part in history] for name in ("epochs", "rows", "planes"))
    updates = Updates(*map(np.concatenate, parts)) if history else None
    return Solution(report, scores, float(plane[-1]), plane[:-1], updates=updates)


class _Run:
    """The classic algorithm."""

    def __init__(self, problem: Problem, spec: PerceptronSpec) -> None:
        self.points, self.steps = FlatPoints.of(problem.points), problem.signs * problem.costs
        self.count, self.spec = len(self.steps), spec
        self.plane = np.zeros(self.points.width + 1)
        self.epochs, self.updates, self.converged = 0, 0, False

    def batches(self) -> Iterator[_Batch]:
        random = np.random.default_rng(self.spec.seed)
        order = np.arange(self.count)
        cells = len(self.points.values) + 1
        most = max(1, min(_VISITS_AT_ONCE // self.count, _CELLS_AT_ONCE // cells))
        while self.epochs < self.spec.max_epochs and not self.converged:
            epochs = min(self.spec.max_epochs - self.epochs, self.epochs + 16, most)
            if self.spec.shuffle:
                orders = np.tile(np.arange(self.count), (epochs, 1))
                order = random.permuted(orders, axis=1, out=orders).reshape(-1)
            start = self.plane.copy()
            visits, rows, lasting, self.converged = _epochs(
                self.points, self.steps, order, epochs, self.plane
            )
            batch = _Batch(start, visits + self.epochs * self.count, rows, lasting)
            self.epochs, self.updates = self.epochs + len(lasting), self.updates + len(rows)
            yield batch

    def replay(self, batch: _Batch, updates: slice = slice(None)) -> Matrix:
        """The plane after each of the batch's first updates."""
        return _replay(self.points, self.steps, batch.rows[updates], batch.start)


class _Pocket:
    """Keeps the plane with the least weight of mistakes."""

    def __init__(self, run: _Run) -> None:
        self.run, self.budget = run, _POCKET_BUDGET if run.count <= _POCKET_ROWS else 0
        self.plane, self.balance = run.plane, -np.inf
        self.waiting: list[Matrix] = []

    def consider(self, batch: _Batch) -> None:
        """Every update while that is affordable; then, the most lasting one of each epoch."""
        run = self.run
        self.budget -= len(batch.rows) * (len(run.points.values) + 4 * run.count)
        self.waiting.append(run.replay(batch) if self.budget >= 0 else batch.lasting)
        if sum(map(len, self.waiting)) >= _PLANES_AT_ONCE:
            self._judge()

    def best(self) -> Vector:
        self.waiting.append(self.run.plane[None])
        self._judge()
        return self.plane

    def _judge(self) -> None:
        points, steps, planes = self.run.points, self.run.steps, np.concatenate(self.waiting)
        self.waiting.clear()
        width = lanes.width(planes.dtype)
        parts = cores.split(
            lambda part: _balances(points, steps, planes[part], width),
            len(planes),
            row_cost=(len(points.values) + 4 * len(steps)) / 10,
            multiple=width,
        )
        balances = np.concatenate(parts)
        if balances.max() > self.balance:
            self.plane, self.balance = planes[balances.argmax()], balances.max()


def _separable(problem: Problem, checkpoint: Checkpoint) -> bool | None:
    if min(problem.points.shape) > _CHEAP_TO_DECIDE:
        return None
    plane, proof = separation(problem.points, problem.signs, Trace(lambda _: checkpoint(1.0)))
    return True if plane is not None else False if proof is not None else None


@inlined
def _copy(plane: Vector, planes: MatrixOut, slot: int) -> None:
    for column in range(len(plane)):
        planes[slot, column] = plane[column]


@compiled
def _epochs(
    points: FlatPoints, steps: Vector, order: Indices, epochs: int, plane: VectorOut
) -> tuple[Indices, Indices, Matrix, bool]:
    """Returns a `_Batch`'s visits, rows and lasting planes, and whether an epoch was clean."""
    count, made = len(steps), np.uint64(0)
    visits, rows = np.empty(epochs * count, np.int64), np.empty(epochs * count, np.int64)
    lasting = np.empty((epochs, len(plane)))
    for epoch in range(epochs):
        before, first, last_mistake, longest = made, epoch * count % len(order), 0, -1
        for at in range(count):
            row = order[np.uint64(first + at)]
            step = steps[np.uint64(row)]
            if not step * score(points, row, plane) > 0:
                if at - last_mistake > longest:
                    longest = at - last_mistake
                    _copy(plane, lasting, epoch)
                add(points, row, step, plane)
                visits[made], rows[made], last_mistake = epoch * count + at, row, at
                made += np.uint64(1)
        if count - last_mistake > longest:
            _copy(plane, lasting, epoch)
        if made == before:
            return visits[:made], rows[:made], lasting[: epoch + 1], True
    return visits[:made], rows[:made], lasting, False


@compiled
def _replay(points: FlatPoints, steps: Vector, rows: Indices, start: Vector) -> Matrix:
    plane, planes = start.copy(), np.empty((len(rows), len(start)))
    for update in range(len(rows)):
        add(points, rows[update], steps[rows[update]], plane)
        _copy(plane, planes, update)
    return planes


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
