"""Columns of numbers, with either decimal mark."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from separatrix.core.columns import LARGEST, DecimalMark
from separatrix.core.dataset import unusable_number
from separatrix.errors import InvalidData
from separatrix.native.arrays import Vector
from separatrix.native.threads import cores
from separatrix.readers.tables.series import PROBE, cast_numbers, matching, true_count
from separatrix.readers.tables.spelling import GROUPING, number_pattern
from separatrix.readers.tables.table import Cells

_MARKS: tuple[DecimalMark, ...] = (".", ",")


def read_numbers(
    columns: Sequence[Cells], stated: DecimalMark | None, expected: DecimalMark | None = None
) -> tuple[dict[Cells, Vector], DecimalMark]:
    """Each column's numbers, with NaN where a cell is missing, and the decimal mark.

    A column like 1,234 follows the columns that can be read in one way only, or `expected`.
    """
    numbers = {cells: cells.plain_numbers for cells in columns if cells.plain_numbers is not None}
    shown = {cells.decimal for cells in columns}
    if len(numbers) < len(columns) or "," in (stated, expected):
        readings = cores.map(lambda cells: _readings(cells, stated), columns)
        shown = {mark for reading in readings if len(reading) == 1 for mark in reading}
        evident = next(iter(shown)) if len(shown) == 1 else None
        numbers = {
            cells: _chosen(cells, reading, evident if shown else _assumed(cells, expected))
            for cells, reading in zip(columns, readings, strict=True)
        }
    for cells, values in numbers.items():
        if np.fmax.reduce(values) > LARGEST or np.fmin.reduce(values) < -LARGEST:
            row = int((np.abs(values) > LARGEST).argmax())
            raise unusable_number(values[row], cells.place(row))
    return numbers, "," if "," in shown else "."


def _assumed(cells: Cells, expected: DecimalMark | None) -> DecimalMark | None:
    """With nothing to go by, 1.234 has a decimal point, unless training had decimal commas."""
    if cells.text.str.contains(",", literal=True).any():
        return expected
    return None if expected == "," else "."


def _readings(cells: Cells, stated: DecimalMark | None) -> dict[DecimalMark, Vector]:
    if cells.plain_numbers is not None and cells.decimal == ",":
        return {",": cells.plain_numbers}
    if cells.plain_numbers is not None and cells.json_types and str not in cells.json_types:
        return dict.fromkeys(_MARKS, cells.plain_numbers)
    text = cells.text
    readings = {}
    for mark in [stated] if stated else _MARKS:
        possible = _convert(text.head(PROBE), mark) is not None
        if possible and (numbers := _convert(text, mark)) is not None:
            readings[mark] = numbers
    if not readings:
        raise _not_a_number(cells, text, stated)
    return readings


def _convert(text: pl.Series, mark: DecimalMark) -> Vector | None:
    other = "," if mark == "." else "."
    if not text.str.contains(other, literal=True).any():
        numbers = cast_numbers(text if mark == "." else text.str.replace(",", ".", literal=True))
        if numbers is not None:
            return numbers
    if not matching(text, f"^{number_pattern(mark)}$").all():
        return None
    ungrouped = text.str.replace_all(f"[{other}]|{GROUPING}", "")
    return cast_numbers(ungrouped.str.replace_many([",", "−"], [".", "-"]))


def _chosen(cells: Cells, readings: dict[DecimalMark, Vector], mark: DecimalMark | None) -> Vector:
    first, *rest = readings.values()
    if not rest or np.array_equal(first, rest[0], equal_nan=True):
        return first
    if mark:
        return readings[mark]
    raise cells.refusal(
        matching(cells.text, r"\d[.,]\d"),
        "is ambiguous: its mark may set off decimals or thousands. Set decimal=. or decimal=, "
        "to say which is the decimal mark.",
    )


def _not_a_number(cells: Cells, text: pl.Series, stated: DecimalMark | None) -> InvalidData:
    marks = [stated] if stated else _MARKS
    fits = max((matching(text, f"^{number_pattern(mark)}$") for mark in marks), key=true_count)
    return cells.refusal(
        ~fits,
        "is not a number, in a column of numbers. Write a plain number with the "
        "column's decimal mark and no symbol or unit, or leave the cell empty. To train on the "
        "column as categories, list it in text_columns.",
    )
