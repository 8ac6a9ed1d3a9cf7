"""Columns of text: as categories, and as labels."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from separatrix.core.dataset import Label
from separatrix.errors import InvalidData
from separatrix.limits import Limits
from separatrix.native.arrays import Indices, Mask
from separatrix.readers.labels import Labels, refuse_too_many, sorted_labels
from separatrix.readers.tables.series import MISSING, Coded, matching
from separatrix.readers.tables.spelling import MISSING_TEXT, category_key, folded
from separatrix.readers.tables.table import Cells, refuse_nested
from separatrix.wording import quoted

UNSEEN = -2
"""The code of a cell whose text is none of the categories."""

_INTEGER = re.compile(r"[-+]?[0-9]{1,100}").fullmatch
_DECIMAL = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?").fullmatch
_ZERO_PADDED = re.compile(r"0[0-9]+").fullmatch
_BOOLEANS = {"true": True, "false": False}
_FEW_CATEGORIES = 20
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")


def as_categories(cells: Cells, missing: Collection[str] | None = None) -> Coded:
    """The column's texts, without those that mark a cell as `missing`.

    By default those are NA and the like, unless the column is declared to be categories. Among
    codes such as EU and APAC, NA is a code too.
    """
    coded = cells.coded
    if missing is None and cells.categorical:
        return coded
    marks = coded.texts.is_in(list(MISSING_TEXT if missing is None else missing)).to_numpy()
    if missing is None and marks.any() and not marks.all():
        others = coded.texts.filter(~marks)
        if matching(others, "^[A-Z]{2,5}$").all() and not matching(others, "^(YES|TRUE)$").any():
            marks = marks & (coded.texts != "NA").to_numpy()
    return coded.keeping(~marks)


def missing_marks(known: Collection[Label]) -> list[str]:
    """What marks a missing cell in a query: never one of a model's classes or categories."""
    return [mark for mark in MISSING_TEXT if mark not in known]


def common_categories(counts: Indices, rows: int) -> Mask:
    """Which categories have rows enough to get a feature. A column of a few keeps them all."""
    common = counts >= min(10, math.isqrt(rows) // 3)
    if len(counts) <= _FEW_CATEGORIES:
        return np.full(len(counts), common.any())
    common &= counts > 1
    if 2 * counts[common].sum() < counts.sum():  # as with surnames, the rest are common by chance
        common &= counts >= max(10, counts.sum() / 100)
    return common


class Categories(NamedTuple):
    names: tuple[str, ...]
    respelled: dict[str, str]


def find_categories(coded: Coded) -> Categories:
    """Spellings that differ only in case or spacing are one category, named by the commonest."""
    counts: Counter[str] = Counter()
    for spelling, count in zip(coded.texts, coded.counts().tolist(), strict=True):
        counts[unicodedata.normalize("NFC", spelling)] += count
    named: dict[str, str] = {}
    respelled = {}
    for spelling in sorted(counts, key=lambda name: (-counts[name], name.swapcase())):
        name = named.setdefault(category_key(spelling), spelling)
        if name != spelling:
            respelled[spelling] = name
    return Categories(tuple(sorted(named.values())), respelled)


def category_codes(coded: Coded, categories: Sequence[str]) -> Indices:
    """Each cell's position in `categories`, or MISSING, or UNSEEN."""
    known = {category_key(name): code for code, name in enumerate(categories)}
    keys = (category_key(unicodedata.normalize("NFC", cell)) for cell in coded.texts)
    codes = np.array([*(known.get(key, UNSEEN) for key in keys), MISSING], np.int64)
    return codes[coded.codes]


class LabelCells(NamedTuple):
    cells: Cells
    coded: Coded

    @classmethod
    def of(cls, cells: Cells, known: Sequence[Label] = ()) -> "LabelCells":
        """A model's `known` class, such as `null`, is never taken for a missing label."""
        refuse_nested([cells])
        if cells.json_types == {str}:  # JSON has null for a missing label, so NA is a class
            coded = Coded.of(cells.strings)
            return cls(cells, coded.keeping((coded.texts != "").to_numpy()))
        missing = missing_marks(known)
        return cls(
            cells, as_categories(cells, missing if len(missing) < len(MISSING_TEXT) else None)
        )


def read_label_cells(
    label: LabelCells, rows: Indices | None, as_text: bool, limits: Limits
) -> Labels:
    """The labels of `rows`, which all have one: numbers or booleans if they all read so."""
    cells, (distinct, codes) = label.cells, label.coded.only(rows)
    if len(distinct) > 10 * limits.max_classes:  # fewer could be spellings of few enough classes
        some = _typed(distinct.head(10 * limits.max_classes).to_list()) or []
        refuse_too_many(Labels.of(some, codes[codes < len(some)]), len(distinct), limits)
    spellings: list[str] = distinct.to_list()

    def place(row: int) -> str:
        return cells.place(row if rows is None else int(rows[row]))

    values: Sequence[Label]
    if cells.json_types:
        values = _json_labels(cells, spellings)
    else:
        spellings = [unicodedata.normalize("NFC", spelling) for spelling in spellings]
        values = spellings if as_text else _typed(spellings) or spellings
    if not as_text and values is spellings and (slip := _slip(spellings, codes, cells)):
        code, cause = slip
        raise InvalidData(
            f"The label {quoted(spellings[code])} at {place(int(np.argmax(codes == code)))} "
            f"{cause}. Correct it; or, if it is a class, list the column in text_columns."
        )
    return sorted_labels(values, codes, place, limits)


def refuse_summary_row(columns: Sequence[Cells]) -> None:
    """A spreadsheet's last row may add up the others, and say so in one of `columns`."""
    for cells in columns:
        if cells.categorical or cells.plain_numbers is not None:
            continue
        if folded(last := cells.strings[-1] or "") not in _SUMMARIES:
            continue
        coded = as_categories(cells)
        if len(coded.texts) > 2 and coded.counts()[coded.codes[-1]] == 1:
            raise InvalidData(
                f"{quoted(last)} at {cells.place(len(coded.codes) - 1)} looks like a summary of "
                "the rows above it. Remove that row; or, if it is data, list the column in "
                "text_columns."
            )


def _json_labels(cells: Cells, spellings: list[str]) -> Sequence[Label]:
    if cells.json_types == {str}:
        return spellings
    typed = _typed(spellings) if str not in cells.json_types else None
    if typed is None:
        raise InvalidData(
            f"The labels in column {quoted(cells.name)} are of mixed types, or not finite. Send "
            "all strings, all numbers or all booleans."
        )
    return typed


def _typed(spellings: list[str]) -> Sequence[Label] | None:
    if all(spelling.lower() in _BOOLEANS for spelling in spellings):
        return [_BOOLEANS[spelling.lower()] for spelling in spellings]
    if all(map(_DECIMAL, spellings)) and not any(map(_ZERO_PADDED, spellings)):
        return [int(s) if _INTEGER(s) else float(s.replace(",", ".")) for s in spellings]
    return None


def _slip(spellings: list[str], codes: Indices, cells: Cells) -> tuple[int, str] | None:
    """A label that looks like a typing error, and why. It would become a class of its own."""
    counts = np.bincount(codes)
    words = [code for code, spelling in enumerate(spellings) if not _DECIMAL(spelling)]
    few_words = counts.sum() > 2 and 0 < counts[words].sum() <= max(1, counts.sum() / 20)
    if few_words and not cells.json_types:  # in JSON, quotes have made them all text
        return words[0], "is not a number, in a column of numbers"
    commonest: dict[str, str] = {}
    for code in np.argsort(-counts, kind="stable").tolist():
        spelling = unicodedata.normalize("NFC", spellings[code])
        usual = commonest.setdefault(category_key(spelling), spelling)
        if usual != spelling:
            return code, f"looks like another spelling of {quoted(usual)}"
    return None
