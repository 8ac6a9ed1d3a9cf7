"""Run each long fit in a process of its own, which can be killed and gives its memory back."""

import asyncio
import ctypes
import multiprocessing
import os
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any

import pebble

from separatrix.documents.packed import pack
from separatrix.jobs.failures import worker_lost
from separatrix.limits import Limits
from separatrix.native.threads import allowed_cores, cores
from separatrix.readers.reading import read_training
from separatrix.storage.jobs import Order
from separatrix.training.fit import fit

_POLL_SECONDS = 0.1
_NICENESS = 10  # requests come first


class _Link(ctypes.Structure):
    """Memory that the server and a worker share. A worker that is given no cores exits."""

    _fields_ = (("progress", ctypes.c_double), ("cores", ctypes.c_int))


def _process_context() -> Any:
    """The fork server starts with the first long fit; after that a process takes milliseconds."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["separatrix.cli", __name__])
    return context


_context = _process_context()


class Processes:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._cores = allowed_cores()
        self._running = 0

    async def run(self, order: Order, report: Callable[[float], None]) -> bytes:
        """The packed model. Cancelling this ends the process."""
        link = _context.RawValue(_Link, 0, 1)
        result = asyncio.create_task(asyncio.to_thread(_run_worker, order, self._limits, link))
        self._running += 1
        try:
            while not result.done():
                link.cores = max(1, self._cores // self._running)
                await asyncio.wait([result], timeout=_POLL_SECONDS)
                report(link.progress)
            return result.result()
        finally:
            self._running -= 1
            link.cores = 0
            result.cancel()


def _run_worker(order: Order, limits: Limits, link: _Link) -> bytes:
    """The body goes by a pipe of its own, since pickling it would hold the server's GIL."""
    # Pebble's signature says `mp_context`, but given that it would fork this threaded process.
    start = pebble.concurrent.process(context=_context)(_work)  # type: ignore[call-overload]
    bodiless = replace(order, body=replace(order.body, content=b""))
    reader, writer = _context.Pipe(duplex=False)
    try:
        with writer:
            with reader:
                result = start(bodiless, reader, limits, link)
            writer.send_bytes(order.body.content)
        return bytes(result.result())
    except (pebble.ProcessExpired, OSError, EOFError) as error:
        raise worker_lost() from error


def _work(order: Order, content: Connection, limits: Limits, link: _Link) -> bytes:
    def checkpoint(share: float) -> None:
        link.progress = share

    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    threading.Thread(target=_obey, args=[link], daemon=True).start()
    body = replace(order.body, content=content.recv_bytes())
    dataset, spec = read_training(body, order.query, limits)
    del body
    return bytes(pack(fit(dataset, spec, checkpoint, limits=limits)))


def _obey(link: _Link) -> None:
    server = multiprocessing.parent_process()
    while server and server.is_alive() and (count := link.cores):
        cores.count = count
        time.sleep(_POLL_SECONDS)
    os._exit(1)
