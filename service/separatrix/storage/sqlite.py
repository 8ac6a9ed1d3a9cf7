"""Connections to a SQLite file."""

import sqlite3
from pathlib import Path

from sqlalchemy import URL, Engine, create_engine, event

from separatrix.errors import CannotStart


def open_engine(url: URL, durable: bool) -> Engine:
    _create_private_file(Path(url.database or ""))
    arguments = {"timeout": 30, "isolation_level": None}
    engine = create_engine(url, connect_args=arguments, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        if not connection.execute("PRAGMA page_count").fetchone()[0]:
            # Only an empty file takes these. Large pages suit values of a megabyte.
            connection.executescript("PRAGMA page_size = 16384; PRAGMA auto_vacuum = FULL")
        connection.executescript(
            f"""PRAGMA journal_mode = WAL;
            PRAGMA journal_size_limit = {32 * 2**20};
            PRAGMA synchronous = {"FULL" if durable else "OFF"};
            PRAGMA foreign_keys = ON"""
        )

    return engine


def _create_private_file(path: Path) -> None:
    """Support vectors are training rows, so other users of the machine may not read them."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():  # closing the file would drop this process's SQLite locks on it
            path.touch(mode=0o600)
    except OSError as error:
        raise CannotStart(
            f"The database {path} can't be created: {error.strerror}. Name another place in "
            "SEPARATRIX_DATABASE_URL, or start with --ephemeral."
        ) from error
