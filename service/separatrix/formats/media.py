"""Which format a body is in, and its text."""

import codecs
import re
from dataclasses import dataclass
from email.message import Message
from typing import Literal

from separatrix.errors import MalformedBody, UnsupportedMediaType
from separatrix.formats.wording import quoted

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
_LINE_END = re.compile(rb"\r\n?|\n")
# Python has these codecs, but no file is saved in them.
_NOT_CHARSETS = {"idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape"}


@dataclass(frozen=True, slots=True)
class Body:
    """A request's body, or the `file` part of a multipart one."""

    content: Content
    content_type: str | None
    filename: str | None = None


def format_of(body: Body) -> Format:
    if packed := _UNREADABLE.match(body.content):
        kind = str(packed.lastgroup)
        advice = _ADVICE.get(kind, f"a compressed ({kind}) archive. {_UNPACK}")
        raise UnsupportedMediaType(f"The body is {advice}")
    media_type = (body.content_type or "").partition(";")[0].strip().lower()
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


def refuse_one_line(body: Body) -> None:
    """A file to train on has several rows."""
    if len(body.content) and not _LINE_END.search(body.content):
        raise MalformedBody(
            "The file is all on one line. Put each row on a line of its own. With curl, send it "
            "by --data-binary: -d drops the line ends."
        )


def utf8_text(body: Body, charset: str | None) -> bytes:
    """The body as valid UTF-8, without a byte order mark."""
    charset = _known_charset(charset or _declared_charset(body.content_type or "") or "utf-8")
    content = memoryview(body.content)
    decoder = codecs.getincrementaldecoder(charset)()
    pieces = []
    for at in range(0, len(content), PIECE):
        try:
            text = decoder.decode(content[at : at + PIECE], final=at + PIECE >= len(content))
            if charset != "utf-8":
                pieces.append(text.encode())
        except UnicodeError as error:
            raise _undecodable(charset, content, at + getattr(error, "start", 0)) from None
        if "\0" in text:
            raise _undecodable(charset, content, at + text.index("\0"), " (it has a NUL)")
    # Unlike bytes(), join releases the GIL while it copies, though only from bytes.
    whole = body.content if isinstance(body.content, bytes) else None
    if charset == "utf-8" and whole is None:
        pieces = [bytes(content[at : at + PIECE]) for at in range(0, len(content), PIECE)]
    return (b"".join(pieces) if pieces or whole is None else whole).removeprefix(codecs.BOM_UTF8)


def line_at(text: Content, offset: int) -> int:
    """The number, from 1, of the line that holds the byte at `offset`."""
    before = bytes(text[:offset])
    return (before.count(b"\n") or before.count(b"\r")) + 1


def line_pieces(text: bytes, start: int, size: int) -> list[slice]:
    """Cut `text[start:]` at line ends, into pieces of about `size` bytes."""
    pieces = []
    while start < len(text):
        end = _LINE_END.search(text, start + size)
        pieces.append(slice(start, end.end() if end else len(text)))
        start = pieces[-1].stop
    return pieces


def _declared_charset(content_type: str) -> str | None:
    if ";" not in content_type:
        return None
    header = Message()
    header["Content-Type"] = content_type
    return header.get_content_charset()


def _known_charset(charset: str) -> str:
    try:
        name = codecs.lookup(charset).name
        if name not in _NOT_CHARSETS:
            "".encode(name)  # refuses the codecs that aren't for text
            return name
    except (LookupError, ValueError):
        pass
    raise UnsupportedMediaType(
        f"The charset {quoted(charset)} is unknown. Name one such as utf-8, utf-16 or windows-1252."
    )


def _undecodable(charset: str, content: Content, offset: int, why: str = "") -> MalformedBody:
    return MalformedBody(
        f"The body is not valid {charset.upper()} text, at line {line_at(content, offset):,}"
        f"{why}. Save it as UTF-8, or name its charset, as in 'Content-Type: text/csv; "
        "charset=windows-1252' or '?charset=utf-16'."
    )
