"""A kernel model's scores and classes over a plane."""

from dataclasses import dataclass, replace

import numpy as np

from separatrix.learning.arrays import Indices, Matrix, Vector
from separatrix.learning.decision import KernelDecision
from separatrix.learning.geometry.view import Plane, finite
from separatrix.learning.scaling import Scaling
from separatrix.learning.voting import class_scores

_SCORES_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Surface:
    decision: KernelDecision
    n_classes: int
    axes: list[int]
    at: Vector

    def scores(self, places: Matrix) -> Vector:
        """For two classes."""
        return np.ascontiguousarray(self._pair_scores(places)[:, 0])

    def classes(self, places: Matrix) -> Indices:
        parts = (self._pair_scores(places[part]) for part in self._parts(len(places)))
        return np.concatenate([self._winners(scores) for scores in parts])

    def lead(self, places: Matrix, classes: Indices, rivals: Indices) -> Vector:
        """Positive where each place has its class of `classes`, and otherwise negative.

        Its size is the score against `rivals`, so it is smooth across most borders of the two.
        """
        first, second = np.minimum(classes, rivals), np.maximum(classes, rivals)
        pairs = first * (2 * self.n_classes - first - 3) // 2 + second - 1
        leads = np.empty(len(places))
        for part in self._parts(len(places)):
            scores = self._pair_scores(places[part])
            sizes = np.abs(scores[np.arange(len(scores)), pairs[part]]) + np.finfo(float).tiny
            leads[part] = np.where(self._winners(scores) == classes[part], sizes, -sizes)
        return leads

    def _parts(self, count: int) -> list[slice]:
        step = max(1, _SCORES_AT_ONCE // len(self.decision.biases))
        return [slice(start, start + step) for start in range(0, count, step)]

    def _winners(self, pair_scores: Matrix) -> Indices:
        return np.asarray(class_scores(pair_scores, self.n_classes).argmax(axis=1))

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
