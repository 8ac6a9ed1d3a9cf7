"""Where a training request goes. Quick fits never wait; long ones share one bounded queue."""

import asyncio

from separatrix.core.model import Model
from separatrix.errors import SeparatrixError
from separatrix.jobs.dispatcher import Dispatcher
from separatrix.jobs.failures import queue_full
from separatrix.jobs.matrices import MatrixBudget
from separatrix.jobs.quick import QuickLane
from separatrix.jobs.slow import SlowLane
from separatrix.settings import Settings
from separatrix.storage.jobs import JobRow, JobTable, Order
from separatrix.storage.receipts import Receipt

_BEFORE_ACCEPTING_SECONDS = 0.1


class Trainer:
    def __init__(self, settings: Settings, jobs: JobTable, matrices: MatrixBudget) -> None:
        self._settings = settings
        self._jobs = jobs
        self._quick = QuickLane(settings.limits, matrices)
        self._quick_seconds = min(settings.quick_fit_seconds, settings.max_fit_seconds / 4)
        self._slow = SlowLane(settings)
        self._joining = asyncio.Lock()
        self.dispatcher = Dispatcher(jobs, self._slow, settings.max_job_attempts)

    async def train(self, order: Order) -> Model:
        """Fit for a client that waits. Cancelling this stops the fit."""
        result = await self._quick.attempt(order, self._quick_seconds)
        if isinstance(result, SeparatrixError):
            raise result
        if result:
            return result
        if self._slow.places.locked():
            await self._refuse_if_full()
        return await self._slow.wait_and_run(order)

    async def submit(self, owner: str, order: Order, receipt: Receipt | None) -> JobRow:
        """Store a job. One that is over at once is stored as finished."""
        seconds = min(self._quick_seconds, _BEFORE_ACCEPTING_SECONDS)
        if result := await self._quick.attempt(order, seconds):
            return await asyncio.to_thread(self._jobs.record, owner, result, receipt)
        async with self._joining:
            await self._refuse_if_full()
            job = await asyncio.to_thread(self._jobs.enqueue, owner, order, receipt)
        self.dispatcher.wake.set()
        return job

    async def _refuse_if_full(self) -> None:
        queued = await asyncio.to_thread(self._jobs.count, "queued")
        if queued + self._slow.waiting >= self._settings.max_queued_jobs:
            raise queue_full(self._settings.max_queued_jobs)
