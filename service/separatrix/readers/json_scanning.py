"""Compiled passes over JSON. They give up at a fault, and leave it to a JSON parser to name."""

import numpy as np

from separatrix.native.arrays import Bytes, Indices, IndicesOut, VectorOut
from separatrix.native.compiled import compiled, inlined
from separatrix.native.decimals import byte_at, parse_number, past_bytes_between
from separatrix.readers.scanning import BytesOut

TAB, NEWLINE, RETURN, SPACE, QUOTE, COMMA, POINT, COLON, BACKSLASH = b'\t\n\r ",.:\\'
OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT = b"[]{}"
NULL = tuple(b"null")


@inlined
def _past_string(text: Bytes, at: int) -> int:
    """The offset after the string whose quote opens `at`; past the end if none closes it."""
    at += 1
    while at < len(text) and text[np.uint64(at)] != QUOTE:
        at += 2 if text[np.uint64(at)] == BACKSLASH else 1
    return at + 1


@inlined
def _past_mark(text: Bytes, at: int, mark: int) -> int:
    """The offset after `mark`, if only blanks come before it; otherwise past the end."""
    at = _past_blanks(text, at)
    return at + 1 if at < len(text) and text[np.uint64(at)] == mark else len(text) + 1


@inlined
def _past_blanks(text: Bytes, at: int) -> int:
    while at < len(text):
        byte = text[np.uint64(at)]
        if byte > SPACE or byte not in (SPACE, NEWLINE, TAB, RETURN):
            break
        at += 1
    return at


@inlined
def _past_digits(text: Bytes, at: int) -> int:
    """Skip the byte `at`, and what follows it of a number. None of that is structure."""
    return past_bytes_between(text, at + 1, COMMA + 1, OPEN_LIST - 1)


@inlined
def _past_value(text: Bytes, at: int) -> int:
    """The offset of the comma or bracket that follows a value."""
    depth = 0
    while at < len(text):
        byte = text[np.uint64(at)]
        if COMMA < byte < OPEN_LIST:
            at = _past_digits(text, at)
        elif byte == QUOTE:
            at = _past_string(text, at)
        elif not depth and (byte == COMMA or byte | 32 == CLOSE_OBJECT):
            break
        else:
            depth += (byte | 32 == OPEN_OBJECT) - (byte | 32 == CLOSE_OBJECT)
            at += 1
    return at


@inlined
def _slot(text: Bytes, start: int, stop: int, slots: IndicesOut, keys: IndicesOut) -> int:
    """Where the key `text[start:stop]` is in the hash table `slots`, or where it would go."""
    slot = 0
    for at in range(np.uint64(start), np.uint64(stop)):
        slot = slot * 31 + text[at]
    slot = (slot * 2654435761 >> 8) & (len(slots) - 1)
    while slots[slot] >= 0:
        other, differences = keys[2 * slots[slot]], 0  # which is earlier in the text
        for step in range(np.uint64(stop - start)):
            differences |= text[np.uint64(start) + step] ^ text[np.uint64(other) + step]
        if not differences:
            break
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@inlined
def _write_list(text: Bytes, spans: IndicesOut, out: BytesOut, size: int) -> int:
    """Write the `spans` of `text` as a list, with null for an empty one. Returns its end."""
    for item in range(0, len(spans), 2):
        out[size] = COMMA if item else OPEN_LIST
        size += 1
        for at in range(np.uint64(spans[item]), np.uint64(spans[item + 1])):
            out[np.uint64(size)] = text[at]
            size += 1
        if spans[item] == spans[item + 1]:
            out[size], out[size + 1], out[size + 2], out[size + 3] = NULL
            size += 4
    out[size] = CLOSE_LIST
    return size + 1


@compiled
def parse_numbers(text: Bytes, at: int, is_nested: bool, out: VectorOut) -> tuple[int, int, int]:
    """Parse a list of numbers into `out`, or if `is_nested` a list of such lists of one length.

    Returns the offset after it, the count of numbers and the length of a list; or zeros.
    """
    at = _past_mark(text, at, OPEN_LIST) if is_nested else at
    count = width = 0
    while True:
        at, first = _past_mark(text, at, OPEN_LIST), count
        while True:
            value, at = parse_number(text, _past_blanks(text, at), POINT, True)
            if value != value or count == len(out):
                return 0, 0, 0
            out[np.uint64(count)] = value
            count, at = count + 1, _past_blanks(text, at)
            if byte_at(text, at) != COMMA:
                break
            at += 1
        width = width or count
        at = _past_mark(text, at, CLOSE_LIST)
        if count - first != width:
            return 0, 0, 0
        if not is_nested or _past_mark(text, at, COMMA) > len(text):
            break
        at = _past_mark(text, at, COMMA)
    at = _past_mark(text, at, CLOSE_LIST) if is_nested else at
    return (at, count, width) if at <= len(text) else (0, 0, 0)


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
        if COMMA < byte < OPEN_LIST:
            at = _past_digits(text, at) - 1
        elif byte == QUOTE:
            at = _past_string(text, at) - 1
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
def index_records(text: Bytes, rows: int, keys: IndicesOut, members: IndicesOut) -> tuple[int, int]:
    """Find the members of `rows` objects that have commas between them.

    `keys` gets the start and stop of each different key, and `members` the row, the key's number
    and the value's start and stop. Returns how many each got, or -1 for any other text. It stops
    early when `keys` is full.
    """
    slots = np.full(2 ** int(np.log2(len(keys)) + 1), -1)
    at = width = count = 0
    for row in range(rows):
        at = _past_mark(text, _past_mark(text, at, COMMA) if row else at, OPEN_OBJECT)
        more = _past_mark(text, at, CLOSE_OBJECT) > len(text)
        while more:
            start = _past_mark(text, at, QUOTE) - 1
            stop = _past_string(text, start)
            value = _past_blanks(text, _past_mark(text, stop, COLON))
            at = _past_value(text, value)
            if not value < at < len(text):
                return -1, -1
            slot = _slot(text, start, stop, slots, keys)
            if slots[slot] < 0:
                slots[slot], keys[2 * width], keys[2 * width + 1] = width, start, stop
                width += 1
                if 2 * width == len(keys):
                    return width, count
            members[4 * count], members[4 * count + 1] = row, slots[slot]
            members[4 * count + 2], members[4 * count + 3] = value, at
            count, more = count + 1, text[at] == COMMA
            at += more
        at = _past_mark(text, at, CLOSE_OBJECT)
    return (width, count) if _past_blanks(text, at) == len(text) else (-1, -1)


@compiled
def write_columns(
    text: Bytes, rows: int, keys: IndicesOut, members: IndicesOut, out: BytesOut
) -> Indices:
    """Write what `index_records` found as JSON lists: the keys, and then each key's values.

    Returns where each list ends, or nothing if a record has a key twice.
    """
    width = len(keys) // 2
    ends, spans = np.empty(width + 1, np.int64), np.zeros((width, 2 * rows), np.int64)
    for at in range(0, len(members), 4):
        row, column = members[at], members[at + 1]
        if spans[column, 2 * row]:
            return ends[:0]
        spans[column, 2 * row], spans[column, 2 * row + 1] = members[at + 2], members[at + 3]
    ends[0] = _write_list(text, keys, out, 0)
    for column in range(width):
        ends[column + 1] = _write_list(text, spans[column], out, ends[column])
    return ends
