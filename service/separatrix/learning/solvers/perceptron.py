"""Rosenblatt's perceptron: from zero, add yᵢ(xᵢ, 1) whenever yᵢ f(xᵢ) ≤ 0.

The compiled loop only notes which visits made an update. The averaged plane, the pocket (Gallant,
"Perceptron-based learning algorithms", 1990) and the history all follow from those.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from separatrix.learning import lanes
from separatrix.learning.arrays import Indices, Matrix, Vector, VectorOut
from separatrix.learning.compiled import compiled
from separatrix.learning.progress import Checkpoint
from separatrix.learning.reports import PairReport
from separatrix.learning.rows import Rows, add, score, scores_in_lanes
from separatrix.learning.solvers.problem import (
    Inseparable,
    OutOfPrecision,
    Problem,
    Solution,
    Updates,
)
from separatrix.learning.solvers.separability import separating_plane
from separatrix.learning.spec import PerceptronSpec

_VISITS_AT_ONCE = 520_000
_CELLS_AT_ONCE = 50_000_000
_POCKET_BUDGET = 1e9
"""Multiplications that the pocket may spend on judging the plane after every single update."""
_POCKET_ROWS = 2000
_CHEAP_TO_DECIDE = 150
"""The most features for which separability is decided whatever the number of rows."""


class _Batch(NamedTuple):
    """Some whole epochs."""

    start: Vector
    """The plane before them."""
    visits: Indices
    """When each update was made, counting every visit to a row since the first epoch."""
    rows: Indices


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
            kept = np.arange(
                min(len(batch.rows), history_length - sum(len(h.rows) for h in history))
            )
            planes = spec.learning_rate * run.replay(batch, kept)
            history.append(Updates(batch.visits[kept] // run.count + 1, batch.rows[kept], planes))
    plane = run.plane
    if spec.variant == "pocket" and not run.converged:
        plane = pocket.plane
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
        separable=run.converged or _separable(problem, lambda: checkpoint(1.0)),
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
        self.points, self.steps = Rows.of(problem.points), problem.signs * problem.costs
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
            visits, rows, epochs, self.converged = _epochs(
                self.points, self.steps, order, epochs, self.plane
            )
            batch = _Batch(start, visits + self.epochs * self.count, rows)
            self.epochs, self.updates = self.epochs + epochs, self.updates + len(rows)
            yield batch

    def replay(self, batch: _Batch, wanted: Indices) -> Matrix:
        """The planes after the wanted updates of the batch, which are in rising order."""
        return _replay(self.points, self.steps, batch.rows, batch.start, wanted)


class _Pocket:
    """Keeps the plane with the least weight of mistakes."""

    def __init__(self, run: _Run) -> None:
        self.run, self.budget = run, _POCKET_BUDGET if run.count <= _POCKET_ROWS else 0
        self.plane, self.balance = run.plane, -np.inf

    def consider(self, batch: _Batch) -> None:
        """Judge every update while that is affordable; then, two in each epoch."""
        run = self.run
        self.budget -= len(batch.rows) * (len(run.points.values) + 4 * run.count)
        if self.budget >= 0:
            planes = run.replay(batch, np.arange(len(batch.rows)))
        else:
            planes = run.replay(batch, _promising(batch.visits, run.count))
        balances = _balances(run.points, run.steps, planes, lanes.width(planes.dtype))
        if balances.max() > self.balance:
            self.plane, self.balance = planes[balances.argmax()], balances.max()


def _separable(problem: Problem, tick: Callable[[], None]) -> bool | None:
    if min(problem.points.shape) > _CHEAP_TO_DECIDE:
        return None
    try:
        separating_plane(problem.points, problem.signs, tick)
    except Inseparable:
        return False
    except OutOfPrecision:
        return None
    return True


@compiled
def _epochs(
    points: Rows, steps: Vector, order: Indices, epochs: int, plane: VectorOut
) -> tuple[Indices, Indices, int, bool]:
    """Returns each update's visit and row, the epochs that were run, and whether one was clean."""
    count, made = len(steps), 0
    visits, rows = np.empty(epochs * count, np.int64), np.empty(epochs * count, np.int64)
    for epoch in range(epochs):
        before, first = made, epoch * count % len(order)
        for at in range(count):
            row = order[first + at]
            if not steps[row] * score(points, row, plane) > 0:
                add(points, row, steps[row], plane)
                visits[made], rows[made] = epoch * count + at, row
                made += 1
        if made == before:
            return visits[:made], rows[:made], epoch + 1, True
    return visits[:made], rows[:made], epochs, False


@compiled
def _replay(points: Rows, steps: Vector, rows: Indices, start: Vector, wanted: Indices) -> Matrix:
    plane, planes, done = start.copy(), np.empty((len(wanted), len(start))), 0
    for slot in range(len(wanted)):
        for update in range(done, wanted[slot] + 1):
            add(points, rows[update], steps[rows[update]], plane)
        done = wanted[slot] + 1
        for column in range(len(plane)):
            planes[slot, column] = plane[column]
    return planes


@compiled
def _promising(visits: Indices, count: int) -> Indices:
    """In each epoch, the update whose plane lasted longest, and the last update."""
    chosen, found, longest = np.empty(len(visits), np.int64), 0, -1
    for update in range(len(visits)):
        if update + 1 == len(visits) or visits[update + 1] // count != visits[update] // count:
            if longest >= 0:
                chosen[found] = longest
                found += 1
            chosen[found], longest = update, -1
            found += 1
        elif (
            longest < 0
            or visits[update + 1] - visits[update] > visits[longest + 1] - visits[longest]
        ):
            longest = update
    return chosen[:found]


@compiled
def _balances(points: Rows, steps: Vector, planes: Matrix, width: int) -> Vector:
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
