"""Whose a model, an alias, a token or a job is: an owner is the digest of an API key."""

import hashlib
import zlib

from sqlalchemy import Connection, func, select

from separatrix.errors import InvalidSetting
from separatrix.storage.database import Database
from separatrix.storage.tables import aliases, idempotency_keys, jobs, models, tokens
from separatrix.wording import listed

ANONYMOUS = ""


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def owner_of(key: str) -> str:
    return digest_of(key) if key else ANONYMOUS


def lock_aliases(connection: Connection, owner: str) -> None:
    """Until this transaction ends, hold off others that change aliases or depend on them.

    SQLite has only one writer anyway.
    """
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(owner.encode()))))


def transfer(database: Database, old: str, new: str) -> int:
    """Give everything of one owner's to another, and count the models."""
    with database.write() as connection:
        connection.execute(idempotency_keys.delete().where(idempotency_keys.c.owner == old))
        # Jobs come before the locks, as they do when a job finishes and moves its alias.
        connection.execute(jobs.update().where(jobs.c.owner == old).values(owner=new))
        for owner in sorted({old, new}):
            lock_aliases(connection, owner)
        ours, theirs = (select(aliases.c.name).where(aliases.c.owner == o) for o in (old, new))
        if old != new and (shared := sorted(connection.scalars(ours.intersect(theirs)))):
            raise InvalidSetting(
                f"Both keys have an alias named {listed(shared)}, so nothing was transferred. "
                "Delete one of each pair, and try again."
            )
        for table in (aliases, tokens):
            connection.execute(table.update().where(table.c.owner == old).values(owner=new))
        moved = connection.execute(models.update().where(models.c.owner == old).values(owner=new))
        return moved.rowcount
