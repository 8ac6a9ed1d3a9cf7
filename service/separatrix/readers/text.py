"""A body as UTF-8 text, and its lines."""

import codecs
import re

from separatrix.errors import MalformedBody, UnsupportedMediaType
from separatrix.readers.media import PIECE, Body, Content
from separatrix.wording import quoted

_LINE_END = re.compile(rb"\r\n?|\n")
# Python has these codecs, but no file is saved in them.
_NOT_CHARSETS = {"idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape"}


def refuse_one_line(body: Body) -> None:
    """Refuse a training file with no line end, which is what `curl -d` makes of one."""
    if len(body.content) and not _LINE_END.search(body.content):
        raise MalformedBody(
            "The file is all on one line. Put each row on a line of its own. With curl, send it "
            "by --data-binary: -d drops the line ends."
        )


def utf8_text(body: Body, charset: str | None) -> bytes:
    """The body as valid UTF-8, without a byte order mark. The charset is never guessed."""
    charset = _known_charset(charset or body.parameter("charset") or "utf-8")
    content, decoder = body.content, codecs.getincrementaldecoder(charset)()
    as_sent = content if charset == "utf-8" and isinstance(content, bytes) else None
    recoded = []
    for at in range(0, len(content), PIECE):
        try:
            text = decoder.decode(content[at : at + PIECE], final=at + PIECE >= len(content))
            if not as_sent:
                recoded.append(text.encode())
        except UnicodeError as error:
            raise _undecodable(charset, content, at + getattr(error, "start", 0)) from None
        if "\0" in text:
            raise _undecodable(charset, content, at + text.index("\0"), " (it has a NUL)")
    return (as_sent or b"".join(recoded)).removeprefix(codecs.BOM_UTF8)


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
