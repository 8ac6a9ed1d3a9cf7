"""How a table's text is cut into cells: the way under which its first rows are most regular."""

import re
from collections import Counter
from typing import NamedTuple

from separatrix.core.columns import Delimiter
from separatrix.readers.blocks import Dialect, rewrite
from separatrix.readers.scanning import CELL_END
from separatrix.readers.tables.spelling import is_value

_SAMPLE_ROWS = 100
_SAMPLE_BYTES = 2**20


class Row(NamedTuple):
    cells: list[str]
    start: int
    stop: int
    """Offsets in the text."""


# A tie goes to the earlier one, which is the less likely to be part of a cell.
_DIALECTS = (
    *(Dialect("\t", True), Dialect("\t"), Dialect(";"), Dialect(",")),
    *(Dialect("|", True), Dialect("|"), Dialect(" ")),
)


def find_dialect(text: bytes, stated: Delimiter | None) -> tuple[Dialect, list[Row]]:
    """The dialect, and the first rows as it cuts them."""
    opening = text[:_SAMPLE_BYTES]
    marks = stated or [mark for mark in "\t;,| " if mark.encode() in opening] or ","
    marks = [*marks, " "] if not stated and "\t" in marks else marks  # columns lined up by tabs
    samples = [(one, sample_rows(opening, one)) for one in _DIALECTS if one.delimiter in marks]

    def score(sample: tuple[Dialect, list[Row]]) -> float:
        dialect, rows = sample
        hit_bad_quote = 0 < len(rows) < _SAMPLE_ROWS and b'"' in opening[rows[-1].stop :]
        return _regularity(rows, dialect.delimiter) * (0.75 if hit_bad_quote else 1)

    return max(samples, key=score) if len(samples) > 1 else samples[0]


def sample_rows(text: bytes, dialect: Dialect) -> list[Row]:
    """The first rows that aren't blank, whatever their widths."""
    block, spans, stop, _ = rewrite(text, slice(_SAMPLE_BYTES), dialect, _SAMPLE_ROWS)
    lines = block.text.tobytes().decode(errors="ignore").split(block.row_end)
    rows = list(map(Row, map(_cells, lines), *spans.T.tolist()))
    return rows[:-1] if len(rows) > 1 and stop >= _SAMPLE_BYTES else rows  # it may be cut short


def usual_width(rows: list[Row]) -> int:
    """Judged on the later rows, since titles come first."""
    widths = Counter(len(row.cells) for row in reversed(rows[(len(rows) - 1) // 2 :]))
    return widths.most_common(1)[0][0]


def _cells(line: str) -> list[str]:
    cells = line.split(chr(CELL_END))
    if line.isascii() and "'" not in line and " " not in line:
        return cells
    stripped = map(str.strip, cells)
    return [c[1:-1] if len(c) > 1 and c[0] == c[-1] == "'" else c for c in stripped]


def _regularity(rows: list[Row], delimiter: Delimiter) -> float:
    """The share of rows of the usual width, plus the share of cells with no other delimiter."""
    rows = [row for row in rows if not row.cells[0].startswith("#")] or rows  # comments
    width = usual_width(rows) if rows else 0
    if width < 2:
        return width * (0.1 if delimiter == " " else 0.2)
    regular = [row.cells for row in rows if len(row.cells) == width]
    if delimiter == " " and not any(map(is_value, regular[-1])):
        return 0  # words with spaces between them
    has_others = re.compile("[" + "\t;,|".replace(delimiter, "") + "]").search
    cells = [cell for row in regular[-10:] for cell in row[:100]]
    # `1,5 2,5` cut at its decimal commas leaves a cell of two numbers.
    split = [c for c in cells if has_others(c) or (" " in c and all(map(is_value, c.split())))]
    return len(regular) / len(rows) + 1 - sum(not is_value(cell) for cell in split) / len(cells)
