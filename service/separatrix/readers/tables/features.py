"""Columns to features: the steps that training and queries share."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self, TypeVar

import numpy as np
import polars as pl

from separatrix.core.columns import FilledColumn, MissingPolicy, TextColumn, width
from separatrix.core.dataset import Label
from separatrix.core.terms import LONGEST_TEXT
from separatrix.errors import InvalidData, LimitExceeded
from separatrix.limits import Limits
from separatrix.native.arrays import Indices, Mask, Matrix, Vector
from separatrix.native.threads import cores
from separatrix.readers.tables.series import MISSING
from separatrix.readers.tables.table import Cells, refuse_nested
from separatrix.wording import counted, listed

Values = TypeVar("Values", pl.Series, Vector, Indices, Mask)

_BLOCK_CELLS = 2**19


def gaps_in(values: Vector | Indices) -> Mask:
    """`values` are a column's numbers, or its category codes."""
    return np.isnan(values) if values.dtype.kind == "f" else values == MISSING


class KeptRows(NamedTuple):
    """The rows that are left once those without a label, or with a gap, are skipped."""

    indices: Indices | None
    """None for all of them."""
    unlabelled: int
    dropped: int

    @classmethod
    def of(cls, labelled: Mask, gaps: Mapping[Cells, Mask], missing: MissingPolicy) -> Self:
        kept = labelled
        for cells, gap in gaps.items() if missing != "impute" else ():
            if missing == "error" and (gap & kept).any():
                place = cells.place(int((gap & kept).argmax()))
                raise InvalidData(
                    f"The cell at {place} is missing. Fill it in, or set missing=impute."
                )
            kept = kept & ~gap
        count, with_label = int(kept.sum()), int(labelled.sum())
        if not count:
            raise InvalidData("Every row has a missing cell, so none is left. Set missing=impute.")
        indices = None if count == len(kept) else np.flatnonzero(kept)
        return cls(indices, len(kept) - with_label, with_label - count)

    def of_column(self, values: Values) -> Values:
        return values if self.indices is None else values[self.indices]

    def warnings(self, gaps: Mapping[Cells, Mask]) -> list[str]:
        """Tell of the rows that were skipped, and of the gaps in the others."""
        skipped = {"without a label": self.unlabelled, "with a missing cell": self.dropped}
        told = [f"Skipped {counted(rows, 'row')} {why}." for why, rows in skipped.items() if rows]
        filled = {c.name: np.count_nonzero(self.of_column(gap)) for c, gap in gaps.items()}
        if names := [name for name in filled if filled[name]]:
            cells = counted(int(sum(filled.values())), "missing cell")
            told.append(f"Filled in {cells} from the training rows, in {listed(names, 10)}.")
        return told


def read_texts(cells: Cells, kept: KeptRows) -> list[str]:
    """A column of free text, where a missing cell is an empty text."""
    texts = [text or "" for text in kept.of_column(cells.strings).to_list()]
    if len(longest := max(texts, key=len)) > LONGEST_TEXT:
        raise LimitExceeded(
            f"The text at {cells.place(cells.strings.index_of(longest) or 0)} has {len(longest):,} "
            f"characters, and the limit is {LONGEST_TEXT:,}. Shorten it."
        )
    return texts


def read_ids(cells: Cells, kept: KeptRows) -> list[Label | None]:
    """As they were sent: text from a file of text, and numbers where cells have types."""
    refuse_nested([cells])
    kind = next((kind for kind in (int, float) if cells.json_types == {kind}), str)
    return [cell and kind(cell) for cell in kept.of_column(cells.strings).to_list()]


def assemble(
    columns: Sequence[FilledColumn], values: Sequence[Vector | Indices], limits: Limits
) -> Matrix:
    """The columns side by side, with their gaps filled in and their categories one-hot."""
    rows, features = len(values[0]), sum(map(width, columns))
    limits.reserve_dense(rows, features)
    points = np.zeros((rows, features))
    step = max(_BLOCK_CELLS // features, 512)

    def write(start: int) -> None:  # by blocks of rows, which stay in the cache
        block, feature = points[start : start + step], 0
        for column, cells in zip(columns, values, strict=True):
            part = cells[start : start + step]
            if isinstance(column, TextColumn):
                codes = np.where(gaps_in(part), column.categories.index(column.fill), part)
                seen = np.flatnonzero(codes >= 0)
                block[seen, feature + codes[seen].astype(int)] = 1
            else:
                block[:, feature] = part
                np.copyto(block[:, feature], column.fill, where=np.isnan(part))
            feature += width(column)

    cores.map(write, range(0, rows, step))
    return points
