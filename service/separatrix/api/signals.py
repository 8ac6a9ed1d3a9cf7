"""How a worker learns that it must stop."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from functools import partial
from types import FrameType


def on_exit_signal(callback: Callable[[], object]) -> None:
    """uvicorn tells an application of a shutdown only after every request has ended."""
    for number in (signal.SIGINT, signal.SIGTERM):
        uvicorns_handler = signal.getsignal(number)
        if callable(uvicorns_handler) and threading.current_thread() is threading.main_thread():
            signal.signal(number, partial(_call_both, callback, uvicorns_handler))


def _call_both(
    callback: Callable[[], object],
    handler: Callable[[int, FrameType | None], object],
    number: int,
    frame: FrameType | None,
) -> None:
    callback()
    handler(number, frame)


def exit_with_supervisor() -> None:
    """With --workers, a worker would otherwise outlive a killed supervisor and keep its port."""
    supervisor = multiprocessing.parent_process()

    def watch() -> None:
        if supervisor:
            supervisor.join()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
