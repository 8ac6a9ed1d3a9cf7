"""Bound the large matrices in a server at once. A small body can make a very large one."""

import asyncio
import threading
from collections.abc import Callable
from typing import TypeVar

from pydantic import Field

from separatrix.errors import TooManyUploads
from separatrix.limits import Limits

Value = TypeVar("Value")

_SMALL_CELLS = 1_000_000


class _Announcing(Limits):
    """Readers check a shape just before they allocate it, which is the moment to wait for room."""

    announce: Callable[[int], None] = Field(exclude=True)

    def check_cells(self, cells: int, what: str) -> None:
        super().check_cells(cells, what)
        self.announce(cells)


class MatrixBudget:
    """All requests together get the cells that one may have. Small matrices never wait."""

    def __init__(self, limits: Limits, wait_seconds: float) -> None:
        self._limits = limits
        self._wait_seconds = wait_seconds
        self._cells_by_thread: dict[int, int] = {}
        self._changed = threading.Condition()
        self._announcing = _Announcing(**dict(limits), announce=self._take)

    async def run(self, work: Callable[[Limits], Value], cells: int = 0) -> Value:
        """Call `work` on a thread. A matrix read under the limits it gets counts until it ends.

        `cells` stands for memory that it takes before it knows any shape.
        """

        def work_and_give_back() -> Value:
            try:
                self._take(min(cells, self._limits.max_cells))
                return work(self._announcing)
            finally:
                self._give_back()

        return await asyncio.to_thread(work_and_give_back)

    def _take(self, cells: int) -> None:
        if cells <= max(_SMALL_CELLS, self._cells_by_thread.get(threading.get_ident(), 0)):
            return
        self._give_back()  # two threads that each held some while waiting for more would be stuck
        with self._changed:
            if not self._changed.wait_for(lambda: self._has_room(cells), self._wait_seconds):
                raise TooManyUploads("The server is busy with other large data. Try again shortly.")
            self._cells_by_thread[threading.get_ident()] = cells

    def _has_room(self, cells: int) -> bool:
        return sum(self._cells_by_thread.values()) + cells <= self._limits.max_cells

    def _give_back(self) -> None:
        with self._changed:
            if self._cells_by_thread.pop(threading.get_ident(), None):
                self._changed.notify_all()
