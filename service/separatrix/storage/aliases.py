"""The table of aliases: an owner's stable names for models."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select
from typing_extensions import TypedDict

from separatrix.errors import ModelInUse, NoHistory, NotFound
from separatrix.storage.database import Database
from separatrix.storage.owners import lock_aliases
from separatrix.storage.pages import read_page
from separatrix.storage.tables import alias_history, aliases, is_id, models, new_id, now
from separatrix.wording import listed

_LONGEST_HISTORY = 100
_NAMED = select(*aliases.c["id", "name", "model_id"]).where(
    aliases.c.owner == bindparam("owner"), aliases.c.name == bindparam("name")
)

AliasRow = Row[*tuple[Any, ...]]
"""An alias's `id`, `name` and `model_id`."""


class Alias(TypedDict):
    """`history` has the IDs of its earlier models, latest first, apart from deleted ones."""

    name: str
    model_id: str
    history: list[str]


def no_such_model() -> NotFound:
    return NotFound("There is no model with this ID or alias. GET /v1/models lists yours.")


def no_such_alias() -> NotFound:
    return NotFound("There is no alias with this name. GET /v1/aliases lists yours.")


def find_alias(connection: Connection, owner: str, name: str) -> AliasRow | None:
    return connection.execute(_NAMED, {"owner": owner, "name": name}).first()


def find_model_id(connection: Connection, owner: str, reference: str) -> str:
    """The ID of the owner's model that has this ID or alias."""
    if is_id(reference):
        owned = select(models.c.id).where(models.c.id == reference, models.c.owner == owner)
        if connection.scalar(owned):
            return reference
    elif alias := find_alias(connection, owner, reference):
        return str(alias.model_id)
    raise no_such_model()


def point_alias(connection: Connection, owner: str, name: str, model_id: str) -> None:
    """Create or move an alias, as part of the caller's transaction."""
    lock_aliases(connection, owner)
    alias = find_alias(connection, owner, name)
    if alias is None:
        row = {"id": new_id(), "owner": owner, "created_at": now()}
        connection.execute(aliases.insert(), row | {"name": name, "model_id": model_id})
    elif alias.model_id != model_id:
        its, position = alias_history.c.alias_id == alias.id, alias_history.c.position
        last = connection.scalar(select(func.max(position)).where(its)) or 0
        earlier = {"alias_id": alias.id, "position": last + 1, "model_id": alias.model_id}
        connection.execute(alias_history.insert(), earlier)
        connection.execute(
            alias_history.delete().where(its, position <= last + 1 - _LONGEST_HISTORY)
        )
        connection.execute(aliases.update().where(aliases.c.id == alias.id), {"model_id": model_id})


def refuse_if_in_use(connection: Connection, owner: str, model_id: str) -> None:
    """Refuse to delete a model that an alias points at."""
    pointing = select(aliases.c.name).where(
        aliases.c.model_id == model_id, aliases.c.owner == owner
    )
    if names := sorted(connection.scalars(pointing)):
        raise ModelInUse(
            f"The model is in use as {listed(names)}. Move or delete each such alias first.",
            aliases=names,
        )


class AliasTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def resolve(self, owner: str, name: str) -> str:
        """The ID of the model that an alias points at."""
        with self._database.read() as connection:
            return find_model_id(connection, owner, name)

    def get(self, owner: str, name: str) -> Alias:
        with self._database.read() as connection:
            return _describe(connection, owner, name)

    def page(self, owner: str, limit: int, cursor: str | None) -> tuple[list[Alias], str | None]:
        with self._database.read() as connection:
            columns = ["name", "model_id"]
            rows, next_cursor = read_page(connection, aliases, columns, owner, limit, cursor)
            return _with_history(connection, rows), next_cursor

    def point(self, owner: str, name: str, reference: str) -> Alias:
        """Point an alias at the model that has this ID or alias."""
        with self._database.write() as connection:
            lock_aliases(connection, owner)
            point_alias(connection, owner, name, find_model_id(connection, owner, reference))
            return _describe(connection, owner, name)

    def roll_back(self, owner: str, name: str) -> Alias:
        """Undo the last move. Another call undoes the one before."""
        with self._database.write() as connection:
            lock_aliases(connection, owner)
            alias = _existing(connection, owner, name)
            its, position = alias_history.c.alias_id == alias.id, alias_history.c.position
            last = select(func.max(position)).where(its).scalar_subquery()
            taken = alias_history.delete().where(its, position == last)
            model_id = connection.scalar(taken.returning(alias_history.c.model_id))
            if model_id is None:
                raise NoHistory(
                    "The alias has no earlier model that still exists. Point it at one with PUT."
                )
            moved = aliases.update().where(aliases.c.id == alias.id)
            connection.execute(moved, {"model_id": model_id})
            return _describe(connection, owner, name)

    def delete(self, owner: str, name: str) -> None:
        """Delete an alias, with its history and its tokens."""
        with self._database.write(erases=True) as connection:
            lock_aliases(connection, owner)
            alias = _existing(connection, owner, name)
            connection.execute(aliases.delete().where(aliases.c.id == alias.id))


def _existing(connection: Connection, owner: str, name: str) -> AliasRow:
    alias = find_alias(connection, owner, name)
    if alias is None:
        raise no_such_alias()
    return alias


def _describe(connection: Connection, owner: str, name: str) -> Alias:
    return _with_history(connection, [_existing(connection, owner, name)])[0]


def _with_history(connection: Connection, rows: Sequence[AliasRow]) -> list[Alias]:
    theirs = alias_history.select().where(alias_history.c.alias_id.in_([row.id for row in rows]))
    earlier: dict[str, list[str]] = defaultdict(list)
    for move in connection.execute(theirs.order_by(alias_history.c.position.desc())):
        earlier[move.alias_id].append(move.model_id)
    return [Alias(name=row.name, model_id=row.model_id, history=earlier[row.id]) for row in rows]
