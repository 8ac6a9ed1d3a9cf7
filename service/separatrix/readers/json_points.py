"""The JSON lists `points`, `labels` and `sample_weights`."""

import math
import re
from typing import Any

import numpy as np

from separatrix.core.dataset import Label, check_points
from separatrix.errors import InvalidData
from separatrix.limits import Limits
from separatrix.native.arrays import Matrix, Vector
from separatrix.native.threads import cores
from separatrix.readers.json_scanning import parse_numbers
from separatrix.readers.json_text import ItemRun, JsonList
from separatrix.readers.labels import Labels, sorted_labels
from separatrix.readers.media import PIECE, Content
from separatrix.wording import counted, kind_of

_POINTS_OPEN = re.compile(rb'[ \t\r\n]*\{[ \t\r\n]*"points"[ \t\r\n]*:')
_POINTS_CLOSE = re.compile(rb"[ \t\r\n]*\}[ \t\r\n]*")
_LABEL_TYPES: list[set[type]] = [{str}, {bool}, {int, float}]


def plain_points(content: Content, limits: Limits) -> Matrix | None:
    """The short way through a small `{"points": …}` with nothing wrong in it; otherwise None."""
    opening = _POINTS_OPEN.match(content)
    if not opening or len(content) > 8 * PIECE:
        return None
    numbers = np.empty(len(content) // 2)
    end, count, width = parse_numbers(
        np.frombuffer(content, np.uint8), opening.end(), True, numbers
    )
    if not count or not _POINTS_CLOSE.fullmatch(content, end):
        return None
    limits.reserve_dense(count // width, width)
    return check_points(numbers[:count].reshape(-1, width), _place)


def read_matrix(field: object, limits: Limits) -> Matrix:
    rows = as_list(field, "points", "rows, such as [[1, 2], [3, 4]]")
    width = _first_width(rows.runs[0])
    limits.reserve_dense(len(rows), width)
    points = np.empty((len(rows), width))

    def is_parsed(run: ItemRun) -> bool:
        text, block = np.frombuffer(run.text, np.uint8), points[run.rows].reshape(-1)
        return parse_numbers(text, 0, True, block) == (len(text), len(block), width)

    for run, is_done in zip(rows.runs, cores.map(is_parsed, rows.runs), strict=True):
        if not is_done:
            items = enumerate(run.items(), run.rows.start)
            points[run.rows] = [_row(item, row, width) for row, item in items]
    return check_points(points, _place)


def read_labels(field: object, rows: int, limits: Limits) -> Labels:
    labels = as_list(field, "labels", "labels, one for each row of points")
    if len(labels) != rows:
        raise InvalidData(
            f"There are {counted(rows, 'row')} in points and {counted(len(labels), 'label')} in "
            "labels. The lengths must match: send one label for each row."
        )
    codes = np.empty(rows, np.int64)
    seen: dict[Label, int] = {}
    for run in labels.runs:
        items = run.items()
        _check_types(items, next(iter(seen), items[0]), run.rows.start)
        for label in dict.fromkeys(items):
            seen.setdefault(label, len(seen))
        codes[run.rows] = np.fromiter(map(seen.__getitem__, items), np.int64, len(items))
        if len(seen) > limits.max_classes:  # these rows are enough to refuse
            codes = codes[: run.rows.stop]
            break
    return sorted_labels(list(seen), codes, "labels[{}]".format, limits)


def read_weights(field: object) -> Vector:
    if isinstance(field, list):  # from the query
        return np.array(_numbers(field, "sample_weights", 0), np.float64)
    runs = as_list(field, "sample_weights", "numbers, one for each row").runs
    return np.concatenate([_numbers(run.items(), "sample_weights", run.rows.start) for run in runs])


def as_list(field: object, name: str, holding: str) -> JsonList:
    if isinstance(field, JsonList) and len(field):
        return field
    found = "empty" if isinstance(field, JsonList) else kind_of(field)
    raise InvalidData(
        f"{name} is {'missing' if field is None else found}. Send a list of {holding}."
    )


def _place(row: int, feature: int) -> str:
    return f"points[{row}][{feature}]"


def _first_width(run: ItemRun) -> int:
    """Counted in the text, so that a row of millions is refused before it is parsed."""
    end = run.document.find(b"]", run.start, run.stop)
    return run.document.count(b",", run.start + 1, max(end, 0)) + 1


def _row(item: object, row: int, width: int) -> list[float]:
    if not isinstance(item, list):
        raise InvalidData(
            f"points[{row}] is {kind_of(item)}, and each row must be a list of numbers. Send one "
            "point as [[1, 2]], points of one feature as [[1], [2]], and objects as 'records'."
        )
    if not item:
        raise InvalidData(f"points[{row}] is empty. Each row needs at least one number.")
    numbers = _numbers(item, f"points[{row}]", 0)
    if len(item) != width:
        raise InvalidData(
            f"points[{row}] has {counted(len(item), 'number')}, but points[0] has {width:,}. "
            "Rows can't be ragged: give them all the same length."
        )
    return numbers


def _numbers(items: list[Any], name: str, start: int) -> list[float]:
    if set(map(type, items)) == {float}:
        return items
    for at, item in enumerate(items, start):
        if type(item) not in (int, float):
            found = "a nested list" if isinstance(item, list) else kind_of(item)
            raise InvalidData(f"{name}[{at}] is {found}. Send a number there.")
    return [math.inf if abs(item) > 10**308 else float(item) for item in items]


def _check_types(items: list[Any], first: object, start: int) -> None:
    allowed = next((types for types in _LABEL_TYPES if type(first) in types), set())
    if set(map(type, items)) <= allowed:
        return
    row, odd = next(pair for pair in enumerate(items, start) if type(pair[1]) not in allowed)
    if isinstance(odd, Label):
        raise InvalidData(
            f"labels[{row}] is {kind_of(odd)}, but labels[0] is {kind_of(first)}. Labels can't be "
            "of mixed types: send all strings, all numbers or all booleans."
        )
    raise InvalidData(f"labels[{row}] is {kind_of(odd)}. Send a string, a number or a boolean.")
