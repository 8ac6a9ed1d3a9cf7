"""Models in memory, in front of their table. Only the event loop's thread calls this."""

import asyncio
from dataclasses import dataclass
from time import monotonic

from cachetools import LRUCache

from separatrix.core.model import Model
from separatrix.errors import StorageUnavailable
from separatrix.storage.models import ModelTable, StoredModel
from separatrix.storage.receipts import Receipt

# Another process may delete a model. One in steady use is looked up again in the background,
# and a request waits for that only if the last look is nearly a second old.
_LOOK_AGAIN_SECONDS = 0.4
_TRUST_SECONDS = 0.8
_LOOK_PATIENCE_SECONDS = 1.0
_OBJECT_BYTES = 16 * 2**10

Key = tuple[str, str]
"""An owner and a model's ID."""


@dataclass(eq=False)
class _Entry:
    stored: StoredModel
    seen_at: float
    look: asyncio.Task[None] | None = None
    patient_until: float = 0.0

    def footprint(self) -> int:
        """A kernel model also keeps a scaled copy of its support vectors."""
        return 2 * self.stored.size + _OBJECT_BYTES


class ModelCache:
    def __init__(self, table: ModelTable, max_bytes: int) -> None:
        self._table = table
        self._entries: LRUCache[Key, _Entry] = LRUCache(max_bytes, _Entry.footprint)
        self._loads: dict[Key, asyncio.Task[StoredModel]] = {}

    async def add(self, owner: str, model: Model, receipt: Receipt | None = None) -> StoredModel:
        stored = await asyncio.to_thread(self._table.add, owner, model, receipt)
        self._keep(stored, monotonic())
        return stored

    async def get(self, owner: str, model_id: str) -> StoredModel:
        key = owner, model_id
        entry = self._entries.get(key)
        if entry is not None and monotonic() - entry.seen_at > _LOOK_AGAIN_SECONDS:
            await self._confirm(key, entry)
            entry = self._entries.get(key)
        if entry is not None:
            return entry.stored
        if key not in self._loads:
            self._loads[key] = asyncio.create_task(self._load(key))
        return await asyncio.shield(self._loads[key])

    async def delete(self, owner: str, model_id: str) -> None:
        key = owner, model_id
        try:
            await asyncio.to_thread(self._table.delete, *key)
        finally:
            if key in self._loads:  # it may have read the row just before it went
                await asyncio.wait([self._loads[key]])
            self._entries.pop(key, None)

    async def _load(self, key: Key) -> StoredModel:
        started = monotonic()
        try:
            stored = await asyncio.to_thread(self._table.load, *key)
        finally:
            del self._loads[key]
        self._keep(stored, started)
        return stored

    def _keep(self, stored: StoredModel, seen_at: float) -> None:
        entry = _Entry(stored, seen_at)
        if entry.footprint() <= self._entries.maxsize:
            self._entries[stored.owner, stored.id] = entry

    async def _confirm(self, key: Key, entry: _Entry) -> None:
        """While the database is down or slow, a model in memory goes on answering."""
        if entry.look is None:
            entry.look = asyncio.create_task(self._look(key, entry))
            entry.patient_until = monotonic() + _LOOK_PATIENCE_SECONDS
        if monotonic() - entry.seen_at > _TRUST_SECONDS:
            await asyncio.wait([entry.look], timeout=entry.patient_until - monotonic())

    async def _look(self, key: Key, entry: _Entry) -> None:
        started = monotonic()
        try:
            if not await asyncio.to_thread(self._table.exists, *key):
                self._entries.pop(key, None)
        except StorageUnavailable:
            started = monotonic()
        entry.seen_at, entry.look = started, None
