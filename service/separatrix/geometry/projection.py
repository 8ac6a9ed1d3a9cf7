"""The planes that best show a model of many features.

Each axis is a linear function of the features that follows the model's scores on its sample:
exactly for a linear model, and by least squares for a kernel. A place then stands for the mean row
that lies there, by regression. With one score, y is the direction of most remaining variance.

No linear function follows a ring or a chequerboard. So a kernel also offers the plane in which its
gradients mostly lie (Constantine, "Active Subspaces", 2015).
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from separatrix.core.decision import KernelDecision, LinearDecision
from separatrix.core.kernels import basis_of
from separatrix.core.model import Model
from separatrix.core.points import Points, SparsePoints, dense
from separatrix.core.scaling import ColumnStatistics, Scaling
from separatrix.geometry.plane import Plane
from separatrix.native.arrays import Indices, Matrix, Vector

_REGRESSION_STEPS = 12
"""Stopping early keeps a fit of more features than rows from following noise."""
_POWER_STEPS = 8
_GRADIENT_ROWS, _MOST_GRADIENT_FEATURES, _MOST_KERNEL_VALUES = 200, 2000, 4_000_000
_NEGLIGIBLE = 1e-9
_BLUR = 0.02
"""The variance, as a share of the mean, that is added within classes so that none is nil."""


def candidate_planes(model: Model, points: Points, problem_scores: Matrix) -> Iterator[Plane]:
    """Planes that suit the model, given some rows and their scores. The likeliest come first."""
    sample, scheme, decision = _Standardised(points), model.scheme, model.decision
    if scheme.n_problems == 1:
        scores, mixtures = problem_scores, [np.ones((1, 1))]
    else:
        scores = scheme.summed_by_class(problem_scores)
        mixtures = _class_mixtures(scores, scheme.labels(problem_scores))
    for mixture in mixtures:
        if isinstance(decision, LinearDecision):
            weights = decision.weights.T
            readings = (weights if len(mixture) == 1 else scheme.summed_by_class(weights)) @ mixture
        else:
            readings = sample.regress(scores @ mixture)
        yield sample.plane(readings, centre=(scores @ mixture).mean(axis=0) * (len(mixture) == 1))
    if isinstance(decision, KernelDecision) and decision.n_features <= _MOST_GRADIENT_FEATURES:
        count = min(_GRADIENT_ROWS, _MOST_KERNEL_VALUES // len(decision.support.rows) + 1)
        rows = np.arange(0, len(points), len(points) // count + 1)
        readings = sample.steepest(_gradients(decision, points[rows], problem_scores[rows]))
        yield sample.plane(readings, centre=np.zeros(2))


def _gradients(decision: KernelDecision, points: Points, problem_scores: Matrix) -> Matrix:
    """At each row, the slope of the nearest border of its class, to within a constant factor."""
    kernel, support, scheme = decision.kernel, decision.support, decision.scheme
    own = scheme.own_problems[scheme.labels(problem_scores)]
    nearest = np.abs(np.take_along_axis(problem_scores, own, axis=1)).argmin(axis=1)
    factors = np.zeros((len(points), len(support.rows)))
    for row, problem in enumerate(own[range(len(own)), nearest]):
        entries = support.entries(problem)
        factors[row, support.vectors[entries]] = support.coefficients[entries]
    scaled, vectors = decision.scaling.apply(points), decision.scaling.apply(support.points)
    if kernel.name == "rbf" or kernel.degree > 1:
        derived = replace(kernel, degree=max(1, kernel.degree - 1))
        basis = basis_of(derived, vectors, np.arange(len(vectors)))
        factors *= basis.values(scaled, np.arange(len(points)))[:, : len(vectors)]
    gradients = factors @ vectors
    if kernel.name == "rbf":
        gradients -= factors.sum(axis=1, keepdims=True) * dense(scaled)
    return np.nan_to_num(gradients / decision.scaling.scale, posinf=0, neginf=0)


def _class_mixtures(scores: Matrix, labels: Indices) -> list[Matrix]:
    """Two ways to mix the classes' scores into x and y, each (classes, 2): the directions in which
    they vary most, and those that best part the predicted classes (Fisher's discriminants).
    """
    centred = scores - scores.mean(axis=0)
    centred /= np.abs(centred).max() or 1
    # Only the scores' differences decide a label.
    left, sizes, right = np.linalg.svd(centred - centred.mean(axis=1)[:, None], full_matrices=False)
    rank = int(np.count_nonzero(sizes > _NEGLIGIBLE * sizes[0]))
    components, basis = (left * sizes)[:, :rank], right[:rank].T
    mixtures = [basis[:, :2]]
    if rank > 2:
        means = np.zeros((scores.shape[1], rank))
        np.add.at(means, labels, components)
        between = (means / np.bincount(labels, minlength=len(means)).clip(1)[:, None])[labels]
        unit = 1 / np.sqrt(sizes[:rank] ** 2 + _BLUR * np.mean(sizes[:rank] ** 2))
        directions = np.linalg.eigh((between * unit).T @ (between * unit))[1]
        mixtures.append(basis @ (unit[:, None] * directions[:, :-3:-1]))
    return [_upright(mixture) for mixture in mixtures]


def _upright(columns: Matrix) -> Matrix:
    """Make each column's largest value positive, so that no library's choice of sign shows."""
    largest = columns[np.abs(columns).argmax(axis=0), range(columns.shape[1])]
    return np.asarray(columns * np.sign(largest))


class _Standardised:
    """Rows with each column centred and brought to one size, which is never done to sparse rows
    themselves. A rare word or category is measured by its range, or it would dwarf the rest.
    """

    def __init__(self, points: Points) -> None:
        columns = ColumnStatistics(points, np.ones(len(points)))
        size = np.maximum(columns.deviation, (columns.highest - columns.lowest) / 6)
        self._mean, self._size = columns.mean, np.where(size > 1e-200, size, 1.0)
        scaling = Scaling(self._mean, self._size)
        if isinstance(points, SparsePoints):
            scaling = columns.keeping_zeros(scaling)
        self._points = scaling.apply(points)

    def times(self, factors: Matrix) -> Matrix:
        """From (features, n) to (rows, n)."""
        products = self._points @ factors
        return np.asarray(products - products.mean(axis=0))

    def transposed_times(self, values: Matrix) -> Matrix:
        """From (rows, n) to (features, n)."""
        return np.asarray((values - values.mean(axis=0)).T @ self._points).T

    def regress(self, targets: Matrix) -> Matrix:
        """The weights, in the caller's units, that best give each column of `targets`.

        Conjugate gradients need only products, so they take sparse rows as they are.
        """
        direction = residual = self.transposed_times(targets)
        weights, length = np.zeros_like(residual), _squares(residual)
        enough = _NEGLIGIBLE**2 * length
        for _ in range(_REGRESSION_STEPS):
            moved = self.times(direction)
            step = np.where(length > enough, length / _squares(moved), 0)
            weights += step * direction
            residual = residual - step * self.transposed_times(moved)
            before, length = length, _squares(residual)
            direction = residual + np.where(before > enough, length / before, 0) * direction
        return weights / self._size[:, None]

    def steepest(self, gradients: Matrix) -> Matrix:
        """The two readings along which the gradients are largest, in the mean square."""
        standardised = gradients * self._size
        standardised /= np.abs(standardised).max() or 1
        leading = np.linalg.eigh(standardised @ standardised.T)[1][:, :-3:-1]
        return _upright(standardised.T @ leading) / self._size[:, None]

    def plane(self, readings: Matrix, centre: Vector) -> Plane:
        """The plane of up to two `readings`, filled up with the directions of most variance.

        The mean row lies at `centre`. An axis that isn't a model's one score has unit variance.
        """
        wanted = (readings * self._size[:, None]).T
        axes = np.zeros((len(self._mean), 0))
        for axis in wanted:
            axes = self._with_axis(axes, axis[:, None])
        is_score = len(wanted) == 1 and axes.shape[1] == 1
        for _ in range(2 - axes.shape[1]):
            axes = self._with_axis(axes, self._most_variance(axes))
        places = self.times(axes)
        directions = self.transposed_times(places) / len(places)
        if is_score:
            unit = float(self.times(wanted.T).std())
            axes[:, 0], directions[:, 0] = wanted[0], directions[:, 0] / unit
        missing = np.zeros((len(axes), 2 - axes.shape[1]))
        axes, directions = np.hstack([axes, missing]), np.hstack([directions, missing])
        directions = directions.T * self._size
        origin = self._mean - (centre[0] if is_score else 0) * directions[0]
        return Plane("projection", origin, directions, axes / self._size[:, None])

    def _with_axis(self, axes: Matrix, axis: Matrix) -> Matrix:
        """Add what `axis` tells beyond `axes`, at unit variance, if it tells anything."""
        axis = axis / (np.abs(axis).max() or 1)
        new = self._apart_from(axes, self._apart_from(axes, axis))
        deviation = self.times(new).std()
        return np.hstack([axes, new / deviation]) if deviation > _NEGLIGIBLE else axes

    def _apart_from(self, axes: Matrix, axis: Matrix) -> Matrix:
        """`axis`, less what it has in common with `axes` over the rows."""
        return axis - axes @ (self.times(axes).T @ self.times(axis)) / len(self._points)

    def _most_variance(self, axes: Matrix) -> Matrix:
        """By power iteration, on what is left of the rows once `axes` are known."""
        known = self.times(axes) / np.sqrt(len(self._points))
        axis = np.random.default_rng(0).normal(size=(len(axes), 1))
        for _ in range(_POWER_STEPS):
            values = self.times(axis / (np.abs(axis).max() or 1))
            axis = self.transposed_times(values - known @ (known.T @ values))
        return np.asarray(_upright(axis) * (np.abs(axis).max() > _NEGLIGIBLE))


def _squares(columns: Matrix) -> Vector:
    return np.asarray(np.einsum("ij,ij->j", columns, columns))
