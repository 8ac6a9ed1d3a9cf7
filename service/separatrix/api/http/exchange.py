"""One request's messages, in and out. A slow client may hold only what others can spare."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import TypeVar

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send

from separatrix.errors import BodyTooLarge, ShuttingDown, UploadStalled
from separatrix.jobs.budgets import Budget, Resources
from separatrix.jobs.work import Work
from separatrix.storage.owners import ANONYMOUS

Value = TypeVar("Value")

SMALL_BYTES = 2**20
"""A body or a reply up to this size takes nothing from a budget, and so never waits."""

_MORE: dict[str, object] = {"type": "http.response.body", "more_body": True}
_STEP_BYTES = 64 * 2**10  # a transfer has stalled while it moves less than this
_REPLY_PIECE_BYTES = 256 * 2**10
_STALL_SECONDS_IF_SHORT = 4
_LOOK_SECONDS = 0.25
_LINGER_SECONDS, _LINGER_IDLE_SECONDS = 30, 2


class Exchange:
    """Stands between uvicorn's `receive` and `send` and the application's."""

    def __init__(self, scope: Scope, receive: Receive, send: Send, resources: Resources) -> None:
        headers = scope["state"]["headers"]
        self._receive, self._send = receive, send
        self._transport: asyncio.Transport = scope["state"]["transport"]
        self._declared = int(headers.get(b"content-length", 0))
        self._received = 0
        self._is_arriving = self._declared > 0 or b"transfer-encoding" in headers
        self._moved_at = monotonic()
        self.work = Work(
            resources, scope["state"].get("owner", ANONYMOUS), self._until_client_leaves
        )

    async def receive(self) -> Message:
        """The next piece of the body. It takes room as it arrives, so a trickle holds little."""
        if self._is_arriving:
            self._refuse_if_over(self._declared)
        # Most bodies come whole with their headers, and are spared the timer.
        if self._is_arriving and (self._received or not 0 < self._declared <= SMALL_BYTES):
            message = await self._unless_stalled(self._receive, self.work.resources.bodies)
        else:
            message = await self._receive()
        self._is_arriving = message.get("more_body", False)
        before, self._received = self._received, self._received + len(message.get("body", b""))
        if self._received // _STEP_BYTES > before // _STEP_BYTES:
            self._moved_at = monotonic()
        if self._received > before:
            self._refuse_if_over(self._received)
            if self._received > SMALL_BYTES:
                await self._hold_body()
        return message

    async def send(self, message: Message) -> None:
        """Send a part of the reply. A client that has stopped reading is cut off."""
        content, is_last = message.get("body"), not message.get("more_body")
        if content is None or (is_last and len(content) <= SMALL_BYTES and not self._is_arriving):
            return await self._send(message)
        if is_last and len(content) <= SMALL_BYTES:
            await self._send(_MORE | {"body": content})
        else:
            await self._send_in_pieces(content)
        if is_last:
            await self._discard_body()
            await self._send(_MORE | {"more_body": False})
        return None

    def _refuse_if_over(self, size: int) -> None:
        allowed = self.work.resources.limits.max_body_bytes
        if size > allowed:
            raise BodyTooLarge(
                f"The body is over the limit of {allowed:,} bytes. Send less (npy is the most "
                "compact form), or start the server with a higher SEPARATRIX_MAX_BODY_BYTES.",
                limit="max_body_bytes",
                allowed=allowed,
            )

    async def _hold_body(self) -> None:
        work, resources = self.work, self.work.resources
        # A body of unknown size is taken to be the largest, until it ends.
        whole = (self._declared or resources.limits.max_body_bytes) * self._is_arriving
        bodies = work.draw_on(resources.bodies)
        if not bodies.try_hold(work, self._received, whole):
            holding = partial(bodies.hold, work, self._received, whole)
            await work.wait(holding, resources.wait_seconds, bodies.refusal, watch=False)
            self._moved_at = monotonic()

    async def _send_in_pieces(self, content: bytes) -> None:
        """Send at the client's pace. uvicorn would keep a whole reply as long as it took."""
        work, replies = self.work, self.work.resources.replies
        # A reply that is streamed keeps the arrays that it is written from.
        size = max(len(content), 8 * work.resources.cells.held_by(work))
        if size > max(SMALL_BYTES, replies.held_by(work)):
            work.release()
            work.draw_on(replies).overdraw(work, size)
        try:
            for at in range(0, len(content), _REPLY_PIECE_BYTES):
                piece = _MORE | {"body": content[at : at + _REPLY_PIECE_BYTES]}
                self._moved_at = monotonic()
                await self._unless_stalled(partial(self._send, piece), replies)
        except (UploadStalled, ShuttingDown):
            self._transport.abort()
            work.release()  # at once, or others would be cut off for the same shortage
            await asyncio.sleep(0)  # uvicorn hears of it, and then drops what else is sent

    async def _unless_stalled(self, step: Callable[[], Awaitable[Value]], budget: Budget) -> Value:
        """Await a step of a transfer, with less patience while others need its room."""
        resources = self.work.resources
        while not resources.closed:
            seconds = resources.wait_seconds
            if budget.held_by(self.work) and budget.is_short:
                seconds = min(seconds, _STALL_SECONDS_IF_SHORT)
            if monotonic() - self._moved_at > seconds:
                raise UploadStalled(
                    f"Under {_STEP_BYTES:,} bytes of the body arrived in {seconds:g} seconds. "
                    "Send it again."
                )
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_SECONDS):
                    return await step()
        raise resources.closed()

    async def _discard_body(self) -> None:
        """Read what is left of a refused body. Closing on unread bytes would reset the connection,
        and the client would lose the reply.
        """
        self.work.release()
        give_up_at = monotonic() + _LINGER_SECONDS
        with suppress(TimeoutError):
            while self._is_arriving and monotonic() < give_up_at:
                async with asyncio.timeout(_LINGER_IDLE_SECONDS):
                    self._is_arriving = (await self._receive()).get("more_body", False)
                if self.work.resources.closed:
                    give_up_at = min(give_up_at, monotonic() + 1)

    async def _until_client_leaves(self) -> ClientDisconnect:
        while (await self._receive())["type"] != "http.disconnect":
            self._is_arriving = False
        return ClientDisconnect()
