"""A table as it was sent, before its columns mean anything."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from separatrix.errors import InvalidData, InvalidSetting
from separatrix.formats.tables.spelling import MISSING_TEXT, folded
from separatrix.formats.wording import listed, quoted, suggestion
from separatrix.learning.arrays import Mask, Vector
from separatrix.learning.columns import Delimiter

_PROBE = 64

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
    values: pa.ChunkedArray
    """Strings, or the numbers of JSON records."""
    row_place: Callable[[int], str]
    json_types: frozenset[type] = frozenset()
    na_is_text: bool | None = None
    """Whether NA is a category, where a model has settled that."""

    @property
    def name(self) -> str:
        return self.heading or f"column {self.position}"

    def place(self, row: int) -> str:
        column = f"column {quoted(self.heading)}" if self.heading else self.name
        return f"{self.row_place(row)}, {column}"

    @_Once
    def plain_numbers(self) -> Vector | None:
        """The usual case, which needs no cleaning. A missing cell is NaN."""
        return cast_numbers(self.values)

    @property
    def text(self) -> pa.ChunkedArray:
        """Without padding or single quotes, and null where a cell is missing."""
        with_na, without_na = self._texts
        if self.na_is_text is None:
            self.na_is_text = with_na is not without_na and _are_country_codes(without_na)
        return with_na if self.na_is_text else without_na

    @_Once
    def _texts(self) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
        text = pc.utf8_trim_whitespace(self.values.cast(pa.string()))
        if pc.any(pc.starts_with(text, "'")).as_py():
            text = pc.replace_substring_regex(text, "^'(.*)'$", r"\1")
        with_na = blanked(text, [marker for marker in MISSING_TEXT if marker != "NA"])
        return with_na, blanked(with_na, ["NA"])

    def refusal(self, faulty: pa.ChunkedArray, cause: str) -> InvalidData:
        """An error that shows the first cell where `faulty` is true."""
        row = pc.index(faulty, True).as_py()
        return InvalidData(f"{quoted(self.text[row].as_py())} at {self.place(row)} {cause}")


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


def cast_numbers(values: pa.ChunkedArray) -> Vector | None:
    try:
        values[:_PROBE].cast(pa.float64(), safe=False)  # Arrow is slow to give up on much text
        numbers: Vector = values.cast(pa.float64(), safe=False).to_numpy()
    except pa.ArrowInvalid:
        return None
    return numbers


def blanked(text: pa.ChunkedArray, markers: Iterable[str]) -> pa.ChunkedArray:
    missing = pc.is_in(text, pa.array(markers, pa.string()))
    return pc.if_else(missing, None, text) if pc.any(missing).as_py() else text


def matching(text: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    """True or false for each cell, and null where it is missing."""
    return pc.match_substring_regex(text, pattern)


def known_count(text: pa.ChunkedArray) -> int:
    return len(text) - int(text.null_count)


def true_count(flags: pa.ChunkedArray) -> int:
    return int(pc.sum(flags, min_count=0).as_py())


def missing_rows(text: pa.ChunkedArray) -> Mask:
    return np.asarray(text.is_null().to_numpy(), bool)


def _are_country_codes(text: pa.ChunkedArray) -> bool:
    """Among these, NA is Namibia or North America."""
    letters = pc.all(pc.equal(pc.binary_length(text), 2)).as_py()
    return bool(letters and pc.all(matching(text, "^[A-Z]+$")).as_py())
