"""Bound the memory of the large bodies that are being read or worked on at once."""

import asyncio

from separatrix.errors import TooManyUploads

SMALL_BODY_BYTES = 2**20
"""A body up to this size takes nothing from the budget, and so never waits."""


class UploadBudget:
    def __init__(self, total_bytes: int, wait_seconds: float) -> None:
        self._total = total_bytes
        self._wait_seconds = wait_seconds
        self._taken = 0
        self._freed = asyncio.Event()

    async def take(self, size: int) -> None:
        """Wait for room. A body larger than the whole budget gets it alone."""
        try:
            async with asyncio.timeout(self._wait_seconds):
                while self._taken and self._taken + size > self._total:
                    self._freed.clear()
                    await self._freed.wait()
        except TimeoutError:
            raise TooManyUploads(
                "The server is busy with other large bodies. Try again shortly, or start it with "
                "a higher SEPARATRIX_UPLOAD_BYTES."
            ) from None
        self._taken += size

    def give_back(self, size: int) -> None:
        self._taken -= size
        self._freed.set()
