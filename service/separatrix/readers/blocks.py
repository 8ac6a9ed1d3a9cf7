"""Delimited text to rows and columns, strictly, once its dialect is known.

Polars pads a short row in silence, and knows one kind of line end and no padding. So the text is
cut into blocks, and each is checked and, unless it is plain, rewritten before it is parsed.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, compress
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from separatrix.core.columns import Delimiter
from separatrix.errors import MalformedBody
from separatrix.native.arrays import Bytes, Indices, Vector
from separatrix.native.threads import cores
from separatrix.readers.scanning import (
    CELL_END,
    ROW_END,
    TEXT,
    count_plain_rows,
    rewrite_rows,
    take_numbers,
)
from separatrix.readers.text import line_at, line_pieces
from separatrix.wording import counted

_BLOCK_ROWS = 2**16
_FEW_CELLS = 4000  # which Python splits in less time than a call on Polars takes


class Dialect(NamedTuple):
    delimiter: Delimiter
    bare_quotes: bool = False
    """Whether quotes protect no delimiter or line end, as in most tab-separated files."""


class Block(NamedTuple):
    """Whole rows, without quotes."""

    text: Bytes
    rows: int
    blank_rows: int = 0
    cell_end: str = chr(CELL_END)
    row_end: str = chr(ROW_END)


class Rewriting(NamedTuple):
    block: Block
    spans: Indices
    """Each row's start and stop in the text."""
    stop: int
    cells: int
    """Not the width that was asked for, if it stopped at a fault. -1 is for a bad quote."""


def rewrite(
    text: bytes, span: slice, dialect: Dialect, most_rows: int, width: int = 0
) -> Rewriting:
    """The first rows in a `span` that aren't blank. A `width` of 0 stands for any."""
    source, start = np.frombuffer(text, np.uint8)[span], span.start or 0
    out, spans = np.empty(len(source) + 1, np.uint8), np.empty(2 * most_rows, np.int64)
    read, size, rows, blank_rows, cells = rewrite_rows(
        source, ord(dialect.delimiter), dialect.bare_quotes, width, out, spans
    )
    block = Block(out[:size].copy(), rows, blank_rows)
    return Rewriting(block, start + spans[: 2 * rows].reshape(-1, 2), start + read, cells)


def cut(text: bytes, start: int, dialect: Dialect, width: int) -> tuple[Dialect, list[Block]]:
    """The rows from `start` on, all of that `width`, and the dialect that held for them."""

    def prepare(span: slice) -> list[Block]:
        source = np.frombuffer(text, np.uint8)[span]
        if not text.endswith(b"\n", span.start, span.stop):  # as many files' last lines don't
            source = np.append(source, np.uint8(ord("\n")))
        has_quotes = text.find(b'"', span.start, span.stop) >= 0
        rows = -1 if has_quotes else count_plain_rows(source, ord(dialect.delimiter), width)
        if rows < 0:
            return list(_checked(text, span, dialect, width))
        return [Block(source, rows, 0, dialect.delimiter, "\n")]

    size = min(max(len(text) // 4, 2**19), 2**22)
    try:
        prepared = cores.map(prepare, line_pieces(text, start, size))
        return dialect, [block for blocks in prepared for block in blocks]
    except MalformedBody as fault:  # a cut may have been inside quotes, or quotes do protect
        quoting = Dialect(dialect.delimiter)
        try:
            return quoting, list(_checked(text, slice(start, len(text)), quoting, width))
        except MalformedBody as other:  # the reading that got further is the likelier
            faults = (fault, other) if dialect.bare_quotes else (other,)
            raise max(faults, key=lambda error: cast(int, error.facts["line"])) from None


def parse_texts(blocks: Sequence[Block], width: int) -> list[pl.Series]:
    """Each column as strings, with null for an empty cell."""
    blocks = [block for block in blocks if block.rows]
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    if len(blocks) == 1 and blocks[0].rows * width <= _FEW_CELLS and blocks[0].row_end != "\n":
        cells = blocks[0].text.tobytes().decode().replace(chr(ROW_END), chr(CELL_END))
        texts = [cell or None for cell in cells.split(chr(CELL_END))[:-1]]
        return [pl.Series(texts[at::width], dtype=pl.String) for at in range(width)]

    def frame(block: Block) -> pl.DataFrame:
        # The header is for Polars, which takes some first bytes for compression or blank lines.
        header = (block.cell_end.join(schema) + block.row_end).encode()
        return pl.read_csv(
            b"".join((header, block.text.data)),
            separator=block.cell_end,
            eol_char=block.row_end,
            quote_char=None,
            schema=schema,
        )

    return pl.concat(cores.map(frame, blocks)).get_columns()


def parse_numbers(
    blocks: Sequence[Block], numeric: Sequence[bool], mark: str = ".", gaps: Sequence[str] = ()
) -> tuple[list[Vector | None], list[Block]]:
    """The `numeric` columns, and blocks of the others.

    One of the `gaps` is NaN. A column is None if any other cell of it is not a plain number.
    """
    firsts = list(accumulate((block.rows for block in blocks), initial=0))
    numbers = np.empty((sum(numeric), firsts[-1]))
    slots = np.tile(np.where(numeric, np.cumsum(numeric) - 1, TEXT), (len(blocks), 1))
    packed = np.array([int.from_bytes(gap.encode()) for gap in gaps], np.int64)

    def take(at: int) -> Block:
        text, rows, _, *ends = blocks[at]
        # Between commas, only a quoted cell can have had a decimal comma.
        marks = np.frombuffer("".join([*ends, "." if mark in ends else mark]).encode(), np.uint8)
        rest = np.empty(len(text), np.uint8)
        size = take_numbers(text, marks, packed, slots[at], firsts[at], numbers, rest)
        return Block(rest[:size].copy(), rows)

    others = cores.map(take, range(len(blocks)))
    are_plain = compress(slots.min(axis=0) >= 0, numeric)
    return [
        column if plain else None for column, plain in zip(numbers, are_plain, strict=True)
    ], others


def ragged(line: int, cells: int, width: int) -> MalformedBody:
    return MalformedBody(
        f"Line {line:,} has {counted(cells, 'cell')}, and the table has "
        f"{counted(width, 'column')}. Give every row the same number of cells, and put quotes "
        "around a cell that holds the delimiter. If the delimiter was misjudged, set delimiter.",
        line=line,
    )


def _checked(text: bytes, span: slice, dialect: Dialect, width: int) -> Iterator[Block]:
    at = span.start
    while at < span.stop:
        block, _, at, cells = rewrite(text, slice(at, span.stop), dialect, _BLOCK_ROWS, width)
        if cells < 0:
            raise MalformedBody(
                f"The quote that opens on line {line_at(text, at):,} isn't closed at the end of "
                'its cell. Close it, and write a quote inside a quoted cell as "".',
                line=line_at(text, at),
            )
        if cells != width:
            raise ragged(line_at(text, at), cells, width)
        yield block
