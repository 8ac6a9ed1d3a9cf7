"""Free text as sparse TF-IDF features, made the same way in training and in predicting.

A term's value in a text is (1 + ln count) · idf. The words, the pairs and the fragments of a text
are then each scaled to a fixed length. Stored models depend on those lengths.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from separatrix.core.points import Points, SparsePoints, n_entries, sparse, stacked
from separatrix.core.terms import (
    FRAGMENT,
    PAIR,
    UNKNOWN,
    UNSPACED,
    WORD,
    TermIndex,
    Terms,
    tokenise,
)
from separatrix.limits import Limits
from separatrix.native.arrays import Indices, IndicesOut, Mask, Offsets, Vector
from separatrix.native.compiled import compiled
from separatrix.native.threads import cores

# These have a value for words, for pairs and for fragments.
MOST_TERMS = (200_000, 100_000, 100_000)
_FEWEST_TEXTS = np.array([1, 2, 2])

_BATCHES_BETWEEN_CHECKS = 128
_SHORT_TEXT = 300
"""Fragments are used up to this mean length. Longer texts have words enough without them."""


class Weighting(NamedTuple):
    idf_power: float
    lengths: Vector
    """Of a text's words, of its pairs and of its fragments."""

    @staticmethod
    def of(counts: tuple[int, int, int]) -> "Weighting":
        """In a short text even common words tell much. In a long one they are mostly noise."""
        return _FOR_SHORT_TEXTS if counts[FRAGMENT] else _FOR_LONG_TEXTS

    def idf(self, texts_with: Indices, texts: int) -> Vector:
        """Rounded to float32, which halves it in storage."""
        plain: Vector = 1 + np.log((1 + texts) / (1 + texts_with))
        return (plain**self.idf_power).astype(np.float32).astype(np.float64)


_FOR_SHORT_TEXTS = Weighting(0.5, np.array([0.7, 0.7, 1.2]))
_FOR_LONG_TEXTS = Weighting(1.5, np.array([1.0, 0.7, 0.0]))


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The terms that one column's features stand for, and their weights."""

    terms: str
    """Each has a newline after it: first the words, then the pairs, then the fragments."""
    counts: tuple[int, int, int]
    """How many there are of each kind."""
    idf: Vector

    def __len__(self) -> int:
        return len(self.idf)

    @property
    def nbytes(self) -> int:
        """With the index, which is made on first use."""
        return 5 * len(self.terms) + 72 * len(self)

    @property
    def is_in_use(self) -> bool:
        """Whether the index is made, so that a short text takes microseconds."""
        return "_index" in vars(self)

    def features(self, texts: Sequence[str], limits: Limits) -> SparsePoints:
        return self._features(tokenise(texts), limits)

    @property
    def is_fragment(self) -> Mask:
        return np.arange(len(self)) >= sum(self.counts[:FRAGMENT])

    def names(self, features: Indices) -> list[str]:
        """A fragment has … where its word goes on, and quotes if it is a whole word."""
        import polars as pl

        terms = self._terms.listing(features).split("\n")[:-1]
        kinds = zip(terms, self._terms.kinds[features].tolist(), strict=True)
        names = [_fragment_name(term) if kind == FRAGMENT else term for term, kind in kinds]
        unspaced_pair = rf"^([{UNSPACED}]\p{{M}}*) ([{UNSPACED}])"
        return pl.Series(names, dtype=pl.String).str.replace(unspaced_pair, "$1$2").to_list()

    def by_word(self, texts: Indices, features: Indices, values: Vector) -> tuple[Vector, Mask]:
        """Share each fragment's value among the words of its text that hold it.

        The entries are in the order of sparse rows. Gives their new values, and which of them
        remain: a fragment does only if it is of an unknown word.
        """
        shared, remains = values.tolist(), np.ones(len(values), bool)
        terms = self._terms.listing(features).split("\n")
        words: list[tuple[int, str]] = []
        last_text = -1
        kinds = self._terms.kinds[features].tolist()
        for at, (text, kind, term) in enumerate(zip(texts.tolist(), kinds, terms, strict=False)):
            if text != last_text:
                words, last_text = [], text
            if kind == WORD:
                words.append((at, f" {term} "))
            elif kind == FRAGMENT and (holders := [to for to, word in words if term in word]):
                remains[at] = False
                for to in holders:
                    shared[to] += shared[at] / len(holders)
        return np.array(shared), remains

    def is_sound(self) -> bool:
        """Whether `terms` has as many as it should, all different. For an import."""
        lines = self.terms.count("\n")
        is_whole = self.terms.endswith("\n") and lines == sum(self.counts) == len(self)
        return is_whole and self._index.size == len(self)

    def for_fold(
        self, kept: Points, held_out: Points
    ) -> tuple["Vocabulary", SparsePoints, SparsePoints]:
        """The vocabulary of `kept` alone, and both sets of features as it would make them.

        Dividing by the old idf gives back the counts, to within a factor that scaling removes. So
        no text is read again, and each term keeps its place, with an idf of 0 if the fold lacks it.
        """
        kept, held_out = sparse(kept), sparse(held_out)
        texts_with = np.bincount(kept.columns, minlength=len(self))
        known = texts_with >= _FEWEST_TEXTS.repeat(self.counts)
        idf = Weighting.of(self.counts).idf(texts_with, len(kept)) * known
        factors = np.divide(idf, self.idf, out=np.zeros(len(self)), where=known)
        return (
            replace(self, idf=idf),
            self._weighed(kept, factors),
            self._weighed(held_out, factors),
        )

    def _features(self, tokenised: list[str], limits: Limits) -> SparsePoints:
        parts: list[SparsePoints] = []
        for start in range(0, len(tokenised), _BATCHES_BETWEEN_CHECKS):
            parts += cores.map(
                self._features_of, tokenised[start : start + _BATCHES_BETWEEN_CHECKS]
            )
            limits.reserve_sparse(sum(map(len, parts)), len(self), sum(map(n_entries, parts)))
        return parts[0] if len(parts) == 1 else sparse(stacked(parts))

    def _features_of(self, lines: str) -> SparsePoints:
        terms = Terms.in_lines(lines, self.counts[FRAGMENT] > 0)
        features = self._index.find(terms)
        cells = (terms.lines << 32 | features)[features != UNKNOWN]
        cells.sort()
        return self._weighed(SparsePoints(*_tally(cells, lines.count("\n")), len(self)), self.idf)

    def _weighed(self, points: SparsePoints, factors: Vector) -> SparsePoints:
        lengths = Weighting.of(self.counts).lengths
        return SparsePoints(*_weigh(*points.arrays, factors, self._ends, lengths), len(self))

    @cached_property
    def _terms(self) -> Terms:
        return Terms.listed(self.terms, self.counts)

    @cached_property
    def _ends(self) -> Indices:
        return np.cumsum(self.counts)

    @cached_property
    def _index(self) -> TermIndex:
        index = TermIndex()
        index.add(self._terms)
        return index


def learn_vocabulary(texts: Sequence[str], limits: Limits) -> tuple[Vocabulary, SparsePoints]:
    """The vocabulary of the texts, and their features."""
    tokenised = tokenise(texts)
    with_fragments = sum(map(len, tokenised)) <= _SHORT_TEXT * len(texts)
    terms, texts_with = _distinct_terms(tokenised, with_fragments)
    chosen = [_commonest(terms, texts_with, kind) for kind in (WORD, PAIR, FRAGMENT)]
    kept = np.concatenate(chosen)
    limits.reserve_sparse(len(texts), len(kept), int(texts_with[kept].sum()))
    words, pairs, fragments = map(len, chosen)
    idf = Weighting.of((words, pairs, fragments)).idf(texts_with[kept], len(texts))
    vocabulary = Vocabulary(terms.listing(kept), (words, pairs, fragments), idf)
    del terms, texts_with
    return vocabulary, vocabulary._features(tokenised, limits)


def _distinct_terms(tokenised: list[str], with_fragments: bool) -> tuple[Terms, Indices]:
    """Each term where it first occurs, and how many texts have it."""
    index, firsts, characters, texts = TermIndex(), [], 0, 0
    tallies = np.zeros(0, np.int64)
    for lines in tokenised:
        terms, known = Terms.in_lines(lines, with_fragments), index.size
        numbers = index.add(terms)
        if len(tallies) < 2 * index.size:
            tallies = np.append(tallies, np.zeros(2 * index.size, np.int64))
        first = _count_texts(numbers, terms.lines + texts, known, tallies)
        firsts.append(terms.spans[first] + np.array([0, characters, characters, texts], np.uint32))
        characters, texts = characters + len(lines), texts + lines.count("\n")
    return Terms.of("".join(tokenised), np.concatenate(firsts)), tallies[: 2 * index.size : 2]


def _commonest(terms: Terms, texts_with: Indices, kind: int) -> Indices:
    common = np.flatnonzero((terms.kinds == kind) & (texts_with >= _FEWEST_TEXTS[kind]))
    if len(common) <= MOST_TERMS[kind]:
        return common
    return np.sort(common[np.argsort(-texts_with[common], kind="stable")[: MOST_TERMS[kind]]])


def _fragment_name(term: str) -> str:
    if term[0] == term[-1] == " ":
        return f"'{term.strip()}'"
    return f"…{term}…".replace("… ", "").replace(" …", "")


@compiled
def _count_texts(numbers: Indices, texts: Indices, known: int, tallies: IndicesOut) -> Indices:
    """Update each term's two `tallies`: how many texts have it, and one past the last of them.
    Return where the terms that were not `known` first occur."""
    firsts, count = np.empty(len(numbers), np.int64), 0
    for at in range(len(numbers)):
        term = numbers[at]
        firsts[count] = at
        count += term == known + count
        tallies[2 * term] += tallies[2 * term + 1] <= texts[at]
        tallies[2 * term + 1] = texts[at] + 1
    return firsts[:count]


@compiled
def _tally(cells: Indices, rows: int) -> tuple[Vector, Offsets, Offsets]:
    """Sparse rows of 1 + ln count, from sorted cells that are each row · 2³² + column."""
    values, columns = np.empty(len(cells)), np.empty(len(cells), np.uint32)
    starts, size, at = np.zeros(rows + 1, np.uint32), 0, 0
    for row in range(rows):
        while at < len(cells) and cells[at] >> 32 == row:
            first = at
            while at < len(cells) and cells[at] == cells[first]:
                at += 1
            values[size] = 1.0 if at - first == 1 else 1 + np.log(at - first)
            columns[size] = cells[first] & 0xFFFFFFFF
            size += 1
        starts[row + 1] = size
    return values[:size], columns[:size], starts


@compiled
def _weigh(
    values: Vector,
    columns: Offsets,
    starts: Offsets,
    factors: Vector,
    ends: Indices,
    lengths: Vector,
) -> tuple[Vector, Offsets, Offsets]:
    """Multiply each column by its factor, drop the zeros, and give each kind of term its length.
    The columns of a kind stop at its place in `ends`. Values are rounded to float32, as idf is."""
    new_values, new_columns = np.empty(len(values)), np.empty(len(values), np.uint32)
    new_starts, size, entry = np.zeros(len(starts), np.uint32), 0, 0
    for row in range(len(starts) - 1):
        for kind in range(len(ends)):
            first, squares = size, 0.0
            while entry < starts[row + 1] and columns[entry] < ends[kind]:
                value = values[entry] * factors[columns[entry]]
                new_values[size], new_columns[size] = value, columns[entry]
                squares += value * value
                size += value != 0
                entry += 1
            scale = lengths[kind] / np.sqrt(squares)
            for at in range(first, size):
                new_values[at] = np.float32(new_values[at] * scale)
        new_starts[row + 1] = size
    return new_values[:size], new_columns[:size], new_starts
