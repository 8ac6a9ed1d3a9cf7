"""Generated bodies rarely hold rows that agree with each other, so they are refused at the door.

Half of them get such rows here, and then their generated settings and numbers reach the solvers.
"""

import zlib

import schemathesis

POINTS = [[0, 0], [1, 1], [0, 1], [1, 0], [3, 3], [4, 3], [3, 4], [5, 5]]
LABELS = [0, 0, 0, 1, 1, 1, 1, 0]
FILES = {
    "text/csv": "".join(f"{x},{y},{label}\n" for (x, y), label in zip(POINTS, LABELS, strict=True)),
    "text/x-libsvm": "0 1:1\n1 1:2 2:3\n0 2:0.5\n1 1:4 2:1\n",
}


@schemathesis.hook
def map_case(_context, case):
    if zlib.crc32(ascii((case.body, case.query)).encode()) % 2:
        return case
    if case.media_type in FILES:
        case.body = FILES[case.media_type].encode()
    elif isinstance(case.body, dict) and "points" in case.body:
        case.query = {}
        case.body = case.body | {"points": _with_generated_rows(case.body["points"])}
        if "labels" in case.body:
            case.body["labels"] = LABELS
    return case


def _with_generated_rows(generated):
    rows = generated if isinstance(generated, list) else []
    pairs = [row[:2] for row in rows if isinstance(row, list) and len(row) >= 2]
    return (pairs + POINTS)[: len(POINTS)]
