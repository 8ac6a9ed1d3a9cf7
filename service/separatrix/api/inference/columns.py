"""From input tensors that are a table's columns, or lines of LIBSVM, to a model's points."""

import math
from collections.abc import Iterator
from typing import Any

from separatrix.api.inference.inputs import unpack_binary, wrong_count
from separatrix.api.inference.request import Tensor
from separatrix.core.model import Model
from separatrix.core.points import Points
from separatrix.errors import InvalidData, MalformedBody
from separatrix.limits import Limits
from separatrix.readers.json_text import parse_json
from separatrix.readers.media import Body
from separatrix.readers.options import NO_OPTIONS
from separatrix.readers.reading import read_points
from separatrix.readers.request import QueryContext, Warn
from separatrix.wording import counted, kind_of, quoted

_MOST_COLUMN_CELLS = 1_000_000  # each becomes a Python object


def read_columns(tensors: list[Tensor], model: Model, limits: Limits, warn: Warn) -> Points:
    """Read tensors as columns, which are matched, filled in and encoded as records are."""
    names, rows = [tensor.header["name"] for tensor in tensors], tensors[0].header["shape"][0]
    for header in (tensor.header for tensor in tensors):
        if header["shape"] not in ([rows], [rows, 1]):
            raise InvalidData(
                f"The input {quoted(header['name'])} has shape {header['shape']}. Send one tensor "
                f"of numbers, or a tensor of shape [{rows}] for each column."
            )
    if len(set(names)) < len(names) or not 0 < rows * len(names) <= _MOST_COLUMN_CELLS:
        raise InvalidData(
            f"Columns need distinct names, and from 1 to {_MOST_COLUMN_CELLS:,} cells in all. "
            "For more, send one tensor of points, or a CSV file to /v1/models/{id}/predict."
        )
    limits.check("max_rows", rows, "rows")
    columns = dict(zip(names, map(_column, tensors), strict=True))
    if len(tensors) == 1 and tensors[0].header["datatype"] == "BYTES":
        known = model.encoding.columns if model.encoding else ()
        if len(known) == 1:  # such as a model of messages, whose input needs no name
            columns = {known[0].name: columns[names[0]]}
        elif not (known or model.feature_names):
            return _read_libsvm(columns[names[0]], model, limits, warn)
    return _read_table(columns, rows, QueryContext(model, False, NO_OPTIONS, limits, warn))


def _read_table(columns: dict[str, list[Any]], rows: int, context: QueryContext) -> Points:
    from separatrix.readers.json_records import read_column_lists  # these load Polars
    from separatrix.readers.tables.querying import query_rows

    return query_rows(read_column_lists(columns, rows), context).points


def _read_libsvm(lines: list[Any], model: Model, limits: Limits, warn: Warn) -> Points:
    """Read sparse rows from lines of text, since the protocol has no sparse tensors."""
    text = "".join(f"{line or 0}\n" for line in lines)  # a label alone is a row of zeros
    points = read_points(Body(text.encode(), "text/x-libsvm"), {}, model, limits, warn)
    if len(points) != len(lines):
        raise InvalidData(
            f"The input's {counted(len(lines), 'string')} held {counted(len(points), 'row')}. "
            "Send one line of LIBSVM text in each, such as '3:1.5 17:2'."
        )
    return points


def _column(tensor: Tensor) -> list[Any]:
    rows = tensor.header["shape"][0]
    if tensor.binary is None:
        data = parse_json(tensor.text) if tensor.text else tensor.header.get("data") or []
        cells = [cell[0] if isinstance(cell, list) and len(cell) == 1 else cell for cell in data]
    elif tensor.header["datatype"] == "BYTES":
        cells = list(_strings(tensor.header["name"], tensor.binary, rows))
    else:
        cells = unpack_binary(tensor, tensor.binary).tolist()
    if len(cells) != rows:
        raise wrong_count(tensor, len(cells))
    return [_plain(cell, tensor, row) for row, cell in enumerate(cells)]


def _plain(cell: object, tensor: Tensor, row: int) -> object:
    """A cell as a record would hold it, where NaN is a missing one."""
    if isinstance(cell, int | float) and abs(cell) > 10**308:
        found = "infinity"
    elif isinstance(cell, list | dict):
        found = kind_of(cell)
    else:
        return None if isinstance(cell, float) and math.isnan(cell) else cell
    name = quoted(tensor.header["name"])
    raise InvalidData(f"Row {row} of the input {name} is {found}. Send a finite number or text.")


def _strings(name: str, binary: memoryview, rows: int) -> Iterator[str]:
    """Decode a BYTES tensor. Each string is its length, in four bytes, and then its UTF-8."""
    stop = row = 0
    while stop < len(binary):
        start = stop + 4
        stop = start + int.from_bytes(binary[stop:start], "little")
        if stop > len(binary) or row == rows:
            raise MalformedBody(
                f"The bytes of the input {quoted(name)} are not {counted(rows, 'string')}. Send "
                "each as its length, in four bytes, and then its text."
            )
        try:
            yield str(binary[start:stop], "utf-8")
        except UnicodeDecodeError:
            raise MalformedBody(f"Row {row} of the input {quoted(name)} is not UTF-8.") from None
        row += 1
