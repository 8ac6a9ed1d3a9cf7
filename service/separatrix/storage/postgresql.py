"""A PostgreSQL database, which is given up on when it stops answering."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, create_engine, event

_ANSWER_SECONDS = 10
_OPTIONS = {
    "connect_timeout": 3,
    "client_encoding": "utf8",  # a SQL_ASCII database would give bytes for text
    "prepare_threshold": None,  # behind PgBouncer, each transaction may get another session
}


class _TimedConnection(psycopg.Connection[Any]):
    """Times each answer. TCP misses a server that is frozen, or a proxy with nothing behind it."""

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or _ANSWER_SECONDS)
        except psycopg.errors._WaitTimeout as error:
            self.pgconn.finish()
            raise psycopg.OperationalError(f"no answer in {_ANSWER_SECONDS} seconds") from error


class PostgresqlServer:
    def __init__(self, url: URL) -> None:
        self.engine = create_engine(url, pool_pre_ping=True, pool_timeout=10, hide_parameters=True)
        event.listen(self.engine, "do_connect", _connect)

    @contextmanager
    def transaction(self, _size: int, _erases: bool, _after_failure: bool) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            yield connection

    def close(self) -> None:
        self.engine.dispose()


def _connect(_dialect: object, _record: object, arguments: Any, options: Any) -> _TimedConnection:
    return _TimedConnection.connect(*arguments, **_OPTIONS | options)
