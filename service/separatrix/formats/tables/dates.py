"""Columns of dates, as days since 1970-01-01. A time with no zone is taken as UTC."""

import re
from datetime import UTC, datetime
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl
from dateutil import parser

from separatrix.formats.tables.series import Coded, matching, true_count
from separatrix.formats.tables.spelling import DATE
from separatrix.formats.tables.table import Cells
from separatrix.learning.arrays import Vector
from separatrix.learning.columns import DateOrder

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY_SECONDS = 86_400
_ISO_FORMS = (
    "%Y-%m-%d",
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%dT%H:%M:%S%.f",
    "%Y-%m-%dT%H:%M:%S%.f%#z",
    "%Y-%m-%d %H:%M:%S%.f%#z",
)
_YEAR_LAST = r"^(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d+)"
_year_last = re.compile(_YEAR_LAST).match
_parts = re.compile(DATE).match


class Dates(NamedTuple):
    days: Vector
    """NaN where a cell is missing."""
    order: DateOrder | None


def read_dates(cells: Cells, stated: DateOrder | None, expected: DateOrder | None = None) -> Dates:
    text = cells.text
    if (days := _iso_days(text)) is not None:
        return Dates(days, None)
    order = stated or _evident_order(cells, text, expected)
    distinct, codes = Coded.of(text)
    day, time = cache(partial(_day_seconds, order=order)), cache(_time_seconds)
    seconds = np.full(len(distinct) + 1, np.nan)
    for at, cell in enumerate(distinct):
        try:
            parts = _parts(cell)
            if parts is None:
                raise ValueError
            seconds[at] = day(parts["day"]) + time(parts["time"])
        except (ValueError, OverflowError):
            reading = f" read as {order}" if order else ""
            raise cells.refusal(
                text == cell,
                f"is not a date, in a column of dates{reading}. Write it like 2024-01-31, or "
                "leave the cell empty.",
            ) from None
    return Dates(seconds[codes] / _DAY_SECONDS, order)


def _iso_days(text: pl.Series) -> Vector | None:
    """The usual forms, which need no Python for each cell."""
    if not matching(text, r"^\d{4}-").all():
        return None
    for form in _ISO_FORMS:
        moments = text.str.to_datetime(form, time_unit="us", strict=False)
        if moments.null_count() == text.null_count():
            return np.asarray(moments.cast(pl.Int64).to_numpy() / 1e6 / _DAY_SECONDS)
    return None


def _evident_order(cells: Cells, text: pl.Series, expected: DateOrder | None) -> DateOrder | None:
    if not true_count(matching(text, _YEAR_LAST)):
        return None
    first, second = (text.str.extract(_YEAR_LAST, at).cast(pl.Int64, strict=False) for at in (1, 2))
    day_first, month_first = (true_count(field > 12) for field in (first, second))
    if day_first or month_first:
        return "day_first" if day_first >= month_first else "month_first"
    unclear = first != second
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
