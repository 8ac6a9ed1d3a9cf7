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
        step = max(1, _SCORES_AT_ONCE // len(self.decision.biases))
        parts = np.split(places, range(step, len(places), step))
        return np.concatenate(
            [class_scores(self._pair_scores(part), self.n_classes).argmax(axis=1) for part in parts]
        )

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
