"""Where the database is, its transactions, and what their failures mean to a caller."""

import os
import re
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from platformdirs import user_data_path
from sqlalchemy import URL, Connection, exc, make_url, select

from separatrix import logs
from separatrix.errors import CannotStart, StorageFull, StorageMisconfigured, StorageUnavailable
from separatrix.storage.sqlite import SqliteFile
from separatrix.storage.tables import probes
from separatrix.storage.upgrade import upgrade

if TYPE_CHECKING:
    from separatrix.storage.postgresql import PostgresqlServer

_SMALLEST_PROBE, _LARGEST_PROBE = 64 * 2**10, 8 * 2**20

# Failures that waiting won't cure: a missing right, a table that isn't ours, damage.
_LASTING_SQLITE_CODES = {
    getattr(sqlite3, f"SQLITE_{name}")
    for name in ("ERROR", "PERM", "READONLY", "CORRUPT", "NOTADB")
}
_LASTING_SQLSTATES = ("28", "3F", "42", "XX001", "XX002")
_REFUSED_LOGIN = re.compile(  # libpq gives these no SQLSTATE
    r"authentication failed|no password supplied|pg_hba\.conf|permission denied for database"
    r'|not permitted to log in|role ".*" does not exist'
)
_DISK_FULL_SQLSTATE = "53100"


class Database:
    """Transactions on SQLite or PostgreSQL. Every method blocks, and any thread may call it."""

    def __init__(self, setting: str | None, *, durable: bool = True) -> None:
        url = _url(setting)
        is_sqlite = url.get_backend_name() == "sqlite"
        self._backend = SqliteFile(url, durable) if is_sqlite else _postgresql(url)
        self._upgrading = threading.Lock()
        self._upgraded = False
        self._failed_write: int | None = None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with _translated():
            self._upgrade_once()
            with self._backend.engine.connect() as connection:
                yield connection

    @contextmanager
    def write(self, size: int = 0, *, erases: bool = False) -> Iterator[Connection]:
        """A transaction that adds about `size` bytes, and is on disk when the block ends.

        With `erases`, it deletes users' data. SQLite then takes it even on a full disk, and keeps
        no trace of that data.
        """
        after_failure = self._failed_write is not None
        try:
            with _translated():
                self._upgrade_once()
                with self._backend.transaction(size, erases, after_failure) as connection:
                    yield connection
        except StorageUnavailable:
            self._failed_write = max(size, self._failed_write or 0)
            raise

    def check(self) -> None:
        """Raise unless it can be read and, after a failed write, has room for one like it."""
        with self.read() as connection:
            connection.execute(select(probes).limit(1))
        if self._failed_write is not None:
            size = min(self._failed_write, _LARGEST_PROBE)
            with self.write(max(size, 1)) as connection:
                connection.execute(probes.insert(), {"content": os.urandom(_SMALLEST_PROBE + size)})
            self._failed_write = None
            with self.write(erases=True) as connection:
                connection.execute(probes.delete())

    def check_at_start(self) -> None:
        """Refuse a database that can't serve. One that is away may come back."""
        try:
            self.check()
        except StorageMisconfigured as error:
            raise CannotStart(
                f"The database can't be used: {_reason(error.__cause__)}. Put that right, or name "
                "another database in SEPARATRIX_DATABASE_URL."
            ) from error
        except StorageUnavailable:
            pass

    def close(self) -> None:
        self._backend.close()

    def _upgrade_once(self) -> None:
        """Upgrade on first contact, so that a server can start before its database does."""
        with self._upgrading:
            if not self._upgraded:
                # As if it erased: a server may have died between a delete and its erasure.
                with self._backend.transaction(0, True, False) as connection:
                    upgrade(connection)
                self._upgraded = True


def is_in_memory(setting: str | None) -> bool:
    url = _url(setting)
    return url.get_backend_name() == "sqlite" and url.database in (None, "", ":memory:")


def _url(setting: str | None) -> URL:
    if setting is None:
        return URL.create("sqlite", database=str(user_data_path("separatrix") / "models.db"))
    try:
        url = make_url(setting)
    except (exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("sqlite", "postgresql", "postgres"):
        raise CannotStart(
            "SEPARATRIX_DATABASE_URL must look like sqlite:////path/to/models.db or "
            "postgresql://user:password@host/database."
        )
    return url if url.get_backend_name() == "sqlite" else url.set(drivername="postgresql+psycopg")


def _postgresql(url: URL) -> "PostgresqlServer":
    try:
        from separatrix.storage.postgresql import PostgresqlServer
    except ImportError as error:
        raise CannotStart(
            "The PostgreSQL driver is missing. Install Separatrix with its `postgres` extra."
        ) from error
    return PostgresqlServer(url)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except exc.IntegrityError:
        raise
    except (exc.DBAPIError, exc.TimeoutError, sqlite3.Error) as error:
        cause = getattr(error, "orig", error)
        logs.write("warning", f"The database failed: {_reason(cause)}")
        raise _meaning(cause) from cause


def _reason(error: BaseException | None) -> str:
    return str(error).partition("\n")[0]  # later lines of a driver's message may quote a row


def _meaning(error: BaseException) -> StorageUnavailable:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    state = getattr(error, "sqlstate", None) or ""
    if code == sqlite3.SQLITE_FULL or state == _DISK_FULL_SQLSTATE:
        return StorageFull(
            "The database's disk is full, so nothing was changed. Delete some models or free some "
            "space on it, and try again."
        )
    is_lasting = code in _LASTING_SQLITE_CODES or state.startswith(_LASTING_SQLSTATES)
    if is_lasting or _REFUSED_LOGIN.search(str(error)):
        return StorageMisconfigured(
            "The database refuses the server or is damaged, and trying again won't help. The "
            "server's log says why."
        )
    return StorageUnavailable(
        "The database can't be reached or written to; the server's log says why. Try again shortly."
    )
