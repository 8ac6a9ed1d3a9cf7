"""Routes whose body is a few fields of JSON, which FastAPI itself parses."""

import json
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.types import Message

from separatrix.errors import BodyTooLarge, MalformedBody, UnsupportedMediaType

_MOST_BYTES = 4096


class SmallJsonRoute(APIRoute):
    """Checks the body first. FastAPI would parse one of any size on the event loop."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def check_and_handle(request: Request) -> Response:
            content = await _checked_body(request)

            async def receive() -> Message:
                return {"type": "http.request", "body": content}

            return await handle(Request(request.scope, receive))

        return check_and_handle if self.body_field else handle


async def _checked_body(request: Request) -> bytes:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type != "application/json":
        raise UnsupportedMediaType("This route takes JSON. Send 'Content-Type: application/json'.")
    content = b""
    async for chunk in request.stream():
        content += chunk
        if len(content) > _MOST_BYTES:
            raise BodyTooLarge(f"This route takes a body of {_MOST_BYTES:,} bytes at most.")
    try:
        json.loads(content)
    except (ValueError, RecursionError):
        raise MalformedBody("The body is not valid JSON. Send an object.") from None
    return content
