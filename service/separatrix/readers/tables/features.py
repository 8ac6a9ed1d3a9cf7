"""Columns to features: the steps that training and queries share."""

from collections.abc import Mapping, Sequence

import numpy as np

from separatrix.core.columns import FilledColumn, MissingPolicy, TextColumn, width
from separatrix.core.dataset import Label, check_points
from separatrix.core.terms import LONGEST_TEXT
from separatrix.errors import InvalidData, LimitExceeded
from separatrix.limits import Limits
from separatrix.native.arrays import Indices, Mask, Matrix, Vector
from separatrix.native.threads import cores
from separatrix.readers.tables.categories import LabelCells
from separatrix.readers.tables.series import MISSING
from separatrix.readers.tables.table import Cells, refuse_nested
from separatrix.wording import counted, listed

_BLOCK_CELLS = 2**19


def gaps_in(values: Vector | Indices) -> Mask:
    """`values` are a column's numbers, or its category codes."""
    return np.isnan(values) if values.dtype.kind == "f" else values == MISSING


def usable_rows(
    rows: int, label: LabelCells | None, gaps: Mapping[Cells, Mask], missing: MissingPolicy
) -> tuple[Indices | None, int]:
    """The rows to keep (None for all), and how many of the others lack a label."""
    kept = label.coded.codes != MISSING if label else np.ones(rows, bool)
    unlabelled = rows - int(kept.sum())
    if label and unlabelled == rows:
        raise InvalidData(
            f"No row has a label, from {label.cells.place(0)} on. Fill in the labels."
        )
    for cells, gap in gaps.items():
        if missing == "error" and (gap & kept).any():
            raise InvalidData(
                f"The cell at {cells.place(int((gap & kept).argmax()))} is missing. Fill it in, or "
                "set missing=impute."
            )
        if missing == "drop":
            kept &= ~gap
    if not kept.any():
        raise InvalidData("Every row has a missing cell, so none is left. Set missing=impute.")
    return None if kept.all() else np.flatnonzero(kept), unlabelled


def skipped_and_filled(unlabelled: int, dropped: int, filled: Mapping[str, int]) -> list[str]:
    """Warnings of the rows that were skipped, and of the cells `filled` in each named column."""
    skipped = {"without a label": unlabelled, "with a missing cell": dropped}
    warnings = [f"Skipped {counted(rows, 'row')} {why}." for why, rows in skipped.items() if rows]
    if names := [name for name in filled if filled[name]]:
        cells = counted(sum(filled.values()), "missing cell")
        warnings.append(f"Filled in {cells} from the training rows, in {listed(names, 10)}.")
    return warnings


def read_texts(cells: Cells, rows: Indices | None) -> list[str]:
    """A column of free text, where a missing cell is an empty text."""
    sent = cells.strings.to_list()
    texts = [text or "" for text in (sent if rows is None else map(sent.__getitem__, rows))]
    longest = max(texts, key=len)
    if len(longest) > LONGEST_TEXT:
        raise LimitExceeded(
            f"The text at {cells.place(sent.index(longest))} has {len(longest):,} characters, and "
            f"the limit is {LONGEST_TEXT:,}. Shorten it."
        )
    return texts


def read_ids(cells: Cells, rows: Indices | None) -> list[Label | None]:
    """As they were sent: text from a file of text, and numbers where cells have types."""
    refuse_nested([cells])
    ids = (cells.strings if rows is None else cells.strings.gather(rows)).to_list()
    kind = next((kind for kind in (int, float) if cells.json_types == {kind}), str)
    return [cell and kind(cell) for cell in ids]


def check_numbers(cells: Cells, numbers: Vector, gap: Mask) -> None:
    known = np.where(gap, 0, numbers) if gap.any() else numbers
    check_points(known.reshape(-1, 1), lambda row, _: cells.place(row))


def assemble(
    columns: Sequence[FilledColumn], values: Sequence[Vector | Indices], limits: Limits
) -> Matrix:
    """The columns side by side, with their gaps filled in and their categories one-hot."""
    rows, features = len(values[0]), sum(map(width, columns))
    limits.check_shape(rows, features)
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
                block[np.flatnonzero(gaps_in(part)), feature] = column.fill
            feature += width(column)

    cores.map(write, range(0, rows, step))
    return points
