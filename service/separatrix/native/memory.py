"""When freed memory goes back to the system. Elsewhere than on glibc, that is not in our hands."""

import ctypes
import gc
import sys
import threading

_REUSED_BLOCK_BYTES = 8 * 2**20
_DELAY_SECONDS = 2.0

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
_timers: dict[bool, threading.Timer] = {}
_lock = threading.Lock()


def reuse_freed_memory() -> None:
    """Have glibc keep blocks of a few megabytes, which it does once it has seen one freed.

    Faulting them in again is a quarter of a prediction of 1,000 rows.
    """
    bytes(_REUSED_BLOCK_BYTES)


def return_memory_soon(*, collect: bool) -> None:
    """Give back what large work has freed, once no more of it has ended for a moment.

    `collect` is for work that ended in an exception, whose frames keep their arrays in a cycle.
    Nothing can reuse those, so that is not put off.
    """
    with _lock:
        if timer := _timers.get(collect):
            if collect:
                return
            timer.cancel()
        timer = _timers[collect] = threading.Timer(_DELAY_SECONDS, _return_memory, [collect])
        timer.daemon = True
        timer.start()


def _return_memory(collect: bool) -> None:
    with _lock:
        _timers.pop(collect, None)
    if collect:
        gc.collect()
    if _malloc_trim:
        _malloc_trim(0)
