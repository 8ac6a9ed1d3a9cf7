"""What routes work with, and how it starts and stops."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from typing import cast

from starlette.requests import Request

from separatrix.api.http.problems import shutting_down
from separatrix.errors import ShuttingDown, StorageUnavailable
from separatrix.jobs.budgets import Resources
from separatrix.jobs.trainer import Trainer
from separatrix.jobs.work import Work
from separatrix.native.threads import allowed_cores
from separatrix.settings import Settings
from separatrix.storage.aliases import AliasTable
from separatrix.storage.cache import ModelCache, RowCache
from separatrix.storage.database import Database
from separatrix.storage.jobs import JobRow, JobTable
from separatrix.storage.models import ModelTable
from separatrix.storage.tokens import TokenRow, TokenTable

_DATABASE_THREADS = 32
_FEWEST_TURNS = 4
_RECENT_SECONDS = 0.1


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.database_url, durable=not settings.ephemeral)
        self.model_table = ModelTable(self.database)
        self.aliases = AliasTable(self.database)
        self.models = ModelCache(self.model_table, self.aliases, settings.cache_bytes)
        self.token_table = TokenTable(self.database)
        # Anyone can make up a token to be looked for, so those searches get few connections.
        self.tokens = RowCache(self.token_table.find, loads_at_once=2)
        self.jobs = JobTable(self.database)
        self.resources = Resources(
            settings.limits,
            body_bytes=settings.upload_bytes,
            turns=max(_FEWEST_TURNS, 2 * allowed_cores() // settings.workers),
            wait_seconds=settings.upload_wait_seconds,
            run_seconds=settings.max_work_seconds,
            long_fits=settings.long_fits,
        )
        self.token_resources = _token_resources(settings.for_tokens)
        self.trainer = Trainer(settings, self.jobs, self.resources)
        self.draining = asyncio.Event()
        self._job_reads: dict[tuple[str, str], asyncio.Future[JobRow]] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(_DATABASE_THREADS, "database"))
        dispatching = asyncio.create_task(self.trainer.dispatcher.run())
        _on_exit_signal(partial(loop.call_soon_threadsafe, self._drain, dispatching))
        _exit_with_supervisor()
        yield
        self._drain(dispatching)
        self._stop_work()
        await asyncio.wait([dispatching])
        await self.trainer.dispatcher.hand_back()  # those that began while draining
        self.database.close()

    async def recent_job(self, owner: str, job_id: str) -> JobRow:
        """Read a job as it was a moment ago at most. All who follow it share one query."""
        key, loop = (owner, job_id), asyncio.get_running_loop()
        if key not in self._job_reads:
            read = self._job_reads[key] = loop.run_in_executor(None, self.jobs.get, *key)
            forget = partial(self._job_reads.pop, key)
            read.add_done_callback(lambda _: loop.call_later(_RECENT_SECONDS, forget))
        return await asyncio.shield(self._job_reads[key])

    async def check_ready(self) -> None:
        if self.draining.is_set():
            raise ShuttingDown("The server is shutting down.")
        try:
            await asyncio.to_thread(self.database.check)
        except StorageUnavailable as error:  # probes expect a 503, whatever the kind
            raise StorageUnavailable(error.detail) from error

    def _drain(self, dispatching: asyncio.Task[None]) -> None:
        """Jobs go back to the queue at once, for another server. Requests get a little time."""
        if self.draining.is_set():
            return
        self.draining.set()
        dispatching.cancel()
        seconds = self.settings.linger_seconds + self.settings.drain_seconds
        asyncio.get_running_loop().call_later(seconds, self._stop_work)

    def _stop_work(self) -> None:
        self.resources.close(shutting_down)
        self.token_resources.close(shutting_down)


def _token_resources(settings: Settings) -> Resources:
    """A small share for all tokens together, so that a public page can't starve a key's work."""
    return Resources(
        settings.limits,
        body_bytes=settings.upload_bytes // 8,
        turns=1,
        wait_seconds=settings.max_work_seconds,
        run_seconds=settings.max_work_seconds,
        threads_for_short_work=1,
    )


def _on_exit_signal(callback: Callable[[], object]) -> None:
    """Call back at once. uvicorn tells an application only after every request has ended."""

    def call_both(handler: Callable[..., object], *arguments: object) -> None:
        callback()
        handler(*arguments)

    for number in (signal.SIGINT, signal.SIGTERM):
        uvicorns_handler = signal.getsignal(number)
        if callable(uvicorns_handler) and threading.current_thread() is threading.main_thread():
            signal.signal(number, partial(call_both, uvicorns_handler))


def _exit_with_supervisor() -> None:
    """Stop this worker if its supervisor is killed, or it would live on and keep the port."""
    if supervisor := multiprocessing.parent_process():

        def watch() -> None:
            supervisor.join()
            os.kill(os.getpid(), signal.SIGTERM)

        threading.Thread(target=watch, daemon=True).start()


def services(request: Request) -> Services:
    return cast(Services, request.scope["state"]["services"])


def work(request: Request) -> Work:
    return cast(Work, request.scope["state"]["work"])


def owner(request: Request) -> str:
    return cast(str, request.scope["state"]["owner"])


def token(request: Request) -> TokenRow | None:
    """The token that the request came with, in place of a key."""
    return cast(TokenRow | None, request.scope["state"]["token"])
