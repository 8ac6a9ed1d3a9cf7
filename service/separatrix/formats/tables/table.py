"""A table as it was sent, before its columns mean anything."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

import numpy as np
import polars as pl

from separatrix.errors import InvalidData, InvalidSetting
from separatrix.formats.tables.spelling import MISSING_NUMBER, MISSING_TEXT, folded
from separatrix.formats.wording import listed, quoted, suggestion
from separatrix.learning.arrays import Indices, Vector
from separatrix.learning.columns import DecimalMark, Delimiter

PROBE = 64
"""How many cells to try before a whole column."""

Value = TypeVar("Value")


class _Once(Generic[Value]):
    """`cached_property` without its lock, which Python 3.11 shares among all instances."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute

    def __get__(self, instance: object, _: type) -> Value:
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value


@dataclass(eq=False)
class Cells:
    """One column."""

    heading: str
    """Empty if it has none."""
    position: int
    load: Callable[[], pl.Series]
    """Gives the cells as they were sent."""
    row_place: Callable[[int], str]
    decimal: DecimalMark = "."
    """The mark that `plain_numbers` were written with."""
    json_types: frozenset[type] = frozenset()
    na_is_text: bool | None = None
    """Whether NA is a category, where a model has settled that."""

    @property
    def name(self) -> str:
        return self.heading or f"column {self.position}"

    def place(self, row: int) -> str:
        column = f"column {quoted(self.heading)}" if self.heading else self.name
        return f"{self.row_place(row)}, {column}"

    def take_parsed(self, values: pl.Series, decimal: DecimalMark = ".") -> None:
        """Keep what the parser has already made, to save loading it."""
        if values.dtype == pl.String:
            vars(self)["strings"] = values
        else:
            vars(self)["plain_numbers"], self.decimal = values.to_numpy(), decimal

    @_Once
    def strings(self) -> pl.Series:
        return self.load().cast(pl.String)

    @_Once
    def plain_numbers(self) -> Vector | None:
        """The usual case, which needs no cleaning. A missing cell is NaN."""
        return cast_numbers(self.load() if self.json_types else self.strings, MISSING_NUMBER)

    @property
    def text(self) -> pl.Series:
        """Without padding or single quotes, and null where a cell is missing."""
        with_na, without_na = self._texts
        if self.na_is_text is None:
            self.na_is_text = with_na is not without_na and _are_country_codes(without_na)
        return with_na if self.na_is_text else without_na

    @_Once
    def _texts(self) -> tuple[pl.Series, pl.Series]:
        text = self.strings.str.strip_chars()
        if text.str.starts_with("'").any():
            text = text.str.replace("^'(.*)'$", "$1")
        with_na = blanked(text, [marker for marker in MISSING_TEXT if marker != "NA"])
        return with_na, blanked(with_na, ["NA"])

    def refusal(self, faulty: pl.Series, cause: str) -> InvalidData:
        """An error that shows the first cell where `faulty` is true."""
        row = faulty.fill_null(False).arg_max() or 0
        return InvalidData(f"{quoted(self.text[row])} at {self.place(row)} {cause}")


@dataclass(eq=False)
class Table:
    format: Literal["csv", "records"]
    columns: list[Cells]
    rows: int
    header: bool = True
    delimiter: Delimiter | None = None
    title_lines: int = 0
    blank_rows: int = 0
    """Rows of delimiters alone, which are not among `rows`."""

    @property
    def listing(self) -> str:
        return f"The columns are {listed([cells.name for cells in self.columns])}."

    def named(self, name: str) -> Cells | None:
        """The column of that name; failing that, the one that differs only in case or spacing."""
        near = self._by_folded_name.get(folded(name), [])
        found = [cells for cells in near if cells.name == name] or near
        if len(found) > 1:
            raise InvalidData(
                f"Columns {found[0].position} and {found[1].position} are both named "
                f"{quoted(name)}. Give each column a name of its own."
            )
        return found[0] if found else None

    def find(self, reference: str | int, setting: str) -> Cells:
        """The column that a setting means: a name, or else a position."""
        if isinstance(reference, str) and (cells := self.named(reference)):
            return cells
        text = str(reference).strip()
        digits = text.removeprefix("-")
        is_position = digits.isdecimal() and len(digits) < 10
        if is_position and -len(self.columns) <= int(text) < len(self.columns):
            return self.columns[int(text)]
        hint = "" if is_position else suggestion(text, (cells.name for cells in self.columns))
        raise InvalidSetting(
            f"{setting} names {quoted(reference)}, and there is no such column.{hint} "
            f"{self.listing} Positions count from 0."
        )

    @_Once
    def _by_folded_name(self) -> dict[str, list[Cells]]:
        index: dict[str, list[Cells]] = {}
        for cells in self.columns:
            index.setdefault(folded(cells.name), []).append(cells)
        return index


def cast_numbers(values: pl.Series, missing: Sequence[str] = ()) -> Vector | None:
    """None if a cell is neither a plain number, nor null, nor one of `missing`."""
    for part in (values.head(PROBE), values) if len(values) > 10 * PROBE else (values,):
        numbers = part.cast(pl.Float64, strict=False)
        if numbers.null_count() > part.null_count():
            others = part.filter(numbers.is_null()).drop_nulls().unique()
            if len(others) > len(missing) or not set(others) <= set(missing):
                return None
    return numbers.to_numpy()


def blanked(text: pl.Series, markers: Sequence[str]) -> pl.Series:
    missing = text.is_in(markers)
    if not missing.any():
        return text
    return pl.select(pl.when(~missing).then(text)).to_series()


def matching(text: pl.Series, pattern: str) -> pl.Series:
    """True or false for each cell, and null where it is missing. Digits are ASCII only."""
    return text.str.contains(pattern.replace(r"\d", "[0-9]"))


def true_count(flags: pl.Series) -> int:
    return int(flags.sum())


def distinct_texts(text: pl.Series) -> pl.Series:
    """In the order that they first appear."""
    return text.unique(maintain_order=True).drop_nulls()


def positions_in(text: pl.Series, distinct: pl.Series) -> Indices:
    """Each cell's position among the `distinct` texts, or -1 where it is missing."""
    positions = text.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64)
    return np.asarray(positions.fill_null(-1))


def _are_country_codes(text: pl.Series) -> bool:
    """Among these, NA is Namibia or North America."""
    return text.count() > 0 and matching(text, "^[A-Z]{2}$").all()
