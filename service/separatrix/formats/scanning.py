"""Compiled passes over text. They find its structure, and leave numbers to exact parsers.

They are together here so that they are compiled at start-up, while the table readers that call
some of them are loaded on first use.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from separatrix.learning.arrays import Bytes, Indices, IndicesOut, Layout, MatrixOut, Vector
from separatrix.learning.compiled import compiled, inlined

BytesOut = Annotated[NDArray[np.uint8], Layout("uint8", 1, written=True)]

TAB, NEWLINE, RETURN, SPACE, QUOTE, HASH, COMMA, ZERO, COLON, BACKSLASH = b'\t\n\r "#,0:\\'
OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT = b"[]{}"
LETTER_Q = ord("q")
HUGE_INDEX = 10**17


@inlined
def _ends_line(byte: int) -> bool:
    return (byte == NEWLINE) | (byte == RETURN)


@inlined
def _is_padding(byte: int, delimiter: int) -> bool:
    return byte == SPACE or (byte == TAB and delimiter != TAB)


@inlined
def _ends_cell(byte: int, delimiter: int) -> bool:
    return byte == delimiter or _ends_line(byte) or (delimiter == SPACE and byte == TAB)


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
def count_lines(text: Bytes) -> tuple[int, int]:
    """The number of lines that aren't empty, and the number of double quotes."""
    lines = int(len(text) > 0 and not _ends_line(text[0]))
    quotes = int(len(text) > 0 and text[0] == QUOTE)
    before, rest = text[:-1], text[1:]
    for at in range(len(rest)):
        lines += _ends_line(before[at]) & (not _ends_line(rest[at]))
        quotes += rest[at] == QUOTE
    return lines, quotes


@compiled
def strip_padding(text: Bytes, delimiter: int, out: BytesOut) -> tuple[int, int]:
    """Copy a table without the blanks before its cells; a run of blanks is one space delimiter.

    Returns the length written, and the offset of a quote that doesn't enclose a whole cell, or -1.
    """
    size = at = 0
    line_start = True
    while at < len(text):
        while at < len(text) and _is_padding(text[at], delimiter):
            at += 1
        if delimiter == SPACE and not line_start and at < len(text) and not _ends_line(text[at]):
            out[size] = SPACE
            size += 1
        start = at
        if at < len(text) and text[at] == QUOTE:
            while at < len(text) and text[at] == QUOTE:  # a doubled quote opens again
                at += 1
                while at < len(text) and text[at] != QUOTE:
                    at += 1
                at += 1
            while at < len(text) and delimiter != SPACE and _is_padding(text[at], delimiter):
                at += 1
            if at > len(text) or (at < len(text) and not _ends_cell(text[at], delimiter)):
                return size, start
        while at < len(text) and not _ends_cell(text[at], delimiter):
            at += 1
        line_start = at < len(text) and _ends_line(text[at])
        at += at < len(text) and (line_start or delimiter != SPACE)
        for source in range(start, at):
            out[size] = text[source]
            size += 1
    return size, -1


@compiled
def split_libsvm(
    text: Bytes, tokens: BytesOut, ends: IndicesOut, indices: IndicesOut, rows: IndicesOut
) -> tuple[int, int, int]:
    """Copy each label and value into `tokens`, with its end in `ends[1:]`, its row in `rows`, and
    its index in `indices` (-1 for a label). Comments and query IDs are passed over.

    Returns the numbers of tokens and of rows, and the offset of the first fault, or -1.
    """
    count = size = row = at = 0
    in_row = False
    ends[0] = 0
    while at < len(text):
        if text[at] == HASH:
            while at < len(text) and not _ends_line(text[at]):
                at += 1
        elif _ends_cell(text[at], SPACE):
            if in_row and _ends_line(text[at]):
                row, in_row = row + 1, False
            at += 1
        else:
            start = at
            index = 0
            while at < len(text) and ZERO <= text[at] < COLON:
                index = min(index * 10 + text[at] - ZERO, HUGE_INDEX)
                at += 1
            is_pair = start < at < len(text) and text[at] == COLON
            at = at + 1 if is_pair else start
            written = size
            while at < len(text) and text[at] != HASH and not _ends_cell(text[at], SPACE):
                tokens[size] = text[at]
                size += 1
                at += 1
            if not is_pair and in_row:
                if at - start < 5 or text[start] != LETTER_Q or text[start + 3] != COLON:
                    return count, row, start
                size = written
            else:
                ends[count + 1], indices[count], rows[count] = size, index if is_pair else -1, row
                count += 1
                in_row = True
    return count, row + in_row, -1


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
