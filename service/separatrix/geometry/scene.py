"""A model as one view shows it: the plane, the rows placed on it, and how true the picture is."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from separatrix.core.dataset import Dataset
from separatrix.core.decision import KernelDecision, LinearDecision
from separatrix.core.model import Model
from separatrix.core.points import Points, sparse, stacked
from separatrix.core.progress import Checkpoint, unwatched
from separatrix.geometry.class_pair import class_pair, codes_named
from separatrix.geometry.plane import Plane
from separatrix.geometry.projection import candidate_planes
from separatrix.geometry.surface import Surface
from separatrix.geometry.view import PlaneChoice, chosen_axes, held_at
from separatrix.native.arrays import Indices, Mask, Matrix

_ENOUGH_ROWS = 200
"""A smaller sample is filled up with support vectors before a plane is fitted to it."""
_FEW_MISPLACED = 0.02
_MOST_MADE_UP = 20
_SCORES_AT_ONCE = 1 << 21

_best_planes: WeakKeyDictionary[Model, Plane] = WeakKeyDictionary()
_sample_labels: WeakKeyDictionary[Model, Indices] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Scene:
    model: Model
    """Of two classes, if the view chose a pair."""
    plane: Plane
    checkpoint: Checkpoint = unwatched

    @cached_property
    def places(self) -> Matrix:
        """Where each row of the model's sample lies on the plane."""
        sketch = self.model.sketch
        return self.plane.project(sketch.points) if sketch else np.empty((0, 2))

    @cached_property
    def predicted(self) -> Indices:
        """The class that the model gives each row of its sample."""
        if not (sketch := self.model.sketch):
            return np.empty(0, np.int64)
        if self.model not in _sample_labels:
            _sample_labels[self.model] = self.predict(sketch.points)
        return _sample_labels[self.model]

    @cached_property
    def fidelity(self) -> float | None:
        """The share of the sample that lies in the region of its predicted class."""
        if self.plane.kind == "plane":
            return 1.0
        return float(np.mean(~self.misplaced_rows)) if len(self.places) else None

    @cached_property
    def misplaced_rows(self) -> Mask:
        """Which rows of the sample lie outside the region of their predicted class."""
        if self.plane.kind == "plane":
            return np.zeros(len(self.places), bool)
        return self.misplaced(self.places, self.predicted)

    @property
    def is_exact(self) -> bool:
        """Whether x is the score of a two-class linear model, so that no row can be misplaced."""
        decision = self.model.decision
        if self.plane.kind != "projection" or not isinstance(decision, LinearDecision):
            return False
        return len(decision.weights) == 1 and bool(decision.weights.any())

    def supports(self) -> Mask:
        """Which rows of the sample are support vectors. Equal rows are flagged as often as they
        are one.
        """
        sketch, support = self.model.sketch, self.model.support
        flags = np.zeros(len(self.places), bool)
        if sketch and support:
            unmatched = Counter(_keys(support.points, support.codes))
            for row, key in enumerate(_keys(sketch.points, sketch.codes)):
                flags[row] = unmatched[key] > 0
                unmatched[key] -= 1
        return flags

    @cached_property
    def surface(self) -> Surface:
        assert isinstance(self.model.decision, KernelDecision)
        return Surface.over(self.plane, self.model.decision, self.checkpoint)

    def predict(self, points: Points) -> Indices:
        """Classify training rows, which the model holds narrowed."""
        return self.model.predict(self.model.widen(points), self.checkpoint).codes

    def misplaced(self, places: Matrix, predicted: Indices) -> Mask:
        """Which places lie in the region of another class than the predicted one."""
        decision = self.model.decision
        if not len(places) or self.plane.kind == "plane":
            return np.zeros(len(places), bool)
        if isinstance(decision, KernelDecision):
            drawn = self.surface.sample(places)
        else:
            terms = self.plane.linear_terms(decision, places[0])
            flat = LinearDecision(places[0], terms[:, :2].copy(), terms[:, 2].copy())
            model = Model(self.model.classes, flat, multiclass=self.model.multiclass)
            found = model.predict(places, self.checkpoint)
            drawn = found.scores if len(model.classes) == 2 else found.codes
        return np.asarray(
            (drawn > self.model.threshold if len(self.model.classes) == 2 else drawn) != predicted
        )


@np.errstate(all="ignore")  # an overflow is refused by name where it matters
def scene_of(model: Model, choice: PlaneChoice, checkpoint: Checkpoint = unwatched) -> Scene:
    """A slice if the caller chose features; otherwise the plane that best shows the model."""
    if choice.classes is not None:
        model = class_pair(model, choice.classes)
    if model.n_features <= 2 or choice.axes is not None or choice.at:
        axes = chosen_axes(model, choice.axes)
        return Scene(model, Plane.along(axes, held_at(model, axes, choice.at)), checkpoint)
    if model not in _best_planes:
        _best_planes[model] = _best_plane(model, checkpoint)
    return Scene(model, _best_planes[model], checkpoint)


def check_choice(choice: PlaneChoice, dataset: Dataset) -> None:
    """Refuse, before any training, a choice that no model of these rows could show."""
    if choice.classes is not None:
        codes_named(choice.classes, dataset.classes)
    if choice.axes is None and not choice.at:
        return
    dataset = dataset.narrowed()
    nothing = np.zeros(dataset.points.shape[1])
    blank = Model(
        dataset.classes,
        LinearDecision(nothing, nothing[None], np.zeros(1)),
        feature_names=dataset.feature_names,
        encoding=dataset.encoding,
        vocabularies=dataset.vocabularies,
        used_features=dataset.used_features,
    )
    held_at(blank, chosen_axes(blank, choice.axes), choice.at)


def _keys(points: Points, codes: Indices) -> Iterator[tuple[int, bytes]]:
    """Something that equal rows of one class share, and no others."""
    values, columns, starts = sparse(points).arrays
    spans = pairwise(starts.tolist())
    rows = (values[a:b].tobytes() + columns[a:b].tobytes() for a, b in spans)
    return zip(codes.tolist(), rows, strict=True)


def _best_plane(model: Model, checkpoint: Checkpoint) -> Plane:
    points = _typical_rows(model)
    stride = len(points) * model.scheme.n_problems // _SCORES_AT_ONCE + 1
    points = points[np.arange(0, len(points), stride)]
    checkpoint(0)
    scores = model.decision.scores(points)
    labels, tried = model.scheme.labels(scores - model.threshold), []
    for plane in candidate_planes(model, points, scores):
        misplaced = Scene(model, plane, checkpoint).misplaced(plane.project(points), labels).mean()
        tried.append((misplaced, plane))
        if misplaced <= _FEW_MISPLACED:
            break
    return min(tried, key=lambda trial: trial[0])[1]


def _typical_rows(model: Model) -> Points:
    """The model's sample, and its support vectors if that is small. Bare weights have neither."""
    blocks = [model.sketch.points] if model.sketch else []
    count = sum(map(len, blocks))
    is_whole = model.training and count == model.training.n_points
    if model.support and count < _ENOUGH_ROWS and not is_whole:
        vectors = model.support.points
        blocks.append(vectors[:: len(vectors) // _ENOUGH_ROWS + 1])
    if sum(map(len, blocks)) > 1:
        return stacked(blocks)
    assert isinstance(model.decision, LinearDecision)
    return _around_planes(model.decision)


def _around_planes(decision: LinearDecision) -> Matrix:
    """Made-up rows: where scores are −2 and 2, nearest to the origin and a little to the side."""
    weights, intercepts = decision.weights[:_MOST_MADE_UP], decision.intercepts[:_MOST_MADE_UP]
    steps = np.nan_to_num(
        weights / np.square(weights).sum(axis=1, keepdims=True), posinf=0, neginf=0
    )
    rows = np.vstack([steps * (score - intercepts[:, None]) for score in (-2, 2)])
    aside = np.roll(steps[0], 1) * np.where(np.arange(len(steps[0])) % 2, 1, -1)
    return np.asarray(decision.origin + np.vstack([rows - aside, rows + aside]))
