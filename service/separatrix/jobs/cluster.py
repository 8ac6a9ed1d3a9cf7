"""Run long fits on a Dask cluster. A task only computes, so running it twice does no harm."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any

from distributed import (
    Client,
    Event,
    KilledWorker,
    Status,
    get_client,
    get_worker,
    wait,
    worker_client,
)

from separatrix.core.model import Model
from separatrix.core.progress import Checkpoint
from separatrix.documents.packed import pack, unpack
from separatrix.errors import ClusterUnavailable, SeparatrixError, WorkerLost
from separatrix.limits import Limits
from separatrix.native.threads import allowed_cores, cores
from separatrix.readers.reading import read_training
from separatrix.storage.jobs import TrainingRequest
from separatrix.storage.tables import new_id
from separatrix.training.fit import fit
from separatrix.training.trials import Trials

_PROGRESS_TOPIC = "separatrix-progress"
_LEAVING = (Status.closing, Status.closed)
_POLL_SECONDS = 0.1
_LOOK_SECONDS = 1
_CONNECT_SECONDS = 3


class Cluster:
    def __init__(self, scheduler: str) -> None:
        self._scheduler = scheduler
        self._client: Any = None
        self._connecting = threading.Lock()
        self._reports: dict[str, Checkpoint] = {}

    async def run(self, request: TrainingRequest, limits: Limits, report: Checkpoint) -> Model:
        """Make one attempt at a fit. Cancelling this stops its tasks."""
        client, key = await asyncio.to_thread(self.connect), f"fit-{new_id()}"
        # Inside a partial, Dask takes nothing in the request for a part of its graph.
        task = partial(_once, key, partial(_fit, request, limits))
        future = await asyncio.to_thread(client.submit, task, key=key)
        self._reports[key] = report
        try:
            await self._wait(client, future)
            return await asyncio.to_thread(_model, future)
        finally:
            del self._reports[key]
            future.release()

    def connect(self) -> Any:
        """Get a client of a cluster that has workers."""
        try:
            with self._connecting:
                if self._client is None or self._client.status != "running":
                    self._client = Client(
                        self._scheduler, timeout=_CONNECT_SECONDS, set_as_default=False
                    )
                    self._client.subscribe_topic(_PROGRESS_TOPIC, self._hear)
            self._client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except OSError as error:  # which includes a timeout
            raise ClusterUnavailable(
                "The Dask scheduler can't be reached, or has no workers. Try again shortly."
            ) from error
        return self._client

    async def _wait(self, client: Any, future: Any) -> None:
        """Wait for a task, unless the last worker goes: Dask would keep it until another came."""
        done, loop = asyncio.Event(), asyncio.get_running_loop()
        future.add_done_callback(lambda _: loop.call_soon_threadsafe(done.set))
        while not future.done():
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_SECONDS):
                    await done.wait()
            if not future.done() and not await asyncio.to_thread(_has_workers, client):
                raise _worker_lost()

    def _hear(self, event: tuple[float, tuple[str, float]]) -> None:
        _time, (key, share) = event
        if report := self._reports.get(key):
            report(share)


def _has_workers(client: Any) -> bool:
    with suppress(OSError, RuntimeError, CancelledError):
        return client.status == "running" and bool(client.nthreads())
    return False


def _model(future: Any) -> Model:
    try:
        result = future.result()
    except (KilledWorker, CancelledError, OSError) as error:
        raise _worker_lost() from error
    if isinstance(result, SeparatrixError):
        raise result
    return unpack(result)


def _worker_lost() -> WorkerLost:
    return WorkerLost(
        "The Dask worker that ran the fit died on every attempt, most likely for lack of memory. "
        "Send fewer rows, or give the workers more memory."
    )


def _once(key: str, task: Callable[..., Any], *arguments: Any) -> Any:
    """Run a task, unless a worker has died of it: Dask would try three more, and count none."""
    is_running = Event(f"running-{key}", get_client())
    try:
        if is_running.is_set():
            raise _worker_lost()
        is_running.set()
        return task(*arguments)
    finally:
        is_running.clear()


def _fit(request: TrainingRequest, limits: Limits) -> bytes | SeparatrixError:
    """Return a packed model or a refusal. Dask would log a raised one, and it may quote data."""
    checkpoint = _TaskCheckpoint(reports=True)
    try:
        dataset, spec = read_training(request.body, request.query, limits)
        model = fit(dataset, spec, checkpoint, limits=limits, spread=_spread)
        return bytes(pack(model))
    except SeparatrixError as error:
        return error.with_traceback(None)


def _spread(trials: Trials, items: Sequence[Any]) -> list[Any]:
    with worker_client() as client:
        # The result of a task, unlike scattered data, is made again if its worker dies.
        shared = client.submit(partial(tuple, [trials]), key=f"search-{new_id()}")
        keyed = {f"piece-{new_id()}": partial(_piece, item) for item in items}
        pieces = [
            client.submit(partial(_once, *task), shared, key=task[0]) for task in keyed.items()
        ]
        try:
            while (done := sum(piece.done() for piece in pieces)) < len(pieces):
                trials.checkpoint(done / len(pieces))
                client.gather([piece for piece in pieces if piece.status == "error"])  # raises
                with suppress(TimeoutError):
                    wait(pieces, timeout=_POLL_SECONDS)
            return list(client.gather(pieces))
        finally:
            client.cancel([shared, *pieces])


def _piece(item: Any, shared: tuple[Callable[..., Any]]) -> Any:
    return shared[0](item, _TaskCheckpoint(reports=False))


class _TaskCheckpoint:
    """Stops a task that nobody wants. Dask can't stop one that is running, but it marks it."""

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
