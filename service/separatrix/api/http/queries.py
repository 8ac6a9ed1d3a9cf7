"""Query strings. A parameter that is unknown or given twice is refused, never ignored."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError, model_validator
from starlette.requests import Request

from separatrix.errors import InvalidSetting
from separatrix.storage.pages import CURSOR_PATTERN


class Parameters(BaseModel, extra="forbid", frozen=True):
    """The query parameters of a route."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, sent: Mapping[str, object]) -> Mapping[str, object]:
        if unknown := [name for name in sent if name not in cls.model_fields]:
            known = ", ".join(cls.model_fields) or "none"
            raise InvalidSetting(
                f"There is no parameter {unknown[0]!r:.60}. This route takes {known}."
            )
        return sent


Parsed = TypeVar("Parsed", bound=Parameters)


class CursorPaging(Parameters):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(
        None, pattern=CURSOR_PATTERN, description="The `next_cursor` of the page before."
    )


class OffsetPaging(Parameters):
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


async def refuse_repeats(request: Request) -> None:
    """Refuse a parameter that is given twice. FastAPI would take the last."""
    single_values(request.query_params.multi_items())


def take_parameters(settings: dict[str, str], schema: type[Parsed]) -> Parsed:
    """Remove `schema`'s parameters from among an upload's settings, and parse them."""
    taken = {name: settings.pop(name) for name in schema.model_fields if name in settings}
    return parse_parameters(taken, schema)


def parse_parameters(settings: Mapping[str, str], schema: type[Parsed]) -> Parsed:
    try:
        return schema.model_validate(settings)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise wrong_parameter(error["loc"], error["msg"]) from None


def wrong_parameter(place: tuple[Any, ...], message: str) -> InvalidSetting:
    """Pydantic's complaint as our own error, which doesn't echo what was sent."""
    named = "".join(f"The parameter `{name!s:.60}` is wrong: " for name in place[:1])
    return InvalidSetting(f"{named}{message.removeprefix('Value error, ').rstrip('.')}.")
