"""A table as it was sent, before its columns mean anything."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl

from separatrix.core.columns import DecimalMark, Delimiter, TableFormat
from separatrix.errors import InvalidData, InvalidSetting
from separatrix.native.arrays import Vector
from separatrix.readers.tables.series import MISSING, Coded, cast_numbers, cleaned
from separatrix.readers.tables.spelling import MISSING_NUMBER, folded
from separatrix.wording import listed, quoted, suggestion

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
    """Gives the cells as they were sent, as text."""
    row_place: Callable[[int], str]
    decimal: DecimalMark = "."
    """The mark that `plain_numbers` were written with."""
    json_types: frozenset[type] = frozenset()
    """For cells that came with types, as in JSON and Parquet."""
    categorical: bool = False
    """Whether the file or `text_columns` declares it to be categories, whatever they look like."""
    nested_row: int | None = None
    """The first record that holds a list or an object here. The column is then of no use."""

    @property
    def name(self) -> str:
        return self.heading or f"column {self.position}"

    def place(self, row: int) -> str:
        column = f"column {quoted(self.heading)}" if self.heading else self.name
        return f"{self.row_place(row)}, {column}"

    def take_parsed(self, values: pl.Series | Vector, decimal: DecimalMark = ".") -> None:
        """Keep what the parser has already made, to save loading it."""
        if isinstance(values, pl.Series):
            vars(self)["strings"] = values
        else:
            vars(self)["plain_numbers"], self.decimal = values, decimal

    @_Once
    def strings(self) -> pl.Series:
        return self.load()

    @_Once
    def plain_numbers(self) -> Vector | None:
        """The usual case, which needs no cleaning. A missing cell is NaN."""
        return cast_numbers(self.strings, MISSING_NUMBER)

    @_Once
    def text(self) -> pl.Series:
        """To read numbers or dates from. It is null where a cell is missing."""
        return cleaned(self.strings, MISSING_NUMBER)

    @_Once
    def coded(self) -> Coded:
        """As categories, where only an empty cell is missing. Just the different cells are
        cleaned, and they are usually few."""
        as_sent = Coded.of(self.strings)
        if (tidy := cleaned(as_sent.texts, [""])) is as_sent.texts:
            return as_sent
        texts, codes = Coded.of(tidy)
        return Coded(texts, np.append(codes, MISSING)[as_sent.codes])

    def refusal(self, faulty: pl.Series, cause: str) -> InvalidData:
        """An error that shows the first cell where `faulty` is true."""
        row = faulty.fill_null(False).arg_max() or 0
        return InvalidData(f"{quoted(self.text[row])} at {self.place(row)} {cause}")


@dataclass(eq=False)
class Table:
    format: TableFormat
    columns: list[Cells]
    rows: int
    header: bool = True
    delimiter: Delimiter | None = None
    title_lines: int = 0
    warnings: tuple[str, ...] = ()
    """What was passed over in reading, such as titles and rows of empty cells."""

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

    def find_stated(self, reference: str | int | None, setting: str) -> Cells | None:
        return None if reference is None else self.find(reference, setting)

    def find_all(self, references: list[str | int] | None, setting: str) -> list[Cells]:
        return [self.find(reference, setting) for reference in references or ()]

    @_Once
    def _by_folded_name(self) -> dict[str, list[Cells]]:
        index: dict[str, list[Cells]] = {}
        for cells in self.columns:
            index.setdefault(folded(cells.name), []).append(cells)
        return index


def refuse_nested(used: Iterable[Cells]) -> None:
    for cells in used:
        if cells.nested_row is not None:
            raise InvalidData(
                f"{cells.place(cells.nested_row)} is a list or an object. Send a number, a "
                "string, a boolean or null; or list the column in exclude_columns."
            )
