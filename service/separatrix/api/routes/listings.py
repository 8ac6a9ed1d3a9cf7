"""A model's rows as the API lists them: support vectors, a perceptron's updates, a sample."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from typing_extensions import TypedDict

from separatrix.api.http.queries import OffsetPaging
from separatrix.api.routes.descriptions import MOST_NUMBERS, label_size, problem_classes
from separatrix.core.dataset import Label, features_between
from separatrix.core.model import History, Model
from separatrix.core.points import Points, SparsePoints, dense, n_entries, sparse
from separatrix.core.support import Support
from separatrix.errors import NoHistory, NoSupportVectors
from separatrix.geometry.scene import Scene
from separatrix.native.arrays import Indices, Vector
from separatrix.serialising import long_list

Role = Literal["on_margin", "inside_margin", "misclassified"]

_ON_MARGIN = 1e-6
_MOST_NUMBERS_IN_A_PAGE = 4_000_000
_MOST_NUMBERS_IN_A_SAMPLE = 500_000


class Entries(TypedDict):
    """The values of a wide row that are not zero, and their features' positions from 0."""

    indices: list[int]
    values: list[float]


class SupportParameters(OffsetPaging):
    role: Role | None = Field(
        None, description="Only these. Among several classes, a vector's role is its worst one."
    )
    order: Literal["index", "slack"] = Field(
        "index", description="`slack` gives the largest first, which is where wrong labels lie."
    )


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
    of words, or of over 10,000 features, gives `entries` in place of `point`. A table's row has
    its `cells` as they were sent, and its `id` if there was an `id_column`.
    """

    index: int
    id: Label | None
    cells: dict[str, Label | None] | None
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
    """Some of the `total` training rows, kept for drawing. Wide ones are given as `entries`.

    `places` has each row's [x, y] in the view, `predicted` its class by the model, and `support`
    whether it is a support vector.
    """

    total: int
    points: list[list[float]] | None
    entries: list[Entries] | None
    labels: list[Label]
    places: list[list[float]]
    predicted: list[Label]
    support: list[bool]


def page_items(rows: range, width: int, items: Callable[[slice], object]) -> Any:
    """The list `items(rows)`, cut short where items of `width` numbers would make it too large."""
    return long_list(rows[: max(1, _MOST_NUMBERS_IN_A_PAGE // width)], width, items)


def support_vectors(
    model: Model, rows: slice, role: Role | None = None, by_slack: bool = False
) -> SupportVectorPage:
    support = model.support
    if support is None:
        raise NoSupportVectors(
            "Only a trained SVM has support vectors; a perceptron, or a model imported by its "
            "weights, has none. Train with algorithm=svm."
        )
    listed = np.arange(len(support.rows))
    parts = len(support.vectors) // max(1, len(listed)) + 1
    if role or by_slack:
        order, starts = support.entries_by_vector
        margins = (np.sign(support.coefficients) * support.scores)[order]
        worst = order[np.lexsort((margins, support.vectors[order]))[starts[:-1]]]
        slacks, roles = _slacks_and_roles(support, worst)
        listed = np.argsort(-slacks, kind="stable") if by_slack else listed
        listed = listed[roles[listed] == role] if role else listed
    width = _row_size(model, support.points) + parts * (8 + 2 * label_size(model))
    width += model.cells.nbytes // (16 * len(support.rows)) if model.cells else 0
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
    ids = model.cells.ids if model.cells else None
    for vector, cells, index, code, count, (point, entries) in zip(
        vectors.tolist(),
        _cells(model, support, vectors),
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
            "id": ids[vector] if ids else None,
            "cells": cells,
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
    values = [*(column[entries] for column in columns), *_slacks_and_roles(support, entries)]
    for problem, coefficient, score, slack, role in zip(*(v.tolist() for v in values), strict=True):
        yield {
            "classes": names[problem],
            "alpha": abs(coefficient),
            "score": score,
            "slack": slack,
            "role": role,
        }


def _slacks_and_roles(support: Support, entries: Indices) -> tuple[Vector, NDArray[np.str_]]:
    is_positive, scores = support.coefficients[entries] > 0, support.scores[entries]
    shortfalls = np.where(is_positive, 1 - scores, 1 + scores)
    roles = np.where((scores > 0) == is_positive, "inside_margin", "misclassified")
    roles[np.abs(shortfalls) <= _ON_MARGIN] = "on_margin"
    return np.maximum(shortfalls, 0), roles


def _cells(model: Model, support: Support, vectors: Indices) -> list[dict[str, Any] | None]:
    """Those vectors' cells, in the table's order. Numbers come back from their points."""
    if not (model.cells and model.encoding):
        return [None] * len(vectors)
    encoding, points, listed = model.encoding, support.points[vectors], vectors.tolist()
    cells = {name: [sent[at] for at in listed] for name, sent in model.cells.columns.items()}
    if isinstance(points, SparsePoints):
        points = dense(
            features_between(points, 0, points.width - sum(map(len, model.vocabularies)))
        )
    for column, span in zip(encoding.columns, encoding.spans, strict=True):
        if column.kind == "number" and column.name not in cells:
            cells[column.name] = points[:, span.start].tolist()
    columns = sorted((*encoding.columns, *encoding.ignored_columns), key=lambda each: each.position)
    names = [column.name for column in columns if column.name in cells]
    return [{name: cells[name][row] for name in names} for row in range(len(listed))]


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


def sample(scene: Scene) -> Sample:
    model, sketch = scene.model, scene.model.sketch
    points = model.widen(sketch.points) if sketch else np.empty((0, model.n_features))
    labels, is_wide = np.array(model.classes, object), _is_wide(model)
    # Sparse rows may take far more room in full.
    is_wide |= len(points) * model.n_features > _MOST_NUMBERS_IN_A_SAMPLE
    return {
        "total": model.training.n_points if model.training else 0,
        "points": None if is_wide else dense(points).tolist(),
        "entries": _entries(points) if is_wide else None,
        "labels": labels[sketch.codes].tolist() if sketch else [],
        "places": scene.places.tolist(),
        "predicted": labels[scene.predicted].tolist(),
        "support": scene.supports().tolist(),
    }


def _is_wide(model: Model) -> bool:
    """Whether its rows are given by their entries."""
    return bool(model.vocabularies) or model.n_features > MOST_NUMBERS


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
