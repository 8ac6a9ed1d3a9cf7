"""JSON replies."""

import asyncio
from collections.abc import Callable, Mapping

from starlette.responses import Response

from separatrix.storage.summary import to_json


def json_reply(
    value: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(to_json(value), status, headers, "application/json")


async def json_reply_from(work: Callable[[], object]) -> Response:
    """Do the work, and write its JSON, off the event loop."""
    return await asyncio.to_thread(lambda: json_reply(work()))
