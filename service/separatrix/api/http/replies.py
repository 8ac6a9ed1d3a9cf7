"""JSON replies, and where the work of a reply is done."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from starlette.responses import Response, StreamingResponse

from separatrix.core.model import Model
from separatrix.jobs.work import Work
from separatrix.serialising import JsonText
from separatrix.storage.models import StoredModel

Value = TypeVar("Value")

_MOST_VALUES_WRITTEN_AHEAD = 500_000
_SMALL_MODEL_BYTES = 64 * 2**10  # writing all of it out takes a millisecond or two


def json_reply(
    value: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    """Reply with JSON. A long text is written as the client takes it, and never held whole."""
    text = JsonText(value)
    if text.unwritten_values > _MOST_VALUES_WRITTEN_AHEAD:
        return StreamingResponse(text.pieces(), status, headers, "application/json")
    return Response(text.whole(), status, headers, "application/json")


async def write_out(
    work: Work, stored: StoredModel, write: Callable[[Model], Value], cells: int = 0
) -> Value:
    """`write(model)`, on a thread unless the model is so small that the hop would cost as much."""
    if stored.size < _SMALL_MODEL_BYTES and not stored.model.used_features:
        return write(stored.model)
    return await work.run(write, stored.model, cells=cells)


async def model_json(
    work: Work, stored: StoredModel, describe: Callable[[Model], object]
) -> Response:
    """A reply with the JSON of `describe(model)`."""
    return await write_out(work, stored, lambda model: json_reply(describe(model)))
