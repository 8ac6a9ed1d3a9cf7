"""Logs as lines of JSON on standard error. They never hold keys, data or IDs of models."""

import asyncio
import atexit
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import cache
from logging.handlers import QueueHandler, QueueListener
from queue import SimpleQueue

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_LEVELS = {"info": logging.INFO, "warning": logging.WARNING, "error": logging.ERROR}
_MOST_WAITING_RECORDS = 10_000
_LINES_IN_A_RECORD = 12  # a pipe keeps 4 KiB whole, among the writes of other workers
_BATCH_SECONDS = 0.05

_logger = logging.getLogger("separatrix")
_requests = logging.getLogger("separatrix.requests")
_request_lines: list[str] = []
_waiting: SimpleQueue[logging.LogRecord] = SimpleQueue()


def write(level: str, event: str, **facts: object) -> None:
    """Log an event, unless `level` is below the configured one."""
    _logger.log(_LEVELS[level], event, extra={"facts": facts})


def write_request(**facts: object) -> None:
    """Log a request, from the event loop.

    Lines share a record, since a record for each would cost a fifth of the predictions a second.
    """
    if _requests.isEnabledFor(logging.INFO):
        if not _request_lines:
            asyncio.get_running_loop().call_later(_BATCH_SECONDS, _write_requests)
        _request_lines.append(_line("info", "request", facts))


def _write_requests() -> None:
    for at in range(0, len(_request_lines), _LINES_IN_A_RECORD):
        _requests.info("\n".join(_request_lines[at : at + _LINES_IN_A_RECORD]))
    _request_lines.clear()


def describe(error: BaseException) -> dict[str, object]:
    """An exception's type and place. Its message is left out, since it may quote data."""
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "exception": type(error).__name__,
        "traceback": [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames],
    }


def configure(level: str) -> None:
    """Log our own and uvicorn's messages from `level` up, and other libraries' from warnings up."""
    others = max(_LEVELS[level], logging.WARNING)
    logging.basicConfig(handlers=[_JsonHandler(_waiting)], level=others, force=True)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # a log on a full disk must not fail a request
    for name in ("separatrix", "uvicorn"):
        logging.getLogger(name).setLevel(_LEVELS[level])
    _start_writer()


class _JsonHandler(QueueHandler):
    """Leaves lines for the writer's thread, so that a busy disk or pipe holds up no request."""

    def enqueue(self, record: logging.LogRecord) -> None:
        if _waiting.qsize() < _MOST_WAITING_RECORDS:
            super().enqueue(record)

    def format(self, record: logging.LogRecord) -> str:
        event = record.getMessage()
        if record.name == _requests.name:
            return event
        if record.name == "asyncio":  # its later lines quote the exception
            event = event.partition("\n")[0]
        facts = getattr(record, "facts", {"logger": record.name})
        error = record.exc_info[1] if record.exc_info else None
        return _line(record.levelname.lower(), event, facts | (describe(error) if error else {}))


def _line(level: str, event: str, facts: dict[str, object]) -> str:
    line = {"time": datetime.now(UTC), "level": level, "event": event, **facts}
    if current := request_id.get():
        line["request_id"] = current
    return orjson.dumps(line).decode()


@cache
def _start_writer() -> None:
    writer = QueueListener(_waiting, logging.StreamHandler())
    writer.start()
    atexit.register(writer.stop)
