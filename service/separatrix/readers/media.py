"""Which format a body is in."""

import re
from dataclasses import dataclass
from email.message import Message
from itertools import islice
from typing import Literal

from separatrix.errors import UnsupportedMediaType
from separatrix.wording import quoted

Content = bytes | bytearray | memoryview
Format = Literal["json", "csv", "libsvm", "npy", "parquet", "xlsx", "arff", "packed"]

PIECE = 2**18
"""Bytes given at a time to a parser that holds the GIL: about a millisecond's work."""

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MEDIA_TYPES: dict[str, Format] = {
    "application/json": "json",
    "text/csv": "csv",
    "text/tab-separated-values": "csv",
    "text/x-libsvm": "libsvm",
    "application/x-npy": "npy",
    "application/vnd.apache.parquet": "parquet",
    XLSX: "xlsx",
    "text/x-arff": "arff",
    "application/gzip": "packed",
    "application/x-bzip2": "packed",
    "application/zip": "packed",
}
_NAMED: dict[str, Format] = MEDIA_TYPES | {
    "application/csv": "csv",
    "text/tsv": "csv",
    "text/arff": "arff",
    "application/x-arff": "arff",
}
_SIGNATURE = re.compile(
    rb"(?P<zip>PK\x03\x04|PK\x05\x06)|(?P<xls>\xd0\xcf\x11\xe0)|(?P<gzip>\x1f\x8b)"
    rb"|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ)|(?P<zstd>\x28\xb5\x2f\xfd)"
    rb"|(?P<archive>7z\xbc\xaf|Rar!\x1a|.{257}ustar[\x00 ])|(?P<parquet>PAR1\x15)|(?P<pdf>%PDF-)",
    re.DOTALL,
)
_UNREADABLE = {
    "xls": "an old or encrypted Excel workbook. Save the sheet as CSV or as plain xlsx.",
    "pdf": "a PDF document. Send the table as CSV, as text/csv.",
    "archive": "a tar, 7z or RAR archive. Unpack it, and send the file inside.",
    "xz": "packed by xz. Unpack it, or pack it as gzip, bzip2 or zip.",
    "zstd": "packed by zstd. Unpack it, or pack it as gzip, bzip2 or zip.",
}
_OPENINGS = {
    "application/x-npy": re.compile(rb"\x93NUMPY"),
    "application/json": re.compile(rb'\s*((//|/\*|```).*\s*)?(\{\s*["}]|\[\s*[\[{])'),
    "text/x-arff": re.compile(rb"(\s|%[^\r\n]*+)*+@relation\s", re.IGNORECASE),
}
_OPENING_BYTES = 2**16
_UNCOMMENTED = re.compile(rb"(?<![^\r\n])[ \t]*+([^\s#][^#\r\n]*)")
_LIBSVM_LINE = re.compile(
    rb"(([\d,]++|[^\s:,;|]++)\s++)?(qid:\S++\s*+|\d++:[-+]?[.\d][-+.\deE]*+(\s++|$))++\S*"
)


@dataclass(frozen=True, slots=True)
class Body:
    """A request's body, or the `file` part of a multipart one."""

    content: Content
    content_type: str | None
    filename: str | None = None
    """Not None for an upload, and for what was unpacked."""

    @property
    def media_type(self) -> str:
        return (self.content_type or "").partition(";")[0].strip().lower()

    def parameter(self, name: str) -> str | None:
        """One of the Content-Type's, such as its charset."""
        if ";" not in (self.content_type or ""):
            return None
        header = Message()
        header["Content-Type"] = self.content_type or ""
        value = header.get_param(name)
        return value.lower() if isinstance(value, str) else None


def signature(content: Content) -> str | None:
    """The kind of binary file that the first bytes announce, if any."""
    found = _SIGNATURE.match(content)
    return found.lastgroup if found else None


def is_packed(body: Body) -> bool:
    """Whether the body is compressed, and so may be far more work than its size suggests."""
    return signature(body.content) in ("gzip", "bzip2", "zip", "parquet")


def format_of(body: Body, has_delimiter: bool) -> Format:
    """The format of a body that has been unpacked."""
    kind, named = signature(body.content), _NAMED.get(body.media_type)
    if kind in _UNREADABLE:
        raise UnsupportedMediaType(f"The body is {_UNREADABLE[kind]}")
    if kind:
        return "parquet" if kind == "parquet" else "xlsx"  # no other zip is left packed
    is_upload = body.filename is not None or named == "packed"
    if named and named not in ("csv", "packed"):
        return named
    if not named and not is_upload:
        cause = f"is {quoted(body.media_type)}" if body.media_type else "header is missing"
        raise UnsupportedMediaType(
            f"The Content-Type {cause}. Send one of {', '.join(MEDIA_TYPES)} (with curl: "
            "-H 'Content-Type: application/json'), or upload a file as the multipart field 'file'."
        )
    shown = None if has_delimiter else _media_type_shown(body.content)
    if shown and not is_upload:  # for an upload, browsers and curl only guess at the type
        raise UnsupportedMediaType(
            f"The body was sent as a table, but it looks like {shown}. Send that Content-Type; "
            "or, if it is a table, set delimiter."
        )
    return MEDIA_TYPES[shown] if shown else "csv"


def _media_type_shown(content: Content) -> str | None:
    """The media type that the content looks like; None for a delimited table."""
    opening = bytes(content[:_OPENING_BYTES]).removeprefix(b"\xef\xbb\xbf")
    for media_type, start in _OPENINGS.items():
        if start.match(opening):
            return media_type
    if b":" not in opening:
        return None
    # A lone word says nothing: it may be a row of zeros, or a row of a table.
    lines = [line[1] for line in islice(_UNCOMMENTED.finditer(opening), 50)]
    telling = [line for line in lines if b":" in line or re.search(rb"\S\s+\S|[,;]", line)]
    fitting = sum(bool(_LIBSVM_LINE.fullmatch(line)) for line in telling)
    return "text/x-libsvm" if 3 * fitting >= 2 * len(telling) > 0 else None
