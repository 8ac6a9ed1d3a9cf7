"""From input tensors to the points that a model takes."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
import simdjson
from numpy.typing import NDArray

from separatrix.api.inference.request import Tensor
from separatrix.api.inference.schemas import Datatype, TensorMetadata
from separatrix.errors import InvalidData, MalformedBody
from separatrix.formats.json_text import parse_json
from separatrix.formats.media import PIECE
from separatrix.formats.reading import Body, read_points
from separatrix.formats.request import Warn
from separatrix.formats.wording import counted, kind_of, quoted
from separatrix.learning.arrays import Matrix, Vector
from separatrix.learning.dataset import check_points
from separatrix.learning.model import Model
from separatrix.limits import Limits

_MOST_COLUMN_CELLS = 1_000_000  # each becomes a Python object
_DTYPES: dict[Datatype, str] = {
    "BOOL": "?", "FP16": "<f2", "FP32": "<f4", "FP64": "<f8",
    "INT8": "<i1", "INT16": "<i2", "INT32": "<i4", "INT64": "<i8",
    "UINT8": "<u1", "UINT16": "<u2", "UINT32": "<u4", "UINT64": "<u8",
}  # fmt: skip


def describe_inputs(model: Model) -> list[TensorMetadata]:
    columns = model.encoding.columns if model.encoding else ()
    if all(column.kind == "number" for column in columns):
        return [{"name": "points", "datatype": "FP64", "shape": [-1, model.n_features]}]
    return [
        {"name": c.name, "datatype": "FP64" if c.kind == "number" else "BYTES", "shape": [-1]}
        for c in columns
    ]


def is_matrix(tensors: list[Tensor]) -> bool:
    """Otherwise they are a table's columns."""
    return len(tensors) == 1 and tensors[0].header["datatype"] not in ("BYTES", "BOOL")


def read_matrix(tensor: Tensor, model: Model, limits: Limits) -> Matrix:
    shape = _matrix_shape(tensor, model)
    limits.check_shape(*shape)
    if tensor.binary is not None:
        with np.errstate(invalid="ignore"):  # a signalling NaN is refused below, by place
            cells = np.require(_unpack(tensor, tensor.binary), np.float64, ["ALIGNED"])
    else:
        text = tensor.text or orjson.dumps(tensor.header.get("data"))
        if text.find(b"[", 1) >= 0:
            return _read_rows(tensor, text, shape, model, limits)
        cells = _read_flat(tensor, text)
    return check_points(cells.reshape(shape), "row {}, column {}".format)


def read_columns(tensors: list[Tensor], model: Model, limits: Limits, warn: Warn) -> Matrix:
    """They are matched, filled in and encoded as records are."""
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
    cells = zip(*map(_column, tensors), strict=True)
    records = orjson.dumps({"records": [dict(zip(names, row, strict=True)) for row in cells]})
    return read_points(Body(records, "application/json"), {}, model, limits, warn)


def _matrix_shape(tensor: Tensor, model: Model) -> tuple[int, int]:
    """A tensor of one dimension is one row, unless the model has only one feature."""
    sent, features = tensor.header["shape"], model.n_features
    rows, width = sent if len(sent) == 2 else (sent[0], 1) if features == 1 else (1, sent[0])
    if not rows or width != features:
        raise InvalidData(
            f"The input has shape {sent}, and the model takes {counted(features, 'feature')}. "
            f"Send shape [rows, {features}], with at least one row."
        )
    return rows, width


def _read_rows(
    tensor: Tensor, text: bytes, shape: tuple[int, int], model: Model, limits: Limits
) -> Matrix:
    points = read_points(Body(b'{"points":%b}' % text, "application/json"), {}, model, limits)
    if points.shape != shape:
        raise _wrong_count(tensor, points.size)
    return points


def _read_flat(tensor: Tensor, text: bytes) -> Vector:
    cells, count, parser = np.empty(math.prod(tensor.header["shape"])), 0, simdjson.Parser()
    for piece in _pieces(text):
        numbers = _parse_numbers(parser, piece, count)
        if count + len(numbers) <= len(cells):
            cells[count : count + len(numbers)] = numbers
        count += len(numbers)
    if count != len(cells):
        raise _wrong_count(tensor, count)
    return cells


def _pieces(text: bytes) -> Iterator[bytes]:
    """A long list as several short ones, so that no step holds the GIL for long."""
    start = 0
    while (comma := text.find(b",", start + PIECE)) >= 0:
        yield b"[%b]" % text[start + 1 : comma]
        start = comma
    yield b"[" + text[start + 1 :] if start else text


def _parse_numbers(parser: Any, text: bytes, first: int) -> Vector:
    try:
        return np.frombuffer(parser.parse(text).as_buffer(of_type="d"))
    except (ValueError, TypeError, RuntimeError):
        items = parse_json(text)
    for at, item in enumerate(items, first):
        if type(item) not in (int, float):
            raise InvalidData(f"data[{at}] is {kind_of(item)}. Send a number there.")
    return np.array([math.inf if abs(item) > 10**308 else item for item in items], np.float64)


def _unpack(tensor: Tensor, binary: memoryview) -> NDArray[Any]:
    header = tensor.header
    dtype = np.dtype(_DTYPES[header["datatype"]])
    needed = math.prod(header["shape"]) * dtype.itemsize
    if len(binary) != needed:
        raise InvalidData(
            f"The input {quoted(header['name'])} has {len(binary):,} bytes, and "
            f"{header['datatype']} of shape {header['shape']} takes {needed:,}. Correct its shape "
            "or its datatype."
        )
    return np.frombuffer(binary, dtype)


def _column(tensor: Tensor) -> list[Any]:
    rows = tensor.header["shape"][0]
    if tensor.binary is None:
        data = parse_json(tensor.text) if tensor.text else tensor.header.get("data") or []
        cells = [cell[0] if isinstance(cell, list) and len(cell) == 1 else cell for cell in data]
    elif tensor.header["datatype"] == "BYTES":
        cells = list(_strings(tensor.header["name"], tensor.binary, rows))
    else:
        cells = _unpack(tensor, tensor.binary).tolist()
    if len(cells) != rows:
        raise _wrong_count(tensor, len(cells))
    return [_plain(cell, tensor, row) for row, cell in enumerate(cells)]


def _plain(cell: object, tensor: Tensor, row: int) -> object:
    """orjson writes NaN as null, a missing cell. It would do the same to infinity."""
    if isinstance(cell, int | float) and abs(cell) > 2**63 - 1:
        if abs(cell) <= 10**308:
            return float(cell)
        found = "infinity"
    elif isinstance(cell, list | dict):
        found = kind_of(cell)
    else:
        return cell
    name = quoted(tensor.header["name"])
    raise InvalidData(f"Row {row} of the input {name} is {found}. Send a finite number or text.")


def _strings(name: str, binary: memoryview, rows: int) -> Iterator[str]:
    """Each is its length, in four bytes, and then its UTF-8."""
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


def _wrong_count(tensor: Tensor, count: int) -> InvalidData:
    name, shape = quoted(tensor.header["name"]), tensor.header["shape"]
    return InvalidData(
        f"The input {name} has {counted(count, 'value')}, and its shape {shape} takes "
        f"{math.prod(shape):,}. Make them agree."
    )
