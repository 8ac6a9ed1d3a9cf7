"""The `separatrix` command. Worker processes import this module too, so it imports little."""

import argparse
import gc
import getpass
import logging
import os
import re
import signal
import sys
import tempfile
from contextlib import ExitStack, closing, suppress
from importlib.metadata import version
from pathlib import Path

from pydantic import ValidationError

from separatrix import logs
from separatrix.errors import SeparatrixError
from separatrix.settings import Settings, misspelt_variables


def main() -> None:
    # NumPy reads this as it loads. Fits bring their own threads, which follow the CPU quota.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    options = vars(_parser().parse_args())
    command = options.pop("command")
    os.environ.update(_variables(**options))
    try:
        command()
    except SeparatrixError as error:
        sys.exit(f"separatrix: {error.detail}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("separatrix", description="Exact SVMs and perceptrons.")
    parser.add_argument("--version", action="version", version=version("separatrix"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    serve = commands.add_parser(
        "serve", help=_serve.__doc__, epilog="Every setting is also a SEPARATRIX_* variable."
    )
    serve.set_defaults(command=_serve)
    serve.add_argument("--host", help="the address to listen on (127.0.0.1)")
    serve.add_argument("--port", type=int, help="the port to listen on (8000)")
    serve.add_argument("--workers", type=int, help="processes that answer requests (1)")
    serve.add_argument("--ephemeral", action="store_const", const=True, help="keep nothing on exit")
    for name, command in [("transfer", _transfer), ("openapi", _openapi)]:
        commands.add_parser(name, help=command.__doc__).set_defaults(command=command)
    return parser


def _variables(**settings: object) -> dict[str, str]:
    """The given settings as environment variables, which is how they reach uvicorn's workers."""
    given = {name: value for name, value in settings.items() if value is not None}
    return {f"SEPARATRIX_{name.upper()}": str(value) for name, value in given.items()}


def _read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as invalid:
        error = invalid.errors()[0]
        place = "".join(f"SEPARATRIX_{str(name).upper()}: " for name in error["loc"][:1])
        sys.exit(f"separatrix: {place}{error['msg'].removeprefix('Value error, ')}")


def _serve() -> None:
    """run the server"""
    import uvicorn

    settings = _read_settings()
    logs.configure(settings.log_level)
    for name, meant in misspelt_variables().items():
        logs.write("warning", f"{name} is not a setting, and is ignored. Did you mean {meant}?")
    logging.getLogger("uvicorn.error").addFilter(_announce_address)
    _clean_up_on_signals()
    with ExitStack() as cleanup:
        _prepare(settings, cleanup)
        uvicorn.run(
            "separatrix.cli:load_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            lifespan="on",
            http="separatrix.api.http.protocol:Protocol",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=settings.keep_alive_seconds,
            timeout_lame_duck=settings.linger_seconds,
            timeout_graceful_shutdown=int(settings.drain_seconds) + 2,
            timeout_worker_healthcheck=60,
        )


def _announce_address(record: logging.LogRecord) -> bool:
    """Tell a person where to go, when uvicorn logs that it is listening."""
    if found := re.match(r"Uvicorn running on (\S+)", record.getMessage()):
        address = re.sub(r"//(0\.0\.0\.0|\[::\]):", "//localhost:", found[1])
        with suppress(OSError):
            print(f"Separatrix is running. Open {address} (Ctrl-C stops it).", flush=True)
    return True


def _clean_up_on_signals() -> None:
    # uvicorn raises the signal again after draining, and by default that would skip the clean-up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    # A terminal that closes sends SIGHUP, unless nohup has had it ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))


def load_app() -> object:
    """Make a worker's application. Not searching imports for garbage saves a quarter of a start."""
    gc.disable()
    logs.configure(Settings().log_level)
    from separatrix.api.app import create_app

    try:
        return create_app()
    finally:
        gc.freeze()
        gc.enable()


def _prepare(settings: Settings, cleanup: ExitStack) -> None:
    """Make the folders that all workers share, and say now what would keep them from starting."""
    from separatrix.storage.database import Database, is_in_memory

    def scratch() -> str:
        return cleanup.enter_context(tempfile.TemporaryDirectory(prefix="separatrix-"))

    if settings.workers > 1:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = scratch()
    if settings.ephemeral or is_in_memory(settings.database_url):
        url = f"sqlite:///{Path(scratch(), 'models.db')}"
        os.environ.update(_variables(database_url=url, ephemeral=True))
        return
    with closing(Database(settings.database_url)) as database:
        database.check_at_start()


def _transfer() -> None:
    """give one API key's models, aliases, tokens and jobs to another"""
    from separatrix.storage.database import Database
    from separatrix.storage.owners import owner_of, transfer

    def ask(prompt: str) -> str:
        return (getpass.getpass(prompt) if sys.stdin.isatty() else sys.stdin.readline()).strip()

    settings = _read_settings()
    old, new = ask("Old key (empty for models made with no key): "), ask("New key: ")
    if not new:
        sys.exit("separatrix: The new key is empty. Give the old key, then the new, a line each.")
    with closing(Database(settings.database_url)) as database:
        database.check_at_start()
        print(f"Models transferred: {transfer(database, owner_of(old), owner_of(new))}")


def _openapi() -> None:
    """print the OpenAPI document"""
    from separatrix.api.app import create_api
    from separatrix.api.openapi import render

    sys.stdout.buffer.write(render(create_api()))
