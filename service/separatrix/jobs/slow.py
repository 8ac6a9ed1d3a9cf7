"""The lane for long fits: a few places, a time limit, and processes or a cluster behind them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from separatrix.core.model import Model
from separatrix.core.progress import Checkpoint, unwatched
from separatrix.documents.packed import unpack
from separatrix.errors import WorkerLost
from separatrix.jobs.failures import out_of_time, worker_lost
from separatrix.jobs.processes import Processes
from separatrix.native.threads import allowed_cores
from separatrix.settings import Settings
from separatrix.storage.jobs import Order

_CLUSTER_PLACES = 16

Runner = Callable[[Order, Checkpoint], Awaitable[bytes]]


class SlowLane:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._runner = _runner(settings)
        default = _CLUSTER_PLACES if settings.dask_scheduler else allowed_cores()
        self.places = asyncio.Semaphore(
            max(1, (settings.job_workers or default) // settings.workers)
        )
        self.waiting = 0
        """Requests that are waiting for a place."""

    async def run(self, order: Order, report: Checkpoint = unwatched) -> Model:
        """One attempt, for a caller that holds one of the `places`."""
        try:
            async with asyncio.timeout(self._settings.max_fit_seconds):
                packed = await self._runner(order, report)
        except TimeoutError:
            raise out_of_time(self._settings.max_fit_seconds) from None
        return await asyncio.to_thread(unpack, packed)

    async def wait_and_run(self, order: Order) -> Model:
        self.waiting += 1
        try:
            await self.places.acquire()
        finally:
            self.waiting -= 1
        try:
            for _ in range(self._settings.max_job_attempts):
                with suppress(WorkerLost):
                    return await self.run(order)
            raise worker_lost()
        finally:
            self.places.release()


def _runner(settings: Settings) -> Runner:
    if settings.dask_scheduler is None:
        return Processes(settings.limits).run
    from separatrix.jobs.cluster import Cluster  # Dask is an extra

    return Cluster(settings.dask_scheduler, settings.limits).run
