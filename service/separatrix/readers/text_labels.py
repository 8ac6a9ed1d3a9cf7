"""Labels that came as a column of text, in a table or on LIBSVM's lines."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from separatrix.core.dataset import Label
from separatrix.errors import InvalidData
from separatrix.limits import Limits
from separatrix.native.arrays import Indices, Mask
from separatrix.readers.labels import Labels, refuse_too_many, sorted_labels
from separatrix.readers.tables.categories import as_categories
from separatrix.readers.tables.series import MISSING, Coded, among
from separatrix.readers.tables.spelling import MISSING_TEXT, category_key
from separatrix.readers.tables.table import Cells, refuse_nested
from separatrix.wording import quoted

_INTEGER = re.compile(r"[-+]?[0-9]{1,100}").fullmatch
_DECIMAL = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?").fullmatch
_ZERO_PADDED = re.compile(r"0[0-9]+").fullmatch
_BOOLEANS = {"true": True, "false": False}


class LabelCells:
    def __init__(self, cells: Cells, known: Sequence[Label] = ()) -> None:
        """A model's `known` class, such as `null`, is never taken for a missing label."""
        refuse_nested([cells])
        self.cells = cells
        if cells.json_types == {str}:  # JSON has null for a missing label, so NA is a class
            coded = Coded.of(cells.strings)
            self.coded = coded.keeping(~among(coded.texts, [""]))
        else:
            self.coded = as_categories(cells, [m for m in MISSING_TEXT if m in known] or None)

    def labelled(self) -> Mask:
        """Which rows have a label. Some must."""
        if not len(self.coded.texts):
            place = self.cells.place(0)
            raise InvalidData(f"No row has a label, from {place} on. Fill in the labels.")
        return np.not_equal(self.coded.codes, MISSING)

    def refuse_unclear_marks(self) -> None:
        """Ask about NA or the like where it is among words, and is as common as a class."""
        every, classes = self.cells.coded, self.coded.texts
        if len(every.texts) <= len(classes) or len(classes) > 1000 or _typed(classes.to_list()):
            return
        counts = every.counts()
        marked = counts * ~among(every.texts, set(classes))
        if marked.max() >= max(3, counts.sum() / max(10, 2 * len(counts))):
            raise InvalidData(
                f"{marked.max():,} rows have {quoted(every.texts[int(marked.argmax())])} in column "
                f"{quoted(self.cells.name)}, which may be a class or mark a missing label. If it "
                "is a class, list the column in text_columns. To skip them, set missing=impute."
            )

    def read(self, rows: Indices | None, as_text: bool, limits: Limits) -> Labels:
        """The labels of `rows`, which all have one: numbers or booleans if they all read so."""
        cells, (distinct, codes) = self.cells, self.coded.only(rows)
        if len(distinct) > 10 * limits.max_classes:  # fewer could be a few classes' spellings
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
                f"The label {quoted(spellings[code])} at "
                f"{place(int(np.argmax(codes == code)))} {cause}. Correct it; or, if it is a "
                "class, list the column in text_columns."
            )
        return sorted_labels(values, codes, place, limits)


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
