"""Routes that apply a model to rows."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Depends, Request, Response
from numpy.typing import NDArray
from pydantic import Field, GetPydanticSchema
from starlette.routing import Route
from typing_extensions import TypedDict

from separatrix.api.dependencies import NamedModel, OwnWork, Upload, named_model
from separatrix.api.http.queries import Parameters, take_parameters
from separatrix.api.http.replies import json_reply
from separatrix.api.request_schemas import LABELLED_ROWS, new_rows
from separatrix.api.services import work
from separatrix.core.dataset import Label
from separatrix.core.decision import KernelDecision
from separatrix.core.model import Model, Prediction
from separatrix.core.points import Points
from separatrix.jobs.work import Work
from separatrix.native.arrays import Indices, Matrix, Vector
from separatrix.readers.reading import Body, read_labelled, read_points
from separatrix.serialising import long_array, long_list
from separatrix.training.evaluation import Evaluation, evaluate

router = APIRouter(tags=["Predictions"])

# A hop to a thread costs more than a small prediction. These keep the event loop's share of a
# request to a few milliseconds.
_INLINE_BYTES = 256 * 2**10
_INLINE_NANOSECONDS = 3e6
_INLINE_MEDIA_TYPES = ("application/json", "application/x-npy")

_PREDICT = "/v1/models/{id}/predict"

VectorField = Annotated[Vector, GetPydanticSchema(lambda _, schema: schema(list[float]))]
MatrixField = Annotated[Matrix, GetPydanticSchema(lambda _, schema: schema(list[list[float]]))]


class PredictionParameters(Parameters):
    top_k: int | None = Field(
        None, ge=1, description="Give each row's best classes as `top`, in place of all its scores."
    )


class RankedClass(TypedDict):
    label: Label
    score: float
    probability: float | None


class Predictions(TypedDict):
    """With two classes `scores` is f(x), and a positive one means the second class. With more it
    has a number for each class, and the label is the largest. `distances` are signed, in your
    units, for a two-class linear model. `probabilities` need `probability` at training. With
    `top_k`, `top` replaces `scores` and `probabilities`. A preview has no `model_id`.
    """

    model_id: str | None
    labels: list[Label]
    scores: VectorField | MatrixField | None
    distances: VectorField | None
    probabilities: MatrixField | None
    top: list[list[RankedClass]] | None
    warnings: list[str]


class EvaluationReport(Evaluation):
    model_id: str
    warnings: list[str]


_NEW_ROWS = new_rows(PredictionParameters)


@router.post(_PREDICT, response_model=Predictions)
async def predict(
    stored: NamedModel, upload: Annotated[Upload, Depends(_NEW_ROWS)], work: OwnWork
) -> Response:
    """Classify rows."""
    model, (body, query) = stored.model, upload
    top_k = take_parameters(query, PredictionParameters).top_k if query else None

    def read() -> tuple[Points, list[str]]:
        warnings: list[str] = []
        return read_points(body, query, model, work.limits, warnings.append), warnings

    def reply(points: Points, warnings: list[str]) -> Response:
        prediction = checked_prediction(model, points, work, top_k)
        return json_reply(predictions(model, prediction, stored.id, warnings))

    if not _is_quick_to_read(body):
        return await work.run(lambda: reply(*read()))
    points, warnings = read()
    if is_cheap(model, len(points), top_k):
        return reply(points, warnings)
    return await work.run(reply, points, warnings)


async def _predict_directly(request: Request) -> Response:
    """Call `predict` with its dependencies. See `app._with_direct_routes`."""
    stored = await named_model(request, request.path_params["id"])
    return await predict(stored, await _NEW_ROWS(request), work(request))


DIRECT = Route(_PREDICT, _predict_directly, methods=["POST"])


@router.post("/v1/models/{id}/evaluate", response_model=EvaluationReport)
async def evaluate_model(
    stored: NamedModel, upload: Annotated[Upload, Depends(LABELLED_ROWS)], work: OwnWork
) -> Response:
    """Compare the model's predictions with known labels."""
    model, (body, query) = stored.model, upload

    def report() -> Response:
        warnings: list[str] = []
        dataset = read_labelled(body, query, model, work.limits, warnings.append)
        work.limits.check_cells(len(dataset.points) * len(model.classes), "scores (rows × classes)")
        evaluation = evaluate(model, dataset)
        return json_reply(dict(evaluation, model_id=stored.id, warnings=warnings))

    return await work.run(report)


def _is_quick_to_read(body: Body) -> bool:
    if len(body.content) > _INLINE_BYTES or body.media_type not in _INLINE_MEDIA_TYPES:
        return False
    # Records are read as a table, which loads Polars. A wrong guess here costs only time.
    return b'"records"' not in bytes(body.content[:256])


def is_cheap(model: Model, rows: int, top_k: int | None = None) -> bool:
    """Whether predicting so many rows, and writing the reply, may hold up the event loop."""
    classes, decision, problems = len(model.classes), model.decision, model.scheme.n_problems
    terms = problems
    if isinstance(decision, KernelDecision):
        terms = len(decision.support.rows)
        rows += 20  # a first prediction also prepares the vectors
    writing = 50 * classes + 500 * min(top_k or 0, classes)
    row_nanoseconds = terms * (2 + model.n_features / 8) + 10 * problems + writing
    return rows * row_nanoseconds < _INLINE_NANOSECONDS


def checked_prediction(
    model: Model, points: Points, work: Work, top_k: int | None = None
) -> Prediction:
    """Predict, unless the result alone would be past the limit. The work is done in blocks."""
    columns = min(top_k or len(model.classes), len(model.classes))
    work.limits.check_cells(
        len(points) * columns, "scores to give (rows × classes, or rows × top_k)"
    )
    return model.predict(points, work.checkpoint, top_k)


def predictions(
    model: Model, prediction: Prediction, model_id: str | None, warnings: list[str]
) -> Predictions:
    labels, ranked = np.array(model.classes, object), prediction.ranked
    return {
        "model_id": model_id,
        "labels": long_array(labels[prediction.codes]),
        "scores": long_array(prediction.scores) if ranked is None else None,
        "distances": long_array(prediction.distances),
        "probabilities": long_array(prediction.probabilities) if ranked is None else None,
        "top": None if ranked is None else _top(labels, prediction, ranked),
        "warnings": warnings,
    }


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
