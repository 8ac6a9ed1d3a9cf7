"""Predictions as CSV that opens in a spreadsheet."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from starlette.responses import Response, StreamingResponse

from separatrix.core.dataset import Label
from separatrix.core.model import Model, Prediction
from separatrix.native.arrays import Matrix

if TYPE_CHECKING:
    import polars as pl

_CELLS_AT_ONCE = 200_000
_LONGEST_WARNINGS = 2000
_FORMULA = r"^[\s\x00-\x1f]*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|^[\t\r\n]"
_PLAIN_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?$"

_Column = NDArray[Any] | list[Label | None]


def wants_table(accept: str) -> bool:
    """Whether an Accept header ranks CSV above JSON."""
    if "csv" not in accept.lower():
        return False
    ranks = {}
    for item in accept.lower().replace(" ", "").split(","):
        media_type, *parameters = item.split(";")
        quality = next((each[2:] for each in parameters if each.startswith("q=")), "1")
        ranks[media_type] = float(quality) if quality.replace(".", "", 1).isdecimal() else 0
    return ranks.get("text/csv", 0) > ranks.get("application/json", 0)


def table_reply(
    model: Model,
    prediction: Prediction,
    model_id: str,
    warnings: list[str],
    ids: tuple[str, list[Label | None]] | None,
    places: Matrix | None,
) -> Response:
    """A row for each prediction. What JSON has beside the rows goes in headers."""
    columns: list[tuple[str, _Column]] = [ids] if ids else []
    columns += _result_columns(model, prediction)
    if places is not None:
        columns += [("x", places[:, 0]), ("y", places[:, 1])]
    headers = {"Separatrix-Model-ID": model_id}
    while len(text := json.dumps(warnings)) > _LONGEST_WARNINGS:
        warnings = warnings[:-1]
    if warnings:
        headers["Separatrix-Warnings"] = text
    # Excel takes a file for UTF-8 only by this mark, which other readers are spared if they can be.
    texts = [*model.classes, *([ids[0], *ids[1]] if ids else [])]
    is_ascii = all(text.isascii() for text in texts if isinstance(text, str))
    pieces = _pieces(columns, b"" if is_ascii else "\ufeff".encode())
    if len(prediction.codes) * len(columns) > _CELLS_AT_ONCE:
        return StreamingResponse(pieces, headers=headers, media_type="text/csv")
    return Response(b"".join(pieces), headers=headers, media_type="text/csv")


def _result_columns(model: Model, prediction: Prediction) -> Iterator[tuple[str, _Column]]:
    labels = np.array([_spelled(label) for label in model.classes], object)
    scores, probabilities, ranked = prediction.scores, prediction.probabilities, prediction.ranked
    yield "label", labels[prediction.codes]
    if ranked is not None:
        for rank in range(ranked.shape[1]):
            yield f"label_{rank + 1}", labels[ranked[:, rank]]
            yield f"score_{rank + 1}", scores[:, rank]
            if probabilities is not None:
                yield f"probability_{rank + 1}", probabilities[:, rank]
        return
    if scores.ndim == 1:
        yield "score", scores
    for name, values in [("score", scores), ("probability", probabilities)]:
        if values is not None and values.ndim == 2:
            yield from ((f"{name}_{label}", values[:, code]) for code, label in enumerate(labels))


def _pieces(columns: list[tuple[str, _Column]], opening: bytes) -> Iterator[bytes]:
    import polars as pl

    def written(frame: pl.DataFrame) -> bytes:
        return frame.write_csv(include_header=False, line_terminator="\r\n").encode()

    yield opening + written(_series([name for name, _ in columns]).to_frame().transpose())
    step = max(1, _CELLS_AT_ONCE // len(columns))
    for start in range(0, len(columns[0][1]), step):
        cells = (_series(values[start : start + step]) for _, values in columns)
        yield written(pl.DataFrame({str(at): series for at, series in enumerate(cells)}))


def _series(values: Any) -> "pl.Series":
    """A column of cells, with an apostrophe before text that a spreadsheet would run."""
    import polars as pl

    if isinstance(values, np.ndarray) and values.dtype != object:
        return pl.Series(np.ascontiguousarray(values))
    texts = pl.Series(list(map(_spelled, values)), dtype=pl.String)
    runs = texts.str.contains(_FORMULA) & ~texts.str.contains(_PLAIN_NUMBER)
    return ("'" + texts).zip_with(runs.fill_null(False), texts) if runs.any() else texts


def _spelled(value: Label | None) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
