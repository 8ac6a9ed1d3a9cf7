"""Compare predictions with known labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from separatrix.core.dataset import Dataset, Label
from separatrix.core.evaluation import ClassMetrics, CurvePoint, Evaluation
from separatrix.core.model import Model, Prediction
from separatrix.core.progress import Checkpoint, unwatched
from separatrix.native.arrays import Indices, Matrix, Vector

_CURVE_POINTS = 200


def evaluate(model: Model, dataset: Dataset, checkpoint: Checkpoint = unwatched) -> Evaluation:
    """Predict the rows and judge the result. Their labels have the type of the model's classes."""
    return compare(
        model.predict(dataset.points, checkpoint), model.classes, dataset.codes, dataset.classes
    )


def compare(
    prediction: Prediction, known: Sequence[Label], codes: Indices, labels: Sequence[Label]
) -> Evaluation:
    """Judge a prediction among the `known` classes, for rows whose `codes` point into `labels`."""
    positions = _positions(labels, known)
    unseen = [label for label, position in zip(labels, positions, strict=True) if position < 0]
    classes = sorted([*known, *unseen])
    truth, predicted = _positions(labels, classes)[codes], _positions(known, classes)
    cells = truth * len(classes) + predicted[prediction.codes]
    confusion = np.bincount(cells, minlength=len(classes) ** 2).reshape(len(classes), -1)
    sizes = confusion.sum(axis=1)
    ranking = Ranking.of(prediction.scores, positions[codes]) if len(known) == 2 else None
    return Evaluation(
        n_points=len(truth),
        accuracy=confusion.trace() / len(truth),
        baseline_accuracy=sizes.max() / len(truth),
        balanced_accuracy=np.mean(confusion.diagonal()[sizes > 0] / sizes[sizes > 0]),
        roc_auc=ranking.roc_auc() if ranking else None,
        average_precision=ranking.average_precision() if ranking else None,
        log_loss=_log_loss(prediction.probabilities, positions[codes]),
        classes=classes,
        unseen_labels=unseen,
        per_class=_per_class(classes, confusion),
        curve=ranking.curve() if ranking else None,
        confusion_matrix=confusion.tolist(),
    )


class Ranking(NamedTuple):
    """For each distinct score, from the highest, the rows of each class that reach it."""

    thresholds: Vector
    positives: Vector
    negatives: Vector

    @classmethod
    def of(cls, scores: Vector, codes: Indices, weights: Vector | None = None) -> "Ranking | None":
        """Rank the rows of classes 0 and 1. None if either has no rows."""
        known = np.flatnonzero(codes >= 0)
        order = known[np.argsort(-scores[known])]
        ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
        counts = np.ones(len(order)) if weights is None else weights[order]
        positives, negatives = (np.cumsum(counts * (codes[order] == code))[ends] for code in (1, 0))
        if not (positives.any() and negatives.any()):
            return None
        return cls(scores[order[ends]], positives, negatives)

    @property
    def recalls(self) -> Vector:
        return np.asarray(self.positives / self.positives[-1])

    @property
    def false_positive_rates(self) -> Vector:
        return np.asarray(self.negatives / self.negatives[-1])

    @property
    def precisions(self) -> Vector:
        return self.positives / (self.positives + self.negatives)

    def roc_auc(self) -> float:
        """The chance that a positive row outscores a negative one, with ties counting half."""
        heights = self.recalls - np.diff(self.recalls, prepend=0) / 2
        return min(float(np.diff(self.false_positive_rates, prepend=0) @ heights), 1.0)

    def placements(self, scores: Vector, codes: Indices) -> Vector:
        """For each of the ranked rows, the share of the other class that is on its right side."""
        places = np.searchsorted(-self.thresholds, -scores)
        above = np.stack([self.recalls, self.false_positive_rates])
        above -= np.diff(above, prepend=0) / 2
        return np.asarray(np.where(codes == 1, 1 - above[1, places], above[0, places]))

    def average_precision(self) -> float:
        return min(float(np.diff(self.recalls, prepend=0) @ self.precisions), 1.0)

    def curve(self) -> list[CurvePoint]:
        """Points spaced evenly along the ROC curve, so that a rare class gets half of them."""
        table = np.stack(
            [self.thresholds, self.precisions, self.recalls, self.false_positive_rates], axis=1
        )
        if len(table) > _CURVE_POINTS:
            way = self.recalls + self.false_positive_rates
            table = table[np.unique(way.searchsorted(np.linspace(way[0], 2, _CURVE_POINTS)))]
        return [
            CurvePoint(
                threshold=score, precision=precision, recall=recall, false_positive_rate=rate
            )
            for score, precision, recall, rate in table.tolist()
        ]


def _positions(labels: Sequence[Label], classes: Sequence[Label]) -> Indices:
    """Each label's position in `classes`, or -1."""
    places = {label: place for place, label in enumerate(classes)}
    return np.array([places.get(label, -1) for label in labels])


def _per_class(classes: list[Label], confusion: Indices) -> list[ClassMetrics]:
    rights, actuals, predictions = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    return [
        ClassMetrics(
            label=label,
            precision=right and right / predicted,
            recall=right and right / actual,
            f1=right and 2 * right / (actual + predicted),
            support=actual,
        )
        for label, right, actual, predicted in zip(
            classes, rights, actuals, predictions, strict=True
        )
    ]


def _log_loss(probabilities: Matrix | None, codes: Indices) -> float | None:
    known = np.flatnonzero(codes >= 0)
    if probabilities is None or not len(known):
        return None
    return float(-np.log(probabilities[known, codes[known]].clip(np.finfo(float).eps)).mean())
