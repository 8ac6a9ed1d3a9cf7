"""A model's rows as the API lists them: support vectors, a perceptron's updates, a sample."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, pairwise
from typing import Any, Literal

import numpy as np
from typing_extensions import TypedDict

from separatrix.api.routes.descriptions import MOST_NUMBERS, label_size, problem_classes
from separatrix.core.dataset import Label
from separatrix.core.model import History, Model
from separatrix.core.points import Points, dense, n_entries, sparse
from separatrix.core.support import Support
from separatrix.errors import NoHistory, NoSupportVectors
from separatrix.native.arrays import Indices
from separatrix.serialising import long_list

Role = Literal["on_margin", "inside_margin", "misclassified"]

_ON_MARGIN = 1e-6
_MOST_NUMBERS_IN_A_PAGE = 4_000_000
_MOST_NUMBERS_IN_A_SAMPLE = 200_000


class Entries(TypedDict):
    """The values of a wide row that are not zero, and their features' positions from 0."""

    indices: list[int]
    values: list[float]


class SupportInPair(TypedDict):
    """A support vector's part in one pair of classes, or in one class against the rest."""

    classes: list[Label]
    alpha: float
    score: float
    slack: float
    role: Role


class SupportVector(TypedDict):
    """`index` counts the rows as sent, from 0. With three or more classes `alpha`, `score`,
    `slack` and `role` are null, and `pairs` has them for each pair that the row supports. A model
    of words, or of over 10,000 features, gives `entries` in place of `point`.
    """

    index: int
    point: list[float] | None
    entries: Entries | None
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
    weights: list[float] | None
    entries: Entries | None
    bias: float


class HistoryPage(TypedDict):
    total: int
    items: list[Update]


class Sample(TypedDict):
    """Some of the `total` training rows, kept for drawing. Wide ones are given as `entries`."""

    total: int
    points: list[list[float]] | None
    entries: list[Entries] | None
    labels: list[Label]


def page_items(rows: range, width: int, items: Callable[[slice], object]) -> Any:
    """The list `items(rows)`, cut short where items of `width` numbers would make it too large."""
    return long_list(rows[: max(1, _MOST_NUMBERS_IN_A_PAGE // width)], width, items)


def support_vectors(model: Model, rows: slice) -> SupportVectorPage:
    support = model.support
    if support is None:
        raise NoSupportVectors(
            "Only a trained SVM has support vectors; a perceptron, or a model imported by its "
            "weights, has none. Train with algorithm=svm."
        )
    listed = np.arange(len(support.rows))
    parts = len(support.vectors) // max(1, len(listed)) + 1
    width = _row_size(model, support.points) + parts * (8 + 2 * label_size(model))
    items = page_items(
        range(len(listed))[rows], width, lambda part: _support_vectors(model, support, listed[part])
    )
    return {"total": len(listed), "items": items}


def _support_vectors(model: Model, support: Support, vectors: Indices) -> list[SupportVector]:
    """The items for these positions among the support vectors."""
    order, starts = support.entries_by_vector
    firsts, counts = starts[vectors].astype(np.int64), starts[vectors + 1] - starts[vectors]
    skipped = firsts + counts - counts.cumsum(dtype=np.int64)  # entries of the vectors not listed
    parts = _parts(
        model, support, order[np.repeat(skipped, counts) + np.arange(counts.sum(dtype=int))]
    )
    items = []
    for index, code, count, (point, entries) in zip(
        support.rows[vectors].tolist(),
        support.codes[vectors].tolist(),
        counts.tolist(),
        _as_sent(model, support.points[vectors]),
        strict=True,
    ):
        pairs = list(islice(parts, count))
        only = pairs[0] if pairs and len(model.classes) == 2 else None
        item: SupportVector = {
            "index": index,
            "point": point,
            "entries": entries,
            "label": model.classes[code],
            "alpha": only["alpha"] if only else None,
            "score": only["score"] if only else None,
            "slack": only["slack"] if only else None,
            "role": only["role"] if only else None,
            "pairs": None if only else pairs,
        }
        items.append(item)
    return items


def _parts(model: Model, support: Support, entries: Indices) -> Iterator[SupportInPair]:
    """These entries of the support, each as its vector's part in a problem."""
    columns = support.problems, support.coefficients, support.scores
    names = {at: problem_classes(model, at) for at in set(support.problems[entries].tolist())}
    for problem, coefficient, score in zip(*(c[entries].tolist() for c in columns), strict=True):
        is_positive = coefficient > 0
        shortfall = 1 - score if is_positive else 1 + score
        role: Role = "inside_margin" if (score > 0) == is_positive else "misclassified"
        yield {
            "classes": names[problem],
            "alpha": abs(coefficient),
            "score": score,
            "slack": max(0.0, shortfall),
            "role": "on_margin" if abs(shortfall) <= _ON_MARGIN else role,
        }


def history(model: Model, rows: slice) -> HistoryPage:
    kept = model.history
    if kept is None:
        raise NoHistory("The model kept no history. Train a perceptron with history=true.")
    width = _row_size(model, kept.weights) + 8 + 2 * label_size(model)
    items = page_items(range(len(kept.rows))[rows], width, partial(_updates, model, kept))
    return {"total": len(kept.rows), "items": items}


def _updates(model: Model, kept: History, part: slice) -> list[Update]:
    columns = (c[part].tolist() for c in (kept.problems, kept.epochs, kept.rows, kept.biases))
    names = {at: problem_classes(model, at) for at in set(kept.problems[part].tolist())}
    return [
        Update(
            classes=names[at], epoch=epoch, index=index, weights=weights, entries=entries, bias=bias
        )
        for at, epoch, index, bias, (weights, entries) in zip(
            *columns, _as_sent(model, kept.weights[part]), strict=True
        )
    ]


def sample_rows(model: Model) -> slice:
    """The rows of the sketch that `sample` gives. Sparse ones may take far more room in full."""
    numbers = len(model.sketch.codes) * model.n_features if model.sketch else 0
    return slice(None, None, 1 if _is_wide(model) else max(1, numbers // _MOST_NUMBERS_IN_A_SAMPLE))


def sample(model: Model) -> Sample:
    if model.sketch is None or model.training is None:
        return {"total": 0, "points": [], "entries": None, "labels": []}
    rows = sample_rows(model)
    points, is_wide = model.widen(model.sketch.points[rows]), _is_wide(model)
    return {
        "total": model.training.n_points,
        "points": None if is_wide else dense(points).tolist(),
        "entries": _entries(points) if is_wide else None,
        "labels": [model.classes[code] for code in model.sketch.codes[rows].tolist()],
    }


def _is_wide(model: Model) -> bool:
    """Whether its rows are given by their entries."""
    return model.n_features > MOST_NUMBERS


def _row_size(model: Model, points: Points) -> int:
    """About how many numbers one of these rows takes in a reply."""
    return 2 * n_entries(points) // max(1, len(points)) if _is_wide(model) else model.n_features


def _as_sent(model: Model, points: Points) -> list[tuple[list[float] | None, Entries | None]]:
    """The model's rows by the caller's features: each in full, or as its entries."""
    if _is_wide(model):
        return [(None, entries) for entries in _entries(model.widen(points))]
    return [(row, None) for row in dense(model.widen(points)).tolist()]


def _entries(points: Points) -> list[Entries]:
    values, columns, starts = (array.tolist() for array in sparse(points).arrays)
    return [Entries(indices=columns[a:b], values=values[a:b]) for a, b in pairwise(starts)]
