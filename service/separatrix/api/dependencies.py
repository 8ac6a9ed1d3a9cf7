"""What a route's signature can ask for.

The providers are coroutines, because FastAPI would run plain functions on a thread.
"""

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

from fastapi import Depends, Path, Request, Response
from pydantic import BaseModel
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from separatrix.api.http.bodies import read_body
from separatrix.api.services import Services, owner, services, token, work
from separatrix.core.names import REFERENCE_PATTERN, is_alias, is_reference
from separatrix.jobs.work import Work
from separatrix.readers.media import Body
from separatrix.storage.aliases import no_such_alias, no_such_model
from separatrix.storage.jobs import no_such_job
from separatrix.storage.models import StoredModel
from separatrix.storage.tables import ID_PATTERN, is_id
from separatrix.storage.tokens import TokenRow, no_such_token

# What doesn't fit these patterns is a 404, and never reaches the database, which might not take
# its characters.
_Id = Annotated[str, Path(json_schema_extra={"pattern": f"^{ID_PATTERN}$"})]
_NAME: dict[str, Any] = {"pattern": f"^{REFERENCE_PATTERN}$"}
_Reference = Annotated[str, Path(description="A model's ID or alias.", json_schema_extra=_NAME)]


async def _services(request: Request) -> Services:
    return services(request)


async def _work(request: Request) -> Work:
    return work(request)


async def _owner(request: Request) -> str:
    return owner(request)


async def _token(request: Request) -> TokenRow | None:
    return token(request)


async def _job_id(id: _Id) -> str:
    if not is_id(id):
        raise no_such_job()
    return id


async def _token_id(id: _Id) -> str:
    if not is_id(id):
        raise no_such_token()
    return id


async def _alias_name(name: Annotated[str, Path(json_schema_extra=_NAME)]) -> str:
    if not is_alias(name):
        raise no_such_alias()
    return name


async def _model_reference(id: _Reference) -> str:
    return valid_reference(id)


def valid_reference(reference: str) -> str:
    """Refuse what can be neither a model's ID nor an alias."""
    if not is_reference(reference):
        raise no_such_model()
    return reference


async def named_model(request: Request, id: _Reference) -> StoredModel:
    """The caller's model that the path names. To a token, no other model exists."""
    if (sent := token(request)) and sent.model != id:
        raise no_such_model()
    return await services(request).models.get(owner(request), valid_reference(id))


Served = Annotated[Services, Depends(_services)]
OwnWork = Annotated[Work, Depends(_work)]
Owner = Annotated[str, Depends(_owner)]
SentToken = Annotated[TokenRow | None, Depends(_token)]
JobId = Annotated[str, Depends(_job_id)]
NamedModel = Annotated[StoredModel, Depends(named_model)]
ModelReference = Annotated[str, Depends(_model_reference)]
KnownAlias = Annotated[str, Depends(_alias_name)]
TokenId = Annotated[str, Depends(_token_id)]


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


class DirectRoute(Route):
    """A POST route of Starlette's, for an endpoint that calls its dependencies itself.

    `Gate` answers for its errors.
    """

    def __init__(self, path: str, endpoint: Callable[[Request], Awaitable[Response]]) -> None:
        super().__init__(path, endpoint, methods=["POST"])

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self.endpoint(Request(scope, receive))
        await response(scope, receive, send)
