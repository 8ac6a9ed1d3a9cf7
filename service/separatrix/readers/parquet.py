"""Parquet to a `Table`. What it will unpack to is checked before anything is unpacked."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl

from separatrix.errors import InvalidData, MalformedBody
from separatrix.limits import Limits
from separatrix.readers.media import Content
from separatrix.readers.tables.table import Table
from separatrix.readers.typed import typed_table
from separatrix.readers.unpacking import check_unpacked

_PANDAS_INDEX = re.compile(r"__index_level_\d+__").fullmatch
_DAMAGED = (
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError),
    *(LookupError, TypeError, ValueError, RecursionError, StopIteration),
)
# Field numbers in parquet.thrift.
_ROWS, _ROW_GROUPS, _CHUNKS, _CHUNK_METADATA, _VALUES, _UNPACKED_BYTES = 3, 4, 1, 3, 5, 6


def read_parquet(content: Content, limits: Limits) -> Table:
    data = bytes(content)
    try:
        _check_footer(data, limits)
        columns = pl.read_parquet(data).get_columns()
    except _DAMAGED:
        raise MalformedBody(
            "The body is not a whole Parquet file, is encrypted, or has two columns of one name. "
            "Send a plain file, unchanged (with curl: --data-binary, not -d)."
        ) from None
    kept = [column for column in columns if not _PANDAS_INDEX(column.name)]
    if not kept or not len(kept[0]):
        raise InvalidData("The Parquet file is empty. Send some rows.")
    table = typed_table("parquet", [part for column in kept for part in _spread(column)], limits)
    if len(kept) < len(columns):
        table.warnings = ("Left out the index that pandas saved.",)
    return table


def _spread(column: pl.Series) -> list[pl.Series]:
    """A column of vectors, such as embeddings, as a column for each of their places."""
    dtype = column.dtype
    if not isinstance(dtype, pl.List | pl.Array) or not dtype.inner.is_numeric():
        return [column]
    lengths = column.cast(pl.List(dtype.inner)).list.len()
    if lengths.null_count() or lengths.n_unique() > 1 or not 0 < lengths[0] <= 100_000:
        return [column]
    places = column.explode().cast(pl.Float64).to_numpy().reshape(len(column), -1).T
    return [pl.Series(f"{column.name}[{at}]", values) for at, values in enumerate(places)]


def _check_footer(data: bytes, limits: Limits) -> None:
    """A run of one value takes no room in the file, so values are counted as well as bytes."""
    size = int.from_bytes(data[-8:-4], "little")
    if data[-4:] != b"PAR1" or size > len(data):
        raise ValueError("no footer")
    footer = _struct(iter(data[-8 - size : -8]))
    groups = [[chunk[_CHUNK_METADATA] for chunk in group[_CHUNKS]] for group in footer[_ROW_GROUPS]]
    chunks = [chunk for group in groups for chunk in group]
    limits.reserve_dense(footer[_ROWS], max(map(len, groups), default=1) - 1)
    limits.reserve_cells(sum(chunk[_VALUES] for chunk in chunks) - footer[_ROWS], "cells")
    check_unpacked(sum(chunk[_UNPACKED_BYTES] for chunk in chunks), limits)


def _struct(source: Iterator[int]) -> dict[int, Any]:
    """A struct in Thrift's compact protocol, by field number. Polars doesn't show these sizes."""
    fields, number = {}, 0
    while byte := next(source):
        number = number + (byte >> 4) if byte >> 4 else _varint(source) >> 1
        fields[number] = _value(source, byte & 15) if byte & 15 > 2 else None  # a boolean
    return fields


def _value(source: Iterator[int], kind: int) -> Any:
    match kind:
        case 4 | 5 | 6:
            return _varint(source) >> 1  # the sign is in the lowest bit, and sizes have none
        case 12:
            return _struct(source)
        case 9:
            byte = next(source)
            count = byte >> 4 if byte >> 4 < 15 else _varint(source)
            return [_value(source, byte & 15) for _ in range(count)]
    size = _varint(source) if kind == 8 else 8 if kind == 7 else 1
    return next(islice(source, size - 1, size)) if size else None


def _varint(source: Iterator[int]) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = next(source)
        number |= (byte & 127) << shift
        if byte < 128:
            break
    return number
