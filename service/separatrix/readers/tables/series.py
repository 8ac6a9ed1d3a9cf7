"""Steps on a whole column of text.

Most calls on Polars wait for another thread, which takes as long as Python does over a few hundred
cells. So the commonest steps do a short column in Python.
"""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from separatrix.native.arrays import Indices, Mask, Vector

PROBE = 64
"""How many cells to try before a whole column."""

SHORT = 512
"""The most cells that Python gets through sooner than Polars."""

MISSING = -1
"""The code of a missing cell. As an index, it finds what is appended to a list of the texts."""

_is_word = re.compile(r"(?i)(?!inf|nan)[^-+.\d]").match


class Coded(NamedTuple):
    texts: pl.Series
    """The different ones."""
    codes: Indices
    """Each cell's position among them."""

    @classmethod
    def of(cls, text: pl.Series) -> "Coded":
        if len(text) <= SHORT:
            cells = text.to_list()
            distinct = [cell for cell in dict.fromkeys(cells) if cell is not None]
            code = {cell: at for at, cell in enumerate(distinct)} | {None: MISSING}
            codes = np.fromiter(map(code.__getitem__, cells), np.int64, len(cells))
            return cls(pl.Series(distinct, dtype=pl.String), codes)
        for part in text.head(4 * PROBE), text:  # the first cells often show every text
            texts = part.unique(maintain_order=True).drop_nulls()
            positions = text.cast(pl.Enum(texts), strict=False).to_physical()
            if positions.null_count() == text.null_count():
                break
        return cls(texts, np.asarray(positions.cast(pl.Int64).fill_null(MISSING)))

    def counts(self) -> Indices:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def keeping(self, kept: Mask) -> "Coded":
        """The cells with any other text become missing."""
        if kept.all():
            return self
        codes = np.append(np.where(kept, kept.cumsum() - 1, MISSING), MISSING)
        return Coded(self.texts.filter(kept), codes[self.codes])

    def only(self, rows: Indices | None) -> "Coded":
        if rows is None:
            return self
        part = Coded(self.texts, self.codes[rows])
        return part.keeping(part.counts() > 0)


def cast_numbers(values: pl.Series, missing: Sequence[str] = ()) -> Vector | None:
    """None if a cell is neither a plain number, nor null, nor one of `missing`."""
    if len(values) and _is_word(first := values[0] or "") and first not in missing:
        return None
    for part in (values.head(PROBE), values) if len(values) > 10 * PROBE else (values,):
        numbers = part.cast(pl.Float64, strict=False)
        if numbers.null_count() > part.null_count():
            others = part.filter(numbers.is_null()).drop_nulls().unique()
            if len(others) > len(missing) or not set(others) <= set(missing):
                return None
    return numbers.to_numpy()


def cleaned(strings: pl.Series, missing: Sequence[str]) -> pl.Series:
    """Without padding or single quotes, and null where a cell is one of `missing`."""
    if len(strings) <= SHORT and all(
        cell is None or (cell not in missing and cell == cell.strip().lstrip("'"))
        for cell in strings.to_list()
    ):
        return strings
    text = strings.str.strip_chars()
    if text.str.starts_with("'").any():
        text = text.str.replace("^'(.*)'$", "$1")
    is_missing = text.is_in(missing)
    return pl.select(pl.when(~is_missing).then(text)).to_series() if is_missing.any() else text


def among(text: pl.Series, choices: Collection[str]) -> Mask:
    if len(text) <= SHORT:
        return np.fromiter((cell in choices for cell in text.to_list()), bool, len(text))
    return text.is_in(list(choices)).to_numpy()


def matching(text: pl.Series, pattern: str) -> pl.Series:
    """True or false for each cell, and null where it is missing. Digits are ASCII only."""
    return text.str.contains(pattern.replace(r"\d", "[0-9]"))


def true_count(flags: pl.Series) -> int:
    return int(flags.sum())
