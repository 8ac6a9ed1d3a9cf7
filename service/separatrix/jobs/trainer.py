"""Train for a client that waits, or as a job. Long fits of both kinds share one bounded queue."""

import asyncio
from contextlib import ExitStack, suppress

from separatrix.core.model import Model
from separatrix.errors import WorkerLost
from separatrix.jobs.budgets import Resources
from separatrix.jobs.dispatcher import Dispatcher, outcome
from separatrix.jobs.fits import ALWAYS_QUICK_SECONDS, Fit, Fitter
from separatrix.jobs.work import NoRoom, Work
from separatrix.settings import Settings
from separatrix.storage.jobs import JobRow, JobTable
from separatrix.storage.models import Destination


class Trainer:
    def __init__(self, settings: Settings, jobs: JobTable, resources: Resources) -> None:
        self._settings = settings
        self._jobs = jobs
        self._fitter = Fitter(settings)
        self._waiting_requests = 0
        self._joining = asyncio.Lock()
        self.dispatcher = Dispatcher(jobs, self._fitter, resources, settings.max_job_attempts)

    async def train(self, work: Work, fit: Fit) -> Model:
        """Fit for a client that waits."""
        try:
            with suppress(NoRoom):
                return await self._fitter.begin(work, fit, self._settings.quick_fit_seconds)
            await self._wait_for_place(work)
            for _ in range(self._settings.max_job_attempts - 1):
                with suppress(WorkerLost):
                    return await self._fitter.run(work, fit)
            return await self._fitter.run(work, fit)
        finally:
            work.release_when_idle(self._fitter.places)

    async def submit(self, work: Work, fit: Fit, destination: Destination) -> JobRow:
        """Store a fit that was read as a job: finished if over at once, else running or queued."""
        seconds = min(self._settings.quick_fit_seconds, ALWAYS_QUICK_SECONDS)
        job_work, placed = Work(work.resources, work.owner), asyncio.Event()
        fitting = asyncio.create_task(
            outcome(self._fitter.begin(job_work, fit, seconds, placed.set))
        )
        fitting.add_done_callback(lambda _: placed.set())
        with ExitStack() as unless_adopted:
            unless_adopted.callback(job_work.close)
            unless_adopted.callback(fitting.cancel)
            await work.wait(placed.wait)
            if not fitting.done():
                job, claim = await asyncio.to_thread(self._jobs.start, fit.request, destination)
                self.dispatcher.adopt(claim, job_work, fit, fitting)
                unless_adopted.pop_all()
                return job
        if result := fitting.result():
            return await asyncio.to_thread(self._jobs.record, result, destination)
        async with self._joining:
            await self._refuse_if_full()
            job = await asyncio.to_thread(self._jobs.enqueue, fit.request, destination)
        self.dispatcher.wake.set()
        return job

    async def _wait_for_place(self, work: Work) -> None:
        places = self._fitter.places
        if not work.draw_on(places).try_hold(work, 1):
            await self._refuse_if_full()
            self._waiting_requests += 1
            try:
                await work.hold(places, 1)
            finally:
                self._waiting_requests -= 1

    async def _refuse_if_full(self) -> None:
        queued = await asyncio.to_thread(self._jobs.count, "queued")
        if queued + self._waiting_requests >= self._settings.max_queued_jobs:
            raise self._fitter.places.refusal()
