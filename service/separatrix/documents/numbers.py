"""The arrays of a stored model: how a field declares one, and how it is read."""

import zlib
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import simdjson
from numpy.typing import NDArray
from pydantic_core import CoreSchema, core_schema

from separatrix.core.points import SparsePoints

Array = NDArray[Any] | SparsePoints


@dataclass(frozen=True)
class Numbers:
    """Declares a field to be an array. Axes of the same name have the same length."""

    axes: tuple[str, ...]
    whole: bool = False
    """Integers, none negative."""
    below: str | None = None
    """The axis that the integers are positions in."""
    may_be_sparse: bool = False
    """The matrix may be written as an object with the fields of `SparsePoints`."""

    def __get_pydantic_core_schema__(self, *_: object) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self._read)

    def __get_pydantic_json_schema__(self, *_: object) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": "integer" if self.whole else "number"}
        for _axis in self.axes:
            schema = {"type": "array", "items": schema}
        if self.may_be_sparse:
            schema = {"anyOf": [schema, _sparse_schema()]}
        return schema | {"description": f"Shape: {' × '.join(self.axes)}."}

    def _read(self, value: object) -> Array:
        if self.may_be_sparse and isinstance(value, SparsePoints):
            return value
        if self.may_be_sparse and isinstance(value, simdjson.Object):
            return _read_sparse(value)
        return self.read_dense(value)

    def read_dense(self, value: object) -> NDArray[Any]:
        array = self._parse(value) if isinstance(value, simdjson.Array) else value
        if not isinstance(array, np.ndarray) or array.ndim != len(self.axes):
            raise self._refusal()
        return np.require(array, "<i8" if self.whole else "<f8", ["C", "A"])

    def _parse(self, items: simdjson.Array) -> NDArray[Any]:
        kind: Literal["i", "d"] = "i" if self.whole else "d"
        try:
            flat = np.frombuffer(items.as_buffer(of_type=kind), "i8" if self.whole else "f8")
            if len(self.axes) == 1:
                return flat.reshape(len(items))
            (width,) = {len(row) if isinstance(row, simdjson.Array) else None for row in items}
            return flat.reshape(len(items), width or 0)
        except (TypeError, ValueError):
            raise self._refusal() from None

    def _refusal(self) -> ValueError:
        rows = "equally long lists of " * (len(self.axes) - 1)
        return ValueError(f"it must be a list of {rows}{'whole ' * self.whole}numbers")


def checksum(array: Array) -> int:
    """The CRC-32 of the values, not of their text, which tools may reformat."""
    total = 0
    for part in array.arrays if isinstance(array, SparsePoints) else [array]:
        total = zlib.crc32((part + 0).data, total)  # adding 0 turns -0.0 into 0.0
    return total


def _read_sparse(fields: simdjson.Object) -> SparsePoints:
    """Check everything that compiled code would trust."""
    if set(fields) != {"values", "columns", "starts", "width"}:
        raise ValueError("a sparse matrix has values, columns, starts and width, and no more")
    values = Numbers(("entries",)).read_dense(fields["values"])
    indices = Numbers(("entries",), whole=True)
    columns, starts = indices.read_dense(fields["columns"]), indices.read_dense(fields["starts"])
    if type(width := fields["width"]) is not int or not 0 < width < 2**32:
        raise ValueError("its width must be a whole number from 1 to 4,294,967,295")
    if len(columns) != len(values) or not ((columns >= 0) & (columns < width)).all():
        raise ValueError("it needs a column from 0 to below its width for each value")
    spans_all = len(starts) and (starts[0], starts[-1]) == (0, len(values))
    if not spans_all or (starts[1:] < starts[:-1]).any():
        raise ValueError("its starts must rise from 0 to the number of values")
    if not np.isin(np.flatnonzero(np.diff(columns) <= 0) + 1, starts).all():
        raise ValueError("its columns must rise within each row")
    return SparsePoints(values, columns.astype(np.uint32), starts.astype(np.uint32), width)


def _sparse_schema() -> dict[str, Any]:
    properties = {
        "values": {"type": "array", "items": {"type": "number"}},
        "columns": {"type": "array", "items": {"type": "integer"}},
        "starts": {"type": "array", "items": {"type": "integer"}},
        "width": {"type": "integer"},
    }
    return {
        "type": "object",
        "description": "Sparse: row i has the entries from starts[i] to starts[i + 1].",
        "properties": properties,
        "required": list(properties),
    }
