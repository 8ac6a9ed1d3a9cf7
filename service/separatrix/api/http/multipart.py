"""A multipart form, parsed as it arrives. Starlette's parser would spool the file to disk."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import cast

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from separatrix.errors import MalformedBody
from separatrix.readers.media import Body

_MAX_PARTS = 100

# It logs each fault that it also raises, and quotes the body in doing so.
logging.getLogger("python_multipart").setLevel(logging.CRITICAL)


class Form:
    def __init__(self, content_type: str) -> None:
        self._parts: list[Field | File] = []
        self._ended = False
        with _as_malformed():
            self._parser = FormParser(
                "multipart/form-data",
                on_field=self._add,
                on_file=self._add,
                on_end=self._end,
                boundary=parse_options_header(content_type)[1].get(b"boundary"),
                config={"MAX_MEMORY_FILE_SIZE": None},
            )

    def write(self, chunk: bytes) -> None:
        with _as_malformed():
            self._parser.write(chunk)

    def finish(self) -> tuple[Body, list[tuple[str, str]]]:
        """The field `file`, and the other fields, which are settings."""
        # The parser's callbacks form a cycle, which would keep the file until the next collection.
        parts, self._parts = self._parts, []
        del self._parser
        files = [part for part in parts if part.field_name == b"file"]
        if not self._ended:
            raise MalformedBody("The form ends before its last boundary. Send it again, whole.")
        if len(files) != 1:
            raise MalformedBody(
                f"The form has {len(files)} fields named `file`, and needs one. With curl, write "
                "-F file=@data.csv."
            )
        fields = [
            (_text(part.field_name), _text(_take(part))) for part in parts if part not in files
        ]
        filename = _text(files[0].file_name) if isinstance(files[0], File) else ""
        return Body(_take(files[0]), files[0].content_type, filename), fields

    def _add(self, part: Field | File) -> None:
        self._parts.append(part)
        if len(self._parts) > _MAX_PARTS:
            raise MalformedBody(f"The form has over {_MAX_PARTS} fields. Send one file.")

    def _end(self) -> None:
        self._ended = True


def _take(part: Field | File) -> bytes:
    if isinstance(part, Field):
        return part.value or b""
    with cast(BytesIO, part.file_object) as buffer:
        return buffer.getvalue()


def _text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")


@contextmanager
def _as_malformed() -> Iterator[None]:
    try:
        yield
    except (FormParserError, ValueError) as error:
        raise MalformedBody(
            "The body is not the multipart form that its Content-Type and boundary describe. Let "
            "your client set that header, or send the file as the raw body."
        ) from error
