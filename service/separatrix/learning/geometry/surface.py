"""A kernel model's scores and classes over a plane."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separatrix.learning.arrays import Indices, Matrix, Vector
from separatrix.learning.decision import KernelDecision
from separatrix.learning.geometry.separable import grid_scores
from separatrix.learning.geometry.view import Plane, finite
from separatrix.learning.scaling import Scaling
from separatrix.learning.voting import class_scores

Samples = NDArray[Any]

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
        for part in self._parts(len(ys), len(xs)):
            scores = finite(
                grid_scores(self.decision, self._pairs, self.axes, self.at, xs, ys[part])
            )
            bands.append(scores[:, 0] if self.n_classes == 2 else self._winners(scores))
        return np.concatenate(bands).reshape(len(ys), len(xs))

    def scores(self, places: Matrix) -> Vector:
        """For two classes."""
        return np.ascontiguousarray(self._pair_scores(places)[:, 0])

    def above(self, level: int, places: Matrix) -> Indices:
        return (self.scores(places) > level).astype(np.int64)

    def classes(self, places: Matrix) -> Indices:
        parts = (self._pair_scores(places[part]) for part in self._parts(len(places)))
        return np.concatenate([self._winners(scores) for scores in parts])

    def lead(self, places: Matrix, classes: Indices, rivals: Indices) -> Vector:
        """Positive where each place has its class of `classes`, and otherwise negative.

        Any border of `classes` and `rivals` lies where a score of theirs, or the difference of
        their totals, is zero. The least of those is the size, which is then smooth across it.
        """
        leads = np.empty(len(places))
        for part in self._parts(len(places)):
            scores, own, rival = self._pair_scores(places[part]), classes[part], rivals[part]
            totals, rows = class_scores(scores, self.n_classes), np.arange(len(scores))
            theirs = scores[rows, np.concatenate([self._pairs[:, own], self._pairs[:, rival]])]
            sizes = np.abs([*theirs, totals[rows, own] - totals[rows, rival]]).min(axis=0) + _TINY
            leads[part] = np.where(totals.argmax(axis=1) == own, sizes, -sizes)
        return leads

    @cached_property
    def _pairs(self) -> Indices:
        """(classes − 1, classes): the pairs that each class is in, in order."""
        members = np.column_stack(np.triu_indices(self.n_classes, 1)).ravel()
        return np.argsort(members, kind="stable").reshape(self.n_classes, -1).T // 2

    def _winners(self, pair_scores: Matrix) -> Indices:
        return np.asarray(class_scores(pair_scores, self.n_classes).argmax(axis=1))

    def _parts(self, count: int, places_each: int = 1) -> list[slice]:
        step = max(1, _SCORES_AT_ONCE // (len(self.decision.biases) * places_each))
        return [slice(start, start + step) for start in range(0, count, step)]

    def _pair_scores(self, places: Matrix) -> Matrix:
        points = np.empty((len(places), len(self.at)))
        for feature, value in enumerate(self.at):
            points[:, feature] = (
                places[:, self.axes.index(feature)] if feature in self.axes else value
            )
        return finite(self.decision.pair_scores(points))


def surface_over(plane: Plane, decision: KernelDecision, n_classes: int) -> Surface:
    """The features that are held still are folded into one, so their number costs nothing.

    A kernel sees them only through each support vector's distance from the plane (RBF), or its
    dot product with the plane's fixed part (polynomial).
    """
    if decision.n_features <= 3:
        return Surface(decision, n_classes, plane.axes, plane.at)
    scaling, support, axes = decision.scaling, decision.support, plane.axes
    vectors = np.delete(scaling.apply(support.points), axes, axis=1)
    held = np.delete(scaling.apply(plane.at[None])[0], axes)
    radial = decision.kernel.name == "rbf"
    folded = np.linalg.norm(vectors - held, axis=1) if radial else vectors @ held
    reduced = replace(
        decision,
        scaling=Scaling(np.append(scaling.offset[axes], 0), np.append(scaling.scale[axes], 1)),
        support=replace(
            support, points=np.ascontiguousarray(np.column_stack([support.points[:, axes], folded]))
        ),
    )
    return Surface(reduced, n_classes, [0, 1], np.array([0.0, 0.0, 0.0 if radial else 1.0]))
