"""Columns that came with types, as in Parquet and ARFF, to a `Table`."""

from functools import partial
from typing import Literal

import polars as pl

from separatrix.errors import InvalidData
from separatrix.limits import Limits
from separatrix.native.threads import cores
from separatrix.readers.tables.table import Cells, Table
from separatrix.readers.unpacking import check_unpacked
from separatrix.wording import quoted


def typed_table(
    form: Literal["parquet", "arff"], columns: list[pl.Series], limits: Limits
) -> Table:
    rows = len(columns[0])
    limits.reserve_dense(rows, len(columns) - 1)
    # A text that is stored once and named by many rows is unpacked for each.
    texts = [c for c in columns if isinstance(c.dtype, pl.String | pl.Categorical | pl.Enum)]
    check_unpacked(sum(map(_text_bytes, texts)), limits)

    def cells(part: slice) -> list[Cells]:
        return [_cells(columns[at], at) for at in range(len(columns))[part]]

    parts = cores.split(cells, len(columns), 2 * rows)
    return Table(form, [column for part in parts for column in part], rows)


def _text_bytes(column: pl.Series) -> int:
    lengths = column.str.len_bytes() if column.dtype == pl.String else column.cat.len_bytes()
    return int(lengths.cast(pl.UInt64).sum())


def _cells(column: pl.Series, position: int) -> Cells:
    dtype = column.dtype
    cells = Cells(column.name.strip(), position, partial(_text, column), "row {}".format)
    if dtype.is_numeric() or dtype == pl.Duration:
        cells.json_types = frozenset({int if dtype.is_integer() else float})
        cells.take_parsed(_numbers(column).cast(pl.Float64).to_numpy())
    elif dtype.is_nested() or dtype == pl.Binary:
        cells.nested_row = column.is_not_null().arg_max() or 0
    elif dtype == pl.String:
        cells.json_types = frozenset({str})
    cells.categorical = isinstance(dtype, pl.Categorical | pl.Enum)
    return cells


def _numbers(column: pl.Series) -> pl.Series:
    return column.dt.total_microseconds() / 1e6 if column.dtype == pl.Duration else column


def _text(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype.is_nested() or dtype == pl.Binary:
        return pl.Series([None], dtype=pl.String).new_from_index(0, len(column))
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    try:
        return (column.fill_nan(None) if dtype.is_float() else _numbers(column)).cast(pl.String)
    except pl.exceptions.PanicException:
        raise InvalidData(
            f"Column {quoted(column.name)} has a date beyond any calendar. Make it null."
        ) from None
