"""A request's body and settings to a `Dataset` or points, whatever the format.

The readers of tables and LIBSVM text are imported on first use: they load Polars.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from separatrix.core.columns import TableFormat
from separatrix.core.dataset import Dataset, check_weights
from separatrix.core.model import Model
from separatrix.core.points import Points
from separatrix.core.spec import Spec
from separatrix.errors import InvalidData, InvalidSetting, UnsupportedMediaType
from separatrix.limits import Limits
from separatrix.native.arrays import Vector
from separatrix.readers import options as settings
from separatrix.readers.json_points import plain_points, read_labels, read_matrix, read_weights
from separatrix.readers.json_text import JsonList, parse_object
from separatrix.readers.labels import (
    Labels,
    matched_to_classes,
    merge_unicode_forms,
    refuse_measurements,
)
from separatrix.readers.media import Body, format_of
from separatrix.readers.npy import read_npy_query, read_npy_training
from separatrix.readers.options import ReadingOptions
from separatrix.readers.request import Columns, QueryContext, QueryRows, Warn
from separatrix.readers.text import refuse_one_line, utf8_text
from separatrix.readers.unpacking import unpacked
from separatrix.wording import counted

if TYPE_CHECKING:
    from separatrix.readers.tables.table import Table

__all__ = [
    "Body",
    "Columns",
    "describe_columns",
    "read_labelled",
    "read_points",
    "read_query",
    "read_training",
]

_TABLES = get_args(TableFormat)
_WIDEST_TABLE = 200_000
_DATA = {"points", "labels", "records", "sample_weights"}
_PREDICTION_FIELDS = {"points", "records", *settings.QUERY_OPTIONS}
_EVALUATION_FIELDS = {"labels", *_PREDICTION_FIELDS}
_TRAINING_FIELDS = {*_DATA, *ReadingOptions.model_fields, *settings.SPEC_SETTINGS}


class _Request(NamedTuple):
    body: Body
    """Unpacked."""
    form: str
    """A key of `options.APPLICABLE`."""
    fields: dict[str, Any]
    options: ReadingOptions

    @property
    def is_table(self) -> bool:
        return self.form in _TABLES

    @property
    def text(self) -> bytes:
        return utf8_text(self.body, self.options.charset)


def _unheard(warning: str) -> None:
    """For a caller with nowhere to put warnings."""


def read_training(body: Body, query: Mapping[str, str], limits: Limits) -> tuple[Dataset, Spec]:
    request = _open(body, query, _TRAINING_FIELDS, limits)
    spec = settings.training_spec(request.fields, limits)
    dataset = _training_set(request, limits)
    classes, codes = merge_unicode_forms(Labels(dataset.classes, dataset.codes))
    return replace(dataset, classes=classes, codes=codes), spec


def read_query(
    body: Body, query: Mapping[str, str], model: Model, limits: Limits, warn: Warn = _unheard
) -> QueryRows:
    """The rows to predict. `warn` is told of cells filled in and of values the model never saw."""
    limits = _widened(limits, model)
    if body.content_type == "application/json" and not query and not model.vocabularies:
        points = plain_points(body.content, limits)
        if points is not None:
            return QueryRows(_check_width(points, model))
    request = _open(body, query, _PREDICTION_FIELDS, limits)
    return _query_rows(request, QueryContext(model, False, request.options, limits, warn))


def read_points(
    body: Body, query: Mapping[str, str], model: Model, limits: Limits, warn: Warn = _unheard
) -> Points:
    return read_query(body, query, model, limits, warn).points


def read_labelled(
    body: Body, query: Mapping[str, str], model: Model, limits: Limits, warn: Warn = _unheard
) -> Dataset:
    """The rows to evaluate on. Their classes are their own, of the same type as the model's."""
    limits = _widened(limits, model)
    request = _open(body, query, _EVALUATION_FIELDS, limits)
    rows = _query_rows(request, QueryContext(model, True, request.options, limits, warn))
    assert rows.labels is not None
    labels = matched_to_classes(rows.labels, model.classes, warn)
    return Dataset(rows.points, *labels, sent_rows=rows.sent_rows, ids=rows.ids)


def describe_columns(body: Body, query: Mapping[str, str], limits: Limits) -> Columns:
    request = _open(body, query, _TRAINING_FIELDS, limits)
    if not request.is_table:
        raise UnsupportedMediaType(
            "Only a table has columns. Send CSV, xlsx, Parquet, ARFF or JSON records."
        )
    settings.refuse_unknown(request.fields, {"records", *settings.DESCRIBING_OPTIONS})
    from separatrix.readers.tables.roles import describe

    return describe(_table(request, limits), request.options)


def _open(body: Body, query: Mapping[str, str], known: Collection[str], limits: Limits) -> _Request:
    body = unpacked(body, limits)
    form: str = format_of(body, "delimiter" in query)
    if query:
        settings.refuse_unknown(query, set(known) - {"points", "labels", "records"})
    in_body = {}
    if form == "json":
        in_body = parse_object(utf8_text(body, query.get("charset")))
        settings.refuse_unknown(in_body, known)
        for name, value in in_body.items():
            if isinstance(value, JsonList) and name not in _DATA:
                in_body[name] = value.parsed()
        form = "points" if in_body.get("records") is None else "records"
    fields = settings.merged(query, in_body)
    if form == "records" and (fields.get("points"), fields.get("labels")) != (None, None):
        raise InvalidSetting("points and labels do not apply with records. Send one or the other.")
    if form == "csv" and (header := body.parameter("header")) in ("present", "absent"):
        fields.setdefault("header", header == "present")  # RFC 4180
    return _Request(body, form, fields, settings.reading_options(fields, form))


def _training_set(request: _Request, limits: Limits) -> Dataset:
    body, form, fields, options = request
    if form in ("csv", "libsvm", "arff"):
        refuse_one_line(body)
    if request.is_table:
        from separatrix.readers.tables.training import training_set

        table = _table(request, limits)
        return training_set(table, options, limits, _weights(request, table.rows))
    if form == "libsvm":
        from separatrix.readers.libsvm import read_libsvm_training

        dataset = read_libsvm_training(request.text, options, limits)
    elif form == "npy":
        dataset = read_npy_training(body.content, limits)
    else:
        points = read_matrix(fields.get("points"), limits)
        dataset = Dataset(points, *read_labels(fields.get("labels"), len(points), limits))
    refuse_measurements(Labels(dataset.classes, dataset.codes))
    weights = _weights(request, dataset.encoding.rows if dataset.encoding else len(dataset.codes))
    if weights is not None and dataset.sent_rows is not None:
        weights = weights[dataset.sent_rows]
    names = options.feature_names
    checked = None if names is None else settings.checked_names(names, dataset.n_features)
    return replace(dataset, weights=weights, feature_names=checked)


def _weights(request: _Request, rows: int) -> Vector | None:
    sent = request.fields.get("sample_weights")
    return None if sent is None else check_weights(read_weights(sent), rows)


def _query_rows(request: _Request, query: QueryContext) -> QueryRows:
    body, form, fields, _ = request
    if form == "points":
        points = _check_width(read_matrix(fields.get("points"), query.limits), query.model)
        if not query.labelled:
            return QueryRows(points)
        return QueryRows(points, read_labels(fields.get("labels"), len(points), query.limits))
    if form == "npy":
        rows = read_npy_query(body.content, query)
        _check_width(rows.points, query.model)
        return rows
    if form == "libsvm":
        from separatrix.readers.libsvm import read_libsvm_query

        return read_libsvm_query(request.text, query)
    if query.model.n_features > _WIDEST_TABLE and not query.model.vocabularies:
        raise InvalidData(
            f"The model has {query.model.n_features:,} features, which is too many for a table. "
            "Send LIBSVM text."
        )
    from separatrix.readers.tables.querying import query_rows

    return query_rows(_table(request, query.limits, query.model), query)


def _table(request: _Request, limits: Limits, model: Model | None = None) -> "Table":
    if request.form == "records":
        from separatrix.readers.json_records import read_records

        return read_records(request.fields["records"], limits)
    if request.form == "parquet":
        from separatrix.readers.parquet import read_parquet

        return read_parquet(request.body.content, limits)
    if request.form == "arff":
        from separatrix.readers.arff import read_arff

        return read_arff(request.text, limits)
    if request.form == "xlsx":
        from separatrix.readers.workbook import read_workbook

        return read_workbook(request.body.content, request.options, limits, model)
    from separatrix.readers.tables.delimited import read_delimited

    return read_delimited(request.text, request.options, limits, model)


def _widened(limits: Limits, model: Model) -> Limits:
    """A query may be as wide as its model, which sparse points or an import may have made wide."""
    if model.n_features <= limits.max_features or model.vocabularies:
        return limits
    return limits.model_copy(update={"max_features": model.n_features})


def _check_width(points: Points, model: Model) -> Points:
    if points.shape[1] != model.n_features:
        by_name = model.encoding is not None and bool(model.encoding.columns)
        raise InvalidData(
            f"The points have {counted(points.shape[1], 'feature')}, and the model takes "
            f"{model.n_features:,}. Send {counted(model.n_features, 'number')} in each row"
            f"{', or send records or CSV with the columns it was trained on' if by_name else ''}."
        )
    return points
