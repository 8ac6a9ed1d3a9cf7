"""Whose a model or a job is. The database holds a digest of each key, never the key."""

import hashlib

from separatrix.storage.database import Database
from separatrix.storage.tables import jobs, models, receipts

ANONYMOUS = ""


def owner_of(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest() if key else ANONYMOUS


def transfer(database: Database, old: str, new: str) -> int:
    """Give everything of one owner's to another, and count the models."""
    with database.write() as connection:
        connection.execute(receipts.delete().where(receipts.c.owner == old))
        connection.execute(jobs.update().where(jobs.c.owner == old).values(owner=new))
        moved = connection.execute(models.update().where(models.c.owner == old).values(owner=new))
        return moved.rowcount
