"""Predictions as the API writes them in JSON."""

from functools import partial
from typing import Annotated, Any

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import GetPydanticSchema
from typing_extensions import TypedDict

from separatrix.core.dataset import Label
from separatrix.core.decision import KernelDecision
from separatrix.core.explanation import Explanation, explain
from separatrix.core.model import Model, Prediction
from separatrix.core.points import Points, n_entries
from separatrix.core.progress import Checkpoint
from separatrix.native.arrays import Indices, Matrix, Vector
from separatrix.serialising import long_array, long_list, to_json

_VALUES_IN_A_BLOCK = 1 << 19

VectorField = Annotated[Vector, GetPydanticSchema(lambda _, schema: schema(list[float]))]
MatrixField = Annotated[Matrix, GetPydanticSchema(lambda _, schema: schema(list[list[float]]))]


class RankedClass(TypedDict):
    label: Label
    score: float
    probability: float | None


class Predictions(TypedDict):
    """With two classes `scores` is f(x), and a positive one means the second class. With more it
    has a number for each class, and the label is the largest. `distances` are signed, in your
    units, for a two-class linear model. `probabilities` need `probability` at training. With
    `top_k`, `top` replaces `scores` and `probabilities`. `ids` are the cells of the `id_column`.
    `explanations` and `places` are null unless asked for. A preview has no `model_id`.
    """

    model_id: str | None
    ids: list[Label | None] | None
    labels: list[Label]
    scores: VectorField | MatrixField | None
    distances: VectorField | None
    probabilities: MatrixField | None
    top: list[list[RankedClass]] | None
    explanations: list[Explanation] | None
    places: MatrixField | None
    warnings: list[str]


def predictions(
    model: Model,
    prediction: Prediction,
    model_id: str | None,
    warnings: list[str],
    ids: list[Label | None] | None = None,
    places: Matrix | None = None,
) -> Predictions:
    classes, codes, ranked = model.classes, prediction.codes, prediction.ranked
    return {
        "model_id": model_id,
        "ids": ids and long_list(range(len(ids)), 1, ids.__getitem__),
        "labels": long_list(range(len(codes)), 1, partial(_labels, classes, codes)),
        "scores": long_array(prediction.scores) if ranked is None else None,
        "distances": long_array(prediction.distances),
        "probabilities": long_array(prediction.probabilities) if ranked is None else None,
        "top": None if ranked is None else _top(np.array(classes, object), prediction, ranked),
        "explanations": None,
        "places": long_array(places),
        "warnings": warnings,
    }


def _labels(classes: tuple[Label, ...], codes: Indices, rows: slice) -> list[Label]:
    return [classes[code] for code in codes[rows].tolist()]


def _top(labels: NDArray[Any], prediction: Prediction, ranked: Indices) -> Any:
    probabilities = prediction.probabilities
    if probabilities is None:
        probabilities = np.broadcast_to(np.array(None), ranked.shape)

    def rows(part: slice) -> list[list[RankedClass]]:
        columns = labels[ranked[part]], prediction.scores[part], probabilities[part]
        return [
            [
                {"label": label, "score": score, "probability": probability}
                for label, score, probability in zip(*row, strict=True)
            ]
            for row in zip(*(column.tolist() for column in columns), strict=True)
        ]

    return long_list(range(len(ranked)), 6 * ranked.shape[1], rows)


def explanations(model: Model, points: Points, count: int, checkpoint: Checkpoint) -> Any:
    """Write each row's explanation, block by block: as objects they would take far more room."""
    vectors = len(model.decision.support.rows) if isinstance(model.decision, KernelDecision) else 0
    widest = max(n_entries(points) // len(points), vectors)
    step = max(1, min(model.rows_in_a_block, _VALUES_IN_A_BLOCK // max(widest, 50 * count)))
    blocks = []
    for start in range(0, len(points), step):
        checkpoint(start / len(points))
        blocks.append(to_json(explain(model, points[start : start + step], count))[1:-1])
    return orjson.Fragment(b"[%b]" % b",".join(blocks))
