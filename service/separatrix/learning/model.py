"""A trained classifier. It is immutable, and needs no solver to predict."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from separatrix.errors import InvalidData
from separatrix.learning.arrays import Indices, Matrix, Vector
from separatrix.learning.calibration import Calibration
from separatrix.learning.columns import Encoding
from separatrix.learning.dataset import Label
from separatrix.learning.decision import KernelDecision, LinearDecision, Support
from separatrix.learning.reports import PairReport, SearchReport, Training
from separatrix.learning.spec import Spec
from separatrix.learning.voting import class_scores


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
        pair_scores = self.decision.pair_scores(points)
        if len(self.classes) == 2:
            scores = pair_scores[:, 0]
            codes = (scores > 0).astype(np.int64)
        else:
            scores = class_scores(pair_scores, len(self.classes))
            codes = scores.argmax(axis=1)
        distances = None
        if len(self.classes) == 2 and isinstance(self.decision, LinearDecision):
            length = np.linalg.norm(self.decision.weights)
            distances = scores / length if length else None
        calibration = self.calibration
        probabilities = calibration.probabilities(pair_scores, codes) if calibration else None
        return Prediction(codes, scores, distances, probabilities)
