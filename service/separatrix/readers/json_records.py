"""The JSON list `records` to a `Table`."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import orjson
import polars as pl

from separatrix.errors import InvalidData, MalformedBody
from separatrix.limits import Limits
from separatrix.native.arrays import Vector
from separatrix.native.threads import cores
from separatrix.readers.json_points import as_list
from separatrix.readers.json_scanning import index_records, parse_numbers, write_columns
from separatrix.readers.json_text import ItemRun, parse_json
from separatrix.readers.tables.spelling import folded
from separatrix.readers.tables.table import Cells, Table
from separatrix.wording import kind_of, quoted


class _Values(NamedTuple):
    """One key's values in a run of records."""

    types: set[type]
    texts: Callable[[], pl.Series]
    """Only text holds any integer exactly, and keeps 1 apart from 1.0, as labels need."""
    numbers: Vector | None = None
    nested_row: int | None = None


def read_records(field: object, limits: Limits) -> Table:
    records = as_list(field, "records", 'objects, such as [{"width": 1.5, "label": "a"}]')
    limits.check("max_rows", len(records), "rows")
    names: set[str] = set()

    def read(run: ItemRun) -> dict[str, _Values]:
        values = _by_key(run.text, run.rows, len(records), limits)
        if values is None:  # say what is wrong; or else one key was escaped in two ways
            values = _by_key(json.dumps(_objects(run)).encode(), run.rows, len(records), limits)
        names.update(values or ())
        limits.reserve_dense(len(records), len(names) - 1)
        return values or {}

    runs = list(zip(records.runs, cores.map(read, records.runs), strict=True))
    if not names:
        raise InvalidData("The records are all empty. Give each one a value for each column.")
    columns = [
        _column(name, at, [of.get(name) or _parsed([None] * len(run), name) for run, of in runs])
        for at, name in enumerate(dict.fromkeys(name for _, of in runs for name in of))
    ]
    _refuse_respelled_keys(columns)
    return Table("records", columns, len(records))


def read_column_lists(columns: Mapping[str, list[Any]], rows: int) -> Table:
    """From JSON values that are already parsed, where None is a missing cell."""
    named = enumerate(columns.items())
    return Table("records", [_column(n, at, [_parsed(cells, n)]) for at, (n, cells) in named], rows)


def _by_key(text: bytes, rows: slice, total: int, limits: Limits) -> dict[str, _Values] | None:
    """Rewrite a list of records as a list for each key, and parse those. None if that fails."""
    source, count = np.frombuffer(text, np.uint8)[1:-1], rows.stop - rows.start
    keys = np.empty(2 * min(len(text) // 4 + 1, limits.max_features + 2), np.int64)
    members = np.empty(len(text), np.int64)
    width, found = index_records(source, count, keys, members)
    if width <= 0:
        return None if width else {}
    limits.reserve_dense(total, width - 1)
    out = np.empty(len(text) + (5 * count + 1) * width, np.uint8)
    ends = write_columns(source, count, keys[: 2 * width], members[: 4 * found], out).tolist()
    lists = [out[start:stop].tobytes() for start, stop in pairwise([0, *ends])]

    def values(name: str, items: bytes) -> _Values:
        numbers = np.empty(count)  # plain ones need no Python objects
        if parse_numbers(np.frombuffer(items, np.uint8), 0, False, numbers)[0] < len(items):
            return _parsed(_loads(items), name, rows.start)
        if b"." in items or b"e" in items or b"E" in items:
            return _Values({float}, lambda: _texts(_loads(items), name), numbers)
        digits = items[1:-1].replace(b",", b" ")
        return _Values({int}, lambda: pl.Series(digits.decode().split()), numbers)

    with suppress(MalformedBody):
        if lists and len(set(names := _loads(lists[0]))) == width:
            return dict(zip(names, map(values, names, lists[1:]), strict=True))
    return None


def _loads(text: bytes) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:  # it is the quicker, but takes no NaN
        return parse_json(text)


def _objects(run: ItemRun) -> list[Any]:
    items = run.items()
    for row, item in enumerate(items, run.rows.start):
        if not isinstance(item, dict):
            raise InvalidData(
                f"records[{row}] is {kind_of(item)}. Send an object with a key for each column, "
                "or send lists of numbers as 'points'."
            )
    return items


def _parsed(values: list[Any], name: str, first_row: int = 0) -> _Values:
    types = set(map(type, values)) - {type(None)}
    if types & {list, dict}:
        row = next(at for at, value in enumerate(values) if isinstance(value, list | dict))
        return _Values({str}, partial(_texts, [None] * len(values), name), None, first_row + row)
    if types <= {int, float}:
        with suppress(OverflowError):
            return _Values(types, partial(_texts, values, name), np.array(values, np.float64))
    texts = _texts(values, name)
    return _Values(types, lambda: texts)


def _texts(values: list[Any], name: str) -> pl.Series:
    texts = [v if v is None or isinstance(v, str) else str(v).lower() for v in values]
    _refuse_broken("".join(filter(None, texts)), name)
    return pl.Series(texts, dtype=pl.String)


def _refuse_broken(text: str, name: str) -> None:
    try:
        text.encode()
    except UnicodeError:
        raise InvalidData(
            f"Column {quoted(name)} of records holds broken Unicode: half of a surrogate pair. "
            "Send whole characters."
        ) from None


def _column(name: str, position: int, parts: list[_Values]) -> Cells:
    _refuse_broken(name, name)
    cells = Cells(
        name.strip(),
        position,
        lambda: pl.concat([part.texts() for part in parts]) if parts[1:] else parts[0].texts(),
        "records[{}]".format,
        json_types=frozenset().union(*(part.types for part in parts)),
        nested_row=next((p.nested_row for p in parts if p.nested_row is not None), None),
    )
    numbers = [part.numbers for part in parts if part.numbers is not None]
    if len(numbers) == len(parts):
        cells.take_parsed(np.concatenate(numbers))
    return cells


def _refuse_respelled_keys(columns: list[Cells]) -> None:
    """`age` in some records and `Age` in the others would be two columns, half filled in."""
    first: dict[str, Cells] = {}
    for cells in columns:
        other = first.setdefault(folded(cells.name), cells)
        if other is cells:
            continue
        present = cells.strings.is_not_null()
        if present.any() and not (present & other.strings.is_not_null()).any():
            raise InvalidData(
                f"The key {quoted(cells.name)} in records[{present.arg_max()}] differs from "
                f"{quoted(other.name)} only in letter case or spacing. Spell it one way."
            )
