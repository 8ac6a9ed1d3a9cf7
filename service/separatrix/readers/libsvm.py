"""LIBSVM text: `label index:value index:value …` on each line."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from separatrix.core.columns import Encoding
from separatrix.core.dataset import Dataset, check_points
from separatrix.core.points import Points, SparsePoints, dense, stacked
from separatrix.errors import InvalidData, MalformedBody
from separatrix.limits import Limits
from separatrix.native.arrays import Indices, Mask, Vector
from separatrix.native.threads import cores
from separatrix.readers.blocks import Block, parse_numbers, parse_texts
from separatrix.readers.labels import Labels
from separatrix.readers.options import ReadingOptions
from separatrix.readers.request import QueryContext, QueryRows
from separatrix.readers.scanning import split_libsvm
from separatrix.readers.tables.features import KeptRows
from separatrix.readers.tables.table import Cells
from separatrix.readers.text import line_at, line_pieces
from separatrix.readers.text_labels import LabelCells
from separatrix.wording import counted, quoted

_PIECE = 2**20
_SMALL_WIDTH, _SMALL_CELLS = 1_000, 250_000
_TOKEN = re.compile(rb"\S{1,100}")


@dataclass(frozen=True, eq=False)
class _Lines:
    """Some consecutive rows, with an entry for each index:value pair."""

    labels: pl.Series
    """Empty for a row that has none."""
    starts: Indices
    indices: Indices
    values: Vector


def read_libsvm_training(text: bytes, options: ReadingOptions, limits: Limits) -> Dataset:
    parts = _parse(text, limits)
    highest = max(int(part.indices.max(initial=-1)) for part in parts)
    if highest < 0:
        raise InvalidData(
            "The LIBSVM text has no index:value pairs. Send lines like '1 1:0.5 3:2'."
        )
    base = options.index_base
    if base is None:
        base = min(int(part.indices.min(initial=1)) for part in parts)
    width = highest + 1 - base
    limits.check("max_sparse_features", width, f"features (its last index is {highest})")
    labels, rows = _labels(parts, False, limits)
    points = _points(parts, base, width, limits)
    kept = points if rows is None else points[rows]
    unlabelled = len(points) - len(kept)
    encoding = Encoding(
        format="libsvm", rows=len(points), rows_without_label=unlabelled, index_base=base
    )
    warnings = tuple(KeptRows(rows, unlabelled, 0).warnings({}))
    return Dataset(kept, *labels, sent_rows=rows, encoding=encoding, warnings=warnings)


def read_libsvm_query(text: bytes, query: QueryContext) -> QueryRows:
    parts = _parse(text, query.limits)
    encoding, width = query.model.encoding, query.model.n_features
    bases = (query.options.index_base, encoding.index_base if encoding else None, 1)
    base = next(base for base in bases if base is not None)
    if beyond := sum(int((part.indices >= width + base).sum()) for part in parts):
        query.warn(
            f"Ignored {counted(beyond, 'value')} at indices past the model's last, "
            f"{width + base - 1}."
        )
    if not query.labelled:
        return QueryRows(_points(parts, base, width, query.limits))
    labels, rows = _labels(parts, isinstance(query.model.classes[0], str), query.limits)
    points = _points(parts, base, width, query.limits)
    if rows is None:
        return QueryRows(points, labels)
    query.warn(*KeptRows(rows, len(points) - len(rows), 0).warnings({}))
    return QueryRows(points[rows], labels, rows)


def _parse(text: bytes, limits: Limits) -> list[_Lines]:
    parts: list[_Lines] = []
    pieces = line_pieces(text, 0, _PIECE)
    for at in range(0, len(pieces), 16):  # so that too much is refused early
        parts += cores.map(partial(_parse_piece, text, limits), pieces[at : at + 16])
        limits.check("max_rows", sum(len(part.labels) for part in parts), "or more rows")
        limits.reserve_cells(sum(len(part.values) for part in parts), "entries or more")
    if not any(len(part.labels) for part in parts):
        raise InvalidData("The LIBSVM text is empty. Send lines like '1 1:0.5 3:2'.")
    return parts


def _parse_piece(text: bytes, limits: Limits, piece: slice) -> _Lines:
    source = np.frombuffer(text, np.uint8)[piece]
    if len(source) > 2 * _PIECE:  # one very long line
        most_pairs = text.count(b":", piece.start + _PIECE, piece.stop)
        limits.check("max_sparse_features", most_pairs, "or more features in one row")
    labels, values = np.empty((2, len(source) + 1), np.uint8)
    indices, starts = np.empty((2, len(source) // 2 + 2), np.int64)
    rows, pairs, label_size, value_size, fault = split_libsvm(
        source, labels, values, indices, starts
    )
    if fault >= 0:
        raise _not_a_pair(text, piece.start + fault)
    block = Block(values[:value_size], pairs, row_end="\n")
    [numbers], _ = parse_numbers([block], [True])
    if numbers is None:  # a fault, or else a rare form such as nan
        parsed = parse_texts([block], 1)[0].cast(pl.Float64, strict=False)
        if parsed.null_count():
            raise _not_a_pair(text, _first_bad_value(text, piece))
        numbers = parsed.to_numpy()
    texts = pl.Series(labels[:label_size].tobytes().decode().split("\n")[:-1], dtype=pl.String)
    return _Lines(texts, starts[: rows + 1].copy(), indices[:pairs].copy(), numbers)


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


def _points(parts: list[_Lines], base: int, width: int, limits: Limits) -> Points:
    """Sparse, unless the matrix is small or mostly filled. It uses up `parts`, to save memory."""
    firsts = np.cumsum([0, *(len(part.labels) for part in parts)]).tolist()
    rows, entries = firsts[-1], sum(len(part.values) for part in parts)
    is_small = width <= _SMALL_WIDTH and rows * width <= _SMALL_CELLS
    fits = width <= limits.max_features and rows * width <= limits.max_cells
    is_dense = fits and (is_small or 3 * entries >= rows * width)
    limits.reserve_sparse(rows, width, rows * width if is_dense else entries)
    blocks = cores.map(
        lambda at: _compressed(parts[at], firsts[at], base, width), range(len(parts))
    )
    parts.clear()
    points = stacked(blocks) if len(blocks) > 1 else blocks[0]
    return dense(points) if is_dense else points


def _compressed(part: _Lines, first_row: int, base: int, width: int) -> SparsePoints:
    """With each row's indices in order, and without zeros or what lies past `width`."""
    starts, indices, values = part.starts, part.indices, part.values

    def place(entry: int, _: int = 0) -> str:
        row = first_row + np.searchsorted(starts, entry, "right") - 1
        return f"row {row}, index {indices[entry]}"

    def out_of_order() -> Mask:
        flags = np.zeros(len(indices) + 1, bool)
        np.less_equal(indices[1:], indices[:-1], out=flags[1:-1])
        flags[starts] = False
        return flags

    if indices.min(initial=base) < base:
        raise InvalidData(
            f"There is a value at {place(int(indices.argmin()))}, but indices count from 1 here. "
            "Number them as in training, or set index_base=0."
        )
    check_points(values.reshape(-1, 1), place)
    if out_of_order().any():
        order = np.lexsort((indices, np.repeat(np.arange(len(starts) - 1), np.diff(starts))))
        indices, values = indices[order], values[order]
        if (repeats := out_of_order()).any():
            raise InvalidData(
                f"There are two values at {place(int(repeats.argmax()))}. Give each index once."
            )
    if not (kept := (values != 0) & (indices < width + base)).all():
        starts, indices, values = np.append(0, kept.cumsum())[starts], indices[kept], values[kept]
    return SparsePoints(values, (indices - base).astype(np.uint32), starts.astype(np.uint32), width)


def _labels(parts: list[_Lines], as_text: bool, limits: Limits) -> tuple[Labels, Indices | None]:
    strings = pl.concat([part.labels for part in parts])
    cells = Cells("label", 0, lambda: strings, "row {}".format)
    label = LabelCells(cells)
    if "," in "".join(label.coded.texts.to_list()):  # not a decimal comma
        raise cells.refusal(strings.str.contains(","), "lists several labels. Give a row one.")
    rows = KeptRows.of(label.labelled(), {}, "impute").indices
    return label.read(rows, as_text, limits), rows
