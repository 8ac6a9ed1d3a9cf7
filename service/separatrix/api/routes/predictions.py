"""Routes that apply a model to rows."""

import asyncio
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Depends, Request, Response
from pydantic import GetPydanticSchema
from starlette.routing import Route
from typing_extensions import TypedDict

from separatrix.api.dependencies import NamedModel, Served, Upload, named_model
from separatrix.api.http.replies import json_reply
from separatrix.api.request_schemas import LABELLED_ROWS, new_rows
from separatrix.api.services import services
from separatrix.core.dataset import Label
from separatrix.core.decision import KernelDecision
from separatrix.core.model import Model, Prediction
from separatrix.core.points import Points
from separatrix.limits import Limits
from separatrix.native.arrays import Matrix, Vector
from separatrix.readers.reading import Body, read_labelled, read_points
from separatrix.serialising import long_array
from separatrix.training.evaluation import Evaluation, evaluate

router = APIRouter(tags=["Predictions"])

# A hop to a thread costs more than a small prediction. These keep the event loop's share of a
# request to a few milliseconds.
_INLINE_BYTES = 256 * 2**10
_INLINE_NANOSECONDS = 3e6
_INLINE_MEDIA_TYPES = ("application/json", "application/x-npy")

_PREDICT = "/v1/models/{id}/predict"
_NEW_ROWS = new_rows()

VectorField = Annotated[Vector, GetPydanticSchema(lambda _, schema: schema(list[float]))]
MatrixField = Annotated[Matrix, GetPydanticSchema(lambda _, schema: schema(list[list[float]]))]


class Predictions(TypedDict):
    """With two classes `scores` is f(x), and a positive one means the second class. With more it
    has a number for each class, and the label is the largest. `distances` are signed, in your
    units, for a two-class linear model. `probabilities` need `probability` at training.
    """

    labels: list[Label]
    scores: VectorField | MatrixField
    distances: VectorField | None
    probabilities: MatrixField | None
    warnings: list[str]


class EvaluationReport(Evaluation):
    warnings: list[str]


@router.post(_PREDICT, response_model=Predictions)
async def predict(
    stored: NamedModel, upload: Annotated[Upload, Depends(_NEW_ROWS)], services: Served
) -> Response:
    """Classify rows."""
    model, limits = stored.model, services.limits
    body, query = upload
    warnings: list[str] = []

    def reply(points: Matrix) -> Response:
        return json_reply(predictions(model, points, limits, warnings))

    def read(limits: Limits) -> Matrix:
        return read_points(body, query, model, limits, warnings.append)

    if not _is_quick_to_read(body):
        return await services.matrices.run(lambda limits: reply(read(limits)))
    points = read(limits)
    return reply(points) if is_cheap(model, len(points)) else await asyncio.to_thread(reply, points)


async def _predict_directly(request: Request) -> Response:
    """Call `predict` with its dependencies. See `app._with_direct_routes`."""
    stored = await named_model(request, request.path_params["id"])
    return await predict(stored, await _NEW_ROWS(request), services(request))


DIRECT = Route(_PREDICT, _predict_directly, methods=["POST"])


@router.post("/v1/models/{id}/evaluate", response_model=EvaluationReport)
async def evaluate_model(
    stored: NamedModel, upload: Annotated[Upload, Depends(LABELLED_ROWS)], services: Served
) -> Response:
    """Compare the model's predictions with known labels."""
    model, (body, query) = stored.model, upload

    def report(limits: Limits) -> Response:
        warnings: list[str] = []
        dataset = read_labelled(body, query, model, limits, warnings.append)
        _check_size(model, len(dataset.points), limits)
        return json_reply(dict(evaluate(model, dataset), warnings=warnings))

    return await services.matrices.run(report)


def _is_quick_to_read(body: Body) -> bool:
    if len(body.content) > _INLINE_BYTES or body.media_type not in _INLINE_MEDIA_TYPES:
        return False
    # Records are read as a table, which loads Polars. A wrong guess here costs only time.
    return b'"records"' not in bytes(body.content[:256])


def is_cheap(model: Model, rows: int) -> bool:
    """Whether predicting so many rows, and writing the reply, may hold up the event loop."""
    classes, decision = len(model.classes), model.decision
    terms = classes**2 / 2
    if isinstance(decision, KernelDecision):
        terms = len(decision.support.rows)
        rows += 20  # a first prediction also prepares the vectors
    row_nanoseconds = terms * (2 + model.n_features / 8) + 50 * classes + 5 * classes**2
    return rows * row_nanoseconds < _INLINE_NANOSECONDS


def checked_prediction(model: Model, points: Points, limits: Limits) -> Prediction:
    _check_size(model, len(points), limits)
    return model.predict(points)


def predictions(model: Model, points: Points, limits: Limits, warnings: list[str]) -> Predictions:
    prediction = checked_prediction(model, points, limits)
    return {
        "labels": long_array(np.array(model.classes, object)[prediction.codes]),
        "scores": long_array(prediction.scores),
        "distances": long_array(prediction.distances),
        "probabilities": long_array(prediction.probabilities),
        "warnings": warnings,
    }


def _check_size(model: Model, rows: int, limits: Limits) -> None:
    classes = len(model.classes)
    limits.check("max_cells", rows * classes * (classes - 1) // 2, "scores (rows × class pairs)")
