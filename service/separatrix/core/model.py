"""A trained classifier. It is immutable, and needs no solver to predict."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from separatrix.core.calibration import Calibration
from separatrix.core.columns import Encoding
from separatrix.core.dataset import Label
from separatrix.core.decision import KernelDecision, LinearDecision, Support
from separatrix.core.reports import PairReport, SearchReport, Training
from separatrix.core.spec import Spec
from separatrix.core.voting import class_scores
from separatrix.errors import InvalidData
from separatrix.native.arrays import Indices, Matrix, Vector

_SCORES_AT_ONCE = 1 << 23


@dataclass(frozen=True, eq=False)
class Sketch:
    """Enough of the training data to draw it: each column's range and mean, and some rows."""

    lowest: Vector
    highest: Vector
    mean: Vector
    points: Matrix
    codes: Indices


@dataclass(frozen=True, eq=False)
class History:
    """A perceptron's state after each update, in the caller's units, pair after pair."""

    pairs: Indices
    epochs: Indices
    """From 1."""
    rows: Indices
    """The row, as sent, that caused the update."""
    weights: Matrix
    biases: Vector


@dataclass(frozen=True, eq=False)
class Prediction:
    codes: Indices
    scores: Vector | Matrix
    """One a row for two classes; otherwise (rows, classes), largest at `codes`."""
    distances: Vector | None
    probabilities: Matrix | None


@dataclass(frozen=True, eq=False)
class Model:
    """Only `classes` and `decision` are known of a model that was imported by its weights."""

    classes: tuple[Label, ...]
    decision: LinearDecision | KernelDecision
    name: str | None = None
    spec: Spec | None = None
    """With every default resolved."""
    feature_names: tuple[str, ...] | None = None
    encoding: Encoding | None = None
    support: Support | None = None
    """For an SVM. A kernel's decision function holds this same object."""
    sketch: Sketch | None = None
    history: History | None = None
    calibration: Calibration | None = None
    training: Training | None = None
    pair_reports: tuple[PairReport, ...] = ()
    search: SearchReport | None = None
    warnings: tuple[str, ...] = ()

    @property
    def n_features(self) -> int:
        return self.decision.n_features

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.classes)), 2))

    def predict(self, points: Matrix) -> Prediction:
        if points.shape[1] != self.n_features:
            raise InvalidData(
                f"The points have {points.shape[1]} features, and the model takes "
                f"{self.n_features}. Send {self.n_features} numbers in each row."
            )
        step = max(1, _SCORES_AT_ONCE // len(self.classes) ** 2)
        if len(points) <= step:
            codes, scores, probabilities = self._classify(points)
        else:
            parts = [self._classify(points[at : at + step]) for at in range(0, len(points), step)]
            codes, scores, probabilities = (
                None if pieces[0] is None else np.concatenate(pieces)
                for pieces in zip(*parts, strict=True)
            )
        if not np.isfinite(scores).all():
            raise InvalidData(
                f"The score of row {np.argwhere(~np.isfinite(scores))[0, 0]} overflows float64. "
                "Send points on the scale of those that the model was trained on."
            )
        distances = scores / self._weight_length if self._weight_length else None
        return Prediction(codes, scores, distances, probabilities)

    def _classify(self, points: Matrix) -> tuple[Any, Any, Any]:
        """Codes, scores and probabilities."""
        pair_scores = self.decision.pair_scores(points)
        if len(self.classes) == 2:
            scores = pair_scores[:, 0]
            codes = (scores > 0).astype(np.int64)
        else:
            scores = class_scores(pair_scores, len(self.classes))
            codes = scores.argmax(axis=1)
        if self.calibration is None:
            return codes, scores, None
        return codes, scores, self.calibration.probabilities(pair_scores, codes)

    @cached_property
    def _weight_length(self) -> float | None:
        """‖w‖, where there is just one w."""
        if len(self.classes) == 2 and isinstance(self.decision, LinearDecision):
            return math.hypot(*self.decision.weights[0])
        return None
