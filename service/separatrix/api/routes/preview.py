"""Routes that store nothing, for a frontend to call while its user makes up their mind."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from pydantic import Field
from typing_extensions import TypedDict

from separatrix.api.dependencies import Served, Upload
from separatrix.api.http.queries import take_parameters
from separatrix.api.http.replies import json_reply
from separatrix.api.http.waiting import train_while_wanted
from separatrix.api.request_schemas import TABLE, training_rows
from separatrix.api.routes import listings
from separatrix.api.routes.descriptions import PreviewModel, details
from separatrix.api.routes.geometry import ViewParameters
from separatrix.api.routes.predictions import Predictions, checked_prediction, predictions
from separatrix.core.model import Model
from separatrix.geometry.boundary import Boundary, View, boundary
from separatrix.limits import Limits
from separatrix.readers.reading import describe_columns, read_training
from separatrix.readers.request import Columns
from separatrix.storage.jobs import Order

router = APIRouter(tags=["Training"])

_MOST_SUPPORT_VECTORS = 10_000


class PreviewParameters(ViewParameters):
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


@router.post("/v1/preview", response_model=Preview)
async def preview_model(
    upload: Annotated[Upload, Depends(training_rows(PreviewParameters))],
    request: Request,
    services: Served,
) -> Response:
    """Train a model and describe it with its boundary, without storing it."""
    view, order = take_parameters(upload.settings, PreviewParameters), Order(*upload)
    services.limits.check("max_resolution", view.resolution, "samples along an axis (resolution)")
    model = await train_while_wanted(request, order)
    to_predict = order if view.predictions else None
    return await services.matrices.run(partial(_frame, model, view, to_predict))


@router.post("/v1/columns")
async def list_columns(upload: Annotated[Upload, Depends(TABLE)], services: Served) -> Columns:
    """Describe a table's columns, so that a user can choose the label and the axes."""
    return await services.matrices.run(partial(describe_columns, *upload))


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
        prediction = checked_prediction(model, dataset.points, limits)
        frame["predictions"] = predictions(model, prediction, None, [])
    return json_reply(frame)
