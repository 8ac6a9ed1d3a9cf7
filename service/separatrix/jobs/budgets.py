"""What requests and jobs share: memory and cores, each handed out from a budget."""

import asyncio
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

from pydantic import Field

from separatrix.errors import SeparatrixError, ServerBusy, TooManyUploads
from separatrix.limits import Limits


class Holder(Protocol):
    owner: str

    def stop(self, reason: Exception) -> None: ...


@dataclass(eq=False)
class _Waiter:
    holder: Holder
    amount: int
    eventually: int
    wake: Callable[[], object]


class Budget:
    """An amount that holders share. One that needs more than all of it gets it alone.

    Only `hold` waits, and only the event loop calls it. The rest may be called from any thread.
    """

    def __init__(
        self, total: int, refusal: Callable[[], SeparatrixError], *, serves_each_owner: bool = False
    ) -> None:
        self.total = total
        self.refusal = refusal
        """Makes the error for a holder that has waited too long."""
        self._serves_each_owner = serves_each_owner
        self._held: dict[Holder, int] = {}
        self._waiters: list[_Waiter] = []
        self._lock = threading.Lock()

    @property
    def is_short(self) -> bool:
        """Whether anyone would gain if a holder let go."""
        with self._lock:
            overdrawn = len(self._held) > 1 and sum(self._held.values()) > self.total
            return overdrawn or bool(self._waiters)

    def held_by(self, holder: Holder) -> int:
        return self._held.get(holder, 0)

    def try_hold(self, holder: Holder, amount: int, eventually: int = 0) -> bool:
        """Raise the holder's share to `amount`, if there is room.

        A share that grows in steps names what it will `eventually` be, and grows only while that
        would fit. So holders that are each halfway can't block one another.
        """
        with self._lock:
            return self._grant(holder, amount, eventually)

    async def hold(self, holder: Holder, amount: int, eventually: int = 0) -> None:
        """As `try_hold`, but wait for the room."""
        granted, loop = asyncio.Event(), asyncio.get_running_loop()
        waiter = _Waiter(holder, amount, eventually, lambda: loop.call_soon_threadsafe(granted.set))
        with self._lock:
            if self._grant(holder, amount, eventually):
                return
            self._waiters.append(waiter)
        try:
            await granted.wait()
        finally:
            with self._lock:
                self._waiters = [other for other in self._waiters if other is not waiter]

    def overdraw(self, holder: Holder, amount: int) -> None:
        """Count what is already in use, whether or not there is room."""
        with self._lock:
            self._held[holder] = amount

    def release(self, holder: Holder) -> None:
        """Pass the holder's share to those who wait, starting with the owners who hold least."""
        if holder not in self._held:
            return
        with self._lock:
            self._held.pop(holder, None)
            shares = self._shares()
            for waiter in sorted(self._waiters, key=lambda waiter: shares[waiter.holder.owner]):
                if self._grant(waiter.holder, waiter.amount, waiter.eventually):
                    self._waiters.remove(waiter)
                    waiter.wake()

    def _grant(self, holder: Holder, amount: int, eventually: int) -> bool:
        own = self.held_by(holder)
        others = sum(self._held.values()) - own
        fits = amount <= own or not others or others + max(amount, eventually) <= self.total
        if fits or (self._serves_each_owner and not self._shares()[holder.owner]):
            self._held[holder] = max(own, amount)
            return True
        return False

    def _shares(self) -> Counter[str]:
        shares: Counter[str] = Counter()
        for holder, amount in self._held.items():
            shares[holder.owner] += amount
        return shares


class _ClaimingLimits(Limits):
    claim: Callable[[int], None] | None = Field(None, exclude=True)

    def claim_cells(self, cells: int) -> None:
        if self.claim:
            self.claim(cells)


class Resources:
    """The budgets, limits and threads that a group of requests shares."""

    def __init__(
        self,
        limits: Limits,
        *,
        body_bytes: int,
        turns: int,
        wait_seconds: float,
        run_seconds: float,
        long_fits: int = 0,
        threads_for_short_work: int = 32,
    ) -> None:
        self.limits = limits
        self.claiming_limits = _ClaimingLimits(**dict(limits))
        self.wait_seconds = wait_seconds
        self.run_seconds = run_seconds
        self.bodies = Budget(body_bytes, _too_many_bodies)
        self.replies = Budget(body_bytes // 4, _too_many_bodies)
        self.cells = Budget(limits.max_cells, _too_many_cells)
        self.turns = Budget(turns, _too_much_work, serves_each_owner=True)
        self.threads = ThreadPoolExecutor(threads_for_short_work + turns + long_fits, "work")
        self.waiting: set[Holder] = set()
        self.closed: Callable[[], SeparatrixError] | None = None

    def close(self, reason: Callable[[], SeparatrixError]) -> None:
        """Stop all work, now and from now on."""
        self.closed = reason
        for work in list(self.waiting):
            work.stop(reason())


def _too_many_bodies() -> TooManyUploads:
    return TooManyUploads(
        "The server is busy with other large bodies. Try again shortly, or start it with a higher "
        "SEPARATRIX_UPLOAD_BYTES."
    )


def _too_many_cells() -> TooManyUploads:
    return TooManyUploads("The server is busy with other large data. Try again shortly.")


def _too_much_work() -> ServerBusy:
    return ServerBusy("The server is busy with other long requests. Try again shortly.")
