"""Values to JSON, for replies and for the database alike."""

from typing import Any

import orjson
from numpy.typing import NDArray
from pydantic import BaseModel


def to_json(value: object) -> bytes:
    """Plain values, arrays and pydantic models, nested in any way."""
    return orjson.dumps(value, default=_simpler, option=orjson.OPT_SERIALIZE_NUMPY)


def _simpler(value: BaseModel | NDArray[Any]) -> object:
    """orjson takes only contiguous arrays."""
    return value.model_dump() if isinstance(value, BaseModel) else value.tolist()
