"""Run a fit. It begins on a thread, and goes on there if it turns out long and a place is free."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from separatrix.core.dataset import Dataset
from separatrix.core.model import Model
from separatrix.core.progress import Checkpoint
from separatrix.core.spec import Spec
from separatrix.errors import QueueFull, TimeLimitExceeded, WorkerLost
from separatrix.jobs.budgets import Budget
from separatrix.jobs.work import CpuClock, NoRoom, Work
from separatrix.limits import Limits
from separatrix.native.threads import allowed_cores
from separatrix.readers.reading import read_training
from separatrix.settings import Settings
from separatrix.storage.jobs import TrainingRequest
from separatrix.training.fit import fit as fit_model

if TYPE_CHECKING:
    from separatrix.jobs.cluster import Cluster

ALWAYS_QUICK_SECONDS = 0.1


class Fit:
    """A training request on its way to a model.

    `inspect` sees what was read, on the fit's thread and before any training. It may refuse it.
    """

    def __init__(
        self, request: TrainingRequest, inspect: Callable[[Dataset, Spec], None] | None = None
    ) -> None:
        self.request, self._inspect = request, inspect
        self.progress = 0.0
        self.alias: str | None = None
        """The alias that the request names, once it has been read."""
        self._read: tuple[Dataset, Spec] | None = None

    async def read(self, work: Work) -> None:
        """Read the request ahead of the fit, which then doesn't read it again."""
        self._read = self._read or await work.run(self._take, work.limits)

    def report(self, share: float) -> None:
        self.progress = max(self.progress, min(share, 0.99))

    def compute(self, reading: Limits, limits: Limits, checkpoint: Checkpoint) -> Model:
        dataset, spec = self._take(reading)
        if self._inspect:
            self._inspect(dataset, spec)
        checkpoint(0)
        try:
            return fit_model(dataset, spec, checkpoint, limits=limits)
        except MemoryError:
            raise WorkerLost(
                "The fit ran out of memory. Send fewer rows, or give the server more memory."
            ) from None

    def _take(self, limits: Limits) -> tuple[Dataset, Spec]:
        """Hand over what was read, so that a fit that must wait keeps only its body."""
        read, self._read = self._read, None
        dataset, spec = read or read_training(self.request.body, self.request.query, limits)
        self.alias = spec.alias
        return dataset, spec


class Fitter:
    """Gives long fits their places: this server's cores or, with Dask, the cluster."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cluster = _cluster(settings)
        self._cores = allowed_cores()
        self._unplaced: set[Work] = set()
        self.places = Budget(settings.long_fits, partial(_queue_full, settings.max_queued_jobs))

    async def begin(
        self, work: Work, fit: Fit, seconds: float, on_placed: Callable[[], object] = lambda: None
    ) -> Model:
        """Fit on a thread, and take a place after `seconds`. Raises `NoRoom` if it gets none."""
        clock, loop = CpuClock(), asyncio.get_running_loop()

        def checkpoint(share: float) -> None:
            work.raise_if_stopped()
            fit.report(share)
            if self.places.held_by(work):
                return
            # When more fits arrive than there are cores, each gets less time.
            crowding = max(1, len(self._unplaced) / self._cores)
            allowed = max(seconds / crowding, min(seconds, ALWAYS_QUICK_SECONDS))
            if (used := clock.seconds()) < allowed:
                return
            if not self._cluster and work.draw_on(self.places).try_hold(work, 1):
                self._unplaced.discard(work)
                work.release(but=self.places)  # the number of places bounds their memory
                loop.call_soon_threadsafe(on_placed)
            elif used >= 4 * allowed * share:  # unless it looks like ending in four times as long
                raise NoRoom(self.places, 1)

        self._unplaced.add(work)
        try:
            compute = partial(fit.compute, work.limits, work.resources.limits, checkpoint)
            return await work.run_within(compute, self._settings.max_fit_seconds, self._out_of_time)
        finally:
            self._unplaced.discard(work)

    async def run(self, work: Work, fit: Fit) -> Model:
        """Make one attempt, for work that holds a place."""
        seconds, limits = self._settings.max_fit_seconds, work.resources.limits

        def checkpoint(share: float) -> None:
            work.raise_if_stopped()
            fit.report(share)

        work.release(but=self.places)
        if self._cluster:
            remotely = partial(self._cluster.run, fit.request, limits, fit.report)
            return await work.wait(remotely, seconds, self._out_of_time)
        compute = partial(fit.compute, limits, limits, checkpoint)
        return await work.run_within(compute, seconds, self._out_of_time)

    async def check_ready(self) -> None:
        """Raise `ClusterUnavailable` unless a long fit could start."""
        if self._cluster:
            await asyncio.to_thread(self._cluster.connect)

    def _out_of_time(self) -> TimeLimitExceeded:
        return TimeLimitExceeded(
            f"The fit was stopped at the time limit of {self._settings.max_fit_seconds:g} seconds. "
            "Scale the columns, lower C or send fewer rows, or start the server with a higher "
            "SEPARATRIX_MAX_FIT_SECONDS."
        )


def _queue_full(allowed: int) -> QueueFull:
    return QueueFull(
        f"The queue of long fits is full, at {allowed:,}. Try again later, or start the server "
        "with a higher SEPARATRIX_MAX_QUEUED_JOBS."
    )


def _cluster(settings: Settings) -> "Cluster | None":
    if settings.dask_scheduler is None:
        return None
    from separatrix.jobs.cluster import Cluster  # Dask is an extra

    return Cluster(settings.dask_scheduler)
