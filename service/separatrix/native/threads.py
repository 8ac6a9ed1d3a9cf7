"""Spread work over the cores that are idle, so that nested and concurrent fits share them."""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import ContextVar, copy_context
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 4096

_before_each_item: ContextVar[Callable[[], None]] = ContextVar("check", default=lambda: None)


def allowed_cores(root: Path = Path("/")) -> int:
    """Count the cores that this process may use: its affinity, capped by its cgroups' quotas."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *_quotas(root)])


def _quotas(root: Path) -> Iterator[int]:
    """The quota, in cores, of this process's cgroup and of each one above it."""
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mount, files = root / "sys/fs/cgroup", ["cpu.max"]
        elif "cpu" in controllers.split(","):  # version 1
            mount, files = root / "sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # no such file, or a quota of "max"
                texts = ((mount / folder / name).read_text() for name in files)
                quota, period = map(int, " ".join(texts).split())
                if quota > 0:
                    yield math.ceil(quota / period)


def check_before_each_item(check: Callable[[], None]) -> None:
    """Have every `map` in this context call `check`, which may raise to stop it."""
    _before_each_item.set(check)


class Cores:
    """Counts the threads at work, and lends a helper thread only while a core is free."""

    def __init__(self, count: int) -> None:
        self.count = count
        """How many cores to fill. It may be changed at any time, as a Dask worker does."""
        self._helpers = ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="core")
        self._working: set[int] = set()
        self._promised = 0
        self._lock = threading.Lock()

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """`[function(item) for item in items]`, on this thread and on every idle core."""
        results: dict[int, Result] = {}
        waiting = iter(range(len(items)))
        helpers: list[Future[None]] = []
        check = _before_each_item.get()

        # If `work` named itself, that cycle would keep the data until the next full collection.
        def recruit(index: int) -> None:
            while len(items) - index > len(helpers) + 1 and self._reserve():
                helpers.append(self._helpers.submit(copy_context().run, self._help, work))

        def work(before_each: Callable[[int], None] | None = None) -> None:
            try:
                for index in waiting:
                    check()
                    if before_each:
                        before_each(index)
                    results[index] = function(items[index])
            except BaseException:
                list(waiting)  # leaves nothing for the other threads
                raise

        thread = threading.get_ident()
        nested = thread in self._working
        self._working.add(thread)
        try:
            work(recruit)
        finally:
            if not nested:  # a nested caller has more to do, and must find its core free
                self._working.discard(thread)
            wait(helpers)
        for helper in helpers:
            helper.result()
        return [results[index] for index in range(len(items))]

    def split(
        self, function: Callable[[slice], Result], rows: int, row_cost: float, multiple: int = 1
    ) -> list[Result]:
        """Call `function` on slices of `rows`, each row costing about `row_cost` nanoseconds."""
        milliseconds = rows * row_cost / 1e6
        if milliseconds < 0.4:  # waking a thread would take longer
            return [function(slice(0, rows))]
        step = multiple * math.ceil(rows / multiple / min(max(2, milliseconds / 2), 64))
        return self.map(function, [slice(at, min(at + step, rows)) for at in range(0, rows, step)])

    def _reserve(self) -> bool:
        with self._lock:
            free = len(self._working) + self._promised < self.count
            self._promised += free
            return free

    def _help(self, work: Callable[[], None]) -> None:
        with self._lock:
            self._promised -= 1
            self._working.add(threading.get_ident())
        try:
            work()
        finally:
            self._working.discard(threading.get_ident())


cores = Cores(allowed_cores())
