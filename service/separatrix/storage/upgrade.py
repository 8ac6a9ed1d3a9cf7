"""Bring a database's schema up to date."""

from itertools import product, starmap
from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, func, inspect, select

from separatrix.errors import CannotStart
from separatrix.storage.tables import metadata

_MIGRATIONS = Path(__file__).parent / "migrations"
_ADVISORY_LOCK = 0x5E9A7A
_VERSION = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def upgrade(connection: Connection) -> None:
    """Create or migrate the schema. Replicas take turns; on SQLite, by `connection`'s lock."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
    known = sorted(path.name.split("_")[0] for path in _MIGRATIONS.glob("versions/0*.py"))
    current = _revision(connection)
    if current not in (None, *known):
        raise CannotStart(
            f"The database has schema {current}, from a newer release of Separatrix or from "
            "another program. Upgrade, or name another database in SEPARATRIX_DATABASE_URL."
        )
    if current is None:
        _create(connection, known[-1])
    elif current != known[-1]:
        migrate(connection)
    if connection.dialect.name == "postgresql":
        _check_rights(connection)


def _check_rights(connection: Connection) -> None:
    needed = list(product(metadata.tables, ["SELECT", "INSERT", "UPDATE", "DELETE"]))
    granted = connection.execute(select(*starmap(func.has_table_privilege, needed))).one()
    for (name, right), is_granted in zip(needed, granted, strict=True):
        if not is_granted:
            raise CannotStart(
                f"The database's user lacks the right to {right} in the table {name}. Grant it, or "
                "name another user in SEPARATRIX_DATABASE_URL."
            )


def _revision(connection: Connection) -> str | None:
    has_one = inspect(connection).has_table(_VERSION.name)
    return connection.scalar(_VERSION.select()) if has_one else None


def _create(connection: Connection, revision: str) -> None:
    """Build what the migrations would, as a test confirms. Alembic would stay in memory: 10 MB."""
    metadata.create_all(connection, checkfirst=False)
    _VERSION.create(connection, checkfirst=True)
    connection.execute(_VERSION.insert(), {"version_num": revision})


def migrate(connection: Connection) -> None:
    from alembic import command, config  # slow to import, and most starts don't need it

    configuration = config.Config(attributes={"connection": connection})
    configuration.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(configuration, "head")
