"""Compiled passes over text. They find its structure, and leave numbers to exact parsers.

They are together here so that they are compiled at start-up, while the table readers that call
some of them are loaded on first use.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from separatrix.learning.arrays import Bytes, IndicesOut, Layout
from separatrix.learning.compiled import compiled

BytesOut = Annotated[NDArray[np.uint8], Layout("uint8", 1, written=True)]

TAB, NEWLINE, RETURN, SPACE, QUOTE, HASH, COMMA, ZERO, COLON, BACKSLASH = b'\t\n\r "#,0:\\'
OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT = b"[]{}"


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
