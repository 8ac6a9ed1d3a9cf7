"""Cut texts into terms: words, pairs of words, and fragments of words.

Polars finds the words. Each term is then a stretch of the words written out with single spaces,
and is known by a hash of its characters, so that no string is made for it.
"""

import re
import secrets
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from separatrix.native.arrays import Indices, IndicesOut, Layout, Offsets
from separatrix.native.compiled import compiled, inlined
from separatrix.native.threads import cores

if TYPE_CHECKING:
    import polars as pl

WORD, PAIR, FRAGMENT = range(3)
UNKNOWN = -1
LONGEST_TEXT = 1_000_000

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
"""Scripts without spaces between words. Each character counts as a word."""

_WORD = rf"[\w--[{UNSPACED}]]+|[{UNSPACED}]\p{{M}}*|[\p{{Sc}}\p{{Extended_Pictographic}}]"
_ASCII_WORD = re.compile(r"\w+|[$]")
"""What `_WORD` comes to in ASCII. For a message or two, calling Polars is most of the work."""
_FEW_CHARACTERS = 4096
_LONGEST_TERM = 60
_BATCH_CHARACTERS = 2**16
_SPACE, _NEWLINE = map(ord, " \n")

_Spans = Annotated[NDArray[np.uint32], Layout("uint32", 2)]
_SpansOut = Annotated[NDArray[np.uint32], Layout("uint32", 2, written=True)]
_Slots = Annotated[NDArray[np.int64], Layout("int64", 2, written=True)]


class Terms(NamedTuple):
    """Stretches of some characters."""

    characters: Offsets
    spans: _Spans
    """For each term: its kind, its start, its end, and the line that it is on."""

    @classmethod
    def of(cls, text: str, spans: _Spans) -> "Terms":
        return cls(_code_points(text), spans)

    @classmethod
    def in_lines(cls, lines: str, with_fragments: bool) -> "Terms":
        """Every term in what `tokenise` gave."""
        characters = _code_points(lines)
        return cls(characters, _cut(characters, with_fragments))

    @classmethod
    def listed(cls, listing: str, counts: Sequence[int]) -> "Terms":
        """The terms of a `listing`, which has `counts` of each kind in turn."""
        characters = _code_points(listing)
        ends = np.flatnonzero(characters == _NEWLINE)
        kinds, starts = np.repeat(range(len(counts)), counts), np.append(0, ends + 1)[:-1]
        spans = np.column_stack([kinds, starts, ends, np.arange(len(ends))])
        return cls(characters, spans.astype(np.uint32))

    @property
    def kinds(self) -> NDArray[np.uint32]:
        return self.spans[:, 0]

    @property
    def lines(self) -> Indices:
        return self.spans[:, 3].astype(np.int64)

    def listing(self, chosen: Indices) -> str:
        """Those terms, each with a newline after it."""
        return str(_copy_out(self.characters, self.spans[chosen]).data, "utf-32-le")


class TermIndex:
    """A hash table that numbers terms from 0, in the order that they were first added."""

    def __init__(self) -> None:
        self.size = 0
        self._seed = secrets.randbits(63)  # so that no text can be written to collide
        self._slots = np.zeros((2**12, 2), np.int64)

    def add(self, terms: Terms) -> Indices:
        """Each term's number, which a new term is now given."""
        rest = numbers = _hash(*terms, self._seed)
        while len(rest):
            if 2 * self.size >= len(self._slots):
                self._grow()
            room = len(self._slots) * 3 // 4 - self.size
            self.size = _look_up(rest[:room], self._slots, self.size, True)
            rest = rest[room:]
        return numbers

    def find(self, terms: Terms) -> Indices:
        """Each term's number, or UNKNOWN."""
        numbers = _hash(*terms, self._seed)
        _look_up(numbers, self._slots, self.size, False)
        return numbers

    def _grow(self) -> None:
        hashes = np.empty(self.size + 1, np.int64)
        hashes[np.where(self._slots[:, 0], self._slots[:, 1], -1)] = self._slots[:, 0]
        self._slots = np.zeros(((4 if self.size < 2**17 else 2) * len(self._slots), 2), np.int64)
        _look_up(hashes[:-1], self._slots, 0, True)


def tokenise(texts: Sequence[str]) -> list[str]:
    """A line for each text, of its words with a space before and after each. The lines come in
    batches that are short enough for their terms to stay in the cache."""
    if sum(map(len, texts)) <= _BATCH_CHARACTERS:
        return [_lines(texts)]
    batch_of = np.cumsum([len(text) + 1 for text in texts]) // _BATCH_CHARACTERS
    firsts = np.flatnonzero(np.diff(batch_of, prepend=-1)).tolist()
    return cores.map(_lines, [texts[start:stop] for start, stop in pairwise([*firsts, None])])


def _lines(texts: Sequence[str]) -> str:
    folded = [_fold(text)[:LONGEST_TEXT] for text in texts]
    if sum(map(len, folded)) <= _FEW_CHARACTERS and all(map(str.isascii, folded)):
        lines = [" ".join(_ASCII_WORD.findall(text)) for text in folded]
    else:
        import polars as pl

        frame = pl.Series("text", folded, pl.String).to_frame()
        lines = frame.select_seq(_words_of_text()).to_series().to_list()
    return " " + " \n ".join(lines) + " \n"


@cache
def _words_of_text() -> "pl.Expr":
    """One expression, since each call on Polars waits for another thread."""
    import polars as pl

    return pl.col("text").str.extract_all(_WORD).list.join(" ")


def _fold(text: str) -> str:
    """Remove the differences of Unicode form and letter case, the Turkish i's included."""
    if text.isascii():
        return text.lower()
    caseless = unicodedata.normalize("NFKD", text).upper().casefold()
    return unicodedata.normalize("NFKC", caseless.replace("i\u0307", "i").replace("\u00ad", ""))


def _code_points(text: str) -> Offsets:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


@inlined
def _note(spans: _SpansOut, count: int, kind: int, start: int, end: int, line: int) -> int:
    spans[count, 0], spans[count, 1], spans[count, 2], spans[count, 3] = kind, start, end, line
    return count + (end - start <= _LONGEST_TERM)


@compiled
def _cut(characters: Offsets, with_fragments: bool) -> _Spans:
    """A fragment is 3 or 4 characters of a word, counting the spaces around it."""
    spans = np.empty(((3 if with_fragments else 1) * len(characters), 4), np.uint32)
    count, line, start, previous_start = 0, 0, 0, 0
    for end in range(len(characters)):
        if characters[end] == _NEWLINE:
            line, start, previous_start = line + 1, end + 1, 0
        elif characters[end] == _SPACE:
            if end > start:
                count = _note(spans, count, WORD, start, end, line)
                if previous_start:
                    count = _note(spans, count, PAIR, previous_start, end, line)
                for length in range(3, 5 if with_fragments else 0):
                    for first in range(start - 1, end + 2 - length):
                        count = _note(spans, count, FRAGMENT, first, first + length, line)
                previous_start = start
            start = end + 1
    return spans[:count]


@compiled
def _hash(characters: Offsets, spans: _Spans, seed: int) -> Indices:
    """Never 0, which marks an empty slot."""
    hashes = np.empty(len(spans), np.int64)
    for term in range(len(spans)):
        state = np.uint64(seed) ^ (np.uint64(spans[term, 0]) << np.uint64(40))
        for at in range(spans[term, 1], spans[term, 2]):
            state = (state ^ np.uint64(characters[at])) * np.uint64(0x9E3779B97F4A7C15)
            state ^= state >> np.uint64(29)
        hashes[term] = state | np.uint64(1)
    return hashes


@compiled
def _look_up(hashes: IndicesOut, slots: _Slots, size: int, add: bool) -> int:
    """Replace each hash by its term's number, and return the table's new size."""
    last = len(slots) - 1
    for term in range(len(hashes)):
        wanted = hashes[term]
        slot = (wanted >> 16) & last
        while slots[slot, 0] != wanted and slots[slot, 0] != 0:
            slot = (slot + 1) & last
        if add and slots[slot, 0] == 0:
            slots[slot, 0], slots[slot, 1] = wanted, size
            size += 1
        hashes[term] = slots[slot, 1] if slots[slot, 0] else UNKNOWN
    return size


@compiled
def _copy_out(characters: Offsets, spans: _Spans) -> Offsets:
    size, count = len(spans), 0
    for term in range(len(spans)):
        for _ in range(spans[term, 1], spans[term, 2]):
            size += 1
    listing = np.empty(size, np.uint32)
    for term in range(len(spans)):
        for at in range(spans[term, 1], spans[term, 2]):
            listing[count] = characters[at]
            count += 1
        listing[count] = _NEWLINE
        count += 1
    return listing
