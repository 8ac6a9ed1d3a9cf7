"""A SQLite file, shared by threads and workers, from which deleted data really goes."""

import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

from sqlalchemy import URL, Connection, create_engine, event, exc

from separatrix.errors import CannotStart

OLDEST_VERSION = (3, 35)  # for RETURNING

_BUSY_SECONDS = 30
_PAGE_BYTES = 16 * 2**10  # large pages suit values of a megabyte
_LARGE_WRITE = 512 * 2**10
# A commit empties a log of this length itself. After a large one, that is done in the background.
_LOG_PAGES, _LOG_PAGES_IF_LARGE = 1000, 16_000
_RESERVE_BYTES = 24 * 2**20  # for such a log, and for the steps of a delete
_RETRY_SECONDS = 0.1
_FAILURES = (sqlite3.Error, exc.SQLAlchemyError)


class DiskFull(sqlite3.OperationalError):
    """A write is refused before it begins, since it would leave no room to delete."""

    sqlite_errorcode = sqlite3.SQLITE_FULL


class SqliteFile:
    def __init__(self, url: URL, durable: bool) -> None:
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            raise CannotStart(
                f"This Python has SQLite {sqlite3.sqlite_version}, and 3.35 or later is needed. "
                "Use another Python, or name a PostgreSQL database in SEPARATRIX_DATABASE_URL."
            )
        self._path = Path(url.database or "").resolve()
        self._durable = durable
        self._reserve = self._path.with_name(f".{self._path.name}.reserve")
        lock = self._path.with_name(f".{self._path.name}.lock")
        for path in (self._path, lock):
            _create_private_file(path)
        self._reserve_bytes = min(_RESERVE_BYTES, shutil.disk_usage(self._path).total // 8)
        if self._free_bytes() < _LARGE_WRITE:  # even reading needs a little
            self._reserve.unlink(missing_ok=True)

        arguments = {"timeout": _BUSY_SECONDS, "isolation_level": None}
        self.engine = create_engine(url, connect_args=arguments, hide_parameters=True)
        event.listen(self.engine, "connect", self._configure)
        self._thread_lock = threading.Lock()
        self._process_lock = sqlite3.connect(
            lock, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        self._process_lock.execute("PRAGMA journal_mode = OFF")
        self._tidier = ThreadPoolExecutor(1, "tidy")
        self._erasing_is_due = False
        self._closing = threading.Event()

    @contextmanager
    def transaction(self, size: int, erases: bool, after_failure: bool) -> Iterator[Connection]:
        with self._alone():
            # Zeroing what is deleted takes as much room again in the log. On a disk without it,
            # other pages are moved over the deleted ones instead, a few at a time.
            is_tight = erases and (after_failure or self._free_bytes() < self._bytes_in_use())
            if size:
                self._check_room(size)
            elif is_tight:
                self._make_room(after_failure)
            with self.engine.begin() as connection:
                pages = _LOG_PAGES_IF_LARGE if size > _LARGE_WRITE else _LOG_PAGES
                _driver(connection).executescript(
                    f"""PRAGMA wal_autocheckpoint = {pages};
                    PRAGMA secure_delete = {"FAST" if is_tight else "ON"};
                    BEGIN IMMEDIATE"""
                )
                yield connection
            with suppress(*_FAILURES):  # it is committed, and the background tries again
                while is_tight and self._empty_log("TRUNCATE") and self._shrink():
                    pass
        if erases and not self._erasing_is_due:
            self._erasing_is_due = True
            self._tidier.submit(self._erase)
        elif size > _LARGE_WRITE:
            self._tidier.submit(self._catch_up)

    def close(self) -> None:
        self._closing.set()
        self._tidier.shutdown()
        self.engine.dispose()
        self._process_lock.close()

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Shut out every other commit and checkpoint, in all processes.

        Before 3.51.3, SQLite can corrupt a file if one connection checkpoints as another commits,
        and its own write lock doesn't cover checkpoints. That of a second, empty database does.
        """
        with self._thread_lock:  # SQLite waits by sleeps of up to 100 ms; this hands over at once
            self._process_lock.execute("BEGIN IMMEDIATE")
            try:
                yield
            finally:
                self._process_lock.execute("ROLLBACK")

    def _configure(self, connection: sqlite3.Connection, _record: object) -> None:
        if not connection.execute("PRAGMA page_count").fetchone()[0]:  # only an empty file can
            connection.executescript(f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA auto_vacuum = FULL")
        connection.executescript(
            f"""PRAGMA journal_mode = WAL;
            PRAGMA journal_size_limit = {32 * 2**20};
            PRAGMA synchronous = {"FULL" if self._durable else "OFF"};
            PRAGMA foreign_keys = ON"""
        )

    def _erase(self) -> None:
        """Clear deleted data out of the log, and give its room back to the disk."""
        self._erasing_is_due = False
        while True:
            with suppress(*_FAILURES), self._alone():
                if self._empty_log("TRUNCATE"):
                    if self._shrink():
                        continue
                    self._fill_reserve()
                    return
            if self._closing.wait(_RETRY_SECONDS):
                return

    def _catch_up(self) -> None:
        """Empty the log now, or a later commit would do it while its client waits."""
        with suppress(*_FAILURES), self._alone():
            self._empty_log("PASSIVE")

    def _empty_log(self, mode: str) -> bool:
        """Checkpoint, unless a reader is in the way. Writers wait meanwhile, so this doesn't."""
        with self.engine.connect() as connection:
            execute = _driver(connection).execute
            execute("PRAGMA busy_timeout = 20")
            try:
                return not execute(f"PRAGMA wal_checkpoint({mode})").fetchone()[0]
            finally:
                execute(f"PRAGMA busy_timeout = {1000 * _BUSY_SECONDS}")

    def _shrink(self) -> bool:
        """Move some pages from the file's end over free ones. False if there were none."""
        with self.engine.connect() as connection:
            driver, pages = _driver(connection), 1 + self._reserve_bytes // _PAGE_BYTES // 8
            before = driver.execute("PRAGMA freelist_count").fetchone()
            if before[0]:
                driver.executescript(f"PRAGMA incremental_vacuum({pages})")
            return bool(driver.execute("PRAGMA freelist_count").fetchone() < before)

    def _check_room(self, size: int) -> None:
        """Refuse a write unless it fits in the log and then in the file, beside the reserve."""
        missing = max(0, self._reserve_bytes - _size(self._reserve)) * self._durable

        def fits() -> bool:
            return self._free_bytes() > 2 * size + _size(f"{self._path}-wal") + missing

        if not (fits() or (self._empty_log("TRUNCATE") and fits())):
            raise DiskFull("database or disk is full")
        self._fill_reserve()

    def _fill_reserve(self) -> None:
        """Make the reserve as large as it should be, or as the disk allows."""
        held = _size(self._reserve)
        if not self._durable or held >= self._reserve_bytes:
            return
        more = min(self._reserve_bytes - held, self._free_bytes() - _LARGE_WRITE)
        with suppress(OSError), self._reserve.open("ab") as file:
            if more > 0 and hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), held, more)
            elif more > 0:
                file.write(bytes(more))

    def _make_room(self, after_failure: bool) -> None:
        """Let a delete through, even if something else has filled the disk."""
        if self._free_bytes() < self._reserve_bytes or after_failure:
            self._reserve.unlink(missing_ok=True)
        with suppress(*_FAILURES), self.engine.connect() as connection:
            self._empty_log("TRUNCATE")
            # Left at FULL, the commit itself would move all the pages at once.
            if connection.exec_driver_sql("PRAGMA auto_vacuum").scalar() == 1:
                connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._path.parent).free

    def _bytes_in_use(self) -> int:
        return _size(self._path) + _size(f"{self._path}-wal") + _LARGE_WRITE


def _driver(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


def _size(path: Path | str) -> int:
    try:
        return Path(path).stat().st_size
    except OSError:
        return 0


def _create_private_file(path: Path) -> None:
    """Create a file that other users may not read, since support vectors are training rows."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():  # closing the file would drop this process's SQLite locks on it
            path.touch(mode=0o600)
        if path.is_dir() or not os.access(path, os.R_OK | os.W_OK):
            raise PermissionError(0, "it isn't a file that this user may write")
    except OSError as error:
        raise CannotStart(
            f"The database {path} can't be created or opened: {error.strerror}. Name another place "
            "in SEPARATRIX_DATABASE_URL, or start with --ephemeral."
        ) from error
