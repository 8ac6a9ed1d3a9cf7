"""The table of tokens. It holds a digest of each secret, never the secret."""

import re
import secrets
from typing import NamedTuple

from sqlalchemy import bindparam, select

from separatrix.errors import NotFound
from separatrix.storage.aliases import find_alias, find_model_id
from separatrix.storage.database import Database
from separatrix.storage.owners import digest_of, lock_aliases
from separatrix.storage.pages import read_page
from separatrix.storage.tables import new_id, now, tokens

_PREFIX = "sxt_"
_SHOWN = ("owner", "model", "expires_at")
_BY_DIGEST = select(*tokens.c["id", "created_at", *_SHOWN]).where(
    tokens.c.digest == bindparam("digest")
)
_UNEXPIRED = tokens.c.expires_at > bindparam("now")

looks_like_token = re.compile(f"{_PREFIX}[0-9A-Za-z_-]{{43}}").fullmatch


class TokenRow(NamedTuple):
    id: str
    created_at: int
    owner: str
    model: str
    """The ID or the alias that it may use."""
    expires_at: int


def no_such_token() -> NotFound:
    return NotFound("There is no token with this ID. GET /v1/tokens lists yours.")


class TokenTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def issue(self, owner: str, model: str, seconds: float) -> tuple[TokenRow, str]:
        """Store a token for the model that has this ID or alias, and return it with its secret."""
        secret, created_at = _PREFIX + secrets.token_urlsafe(32), now()
        token = TokenRow(new_id(), created_at, owner, model, created_at + round(seconds * 1e6))
        with self._database.write() as connection:
            lock_aliases(connection, owner)
            goes_with = {"model_id": find_model_id(connection, owner, model)}
            if alias := find_alias(connection, owner, model):
                goes_with = {"alias_id": alias.id}
            expired = tokens.delete().where(tokens.c.owner == owner, ~_UNEXPIRED)
            connection.execute(expired, {"now": created_at})
            row = token._asdict() | goes_with | {"digest": digest_of(secret)}
            connection.execute(tokens.insert(), row)
        return token, secret

    def find(self, digest: str) -> TokenRow:
        """The token whose secret has this digest. It may have expired."""
        with self._database.read() as connection:
            row = connection.execute(_BY_DIGEST, {"digest": digest}).first()
        if row is None:
            raise no_such_token()
        return TokenRow(*row)

    def page(self, owner: str, limit: int, cursor: str | None) -> tuple[list[TokenRow], str | None]:
        """Some of the tokens that have not expired."""
        with self._database.read() as connection:
            rows, next_cursor = read_page(
                connection, tokens, _SHOWN, owner, limit, cursor, _UNEXPIRED, now=now()
            )
        return [TokenRow(*row) for row in rows], next_cursor

    def revoke(self, owner: str, token_id: str) -> str:
        """Delete a token, and return its digest."""
        revoked = tokens.delete().where(tokens.c.id == token_id, tokens.c.owner == owner)
        with self._database.write(erases=True) as connection:
            digest: str | None = connection.scalar(revoked.returning(tokens.c.digest))
        if digest is None:
            raise no_such_token()
        return digest
