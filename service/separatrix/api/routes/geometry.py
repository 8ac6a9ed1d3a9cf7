"""Routes that show what a model has learnt."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from separatrix.api.dependencies import NamedModel, OwnWork
from separatrix.api.http.queries import OffsetPaging, Parameters
from separatrix.api.http.replies import json_reply, model_json
from separatrix.api.openapi import BINARY
from separatrix.api.routes import listings, weights
from separatrix.geometry.boundary import Boundary, boundary
from separatrix.geometry.scene import scene_of
from separatrix.geometry.view import PlaneChoice, View

router = APIRouter(prefix="/v1/models/{id}", tags=["Geometry"])

_CELLS_A_SAMPLE = 8
_PICTURES = {"svg": "image/svg+xml", "png": "image/png"}
_INERT = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}


class ViewParameters(View, Parameters):
    @property
    def cells(self) -> int:
        """About how many values it takes to work out the view."""
        return _CELLS_A_SAMPLE * self.resolution**2


class SampleParameters(PlaneChoice, Parameters):
    pass


class PlotParameters(ViewParameters):
    format: Literal["svg", "png"] = "svg"


@router.get("/boundary", response_model=Boundary)
async def get_boundary(
    stored: NamedModel, view: Annotated[ViewParameters, Query()], work: OwnWork
) -> Response:
    """The decision boundary, the margins and each class's region, clipped to a window."""
    return await work.run(
        lambda: json_reply(boundary(stored.model, view, work.limits, work.checkpoint)),
        cells=view.cells,
    )


@router.get("/weights", response_model=weights.PlanePage, responses={409: {}})
async def list_weights(
    stored: NamedModel, asked: Annotated[weights.WeightParameters, Query()], work: OwnWork
) -> Response:
    """A linear model's planes: all their weights, or each one's most telling features."""
    return await model_json(
        work, stored, lambda model: weights.planes(model, asked.rows, asked.top)
    )


@router.get("/support-vectors", response_model=listings.SupportVectorPage, responses={409: {}})
async def list_support_vectors(
    stored: NamedModel, asked: Annotated[listings.SupportParameters, Query()], work: OwnWork
) -> Response:
    """An SVM's support vectors, with their multipliers and roles, by row index or by slack."""
    choice = asked.rows, asked.role, asked.order == "slack"
    return await model_json(work, stored, lambda model: listings.support_vectors(model, *choice))


@router.get("/history", response_model=listings.HistoryPage, responses={409: {}})
async def get_history(
    stored: NamedModel, paging: Annotated[OffsetPaging, Query()], work: OwnWork
) -> Response:
    """The weights after each update, for a perceptron trained with `history`."""
    return await model_json(work, stored, lambda model: listings.history(model, paging.rows))


@router.get("/sample", response_model=listings.Sample)
async def get_sample(
    stored: NamedModel, choice: Annotated[SampleParameters, Query()], work: OwnWork
) -> Response:
    """The bounded sample of its training rows that a model keeps, placed in a view."""
    return await work.run(
        lambda: json_reply(listings.sample(scene_of(stored.model, choice, work.checkpoint)))
    )


@router.get(
    "/plot",
    response_class=Response,
    responses={200: {"content": dict.fromkeys(_PICTURES.values(), BINARY)}},
)
async def plot_model(
    stored: NamedModel, view: Annotated[PlotParameters, Query()], work: OwnWork
) -> Response:
    """A picture of the regions, the margins, the support vectors and a sample of the rows."""

    def draw() -> bytes:
        from separatrix.geometry.plot import plot  # matplotlib is slow to load, and seldom needed

        return plot(stored.model, view, view.format, work.limits, work.checkpoint)

    picture = await work.run(draw, cells=view.cells)
    return Response(picture, headers=_INERT, media_type=_PICTURES[view.format])
