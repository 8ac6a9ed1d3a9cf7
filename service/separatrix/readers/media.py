"""Which format a body is in."""

import re
from dataclasses import dataclass
from typing import Literal

from separatrix.errors import UnsupportedMediaType
from separatrix.wording import quoted

Content = bytes | bytearray | memoryview
Format = Literal["json", "csv", "libsvm", "npy"]

PIECE = 2**18
"""Bytes given at a time to a parser that holds the GIL: about a millisecond's work."""

MEDIA_TYPES: dict[str, Format] = {
    "application/json": "json",
    "text/csv": "csv",
    "text/tab-separated-values": "csv",
    "text/x-libsvm": "libsvm",
    "application/x-npy": "npy",
}
_ALIASES: dict[str, Format] = {"application/csv": "csv", "text/tsv": "csv"}
_UNREADABLE = re.compile(
    rb"(?P<zip>PK\x03\x04|PK\x05\x06)|(?P<workbook>\xd0\xcf\x11\xe0)|(?P<gzip>\x1f\x8b)"
    rb"|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ)|(?P<zstd>\x28\xb5\x2f\xfd)"
    rb"|(?P<archive>7z\xbc\xaf|Rar!\x1a|.{257}ustar[\x00 ])|(?P<parquet>PAR1\x15)|(?P<pdf>%PDF-)",
    re.DOTALL,
)
_SAVE_AS_CSV = "Save the sheet as CSV, and send that as text/csv."
_UNPACK = "Unpack it, and send the CSV, LIBSVM, npy or JSON file inside."
_ADVICE = {
    "zip": f"a workbook or a zip archive. {_SAVE_AS_CSV} If it is an archive: {_UNPACK.lower()}",
    "workbook": f"an Excel workbook. {_SAVE_AS_CSV}",
    "archive": f"an archive. {_UNPACK}",
    "parquet": "a Parquet file. Write the table as CSV, and send that as text/csv.",
    "pdf": "a PDF document. Send the table as CSV, as text/csv.",
}
_OPENINGS: dict[Format, re.Pattern[bytes]] = {
    "npy": re.compile(rb"\x93NUMPY"),
    "json": re.compile(rb"(\xef\xbb\xbf)?\s*(\{|\[\s*[\[{])"),
    "libsvm": re.compile(
        rb"(\xef\xbb\xbf)?(\s|#[^\r\n]*+|[-+.\d]++(?=\s))*+(\d+:[-+.\deE]++\s*+)++(#|$|[-+.\d]+\s)"
    ),
}
_NOT_TABLES = {
    "application/x-npy": _OPENINGS["npy"],
    "application/json": re.compile(rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"'),
    "text/x-libsvm": re.compile(
        rb"(\xef\xbb\xbf)?[-+.\d]++([ \t]++\d++:[-+.\deE]++){2,}\s*?[\r\n#]"
    ),
}


@dataclass(frozen=True, slots=True)
class Body:
    """A request's body, or the `file` part of a multipart one."""

    content: Content
    content_type: str | None
    filename: str | None = None

    @property
    def media_type(self) -> str:
        return (self.content_type or "").partition(";")[0].strip().lower()


def format_of(body: Body) -> Format:
    if packed := _UNREADABLE.match(body.content):
        kind = str(packed.lastgroup)
        advice = _ADVICE.get(kind, f"a compressed ({kind}) archive. {_UNPACK}")
        raise UnsupportedMediaType(f"The body is {advice}")
    media_type = body.media_type
    if named := MEDIA_TYPES.get(media_type) or _ALIASES.get(media_type):
        return named
    if body.filename is not None:  # browsers and curl don't know the types of data files
        opening = bytes(body.content[:4096])
        opening = opening.rpartition(b"\n")[0] or opening
        return next((name for name, start in _OPENINGS.items() if start.match(opening)), "csv")
    cause = f"is {quoted(media_type)}" if media_type else "header is missing"
    raise UnsupportedMediaType(
        f"The Content-Type {cause}. Send one of {', '.join(MEDIA_TYPES)} (with curl: "
        "-H 'Content-Type: application/json'), or upload a file as the multipart field 'file'."
    )


def refuse_if_not_a_table(body: Body) -> None:
    """LIBSVM lines would pass for a table of text, with spaces between its cells."""
    for media_type, opening in _NOT_TABLES.items():
        if opening.match(body.content):
            raise UnsupportedMediaType(
                f"The body was sent as a table, but it looks like {media_type}. Send that "
                "Content-Type; or, if it is a table, set delimiter."
            )
