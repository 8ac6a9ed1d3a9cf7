"""Transactions, and what their failures mean to a caller."""

import logging
import os
import sqlite3
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext

from sqlalchemy import URL, Connection, Engine, exc, select

from separatrix.errors import CannotStart, StorageFull, StorageUnavailable
from separatrix.storage import sqlite
from separatrix.storage.location import database_url
from separatrix.storage.tables import probes
from separatrix.storage.upgrade import upgrade

log = logging.getLogger(__name__)

_POSTGRESQL_DISK_FULL = "53100"
_LARGE_WRITE = 512 * 2**10
# A commit empties a log of this length itself. After a large one, `_checkpoint` does so later.
_LOG_PAGES, _LOG_PAGES_IF_LARGE = 1000, 16_000
_SMALLEST_PROBE, _LARGEST_PROBE = 64 * 2**10, 8 * 2**20


class Database:
    """Every method blocks, and may be called from any thread."""

    def __init__(self, setting: str | None, *, durable: bool = True) -> None:
        url = database_url(setting)
        self._is_sqlite = url.get_backend_name() == "sqlite"
        self._engine = sqlite.open_engine(url, durable) if self._is_sqlite else _postgresql(url)
        # SQLite's own waiting is by sleeps of up to 100 ms; a lock hands over at once.
        self._writer: AbstractContextManager[object] = (
            threading.Lock() if self._is_sqlite else nullcontext()
        )
        self._upgrading = threading.Lock()
        self._upgraded = False
        self._tidier = ThreadPoolExecutor(1, "checkpoint")
        self._failed_write: int | None = None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with _translated():
            self._upgrade_once()
            with self._engine.connect() as connection:
                yield connection

    @contextmanager
    def write(self, size: int = 0) -> Iterator[Connection]:
        """A transaction of about `size` bytes, which is on disk when the block ends."""
        try:
            with _translated():
                self._upgrade_once()
                with self._transaction(size) as connection:
                    yield connection
        except StorageUnavailable:
            self._failed_write = max(size, self._failed_write or 0)
            raise
        if self._is_sqlite and size > _LARGE_WRITE:
            self._tidier.submit(self._checkpoint)

    def check(self) -> None:
        """Raise unless it can be read and, after a failed write, has room for one like it."""
        with self.read() as connection:
            connection.execute(select(probes).limit(1))
        if self._failed_write is not None:
            content = os.urandom(min(_SMALLEST_PROBE + 2 * self._failed_write, _LARGEST_PROBE))
            for statement in (probes.insert().values(content=content), probes.delete()):
                with self.write() as connection:
                    connection.execute(statement)
            self._failed_write = None

    def close(self) -> None:
        self._tidier.shutdown()
        self._engine.dispose()

    @contextmanager
    def _transaction(self, size: int = 0) -> Iterator[Connection]:
        with self._writer, self._engine.begin() as connection:
            if self._is_sqlite:
                pages = _LOG_PAGES_IF_LARGE if size > _LARGE_WRITE else _LOG_PAGES
                connection.exec_driver_sql(f"PRAGMA wal_autocheckpoint = {pages}")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def _checkpoint(self) -> None:
        """Empty SQLite's log now, or a later commit would do it while its client waits."""
        with self.read() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")

    def _upgrade_once(self) -> None:
        """On first contact, so that a server can start before its database does."""
        with self._upgrading:
            if not self._upgraded:
                with self._transaction() as connection:
                    upgrade(connection)
                self._upgraded = True


def _postgresql(url: URL) -> Engine:
    try:
        from separatrix.storage.postgresql import open_engine
    except ImportError as error:
        raise CannotStart(
            "The PostgreSQL driver is missing. Install Separatrix with its `postgres` extra."
        ) from error
    return open_engine(url)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except exc.IntegrityError:
        raise
    except (exc.DBAPIError, exc.TimeoutError) as error:
        cause = getattr(error, "orig", error)
        # Later lines of a driver's message may quote a row.
        log.warning("The database failed: %s", str(cause).partition("\n")[0])
        if _is_disk_full(cause):
            raise StorageFull(
                "The database's disk is full, so nothing was changed. Free some space on it, and "
                "try again."
            ) from error
        raise StorageUnavailable(
            "The database can't be reached or written to; the server's log says why. Try again "
            "shortly."
        ) from error


def _is_disk_full(error: BaseException) -> bool:
    return (
        getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(error, "sqlstate", None) == _POSTGRESQL_DISK_FULL
    )
