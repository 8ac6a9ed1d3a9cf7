"""The input tensors that a model takes, and the points in a tensor of numbers."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separatrix.api.inference.request import Tensor
from separatrix.api.inference.schemas import Datatype, TensorMetadata
from separatrix.core.dataset import check_points
from separatrix.core.model import Model
from separatrix.core.points import dense
from separatrix.errors import InvalidData
from separatrix.limits import Limits
from separatrix.native.arrays import Matrix, Vector
from separatrix.readers.json_scanning import parse_numbers
from separatrix.readers.json_text import parse_json
from separatrix.readers.media import PIECE, Body
from separatrix.readers.reading import read_points
from separatrix.wording import counted, kind_of, quoted

_DTYPES: dict[Datatype, str] = {
    "BOOL": "?", "FP16": "<f2", "FP32": "<f4", "FP64": "<f8",
    "INT8": "<i1", "INT16": "<i2", "INT32": "<i4", "INT64": "<i8",
    "UINT8": "<u1", "UINT16": "<u2", "UINT32": "<u4", "UINT64": "<u8",
}  # fmt: skip
_place = "row {}, column {}".format


def describe_inputs(model: Model) -> list[TensorMetadata]:
    columns = model.encoding.columns if model.encoding else ()
    if all(column.kind == "number" for column in columns):
        return [{"name": "points", "datatype": "FP64", "shape": [-1, model.n_features]}]
    return [
        {"name": c.name, "datatype": "FP64" if c.kind == "number" else "BYTES", "shape": [-1]}
        for c in columns
    ]


def is_matrix(tensors: list[Tensor], model: Model) -> bool:
    """Whether the request is one tensor of points. Otherwise its tensors are columns."""
    header = tensors[0].header
    if len(tensors) > 1 or header["datatype"] in ("BYTES", "BOOL"):
        return False
    if header["shape"][1:] not in ([], [1]) or model.n_features == 1:
        return True
    columns = [column.name for column in model.encoding.columns] if model.encoding else []
    return header["name"] not in (columns or model.feature_names or ())


def read_matrix(tensor: Tensor, model: Model, limits: Limits) -> Matrix:
    rows, width = shape = _matrix_shape(tensor, model)
    limits.check("max_rows", rows, "rows")
    limits.reserve_cells(rows * width, "cells (rows × features)")
    if tensor.binary is not None:
        with np.errstate(invalid="ignore"):  # a signalling NaN is refused below, by place
            cells = np.require(unpack_binary(tensor, tensor.binary), np.float64, ["ALIGNED"])
    elif tensor.text is None:
        cells = _as_numbers(_flattened(tensor.header.get("data") or [], width), 0)
    else:
        cells = _read_numbers(tensor.text, shape, model, limits)
    if len(cells) != rows * width:
        raise wrong_count(tensor, len(cells))
    return check_points(cells.reshape(shape), _place)


def _matrix_shape(tensor: Tensor, model: Model) -> tuple[int, int]:
    """Its rows and width. One dimension is one row, unless the model has only one feature."""
    sent, features = tensor.header["shape"], model.n_features
    rows, width = sent if len(sent) == 2 else (sent[0], 1) if features == 1 else (1, sent[0])
    if not rows or width != features:
        raise InvalidData(
            f"The input has shape {sent}, and the model takes {counted(features, 'feature')}. "
            f"Send shape [rows, {features}], with at least one row."
        )
    return rows, width


def _flattened(data: list[Any], width: int) -> list[Any]:
    is_rows = all(isinstance(row, list) and len(row) == width for row in data)
    return list(chain.from_iterable(data)) if is_rows else data


def _read_numbers(text: bytes, shape: tuple[int, int], model: Model, limits: Limits) -> Vector:
    """The numbers of a JSON list, flat or of rows. The slow ways find what is wrong with it."""
    cells, is_nested = np.empty(math.prod(shape)), text.find(b"[", 1) >= 0
    expected = len(text), len(cells), shape[1] if is_nested else len(cells)
    if parse_numbers(np.frombuffer(text, np.uint8), 0, is_nested, cells) == expected:
        return cells
    if is_nested:
        body = Body(b'{"points":%b}' % text, "application/json")
        return dense(read_points(body, {}, model, limits)).ravel()
    parts: list[Vector] = []
    for piece in _pieces(text):
        parts.append(_as_numbers(parse_json(piece), sum(map(len, parts))))
    return np.concatenate(parts)


def _pieces(text: bytes) -> Iterator[bytes]:
    """A long list as several short ones, so that no step holds the GIL for long."""
    start = 0
    while (comma := text.find(b",", start + PIECE)) >= 0:
        yield b"[%b]" % text[start + 1 : comma]
        start = comma
    yield b"[" + text[start + 1 :] if start else text


def _as_numbers(items: list[Any], first: int) -> Vector:
    for at, item in enumerate(items, first):
        if type(item) not in (int, float):
            raise InvalidData(f"data[{at}] is {kind_of(item)}. Send a number there.")
    return np.array([math.inf if abs(item) > 10**308 else item for item in items], np.float64)


def unpack_binary(tensor: Tensor, binary: memoryview) -> NDArray[Any]:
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


def wrong_count(tensor: Tensor, count: int) -> InvalidData:
    name, shape = quoted(tensor.header["name"]), tensor.header["shape"]
    return InvalidData(
        f"The input {name} has {counted(count, 'value')}, and its shape {shape} takes "
        f"{math.prod(shape):,}. Make them agree."
    )
