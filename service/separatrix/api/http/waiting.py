"""Wait for a fit only while there is someone to answer."""

import asyncio

from starlette.requests import ClientDisconnect, Request

from separatrix.api.services import services
from separatrix.core.model import Model
from separatrix.errors import ShuttingDown
from separatrix.storage.jobs import Order


async def train_while_wanted(request: Request, order: Order) -> Model:
    """The fit is cancelled if the client leaves, or the server must. The body is already read."""
    fit = asyncio.create_task(services(request).trainer.train(order))
    left = asyncio.ensure_future(request.receive())
    closing = asyncio.create_task(services(request).out_of_grace.wait())
    try:
        await asyncio.wait([fit, left, closing], return_when=asyncio.FIRST_COMPLETED)
        if fit.done():
            return fit.result()
        if left.done():
            raise ClientDisconnect
        raise ShuttingDown(
            "The server is shutting down, and the fit was stopped. Send it again; with `Prefer: "
            "respond-async` it would outlive a restart."
        )
    finally:
        for task in (fit, left, closing):
            task.cancel()
