"""Routes that store nothing, for a frontend to call while its user makes up their mind."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response
from pydantic import Field
from typing_extensions import TypedDict

from separatrix.api.dependencies import OwnWork, Served, Upload
from separatrix.api.http.queries import take_parameters
from separatrix.api.http.replies import json_reply
from separatrix.api.request_schemas import TABLE, training_rows
from separatrix.api.routes import listings
from separatrix.api.routes.descriptions import PreviewModel, details
from separatrix.api.routes.geometry import ViewParameters
from separatrix.api.routes.prediction_json import Predictions, predictions
from separatrix.api.routes.predictions import checked_prediction
from separatrix.core.dataset import Dataset
from separatrix.core.model import Model
from separatrix.core.points import Points
from separatrix.core.spec import Spec
from separatrix.errors import InvalidSetting
from separatrix.geometry.boundary import Boundary, boundary
from separatrix.geometry.scene import check_choice
from separatrix.geometry.view import View
from separatrix.geometry.window import check_ranges
from separatrix.jobs.fits import Fit
from separatrix.jobs.work import Work
from separatrix.readers.reading import describe_columns
from separatrix.readers.request import Columns
from separatrix.storage.jobs import TrainingRequest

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
    services: Served,
    work: OwnWork,
) -> Response:
    """Train a model and describe it with its boundary, without storing it."""
    view = take_parameters(upload.settings, PreviewParameters)
    work.limits.check("max_resolution", view.resolution, "samples along an axis (resolution)")
    check_ranges(view)
    to_predict: Points | None = None

    def inspect(dataset: Dataset, spec: Spec) -> None:
        nonlocal to_predict
        if spec.alias:
            raise InvalidSetting(
                "alias does not apply to a preview, which stores nothing. Leave it out."
            )
        check_choice(view, dataset)
        to_predict = dataset.points if view.predictions else None

    model = await services.trainer.train(work, Fit(TrainingRequest(*upload), inspect))
    return await work.run(_frame, model, view, to_predict, work, cells=view.cells)


@router.post("/v1/columns")
async def list_columns(upload: Annotated[Upload, Depends(TABLE)], work: OwnWork) -> Columns:
    """Describe a table's columns, so that a user can choose the label and the axes."""
    return await work.run(describe_columns, *upload, work.limits)


def _frame(model: Model, view: View, to_predict: Points | None, work: Work) -> Response:
    frame: Preview = {
        "model": {"id": None, "created_at": None, **details(model)},
        "boundary": boundary(model, view, work.limits, work.checkpoint),
        "support_vectors": None,
        "history": listings.history(model, slice(None)) if model.history else None,
        "predictions": None,
    }
    if model.support:
        frame["support_vectors"] = listings.support_vectors(model, slice(_MOST_SUPPORT_VECTORS))
    if to_predict is not None:
        prediction = checked_prediction(model, to_predict, work)
        frame["predictions"] = predictions(model, prediction, None, [])
    return json_reply(frame)
