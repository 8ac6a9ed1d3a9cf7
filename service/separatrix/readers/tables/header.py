"""Where a table's data starts: below any titles, and below the header if there is one."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from separatrix.errors import InvalidData, MalformedBody
from separatrix.readers.tables.dialect import Row, usual_width
from separatrix.readers.tables.spelling import LABEL_NAMES, MISSING_NUMBER, folded, is_value
from separatrix.readers.text import line_at
from separatrix.wording import counted, quoted

_JUDGED_ROWS = 12
_LINE_START = re.compile(rb"[^\r\n]")
_is_printed_float = re.compile(r"-?[0-9]+[.](0|[0-9]{7,})").fullmatch
_is_decimal = re.compile(r"-?[0-9]+([.][0-9]+)?").fullmatch


class Layout(NamedTuple):
    headings: list[str]
    """One for each column; all empty without a header."""
    header: bool
    title_lines: int
    start: int
    """The offset of the data in the text."""


def find_layout(text: bytes, rows: list[Row], header: bool | None, names: Sequence[str]) -> Layout:
    """`header` is the user's word, if any, and `names` are columns that are expected."""
    sample = _Sample(text, rows, names)
    first = next((at for at in range(len(rows)) if not sample.is_title(at)), 0)
    if header is None:
        header = sample.is_header(first)
    titles = line_at(text, rows[first].start) - 1 if first else 0
    if header:
        if not any(sample.numeric):  # among numbers it is refused as a stray word
            _refuse_repeat(text, rows[first])
        return Layout(sample.headings(first), True, titles, _next_line(text, rows[first].stop))
    for row in rows[:first]:
        if not _is_remark(row.cells):
            raise ragged(line_at(text, row.start), len(row.cells), sample.width)
    start = rows[first].start if first else _next_line(text, 0)
    return Layout([""] * sample.width, False, titles, start)


def _next_line(text: bytes, offset: int) -> int:
    """It may be a row of empty cells, which the sample leaves out and a query must be told of."""
    found = _LINE_START.search(text, offset)
    return found.start() if found else len(text)


def ragged(line: int, cells: int, width: int) -> MalformedBody:
    return MalformedBody(
        f"Line {line:,} has {counted(cells, 'cell')}, and the table has "
        f"{counted(width, 'column')}. Give every row the same number of cells, and put quotes "
        "around a cell that holds the delimiter. If the delimiter was misjudged, set delimiter."
    )


def _refuse_repeat(text: bytes, header: Row) -> None:
    line = re.escape(text[header.start : header.stop])
    repeat = re.compile(rb"\n%b(?![^\r\n])" % line).search(text, header.stop)
    if repeat and len(header.cells) > 1:
        raise InvalidData(
            f"Line {line_at(text, repeat.end()):,} repeats the header, as when files are joined. "
            "Remove it; or, if both lines are data, set header=false."
        )


class _Sample:
    """The first rows, and what the later ones among them say about each column."""

    def __init__(self, text: bytes, rows: list[Row], names: Sequence[str]) -> None:
        self.text, self.rows = text, rows
        self.width = usual_width(rows)
        self.expected = list(map(folded, names))
        self.names = {name for name in (*self.expected, *LABEL_NAMES) if not is_value(name)}
        regular = [row.cells for row in rows if len(row.cells) == self.width]
        later = list(zip(*regular[len(regular) // 2 :][-_JUDGED_ROWS:], strict=True))
        self.numeric = [_mostly_values(column) for column in later]
        self.used = sum(map(any, later))

    def is_title(self, at: int) -> bool:
        cells = self.rows[at].cells
        if len(cells) == self.width and self._values(cells) and not self._words(cells):
            return False
        if not self._spans_table(cells):
            return True
        if at + 1 == len(self.rows) or self._has_names(at):
            return False
        if len(cells) != self.width and self._values(cells):
            return True
        below = self.rows[at + 1].cells
        if not self._spans_table(below) or self._values(below) or not self._words(below):
            return False
        # Of two rows of words, the first is the header unless the second is the better one.
        return self._has_names(at + 1) or len(cells) < len(below) or not all(cells[1:])

    def is_header(self, at: int) -> bool:
        cells = self.rows[at].cells
        if self._has_names(at) or self._counts_columns(at):
            return True
        words, values = self._words(cells), self._values(cells)
        if words and values:
            raise InvalidData(
                f"Line {line_at(self.text, self.rows[at].start):,} has {quoted(words[0])} above a "
                "column of numbers, and numbers too. If it is row 0 of the data, correct that "
                "cell; if it is the header, set header=true."
            )
        if values and (lone := self._lone_word(at)):
            raise InvalidData(
                f"Line {line_at(self.text, self.rows[at].start):,} may be a header that names "
                f"columns by rising numbers, since {quoted(lone)} is in no other row. Set "
                "header=true or header=false."
            )
        if any(self.numeric):
            return bool(words)
        recurring = sum(self._recurs(at, column) for column in range(len(cells)))
        return not self.expected and len(self.rows) > at + 1 and 2 * recurring < len(cells)

    def headings(self, at: int) -> list[str]:
        first, *rest = self.rows[at].cells
        # numpy.savetxt writes its header as a comment.
        cells = (
            rest if first == "#" and len(rest) == self.width else [first.removeprefix("# "), *rest]
        )
        below = [row.cells for row in self.rows[at + 1 :]]
        if len(cells) >= self.width and not any(cells[self.width :]):
            return cells[: self.width]
        if len(cells) == self.width - 1 and not any(row[-1] for row in below):
            return [*cells, ""]
        if len(cells) == self.width - 1 and _are_row_names([row[0] for row in below]):
            return ["", *cells]  # as R's write.table leaves it
        raise ragged(line_at(self.text, self.rows[at].start), len(cells), self.width)

    def _spans_table(self, cells: list[str]) -> bool:
        filled = sum(map(bool, cells)) + (not cells[0])
        fits = len(cells) >= self.width - 1 and sum(map(bool, cells)) <= self.width + 1
        return fits and 2 * filled > self.used

    def _words(self, cells: list[str]) -> list[str]:
        return [cell for cell in self._over_numbers(cells) if not is_value(cell)]

    def _values(self, cells: list[str]) -> list[str]:
        return [cell for cell in self._over_numbers(cells) if is_value(cell)]

    def _over_numbers(self, cells: list[str]) -> list[str]:
        pairs = zip(cells, self.numeric, strict=False)
        return [cell for cell, numeric in pairs if numeric and cell not in MISSING_NUMBER]

    def _has_names(self, at: int) -> bool:
        cells = list(map(folded, self.rows[at].cells))
        if self.expected and cells[: len(self.expected)] == self.expected:
            return at + 1 < len(self.rows) or not all(map(is_value, cells))
        own = self.rows[at].cells
        words, others = self._words(own), [r.cells for r in self.rows[at + 1 :] if r.cells != own]
        return any(
            cell in self.names
            and not any(row[column : column + 1] == [own[column]] for row in others)
            # A letter is as likely a category as a name.
            and (len(cell) > 1 or own[column] in words)
            for column, cell in enumerate(cells)
        )

    def _recurs(self, at: int, column: int) -> bool:
        cell = self.rows[at].cells[column : column + 1]
        return any(row.cells[column : column + 1] == cell for row in self.rows[at + 1 :])

    def _lone_word(self, at: int) -> str | None:
        """Years or wavelengths may head the features, and then only the label has a name."""
        cells, below = self.rows[at].cells, self.rows[at + 1 :]
        numbers = [float(cell) for cell in self._values(cells) if _is_decimal(cell)]
        if self.expected or len(numbers) < 2 or numbers != sorted(set(numbers)):
            return None
        for column, cell in enumerate(cells):
            others = Counter(row.cells[column] for row in below if len(row.cells) > column)
            are_classes = len(others) > 1 and 2 * len(others) <= others.total()
            is_word = cell not in MISSING_NUMBER and not is_value(cell)
            if are_classes and is_word and self.text.find(cell.encode(), below[0].start) < 0:
                return cell
        return None

    def _counts_columns(self, at: int) -> bool:
        """pandas heads unnamed columns 0, 1, 2 and so on, which could also be a point."""
        cells = self.rows[at].cells
        numbers = cells if cells[0] else cells[1:]
        if len(cells) < 2 or numbers != list(map(str, range(len(numbers)))):
            return False
        below = [row.cells for row in self.rows[at + 1 :]]
        leading = [cell for row in below for cell in row[:2]]
        if all("." in cell for cell in leading) and any(map(_is_printed_float, leading)):
            return True  # the program that wrote these would have written 0.0 and 1.0
        if len(cells) < 3:
            return False
        whole = all(cell.lstrip("-").isdigit() for row in below for cell in row)
        odd_label = len(below) >= 4 and not self._recurs(at, len(cells) - 1)
        if not cells[0] or (not whole and (odd_label or len(cells) > 3)):
            return True
        if odd_label or (below and len(cells) > 4):
            raise InvalidData(
                "The first row counts 0, 1, 2 and so on, so it may be a header or a point. Set "
                "header=true or header=false."
            )
        return False


def _mostly_values(column: Sequence[str]) -> bool:
    known = [cell for cell in column if cell not in MISSING_NUMBER]
    return 2 * sum(bool(is_value(cell)) for cell in known) >= len(known) > 0


def _is_remark(cells: list[str]) -> bool:
    return cells[0].startswith(("#", "%")) or (not any(map(is_value, cells)) and not any(cells[1:]))


def _are_row_names(cells: list[str]) -> bool:
    numbers = [cell for cell in cells if is_value(cell)]
    return len(set(cells)) == len(cells) and all(map(str.isdigit, numbers))
