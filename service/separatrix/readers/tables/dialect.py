"""Which delimiter a table uses: the one under which its first rows are the most regular."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from separatrix.core.columns import Delimiter
from separatrix.readers.tables.spelling import is_value

DELIMITERS: tuple[Delimiter, ...] = ("\t", ";", ",", "|", " ")
"""A tie goes to the earlier one, which is the less likely to be part of a cell."""

_SAMPLE_ROWS = 100
_SAMPLE_BYTES = 2**20
_LINE = re.compile(rb"[^\r\n]+")


class Row(NamedTuple):
    cells: list[str]
    start: int
    stop: int
    """Offsets in the text."""


def split_rows(text: bytes, delimiter: Delimiter, start: int, stop: int) -> Iterator[Row]:
    """The rows that aren't blank. Slow: it is for samples, and for finding a row's line."""
    offsets: list[int] = []

    def lines() -> Iterator[str]:
        for line in _LINE.finditer(text, start, stop):
            offsets.extend(line.span())
            content = line[0].decode(errors="ignore")
            yield content.replace("\t", " ").strip() if delimiter == " " else content
        offsets.clear()  # a row still open here has a quote that is never closed

    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            stripped = [_unquoted(cell.strip()) for cell in cells]
            if offsets and any(stripped):
                yield Row(stripped, offsets[0], offsets[-1])
            offsets.clear()
    except csv.Error:  # a huge cell, which the real parser will judge
        return


def sample_rows(text: bytes, delimiter: Delimiter) -> list[Row]:
    rows = list(islice(split_rows(text, delimiter, 0, _SAMPLE_BYTES), _SAMPLE_ROWS))
    cut_short = len(rows) > 1 and rows[-1].stop == _SAMPLE_BYTES < len(text)
    return rows[:-1] if cut_short else rows


def usual_width(rows: list[Row]) -> int:
    """Judged on the later rows, since titles come first."""
    widths = Counter(len(row.cells) for row in reversed(rows[(len(rows) - 1) // 2 :]))
    return widths.most_common(1)[0][0]


def find_delimiter(text: bytes) -> Delimiter:
    present = [mark for mark in DELIMITERS if text.find(mark.encode(), 0, _SAMPLE_BYTES) >= 0]
    if "\t" in present and " " not in present:
        present.append(" ")  # columns lined up by runs of tabs
    if len(present) < 2:
        return present[0] if present else ","
    return max(present, key=lambda mark: _regularity(sample_rows(text, mark), mark))


def _regularity(rows: list[Row], delimiter: Delimiter) -> float:
    """The share of rows of the usual width, plus the share of cells with no other delimiter."""
    if not rows:
        return 0
    width = usual_width(rows)
    regular = [row.cells for row in rows if len(row.cells) == width]
    if width == 1:
        return 0.1 if delimiter == " " else 0.2
    if delimiter == " " and not any(map(is_value, regular[-1])):
        return 0  # words with spaces between them
    others = re.compile("[" + "\t;,|".replace(delimiter, "") + "]").search
    cells = [cell for row in regular[-10:] for cell in row[:100]]
    whole = sum(bool(is_value(cell)) or not (others(cell) or _are_values(cell)) for cell in cells)
    return len(regular) / len(rows) + whole / len(cells)


def _are_values(cell: str) -> bool:
    """As when `1,5 2,5` is cut at its decimal commas."""
    return " " in cell and all(map(is_value, cell.split()))


def _unquoted(cell: str) -> str:
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == "'" else cell
