"""A table's text in pieces that Polars can be trusted with.

Polars pads a short row in silence, and knows one kind of line end and no padding. So each piece
is checked first and, unless it is plain, rewritten.
"""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from separatrix.core.columns import Delimiter
from separatrix.errors import MalformedBody
from separatrix.limits import Limits
from separatrix.native.threads import cores
from separatrix.readers import scanning
from separatrix.readers.tables.header import ragged
from separatrix.readers.text import line_at, line_pieces

_SIZE = 2**22


class RowBlock(NamedTuple):
    """Whole rows, each with the right number of cells, and without quotes."""

    text: memoryview
    rows: int
    blank_rows: int = 0
    cell_end: str = chr(scanning.CELL_END)
    row_end: str = chr(scanning.ROW_END)


def cut(
    text: bytes, start: int, delimiter: Delimiter, width: int, limits: Limits
) -> list[RowBlock]:
    def prepare(span: slice) -> list[RowBlock]:
        source = np.frombuffer(text, np.uint8)[span]
        quoted = text.find(b'"', span.start, span.stop) >= 0
        rows = -1 if quoted else scanning.count_plain_rows(source, ord(delimiter), width)
        if rows < 0:
            return list(_rewritten(text, span, delimiter, width))
        return [RowBlock(source.data, rows, 0, delimiter, "\n")]

    try:
        prepared = cores.map(prepare, line_pieces(text, start, _SIZE))
        pieces = [piece for some in prepared for piece in some]
    except MalformedBody:  # the cut may have been inside quotes, or an earlier fault come first
        pieces = list(_rewritten(text, slice(start, len(text)), delimiter, width))
    limits.check_shape(sum(piece.rows for piece in pieces), width - 1)
    return pieces


def parse(
    pieces: Sequence[RowBlock],
    numeric: Sequence[bool],
    decimal_comma: bool = False,
    gap: str | None = None,
) -> list[pl.Series]:
    """Floats for the `numeric` columns, and strings for the others. An empty cell is null or
    NaN, and so is `gap` among numbers."""
    schema = {str(at): pl.Float64 if number else pl.String for at, number in enumerate(numeric)}

    def frame(piece: RowBlock) -> pl.DataFrame:
        # The header is for Polars, which takes some first bytes for compression or blank lines.
        header = (piece.cell_end.join(schema) + piece.row_end).encode()
        read = pl.read_csv(
            b"".join((header, piece.text)),
            separator=piece.cell_end,
            eol_char=piece.row_end,
            quote_char=None,
            schema=schema,
            null_values=dict.fromkeys(compress(schema, numeric), gap) if gap else None,
            decimal_comma=decimal_comma,
        )
        return read.with_columns(pl.col(pl.Float64).fill_null(np.nan)) if gap else read

    return pl.concat(cores.map(frame, [piece for piece in pieces if piece.rows])).get_columns()


def _rewritten(text: bytes, span: slice, delimiter: Delimiter, width: int) -> Iterator[RowBlock]:
    at = span.start
    out = np.empty(span.stop - at + 1, np.uint8)
    while at < span.stop:
        source = np.frombuffer(text, np.uint8)[at : span.stop]
        read, size, rows, blank, cells = scanning.rewrite_rows(
            source, ord(delimiter), width, _SIZE, out
        )
        at += read
        if cells < 0:
            raise MalformedBody(
                f"The quote that opens on line {line_at(text, at):,} isn't closed at the end of "
                'its cell. Close it, and write a quote inside a quoted cell as "".'
            )
        if cells != width:
            raise ragged(line_at(text, at), cells, width)
        yield RowBlock(out[:size].copy().data, rows, blank)
