"""LIBSVM text: `label index:value index:value …` on each line."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from separatrix.core.columns import Encoding
from separatrix.core.dataset import Dataset, check_points
from separatrix.errors import InvalidData, MalformedBody
from separatrix.limits import Limits
from separatrix.native.arrays import Bytes, Indices, Matrix, Vector
from separatrix.native.threads import cores
from separatrix.readers.labels import Labels
from separatrix.readers.options import ReadingOptions
from separatrix.readers.request import QueryContext, QueryRows
from separatrix.readers.scanning import scatter, split_libsvm
from separatrix.readers.tables.categories import LabelCells, read_label_cells
from separatrix.readers.tables.features import usable_rows
from separatrix.readers.tables.pieces import RowBlock, parse
from separatrix.readers.tables.series import matching
from separatrix.readers.tables.table import Cells
from separatrix.readers.text import line_at, line_pieces
from separatrix.wording import counted, quoted

_PIECE = 2**20
_TOKEN = re.compile(rb"\S{1,100}")


@dataclass(frozen=True, eq=False)
class _Lines:
    """Some consecutive rows, as one entry for each index:value pair."""

    count: int
    labels: pl.Series
    """Null for a row that has none."""
    rows: Indices
    indices: Indices
    values: Vector


def read_libsvm_training(text: bytes, options: ReadingOptions, limits: Limits) -> Dataset:
    parts = _parse(text, limits)
    lowest, highest = _index_range(parts)
    if highest < 0:
        raise InvalidData(
            "The LIBSVM text has no index:value pairs. Send lines like '1 1:0.5 3:2'."
        )
    base = min(lowest, 1) if options.index_base is None else options.index_base
    limits.check("max_features", highest + 1 - base, f"features (its last index is {highest})")
    points = _dense(parts, base, highest + 1 - base, limits)
    labels, rows = _labels(parts, False, limits)
    kept = points if rows is None else points[rows]
    encoding = Encoding(
        format="libsvm",
        rows=len(points),
        rows_without_label=len(points) - len(kept),
        index_base=base,
    )
    return Dataset(kept, *labels, sent_rows=rows, encoding=encoding)


def read_libsvm_query(text: bytes, query: QueryContext) -> QueryRows:
    parts = _parse(text, query.limits)
    encoding, features = query.model.encoding, query.model.n_features
    bases = (query.options.index_base, encoding.index_base if encoding else None, 1)
    base = next(base for base in bases if base is not None)
    points = _dense(parts, base, features, query.limits)
    if beyond := sum(int((part.indices >= features + base).sum()) for part in parts):
        query.warn(
            f"Ignored {counted(beyond, 'value')} at indices past the model's last, "
            f"{features + base - 1}."
        )
    if not query.labelled:
        return QueryRows(points)
    labels, rows = _labels(parts, isinstance(query.model.classes[0], str), query.limits)
    if rows is None:
        return QueryRows(points, labels)
    query.warn(f"Skipped {counted(len(points) - len(rows), 'row')} without a label.")
    return QueryRows(points[rows], labels, rows)


def _parse(text: bytes, limits: Limits) -> list[_Lines]:
    parts: list[_Lines] = []
    pieces = line_pieces(text, 0, _PIECE)
    for at in range(0, len(pieces), 16):  # so that too many rows are refused early
        parts += cores.map(partial(_parse_piece, text, limits), pieces[at : at + 16])
        limits.check("max_rows", sum(part.count for part in parts), "or more rows")
    if not any(part.count for part in parts):
        raise InvalidData("The LIBSVM text is empty. Send lines like '1 1:0.5 3:2'.")
    return parts


def _parse_piece(text: bytes, limits: Limits, piece: slice) -> _Lines:
    source = np.frombuffer(text, np.uint8)[piece]
    if len(source) > 2 * _PIECE:  # one very long line
        limits.check("max_features", text.count(b":", piece.start + _PIECE, piece.stop), "features")
    labels, values = np.empty((2, len(source) + 1), np.uint8)
    indices, rows = np.empty((2, len(source) // 3 + 1), np.int64)
    count, pairs, label_size, value_size, fault = split_libsvm(
        source, labels, values, indices, rows
    )
    if fault >= 0:
        raise _not_a_pair(text, piece.start + fault)
    try:
        numbers = _column(values[:value_size], pairs, numeric=True).to_numpy()
    except pl.exceptions.ComputeError:
        raise _not_a_pair(text, _first_bad_value(text, piece)) from None
    texts = _column(labels[:label_size], count, numeric=False)
    return _Lines(count, texts, rows[:pairs].copy(), indices[:pairs].copy(), numbers)


def _column(tokens: Bytes, count: int, numeric: bool) -> pl.Series:
    if not count:
        return pl.Series("0", dtype=pl.Float64 if numeric else pl.String)
    return parse([RowBlock(tokens.data, count)], [numeric])[0]


def _first_bad_value(text: bytes, piece: slice) -> int:
    number = rb"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|nan|inf(?:inity)?)(?![^\s#])"
    comment_or_fault = re.compile(rb"#[^\r\n]*|(?<!\S)(\d++:)(?!%b)" % number, re.IGNORECASE)
    found = comment_or_fault.finditer(text, piece.start, piece.stop)
    return next((match.start() for match in found if match[1]), piece.start)


def _not_a_pair(text: bytes, offset: int) -> MalformedBody:
    token = _TOKEN.search(text, offset)
    shown = quoted(token[0].decode(errors="ignore") if token else "")
    return MalformedBody(
        f"{shown} on line {line_at(text, offset):,} is not index:value, a whole number and a "
        "number such as 3:0.5. Correct it; or, if this is a table, send it as text/csv."
    )


def _index_range(parts: list[_Lines]) -> tuple[int, int]:
    lowest = min(int(part.indices.min(initial=1)) for part in parts)
    return lowest, max(int(part.indices.max(initial=-1)) for part in parts)


def _dense(parts: list[_Lines], base: int, features: int, limits: Limits) -> Matrix:
    starts = np.cumsum([0, *(part.count for part in parts)]).tolist()
    limits.check_shape(starts[-1], features)
    points = np.zeros((starts[-1], features))

    def write(at: int) -> None:
        part = parts[at]

        def place(pair: int, _: int = 0) -> str:
            return f"row {starts[at] + part.rows[pair]}, index {part.indices[pair]}"

        if part.indices.min(initial=base) < base:
            raise InvalidData(
                f"There is a value at {place(int(part.indices.argmin()))}, but indices count from "
                "1 here. Number them as in training, or set index_base=0."
            )
        check_points(part.values.reshape(-1, 1), place)
        repeat = scatter(part.rows, part.indices - base, part.values, points[starts[at] :])
        if repeat >= 0:
            raise InvalidData(f"There are two values at {place(repeat)}. Give each index once.")

    cores.map(write, range(len(parts)))
    return points


def _labels(parts: list[_Lines], as_text: bool, limits: Limits) -> tuple[Labels, Indices | None]:
    cells = Cells("label", 0, lambda: pl.concat([part.labels for part in parts]), "row {}".format)
    label = LabelCells.of(cells)
    if matching(label.coded.texts, ",").any():  # it would pass for a decimal comma
        raise cells.refusal(matching(cells.strings, ","), "lists several labels. Give a row one.")
    rows, _ = usable_rows(len(cells.strings), label, {}, "impute")
    return read_label_cells(label, rows, as_text, limits), rows
