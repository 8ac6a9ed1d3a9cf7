"""Routes that store nothing, for a frontend to call while its user makes up their mind."""

from functools import partial

from fastapi import APIRouter
from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response
from typing_extensions import TypedDict

from separatrix.api import declarations as declare
from separatrix.api.http.bodies import read_body
from separatrix.api.http.queries import Query, take_from
from separatrix.api.http.replies import json_reply
from separatrix.api.http.waiting import train_while_wanted
from separatrix.api.request_schemas import TRAINING_BODY, TRAINING_QUERY
from separatrix.api.routes import listings
from separatrix.api.routes.descriptions import PreviewModel, details
from separatrix.api.routes.predictions import Predictions, predictions
from separatrix.api.services import services
from separatrix.core.model import Model
from separatrix.geometry.boundary import Boundary, View, boundary
from separatrix.limits import Limits
from separatrix.readers.options import ReadingOptions
from separatrix.readers.reading import describe_columns, read_training
from separatrix.readers.request import Columns
from separatrix.storage.jobs import Order

router = APIRouter(tags=["Training"])

_MOST_SUPPORT_VECTORS = 10_000
_TABLE_OPTIONS = ("header", "delimiter", "charset", "text_columns")


class _Extras(Query):
    predictions: bool = Field(False, description="Also predict the training points.")


class Preview(TypedDict):
    """A frontend's whole frame. `support_vectors` lists 10,000 at most, and is null for a
    perceptron; `history` and `predictions` are null unless they were asked for.
    """

    model: PreviewModel
    boundary: Boundary
    support_vectors: listings.SupportVectorPage | None
    history: listings.HistoryPage | None
    predictions: Predictions | None


@router.post(
    "/v1/preview",
    **declare.operation(
        {200: declare.reply("The model and its geometry.", Preview)},
        [*declare.BODY, 503],
        parameters=[*declare.query(View, _Extras), *TRAINING_QUERY],
        body=TRAINING_BODY,
    ),
)
async def preview_model(request: Request) -> Response:
    """Train a model and describe it with its boundary, without storing it."""
    order = Order(*await read_body(request))
    view, extras = take_from(order.query, View), take_from(order.query, _Extras)
    model = await train_while_wanted(request, order)
    to_predict = order if extras.predictions else None
    return await services(request).matrices.run(partial(_frame, model, view, to_predict))


@router.post(
    "/v1/columns",
    **declare.operation(
        {200: declare.reply("The table's columns.", Columns)},
        declare.BODY,
        parameters=declare.query(ReadingOptions, only=_TABLE_OPTIONS),
        body=declare.file_body(["csv"]),
    ),
)
async def list_columns(request: Request) -> Response:
    """Describe a table's columns, so that a user can choose the label and the axes."""
    body, query = await read_body(request)
    return json_reply(await services(request).matrices.run(partial(describe_columns, body, query)))


def _frame(model: Model, view: View, to_predict: Order | None, limits: Limits) -> Response:
    frame: Preview = {
        "model": {"id": None, "created_at": None, **details(model)},
        "boundary": boundary(model, view, limits),
        "support_vectors": None,
        "history": listings.history(model, slice(None)) if model.history else None,
        "predictions": None,
    }
    if model.support:
        frame["support_vectors"] = listings.support_vectors(model, slice(_MOST_SUPPORT_VECTORS))
    if to_predict:
        dataset, _ = read_training(to_predict.body, to_predict.query, limits)
        frame["predictions"] = predictions(model, dataset.points, limits, [])
    return json_reply(frame)
