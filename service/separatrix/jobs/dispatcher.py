"""Claim stored jobs while there is a place for them, and see each through."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from separatrix import logs
from separatrix.errors import (
    ClusterUnavailable,
    InternalError,
    SeparatrixError,
    StorageUnavailable,
    WorkerLost,
)
from separatrix.jobs.failures import worker_lost
from separatrix.jobs.slow import SlowLane
from separatrix.storage.jobs import Claim, JobTable, Result

Value = TypeVar("Value")

_IDLE_SECONDS = 1.0
_RENEW_SECONDS = 0.25


class Dispatcher:
    def __init__(self, table: JobTable, lane: SlowLane, max_attempts: int) -> None:
        self._table = table
        self._lane = lane
        self._max_attempts = max_attempts
        self._running: dict[str, asyncio.Task[None]] = {}
        self.wake = asyncio.Event()

    async def run(self) -> None:
        """Cancelling this puts the running jobs back in the queue."""
        try:
            while True:
                self.wake.clear()
                if not await self._start_one():
                    with suppress(TimeoutError):
                        async with asyncio.timeout(_IDLE_SECONDS):
                            await self.wake.wait()
        finally:
            for task in self._running.values():
                task.cancel()
            await asyncio.gather(*self._running.values(), return_exceptions=True)

    async def _start_one(self) -> bool:
        await self._lane.places.acquire()
        try:
            claim = await asyncio.to_thread(self._table.claim, list(self._running))
        except SeparatrixError:  # the database has logged it, and may be back next time
            claim = None
        if claim is None:
            self._lane.places.release()
            return False
        self._running[claim.job_id] = asyncio.create_task(self._see_through(claim))
        return True

    async def _see_through(self, claim: Claim) -> None:
        run = _Run(self._table, self._lane, claim, self._max_attempts)
        try:
            await run.under_lease()
        except asyncio.CancelledError:
            with suppress(StorageUnavailable):
                await asyncio.to_thread(self._table.release, claim, counted=False)
            raise
        finally:
            del self._running[claim.job_id]
            self._lane.places.release()
            self.wake.set()


class _Run:
    """One attempt at one job."""

    def __init__(self, table: JobTable, lane: SlowLane, claim: Claim, max_attempts: int) -> None:
        self._table = table
        self._lane = lane
        self._claim = claim
        self._max_attempts = max_attempts
        self._progress = 0.0

    async def under_lease(self) -> None:
        """Work until the job is settled, or is no longer ours."""
        work = asyncio.create_task(self._work())
        try:
            while not work.done() and await self._renew():
                await asyncio.wait([work], timeout=_RENEW_SECONDS)
        finally:
            work.cancel()

    async def _renew(self) -> bool:
        try:
            return await asyncio.to_thread(self._table.renew, self._claim, self._progress)
        except StorageUnavailable:
            return True

    async def _work(self) -> None:
        table, claim = self._table, self._claim
        result = await self._fit()
        if isinstance(result, ClusterUnavailable):
            await asyncio.sleep(_IDLE_SECONDS)
            await _insist(lambda: table.release(claim, counted=False))
        elif isinstance(result, WorkerLost) and claim.attempt < self._max_attempts:
            logs.write("warning", "A worker died; its job will run again", attempt=claim.attempt)
            await _insist(lambda: table.release(claim, counted=True))
        else:
            await _insist(lambda: table.finish(claim, result))

    async def _fit(self) -> Result:
        if self._claim.attempt > self._max_attempts:  # the last attempt died with its server
            return worker_lost()
        try:
            order = await _insist(lambda: self._table.order(self._claim))
            return await self._lane.run(order, self._report)
        except SeparatrixError as error:
            return error
        except Exception as error:
            logs.write("error", "A job failed", **logs.describe(error))
            return InternalError("The fit failed through a fault of ours; the server's log has it.")

    def _report(self, share: float) -> None:
        self._progress = max(self._progress, min(share, 0.99))


async def _insist(call: Callable[[], Value]) -> Value:
    """Outlast a database that is down or full, so that a finished fit isn't thrown away."""
    while True:
        with suppress(StorageUnavailable):
            return await asyncio.to_thread(call)
        await asyncio.sleep(_IDLE_SECONDS)
