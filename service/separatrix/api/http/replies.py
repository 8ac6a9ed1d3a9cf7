"""JSON replies, and where the work of a reply is done."""

import asyncio
from collections.abc import Callable, Mapping
from typing import TypeVar

from starlette.responses import Response

from separatrix.core.model import Model
from separatrix.serialising import to_json
from separatrix.storage.models import StoredModel

Value = TypeVar("Value")

_SMALL_MODEL_BYTES = 64 * 2**10  # writing all of it out takes a millisecond or two


def json_reply(
    value: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(to_json(value), status, headers, "application/json")


async def write_out(stored: StoredModel, write: Callable[[Model], Value]) -> Value:
    """`write(model)`, on a thread unless the model is so small that the hop would cost as much."""
    if stored.size < _SMALL_MODEL_BYTES:
        return write(stored.model)
    return await asyncio.to_thread(write, stored.model)


async def model_json(stored: StoredModel, describe: Callable[[Model], object]) -> Response:
    """A reply with the JSON of `describe(model)`."""
    return await write_out(stored, lambda model: json_reply(describe(model)))
