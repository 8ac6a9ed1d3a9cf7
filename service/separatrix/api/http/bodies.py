"""From a request to its body and its settings."""

import asyncio
from collections.abc import Callable
from io import BytesIO

import numpy as np
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from separatrix.api.http.multipart import Form
from separatrix.api.http.queries import single_values
from separatrix.api.http.uploads import SMALL_BODY_BYTES
from separatrix.api.services import services
from separatrix.errors import BodyTooLarge, UnsupportedMediaType, UploadStalled
from separatrix.readers.media import Body, Content


async def read_body(request: Request) -> tuple[Body, dict[str, str]]:
    """The body, or the `file` of a form; and the query, with the form's other fields."""
    content_type = header(request, b"content-type")
    settings = request.query_params.multi_items() if request.scope["query_string"] else []
    if content_type and content_type.lower().startswith("multipart/form-data"):
        form = Form(content_type)
        await _pour(request, form.write)
        body, fields = form.finish()
        return body, single_values(settings + fields)
    read = _read_array if content_type == "application/x-npy" else read_bytes
    return Body(await read(request), content_type), single_values(settings)


async def read_bytes(request: Request) -> bytes:
    """The raw body, within the size limit and the budget for large bodies."""
    if 0 < _declared_size(request) <= SMALL_BODY_BYTES:
        chunks: list[bytes] = []
        await _pour(request, chunks.append)
        return b"".join(chunks)  # most bodies come whole, and then this copies nothing
    buffer = BytesIO()
    await _pour(request, buffer.write)
    return buffer.getvalue()


async def _read_array(request: Request) -> Content:
    """NumPy asks the system for huge pages, which a large body fills several times faster."""
    if not _declared_size(request):
        return await read_bytes(request)
    await _make_room(request, _declared_size(request), is_whole=True)
    content = free = np.empty(_declared_size(request), np.uint8).data

    def write(chunk: bytes) -> None:
        nonlocal free
        free[: len(chunk)], free = chunk, free[len(chunk) :]

    await _pour(request, write)
    return content[: len(content) - len(free)].toreadonly()


async def _pour(request: Request, write: Callable[[bytes], object]) -> None:
    _refuse_compression(request)
    declared = _declared_size(request)
    await _make_room(request, declared, is_whole=True)
    received, more = 0, True
    while more:
        message = await _receive(request)
        chunk, more = message.get("body", b""), message.get("more_body", False)
        received += len(chunk)
        if received > declared:
            await _make_room(request, received, is_whole=False)
        write(chunk)
    if (room := request.scope["state"].get("upload_room", 0)) > received:
        services(request).uploads.give_back(room - received)
        request.scope["state"]["upload_room"] = received


async def _make_room(request: Request, size: int, is_whole: bool) -> None:
    """A large body of unknown size is taken to be the largest. `Gate` gives the room back."""
    allowed, state = services(request).limits.max_body_bytes, request.scope["state"]
    if size > allowed:
        raise BodyTooLarge(
            f"The body is over the limit of {allowed:,} bytes. Send less (npy is the most compact "
            "form), or start the server with a higher SEPARATRIX_MAX_BODY_BYTES.",
            limit="max_body_bytes",
            allowed=allowed,
        )
    if size > SMALL_BODY_BYTES and "upload_room" not in state:
        room = size if is_whole else allowed
        await services(request).uploads.take(room)
        state["upload_room"] = room


async def _receive(request: Request) -> Message:
    """Only a body that holds room can keep others waiting, so only that one is timed."""
    if "upload_room" in request.scope["state"]:
        seconds = services(request).settings.upload_wait_seconds
        try:
            async with asyncio.timeout(seconds):
                message = await request.receive()
        except TimeoutError:
            raise UploadStalled(
                f"No more of the body arrived for {seconds:g} seconds. Send it again."
            ) from None
    else:
        message = await request.receive()
    if message["type"] == "http.disconnect":
        raise ClientDisconnect
    return message


def header(request: Request, name: bytes) -> str | None:
    """From the dictionary that `Gate` made: `request.headers` searches a list each time."""
    value: bytes | None = request.scope["state"]["headers"].get(name)
    return None if value is None else value.decode("latin-1")


def _declared_size(request: Request) -> int:
    return int(header(request, b"content-length") or 0)


def _refuse_compression(request: Request) -> None:
    if (header(request, b"content-encoding") or "identity").lower() != "identity":
        raise UnsupportedMediaType(
            "The body has a Content-Encoding, and compressed bodies aren't read. Send it plain."
        )
