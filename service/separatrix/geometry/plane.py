"""A plane in a model's feature space: the way from points to places on it, and back."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from separatrix.core.decision import LinearDecision
from separatrix.core.points import Points, SparsePoints
from separatrix.errors import InvalidSetting
from separatrix.native.arrays import Matrix, Vector

ViewKind = Literal["plane", "slice", "projection"]


@dataclass(frozen=True, eq=False)
class Plane:
    """A place (x, y) stands for the point `origin` + (x, y) @ `directions`."""

    kind: ViewKind
    origin: Vector
    directions: Matrix
    """(2, features). The second is zero where y stands for nothing."""
    readings: Matrix
    """(features, 2): a point's place is (point − origin) @ readings."""
    axes: tuple[int, ...] = ()
    """The features along x and y, unless this is a projection."""

    @classmethod
    def along(cls, axes: list[int], at: Vector) -> "Plane":
        """The plane of one or two features, with the others held at `at`."""
        origin, directions = at.copy(), np.zeros((2, len(at)))
        origin[axes], directions[range(len(axes)), axes] = 0, 1
        kind: ViewKind = "slice" if len(at) > 2 else "plane"
        return cls(kind, origin, directions, directions.T.copy(), tuple(axes))

    @property
    def has_height(self) -> bool:
        return bool(self.directions[1].any())

    def project(self, points: Points) -> Matrix:
        """Each point's place."""
        if isinstance(points, SparsePoints):
            return np.asarray(points @ self.readings - self.origin @ self.readings)
        return (points - self.origin) @ self.readings

    def linear_terms(self, decision: LinearDecision, place: Vector) -> Matrix:
        """(problems, 3): each problem's weights along x and y, and its score at `place`."""
        scores = decision.scores((self.origin + place @ self.directions)[None])[0]
        return finite(np.column_stack([decision.weights @ self.directions.T, scores]))


def finite(scores: Matrix) -> Matrix:
    """Refuse scores that have overflowed."""
    if not np.isfinite(scores).all():
        raise InvalidSetting(
            "The model's scores overflow in this view. Bring x_min, x_max, y_min, y_max and at "
            "nearer to the training points."
        )
    return scores
