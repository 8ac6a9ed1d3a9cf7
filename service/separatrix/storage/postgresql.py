"""Connections to PostgreSQL that give up on a server that has stopped answering."""

from typing import Any

import psycopg
from sqlalchemy import URL, Engine, create_engine, event

_CONNECT_SECONDS = 3
_ANSWER_SECONDS = 10


class _Impatient(psycopg.Connection[Any]):
    """TCP's own timeouts miss a server that is frozen, or a proxy with nothing behind it."""

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or _ANSWER_SECONDS)
        except psycopg.errors._WaitTimeout as error:
            self.pgconn.finish()
            raise psycopg.OperationalError(f"no answer in {_ANSWER_SECONDS} seconds") from error


def open_engine(url: URL) -> Engine:
    engine = create_engine(url, pool_pre_ping=True, pool_timeout=10, hide_parameters=True)

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, arguments: Any, options: Any) -> _Impatient:
        return _Impatient.connect(*arguments, **{"connect_timeout": _CONNECT_SECONDS} | options)

    return engine
