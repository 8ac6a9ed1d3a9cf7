"""gzip, bzip2 and zip, within the limit on a body's size."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BufferedIOBase, BytesIO
from pathlib import PurePosixPath
from typing import IO

from separatrix.errors import BodyTooLarge, MalformedBody, UnsupportedMediaType
from separatrix.limits import Limits
from separatrix.readers.media import Body, Content, signature
from separatrix.wording import listed

_STEP = 2**20
_USUAL_RATIO = 8
_MOST_LAYERS = 2
# RuntimeError is for a password or an unknown method, and ValueError for a bad offset or name.
_DAMAGED = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)


def unpacked(body: Body, limits: Limits) -> Body:
    """The file inside a packed body. Any other body, a workbook too, comes back as it is."""
    for _ in range(_MOST_LAYERS + 1):
        unpack = _UNPACKERS.get(signature(body.content) or "")
        if not unpack or (content := unpack(body.content, limits)) is None:
            return body
        body = replace(body, content=content, filename=body.filename or "")
    raise UnsupportedMediaType("The body is packed over and over. Pack the file once.")


def gunzip(content: Content, limits: Limits) -> bytes:
    with _as_malformed("gzip"):
        return _read(lambda: gzip.open(BytesIO(content)), len(content), limits)


def _bunzip(content: Content, limits: Limits) -> bytes:
    with _as_malformed("bzip2"):
        return _read(lambda: bz2.open(BytesIO(content)), len(content), limits)


def _unzip(content: Content, limits: Limits) -> bytes | None:
    """None for a zip that is a workbook."""
    with _as_malformed("zip"):
        archive = zipfile.ZipFile(BytesIO(content))
        files = [file for file in archive.infolist() if _is_content(file)]
        check_unpacked(sum(file.file_size for file in files), limits)
        names = [file.filename for file in files]
        if "xl/workbook.xml" in names:
            return None
        if len(files) != 1:
            raise UnsupportedMediaType(
                f"The zip archive holds {listed(names, 5) or 'no file'}. Unpack it, and send the "
                "one file of data. If it is a workbook, save it as xlsx or CSV."
            )
        return _read(lambda: archive.open(files[0]), len(content), limits)


_UNPACKERS = {"gzip": gunzip, "bzip2": _bunzip, "zip": _unzip}


@contextmanager
def _as_malformed(kind: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGED, zipfile.BadZipFile):
        raise MalformedBody(
            f"The {kind} data is damaged, cut short or encrypted. Send the whole file, unchanged "
            "(with curl: --data-binary, not -d). Unpack it first if it has a password."
        ) from None


def check_unpacked(size: int, limits: Limits) -> None:
    if size > limits.max_body_bytes:
        raise BodyTooLarge(
            f"Unpacked, the body is over the limit of {limits.max_body_bytes:,} bytes. Send less, "
            "or start the server with a higher SEPARATRIX_MAX_BODY_BYTES.",
            limit="max_body_bytes",
            allowed=limits.max_body_bytes,
        )
    limits.claim_cells(size // 8)


def _read(
    open_file: Callable[[], IO[bytes] | BufferedIOBase], packed_size: int, limits: Limits
) -> bytes:
    """What unpacks to an unusual size is only measured at first, so a refusal takes no memory."""
    kept, size = BytesIO(), 0
    with open_file() as file:
        while chunk := file.read(_STEP):
            size += len(chunk)
            check_unpacked(size, limits)
            if size <= _USUAL_RATIO * packed_size + 8 * _STEP:
                kept.write(chunk)
    if size == kept.tell():
        return kept.getvalue()
    with open_file() as file:
        return file.read(size)


def _is_content(file: zipfile.ZipInfo) -> bool:
    """Not a folder, nor what macOS adds."""
    path = PurePosixPath(file.filename)
    return not (file.is_dir() or path.name.startswith(".") or "__MACOSX" in path.parts)
