"""A kernel model's scores and classes over a plane."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from separatrix.core.decision import KernelDecision
from separatrix.core.points import dense
from separatrix.core.scaling import Scaling
from separatrix.geometry.separable import grid_scores
from separatrix.geometry.view import Plane, finite
from separatrix.native.arrays import Indices, Layout, Matrix, Vector
from separatrix.native.compiled import compiled

Samples = NDArray[Any]
IndexMatrix = Annotated[NDArray[np.int64], Layout("int64", 2)]

_SCORES_AT_ONCE = 2_000_000
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Surface:
    decision: KernelDecision
    n_classes: int
    axes: list[int]
    at: Vector

    def sample(self, places: Matrix) -> Samples:
        """Scores for two classes, and otherwise classes."""
        return self.scores(places) if self.n_classes == 2 else self.classes(places)

    def sample_grid(self, xs: Vector, ys: Vector) -> Samples:
        """`sample` at every node, as (ys, xs)."""
        if self.decision.kernel.name != "rbf" or len(self.axes) == 1:
            places = np.empty((len(ys), len(xs), 2))
            places[..., 0], places[..., 1] = xs, ys[:, None]
            return self.sample(places.reshape(-1, 2)).reshape(len(ys), len(xs))
        bands = []
        for part in self.parts(len(ys), len(xs)):
            scores = finite(
                grid_scores(self.decision, self._pairs, self.axes, self.at, xs, ys[part])
            )
            bands.append(scores[:, 0] if self.n_classes == 2 else self.winners(scores))
        return np.concatenate(bands).reshape(len(ys), len(xs))

    def scores(self, places: Matrix) -> Vector:
        """For two classes."""
        return np.ascontiguousarray(self.pair_scores(places)[:, 0])

    def classes(self, places: Matrix) -> Indices:
        parts = (self.pair_scores(places[part]) for part in self.parts(len(places)))
        return np.concatenate([self.winners(scores) for scores in parts])

    def lead(self, places: Matrix, classes: Indices, rivals: Indices) -> Vector:
        """Positive where each place has its class of `classes`, and otherwise negative.

        Any border of `classes` and `rivals` lies where a score of theirs, or the difference of
        their totals, is zero. The least of those is the size, which is then smooth across it.
        """
        leads = np.empty(len(places))
        for part in self.parts(len(places)):
            scores = self.pair_scores(places[part])
            totals = self.decision.scheme.class_scores(scores)
            leads[part] = _leads(scores, totals, self._pairs, classes[part], rivals[part])
        return leads

    def winners(self, pair_scores: Matrix) -> Indices:
        return self.decision.scheme.labels(pair_scores)

    def parts(self, count: int, places_each: int = 1) -> list[slice]:
        step = max(1, _SCORES_AT_ONCE // (len(self.decision.biases) * places_each))
        return [slice(start, start + step) for start in range(0, count, step)]

    def pair_scores(self, places: Matrix) -> Matrix:
        points = np.empty((len(places), len(self.at)))
        for feature, value in enumerate(self.at):
            points[:, feature] = (
                places[:, self.axes.index(feature)] if feature in self.axes else value
            )
        return finite(self.decision.scores(points))

    @cached_property
    def _pairs(self) -> IndexMatrix:
        return self.decision.scheme.own_problems


@compiled
def _leads(
    scores: Matrix, totals: Matrix, pairs: IndexMatrix, classes: Indices, rivals: Indices
) -> Vector:
    leads = np.empty(len(scores))
    for row in range(len(scores)):
        own, rival = classes[row], rivals[row]
        size, winner = abs(totals[row, own] - totals[row, rival]), 0
        for other in range(pairs.shape[1]):
            size = min(
                size, abs(scores[row, pairs[own, other]]), abs(scores[row, pairs[rival, other]])
            )
            if totals[row, other + 1] > totals[row, winner]:
                winner = other + 1
        leads[row] = size + _TINY if winner == own else -size - _TINY
    return leads


def surface_over(plane: Plane, decision: KernelDecision, n_classes: int) -> Surface:
    """The features that are held still are folded into one, so their number costs nothing.

    A kernel sees them only through each support vector's distance from the plane (RBF), or its
    dot product with the plane's fixed part (polynomial).
    """
    if decision.n_features <= 3:
        return Surface(decision, n_classes, plane.axes, plane.at)
    scaling, support, axes = decision.scaling, decision.support, plane.axes
    vectors = np.delete(dense(scaling.apply(support.points)), axes, axis=1)
    held = np.delete(dense(scaling.apply(plane.at[None]))[0], axes)
    radial = decision.kernel.name == "rbf"
    folded = np.linalg.norm(vectors - held, axis=1) if radial else vectors @ held
    reduced = replace(
        decision,
        scaling=Scaling(np.append(scaling.offset[axes], 0), np.append(scaling.scale[axes], 1)),
        support=replace(
            support,
            points=np.ascontiguousarray(np.column_stack([dense(support.points)[:, axes], folded])),
        ),
    )
    return Surface(reduced, n_classes, [0, 1], np.array([0.0, 0.0, 0.0 if radial else 1.0]))
