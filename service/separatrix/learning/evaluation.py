"""How well a model does on labelled points. Every figure is defined as in scikit-learn."""

import numpy as np
from pydantic import BaseModel, Field

from separatrix.errors import InvalidData
from separatrix.learning.arrays import Indices, Mask, Matrix, Vector
from separatrix.learning.dataset import Dataset, Label
from separatrix.learning.model import Model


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
    confusion_matrix: list[list[int | float]] = Field(
        description="A row for each true label and a column for each predicted one, in the order "
        "of `classes`. It holds counts, or sums of `sample_weights`."
    )
    per_class: list[ClassMetrics]


def evaluate(model: Model, dataset: Dataset) -> Evaluation:
    _refuse_other_label_type(model.classes[0], dataset.classes[0])
    prediction = model.predict(dataset.points)
    unseen = [label for label in dataset.classes if label not in model.classes]
    classes = sorted([*model.classes, *unseen])
    truth = _positions(dataset.classes, classes)[dataset.codes]
    own = _positions(model.classes, classes)
    confusion = _confusion(truth, own[prediction.codes], dataset.weights, len(classes))
    per_class = _per_class(classes, confusion, np.bincount(truth, minlength=len(classes)))
    recalls = np.array([metrics.recall for metrics in per_class])

    codes = _positions(dataset.classes, list(model.classes))[dataset.codes]
    weights = np.where(codes < 0, 0.0, 1.0 if dataset.weights is None else dataset.weights)
    return Evaluation(
        n_points=len(truth),
        accuracy=confusion.trace() / confusion.sum(),
        balanced_accuracy=recalls[confusion.any(axis=1)].mean(),
        roc_auc=_roc_auc(prediction.scores, codes == 1, weights) if len(own) == 2 else None,
        log_loss=_log_loss(prediction.probabilities, codes, weights),
        classes=classes,
        unseen_labels=unseen,
        confusion_matrix=confusion.tolist(),
        per_class=per_class,
    )


def _refuse_other_label_type(known: Label, sent: Label) -> None:
    """No label of another type could match, so the score would be a misleading zero."""
    kinds = {str: "strings", bool: "booleans"}
    expected, found = (kinds.get(type(label), "numbers") for label in (known, sent))
    if expected != found:
        raise InvalidData(
            f"The labels are {found}, and the model's classes are {expected}. "
            "Send the labels as they were sent for training."
        )


def _positions(labels: tuple[Label, ...], classes: list[Label]) -> Indices:
    """Each label's position in `classes`, or -1."""
    return np.array([classes.index(label) if label in classes else -1 for label in labels])


def _confusion(truth: Indices, predicted: Indices, weights: Vector | None, size: int) -> Matrix:
    cells: Vector = np.bincount(truth * size + predicted, weights, size * size)  # type: ignore[assignment]
    return cells.reshape(size, size)


def _per_class(classes: list[Label], confusion: Matrix, counts: Indices) -> list[ClassMetrics]:
    rights, actuals, predictions = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    return [
        ClassMetrics(
            label=label,
            precision=right and right / predicted,
            recall=right and right / actual,
            f1=right and 2 * right / (actual + predicted),
            support=count,
        )
        for label, right, actual, predicted, count in zip(
            classes, rights, actuals, predictions, counts.tolist(), strict=True
        )
    ]


def _roc_auc(scores: Vector, positive: Mask, weights: Vector) -> float | None:
    """The chance that a positive row outscores a negative one, with ties counting half."""
    ranks = np.unique(scores, return_inverse=True)[1]
    positives = np.bincount(ranks, weights * positive)
    negatives = np.bincount(ranks, weights * ~positive)
    if not (positives.any() and negatives.any()):
        return None
    beaten = (negatives.cumsum() - negatives / 2) / negatives.sum()
    return min(float(np.average(beaten, weights=positives)), 1.0)


def _log_loss(probabilities: Matrix | None, codes: Indices, weights: Vector) -> float | None:
    if probabilities is None or not weights.any():
        return None
    of_truth = probabilities[np.arange(len(codes)), codes]
    return float(np.average(-np.log(of_truth.clip(np.finfo(float).eps)), weights=weights))
