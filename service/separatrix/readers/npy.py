"""NumPy's npy format. The header is checked against the body, and nothing is unpickled."""

import io
import math
import tokenize
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from separatrix.core.columns import Encoding
from separatrix.core.dataset import Dataset, check_points
from separatrix.errors import InvalidData, MalformedBody
from separatrix.limits import Limits
from separatrix.native.arrays import Matrix
from separatrix.native.threads import cores
from separatrix.readers.labels import Labels, sorted_labels
from separatrix.readers.media import Content
from separatrix.readers.request import QueryContext, QueryRows

_BAD_HEADER = (ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError)


def read_npy_training(content: Content, limits: Limits) -> Dataset:
    array = _view(content, limits, labelled=True)
    points, labels = _points_and_labels(array, limits)
    return Dataset(points, *labels, encoding=Encoding(format="npy", rows=len(array)))


def read_npy_query(content: Content, query: QueryContext) -> QueryRows:
    array = _view(content, query.limits, query.labelled)
    if query.labelled:
        return QueryRows(*_points_and_labels(array, query.limits))
    model = query.model
    is_as_trained = model.encoding and model.encoding.format == "npy"
    if is_as_trained and array.shape[1] == model.n_features + 1:
        has_labels = np.isin(array[:, -1], model.classes).all()
        return QueryRows(_points(array[:, :-1] if has_labels else array))
    return QueryRows(_points(array))


def _view(content: Content, limits: Limits, labelled: bool) -> NDArray[Any]:
    shape, fortran_order, dtype, offset = _header(_opening(content))
    if dtype.kind not in "fiub":
        found = "pickled Python objects" if dtype.hasobject else f"values of kind {dtype.kind!r}"
        raise InvalidData(
            f"The npy array holds {found}. Send numbers: numpy.save(file, array.astype(float)). "
            "For text or named columns, send CSV."
        )
    if len(shape) != 2 or shape[0] < 1 or shape[1] < 1 + labelled:
        raise InvalidData(
            f"The npy array has shape {shape[:8]}. Send a 2-D array with a row for each point and "
            f"a column for each feature{', then one for the labels' if labelled else ''}."
        )
    limits.reserve_dense(shape[0], shape[1] - labelled)
    promised, sent = math.prod(shape) * dtype.itemsize, len(content) - offset
    if promised != sent:
        raise MalformedBody(
            f"The npy header promises {promised:,} bytes of data, and {sent:,} follow. Send the "
            "whole file of one array, unchanged (with curl: --data-binary, not -d)."
        )
    cells = np.frombuffer(content, dtype, offset=offset)
    return cells.reshape(shape, order="F" if fortran_order else "C")


def _opening(content: Content) -> bytes:
    """Up to the end of the header, whose length is in the bytes after the version."""
    length = int.from_bytes(content[8:10], "little")
    return bytes(content[: (10 if content[6:7] == b"\x01" else 12) + length])


@lru_cache(64)  # NumPy parses it as Python, which takes longer than a small prediction
def _header(opening: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any], int]:
    file = io.BytesIO(opening)
    try:
        major, _ = npy.read_magic(file)
        read = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        shape, fortran_order, dtype = read(file)
    except _BAD_HEADER:
        raise MalformedBody(
            "The body doesn't start with a valid npy header. Send a file written by numpy.save."
        ) from None
    return tuple(map(int, shape)), fortran_order, dtype, file.tell()


def _points(cells: NDArray[Any]) -> Matrix:
    with np.errstate(over="ignore", invalid="ignore"):  # refused below, by place
        points = np.require(cells, np.float64, ["C_CONTIGUOUS", "ALIGNED"])
    return check_points(points, "row {}, column {}".format)


def _points_and_labels(array: NDArray[Any], limits: Limits) -> tuple[Matrix, Labels]:
    rows, width = array.shape
    points = np.empty((rows, width - 1))
    column = np.empty(rows, np.float64 if array.dtype.kind == "f" else array.dtype)

    def copy(part: slice) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            points[part], column[part] = array[part, :-1], array[part, -1]

    cores.split(copy, rows, 5 + 2 * width)
    return _points(points), _labels(column, limits)


def _labels(column: NDArray[Any], limits: Limits) -> Labels:
    distinct = np.unique(column)
    if len(distinct) > 10 * limits.max_classes:  # the first so many are enough to refuse
        firsts = np.sort(np.unique(column, return_index=True)[1])
        column = column[: firsts[10 * limits.max_classes]]
        distinct = np.unique(column)
    values = distinct.tolist()
    if column.dtype.kind == "f" and all(value.is_integer() for value in values):
        values = list(map(int, values))  # they are floats only for sharing an array with features
    codes = np.searchsorted(distinct, column)
    return sorted_labels(values, codes, "row {}, last column,".format, limits)
