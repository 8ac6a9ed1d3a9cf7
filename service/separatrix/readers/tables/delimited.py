"""CSV and its relatives to a `Table`."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from itertools import compress, islice

import polars as pl

from separatrix.core.columns import Delimiter
from separatrix.core.model import Model
from separatrix.errors import InvalidData
from separatrix.limits import Limits
from separatrix.native.threads import cores
from separatrix.readers.options import ReadingOptions
from separatrix.readers.tables.dialect import find_delimiter, sample_rows, split_rows
from separatrix.readers.tables.header import find_layout
from separatrix.readers.tables.matching import model_columns
from separatrix.readers.tables.pieces import RowBlock, cut, parse
from separatrix.readers.tables.spelling import LABEL_NAMES, MISSING_NUMBER, folded, number_pattern
from separatrix.readers.tables.table import Cells, Table
from separatrix.readers.text import line_at
from separatrix.wording import counted, quoted

_is_plain = re.compile(r"([-+]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?)?").fullmatch
_suits_a_point = re.compile(number_pattern(".")).fullmatch
_suits_a_comma = re.compile(number_pattern(",")).fullmatch
_may_be_grouped = re.compile(r"-?[1-9][0-9]{0,2}[.][0-9]{3}").fullmatch


def read_delimited(
    text: bytes, options: ReadingOptions, limits: Limits, model: Model | None = None
) -> Table:
    """The `model` that a query is for helps to tell a header from data."""
    delimiter = options.delimiter or _delimiter(text, model)
    sample = sample_rows(text, delimiter)
    if not sample:
        raise InvalidData("The table is empty, or its first quote is never closed. Send some rows.")
    limits.check("max_features", len(sample[-1].cells) - 1, "features")
    names = [column.name for column in model_columns(model)] if model else []
    headings, header, title_lines, start = find_layout(text, sample, options.header, names)
    pieces = cut(text, start, delimiter, len(headings), limits)
    rows = sum(piece.rows for piece in pieces)
    if not rows:
        raise InvalidData("The table has a header and no rows. Send some rows below it.")
    seen = [row.cells for row in sample if row.start >= start and len(row.cells) == len(headings)]
    if delimiter != "," and not (options.decimal or model):
        _refuse_grouping(seen, delimiter)
    place = partial(_row_place, text, start, delimiter, rows)

    def holds(character: str) -> bool:
        return text.find(character.encode(), start) >= 0

    columns = _columns(pieces, headings, seen[-20:], options, place, holds)
    skipped = [
        (title_lines, "line", "above the table"),
        (sum(piece.blank_rows for piece in pieces), "row", "of empty cells"),
    ]
    warnings = tuple(f"Skipped {counted(n, noun)} {which}." for n, noun, which in skipped if n)
    return Table("csv", columns, rows, header, delimiter, title_lines, warnings)


def _delimiter(text: bytes, model: Model | None) -> Delimiter:
    found = find_delimiter(text)
    if found != "," or not model or len(columns := model_columns(model)) > 1:
        return found
    # 1,5 alone on a line is one number, below the column's name or after training on the like.
    if [row.cells for row in sample_rows(text, ",")[:1]] == [[columns[0].name]]:
        return ";"
    encoding = model.encoding
    return (encoding.delimiter if encoding and encoding.decimal == "," else None) or found


def _refuse_grouping(seen: list[list[str]], delimiter: Delimiter) -> None:
    """1.200 above 950 is likely to be the larger. Semicolons hint at that, and so does a last
    zero, which whatever wrote 950 would not put after a decimal point."""
    if any(_shows_its_mark(cell) for row in seen for cell in row):
        return
    for column in zip(*seen, strict=True):
        grouped = [c for c in column if _may_be_grouped(c) and (delimiter == ";" or c[-1] == "0")]
        if grouped and any(map(str.isdigit, column)):
            raise InvalidData(
                f"{quoted(grouped[0])} is ambiguous: its point may set off decimals or thousands. "
                "Set decimal=. or decimal=, to say which is the decimal mark."
            )


def _shows_its_mark(cell: str) -> bool:
    return bool(_suits_a_point(cell)) != bool(_suits_a_comma(cell))


def _columns(
    pieces: list[RowBlock],
    headings: list[str],
    seen: list[list[str]],
    options: ReadingOptions,
    place: Callable[[int], str],
    holds: Callable[[str], bool],
) -> list[Cells]:
    """Columns that start as plain numbers are parsed so. That is for speed alone: their text is
    still there for whoever asks, and one odd cell makes every column text."""
    strings = cache(partial(parse, pieces, [False] * len(headings)))
    columns = [
        Cells(heading, at, partial(lambda at: strings()[at], at), place)
        for at, heading in enumerate(headings)
    ]
    gap = next((cell for row in seen for cell in row if cell and cell in MISSING_NUMBER), "NA")
    numeric = [
        all(row[cells.position] == gap or _is_plain(row[cells.position]) for row in seen)
        and not _may_be_label(cells, options)
        for cells in columns[:-1]
    ] + [False]
    comma = (
        options.decimal != "."
        and any(
            "," in cell and not _suits_a_point(cell)
            for row in seen
            for cell in compress(row, numeric)
        )
        and not holds(".")
    )
    with suppress(pl.exceptions.ComputeError):
        parsed = parse(pieces, numeric, comma, gap if holds(gap[0]) else None)

        def take(part: slice) -> None:
            for cells, values in zip(columns[part], parsed[part], strict=True):
                cells.take_parsed(values, "," if comma else ".")

        cores.split(take, len(columns), 2 * len(parsed[0]))  # each is copied into one array
    return columns


def _may_be_label(cells: Cells, options: ReadingOptions) -> bool:
    references = (folded(cells.name), str(cells.position))
    return folded(str(options.label_column)) in references or references[0] in LABEL_NAMES


def _row_place(text: bytes, start: int, delimiter: Delimiter, rows: int, row: int) -> str:
    first = next(split_rows(text, delimiter, start, len(text)), None)
    line = line_at(text, first.start if first else start)
    if line_at(text, len(text.rstrip())) == line + rows - 1:  # a row to each line
        return f"row {row} (line {line + row})"
    found = next(islice(split_rows(text, delimiter, start, len(text)), row, None), None)
    return f"row {row} (line {line_at(text, found.start)})" if found else f"row {row}"
