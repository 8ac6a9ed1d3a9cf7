"""A model's rows as the API lists them: support vectors, a perceptron's updates, a sample."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

from numpy.typing import NDArray
from typing_extensions import TypedDict

from separatrix.core.dataset import Label
from separatrix.core.model import Model
from separatrix.core.points import dense
from separatrix.errors import NoHistory, NoSupportVectors
from separatrix.serialising import long_list

Role = Literal["on_margin", "inside_margin", "misclassified"]

_ON_MARGIN = 1e-6


class SupportInPair(TypedDict):
    """A support vector's part in one pair of classes."""

    classes: list[Label]
    alpha: float
    score: float
    slack: float
    role: Role


class SupportVector(TypedDict):
    """`index` counts the rows as sent, from 0. With three or more classes `alpha`, `score`,
    `slack` and `role` are null, and `pairs` has them for each pair that the row supports.
    """

    index: int
    point: list[float]
    label: Label
    alpha: float | None
    score: float | None
    slack: float | None
    role: Role | None
    pairs: list[SupportInPair] | None


class SupportVectorPage(TypedDict):
    total: int
    items: list[SupportVector]


class Update(TypedDict):
    """The weights of the pair `classes` after the row `index` updated them. Epochs count from 1."""

    classes: list[Label]
    epoch: int
    index: int
    weights: list[float]
    bias: float


class HistoryPage(TypedDict):
    total: int
    items: list[Update]


class Sample(TypedDict):
    """Some of the `total` training rows, kept for drawing."""

    total: int
    points: list[list[float]]
    labels: list[Label]


def support_vectors(model: Model, rows: slice) -> SupportVectorPage:
    support = model.support
    if support is None:
        raise NoSupportVectors(
            "Only a trained SVM has support vectors; a perceptron, or a model imported by its "
            "weights, has none. Train with algorithm=svm."
        )
    alphas = dense(support.by_vector(abs(support.coefficients), model.scheme))
    scores = dense(support.by_vector(support.scores, model.scheme))
    columns = support.rows, dense(model.widen(support.points)), support.codes, alphas, scores
    width = model.n_features + 10 * len(model.classes)
    items = _items(columns, rows, width, partial(_support_vector, model.classes))
    return {"total": len(support.rows), "items": items}


def _items(
    columns: Sequence[NDArray[Any]], rows: slice, width: int, item: Callable[..., object]
) -> Any:
    """`item` gets a row's value in each column, and gives about `width` values."""

    def items(part: slice) -> list[object]:
        return list(map(item, *(column[part].tolist() for column in columns)))

    return long_list(range(len(columns[0]))[rows], width, items)


def _support_vector(
    classes: tuple[Label, ...],
    index: int,
    point: list[float],
    code: int,
    alphas: list[float],
    scores: list[float],
) -> SupportVector:
    only = _part(classes, code, 0, alphas[0], scores[0]) if len(classes) == 2 else None
    parts = (
        _part(classes, code, at, alpha, scores[at]) for at, alpha in enumerate(alphas) if alpha
    )
    return {
        "index": index,
        "point": point,
        "label": classes[code],
        "alpha": only["alpha"] if only else None,
        "score": only["score"] if only else None,
        "slack": only["slack"] if only else None,
        "role": only["role"] if only else None,
        "pairs": None if only else list(parts),
    }


def _part(
    classes: tuple[Label, ...], code: int, other: int, alpha: float, score: float
) -> SupportInPair:
    """`other` counts the classes apart from the vector's own."""
    is_second = other < code
    pair = [classes[other], classes[code]] if is_second else [classes[code], classes[other + 1]]
    shortfall = 1 - score if is_second else 1 + score
    role: Role = "misclassified" if (score > 0) != is_second else "inside_margin"
    if abs(shortfall) <= _ON_MARGIN:
        role = "on_margin"
    slack = max(0.0, shortfall)
    return {"classes": pair, "alpha": alpha, "score": score, "slack": slack, "role": role}


def history(model: Model, rows: slice) -> HistoryPage:
    kept = model.history
    if kept is None:
        raise NoHistory("The model kept no history. Train a perceptron with history=true.")
    pairs = [
        [model.classes[code] for code in model.scheme.classes_of(at)]
        for at in range(model.scheme.n_problems)
    ]
    columns = kept.problems, kept.epochs, kept.rows, kept.weights, kept.biases

    def update(pair: int, epoch: int, index: int, weights: list[float], bias: float) -> Update:
        return Update(classes=pairs[pair], epoch=epoch, index=index, weights=weights, bias=bias)

    return {"total": len(kept.rows), "items": _items(columns, rows, model.n_features + 10, update)}


def sample(model: Model) -> Sample:
    if model.sketch is None or model.training is None:
        return {"total": 0, "points": [], "labels": []}
    labels = [model.classes[code] for code in model.sketch.codes.tolist()]
    points = dense(model.widen(model.sketch.points)).tolist()
    return {"total": model.training.n_points, "points": points, "labels": labels}
