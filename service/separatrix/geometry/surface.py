"""A kernel model's scores and classes over a plane."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separatrix.core.decision import KernelDecision
from separatrix.core.points import Points, SparsePoints, dense, squared_norms
from separatrix.core.progress import Checkpoint
from separatrix.core.scaling import Scaling
from separatrix.geometry.plane import Plane, finite
from separatrix.geometry.votes import Ballot, leads, winners
from separatrix.native.arrays import Indices, Matrix, Vector
from separatrix.native.threads import cores

Samples = NDArray[Any]

_VALUES_IN_CACHE = 1 << 17
_VALUES_AT_ONCE = 1 << 25
_VECTORS_IN_A_GROUP = 1000
FEW_CLASSES = 12
"""With more, scoring every pair on a grid costs more than counting only the votes that matter."""
_LEAST_EXPONENT = -300.0
"""Smaller factors would multiply to subnormal numbers, which are slow."""


@dataclass(frozen=True, eq=False)
class Surface:
    """The model with its features folded into three, so that their number costs nothing.

    A kernel sees a support vector only through two coordinates along the plane, and its distance
    from the plane (RBF) or its dot product with a point of the plane (polynomial).
    """

    decision: KernelDecision
    centre: Vector
    stretch: Matrix
    """A place's folded coordinates are (place − centre) @ stretch, and then a constant."""
    checkpoint: Checkpoint

    @classmethod
    def over(cls, plane: Plane, decision: KernelDecision, checkpoint: Checkpoint) -> "Surface":
        scaling, support = decision.scaling, decision.support
        # Measuring from among the vectors keeps the digits of columns such as timestamps.
        centre = plane.project(support.points[:1])[0]
        anchor = dense(scaling.apply((plane.origin + centre @ plane.directions)[None]))[0]
        vectors, directions = scaling.apply(support.points), plane.directions / scaling.scale
        if decision.kernel.name == "rbf":
            units = _orthonormal(directions)
            folded, stretch = _from_plane(vectors, anchor, units), directions @ units.T
        else:
            folded, stretch = vectors @ np.vstack([directions, anchor]).T, np.eye(2)
        unscaled = Scaling(np.zeros(folded.shape[1]), np.ones(folded.shape[1]))
        support = replace(support, points=np.ascontiguousarray(folded))
        return cls(
            replace(decision, scaling=unscaled, support=support), centre, stretch, checkpoint
        )

    @property
    def n_classes(self) -> int:
        return self.decision.scheme.n_classes

    def sample(self, places: Matrix) -> Samples:
        """Scores for two classes, and otherwise classes."""
        return self.scores(places) if self.n_classes == 2 else self.classes(places)

    def sample_grid(self, xs: Vector, ys: Vector) -> Samples:
        """`sample` at every node, as (ys, xs)."""
        is_upright = (
            not self.stretch[0, 1] and abs(self.stretch[1, 0]) <= 1e-12 * self.stretch[1, 1]
        )
        if self.decision.kernel.name == "rbf" and is_upright and self.n_classes <= FEW_CLASSES:
            step = max(1, 16 * _VALUES_IN_CACHE // (len(self.decision.biases) * len(xs)))
            bands = [self._separably(xs, ys[at : at + step]) for at in range(0, len(ys), step)]
            return np.concatenate(bands).reshape(len(ys), len(xs))
        places = np.empty((len(ys), len(xs), 2))
        places[..., 0], places[..., 1] = xs, ys[:, None]
        return self.sample(places.reshape(-1, 2)).reshape(len(ys), len(xs))

    def scores(self, places: Matrix) -> Vector:
        """A two-class model's score at each place."""
        points = self._folded(places)
        return self._in_parts(
            lambda part: finite(self.decision.scores(points[part]))[:, 0], places, _VALUES_AT_ONCE
        )

    def classes(self, places: Matrix) -> Indices:
        """The class at each place, for a model of three or more."""
        return self._in_parts(
            lambda part: winners(self._ballot, self._values(places[part])), places
        )

    def lead(self, places: Matrix, codes: Indices, rivals: Indices) -> Vector:
        """A function that turns positive where a class takes over from its rival."""

        def of_part(part: slice) -> Vector:
            return leads(self._ballot, self._values(places[part]), codes[part], rivals[part])

        return self._in_parts(of_part, places)

    def _in_parts(
        self, function: Callable[[slice], Samples], places: Matrix, values: int = _VALUES_IN_CACHE
    ) -> Samples:
        step = max(16, values // len(self.decision.support.rows))

        def of_part(start: int) -> Samples:
            self.checkpoint(0)
            return function(slice(start, start + step))

        if len(places) <= step:
            return np.ascontiguousarray(of_part(0))
        return np.concatenate(cores.map(of_part, range(0, len(places), step)))

    def _folded(self, places: Matrix) -> Matrix:
        points = np.full(
            (len(places), self.decision.n_features), self.decision.kernel.name == "poly", float
        )
        points[:, :2] = (places - self.centre) @ self.stretch
        return points

    def _values(self, places: Matrix) -> Any:
        values: Any = self.decision.by_class[0].values(self._folded(places), np.arange(len(places)))
        return finite(values) if self.decision.kernel.name == "poly" else values

    def _separably(self, xs: Vector, ys: Vector) -> Samples:
        """`sample` on a grid, as matrix products.

        exp(−γ(dx² + dy² + rest²)) is a factor for x times a factor for y. So each support vector
        takes an exponential for each line of the grid, not for each node.
        """
        decision, gamma = self.decision, self.decision.kernel.gamma

        def factors(lines: Vector, axis: int, vectors: Matrix) -> Matrix:
            folded = (lines - self.centre[axis]) * self.stretch[axis, axis]
            exponents = -gamma * (folded[:, None] - vectors[:, axis]) ** 2
            values = np.zeros(exponents.shape)
            np.exp(exponents, out=values, where=exponents > _LEAST_EXPONENT)
            return values

        scores = np.zeros((len(decision.biases), len(ys), len(xs)))
        for problems, vectors, weights in self._groups:
            self.checkpoint(0)
            along_x, along_y = factors(xs, 0, vectors), factors(ys, 1, vectors)
            for problem, own in zip(problems, weights.T, strict=True):
                scores[problem] += (along_y * own) @ along_x.T
        by_node = finite(scores.reshape(len(scores), -1).T + decision.biases)
        return by_node[:, 0] if self.n_classes == 2 else decision.scheme.labels(by_node)

    @cached_property
    def _groups(self) -> list[tuple[Indices, Matrix, Matrix]]:
        """Support vectors that share their problems: those problems, the vectors, and each one's
        coefficients times its factor for its distance from the plane.
        """
        support, scheme = self.decision.support, self.decision.scheme
        vectors = dense(support.points)
        nearness = np.exp(-self.decision.kernel.gamma * squared_norms(vectors[:, 2:]))
        weights = dense(support.by_vector(support.coefficients, scheme)) * nearness[:, None]
        codes = support.codes * (scheme.n_problems > 1)  # two classes share their one problem
        groups = []
        for code, problems in enumerate(scheme.own_problems):
            members = np.flatnonzero(codes == code)
            for start in range(0, len(members), _VECTORS_IN_A_GROUP):
                which = members[start : start + _VECTORS_IN_A_GROUP]
                groups.append((problems, vectors[which], weights[which]))
        return groups

    @cached_property
    def _ballot(self) -> Ballot:
        return Ballot.of(self.decision)


def _orthonormal(directions: Matrix) -> Matrix:
    """Two unit vectors that span the directions; zero in place of one that adds nothing."""
    units = np.zeros_like(directions)
    for axis, direction in enumerate(directions):
        new = direction - (units @ direction) @ units
        if (largest := np.abs(new).max()) > 0:
            units[axis] = new / largest / np.linalg.norm(new / largest)
    return units


def _from_plane(vectors: Points, anchor: Vector, units: Matrix) -> Matrix:
    """Each vector's two coordinates along the plane, and its distance from it, if any has one."""
    if isinstance(vectors, SparsePoints):
        along = vectors @ units.T - anchor @ units.T
        squares = squared_norms(vectors) - 2 * (vectors @ anchor) + anchor @ anchor
        squares = np.maximum(squares - squared_norms(along), 0)
    else:
        along = (vectors - anchor) @ units.T
        squares = squared_norms(vectors - anchor - along @ units)
    return np.column_stack([along, np.sqrt(squares)]) if squares.any() else along
