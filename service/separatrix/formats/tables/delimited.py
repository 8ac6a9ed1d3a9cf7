"""CSV and its relatives to a `Table`, through Arrow's parser."""

from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from separatrix.errors import InvalidData, MalformedBody
from separatrix.formats.media import line_at, line_pieces
from separatrix.formats.options import ReadingOptions
from separatrix.formats.scanning import count_lines, strip_padding
from separatrix.formats.tables.dialect import find_delimiter, sample_rows, split_rows
from separatrix.formats.tables.header import find_layout, ragged
from separatrix.formats.tables.matching import model_columns
from separatrix.formats.tables.table import Cells, Table, true_count
from separatrix.learning.columns import Delimiter
from separatrix.learning.model import Model
from separatrix.learning.threads import cores
from separatrix.limits import Limits

_LARGEST_BLOCK = 2**24


def read_delimited(
    text: bytes, options: ReadingOptions, limits: Limits, model: Model | None = None
) -> Table:
    """The `model` that a query is for helps to tell a header from data."""
    names = [column.name for column in model_columns(model)] if model else []
    delimiter = options.delimiter or _delimiter(text, model)
    sample = sample_rows(text, delimiter)
    if not sample:
        raise InvalidData("The table is empty: it has no rows that can be read. Send some rows.")
    limits.check("max_features", len(sample[-1].cells) - 1, "features")
    layout = find_layout(text, sample, options.header, names)
    width = len(layout.headings)
    parsed = _parse(text, layout.start, delimiter, width, limits)
    kept = _without_blank_rows(parsed)
    if not len(kept):
        raise InvalidData("The table has a header and no rows. Send some rows below it.")
    place = partial(_row_place, text, layout.start, delimiter, len(kept))
    columns = [
        Cells(heading, position, values, place)
        for position, (heading, values) in enumerate(
            zip(layout.headings, kept.columns, strict=True)
        )
    ]
    blank_rows = len(parsed) - len(kept)
    return Table(
        "csv", columns, len(kept), layout.header, delimiter, layout.title_lines, blank_rows
    )


def _delimiter(text: bytes, model: Model | None) -> Delimiter:
    encoding = model.encoding if model else None
    found = find_delimiter(text)
    if found == "," and encoding and encoding.decimal == "," and len(encoding.columns) == 1:
        return encoding.delimiter or found  # 1,5 alone on a line is one number
    return found


def _parse(text: bytes, start: int, delimiter: Delimiter, width: int, limits: Limits) -> pa.Table:
    lines, quotes = count_lines(np.frombuffer(text, np.uint8)[start:])
    limits.check_shape(lines, width - 1)
    if not lines:
        return pa.table({})
    size = max(2**19, width * 2**13)
    # Only a parser can tell a line break inside quotes from the end of a row.
    pieces = [slice(start, len(text))] if quotes else line_pieces(text, start, size)

    def parse(piece: slice) -> pa.Table | csv.InvalidRow:
        padded = quotes or delimiter == " "
        content = _stripped(text, piece, delimiter) if padded else memoryview(text)[piece]
        return _as_strings(content, delimiter, width, bool(quotes))

    tables = cores.map(parse, pieces)
    for piece, table in zip(pieces, tables, strict=True):
        if isinstance(table, csv.InvalidRow):
            rows = split_rows(text, delimiter, piece.start, piece.stop)
            at = next((row.start for row in rows if len(row.cells) != width), piece.start)
            raise ragged(line_at(text, at), table.actual_columns, width)
    return pa.concat_tables(tables)


def _as_strings(
    content: memoryview, delimiter: Delimiter, width: int, quotes: bool
) -> pa.Table | csv.InvalidRow:
    """The cells, or the first ragged row. What a column holds is judged later, on all its rows."""
    faults = []

    def judge(row: csv.InvalidRow) -> str:
        if not row.text.replace(delimiter, "").replace('"', "").strip().removeprefix("\x1a"):
            return "skip"
        faults.append(row)
        return "error"

    names = list(map(str, range(width)))
    reading = csv.ReadOptions(column_names=names, use_threads=False, block_size=_LARGEST_BLOCK)
    parsing = csv.ParseOptions(
        delimiter=delimiter, newlines_in_values=quotes, invalid_row_handler=judge
    )
    strings = dict.fromkeys(names, pa.string())
    converting = csv.ConvertOptions(
        column_types=strings, null_values=[""], strings_can_be_null=True, check_utf8=False
    )
    try:
        return csv.read_csv(pa.py_buffer(content or b"\n"), reading, parsing, converting)
    except pa.ArrowInvalid:
        if not faults:
            raise MalformedBody("The table has a row that is too long to read.") from None
        return faults[0]


def _stripped(text: bytes, piece: slice, delimiter: Delimiter) -> memoryview:
    """Arrow takes neither padding before a quote nor runs of spaces, and allows stray quotes."""
    source = np.frombuffer(text, np.uint8)[piece]
    out = np.empty_like(source)
    size, fault = strip_padding(source, ord(delimiter), out)
    if fault >= 0:
        raise MalformedBody(
            f"The quote that opens on line {line_at(text, piece.start + fault):,} isn't closed at "
            'the end of its cell. Close it, and write a quote inside a quoted cell as "".'
        )
    return out[:size].data


def _without_blank_rows(table: pa.Table) -> pa.Table:
    filled = None
    for column in table.columns:
        here = pc.not_equal(pc.utf8_trim_whitespace(column), "").fill_null(False)
        filled = here if filled is None else pc.or_(filled, here)
        if true_count(filled) == len(table):
            return table
    return table if filled is None else table.filter(filled)


def _row_place(text: bytes, start: int, delimiter: Delimiter, rows: int, row: int) -> str:
    first = next(split_rows(text, delimiter, start, len(text)), None)
    line = line_at(text, first.start if first else start)
    if line_at(text, len(text.rstrip())) == line + rows - 1:  # a row to each line
        return f"row {row} (line {line + row})"
    found = next(islice(split_rows(text, delimiter, start, len(text)), row, None), None)
    return f"row {row} (line {line_at(text, found.start)})" if found else f"row {row}"
