"""Idempotency keys. Each is stored with the model or job that it made, and goes with it."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, exc

from separatrix.errors import IdempotencyKeyReused
from separatrix.storage.database import Database
from separatrix.storage.tables import idempotency_keys


class AlreadyDone(Exception):
    """Another request with the same key was stored first."""


@dataclass(frozen=True)
class IdempotencyKey:
    owner: str
    key: str
    route: str
    fingerprint: str
    """A digest of the request's body and settings."""

    def write(self, connection: Connection, **result: str) -> None:
        try:
            connection.execute(idempotency_keys.insert(), asdict(self) | result)
        except exc.IntegrityError as error:
            raise AlreadyDone from error

    def first_result(self, database: Database) -> tuple[str | None, str | None]:
        """The ID of the model, or else of the job, that an earlier request made."""
        query = idempotency_keys.select().where(
            idempotency_keys.c.owner == self.owner, idempotency_keys.c.key == self.key
        )
        with database.read() as connection:
            row = connection.execute(query).first()
        if row is None:
            return None, None
        if row.fingerprint != self.fingerprint or row.route not in (self.route, None):
            raise IdempotencyKeyReused(
                "This Idempotency-Key was used with another route, body or settings. Send a new "
                "key with each new request."
            )
        return row.model_id, row.job_id
