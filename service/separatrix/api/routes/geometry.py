"""Routes that show what a model has learnt."""

import asyncio
from collections.abc import Callable

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from separatrix.api import declarations as declare
from separatrix.api.http.queries import OffsetPaging, read_query
from separatrix.api.http.replies import json_reply, write_out
from separatrix.api.routes import listings
from separatrix.api.services import find_model, services
from separatrix.core.model import Model
from separatrix.geometry.boundary import Boundary, View, boundary
from separatrix.geometry.plot import PlotFormat, plot

router = APIRouter(tags=["Geometry"])

_PICTURES = {"svg": "image/svg+xml", "png": "image/png"}
_INERT = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}


class _Picture(View):
    format: PlotFormat = "svg"


@router.get(
    "/v1/models/{id}/boundary",
    **declare.operation(
        {200: declare.reply("Geometry to draw.", Boundary)},
        [*declare.STORED, 422],
        parameters=declare.query(View),
    ),
)
async def get_boundary(request: Request) -> Response:
    """The decision boundary, the margins and each class's region, clipped to a window."""
    model, view = (await find_model(request)).model, read_query(request, View)
    limits = services(request).limits
    return await asyncio.to_thread(lambda: json_reply(boundary(model, view, limits)))


@router.get(
    "/v1/models/{id}/support-vectors",
    **declare.operation(
        {200: declare.reply("A page of them, by row index.", listings.SupportVectorPage)},
        [*declare.STORED, 409, 422],
        parameters=declare.query(OffsetPaging),
    ),
)
async def list_support_vectors(request: Request) -> Response:
    """An SVM's support vectors, with their multipliers and roles."""
    return await _page(request, listings.support_vectors)


@router.get(
    "/v1/models/{id}/history",
    **declare.operation(
        {200: declare.reply("A page of updates, in order.", listings.HistoryPage)},
        [*declare.STORED, 409, 422],
        parameters=declare.query(OffsetPaging),
    ),
)
async def get_history(request: Request) -> Response:
    """The weights after each update, for a perceptron trained with `history`."""
    return await _page(request, listings.history)


@router.get(
    "/v1/models/{id}/sample",
    **declare.operation({200: declare.reply("Rows to draw.", listings.Sample)}, declare.STORED),
)
async def get_sample(request: Request) -> Response:
    """The bounded sample of its training rows that a model keeps."""
    stored = await find_model(request)
    return await write_out(stored, lambda model: json_reply(listings.sample(model)))


@router.get(
    "/v1/models/{id}/plot",
    **declare.operation(
        {
            200: {
                "description": "A picture.",
                "content": {media: {"schema": declare.BINARY} for media in _PICTURES.values()},
            }
        },
        [*declare.STORED, 422],
        parameters=declare.query(_Picture),
    ),
)
async def plot_model(request: Request) -> Response:
    """A picture of the regions, the margins, the support vectors and a sample of the rows."""
    model, view = (await find_model(request)).model, read_query(request, _Picture)
    picture = await asyncio.to_thread(plot, model, view, view.format, services(request).limits)
    return Response(picture, headers=_INERT, media_type=_PICTURES[view.format])


async def _page(request: Request, listing: Callable[[Model, slice], object]) -> Response:
    stored, paging = await find_model(request), read_query(request, OffsetPaging)
    return await write_out(stored, lambda model: json_reply(listing(model, paging.rows)))
