"""Logs as lines of JSON on standard error. They never hold keys, data or IDs of models."""

import logging
import sys
import traceback
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def write(level: str, event: str, **facts: object) -> None:
    """Write one line, at a tenth of the cost of the logging module."""
    line = {"time": datetime.now(UTC), "level": level, "event": event, **facts}
    if current := request_id.get():
        line["request_id"] = current
    with suppress(OSError):  # a log on a full disk must not fail the request
        sys.stderr.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE).decode())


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
        write(record.levelname.lower(), record.getMessage(), logger=record.name, **facts)


def configure(level: str) -> None:
    """Log our own and uvicorn's messages from `level` up, and other libraries' warnings."""
    logging.basicConfig(handlers=[_Handler()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in ("separatrix", "uvicorn"):
        logging.getLogger(name).setLevel(level.upper())
