"""Query strings. A parameter that is unknown or given twice is refused, never ignored."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from pydantic import BaseModel, Field, ValidationError
from starlette.requests import Request

from separatrix.errors import InvalidSetting
from separatrix.storage.pages import CURSOR_PATTERN

Parameters = TypeVar("Parameters", bound=BaseModel)


class Query(BaseModel, extra="forbid", frozen=True):
    pass


class CursorPaging(Query):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(
        None, pattern=CURSOR_PATTERN, description="The `next_cursor` of the page before."
    )


class OffsetPaging(Query):
    limit: int = Field(1000, ge=1, le=100_000)
    offset: int = Field(0, ge=0)

    @property
    def rows(self) -> slice:
        return slice(self.offset, self.offset + self.limit)


def single_values(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, value in pairs:
        if name in values:
            raise InvalidSetting(f"The setting {name!r:.60} is given twice. Give it once.")
        values[name] = value
    return values


def read_query(request: Request, schema: type[Parameters]) -> Parameters:
    return parse_query(single_values(request.query_params.multi_items()), schema)


def take_from(query: dict[str, str], schema: type[Parameters]) -> Parameters:
    """Remove `schema`'s parameters from a query that has others too."""
    taken = {name: query.pop(name) for name in schema.model_fields if name in query}
    return parse_query(taken, schema)


def parse_query(query: Mapping[str, str], schema: type[Parameters]) -> Parameters:
    if unknown := [name for name in query if name not in schema.model_fields]:
        known = ", ".join(schema.model_fields) or "none"
        raise InvalidSetting(f"There is no parameter {unknown[0]!r:.60}. This route takes {known}.")
    try:
        return schema.model_validate(query)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        place = "".join(f"The parameter `{name}` is wrong: " for name in error["loc"][:1])
        message = error["msg"].removeprefix("Value error, ").rstrip(".")
        raise InvalidSetting(f"{place}{message}.") from None
