"""What routes work with, and how it starts and stops."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from typing import cast

from starlette.requests import Request

from separatrix.api.http.uploads import UploadBudget
from separatrix.api.signals import exit_with_supervisor, on_exit_signal
from separatrix.errors import ShuttingDown, StorageFull, StorageUnavailable
from separatrix.jobs.matrices import MatrixBudget
from separatrix.jobs.trainer import Trainer
from separatrix.settings import Settings
from separatrix.storage.cache import ModelCache
from separatrix.storage.database import Database
from separatrix.storage.jobs import JobTable
from separatrix.storage.models import ModelTable

# Threads start only when needed. With so many, no request waits for one behind a slow neighbour.
_MAX_THREADS = 256


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.limits = settings.limits
        self.database = Database(settings.database_url, durable=not settings.ephemeral)
        self.model_table = ModelTable(self.database)
        self.models = ModelCache(self.model_table, settings.cache_bytes)
        self.jobs = JobTable(self.database)
        self.matrices = MatrixBudget(self.limits, settings.upload_wait_seconds)
        self.trainer = Trainer(settings, self.jobs, self.matrices)
        self.uploads = UploadBudget(settings.upload_bytes, settings.upload_wait_seconds)
        self.draining = asyncio.Event()
        self.out_of_grace = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(_MAX_THREADS, "request"))
        dispatching = asyncio.create_task(self.trainer.dispatcher.run())
        on_exit_signal(partial(loop.call_soon_threadsafe, self._drain, dispatching))
        exit_with_supervisor()
        yield
        self._drain(dispatching)
        await asyncio.wait([dispatching])
        self.database.close()

    async def check_ready(self) -> None:
        if self.draining.is_set():
            raise ShuttingDown("The server is shutting down.")
        try:
            await asyncio.to_thread(self.database.check)
        except StorageFull as error:  # probes expect a 503
            raise StorageUnavailable(error.detail) from error

    def _drain(self, dispatching: asyncio.Task[None]) -> None:
        """Jobs go back to the queue at once, for another server. Requests get a little time."""
        if self.draining.is_set():
            return
        self.draining.set()
        dispatching.cancel()
        asyncio.get_running_loop().call_later(self.settings.drain_seconds, self.out_of_grace.set)


def services(request: Request) -> Services:
    return cast(Services, request.scope["state"]["services"])


def owner(request: Request) -> str:
    return cast(str, request.scope["state"]["owner"])
