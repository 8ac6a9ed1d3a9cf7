"""Routes that issue and revoke tokens, which let a public page use one model."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from separatrix.api.dependencies import Owner, Served, TokenId, valid_reference
from separatrix.api.http.queries import CursorPaging
from separatrix.api.http.small_json import SmallJsonRoute
from separatrix.storage.tables import timestamp
from separatrix.storage.tokens import TokenRow

router = APIRouter(prefix="/v1/tokens", tags=["Tokens"], route_class=SmallJsonRoute)

_DAY = 24 * 3600


class TokenRequest(BaseModel, extra="forbid", strict=True):
    model: str = Field(description="An alias, which the token then follows, or a model's ID.")
    expires_in: float = Field(
        30 * _DAY,
        gt=0,
        le=3660 * _DAY,
        description="Seconds: 30 days by default, or up to 10 years.",
    )


class Token(TypedDict):
    id: str
    model: str
    created_at: str
    expires_at: str


class NewToken(Token):
    """`token` is the secret to send as `Authorization: Bearer`. It is never shown again."""

    token: str


class TokenPage(TypedDict):
    items: list[Token]
    next_cursor: str | None


@router.post("", status_code=201, responses={404: {}})
async def create_token(
    asked: TokenRequest, owner: Owner, services: Served, response: Response
) -> NewToken:
    """Issue a token that may only predict with one model, and draw its boundary."""
    token, secret = await asyncio.to_thread(
        services.token_table.issue, owner, valid_reference(asked.model), asked.expires_in
    )
    response.headers["Cache-Control"] = "no-store"
    return {**_show(token), "token": secret}


@router.get("")
async def list_tokens(
    paging: Annotated[CursorPaging, Query()], owner: Owner, services: Served
) -> TokenPage:
    """List your tokens that have not expired, newest first."""
    rows, next_cursor = await asyncio.to_thread(
        services.token_table.page, owner, paging.limit, paging.cursor
    )
    return TokenPage(items=list(map(_show, rows)), next_cursor=next_cursor)


@router.delete("/{id}", status_code=204)
async def revoke_token(token_id: TokenId, owner: Owner, services: Served) -> None:
    """Revoke a token. Other workers and replicas refuse it within a second."""
    services.tokens.forget(await asyncio.to_thread(services.token_table.revoke, owner, token_id))


def _show(token: TokenRow) -> Token:
    created_at, expires_at = timestamp(token.created_at), timestamp(token.expires_at)
    return Token(id=token.id, model=token.model, created_at=created_at, expires_at=expires_at)
