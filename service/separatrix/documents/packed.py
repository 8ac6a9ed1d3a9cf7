"""A model as bytes that are quick to write and to read, for the database and between processes.

A prefix (mark, version, header length), the document as JSON with each array replaced by its
dtype, shape and offset, and then the arrays' little-endian bytes, each in the narrowest type that
holds it exactly. Only our own bytes come here, so they skip the checks that an import gets.
"""

import math
import struct
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from separatrix.core.model import Model
from separatrix.core.points import SparsePoints
from separatrix.documents.numbers import Array
from separatrix.documents.schema import ARRAY_PARTS, VERSION, ModelDocument, refuse_newer
from separatrix.errors import InvalidDocument

_MARK = b"SEPARATX"
_PREFIX = struct.Struct("<8sQQ")
_NARROW_TYPES = ("u1", "<i4", "<f4")
_FEW_VALUES = 1024
_VALUES_IN_CACHE = 2**15


def pack(model: Model) -> memoryview:
    arrays: list[NDArray[np.uint8]] = []

    def set_aside(array: NDArray[Any]) -> dict[str, object]:
        values, offset = _narrowed(array.ravel()), sum(map(len, arrays))
        arrays.extend([values.view(np.uint8), np.zeros(-values.nbytes % 8, np.uint8)])
        return {"dtype": values.dtype.str, "shape": array.shape, "offset": offset}

    header = orjson.dumps(ModelDocument.of(model).model_dump(), default=set_aside)
    header += b" " * (-len(header) % 8)  # aligns the arrays, so that reading needn't copy them
    opening = np.frombuffer(_PREFIX.pack(_MARK, VERSION, len(header)) + header, np.uint8)
    return np.concatenate([opening, *arrays]).data  # unlike bytes.join, it frees the GIL


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """The values in the narrowest exact type. Many features are only flags or counts."""
    if len(values) <= _FEW_VALUES or values.itemsize < 8:
        return values
    pieces = np.split(values, range(_FEW_VALUES, len(values), _VALUES_IN_CACHE))
    for dtype in _NARROW_TYPES:
        if all(_is_exact(piece, dtype) for piece in pieces):
            return values.astype(dtype)
    return values


def _is_exact(values: NDArray[Any], dtype: str) -> bool:
    """Compares bits, so that even the sign of a zero is kept."""
    with np.errstate(all="ignore"):
        again = values.astype(dtype).astype(values.dtype)
    return np.array_equal(again.view(np.int64), values.view(np.int64))


def unpack(content: bytes | memoryview) -> Model:
    """The arrays that were not narrowed are views of `content`."""
    try:
        return ModelDocument.model_validate(_read_fields(memoryview(content))).build()
    except (struct.error, ValueError, TypeError, KeyError) as error:
        raise InvalidDocument(
            "The stored model is damaged. Import it again from an export, or train it again."
        ) from error


def _read_fields(content: memoryview) -> Any:
    mark, version, length = _PREFIX.unpack_from(content)
    if mark != _MARK:
        raise ValueError("not a packed model")
    refuse_newer(version)
    end = _PREFIX.size + length
    fields = orjson.loads(content[_PREFIX.size : end])
    for part in filter(None, map(fields.get, ARRAY_PARTS)):
        for name, value in part.items():
            if isinstance(value, dict):
                part[name] = _array(content[end:], value)
    return fields


def _array(arrays: memoryview, place: dict[str, Any]) -> Array:
    if "width" not in place:
        return _view(arrays, **place)
    values, columns, starts = (
        _view(arrays, **place[name]) for name in ("values", "columns", "starts")
    )
    return SparsePoints(values.astype(np.float64, copy=False), columns, starts, place["width"])


def _view(arrays: memoryview, dtype: str, shape: list[int], offset: int) -> NDArray[Any]:
    return np.frombuffer(arrays, dtype, math.prod(shape), offset).reshape(shape)
