"""Compiled passes over tables and LIBSVM text.

They are together here so that they are compiled at start-up, while the readers that call them
are loaded on first use.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from separatrix.native.arrays import Bytes, Indices, IndicesOut, Layout, MatrixOut
from separatrix.native.compiled import compiled, inlined
from separatrix.native.decimals import parse_number

BytesOut = Annotated[NDArray[np.uint8], Layout("uint8", 1, written=True)]

TAB, NEWLINE, RETURN, SPACE, QUOTE, HASH, ZERO, COLON, LETTER_I, LETTER_Q = b'\t\n\r "#0:iq'
HUGE_INDEX = 10**17
TEXT, NOT_PLAIN = -1, -2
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
def _copy_quoted(
    text: Bytes, at: int, delimiter: int, bare: bool, out: BytesOut, size: int
) -> tuple[int, int]:
    """Copy the cell whose quote opens `at`, and return the offsets after it.

    A quote that isn't closed at its cell's end is text, and then nothing is copied. But if it
    has by then taken in a delimiter or a line end, that is a fault, and the offset is -1.
    """
    opened, written, protects = at, size, False
    at += 1
    while at < len(text):
        byte = text[np.uint64(at)]
        if byte == QUOTE:
            at += 1
            if at == len(text) or text[at] != QUOTE:
                while at < len(text) and delimiter != SPACE and _is_padding(text[at], delimiter):
                    at += 1
                if at == len(text) or _ends_cell(text[at], delimiter):
                    return at, size
                return -1 if protects else opened, written
        elif _ends_cell(byte, delimiter):
            if bare:
                break
            protects = True
        out[np.uint64(size)] = SPACE if byte == ROW_END else byte
        at, size = at + 1, size + 1
    return opened if bare else -1, written


@inlined
def _copy_token(text: Bytes, at: int, out: BytesOut, size: int) -> tuple[int, int]:
    while at < len(text):
        byte = text[np.uint64(at)]
        if byte <= HASH and (byte == HASH or _ends_cell(byte, SPACE)):
            break
        out[np.uint64(size)] = byte
        at, size = at + 1, size + 1
    return at, size


@inlined
def _copy_cell(text: Bytes, start: int, stop: int, out: BytesOut, size: int) -> int:
    for at in range(np.uint64(start), np.uint64(stop)):
        out[np.uint64(size)] = SPACE if text[at] == ROW_END else text[at]
        size += 1
    out[size] = CELL_END
    return size + 1


@inlined
def _is_gap(text: Bytes, start: int, stop: int, gaps: Indices) -> bool:
    packed = 0
    for at in range(start, min(stop, start + 8)):
        packed = packed << 8 | text[at]
    found = False
    for gap in gaps:
        found |= packed == gap
    return found


@inlined
def _is_query_id(text: Bytes, at: int) -> bool:
    return bool(text[at] == LETTER_Q and text[at + 1] == LETTER_I and text[at + 3] == COLON)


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
    text: Bytes, delimiter: int, bare_quotes: bool, width: int, out: BytesOut, spans: IndicesOut
) -> tuple[int, int, int, int, int]:
    """Copy rows with CELL_END and ROW_END, and without quotes, padding or blank rows, until
    `spans` is full of their starts and stops. A run of blanks is one space delimiter. In a table
    of one column, `""` is a row.

    Returns the bytes read and written, the rows written, the rows of delimiters alone, and
    `width`, which may be 0 for any. At a fault it stops, and gives the row's number of cells, or
    -1 for a bad quote.
    """
    at = size = rows = blank_rows = 0
    while at < len(text) and 2 * rows < len(spans):
        row_start, written, cells = at, size, 0
        while True:
            while at < len(text) and _is_padding(text[at], delimiter):
                at += 1
            if delimiter == SPACE and cells and (at == len(text) or _ends_line(text[at])):
                break
            if at < len(text) and text[at] == QUOTE:
                opened = at
                at, size = _copy_quoted(text, at, delimiter, bare_quotes, out, size)
                if at < 0:
                    return opened, written, rows, blank_rows, -1
            cell_start = size
            while at < len(text) and not _ends_cell(text[np.uint64(at)], delimiter):
                byte = text[np.uint64(at)]
                out[np.uint64(size)] = SPACE if byte == ROW_END else byte
                at, size = at + 1, size + 1
            while size > cell_start and _is_padding(out[size - 1], delimiter):
                size -= 1
            out[size] = CELL_END
            size, cells = size + 1, cells + 1
            if at == len(text) or _ends_line(text[at]):
                break
            at += 1
        at += 1 + (at + 1 < len(text) and text[at] == RETURN and text[at + 1] == NEWLINE)
        if size - written == cells and not (width == cells == 1 and text[row_start] == QUOTE):
            size, blank_rows = written, blank_rows + (cells > 1 or text[row_start] == QUOTE)
        elif width and cells != width:
            return row_start, size, rows, blank_rows, cells
        else:
            out[size - 1] = ROW_END
            spans[2 * rows], spans[2 * rows + 1] = row_start, min(at, len(text))
            rows += 1
    return at, size, rows, blank_rows, width


@compiled
def take_numbers(
    text: Bytes,
    marks: Bytes,
    gaps: Indices,
    slots: IndicesOut,
    first_row: int,
    numbers: MatrixOut,
    rest: BytesOut,
) -> int:
    """Parse the columns of numbers in checked rows, and copy the other columns to `rest`.

    `marks` are the cell's end, the row's end and the decimal mark. `slots` has each column's row
    of `numbers`, or TEXT. It is set to NOT_PLAIN at a cell that is neither a number nor one of
    `gaps`, whose bytes are packed into integers. Returns the bytes copied.
    """
    cell_end, row_end, mark = marks[0], marks[1], marks[2]
    at = size = 0
    row = first_row
    while at < len(text):
        written = size
        for column in range(len(slots)):
            start, slot, value = at, slots[column], np.nan
            if slot >= 0:
                value, at = parse_number(text, at, mark, False)
            parsed = at
            while text[np.uint64(at)] != cell_end and text[np.uint64(at)] != row_end:
                at += 1
            stop = at - (row_end == NEWLINE and at > start and text[at - 1] == RETURN)
            if slot == TEXT:
                size = _copy_cell(text, start, stop, rest, size)
            elif slot >= 0 and (
                (parsed == stop and value == value) or _is_gap(text, start, stop, gaps)
            ):
                numbers[np.uint64(slot), np.uint64(row)] = value
            else:
                slots[column] = NOT_PLAIN
            at += 1
        if size > written:
            rest[size - 1] = ROW_END
        row += 1
    return size


@compiled
def split_libsvm(
    text: Bytes, labels: BytesOut, values: BytesOut, indices: IndicesOut, starts: IndicesOut
) -> tuple[int, int, int, int, int]:
    """Copy each row's label and each pair's value to a line of its own, and note each pair's
    index and each row's first pair. Comments and query IDs are passed over.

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
            is_query_id = start + 4 < len(text) and _is_query_id(text, start)
            if not in_row:
                if not (is_pair or is_query_id):
                    at, label_size = _copy_token(text, start, labels, label_size)
                labels[label_size], starts[row] = NEWLINE, pairs
                row, label_size = row + 1, label_size + 1
            if is_pair:
                colon = at
                at, value_size = _copy_token(text, colon + 1, values, value_size)
                if at == colon + 1:
                    return row, pairs, label_size, value_size, start
                values[value_size], indices[pairs] = NEWLINE, index
                pairs, value_size = pairs + 1, value_size + 1
            elif is_query_id:
                at, _ = _copy_token(text, start, values, value_size)
            elif in_row:
                return row, pairs, label_size, value_size, start
            in_row = True
    starts[row] = pairs
    return row, pairs, label_size, value_size, -1
