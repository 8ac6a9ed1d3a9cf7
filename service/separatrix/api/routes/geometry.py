"""Routes that show what a model has learnt."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Response

from separatrix.api.dependencies import NamedModel, Served
from separatrix.api.http.queries import OffsetPaging, Parameters
from separatrix.api.http.replies import json_reply, model_json
from separatrix.api.openapi import BINARY
from separatrix.api.routes import listings, weights
from separatrix.geometry.boundary import Boundary, View, boundary
from separatrix.geometry.plot import PlotFormat, plot

router = APIRouter(prefix="/v1/models/{id}", tags=["Geometry"])

_PICTURES = {"svg": "image/svg+xml", "png": "image/png"}
_INERT = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}


class ViewParameters(View, Parameters):
    pass


class PlotParameters(ViewParameters):
    format: PlotFormat = "svg"


@router.get("/boundary", response_model=Boundary)
async def get_boundary(
    stored: NamedModel, view: Annotated[ViewParameters, Query()], services: Served
) -> Response:
    """The decision boundary, the margins and each class's region, clipped to a window."""
    return await asyncio.to_thread(
        lambda: json_reply(boundary(stored.model, view, services.limits))
    )


@router.get("/weights", response_model=weights.PlanePage, responses={409: {}})
async def list_weights(
    stored: NamedModel, asked: Annotated[weights.WeightParameters, Query()]
) -> Response:
    """A linear model's planes: all their weights, or each one's most telling features."""
    return await model_json(stored, lambda model: weights.planes(model, asked.rows, asked.top))


@router.get("/support-vectors", response_model=listings.SupportVectorPage, responses={409: {}})
async def list_support_vectors(
    stored: NamedModel, paging: Annotated[OffsetPaging, Query()]
) -> Response:
    """An SVM's support vectors by row index, with their multipliers and roles."""
    return await model_json(stored, lambda model: listings.support_vectors(model, paging.rows))


@router.get("/history", response_model=listings.HistoryPage, responses={409: {}})
async def get_history(stored: NamedModel, paging: Annotated[OffsetPaging, Query()]) -> Response:
    """The weights after each update, for a perceptron trained with `history`."""
    return await model_json(stored, lambda model: listings.history(model, paging.rows))


@router.get("/sample", response_model=listings.Sample)
async def get_sample(stored: NamedModel) -> Response:
    """The bounded sample of its training rows that a model keeps."""
    return await model_json(stored, listings.sample)


@router.get(
    "/plot",
    response_class=Response,
    responses={200: {"content": dict.fromkeys(_PICTURES.values(), BINARY)}},
)
async def plot_model(
    stored: NamedModel, view: Annotated[PlotParameters, Query()], services: Served
) -> Response:
    """A picture of the regions, the margins, the support vectors and a sample of the rows."""
    picture = await asyncio.to_thread(plot, stored.model, view, view.format, services.limits)
    return Response(picture, headers=_INERT, media_type=_PICTURES[view.format])
