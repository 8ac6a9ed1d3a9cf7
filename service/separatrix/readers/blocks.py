"""Delimited text to rows and columns, strictly, once its dialect is known.

Polars pads a short row in silence, and knows one kind of line end and no padding. So the text is
cut into blocks, and each is checked and, unless it is plain, rewritten before Polars sees it.
"""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from separatrix.core.columns import Delimiter
from separatrix.errors import MalformedBody
from separatrix.native.arrays import Bytes, Indices
from separatrix.native.threads import cores
from separatrix.readers.scanning import CELL_END, ROW_END, count_plain_rows, rewrite_rows
from separatrix.readers.text import line_at, line_pieces
from separatrix.wording import counted

_BLOCK_BYTES, _BLOCK_ROWS = 2**22, 2**16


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
        has_quotes = text.find(b'"', span.start, span.stop) >= 0
        rows = -1 if has_quotes else count_plain_rows(source, ord(dialect.delimiter), width)
        if rows < 0:
            return list(_checked(text, span, dialect, width))
        return [Block(source, rows, 0, dialect.delimiter, "\n")]

    try:
        prepared = cores.map(prepare, line_pieces(text, start, _BLOCK_BYTES))
        return dialect, [block for blocks in prepared for block in blocks]
    except MalformedBody as fault:  # a cut may have been inside quotes, or quotes do protect
        quoting = Dialect(dialect.delimiter)
        try:
            return quoting, list(_checked(text, slice(start, len(text)), quoting, width))
        except MalformedBody as other:  # the reading that got further is the likelier
            faults = (fault, other) if dialect.bare_quotes else (other,)
            raise max(faults, key=lambda error: cast(int, error.facts["line"])) from None


def parse(
    blocks: Sequence[Block], numeric: Sequence[bool], comma: bool = False, gap: str | None = None
) -> list[pl.Series]:
    """Floats for the `numeric` columns, and strings for the others. An empty cell is null, and
    so is `gap` among numbers."""
    schema = {str(at): pl.Float64 if number else pl.String for at, number in enumerate(numeric)}

    def frame(block: Block) -> pl.DataFrame:
        # The header is for Polars, which takes some first bytes for compression or blank lines.
        header = (block.cell_end.join(schema) + block.row_end).encode()
        return pl.read_csv(
            b"".join((header, block.text.data)),
            separator=block.cell_end,
            eol_char=block.row_end,
            quote_char=None,
            schema=schema,
            null_values=dict.fromkeys(compress(schema, numeric), gap) if gap else None,
            decimal_comma=comma,
        )

    return pl.concat(cores.map(frame, [block for block in blocks if block.rows])).get_columns()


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
