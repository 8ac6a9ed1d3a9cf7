"""CSV and its relatives to a `Table`: find the dialect and the header, then parse strictly."""

import re
from functools import cache, partial
from itertools import compress

from separatrix.core.columns import DecimalMark, Delimiter
from separatrix.core.model import Model
from separatrix.errors import InvalidData
from separatrix.limits import Limits
from separatrix.readers.blocks import Block, Dialect, cut, parse_numbers, parse_texts, rewrite
from separatrix.readers.options import ReadingOptions
from separatrix.readers.tables.dialect import Row, find_dialect, sample_rows
from separatrix.readers.tables.header import find_layout
from separatrix.readers.tables.querying import model_columns
from separatrix.readers.tables.spelling import LABEL_NAMES, MISSING_NUMBER, folded, number_pattern
from separatrix.readers.tables.table import Cells, Table
from separatrix.readers.text import line_at
from separatrix.wording import counted, quoted

_TIGHT_DELIMITER = re.compile(rb"[\t|]|[,;](?! |[0-9]{3} )")  # unlike a comma in prose
_is_plain = re.compile(r"([-+]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?)?").fullmatch
_suits_a_point = re.compile(number_pattern(".")).fullmatch
_suits_a_comma = re.compile(number_pattern(",")).fullmatch
_may_be_grouped = re.compile(r"-?[1-9][0-9]{0,2}[.][0-9]{3}").fullmatch


def read_delimited(
    text: bytes, options: ReadingOptions, limits: Limits, model: Model | None = None
) -> Table:
    """The `model` that a query is for helps to tell a header from data."""
    names = [column.name for column in model_columns(model)] if model else []
    dialect, sample = find_dialect(text, options.delimiter)
    if not sample:
        raise InvalidData("The table is empty, or its first quote is never closed. Send some rows.")
    if model and not options.delimiter and _is_one_column(text, dialect, sample, model):
        dialect = Dialect("\t")
        sample = sample_rows(text, dialect) or sample
    limits.check("max_features", len(sample[-1].cells) - 1, "features")
    headings, header, title_lines, start = find_layout(text, sample, options.header, names)
    dialect, blocks = cut(text, start, dialect, len(headings))
    rows = sum(block.rows for block in blocks)
    limits.reserve_dense(rows, len(headings) - 1)
    if not rows:
        raise InvalidData("The table has a header and no rows. Send some rows below it.")
    seen = [row.cells for row in sample if row.start >= start and len(row.cells) == len(headings)]
    if dialect.delimiter != "," and not (options.decimal or model):
        _refuse_grouping(seen, dialect.delimiter)
    place = partial(_row_place, text, start, dialect)
    strings = cache(partial(parse_texts, blocks, len(headings)))
    columns = [
        Cells(heading, at, partial(lambda at: strings()[at], at), place)
        for at, heading in enumerate(headings)
    ]
    with_commas = (cell for row in seen for cell in row if "," in cell and _is_plain(cell))
    has_commas = options.decimal != "." and not all(map(_suits_a_point, with_commas))
    mark: DecimalMark = "," if has_commas and text.find(b".", start) < 0 else "."
    _parse_early(blocks, columns, seen, options.label_column, mark)
    skipped = [
        (title_lines, "line", "above the table"),
        (sum(block.blank_rows for block in blocks), "row", "of empty cells"),
    ]
    warnings = tuple(f"Skipped {counted(n, noun)} {which}." for n, noun, which in skipped if n)
    return Table("csv", columns, rows, header, dialect.delimiter, title_lines, warnings)


def _is_one_column(text: bytes, dialect: Dialect, sample: list[Row], model: Model) -> bool:
    """For a model of one column, a comma may be a decimal mark or a part of a message."""
    (column, *others), encoding = model_columns(model), model.encoding
    first = list(map(folded, sample[0].cells))
    if others or not encoding or folded(column.name) in first:
        return not others and first == [folded(column.name)]
    if column.kind != "words":
        return encoding.decimal == dialect.delimiter != encoding.delimiter
    is_regular = all(len(row.cells) == len(first) for row in sample)
    has_labels = not {c for row in sample for c in row.cells}.isdisjoint(map(str, model.classes))
    return not (is_regular and (has_labels or _TIGHT_DELIMITER.search(text, 0, sample[0].stop)))


def _parse_early(
    blocks: list[Block],
    columns: list[Cells],
    seen: list[list[str]],
    label: object,
    mark: DecimalMark,
) -> None:
    """Parse as numbers the columns that start as plain ones. That is for speed alone: their text
    is still there for whoever asks."""
    labels = {folded(str(label)), *LABEL_NAMES}  # which need their spelling, as the last may
    numeric = [
        labels.isdisjoint((folded(cells.name), str(at)))
        and all(_is_plain(row[at]) or row[at] in MISSING_NUMBER for row in seen[-3:])
        for at, cells in enumerate(columns[:-1])
    ] + [False]
    if not any(numeric):
        return
    numbers, rest = parse_numbers(blocks, numeric, mark, MISSING_NUMBER)
    others = [cells for cells in columns if not numeric[cells.position]]
    parsed = (*numbers, *parse_texts(rest, len(others)))
    for cells, values in zip((*compress(columns, numeric), *others), parsed, strict=True):
        if values is not None:
            cells.take_parsed(values, mark)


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
    offset, _ = rewrite(text, slice(start, None), dialect, row + 1).spans[-1]
    return f"row {row} (line {line_at(text, offset)})"
