"""The table of models."""

from dataclasses import dataclass
from itertools import accumulate
from zlib import crc32

from sqlalchemy import Connection, bindparam, select
from typing_extensions import TypedDict

from separatrix import logs
from separatrix.core.dataset import Label
from separatrix.core.model import Model
from separatrix.core.reports import Training
from separatrix.core.spec import Spec
from separatrix.documents.packed import pack, unpack
from separatrix.errors import InvalidDocument
from separatrix.readers.media import Content
from separatrix.serialising import to_json
from separatrix.storage.aliases import find_model_id, no_such_model, point_alias, refuse_if_in_use
from separatrix.storage.database import Database
from separatrix.storage.idempotency import IdempotencyKey
from separatrix.storage.owners import lock_aliases
from separatrix.storage.pages import cursor_after, read_page
from separatrix.storage.pieces import read_pieces, write_pieces
from separatrix.storage.tables import models, new_id, now, packed_models, timestamp

_IS_THE_MODEL = (models.c.id == bindparam("id")) & (models.c.owner == bindparam("owner"))
_MODEL_ROW = select(models.c.created_at, models.c.checksum).where(_IS_THE_MODEL)
_INSERT = models.insert()
_HAS_THE_NAME = models.c.name == bindparam("name")
_LISTED = ("summary", "summary_checksum")
_MOST_BYTES_IN_A_PAGE = 4 * 2**20


class Identity(TypedDict):
    id: str
    created_at: str


class Overview(TypedDict):
    name: str | None
    settings: Spec | None
    classes: list[Label]
    n_features: int
    n_support: int | None
    training: Training | None


class ModelSummary(Identity, Overview):
    """A model without its weights, columns, pairs or search."""


@dataclass(frozen=True)
class Destination:
    """Whose a new model is to be, and what is stored in the same transaction."""

    owner: str
    alias: str | None = None
    idempotency_key: IdempotencyKey | None = None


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

    def summary(self) -> bytes:
        """Write its `ModelSummary` as JSON."""
        return to_json({**self.identity, **overview(self.model)})


def overview(model: Model) -> Overview:
    return Overview(
        name=model.name,
        settings=model.spec,
        classes=list(model.classes),
        n_features=model.n_features,
        n_support=len(model.support.rows) if model.support else None,
        training=model.training,
    )


def insert_model(
    connection: Connection, destination: Destination, model: Model, packed: memoryview
) -> StoredModel:
    """Store a model, with its summary beside it so that listing unpacks nothing."""
    stored = StoredModel(new_id(), destination.owner, now(), model, _size(model, packed))
    summary = stored.summary()
    name = None if model.name is None else model.name.encode()
    row = {"id": stored.id, "owner": stored.owner, "created_at": stored.created_at}
    sums = {"checksum": crc32(packed), "summary_checksum": crc32(summary)}
    connection.execute(_INSERT, row | {"summary": summary, "name": name} | sums)
    write_pieces(connection, packed_models, stored.id, packed)
    if destination.idempotency_key:
        destination.idempotency_key.write(connection, model_id=stored.id)
    if destination.alias:
        point_alias(connection, stored.owner, destination.alias, stored.id)
    return stored


def _size(model: Model, packed: Content) -> int:
    """Estimate its memory. Packing narrows arrays, and `nbytes` leaves out names and reports."""
    return max(len(packed), model.nbytes)


class ModelTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, model: Model, destination: Destination) -> StoredModel:
        packed = pack(model)
        with self._database.write(len(packed)) as connection:
            return insert_model(connection, destination, model, packed)

    def load(self, owner: str, model_id: str) -> StoredModel:
        with self._database.read() as connection:
            row = connection.execute(_MODEL_ROW, {"id": model_id, "owner": owner}).first()
            if not (row and (packed := read_pieces(connection, packed_models, model_id))):
                raise no_such_model()
        if row.checksum not in (crc32(packed), None):
            logs.write("error", "A stored model is damaged. Check the database's disk.")
            raise InvalidDocument(
                f"The stored model {model_id} is damaged: its checksum is wrong. Delete it, and "
                "import it again from an export or train it again."
            )
        model = unpack(packed)
        return StoredModel(model_id, owner, row.created_at, model, _size(model, packed))

    def confirm(self, stored: StoredModel) -> StoredModel:
        """Raise unless its owner still has the model."""
        with self._database.read() as connection:
            if connection.scalar(_MODEL_ROW, {"id": stored.id, "owner": stored.owner}) is None:
                raise no_such_model()
        return stored

    def delete(self, owner: str, reference: str) -> None:
        with self._database.write(erases=True) as connection:
            lock_aliases(connection, owner)
            model_id = find_model_id(connection, owner, reference)
            refuse_if_in_use(connection, owner, model_id)
            connection.execute(models.delete().where(models.c.id == model_id))

    def summaries(
        self, owner: str, limit: int, cursor: str | None, name: str | None
    ) -> tuple[list[bytes], str | None]:
        """Each `ModelSummary` as JSON, and the next page's cursor. Large ones end a page early."""
        condition, wanted = (None, None) if name is None else (_HAS_THE_NAME, name.encode())
        with self._database.read() as connection:
            rows, next_cursor = read_page(
                connection, models, _LISTED, owner, limit, cursor, condition, name=wanted
            )
        summaries: list[bytes] = [
            summary if checksum in (crc32(summary), None) else self.load(owner, model_id).summary()
            for model_id, _, summary, checksum in rows
        ]
        for count, size in enumerate(accumulate(map(len, summaries[:-1])), 1):
            if size > _MOST_BYTES_IN_A_PAGE:
                return summaries[:count], cursor_after(rows[count - 1])
        return summaries, next_cursor
