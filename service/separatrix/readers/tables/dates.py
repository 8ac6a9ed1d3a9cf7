"""Columns of dates, as days since 1970-01-01. A time with no zone is taken as UTC."""

import re
from datetime import UTC, datetime
from functools import cache, partial

import numpy as np
import polars as pl
from dateutil import parser

from separatrix.core.columns import DateOrder
from separatrix.native.arrays import Vector
from separatrix.readers.tables.series import Coded, matching, true_count
from separatrix.readers.tables.spelling import DATE
from separatrix.readers.tables.table import Cells

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY_SECONDS = 86_400
_ISO_FORMS = ["%Y-%m-%d", *(f"%Y-%m-%d{t}%H:%M:%S%.f{zone}" for zone in ("", "%#z") for t in " T")]
_YEAR_LAST = r"^(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d+)"
_year_last = re.compile(_YEAR_LAST).match
_parts = re.compile(DATE).match
_SHORT_YEAR = re.compile(r"(?<![0-9])[0-9]{2}$")
_UNCLEAR_YEARS = range(40, 69)


class _Unclear(ValueError):
    """Why a cell that is written as a date can't be placed in time."""


def read_dates(
    cells: Cells, stated: DateOrder | None, expected: DateOrder | None = None
) -> tuple[Vector, DateOrder | None]:
    """The days, with NaN where a cell is missing, and the order that they were read in."""
    text = cells.text
    if (days := _iso_days(text)) is not None:
        return days, None
    order = stated or _evident_order(cells, text, expected)
    distinct, codes = Coded.of(text)
    day, time = cache(partial(_day_seconds, order=order)), cache(_time_seconds)
    seconds = np.full(len(distinct) + 1, np.nan)
    for at, cell in enumerate(distinct):
        try:
            parts = _parts(cell)
            if parts is None:
                raise ValueError
            seconds[at] = day(parts["day"] or parts["month"])
            seconds[at] += time(*parts.group("time", "zone", "offset"))
        except _Unclear as cause:
            raise cells.refusal(text == cell, str(cause)) from None
        except (ValueError, OverflowError):
            reading = f" read as {order} (see date_order)" if order else ""
            raise cells.refusal(
                text == cell,
                f"is not a date, in a column of dates{reading}. Write it like 2024-01-31, or "
                "leave the cell empty.",
            ) from None
    return seconds[codes] / _DAY_SECONDS, order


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
    first, second, last = (
        text.str.extract(_YEAR_LAST, at).cast(pl.Int64, strict=False) for at in (1, 2, 3)
    )
    day_first, month_first = (true_count(field > 12) for field in (first, second))
    may_end_in_days = not month_first and last.is_between(1, 31).all()
    if day_first and may_end_in_days and not expected and last.n_unique() > first.n_unique():
        raise cells.refusal(
            first > 12,
            "is an ambiguous date: the day or the year may come first. Set date_order=day_first, "
            "or write dates like 2024-01-31.",
        )
    unclear = (first != second) & (first <= 12) & (second <= 12)
    # One row must not change how a model reads the others.
    if (day_first or month_first) and not (expected and true_count(unclear)):
        return "day_first" if day_first >= month_first else "month_first"
    if expected or not true_count(unclear):
        return expected
    raise cells.refusal(
        unclear,
        "is an ambiguous date: the day or the month may come first. Set date_order=day_first or "
        "date_order=month_first, or write dates like 2024-01-31.",
    )


def _day_seconds(day: str, order: DateOrder | None) -> float:
    year_first = day[:4].isdigit()
    if not year_first:
        day = _SHORT_YEAR.sub(_whole_year, day)
    if numbers := _year_last(day):  # dateutil would swap a day and month that don't fit
        first, second, year = numbers.groups()
        day_of_month, month = (first, second) if order == "day_first" else (second, first)
        moment = datetime(int(year), int(month), int(day_of_month))
    elif year_first:
        year, month, *rest = re.split("[-/.]", day)
        moment = datetime(int(year), int(month), int(rest[0]) if rest else 1)
    else:
        moment = parser.parse(day, default=_EPOCH, dayfirst=True)
    return moment.replace(tzinfo=UTC).timestamp()


def _whole_year(short: re.Match[str]) -> str:
    """The usual rule puts these in the future, and so the oldest people after the youngest."""
    if int(short[0]) in _UNCLEAR_YEARS:
        raise _Unclear("is an ambiguous date: its century is missing. Write years in four digits.")
    return str(datetime.strptime(short[0], "%y").year)


def _time_seconds(time: str | None, zone: str | None, offset: str | None) -> float:
    """The zone's name is kept from dateutil, which reads GMT+2 as two hours behind."""
    if not offset and zone not in (None, "Z", "UTC", "GMT"):
        raise _Unclear("names its time zone, and names are ambiguous. Write an offset: -05:00.")
    return parser.parse(time + (offset or ""), default=_EPOCH).timestamp() if time else 0.0
