"""Columns of dates, as days since 1970-01-01. A time with no zone is taken as UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from separatrix.formats.tables.spelling import DATE, MISSING_NUMBER
from separatrix.formats.tables.table import Cells, blanked, matching, true_count
from separatrix.learning.arrays import Vector
from separatrix.learning.columns import DateOrder

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY_SECONDS = 86_400
_YEAR_LAST = r"^(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d+)"
_year_last = re.compile(_YEAR_LAST).match
_parts = re.compile(DATE).match


class Dates(NamedTuple):
    days: Vector
    """NaN where a cell is missing."""
    order: DateOrder | None


def read_dates(cells: Cells, stated: DateOrder | None, expected: DateOrder | None = None) -> Dates:
    text = blanked(cells.text, MISSING_NUMBER)
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):  # ISO 8601, which needs no Python for each cell
            text[:64].cast(pa.timestamp("us", zone))
            microseconds = text.cast(pa.timestamp("us", zone)).cast(pa.int64()).to_numpy()
            return Dates(microseconds / 1e6 / _DAY_SECONDS, None)
    order = stated or _evident_order(cells, text, expected)
    distinct = text.unique().drop_null()
    day, time = cache(partial(_day_seconds, order=order)), cache(_time_seconds)
    seconds = np.full(len(distinct) + 1, np.nan)
    for at, cell in enumerate(distinct):
        try:
            parts = _parts(cell.as_py())
            if parts is None:
                raise ValueError
            seconds[at] = day(parts["day"]) + time(parts["time"])
        except (ValueError, OverflowError):
            reading = f" read as {order}" if order else ""
            raise cells.refusal(
                pc.equal(text, cell),
                f"is not a date, in a column of dates{reading}. Write it like 2024-01-31, or "
                "leave the cell empty.",
            ) from None
    codes = pc.index_in(text, distinct).fill_null(-1).to_numpy()
    return Dates(seconds[codes] / _DAY_SECONDS, order)


def _evident_order(
    cells: Cells, text: pa.ChunkedArray, expected: DateOrder | None
) -> DateOrder | None:
    if not true_count(matching(text, _YEAR_LAST)):
        return None
    fields = pc.extract_regex(text, _YEAR_LAST)
    first, second = (pc.struct_field(fields, at).cast(pa.int64()) for at in (0, 1))
    day_first, month_first = (true_count(pc.greater(field, 12)) for field in (first, second))
    if day_first or month_first:
        return "day_first" if day_first >= month_first else "month_first"
    unclear = pc.not_equal(first, second)
    if expected or not true_count(unclear):
        return expected
    raise cells.refusal(
        unclear,
        "is an ambiguous date: the day or the month may come first. Set date_order=day_first or "
        "date_order=month_first, or write dates like 2024-01-31.",
    )


def _day_seconds(day: str, order: DateOrder | None) -> float:
    if numbers := _year_last(day):  # dateutil would swap a day and month that don't fit
        first, second, year = numbers.groups()
        day_of_month, month = (first, second) if order == "day_first" else (second, first)
        form = "%d %m %Y" if len(year) == 4 else "%d %m %y"
        moment = datetime.strptime(f"{day_of_month} {month} {year}", form)
    elif day[:4].isdigit():
        moment = datetime.strptime(re.sub("[/.]", "-", day), "%Y-%m-%d")
    else:
        moment = parser.parse(day, dayfirst=True)
    return moment.replace(tzinfo=UTC).timestamp()


def _time_seconds(time: str | None) -> float:
    return parser.parse(time, default=_EPOCH).timestamp() if time else 0.0
