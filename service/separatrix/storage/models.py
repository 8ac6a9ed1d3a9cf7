"""The table of models."""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select

from separatrix.core.model import Model
from separatrix.documents.packed import pack, unpack
from separatrix.errors import NotFound
from separatrix.readers.media import Content
from separatrix.serialising import to_json
from separatrix.storage.database import Database
from separatrix.storage.pages import read_page
from separatrix.storage.pieces import read_pieces, write_pieces
from separatrix.storage.receipts import Receipt
from separatrix.storage.summary import Identity, overview
from separatrix.storage.tables import models, new_id, now, packed_models, timestamp

_IS_THE_MODEL = (models.c.id == bindparam("id")) & (models.c.owner == bindparam("owner"))
_CREATED_AT = select(models.c.created_at).where(_IS_THE_MODEL)


@dataclass(frozen=True, eq=False)
class StoredModel:
    id: str
    owner: str
    created_at: int
    model: Model
    size: int
    """About the bytes that it takes in memory."""

    @property
    def identity(self) -> Identity:
        return Identity(id=self.id, created_at=timestamp(self.created_at))


def no_such_model() -> NotFound:
    return NotFound("There is no model with this ID. GET /v1/models lists yours.")


def insert_model(
    connection: Connection, owner: str, model: Model, packed: memoryview
) -> StoredModel:
    stored = StoredModel(new_id(), owner, now(), model, _size(model, packed))
    summary = to_json({**stored.identity, **overview(model)})
    row = {"id": stored.id, "owner": owner, "created_at": stored.created_at}
    connection.execute(models.insert(), row | {"summary": summary})
    write_pieces(connection, packed_models, stored.id, packed)
    return stored


def _size(model: Model, packed: Content) -> int:
    """Packing narrows arrays, and `nbytes` leaves out names and reports."""
    return max(len(packed), model.nbytes)


class ModelTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, owner: str, model: Model, receipt: Receipt | None) -> StoredModel:
        packed = pack(model)
        with self._database.write(len(packed)) as connection:
            stored = insert_model(connection, owner, model, packed)
            if receipt:
                receipt.write(connection, model_id=stored.id)
        return stored

    def load(self, owner: str, model_id: str) -> StoredModel:
        with self._database.read() as connection:
            created_at = connection.scalar(_CREATED_AT, {"id": model_id, "owner": owner})
            if not (created_at and (packed := read_pieces(connection, packed_models, model_id))):
                raise no_such_model()
        model = unpack(packed)
        return StoredModel(model_id, owner, created_at, model, _size(model, packed))

    def exists(self, owner: str, model_id: str) -> bool:
        with self._database.read() as connection:
            return connection.scalar(_CREATED_AT, {"id": model_id, "owner": owner}) is not None

    def delete(self, owner: str, model_id: str) -> None:
        statement = models.delete().where(_IS_THE_MODEL)
        with self._database.write() as connection:
            if not connection.execute(statement, {"id": model_id, "owner": owner}).rowcount:
                raise no_such_model()

    def summaries(
        self, owner: str, limit: int, cursor: str | None
    ) -> tuple[list[bytes], str | None]:
        """Each `ModelSummary` as JSON, and the next page's cursor."""
        with self._database.read() as connection:
            rows, next_cursor = read_page(connection, models, ["summary"], owner, limit, cursor)
        return [row[-1] for row in rows], next_cursor
