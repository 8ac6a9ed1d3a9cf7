"""The JSON list `records` to a `Table`."""

from collections import defaultdict
from functools import cache, partial
from itertools import chain
from typing import Any

import orjson
import polars as pl

from separatrix.errors import InvalidData
from separatrix.limits import Limits
from separatrix.readers.json_points import as_list
from separatrix.readers.json_text import ItemRun
from separatrix.readers.tables.spelling import folded
from separatrix.readers.tables.table import Cells, Table
from separatrix.wording import kind_of, quoted

_NULL = type(None)
_NESTED = {list, dict}


def read_records(field: object, limits: Limits) -> Table:
    records = as_list(field, "records", 'objects, such as [{"width": 1.5, "label": "a"}]')
    limits.check("max_rows", len(records), "rows")
    chunks: dict[str, list[pl.Series]] = {}
    types: dict[str, set[type]] = defaultdict(set)
    nested_rows: dict[str, int] = {}
    for piece in records.pieces:
        objects = _objects(piece)
        names = dict.fromkeys(chain(chunks, *objects))
        limits.check_shape(len(records), len(names) - 1)
        for name in names:
            values = [record.get(name) for record in objects]
            found = set(map(type, values)) - {_NULL}
            if found & _NESTED:
                row = next(at for at, value in enumerate(values) if type(value) in _NESTED)
                nested_rows.setdefault(name, piece.rows.start + row)
                values, found = [None] * len(values), {str}
            types[name] |= found
            chunk = _chunk(values, found, name)
            if name not in chunks:
                chunks[name] = (
                    [pl.Series([], dtype=chunk.dtype).extend_constant(None, piece.rows.start)]
                    if piece.rows.start
                    else []
                )
            chunks[name].append(chunk)
    if not chunks:
        raise InvalidData("The records are all empty. Give each one a value for each column.")
    columns = [
        Cells(
            name.strip(),
            position,
            cache(partial(_joined, parts)),
            "records[{}]".format,
            json_types=frozenset(types[name]),
            nested_row=nested_rows.get(name),
        )
        for position, (name, parts) in enumerate(chunks.items())
    ]
    _refuse_respelled_keys(columns)
    return Table("records", columns, len(records))


def _refuse_respelled_keys(columns: list[Cells]) -> None:
    """`age` in some records and `Age` in the others would be two columns, half filled in."""
    first: dict[str, Cells] = {}
    for cells in columns:
        other = first.setdefault(folded(cells.name), cells)
        if other is cells:
            continue
        present = cells.load().is_not_null()
        if present.any() and not (present & other.load().is_not_null()).any():
            raise InvalidData(
                f"The key {quoted(cells.name)} in records[{present.arg_max()}] differs from "
                f"{quoted(other.name)} only in letter case or spacing. Spell it one way."
            )


def _objects(piece: ItemRun) -> list[dict[str, Any]]:
    text = piece.text
    try:
        items: list[Any] = orjson.loads(text)
        # orjson is the quicker, but hides a repeated key. That leaves a colon unaccounted for.
        if set(map(type, items)) == {dict} and sum(map(len, items)) == text.count(b":"):
            return items
    except orjson.JSONDecodeError:
        pass
    items = piece.items()
    for row, item in enumerate(items, piece.rows.start):
        if not isinstance(item, dict):
            raise InvalidData(
                f"records[{row}] is {kind_of(item)}. Send an object with a key for each column, "
                "or send lists of numbers as 'points'."
            )
    return items


def _chunk(values: list[Any], types: set[type], name: str) -> pl.Series:
    try:
        name.encode()
        return _array(values, types)
    except UnicodeError:
        raise InvalidData(
            f"Column {quoted(name)} of records holds broken Unicode: half of a surrogate pair. "
            "Send whole characters."
        ) from None


def _array(values: list[Any], types: set[type]) -> pl.Series:
    if types == {float}:
        return pl.Series(values, dtype=pl.Float64)
    # Only text holds any integer exactly, and keeps 1 apart from 1.0, as labels need.
    texts = values if types == {str} else list(map(_as_text, values))
    "".join(filter(None, texts)).encode()  # raises at broken Unicode
    return pl.Series(texts, dtype=pl.String)


def _as_text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else str(value).lower()


def _joined(chunks: list[pl.Series]) -> pl.Series:
    floats = all(chunk.dtype == pl.Float64 or not chunk.count() for chunk in chunks)
    return pl.concat([chunk.cast(pl.Float64 if floats else pl.String) for chunk in chunks])
