"""Where a table's data starts: below any titles, and below the header if there is one.

The later rows of the sample show what data looks like: which columns are filled, and which hold
numbers. Each early row is judged against that.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, compress, pairwise, takewhile
from typing import NamedTuple

from separatrix.errors import InvalidData
from separatrix.readers.blocks import ragged
from separatrix.readers.tables.dialect import Row, usual_width
from separatrix.readers.tables.spelling import LABEL_NAMES, MISSING_NUMBER, folded, is_value
from separatrix.readers.text import line_at
from separatrix.wording import quoted

_JUDGED_ROWS = 12
_is_printed_float = re.compile(r"-?[0-9]+[.](0|[0-9]{7,})").fullmatch
_is_decimal = re.compile(r"[0-9]+([.][0-9]+)?").fullmatch


class Layout(NamedTuple):
    headings: list[str]
    """One for each column; all empty without a header."""
    header: bool
    title_lines: int
    start: int
    """The offset of the data in the text."""


class _Sample:
    def __init__(self, text: bytes, rows: list[Row], names: Sequence[str]) -> None:
        self.text, self.rows, self.expected = text, rows, list(map(folded, names))
        self.width = usual_width(rows)
        regular = [row.cells for row in rows if len(row.cells) == self.width]
        later = list(zip(*regular[len(regular) // 2 :][-_JUDGED_ROWS:], strict=True))
        self.numeric = [_mostly_values(column) for column in later]
        filled = sum(2 * column.count("") < len(column) for column in later)
        self.filled = max(filled, min(self.width, 2))  # so that a lone cell is a title


class _Line:
    """An early row. Its `words` and `values` are its cells above columns of numbers."""

    def __init__(self, sample: _Sample, at: int) -> None:
        self.sample, self.at = sample, at
        self.cells, self.start, self.stop = sample.rows[at]
        known = [c for c in compress(self.cells, sample.numeric) if c not in MISSING_NUMBER]
        self.words = [cell for cell in known if not is_value(cell)]
        self.values = [cell for cell in known if is_value(cell)]
        self.filled = 1 + sum(map(bool, self.cells[1:]))  # row numbers have no name
        self.number = line_at(sample.text, self.start)

    @cached_property
    def columns(self) -> list[tuple[str, ...]]:
        """Of the rows below."""
        rows = (row.cells for row in self.sample.rows[self.at + 1 :])
        return list(zip(*(row for row in rows if len(row) == self.sample.width), strict=True))

    @property
    def recurring(self) -> int:
        return sum(c in column for c, column in zip(self.cells, self.columns, strict=False) if c)

    @property
    def is_data(self) -> bool:
        fits = len(self.cells) == self.sample.width and not self.words
        return fits and bool(self.values or self.recurring)

    @cached_property
    def has_names(self) -> bool:
        """Whether it holds the name of a label, or of one of the model's columns."""
        names, expected = list(map(folded, self.cells)), self.sample.expected
        if expected and names[: len(expected)] == expected:
            return self.at + 1 < len(self.sample.rows) or not all(map(is_value, names))
        known = {*expected, *LABEL_NAMES}
        others = [row.cells for row in self.sample.rows[self.at + 1 :] if row.cells != self.cells]
        return any(
            (len(name) > 1 or cell in self.words)  # a letter may be a category
            and not (is_value(name) or any(cell in row[at : at + 1] for row in others))
            for at, (name, cell) in enumerate(zip(names, self.cells, strict=True))
            if name in known
        )


def find_layout(text: bytes, rows: list[Row], header: bool | None, names: Sequence[str]) -> Layout:
    """`header` is the user's word, if any, and `names` are the columns that a model expects."""
    sample = _Sample(text, rows, names)
    lines = pairwise(chain((_Line(sample, at) for at in range(len(rows))), [None]))
    top = next((line for line, below in lines if line and not _is_title(line, below)), None)
    top = top or _Line(sample, 0)
    if header is None:
        header = _is_header(top)
    elif header and top.at and top.is_data and top.recurring:
        top = _Line(sample, top.at - 1)  # a header with few names
    if header:
        _refuse_more_headers(top)
        return Layout(_headings(top), True, top.number - 1 if top.at else 0, top.stop)
    # Anything more than a remark may be a damaged row, which is for the parser to refuse.
    first = next((at for at in range(top.at) if not _is_remark(rows[at].cells)), top.at)
    start = rows[first].start if first else 0
    return Layout([""] * sample.width, False, line_at(text, start) - 1, start)


def _is_title(line: _Line, below: _Line | None) -> bool:
    width, cells = line.sample.width, len(line.cells)
    if line.is_data:
        return False
    if cells < width - 1 or line.filled > width + 1 or 2 * line.filled <= line.sample.filled:
        return True
    if width > 1 and below and not below.values and line.cells[0][:1] == below.cells[0][:1] == "#":
        return True  # of several comments, only the last may be the header
    if not below or line.has_names:
        return False
    if cells != width and (line.values or (cells < width and line.cells[0][:2] == "# ")):
        return True
    # Of two rows of words, the first is the header unless the second is the better one.
    is_fuller = bool(below.words) and below.filled > line.filled
    return not below.values and (is_fuller or below.has_names)


def _is_header(line: _Line) -> bool:
    if line.has_names or (line.values and _counts_columns(line)):
        return True
    if line.words and line.values:
        raise _unclear(line, f"has {quoted(line.words[0])} above a column of numbers")
    if line.values and not line.sample.expected and (lone := _lone_cell(line)):
        raise _unclear(line, f"has numbers in order, and {quoted(lone)} is in no other row")
    if any(line.sample.numeric) or line.sample.expected or not line.columns:
        return bool(line.words)
    return 2 * line.recurring < max(sum(map(_repeats, compress(line.columns, line.cells))), 1)


def _counts_columns(line: _Line) -> bool:
    """pandas heads unnamed columns 0, 1, 2 and so on, which could also be a point."""
    cells = line.cells
    numbers = cells if cells[0] else cells[1:]
    if len(cells) < 2 or numbers != list(map(str, range(len(numbers)))) or not line.columns:
        return False
    leading = list(chain(*line.columns[:2]))
    if all("." in cell for cell in leading) and any(map(_is_printed_float, leading)):
        return True  # the program that wrote these would have written 0.0 and 1.0
    odd_label = len(line.columns[-1]) >= 4 and cells[-1] not in line.columns[-1]
    if len(cells) < 3 or not (odd_label or len(cells) > 3 or not cells[0]):
        return False
    whole = cells[0] and all(cell.lstrip("-").isdigit() for cell in chain(*line.columns))
    if whole and (odd_label or len(cells) > 4):
        raise _unclear(line, "counts 0, 1, 2 and so on")
    return not whole


def _lone_cell(line: _Line) -> str | None:
    """Years or wavelengths may head the features. Then the label's name is in no other row."""
    numbers = [float(cell) for cell in line.values if _is_decimal(cell)]
    rising = sorted(set(numbers))
    if len(numbers) < len(line.values) or rising not in (numbers, numbers[::-1]):
        return None
    if (len(numbers) == 1 or numbers != rising) and line.recurring:
        return None
    below = chain(*compress(line.columns, line.sample.numeric))
    sizes = [float(size) for cell in below if _is_decimal(size := cell.lstrip("-"))]
    dwarfs_them = len(sizes) > 3 and min(numbers) > 10 * max(sizes)
    for cell, column in reversed(list(zip(line.cells, line.columns, strict=False))):
        are_classes = len(set(column)) > 1 and _repeats(column) and not is_value(cell)
        if (dwarfs_them or are_classes) and cell not in MISSING_NUMBER:
            word = re.escape(cell.encode())
            if not re.compile(rb"%b(?!\w)(?<!\w%b)" % (word, word)).search(
                line.sample.text, line.stop
            ):
                return cell
    return None


def _unclear(line: _Line, reason: str) -> InvalidData:
    return InvalidData(
        f"Line {line.number:,} {reason}, so it may be data or a header with numbers for names. "
        "Correct it, or set header=true or header=false."
    )


def _headings(line: _Line) -> list[str]:
    width, (first, *rest) = line.sample.width, line.cells
    # numpy.savetxt writes its header as a comment.
    cells = rest if first == "#" and len(rest) == width else [first.removeprefix("# "), *rest]
    if len(cells) >= width and not any(cells[width:]):
        return cells[:width]
    if len(cells) == width - 1 and line.columns:
        names = line.columns[0]
        if not any(line.columns[-1]):
            return [*cells, ""]
        if len(set(names)) == len(names) and all(map(str.isdigit, filter(is_value, names))):
            return ["", *cells]  # row names, as R's write.table leaves them
    raise ragged(line.number, len(cells), width)


def _refuse_more_headers(header: _Line) -> None:
    """Below the header may be rows of units or types, or the header of a second file."""
    sample, text = header.sample, header.sample.text
    if any(sample.numeric):
        lines = (_Line(sample, at) for at in range(header.at + 1, len(sample.rows)))
        odd = list(takewhile(lambda it: not it.values and 2 * it.recurring < it.filled, lines))
        if odd and len(odd[0].words) > 1:
            numbers = " and ".join(str(line.number) for line in odd[:5])
            raise InvalidData(
                f"{f'Lines {numbers} are' if odd[1:] else f'Line {numbers} is'} not data: "
                f"{quoted(odd[0].words[0])} is above a column of numbers. Keep one header, and "
                "remove any rows of units or types."
            )
    elif sample.width > 1:  # among numbers a repeat is refused as a stray word
        copy = re.escape(text[header.start : header.stop].rstrip(b"\r\n"))
        if repeat := re.compile(rb"\n%b(?![^\r\n])" % copy).search(text, header.stop):
            raise InvalidData(
                f"Line {line_at(text, repeat.end()):,} repeats the header, as when files are "
                "joined. Remove it; or, if both lines are data, set header=false."
            )


def _repeats(column: Sequence[str]) -> bool:
    return any(column) and len(set(column)) < 0.8 * len(column)


def _mostly_values(column: Sequence[str]) -> bool:
    known = [cell for cell in column if cell not in MISSING_NUMBER]
    return 2 * sum(bool(is_value(cell)) for cell in known) >= len(known) > 0


def _is_remark(cells: list[str]) -> bool:
    return cells[0].startswith(("#", "%")) or not (is_value(cells[0]) or any(cells[1:]))
