"""Values to JSON, for replies and for the database alike."""

from collections.abc import Callable, Iterator
from typing import Any

import orjson
from numpy.typing import NDArray
from pydantic import BaseModel

_VALUES_AT_ONCE = 20_000  # about a millisecond's writing
_GAP = b"\0"  # which no JSON text holds


class _LongList:
    def __init__(self, rows: range, width: int, items: Callable[[slice], object]) -> None:
        self.rows, self.width, self.items = rows, width, items

    def pieces(self) -> Iterator[bytes]:
        step = max(1, _VALUES_AT_ONCE // self.width)
        for at in self.rows[::step]:
            text = to_json(self.items(slice(at, min(at + step, self.rows.stop))))
            yield (b"[" if at == self.rows.start else b",") + text[1:-1]
        yield b"]"


class JsonText:
    """The JSON of plain values, arrays and pydantic models, nested in any way.

    Its long lists are made and written only as its `pieces` are asked for. So orjson never holds
    the GIL for long, and a reply needn't be in memory whole.
    """

    def __init__(self, value: object) -> None:
        self._lists: list[_LongList] = []
        self.unwritten_values = 0
        self._frame = orjson.dumps(value, self._simpler, orjson.OPT_SERIALIZE_NUMPY)

    def pieces(self) -> Iterator[bytes]:
        first, *others = self._frame.split(_GAP)
        yield first
        for long, after in zip(self._lists, others, strict=True):
            yield from long.pieces()
            yield after

    def whole(self) -> bytes:
        return b"".join(self.pieces()) if self._lists else self._frame

    def _simpler(self, value: BaseModel | NDArray[Any] | _LongList) -> object:
        """Convert what orjson can't write. Of arrays, it takes only contiguous ones of numbers."""
        if isinstance(value, _LongList):
            self._lists.append(value)
            self.unwritten_values += len(value.rows) * value.width
            return orjson.Fragment(_GAP)
        return value.model_dump() if isinstance(value, BaseModel) else value.tolist()


def to_json(value: object) -> bytes:
    return JsonText(value).whole()


def long_list(rows: range, width: int, items: Callable[[slice], object]) -> Any:
    """Stand for the list `items(rows)` in JSON, where each item has about `width` values."""
    if len(rows) <= max(1, _VALUES_AT_ONCE // width):
        return items(slice(rows.start, rows.stop))
    return _LongList(rows, width, items)


def long_array(array: NDArray[Any] | None) -> Any:
    if array is None or array.size <= _VALUES_AT_ONCE:
        return array
    return long_list(range(len(array)), array[:1].size, array.__getitem__)
