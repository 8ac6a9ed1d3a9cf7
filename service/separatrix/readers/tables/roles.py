"""What each column of a training table is: the label, numbers, dates, categories or no use."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from separatrix.core.columns import LabelColumn
from separatrix.errors import InvalidData, InvalidSetting
from separatrix.native.threads import cores
from separatrix.readers.options import ReadingOptions
from separatrix.readers.request import Kind
from separatrix.readers.tables.categories import is_identifier
from separatrix.readers.tables.series import cleaned, matching, true_count
from separatrix.readers.tables.spelling import (
    AMOUNT,
    DATE,
    LABEL_NAMES,
    MISSING_NUMBER,
    QUANTITY,
    folded,
)
from separatrix.readers.tables.table import Cells, Table
from separatrix.wording import quoted

# What pandas and readr call a first column that had no name, each time that it is saved again.
_ONCE_UNNAMED = re.compile(r"Unnamed: 0(\.\d+)?|\.\.\.1").fullmatch
_COUNTER_NAMES = ("index", "row", "rownames", "rownumber", "row number", "no", "nr")
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")
_VOTERS = 2000
_FRACTION = r"^[-+]?\d*[.,]\d*[1-9]\d*([eE](-\d+|\+0+))?$"
_ID_NAME = re.compile(r"(?i:(.*[ _.-])?id)|.*[a-z](Id|ID)").fullmatch


def column_kinds(table: Table, options: ReadingOptions) -> dict[Cells, Kind]:
    as_text = set(table.find_all(options.text_columns, "text_columns"))

    def kinds(part: slice) -> list[Kind]:
        return ["text" if c in as_text else _kind(c, table) for c in table.columns[part]]

    parts = cores.split(kinds, len(table.columns), 30 * table.rows)
    return dict(zip(table.columns, (kind for part in parts for kind in part), strict=True))


def choose_label(table: Table, kinds: Mapping[Cells, Kind], options: ReadingOptions) -> LabelColumn:
    if options.label_column is not None:
        cells = table.find(options.label_column, "label_column")
        return LabelColumn(name=cells.name, position=cells.position, chosen_by="label_column")
    if guess := guess_label(table, kinds):
        _refuse_measurements(table, table.columns[guess.position])
        return guess
    raise InvalidSetting(
        "It isn't clear which column holds the labels: none is named label, class or target, or "
        "y apart from x, and none is the only text column. "
        f"Set label_column to one of them. {table.listing}",
        columns=[cells.name[:100] for cells in table.columns[:1000]],
    )


def guess_label(table: Table, kinds: Mapping[Cells, Kind]) -> LabelColumn | None:
    for name in LABEL_NAMES:
        if not (cells := table.named(name)):
            continue
        if not _may_be_a_coordinate(table, kinds, cells):
            return LabelColumn(name=cells.name, position=cells.position, chosen_by="name")
        if distinct_count(cells) <= 2:  # as likely the classes
            return None
    texts = [cells for cells in table.columns if kinds[cells] == "text"]
    if len(texts) == 1:
        name, position = texts[0].name, texts[0].position
        return LabelColumn(name=name, position=position, chosen_by="only_text_column")
    filled = [cells for cells in table.columns if kinds[cells] != "empty"]
    if filled and not table.header:
        name, position = filled[-1].name, filled[-1].position
        return LabelColumn(name=name, position=position, chosen_by="last_column")
    return None


def refuse_summary_row(columns: Iterable[Cells]) -> None:
    """A spreadsheet's last row may add up the others, and say so in one of `columns`."""
    for cells in columns:
        if cells.plain_numbers is not None or folded(cells.strings[-1] or "") not in _SUMMARIES:
            continue
        coded = cells.coded()
        if len(coded.texts) > 2 and coded.counts()[coded.codes[-1]] == 1:
            raise InvalidData(
                f"{quoted(cells.strings[-1])} at {cells.place(len(coded.codes) - 1)} looks like a "
                "summary of the rows above it. Remove that row; or, if it is data, list the "
                "column in text_columns."
            )


def distinct_count(cells: Cells) -> int:
    if cells.plain_numbers is None:
        return len(cells.coded().texts)
    return pl.Series(cells.plain_numbers).drop_nans().n_unique()


def _may_be_a_coordinate(table: Table, kinds: Mapping[Cells, Kind], cells: Cells) -> bool:
    """As the y of `x,y,colour` is."""
    at = table.columns.index(cells)
    names = [folded(other.name) for other in table.columns[max(at - 1, 0) : at + 1]]
    followed = any(kinds[other] in ("number", "text") for other in table.columns[at + 1 :])
    return names == ["x", "y"] and kinds[cells] == "number" and followed


def _refuse_measurements(table: Table, cells: Cells) -> None:
    """A y that is a coordinate, or a last column that is a feature, would train nonsense."""
    distinct = cells.coded().texts
    likely = folded(cells.heading) in ("label", "class")
    if len(distinct) > (20 if likely else 2) and true_count(matching(distinct, _FRACTION)):
        raise InvalidSetting(
            f"Column {quoted(cells.name)} would be the label, but it holds measurements rather "
            f"than classes. Set label_column to the column of classes. {table.listing}"
        )


def _kind(cells: Cells, table: Table) -> Kind:
    kind = _contents(cells)
    unnamed = _ONCE_UNNAMED(cells.heading) or (cells.position == 0 and cells.heading in ("", "#"))
    if table.header and unnamed and _are_whole(cells):
        return "row_numbers"
    if kind == "number" and _ID_NAME(cells.heading) and _are_whole(cells):
        return "identifiers" if distinct_count(cells) == table.rows else kind
    if folded(cells.heading) in _COUNTER_NAMES and _counts_up(cells):
        return "identifiers"
    return "identifiers" if kind == "text" and is_identifier(cells.coded()) else kind


def _counts_up(cells: Cells) -> bool:
    numbers = cells.plain_numbers
    return numbers is not None and len(numbers) > 2 and bool((np.diff(numbers) == 1).all())


def _are_whole(cells: Cells) -> bool:
    numbers = cells.plain_numbers
    return numbers is not None and bool((np.floor(numbers) == numbers).all())


def _contents(cells: Cells) -> Kind:
    """By a vote, so that a stray word is an error in a column of numbers, and not a category."""
    if cells.plain_numbers is not None:
        first_known = not np.isnan(cells.plain_numbers[0])
        if first_known or not np.isnan(cells.plain_numbers).all():
            return "number"
    voters = cleaned(_spread(cells.strings), MISSING_NUMBER).drop_nulls()
    if len(voters) < min(len(cells.strings), _VOTERS) / 2:
        voters = _spread(cells.text.drop_nulls())
    if not len(voters):
        return "text" if len(cells.coded().texts) else "empty"
    has_digit = matching(voters, r"\d")
    if not has_digit.any():
        return "text"
    if 2 * true_count(matching(voters, DATE)) >= len(voters):
        return "date"
    numbers = matching(voters, QUANTITY)
    if 2 * true_count(numbers) < len(voters):
        return "number" if _are_measurements(voters.unique()) else "text"
    # Codes such as ticket numbers: whole numbers among many different words with digits in them.
    codes = has_digit & ~numbers
    many_codes = len(voters.filter(codes).unique()) > max(20, len(voters) / 10)
    return (
        "text" if many_codes and not true_count(matching(voters, r"^-?\d*[.,]\d+$")) else "number"
    )


def _are_measurements(distinct: pl.Series) -> bool:
    """Too many amounts for categories, though they have units or most cells say `unknown`."""
    amounts = distinct.filter(matching(distinct, AMOUNT))
    fewest = 3 if true_count(matching(amounts, r"\d[.,]\d")) else 12
    return len(amounts) >= max(fewest, 2 * (len(distinct) - len(amounts)))


def _spread(text: pl.Series) -> pl.Series:
    if len(text) <= _VOTERS:
        return text
    return text.gather(np.linspace(0, len(text) - 1, _VOTERS, dtype=int))
