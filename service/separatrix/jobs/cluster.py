"""Run long fits on a Dask cluster. A task only computes, so running it twice does no harm."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any

from distributed import Client, KilledWorker, Status, get_worker, wait, worker_client

from separatrix.core.progress import Checkpoint
from separatrix.documents.packed import pack
from separatrix.errors import ClusterUnavailable, SeparatrixError
from separatrix.jobs.failures import worker_lost
from separatrix.limits import Limits
from separatrix.native.threads import allowed_cores, cores
from separatrix.readers.reading import read_training
from separatrix.storage.jobs import Order
from separatrix.storage.tables import new_id
from separatrix.training.fit import fit

_PROGRESS_TOPIC = "separatrix-progress"
_LEAVING = (Status.closing, Status.closed)
_POLL_SECONDS = 0.1
_SEARCH_SHARE = 0.8  # the refit and the calibration follow


class Cluster:
    def __init__(self, scheduler: str, limits: Limits) -> None:
        self._scheduler = scheduler
        self._limits = limits
        self._client: Any = None
        self._connecting = threading.Lock()
        self._reports: dict[str, Callable[[float], None]] = {}

    async def run(self, order: Order, report: Callable[[float], None]) -> bytes:
        """The packed model. Cancelling this stops the tasks."""
        key, abandoned = f"fit-{new_id()}", threading.Event()
        self._reports[key] = report
        try:
            return await asyncio.to_thread(self._run, key, order, abandoned)
        finally:
            abandoned.set()
            del self._reports[key]

    def _run(self, key: str, order: Order, abandoned: threading.Event) -> bytes:
        # Inside a partial, Dask takes nothing in the request for a part of its graph.
        future = self._connect().submit(partial(_work, order, self._limits), key=key)
        try:
            while not future.done():
                if abandoned.wait(_POLL_SECONDS):
                    raise CancelledError
            if isinstance(result := future.result(), SeparatrixError):
                raise result
            return bytes(result)
        except (KilledWorker, CancelledError, OSError) as error:
            raise worker_lost() from error
        finally:
            future.release()

    def _connect(self) -> Any:
        with self._connecting:
            if self._client is None or self._client.status != "running":
                try:
                    self._client = Client(self._scheduler, timeout=3, set_as_default=False)
                except OSError as error:
                    raise ClusterUnavailable(
                        "The Dask scheduler can't be reached. Try again shortly."
                    ) from error
                self._client.subscribe_topic(_PROGRESS_TOPIC, self._hear)
            return self._client

    def _hear(self, event: tuple[float, tuple[str, float]]) -> None:
        _time, (key, share) = event
        if report := self._reports.get(key):
            report(share)


def _work(order: Order, limits: Limits) -> bytes | SeparatrixError:
    """A refusal is returned: raised, it would be logged by Dask, and it may quote the data."""
    watch = _Watch(reports=True)
    try:
        dataset, spec = read_training(order.body, order.query, limits)
        model = fit(dataset, spec, watch, limits=limits, spread=partial(_spread, watch))
        return bytes(pack(model))
    except SeparatrixError as error:
        return error.with_traceback(None)


def _spread(
    checkpoint: Checkpoint, function: Callable[..., Any], items: Sequence[Any]
) -> list[Any]:
    with worker_client() as client:
        # The result of a task, unlike scattered data, is made again if its worker dies.
        shared = client.submit(partial(tuple, [function]), key=f"search-{new_id()}")
        pieces = [
            client.submit(partial(_piece, item), shared, key=f"piece-{new_id()}") for item in items
        ]
        try:
            while (done := sum(piece.done() for piece in pieces)) < len(pieces):
                checkpoint(_SEARCH_SHARE * done / len(pieces))
                with suppress(TimeoutError):
                    wait(pieces, timeout=_POLL_SECONDS)
            return list(client.gather(pieces))
        finally:
            client.cancel([shared, *pieces])


def _piece(item: Any, shared: tuple[Callable[..., Any]]) -> Any:
    return shared[0](item, _Watch(reports=False))


class _Watch:
    """A task's checkpoint. Dask can't stop a running task, but it marks one that nobody wants."""

    def __init__(self, reports: bool) -> None:
        self._worker = get_worker()
        self._task = self._worker.state.tasks[self._worker.get_current_task()]
        self._reports = reports
        self._reported_at = monotonic()
        cores.count = min(self._worker.state.nthreads, allowed_cores())

    def __call__(self, share: float) -> None:
        if self._task.state == "cancelled" or self._worker.status in _LEAVING:
            raise CancelledError
        if self._reports and monotonic() - self._reported_at > _POLL_SECONDS:
            self._reported_at = monotonic()
            self._worker.log_event(_PROGRESS_TOPIC, (self._task.key, float(share)))
