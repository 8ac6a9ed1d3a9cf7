"""CSV and its relatives to a `Table`: find the dialect and the header, then parse strictly.

Polars pads a short row in silence, and knows one kind of line end and no padding. So the text is
cut into blocks, and each is checked and, unless it is plain, rewritten before Polars sees it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from separatrix.core.columns import Delimiter
from separatrix.core.model import Model
from separatrix.errors import InvalidData, MalformedBody
from separatrix.limits import Limits
from separatrix.native.threads import cores
from separatrix.readers.options import ReadingOptions
from separatrix.readers.scanning import CELL_END, ROW_END, count_plain_rows, rewrite_rows
from separatrix.readers.tables.dialect import Dialect, Row, find_dialect, sample_rows
from separatrix.readers.tables.header import find_layout, ragged
from separatrix.readers.tables.querying import model_columns
from separatrix.readers.tables.spelling import LABEL_NAMES, MISSING_NUMBER, folded, number_pattern
from separatrix.readers.tables.table import Cells, Table
from separatrix.readers.text import line_at, line_pieces
from separatrix.wording import counted, quoted

_BLOCK_BYTES, _BLOCK_ROWS = 2**22, 2**16
_is_plain = re.compile(r"([-+]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?)?").fullmatch
_suits_a_point = re.compile(number_pattern(".")).fullmatch
_suits_a_comma = re.compile(number_pattern(",")).fullmatch
_may_be_grouped = re.compile(r"-?[1-9][0-9]{0,2}[.][0-9]{3}").fullmatch


class _Block(NamedTuple):
    """Whole rows, each with the right number of cells, and without quotes."""

    text: memoryview
    rows: int
    blank_rows: int = 0
    cell_end: str = chr(CELL_END)
    row_end: str = chr(ROW_END)


def read_delimited(
    text: bytes, options: ReadingOptions, limits: Limits, model: Model | None = None
) -> Table:
    """The `model` that a query is for helps to tell a header from data."""
    names = [column.name for column in model_columns(model)] if model else []
    dialect, sample = find_dialect(text, options.delimiter)
    if not sample:
        raise InvalidData("The table is empty, or its first quote is never closed. Send some rows.")
    if (
        model
        and len(names) == 1
        and not options.delimiter
        and _is_one_column(dialect, sample, model)
    ):
        dialect = Dialect("\t")
        sample = sample_rows(text[: sample[-1].stop], dialect) or sample
    limits.check("max_features", len(sample[-1].cells) - 1, "features")
    headings, header, title_lines, start = find_layout(text, sample, options.header, names)
    dialect, blocks = _cut(text, start, dialect, len(headings))
    rows = sum(block.rows for block in blocks)
    limits.check_shape(rows, len(headings) - 1)
    if not rows:
        raise InvalidData("The table has a header and no rows. Send some rows below it.")
    seen = [row.cells for row in sample if row.start >= start and len(row.cells) == len(headings)]
    if dialect.delimiter != "," and not (options.decimal or model):
        _refuse_grouping(seen, dialect.delimiter)
    place = partial(_row_place, text, start, dialect)
    strings = cache(partial(_parse, blocks, [False] * len(headings)))
    columns = [
        Cells(heading, at, partial(lambda at: strings()[at], at), place)
        for at, heading in enumerate(headings)
    ]
    _parse_numbers(
        blocks, columns, seen[-20:], options, lambda c: text.find(c.encode(), start) > -1
    )
    skipped = [
        (title_lines, "line", "above the table"),
        (sum(block.blank_rows for block in blocks), "row", "of empty cells"),
    ]
    warnings = tuple(f"Skipped {counted(n, noun)} {which}." for n, noun, which in skipped if n)
    return Table("csv", columns, rows, header, dialect.delimiter, title_lines, warnings)


def _is_one_column(dialect: Dialect, sample: list[Row], model: Model) -> bool:
    """For a model of one column: a comma may be a decimal mark, or a part of a message."""
    [column], encoding = model_columns(model), model.encoding
    first = list(map(folded, sample[0].cells))
    if folded(column.name) in first or not encoding:
        return first == [folded(column.name)]
    if column.kind == "words":  # unless the lines are laid out as in training
        cells, classes = {c for row in sample for c in row.cells}, set(map(str, model.classes))
        is_regular = {len(row.cells) for row in sample} == {1 + len(encoding.ignored_columns)}
        return not (cells & classes or (is_regular and encoding.ignored_columns))
    return encoding.decimal == dialect.delimiter != encoding.delimiter


def _cut(text: bytes, start: int, dialect: Dialect, width: int) -> tuple[Dialect, list[_Block]]:
    """The rows in blocks, and the dialect that held for all of them."""
    source = np.frombuffer(text, np.uint8)

    def prepare(span: slice) -> list[_Block]:
        has_quotes = text.find(b'"', span.start, span.stop) >= 0
        rows = -1 if has_quotes else count_plain_rows(source[span], ord(dialect.delimiter), width)
        if rows < 0:
            return list(_rewritten(text, span, dialect, width))
        return [_Block(source[span].data, rows, 0, dialect.delimiter, "\n")]

    try:
        prepared = cores.map(prepare, line_pieces(text, start, _BLOCK_BYTES))
        return dialect, [block for blocks in prepared for block in blocks]
    except MalformedBody as first:  # a cut may have been inside quotes, or quotes do protect
        quoting = Dialect(dialect.delimiter)
        try:
            return quoting, list(_rewritten(text, slice(start, len(text)), quoting, width))
        except MalformedBody as second:
            is_bare = dialect.bare_quotes and "quote that opens" in second.detail
            raise (first if is_bare else second) from None


def _rewritten(text: bytes, span: slice, dialect: Dialect, width: int) -> Iterator[_Block]:
    at, delimiter = span.start, ord(dialect.delimiter)
    out, spans = np.empty(span.stop - at + 1, np.uint8), np.empty(2 * _BLOCK_ROWS, np.int64)
    while at < span.stop:
        source = np.frombuffer(text, np.uint8)[at : span.stop]
        read, size, rows, blank, cells = rewrite_rows(
            source, delimiter, dialect.bare_quotes, width, out, spans
        )
        at += read
        if cells < 0:
            raise MalformedBody(
                f"The quote that opens on line {line_at(text, at):,} isn't closed at the end of "
                'its cell. Close it, and write a quote inside a quoted cell as "".'
            )
        if cells != width:
            raise ragged(line_at(text, at), cells, width)
        yield _Block(out[:size].copy().data, rows, blank)


def _parse(
    blocks: Sequence[_Block], numeric: Sequence[bool], comma: bool = False, gap: str | None = None
) -> list[pl.Series]:
    """Floats for the `numeric` columns, and strings for the others. An empty cell is null, and
    so is `gap` among numbers."""
    schema = {str(at): pl.Float64 if number else pl.String for at, number in enumerate(numeric)}

    def frame(block: _Block) -> pl.DataFrame:
        # The header is for Polars, which takes some first bytes for compression or blank lines.
        header = (block.cell_end.join(schema) + block.row_end).encode()
        return pl.read_csv(
            b"".join((header, block.text)),
            separator=block.cell_end,
            eol_char=block.row_end,
            quote_char=None,
            schema=schema,
            null_values=dict.fromkeys(compress(schema, numeric), gap) if gap else None,
            decimal_comma=comma,
        )

    return pl.concat(cores.map(frame, [block for block in blocks if block.rows])).get_columns()


def _parse_numbers(
    blocks: list[_Block],
    columns: list[Cells],
    seen: list[list[str]],
    options: ReadingOptions,
    holds: Callable[[str], bool],
) -> None:
    """Parse as numbers the columns that start as plain ones. That is for speed alone: their text
    is still there for whoever asks, and one odd cell makes every column text."""
    gap = next((cell for row in seen for cell in row if cell and cell in MISSING_NUMBER), "NA")
    labels = {folded(str(options.label_column)), *LABEL_NAMES}  # which need their spelling
    numeric = [
        labels.isdisjoint((folded(cells.name), str(cells.position)))
        and all(row[cells.position] == gap or _is_plain(row[cells.position]) for row in seen)
        for cells in columns[:-1]
    ] + [False]
    with_commas = (cell for row in seen for cell in compress(row, numeric) if "," in cell)
    comma = options.decimal != "." and not all(map(_suits_a_point, with_commas)) and not holds(".")
    with suppress(pl.exceptions.ComputeError):
        parsed = _parse(blocks, numeric, comma, gap if holds(gap[0]) else None)

        def take(part: slice) -> None:
            for cells, values in zip(columns[part], parsed[part], strict=True):
                cells.take_parsed(values, "," if comma else ".")

        cores.split(take, len(columns), 2 * len(parsed[0]))  # each is copied into one array


def _refuse_grouping(seen: list[list[str]], delimiter: Delimiter) -> None:
    """1.200 above 950 is likely to be the larger. Semicolons hint at that, and so does a last
    zero, which whatever wrote 950 would not put after a decimal point."""
    if any(bool(_suits_a_point(c)) != bool(_suits_a_comma(c)) for row in seen for c in row):
        return
    for column in zip(*seen, strict=True):
        grouped = [c for c in column if _may_be_grouped(c) and (delimiter == ";" or c[-1] == "0")]
        if grouped and any(map(str.isdigit, column)):
            raise InvalidData(
                f"{quoted(grouped[0])} is ambiguous: its point may set off decimals or thousands. "
                "Set decimal=. or decimal=, to say which is the decimal mark."
            )


def _row_place(text: bytes, start: int, dialect: Dialect, row: int) -> str:
    source = np.frombuffer(text, np.uint8)[start:]
    out, spans = np.empty(len(source) + 1, np.uint8), np.empty(2 * row + 2, np.int64)
    rewrite_rows(source, ord(dialect.delimiter), dialect.bare_quotes, 0, out, spans)
    return f"row {row} (line {line_at(text, start + int(spans[-2]))})"
