"""A trained classifier. It is immutable, and needs no solver to predict."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from separatrix.core.calibration import Calibration, PairSigmoids
from separatrix.core.columns import Encoding, feature_names
from separatrix.core.dataset import Label
from separatrix.core.decision import KernelDecision, LinearDecision
from separatrix.core.evaluation import Validation
from separatrix.core.points import Points, n_entries
from separatrix.core.progress import Checkpoint, unwatched
from separatrix.core.reports import PairReport, SearchReport, Training
from separatrix.core.scheme import Multiclass, Scheme, scheme_of
from separatrix.core.spec import Spec
from separatrix.core.support import SentCells, Support
from separatrix.core.used_features import UsedFeatures
from separatrix.core.words import Vocabulary
from separatrix.errors import InvalidData
from separatrix.native.arrays import Indices, Mask, Matrix, Vector
from separatrix.native.compiled import compiled
from separatrix.native.threads import cores

MOST_REPORTS = 2000
"""A model of more two-class problems keeps only the report on all of them together."""
_SCORES_IN_A_BLOCK = 1 << 19
_SCORES_IN_CACHE = 1 << 16
_PRODUCTS_IN_A_BLOCK = 1 << 30
"""Some tens of milliseconds, so that a prediction can be stopped."""


@dataclass(frozen=True, eq=False)
class Sketch:
    """Enough of the training data to draw it: each column's range and mean, and some rows."""

    lowest: Vector
    highest: Vector
    mean: Vector
    points: Points
    codes: Indices


@dataclass(frozen=True, eq=False)
class History:
    """A perceptron's state after each update, in the caller's units, problem after problem."""

    problems: Indices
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
    ranked: Indices | None = None
    """With `top_k`, each row's best classes, best first. Scores and probabilities are theirs."""


@dataclass(frozen=True, eq=False)
class Model:
    """Only `classes` and `decision` are known of a model that was imported by its weights.

    With `used_features`, the points and weights of every other part are narrowed to those.
    """

    classes: tuple[Label, ...]
    decision: LinearDecision | KernelDecision
    name: str | None = None
    spec: Spec | None = None
    """With every default resolved."""
    feature_names: tuple[str, ...] | None = None
    """None for a model of words, which has too many: see `names_of`."""
    encoding: Encoding | None = None
    vocabularies: tuple[Vocabulary, ...] = ()
    """One for each of `encoding.words_columns`."""
    support: Support | None = None
    """For an SVM. A kernel's decision function holds this same object."""
    cells: SentCells | None = None
    """For an SVM that was trained on a table."""
    sketch: Sketch | None = None
    history: History | None = None
    calibration: Calibration | PairSigmoids | None = None
    training: Training | None = None
    reports: tuple[PairReport, ...] = ()
    """One for each problem, if there are at most `MOST_REPORTS`."""
    search: SearchReport | None = None
    validation: Validation | None = None
    warnings: tuple[str, ...] = ()
    multiclass: Multiclass = "one_vs_one"
    used_features: UsedFeatures | None = None

    @cached_property
    def n_features(self) -> int:
        """Of the caller's points."""
        return (self.used_features or self.decision).n_features

    @cached_property
    def scheme(self) -> Scheme:
        return scheme_of(self.multiclass, len(self.classes))

    @property
    def threshold(self) -> float:
        """With two classes, the score above which the label is the second. Nearly always 0."""
        return self.calibration.threshold if isinstance(self.calibration, Calibration) else 0.0

    @property
    def nbytes(self) -> int:
        """The memory that its arrays take."""
        parts = self.decision, self.support, self.sketch, self.history, self.used_features
        values = (getattr(part, field.name) for part in parts if part for field in fields(part))
        return sum(
            getattr(value, "nbytes", 0) for value in (*values, *self.vocabularies, self.cells)
        )

    def names_of(self, features: Indices) -> list[str]:
        """The names of some of the caller's features. Where several columns are of words, a
        word's name starts with its column's."""
        if self.feature_names or not (self.encoding and self.encoding.columns):
            names = self.feature_names
            return [names[at] if names else f"feature {at}" for at in features.tolist()]
        filled = [name for column in self.encoding.filled_columns for name in feature_names(column)]
        named, start = dict(enumerate(filled)), len(filled)
        for column, vocabulary in zip(self.encoding.words_columns, self.vocabularies, strict=True):
            own = features[(features >= start) & (features < start + len(vocabulary))]
            prefix = f"{column.name}: " if len(self.vocabularies) > 1 else ""
            terms = [prefix + term for term in vocabulary.names(own - start)]
            named |= zip(own.tolist(), terms, strict=True)
            start += len(vocabulary)
        return [named[at] for at in features.tolist()]

    @cached_property
    def nameable(self) -> Mask | None:
        """For a model of words, the features that mean something to a reader: not fragments."""
        if not self.vocabularies:
            return None
        words = np.concatenate([~vocabulary.is_fragment for vocabulary in self.vocabularies])
        return np.append(np.ones(self.n_features - len(words), bool), words)

    def narrow(self, points: Points) -> Points:
        """The caller's points, as `decision` takes them."""
        if points.shape[1] != self.n_features:
            raise InvalidData(
                f"The points have {points.shape[1]} features, and the model takes "
                f"{self.n_features}. Send {self.n_features} numbers in each row."
            )
        return self.used_features.narrow(points) if self.used_features else points

    def widen(self, points: Points) -> Points:
        """Weights or training rows of this model, by the caller's features."""
        return self.used_features.widen(points) if self.used_features else points

    def predict(
        self, points: Points, checkpoint: Checkpoint = unwatched, top_k: int | None = None
    ) -> Prediction:
        """Classify rows in blocks, so that only the result takes memory in proportion to them."""
        points, step = self.narrow(points), self.rows_in_a_block
        if len(points) <= step:
            return self._predict_block(points, 0, top_k)

        first = vars(self._predict_block(points[:1], 0, top_k)).values()
        wholes: list[Any] = [
            None if part is None else np.empty_like(part, shape=(len(points), *part.shape[1:]))
            for part in first
        ]

        def fill(start: int) -> None:
            checkpoint(start / len(points))
            block = self._predict_block(points[start : start + step], start, top_k)
            for whole, part in zip(wholes, vars(block).values(), strict=True):
                if whole is not None:
                    whole[start : start + step] = part

        cores.map(fill, range(0, len(points), step))
        return Prediction(*wholes)

    def _predict_block(self, points: Points, first_row: int, top_k: int | None) -> Prediction:
        problem_scores = self.decision.scores(points)
        if len(self.classes) == 2:
            scores, length = problem_scores.ravel(), self._weight_length
            codes, signed, is_finite = _sides(scores, self.threshold, length or 1.0)
            distances = signed if length else None
        else:
            scores, distances = self.scheme.class_scores(problem_scores), None
            codes, is_finite = scores.argmax(axis=1), bool(np.isfinite(scores).all())
        if not is_finite:
            row = first_row + np.argwhere(~np.isfinite(scores))[0, 0]
            raise InvalidData(
                f"The score of row {row} overflows float64. "
                "Send points on the scale of those that the model was trained on."
            )
        probabilities = None
        if self.calibration:
            probabilities = self.calibration.probabilities(self.scheme, problem_scores, codes)
        if top_k is None:
            return Prediction(codes, scores, distances, probabilities)
        scores = scores if scores.ndim == 2 else np.column_stack([0 - scores, scores])
        merits = scores
        if isinstance(self.calibration, Calibration) and probabilities is not None:
            merits = probabilities * self.calibration.class_weights
        ranked = best_first(merits, min(top_k, len(self.classes)))
        if probabilities is not None:
            probabilities = np.take_along_axis(probabilities, ranked, axis=1)
        scores = np.take_along_axis(scores, ranked, axis=1)
        return Prediction(codes, scores, distances, probabilities, ranked)

    @cached_property
    def rows_in_a_block(self) -> int:
        decision, problems = self.decision, self.scheme.n_problems
        if isinstance(decision, KernelDecision):
            vectors = decision.support.points
            products = n_entries(vectors) + len(vectors) * (20 + len(self.classes))
            return max(
                1, min(_SCORES_IN_A_BLOCK // problems, max(128, _PRODUCTS_IN_A_BLOCK // products))
            )
        # Sparse points are made dense in the columns that have an origin.
        widest = max(problems, int(np.count_nonzero(decision.origin)), 8)
        return max(16, min(_SCORES_IN_A_BLOCK // widest, max(96, _SCORES_IN_CACHE // problems)))

    @cached_property
    def _weight_length(self) -> float | None:
        """‖w‖, where there is just one w."""
        if len(self.classes) == 2 and isinstance(self.decision, LinearDecision):
            weights = self.decision.weights[0]
            largest = np.abs(weights).max()  # squares may overflow or vanish
            return float(largest and largest * np.linalg.norm(weights / largest))
        return None


@compiled
def _sides(scores: Vector, threshold: float, length: float) -> tuple[Indices, Vector, bool]:
    """Each row's class of two, its score over `length`, and whether all the scores are finite."""
    codes, distances, finite = np.empty(len(scores), np.int64), np.empty(len(scores)), 0
    for row in range(len(scores)):
        codes[row], distances[row] = scores[row] > threshold, scores[row] / length
        finite += abs(scores[row]) < np.inf
    return codes, distances, finite == len(scores)


@compiled
def best_first(scores: Matrix, count: int) -> Indices:
    """The columns of each row's `count` largest scores. Of equal scores, the first leads."""
    ranked = np.empty((len(scores), count), np.int64)
    for row in range(len(scores)):
        for code in range(scores.shape[1]):
            place = min(code, count)
            while place and scores[row, ranked[row, place - 1]] < scores[row, code]:
                if place < count:
                    ranked[row, place] = ranked[row, place - 1]
                place -= 1
            if place < count:
                ranked[row, place] = code
    return ranked
