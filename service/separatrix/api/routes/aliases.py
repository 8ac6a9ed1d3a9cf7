"""Routes that give models stable names."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from separatrix.api.dependencies import KnownAlias, Owner, Served, valid_reference
from separatrix.api.http.queries import CursorPaging
from separatrix.api.http.small_json import SmallJsonRoute
from separatrix.core.names import AliasName
from separatrix.storage.aliases import Alias

router = APIRouter(prefix="/v1/aliases", tags=["Aliases"], route_class=SmallJsonRoute)


class AliasPage(TypedDict):
    items: list[Alias]
    next_cursor: str | None


class AliasTarget(BaseModel, extra="forbid"):
    model_id: str = Field(description="A model's ID, or another alias for the model it has now.")


@router.get("")
async def list_aliases(
    paging: Annotated[CursorPaging, Query()], owner: Owner, services: Served
) -> AliasPage:
    """List your aliases, newest first."""
    items, next_cursor = await asyncio.to_thread(
        services.aliases.page, owner, paging.limit, paging.cursor
    )
    return AliasPage(items=items, next_cursor=next_cursor)


@router.put("/{name}")
async def set_alias(name: AliasName, target: AliasTarget, owner: Owner, services: Served) -> Alias:
    """Create or move an alias. Other workers and replicas follow within a second."""
    reference = valid_reference(target.model_id)
    alias = await asyncio.to_thread(services.aliases.point, owner, name, reference)
    services.models.forget_alias(owner, name)
    return alias


@router.get("/{name}")
async def get_alias(name: KnownAlias, owner: Owner, services: Served) -> Alias:
    """The model that an alias points at, and those that it pointed at before."""
    return await asyncio.to_thread(services.aliases.get, owner, name)


@router.post("/{name}/rollback", responses={409: {}})
async def roll_back_alias(name: KnownAlias, owner: Owner, services: Served) -> Alias:
    """Point an alias at the first model of its `history`, which leaves that list."""
    alias = await asyncio.to_thread(services.aliases.roll_back, owner, name)
    services.models.forget_alias(owner, name)
    return alias


@router.delete("/{name}", status_code=204)
async def delete_alias(name: KnownAlias, owner: Owner, services: Served) -> None:
    """Delete an alias and its tokens. Its model stays."""
    await asyncio.to_thread(services.aliases.delete, owner, name)
    services.models.forget_alias(owner, name)
