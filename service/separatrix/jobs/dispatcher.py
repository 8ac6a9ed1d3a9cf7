"""Claim stored jobs while there is a place for them, and see each through."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import TypeVar

from separatrix import logs
from separatrix.core.model import Model
from separatrix.errors import (
    ClusterUnavailable,
    InternalError,
    SeparatrixError,
    ShuttingDown,
    StorageUnavailable,
    WorkerLost,
)
from separatrix.jobs.budgets import Resources
from separatrix.jobs.fits import Fit, Fitter
from separatrix.jobs.work import NoRoom, Work
from separatrix.storage.jobs import Claim, JobTable, Result

Value = TypeVar("Value")

_IDLE_SECONDS = 1.0
_RENEW_SECONDS = 0.25


async def outcome(fitting: Awaitable[Model]) -> Result | None:
    """A job's model or failure, or None if it was cut short through no fault of its own."""
    try:
        return await fitting
    except (NoRoom, ClusterUnavailable, ShuttingDown):
        return None
    except SeparatrixError as error:
        return error
    except Exception as error:
        logs.write("error", "A job failed", **logs.describe(error))
        return InternalError("The fit failed through a fault of ours; the server's log has it.")


class Dispatcher:
    def __init__(
        self, table: JobTable, fitter: Fitter, resources: Resources, max_attempts: int
    ) -> None:
        self._table = table
        self._fitter = fitter
        self._resources = resources
        self._max_attempts = max_attempts
        self._running: dict[str, asyncio.Task[None]] = {}
        self._fits: dict[str, Fit] = {}
        self.wake = asyncio.Event()

    async def run(self) -> None:
        """Start jobs until this is cancelled, and then put the running ones back in the queue."""
        try:
            while True:
                self.wake.clear()
                if not await self._start_one():
                    with suppress(TimeoutError):
                        async with asyncio.timeout(_IDLE_SECONDS):
                            await self.wake.wait()
        finally:
            await self.hand_back()

    async def hand_back(self) -> None:
        """Put the running jobs back in the queue."""
        for task in self._running.values():
            task.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)

    def adopt(
        self, claim: Claim, work: Work, fit: Fit, fitting: asyncio.Task[Result | None]
    ) -> None:
        """See through a job whose fit is under way."""
        self._fits[claim.job_id] = fit
        self._follow(claim, work, fitting)

    async def _start_one(self) -> bool:
        # A database or a cluster that is away has been logged, and may be back next time.
        with suppress(SeparatrixError), ExitStack() as unless_started:
            if not await asyncio.to_thread(self._table.next_free, list(self._running)):
                return False
            work = Work(self._resources, owner="")
            unless_started.callback(work.close)
            await work.hold(self._fitter.places, 1)
            await self._fitter.check_ready()
            if claim := await asyncio.to_thread(self._table.claim, list(self._running)):
                self._follow(claim, work, asyncio.create_task(outcome(self._fit(claim, work))))
                unless_started.pop_all()
                return True
        return False

    async def _fit(self, claim: Claim, work: Work) -> Model:
        if claim.attempt > self._max_attempts:
            raise WorkerLost(
                "The server that ran the fit died on every attempt, most likely for lack of "
                "memory. Send fewer rows, or give the server more memory."
            )
        fit = self._fits[claim.job_id] = Fit(await _insist(lambda: self._table.request(claim)))
        return await self._fitter.run(work, fit)

    def _follow(self, claim: Claim, work: Work, fitting: asyncio.Task[Result | None]) -> None:
        def forget(_task: object) -> None:
            fitting.cancel()
            work.close()
            del self._running[claim.job_id]
            self._fits.pop(claim.job_id, None)
            self.wake.set()

        self._running[claim.job_id] = asyncio.create_task(self._under_lease(claim, fitting))
        self._running[claim.job_id].add_done_callback(forget)

    async def _under_lease(self, claim: Claim, fitting: Awaitable[Result | None]) -> None:
        """Renew the lease until the job is settled, or is no longer ours."""
        settling = asyncio.create_task(self._settle(claim, fitting))
        try:
            while not settling.done() and await self._renew(claim):
                await asyncio.wait([settling], timeout=_RENEW_SECONDS)
        except asyncio.CancelledError:
            settling.cancel()
            with suppress(StorageUnavailable):
                await asyncio.to_thread(self._table.release, claim, counted=False)
            raise
        finally:
            settling.cancel()

    async def _renew(self, claim: Claim) -> bool:
        fit = self._fits.get(claim.job_id)
        try:
            return await asyncio.to_thread(self._table.renew, claim, fit.progress if fit else 0)
        except StorageUnavailable:
            return True

    async def _settle(self, claim: Claim, fitting: Awaitable[Result | None]) -> None:
        table, result = self._table, await fitting
        if result is None:
            await _insist(lambda: table.release(claim, counted=False))
        elif isinstance(result, WorkerLost) and claim.attempt < self._max_attempts:
            logs.write("warning", "A worker died; its job will run again", attempt=claim.attempt)
            await _insist(lambda: table.release(claim, counted=True))
        else:
            attempts = min(claim.attempt, self._max_attempts)  # one more claim only fails the job
            await _insist(lambda: table.finish(replace(claim, attempt=attempts), result))


async def _insist(call: Callable[[], Value]) -> Value:
    """Outlast a database that is down or full, so that a finished fit isn't thrown away."""
    while True:
        with suppress(StorageUnavailable):
            return await asyncio.to_thread(call)
        await asyncio.sleep(_IDLE_SECONDS)
