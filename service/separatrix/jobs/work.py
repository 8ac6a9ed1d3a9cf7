"""One request's or job's use of the server: its budgets, its checkpoint and its deadline.

Work starts at once, since its size doesn't predict its time. If it turns out large or long, it
claims room from a budget. If there is none it is unwound, waits on the event loop, and starts
again with the room in hand. So no thread ever waits, and waiting work holds only its body.
"""

import asyncio
import threading
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextvars import copy_context
from functools import cached_property, partial
from time import thread_time
from typing import Any, TypeVar

from separatrix.errors import SeparatrixError, TimeLimitExceeded
from separatrix.jobs.budgets import Budget, Resources
from separatrix.limits import Limits
from separatrix.native.memory import return_memory_soon
from separatrix.native.threads import check_before_each_item

Value = TypeVar("Value")

# Work within these claims nothing, and so never waits.
_FREE_CELLS = 1_000_000
_FREE_CPU_SECONDS = 0.05


class NoRoom(Exception):
    """Unwinds work whose claim on a budget can't be met now."""

    def __init__(self, budget: Budget, amount: int) -> None:
        self.budget, self.amount = budget, amount


class _Stopped(Exception):
    """Unwinds work that nobody is waiting for."""


class CpuClock:
    """Times work by its threads' CPU time, so that a busy machine makes nothing look long."""

    def __init__(self) -> None:
        self._starts: dict[int, float] = {}

    def seconds(self) -> float:
        """The calling thread's time since it first asked."""
        now = thread_time()
        return now - self._starts.setdefault(threading.get_ident(), now)


class Work:
    """Runs a request's or a job's steps, and holds its room in the budgets.

    Only the event loop calls this, apart from the methods that say otherwise.
    """

    def __init__(
        self,
        resources: Resources,
        owner: str,
        until_unwanted: Callable[[], Awaitable[Exception]] | None = None,
    ) -> None:
        """`until_unwanted` returns when the client has left, with what to raise then."""
        self.resources = resources
        self.owner = owner
        self._until_unwanted = until_unwanted
        self._watcher: asyncio.Task[None] | None = None
        self._deadline: asyncio.Timeout | None = None
        self._running: Future[Any] | None = None
        self._clock: CpuClock | None = None
        self._budgets: set[Budget] = set()
        self._is_stopped = self._was_unwound = False
        self._reason: Exception | None = None

    @cached_property
    def limits(self) -> Limits:
        """The limits, through which a reader also claims the cells of what it will allocate."""
        return self.resources.claiming_limits.model_copy(update={"claim": self.claim_cells})

    async def run(
        self, function: Callable[..., Value], *arguments: object, cells: int = 0
    ) -> Value:
        """Call a function on a thread, until the deadline. It may be unwound and called again.

        `cells` stands for memory that it is known to need. If that is much, it waits for its turn
        before it begins.
        """

        def start() -> Value:
            if cells > _FREE_CELLS:
                self._claim(self.resources.turns, 1)
            self.claim_cells(cells)
            return function(*arguments)

        seconds = self.resources.run_seconds
        try:
            return await self.run_within(start, seconds, partial(_out_of_time, seconds))
        finally:
            self.release_when_idle(self.resources.turns)

    async def run_within(
        self, function: Callable[[], Value], seconds: float, late: Callable[[], SeparatrixError]
    ) -> Value:
        """As `run`, with a deadline of its own. `NoRoom` in any other budget is the caller's."""
        resources = self.resources
        while True:
            try:
                return await self.wait(partial(self._on_thread, function), seconds, late)
            except NoRoom as no_room:
                resources.cells.release(self)  # or two that each held some could wait for ever
                if no_room.budget not in (resources.cells, resources.turns):
                    raise
                budget, amount = no_room.budget, no_room.amount
            await self.hold(budget, amount, resources.wait_seconds)

    async def hold(self, budget: Budget, amount: int, seconds: float | None = None) -> None:
        """Wait for room in a budget, and keep it until the work is closed."""
        await self.wait(partial(self.draw_on(budget).hold, self, amount), seconds, budget.refusal)

    async def wait(
        self,
        step: Callable[[], Awaitable[Value]],
        seconds: float | None = None,
        late: Callable[[], Exception] = TimeoutError,
        *,
        watch: bool = True,
    ) -> Value:
        """Await a step, unless the work is stopped first or the step takes over `seconds`.

        Until the body has been read, `watch` must be false.
        """
        if self.resources.closed:
            self.stop(self.resources.closed())
        if watch and self._until_unwanted and not self._watcher:
            self._watcher = asyncio.create_task(self._watch(self._until_unwanted))
        self.resources.waiting.add(self)
        try:
            if not self._is_stopped:
                async with asyncio.timeout(seconds) as self._deadline:
                    return await step()
        except (TimeoutError, _Stopped):
            pass
        finally:
            self._deadline = None
            self.resources.waiting.discard(self)
        self.stop(late())
        raise self._reason or asyncio.CancelledError

    def stop(self, reason: Exception | None = None) -> None:
        """Have the current wait, and the next checkpoint, raise. The first reason counts."""
        self._is_stopped, self._reason = True, self._reason or reason
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(0)

    def close(self) -> None:
        """Stop, and give back all room once no thread is using it."""
        self._is_stopped, self._reason, self._until_unwanted = True, None, None
        self.__dict__.pop("limits", None)  # these cycles would keep a body until a collection
        if self._watcher:
            self._watcher.cancel()
        if self._budgets or self._running:
            self._after_thread(self._clean_up)

    def draw_on(self, budget: Budget) -> Budget:
        """Note a budget, so that `release` gives its room back. For any thread."""
        self._budgets.add(budget)
        return budget

    def release(self, *, but: Budget | None = None) -> None:
        """Give back the room that is held. For any thread."""
        for budget in self._budgets - {but}:
            budget.release(self)

    def release_when_idle(self, budget: Budget) -> None:
        """Give back the room in one budget, once no thread is using it."""
        self._after_thread(partial(budget.release, self))

    def checkpoint(self, _share: float = 0) -> None:
        """Raise if the work is stopped, or is long and can't have a turn. For any thread."""
        self.raise_if_stopped()
        if self._clock and self._clock.seconds() > _FREE_CPU_SECONDS:
            self._claim(self.resources.turns, 1)

    def raise_if_stopped(self) -> None:
        """Unwind the work if it has been stopped. For any thread."""
        if self._is_stopped:
            raise _Stopped

    def claim_cells(self, cells: int) -> None:
        """Claim memory for so many values, or raise. For any thread."""
        self.raise_if_stopped()
        if self._clock and cells > _FREE_CELLS:
            self._claim(self.resources.cells, min(cells, self.resources.cells.total))

    def _clean_up(self) -> None:
        self.release()
        if self._budgets:
            return_memory_soon(collect=self._was_unwound)

    def _claim(self, budget: Budget, amount: int) -> None:
        if budget.held_by(self) < amount and not self.draw_on(budget).try_hold(self, amount):
            raise NoRoom(budget, amount)

    def _on_thread(self, function: Callable[[], Value]) -> Awaitable[Value]:
        def call() -> Value:
            self._clock = CpuClock()
            self._clock.seconds()
            check_before_each_item(self.raise_if_stopped)  # so that readers stop too
            try:
                self.raise_if_stopped()
                return function()
            except (SeparatrixError, NoRoom, _Stopped) as error:
                traceback.clear_frames(error.__traceback__)  # their cycles would keep the data
                self._was_unwound = True
                raise
            finally:
                self._clock = None

        self._running = self.resources.threads.submit(copy_context().run, call)
        return asyncio.wrap_future(self._running)

    def _after_thread(self, callback: Callable[[], None]) -> None:
        if self._running and not self._running.done():
            self._running.add_done_callback(lambda _: callback())
        else:
            self._running = None
            callback()

    async def _watch(self, until_unwanted: Callable[[], Awaitable[Exception]]) -> None:
        self.stop(await until_unwanted())


def _out_of_time(seconds: float) -> TimeLimitExceeded:
    return TimeLimitExceeded(
        f"The request was stopped at the time limit of {seconds:g} seconds. Ask for less at once, "
        "or start the server with a higher SEPARATRIX_MAX_WORK_SECONDS."
    )
