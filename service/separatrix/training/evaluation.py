"""How well a model does on labelled points. Every figure is defined as in scikit-learn."""

import numpy as np
from pydantic import BaseModel, Field

from separatrix.core.dataset import Dataset, Label
from separatrix.core.model import Model
from separatrix.native.arrays import Indices, Matrix, Vector


class ClassMetrics(BaseModel):
    """A ratio with nothing to divide by is 0."""

    label: Label
    precision: float
    recall: float
    f1: float
    support: int = Field(description="The number of rows that have this label.")


class Evaluation(BaseModel):
    n_points: int
    accuracy: float
    balanced_accuracy: float = Field(description="The mean recall of the labels that were sent.")
    roc_auc: float | None = Field(
        description="For a two-class model, over the rows of those classes if both were sent."
    )
    log_loss: float | None = Field(
        description="For a model with probabilities, over the rows of the classes that it knows."
    )
    classes: list[Label] = Field(description="The model's classes and the unseen labels, sorted.")
    unseen_labels: list[Label] = Field(description="Their rows count as mistakes.")
    confusion_matrix: list[list[int]] = Field(
        description="A row for each true label and a column for each predicted one, in the order "
        "of `classes`."
    )
    per_class: list[ClassMetrics]


def evaluate(model: Model, dataset: Dataset) -> Evaluation:
    """The labels are of the same type as the model's classes."""
    prediction = model.predict(dataset.points)
    unseen = [label for label in dataset.classes if label not in model.classes]
    classes = sorted([*model.classes, *unseen])
    truth = _positions(dataset.classes, classes)[dataset.codes]
    own = _positions(model.classes, classes)
    cells = truth * len(classes) + own[prediction.codes]
    confusion = np.bincount(cells, minlength=len(classes) ** 2).reshape(len(classes), -1)
    per_class = _per_class(classes, confusion)
    recalls = np.array([metrics.recall for metrics in per_class])

    codes = _positions(dataset.classes, list(model.classes))[dataset.codes]
    return Evaluation(
        n_points=len(truth),
        accuracy=confusion.trace() / confusion.sum(),
        balanced_accuracy=recalls[confusion.any(axis=1)].mean(),
        roc_auc=_roc_auc(prediction.scores, codes) if len(own) == 2 else None,
        log_loss=_log_loss(prediction.probabilities, codes),
        classes=classes,
        unseen_labels=unseen,
        confusion_matrix=confusion.tolist(),
        per_class=per_class,
    )


def _positions(labels: tuple[Label, ...], classes: list[Label]) -> Indices:
    """Each label's position in `classes`, or -1."""
    return np.array([classes.index(label) if label in classes else -1 for label in labels])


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


def _roc_auc(scores: Vector, codes: Indices) -> float | None:
    """The chance that a positive row outscores a negative one, with ties counting half."""
    ranks = np.unique(scores, return_inverse=True)[1]
    positives = np.bincount(ranks, codes == 1)
    negatives = np.bincount(ranks, codes == 0)
    if not (positives.any() and negatives.any()):
        return None
    beaten = (negatives.cumsum() - negatives / 2) / negatives.sum()
    return min(float(np.average(beaten, weights=positives)), 1.0)


def _log_loss(probabilities: Matrix | None, codes: Indices) -> float | None:
    known = np.flatnonzero(codes >= 0)
    if probabilities is None or not len(known):
        return None
    return float(-np.log(probabilities[known, codes[known]].clip(np.finfo(float).eps)).mean())
