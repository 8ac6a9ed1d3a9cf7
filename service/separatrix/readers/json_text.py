"""Parse a JSON object strictly, leaving its lists as text to be read a run of items at a time.

No step holds the GIL for long or makes a Python object of every number.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from separatrix.errors import LimitExceeded, MalformedBody
from separatrix.readers.json_scanning import CLOSE_LIST, COMMA, OPEN_LIST, mark_json_lists
from separatrix.readers.media import PIECE
from separatrix.readers.text import line_at
from separatrix.wording import quoted

_MOST_LISTS = 64
_MOST_SETTINGS_BYTES = 2**20
_OBJECT = re.compile(rb"[ \t\r\n]*\{")
_BLANK = re.compile(rb"[ \t\r\n]*")


@dataclass(frozen=True, slots=True)
class ItemRun:
    """Some consecutive items of a list."""

    document: bytes
    start: int
    stop: int
    rows: slice

    def __len__(self) -> int:
        return int(self.rows.stop - self.rows.start)

    @property
    def text(self) -> bytes:
        return b"".join((b"[", memoryview(self.document)[self.start + 1 : self.stop], b"]"))

    def items(self) -> list[Any]:
        items: list[Any] = parse_json(self.text, self.document, lambda at: self.start + at)
        if not items:
            raise _malformed("Expecting a value", self.document, self.stop)
        return items


@dataclass(frozen=True, slots=True)
class JsonList:
    """A list that has not been parsed yet."""

    runs: list[ItemRun]

    def __len__(self) -> int:
        return self.runs[-1].rows.stop if self.runs else 0

    def parsed(self) -> list[Any]:
        """For a list that should be short, such as a setting."""
        if self.runs:
            _check_settings_size(self.runs[-1].stop - self.runs[0].start)
        return [item for run in self.runs for item in run.items()]


def parse_json(
    text: bytes, document: bytes | None = None, offset: Callable[[int], int] = int
) -> Any:
    """Keeps integers exact and refuses repeated keys. `offset` maps a place into `document`."""
    try:
        return _DECODER.decode(text.decode())
    except json.JSONDecodeError as error:
        at = offset(len(error.doc[: error.pos].encode()))
        raise _malformed(error.msg.removesuffix(" at"), document or text, at) from None
    except (RecursionError, ValueError):
        raise MalformedBody(
            "The JSON is nested too deeply, or holds a number with thousands of digits."
        ) from None


def parse_object(document: bytes) -> dict[str, Any]:
    """The outermost object, with a `JsonList` for each value that is a list."""
    if not _OBJECT.match(document):
        raise MalformedBody(
            f"The body is {'not a JSON object' if document else 'empty'}. Send an object such as "
            '{"points": [[1, 2], …], …} or {"records": [{…}, …]}; or, for a file in another '
            "format, send its own Content-Type."
        )
    found = list(_lists(document))
    edges = [0, *(edge for start, stop, _ in found for edge in (start + 1, stop)), len(document)]
    between = list(zip(edges[::2], edges[1::2], strict=True))
    _check_settings_size(sum(stop - start for start, stop in between))

    def offset(at: int) -> int:
        for start, stop in between:
            if at < stop - start:
                return start + at
            at -= stop - start
        return len(document)

    hollow = b"".join(document[start:stop] for start, stop in between)
    lists = (items for _, _, items in found)
    fields = parse_json(hollow, document, offset)
    return {key: next(lists) if value == [] else value for key, value in fields.items()}


def _lists(document: bytes) -> Iterator[tuple[int, int, JsonList]]:
    marks, commas = np.empty((2, len(document) // PIECE + 2 * _MOST_LISTS), np.int64)
    count = mark_json_lists(np.frombuffer(document, np.uint8), PIECE, marks, commas)
    if count == len(marks):
        raise MalformedBody("The JSON object holds too many lists. Send the rows as 'points'.")
    runs: list[ItemRun] = []
    counts = commas[1:count].tolist()
    for (start, stop), inner in zip(pairwise(marks[:count].tolist()), counts, strict=True):
        if document[stop] == OPEN_LIST:
            continue
        row = runs[-1].rows.stop if runs else 0
        runs.append(ItemRun(document, start, stop, slice(row, row + inner + 1)))
        if document[stop] != COMMA:
            empty = len(runs) == 1 and _BLANK.fullmatch(document, start + 1, stop)
            yield runs[0].start, stop, JsonList([] if empty else runs)
            runs = []
    if count and document[marks[count - 1]] != CLOSE_LIST:
        opened = runs[0].start if runs else int(marks[count - 1])
        raise _malformed("A list is never closed; it opens", document, opened)


def _check_settings_size(size: int) -> None:
    if size > _MOST_SETTINGS_BYTES:
        raise LimitExceeded(
            f"The settings take {size:,} bytes, and the limit is {_MOST_SETTINGS_BYTES:,}. Send "
            "the data as lists, under 'points' and 'labels' or under 'records'."
        )


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise MalformedBody(f"The JSON has a duplicate key, {quoted(key)}. Send each key once.")
    return fields


def _malformed(cause: str, document: bytes, offset: int) -> MalformedBody:
    column = offset - document.rfind(b"\n", 0, offset)
    return MalformedBody(
        f"The JSON is not valid. {cause} at line {line_at(document, offset):,}, column {column:,}."
    )


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys)
