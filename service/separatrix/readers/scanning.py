"""Compiled passes over text. They find its structure, and leave numbers to exact parsers.

They are together here so that they are compiled at start-up, while the table readers that call
some of them are loaded on first use.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from separatrix.native.arrays import Bytes, Indices, IndicesOut, Layout, MatrixOut, Vector
from separatrix.native.compiled import compiled, inlined

BytesOut = Annotated[NDArray[np.uint8], Layout("uint8", 1, written=True)]

TAB, NEWLINE, RETURN, SPACE, QUOTE, HASH, COMMA, ZERO, COLON, BACKSLASH = b'\t\n\r "#,0:\\'
OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT = b"[]{}"
LETTER_Q = ord("q")
HUGE_INDEX = 10**17
_EACH_BYTE = np.uint64(0x0101010101010101)
CELL_END, ROW_END = 0, 0x1E
"""Text is refused if it holds the first, and has the second, a control code, made a space."""


@inlined
def _ends_line(byte: int) -> bool:
    return (byte == NEWLINE) | (byte == RETURN)


@inlined
def _is_padding(byte: int, delimiter: int) -> bool:
    return byte == SPACE or (byte == TAB and delimiter != TAB)


@inlined
def _ends_cell(byte: int, delimiter: int) -> bool:
    return byte == delimiter or _ends_line(byte) or (delimiter == SPACE and byte == TAB)


@inlined
def _count_below(word: np.uint64, bound: int) -> int:
    """How many of a word's eight bytes are under `bound`, which is at most 128."""
    carried = (word & (_EACH_BYTE * np.uint64(127))) + _EACH_BYTE * np.uint64(128 - bound)
    below = (~(carried | word) >> np.uint64(7)) & _EACH_BYTE
    return np.int64((below * _EACH_BYTE) >> np.uint64(56))  # type: ignore[return-value]


@inlined
def _copy_quoted(text: Bytes, at: int, out: BytesOut, size: int) -> tuple[int, int]:
    """Copy the cell whose quote opens `at`. The offset returned is past the end if none closes."""
    at += 1
    while at < len(text):
        if text[at] == QUOTE:
            at += 1
            if at == len(text) or text[at] != QUOTE:
                return at, size
        out[size] = SPACE if text[at] == ROW_END else text[at]
        at, size = at + 1, size + 1
    return at + 1, size


@inlined
def _copy_token(text: Bytes, at: int, out: BytesOut, size: int) -> tuple[int, int]:
    while at < len(text) and text[at] != HASH and not _ends_cell(text[at], SPACE):
        out[size] = SPACE if text[at] == ROW_END else text[at]
        at, size = at + 1, size + 1
    return at, size


@compiled
def mark_json_lists(text: Bytes, piece: int, marks: IndicesOut, commas: IndicesOut) -> int:
    """Find the lists that are values of the outermost object, and where they can be cut.

    `marks` gets the offset of each one's `[`, of a comma between items about every `piece`
    bytes, and of its `]`. `commas` gets the number of commas between items since the last mark.
    Returns the number of marks, stopping early if there is no room for more.
    """
    count = depth = seen = at = 0
    in_list = False
    while at < len(text) and count < len(marks):
        byte = text[np.uint64(at)]
        mark = False
        if byte == QUOTE:
            at += 1
            while at < len(text) and text[at] != QUOTE:
                at += 2 if text[at] == BACKSLASH else 1
        elif byte | 32 == OPEN_OBJECT:  # either bracket
            depth += 1
            if depth == 2 and byte == OPEN_LIST:
                mark = in_list = True
        elif byte | 32 == CLOSE_OBJECT:
            depth -= 1
            if depth == 1 and in_list:
                mark, in_list = True, False
        elif depth == 2 and in_list and byte == COMMA:
            mark = at - marks[count - 1] >= piece
            seen += not mark
        if mark:
            marks[count], commas[count] = at, seen
            count += 1
            seen = 0
        at += 1
    return count


@compiled
def count_plain_rows(text: Bytes, delimiter: int, width: int) -> int:
    """The number of rows, or -1 unless each line is `width` cells with no padding before them."""
    if delimiter == SPACE or len(text) == 0 or text[-1] != NEWLINE:
        return -1
    rows = delimiters = line_start = 0
    words = text[: len(text) // 8 * 8].view(np.uint64)
    for word in range(len(words) + 1):
        if word < len(words) and not _count_below(words[word], SPACE + 1):  # inside a line
            delimiters += _count_below(words[word] ^ (_EACH_BYTE * np.uint64(delimiter)), 1)
            continue
        for at in range(8 * word, min(8 * word + 8, len(text))):
            byte = text[np.uint64(at)]
            delimiters += byte == delimiter
            if byte > SPACE or byte == delimiter:
                continue
            if byte == NEWLINE:
                blank = at - line_start - (text[at - 1] == RETURN) < width
                if blank or delimiters != width - 1:
                    return -1
                rows, delimiters, line_start = rows + 1, 0, at + 1
            elif byte == RETURN:
                if text[at + 1] != NEWLINE:
                    return -1
            elif at == line_start or text[at - 1] == delimiter:
                return -1
    return rows


@compiled
def rewrite_rows(
    text: Bytes, delimiter: int, width: int, enough: int, out: BytesOut
) -> tuple[int, int, int, int, int]:
    """Copy rows until `enough` is read, with CELL_END and ROW_END, and without quotes, padding
    or blank rows. A run of blanks is one space delimiter.

    Returns the bytes read and written, the rows written, the rows of delimiters alone, and
    `width`. At a fault it stops, and gives the row's number of cells, or -1 for a bad quote.
    """
    at = size = rows = blank_rows = 0
    while at < min(len(text), enough):
        row_start, written, cells = at, size, 0
        while True:
            while at < len(text) and _is_padding(text[at], delimiter):
                at += 1
            if delimiter == SPACE and cells and (at == len(text) or _ends_line(text[at])):
                break
            opened = at
            quoted = at < len(text) and text[at] == QUOTE
            if quoted:
                at, size = _copy_quoted(text, at, out, size)
                while at < len(text) and delimiter != SPACE and _is_padding(text[at], delimiter):
                    at += 1
                if at > len(text) or (at < len(text) and not _ends_cell(text[at], delimiter)):
                    return opened, size, rows, blank_rows, -1
            cell_start = size
            while at < len(text) and not _ends_cell(text[at], delimiter):
                out[size] = SPACE if text[at] == ROW_END else text[at]
                at, size = at + 1, size + 1
            while size > cell_start and _is_padding(out[size - 1], delimiter):
                size -= 1
            out[size] = CELL_END
            size, cells = size + 1, cells + 1
            if at == len(text) or _ends_line(text[at]):
                break
            at += 1
        at += 1
        if size - written == cells:
            size, blank_rows = written, blank_rows + (cells > 1 or text[row_start] == QUOTE)
        elif cells != width:
            return row_start, size, rows, blank_rows, cells
        else:
            out[size - 1] = ROW_END
            rows += 1
    return at, size, rows, blank_rows, width


@compiled
def split_libsvm(
    text: Bytes, labels: BytesOut, values: BytesOut, indices: IndicesOut, rows: IndicesOut
) -> tuple[int, int, int, int, int]:
    """Copy each row's label and each pair's value, ended by ROW_END, and note each pair's index
    and row. Comments and query IDs are passed over.

    Returns the numbers of rows and pairs, the bytes of labels and values, and a fault's offset
    or -1.
    """
    row = pairs = label_size = value_size = at = 0
    in_row = False
    while at < len(text):
        start = at
        if text[at] == HASH:
            while at < len(text) and not _ends_line(text[at]):
                at += 1
        elif _ends_cell(text[at], SPACE):
            in_row = in_row and not _ends_line(text[at])
            at += 1
        else:
            index = 0
            while at < len(text) and ZERO <= text[at] < COLON:
                index = min(index * 10 + text[at] - ZERO, HUGE_INDEX)
                at += 1
            is_pair = start < at < len(text) and text[at] == COLON
            if not in_row:
                if not is_pair:
                    at, label_size = _copy_token(text, start, labels, label_size)
                labels[label_size] = ROW_END
                row, label_size = row + 1, label_size + 1
            if is_pair:
                colon = at
                at, value_size = _copy_token(text, colon + 1, values, value_size)
                if at == colon + 1:
                    return row, pairs, label_size, value_size, start
                values[value_size], indices[pairs], rows[pairs] = ROW_END, index, row - 1
                pairs, value_size = pairs + 1, value_size + 1
            elif in_row:
                at, _ = _copy_token(text, start, values, value_size)
                if at - start < 5 or text[start] != LETTER_Q or text[start + 3] != COLON:
                    return row, pairs, label_size, value_size, start
            in_row = True
    return row, pairs, label_size, value_size, -1


@compiled
def scatter(rows: Indices, features: Indices, values: Vector, points: MatrixOut) -> int:
    """Set each (row, feature) that is inside `points`. Returns the first to repeat, or -1."""
    last_row = np.full(points.shape[1], -1)
    for at in range(len(values)):
        if features[at] < points.shape[1]:
            if last_row[features[at]] == rows[at]:
                return at
            last_row[features[at]] = rows[at]
            points[rows[at], features[at]] = values[at]
    return -1
