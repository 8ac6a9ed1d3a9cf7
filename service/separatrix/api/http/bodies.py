"""From a request to its body and its settings."""

from collections.abc import Callable
from io import BytesIO

import numpy as np
from starlette.requests import ClientDisconnect, Request

from separatrix.api.http.exchange import SMALL_BYTES
from separatrix.api.http.multipart import Form
from separatrix.api.http.queries import single_values
from separatrix.api.services import work
from separatrix.errors import UnsupportedMediaType
from separatrix.readers.media import Body, Content
from separatrix.readers.unpacking import gunzip
from separatrix.wording import quoted


async def read_body(request: Request) -> tuple[Body, dict[str, str]]:
    """The body, or the `file` of a form; and the query, with the form's other fields."""
    content_type = header(request, b"content-type")
    settings = request.query_params.multi_items() if request.scope["query_string"] else []
    if content_type and content_type.lower().startswith("multipart/form-data"):
        form = Form(content_type)
        if _is_gzipped(request):
            content = await read_bytes(request)
            await work(request).run(form.write, content)
        else:
            await _pour(request, form.write)
        body, fields = form.finish()
        return body, single_values(settings + fields)
    read = _read_array if content_type == "application/x-npy" else read_bytes
    return Body(await read(request), content_type), single_values(settings)


async def read_bytes(request: Request) -> bytes:
    """The raw body, without its Content-Encoding."""
    if not _is_gzipped(request):
        return await _read_as_sent(request)
    packed, own = await _read_as_sent(request), work(request)
    return await own.run(gunzip, packed, own.limits)


async def _read_as_sent(request: Request) -> bytes:
    if 0 < _declared_size(request) <= SMALL_BYTES:
        chunks: list[bytes] = []
        await _pour(request, chunks.append)
        return b"".join(chunks)  # most bodies come whole, and then this copies nothing
    buffer = BytesIO()
    await _pour(request, buffer.write)
    return buffer.getvalue()


async def _read_array(request: Request) -> Content:
    """Read the body into an array, whose huge pages a large body fills several times faster."""
    allowed = work(request).resources.limits.max_body_bytes
    if _is_gzipped(request) or not 0 < _declared_size(request) <= allowed:
        return await read_bytes(request)
    content = free = np.empty(_declared_size(request), np.uint8).data

    def write(chunk: bytes) -> None:
        nonlocal free
        free[: len(chunk)], free = chunk, free[len(chunk) :]

    await _pour(request, write)
    return content[: len(content) - len(free)].toreadonly()


async def _pour(request: Request, write: Callable[[bytes], object]) -> None:
    """Pass each chunk to `write`. `Exchange.receive` enforces the limit, budget and deadline."""
    more = True
    while more:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        write(message.get("body", b""))
        more = message.get("more_body", False)


def header(request: Request, name: bytes) -> str | None:
    """Look up a header in `Gate`'s dictionary. `request.headers` searches a list each time."""
    value: bytes | None = request.scope["state"]["headers"].get(name)
    return None if value is None else value.decode("latin-1")


def _declared_size(request: Request) -> int:
    return int(header(request, b"content-length") or 0)


def _is_gzipped(request: Request) -> bool:
    coding = (header(request, b"content-encoding") or "identity").strip().lower()
    if coding not in ("identity", "gzip", "x-gzip"):
        raise UnsupportedMediaType(
            f"The Content-Encoding is {quoted(coding)}. Send the body plain, or as gzip."
        )
    return coding != "identity"
