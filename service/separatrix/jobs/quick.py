"""Try a fit on a thread. Size doesn't predict a fit's time, so only trying tells which are long."""

import threading
import traceback
from functools import partial
from time import thread_time

from separatrix.core.points import n_entries
from separatrix.errors import SeparatrixError
from separatrix.jobs.matrices import MatrixBudget
from separatrix.limits import Limits
from separatrix.native.threads import allowed_cores
from separatrix.readers.reading import read_training
from separatrix.storage.jobs import Order, Result
from separatrix.training.fit import fit

_ALWAYS_QUICK_SECONDS = 0.1
_NEVER_QUICK_CELLS = 30_000_000  # and running out of memory must not take the server along


class _Stopped(Exception):
    pass


class _Allowance:
    """A checkpoint that counts each thread's CPU time: a busy machine makes no fit look long."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.spent = False
        self._starts: dict[int, float] = {}

    def __call__(self, share: float) -> None:
        used = thread_time() - self._starts.setdefault(threading.get_ident(), thread_time())
        # Starting again elsewhere wastes what is done, so progress earns up to four times as long.
        self.spent |= used >= self.seconds * (1 + 3 * share)
        if self.spent:
            raise _Stopped


class QuickLane:
    """Has no queue. When more fits arrive than there are cores, each gets less time instead."""

    def __init__(self, limits: Limits, matrices: MatrixBudget) -> None:
        self._limits = limits
        self._matrices = matrices
        self._cores = allowed_cores()
        self._running: dict[_Allowance, float] = {}

    async def attempt(self, order: Order, seconds: float) -> Result | None:
        """How the fit ended, or None if it needs much over `seconds`. Raises for a bad request."""
        allowance = _Allowance()
        self._running[allowance] = seconds
        self._share_time()
        try:
            return await self._matrices.run(partial(self._attempt, order, allowance))
        finally:
            allowance.spent = True  # stops the thread if this task was cancelled
            del self._running[allowance]
            self._share_time()

    def _share_time(self) -> None:
        crowding = max(1, len(self._running) / self._cores)
        for allowance, seconds in self._running.items():
            allowance.seconds = max(seconds / crowding, min(seconds, _ALWAYS_QUICK_SECONDS))

    def _attempt(self, order: Order, allowance: _Allowance, reading: Limits) -> Result | None:
        dataset, spec = read_training(order.body, order.query, reading)
        if n_entries(dataset.points) > _NEVER_QUICK_CELLS:
            return None
        try:
            allowance(0)
            return fit(dataset, spec, allowance, limits=self._limits)
        except (SeparatrixError, _Stopped) as error:
            traceback.clear_frames(error.__traceback__)  # their cycles would keep the data
            return error if isinstance(error, SeparatrixError) else None
