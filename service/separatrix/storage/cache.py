"""Models, aliases and tokens in memory, in front of their tables.

Only the event loop's thread calls this.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import Generic, TypeVar

from separatrix.core.model import Model
from separatrix.errors import NotFound, SeparatrixError, StorageUnavailable
from separatrix.storage.aliases import AliasTable, no_such_model
from separatrix.storage.models import Destination, ModelTable, StoredModel
from separatrix.storage.tables import is_id

# Another process may change a row. One in steady use is looked up again in the background,
# and a request waits for that only if the last look is nearly a second old.
_REFRESH_SECONDS = 0.4
_TRUST_SECONDS = 0.8
_REFRESH_PATIENCE_SECONDS = 1.0
_OBJECT_BYTES = 16 * 2**10
_MOST_SMALL_ROWS = 10_000

Key = TypeVar("Key")
Value = TypeVar("Value")


@dataclass(eq=False)
class _Entry(Generic[Value]):
    value: Value
    size: int
    seen_at: float
    refresh: asyncio.Task[None] | None = None
    patient_until: float = 0.0


class RowCache(Generic[Key, Value]):
    """Values from the database, which follow any change there within a second.

    `load` blocks, and raises `NotFound`. So does `reload`, which may be a cheaper way to tell
    whether a value still holds.
    """

    def __init__(
        self,
        load: Callable[[Key], Value],
        reload: Callable[[Value], Value] | None = None,
        size_of: Callable[[Value], int] = lambda _: 1,
        capacity: int = _MOST_SMALL_ROWS,
        loads_at_once: int = 32,
    ) -> None:
        self._load, self._reload, self._size_of = load, reload, size_of
        self._free = self._capacity = capacity
        # The one to evict comes first. An entry goes to the end when it is refreshed, which
        # happens only while it is in use, so a hit needs no bookkeeping.
        self._entries: OrderedDict[Key, _Entry[Value]] = OrderedDict()
        self._load_turns = asyncio.Semaphore(loads_at_once)
        self._loading: dict[Key, asyncio.Task[Value]] = {}

    async def get(self, key: Key) -> Value:
        entry = self._entries.get(key)
        if entry is not None and monotonic() - entry.seen_at > _REFRESH_SECONDS:
            await self._confirm(key, entry)
            entry = self._entries.get(key)
        if entry is not None:
            return entry.value
        if key not in self._loading:
            self._loading[key] = asyncio.create_task(self._load_and_keep(key))
        return await asyncio.shield(self._loading[key])

    def keep(self, key: Key, value: Value, seen_at: float) -> None:
        if (size := self._size_of(value)) > self._capacity:
            return
        self._drop(key)
        while size > self._free:
            self._drop(next(iter(self._entries)))
        self._entries[key] = _Entry(value, size, seen_at)
        self._free -= size

    def forget(self, key: Key) -> None:
        """Follow a change at once. A load that is under way may have read the row before it."""
        self._drop(key)
        self._loading.pop(key, None)

    def _drop(self, key: Key) -> None:
        if entry := self._entries.pop(key, None):
            self._free += entry.size

    async def _load_and_keep(self, key: Key) -> Value:
        started = monotonic()
        try:
            async with self._load_turns:
                value = await asyncio.to_thread(self._load, key)
        finally:
            if is_current := self._loading.get(key) is asyncio.current_task():
                del self._loading[key]
        if is_current:
            self.keep(key, value, started)
        return value

    async def _confirm(self, key: Key, entry: _Entry[Value]) -> None:
        """Refresh an entry. While the database is down or slow, it goes on answering."""
        if entry.refresh is None:
            self._entries.move_to_end(key)
            entry.refresh = asyncio.create_task(self._refresh(key, entry))
            entry.patient_until = monotonic() + _REFRESH_PATIENCE_SECONDS
        if monotonic() - entry.seen_at > _TRUST_SECONDS:
            await asyncio.wait([entry.refresh], timeout=entry.patient_until - monotonic())

    async def _refresh(self, key: Key, entry: _Entry[Value]) -> None:
        started = monotonic()
        try:
            if self._reload:
                entry.value = await asyncio.to_thread(self._reload, entry.value)
            else:
                entry.value = await asyncio.to_thread(self._load, key)
        except StorageUnavailable:
            started = monotonic()
        except SeparatrixError:  # it is gone or damaged, which the next request will find too
            self._drop(key)
        finally:
            entry.refresh = None
        entry.seen_at = started


class ModelCache:
    """An owner's models, by ID or by alias."""

    def __init__(self, table: ModelTable, aliases: AliasTable, max_bytes: int) -> None:
        self._table = table
        self._by_id: RowCache[tuple[str, str], StoredModel] = RowCache(
            lambda key: table.load(*key), table.confirm, _footprint, max_bytes
        )
        self._ids: RowCache[tuple[str, str], str] = RowCache(lambda key: aliases.resolve(*key))

    async def add(self, model: Model, destination: Destination) -> StoredModel:
        stored = await asyncio.to_thread(self._table.add, model, destination)
        self._by_id.keep((stored.owner, stored.id), stored, monotonic())
        self.forget_alias(destination.owner, destination.alias)
        return stored

    async def get(self, owner: str, reference: str) -> StoredModel:
        """The model that has this ID or alias."""
        if is_id(reference):
            return await self._by_id.get((owner, reference))
        missing = None
        while (model_id := await self._ids.get((owner, reference))) != missing:
            try:
                return await self._by_id.get((owner, model_id))
            except NotFound:  # elsewhere the alias was moved, and then this model deleted
                missing = model_id
                self.forget_alias(owner, reference)
        raise no_such_model()

    def forget_alias(self, owner: str, name: str | None) -> None:
        """Follow at once an alias that is known to have moved."""
        if name:
            self._ids.forget((owner, name))

    async def delete(self, owner: str, reference: str) -> None:
        try:
            await asyncio.to_thread(self._table.delete, owner, reference)
        finally:
            self._by_id.forget((owner, reference))


def _footprint(stored: StoredModel) -> int:
    """Its bytes in the cache, with its scaled support vectors or its weights by feature."""
    return 2 * stored.size + _OBJECT_BYTES
