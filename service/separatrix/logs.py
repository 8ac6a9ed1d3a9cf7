"""Logs as lines of JSON on standard error. They never hold keys, data or IDs of models."""

import logging
import os
import sys
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import cache

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_FLUSH_SECONDS = 0.05
_ATOMIC_BYTES = 4096  # a pipe keeps a write of this size whole, among those of other workers

_waiting: deque[bytes] = deque(maxlen=10_000)
_flushing = threading.RLock()


def write(level: str, event: str, **facts: object) -> None:
    write_soon(level, event, **facts)
    _flush()


def write_soon(level: str, event: str, **facts: object) -> None:
    """Leave a line for the writer's thread, so that a busy disk or pipe holds up no request."""
    line = {"time": datetime.now(UTC), "level": level, "event": event, **facts}
    if current := request_id.get():
        line["request_id"] = current
    _waiting.append(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))


def _flush() -> None:
    with _flushing, suppress(OSError):  # a log on a full disk must not fail a request
        while _waiting:
            lines = _waiting.popleft()
            while _waiting and len(lines) + len(_waiting[0]) <= _ATOMIC_BYTES:
                lines += _waiting.popleft()
            os.write(sys.stderr.fileno(), lines)


def _keep_flushing() -> None:
    while True:
        time.sleep(_FLUSH_SECONDS)
        _flush()


@cache
def _start_writer() -> None:
    threading.Thread(target=_keep_flushing, name="log", daemon=True).start()


def describe(error: BaseException) -> dict[str, object]:
    """An exception's type and place. Its message is left out, since it may quote data."""
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "exception": type(error).__name__,
        "traceback": [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames],
    }


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        facts = describe(error) if error else {}
        message = record.getMessage()
        if record.name == "asyncio":  # its later lines quote the exception
            message = message.partition("\n")[0]
        write(record.levelname.lower(), message, logger=record.name, **facts)


def configure(level: str) -> None:
    """Log our own and uvicorn's messages from `level` up, and other libraries' warnings."""
    logging.basicConfig(handlers=[_Handler()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in ("separatrix", "uvicorn"):
        logging.getLogger(name).setLevel(level.upper())
    _start_writer()
