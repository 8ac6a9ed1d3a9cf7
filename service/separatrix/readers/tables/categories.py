"""Columns of categories."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress

import numpy as np

from separatrix.native.arrays import Indices, Mask
from separatrix.readers.tables.series import MISSING, Coded, among
from separatrix.readers.tables.spelling import MISSING_TEXT, category_key
from separatrix.readers.tables.table import Cells

UNSEEN = -2
"""The code of a cell whose text is none of the categories."""

_FEW_CATEGORIES = 20
_is_code = re.compile("(?!YES$|TRUE$)[A-Z]{2,5}").fullmatch


def as_categories(cells: Cells, known: Collection[str] | None = None) -> Coded:
    """The column's texts. NA and the like are missing, unless a model has them as `known`
    categories or the column is declared to be categories. Among codes like EU, NA is a code."""
    coded = cells.coded
    marks = [mark for mark in MISSING_TEXT if mark not in (known or ())]
    missing = among(coded.texts, marks)
    if known is None and missing.any():
        if cells.categorical:
            return coded
        if not missing.all() and all(map(_is_code, compress(coded.texts, ~missing))):
            missing = missing & ~among(coded.texts, ["NA"])
    return coded.keeping(~missing)


def common_categories(counts: Indices, rows: int) -> Mask:
    """Which categories have rows enough to get a feature. A column of a few keeps them all."""
    common = counts >= min(10, math.isqrt(rows) // 3)
    if len(counts) <= _FEW_CATEGORIES:
        return np.full(len(counts), common.any())
    common &= counts > 1
    if 2 * counts[common].sum() < counts.sum():  # as with surnames, the rest are common by chance
        common &= counts >= max(10, counts.sum() / 100)
    return common


def find_categories(coded: Coded) -> tuple[tuple[str, ...], dict[str, str]]:
    """The categories, and other spellings of them: those that differ only in case or spacing."""
    counts: Counter[str] = Counter()
    for spelling, count in zip(coded.texts, coded.counts().tolist(), strict=True):
        counts[unicodedata.normalize("NFC", spelling)] += count
    named: dict[str, str] = {}
    respelled = {}
    for spelling in sorted(counts, key=lambda name: (-counts[name], name.swapcase())):
        name = named.setdefault(category_key(spelling), spelling)
        if name != spelling:
            respelled[spelling] = name
    return tuple(sorted(named.values())), respelled


def category_codes(coded: Coded, categories: Sequence[str]) -> Indices:
    """Each cell's position in `categories`, or MISSING, or UNSEEN."""
    known = {category_key(name): code for code, name in enumerate(categories)}
    keys = (category_key(unicodedata.normalize("NFC", cell)) for cell in coded.texts)
    codes = np.array([*(known.get(key, UNSEEN) for key in keys), MISSING], np.int64)
    return codes[coded.codes]
