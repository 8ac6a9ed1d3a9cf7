"""Values to JSON, for replies and for the database alike."""

from collections.abc import Callable
from typing import Any

import orjson
from numpy.typing import NDArray
from pydantic import BaseModel

_VALUES_AT_ONCE = 20_000  # about a millisecond's writing


def to_json(value: object) -> bytes:
    """Plain values, arrays and pydantic models, nested in any way."""
    return orjson.dumps(value, default=_simpler, option=orjson.OPT_SERIALIZE_NUMPY)


def long_list(rows: range, width: int, items: Callable[[slice], object]) -> Any:
    """What `to_json` writes as the list `items(rows)`, where each item has about `width` values.

    orjson holds the GIL throughout, so a long one is made and written in pieces beforehand.
    """
    step = max(1, _VALUES_AT_ONCE // width)
    if len(rows) <= step:
        return items(slice(rows.start, rows.stop))
    texts = []
    for at in rows[::step]:
        texts += [b",", to_json(items(slice(at, min(at + step, rows.stop))))[1:-1]]
    return orjson.Fragment(b"".join([b"[", *texts[1:], b"]"]))


def long_array(array: NDArray[Any] | None) -> Any:
    if array is None or array.size <= _VALUES_AT_ONCE:
        return array
    return long_list(range(len(array)), array[:1].size, array.__getitem__)


def _simpler(value: BaseModel | NDArray[Any]) -> object:
    """orjson takes only contiguous arrays of numbers."""
    return value.model_dump() if isinstance(value, BaseModel) else value.tolist()
