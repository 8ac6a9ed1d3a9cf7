"""What a route's signature can ask for.

The providers are coroutines, because FastAPI would run plain functions on a thread.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

from fastapi import Depends, Path, Request
from pydantic import BaseModel

from separatrix.api.http.bodies import read_body
from separatrix.api.services import Services, owner, services, work
from separatrix.jobs.work import Work
from separatrix.readers.media import Body
from separatrix.storage.jobs import no_such_job
from separatrix.storage.models import StoredModel, no_such_model
from separatrix.storage.tables import ID_PATTERN, is_id

# The pattern is declared but not enforced, since what can't be an ID is a 404 like any other.
_Id = Annotated[str, Path(json_schema_extra={"pattern": f"^{ID_PATTERN}$"})]


async def _services(request: Request) -> Services:
    return services(request)


async def _work(request: Request) -> Work:
    return work(request)


async def _owner(request: Request) -> str:
    return owner(request)


async def _job_id(id: _Id) -> str:
    if not is_id(id):  # the database might not take its characters
        raise no_such_job()
    return id


async def _model_id(id: _Id) -> str:
    if not is_id(id):
        raise no_such_model()
    return id


async def named_model(request: Request, id: _Id) -> StoredModel:
    """The caller's model that the path names."""
    return await services(request).models.get(owner(request), await _model_id(id))


Served = Annotated[Services, Depends(_services)]
OwnWork = Annotated[Work, Depends(_work)]
Owner = Annotated[str, Depends(_owner)]
JobId = Annotated[str, Depends(_job_id)]
NamedModel = Annotated[StoredModel, Depends(named_model)]
ModelId = Annotated[str, Depends(_model_id)]


class Upload(NamedTuple):
    """A body that is not parsed yet, and the settings from the query string and a form's fields."""

    body: Body
    settings: dict[str, str]


@dataclass(frozen=True, eq=False)
class Accepts:
    """A dependency that takes in an upload, and tells OpenAPI what it may hold.

    FastAPI's own body parameters take one media type, have no budget, and make a Python object
    of every number. So `readers` parses these bodies, later and on a thread.
    """

    json: Collection[type] = ()
    examples: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    files: Collection[str] = ()
    """The media types that a file may have as the raw body."""
    form: bool = True
    """Whether the file may be a form's field."""
    settings: Collection[type[BaseModel]] = ()

    async def __call__(self, request: Request) -> Upload:
        return Upload(*await read_body(request))
