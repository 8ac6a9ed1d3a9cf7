"""A model as bytes that are quick to write and to read, for the database and between processes.

A prefix (mark, version, header length), the document as JSON with each array replaced by its
dtype, shape and offset, and then the arrays' little-endian bytes. Only our own bytes come here, so
they skip the checks that an imported document gets.
"""

import io
import math
import struct
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from separatrix.errors import InvalidDocument
from separatrix.formats.schema import ARRAY_PARTS, VERSION, ModelDocument, refuse_newer
from separatrix.learning.model import Model

_MARK = b"SEPARATX"
_PREFIX = struct.Struct("<8sQQ")
_VALUES_AT_ONCE = 2**17
"""A copy holds the GIL, so a long one would stall predictions."""


def pack(model: Model) -> bytes:
    arrays: list[NDArray[Any]] = []

    def set_aside(array: NDArray[Any]) -> dict[str, object]:
        offset = sum(earlier.nbytes for earlier in arrays)
        arrays.append(array)
        return {"dtype": array.dtype.str, "shape": array.shape, "offset": offset}

    header = orjson.dumps(ModelDocument.of(model).model_dump(), default=set_aside)
    header += b" " * (-len(header) % 8)  # aligns the arrays, so that reading needn't copy them
    packed = io.BytesIO()
    packed.write(_PREFIX.pack(_MARK, VERSION, len(header)) + header)
    for values in map(np.ravel, arrays):
        for start in range(0, len(values), _VALUES_AT_ONCE):
            packed.write(values[start : start + _VALUES_AT_ONCE].data)
    return packed.getvalue()


def unpack(content: bytes | memoryview) -> Model:
    """The model's arrays are views of `content`."""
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
                part[name] = _view(content[end:], **value)
    return fields


def _view(arrays: memoryview, dtype: str, shape: list[int], offset: int) -> NDArray[Any]:
    return np.frombuffer(arrays, dtype, math.prod(shape), offset).reshape(shape)
