"""A request's body and settings to a `Dataset` or points, whatever the format.

The readers of tables and LIBSVM text are imported on first use: they load Polars.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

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
from separatrix.readers.media import Body, format_of, refuse_if_not_a_table
from separatrix.readers.npy import read_npy_query, read_npy_training
from separatrix.readers.options import ReadingOptions
from separatrix.readers.request import Columns, QueryContext, QueryRows, Warn
from separatrix.readers.text import refuse_one_line, utf8_text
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

_DATA = {"points", "labels", "records", "sample_weights"}
_PREDICTION_FIELDS = {"points", "records", *settings.QUERY_OPTIONS}
_EVALUATION_FIELDS = {"labels", *_PREDICTION_FIELDS}
_TRAINING_FIELDS = {*_DATA, *ReadingOptions.model_fields, *settings.SPEC_SETTINGS}


class _Request(NamedTuple):
    form: str
    """points, records, csv, libsvm or npy."""
    fields: dict[str, Any]
    options: ReadingOptions


def _unheard(warning: str) -> None:
    """For a caller with nowhere to put warnings."""


def read_training(body: Body, query: Mapping[str, str], limits: Limits) -> tuple[Dataset, Spec]:
    request = _open(body, query, _TRAINING_FIELDS)
    spec = settings.training_spec(request.fields, limits)
    dataset = _training_set(body, request, limits)
    labels = merge_unicode_forms(Labels(dataset.classes, dataset.codes))
    refuse_measurements(labels)
    dataset = replace(dataset, classes=labels.classes, codes=labels.codes)
    if request.options.feature_names is not None and request.form != "csv":
        names = settings.checked_names(request.options.feature_names, dataset.points.shape[1])
        dataset = replace(dataset, feature_names=names)
    if request.form not in ("csv", "records"):
        dataset = replace(dataset, weights=_weights(request, len(dataset.points)))
    return dataset, spec


def read_query(
    body: Body, query: Mapping[str, str], model: Model, limits: Limits, warn: Warn = _unheard
) -> QueryRows:
    """The rows to predict. `warn` is told of cells filled in and of values the model never saw."""
    if body.content_type == "application/json" and not query and not model.vocabularies:
        points = plain_points(body.content, limits)
        if points is not None:
            return QueryRows(_check_width(points, model))
    request = _open(body, query, _PREDICTION_FIELDS)
    return _query_rows(body, request, QueryContext(model, False, request.options, limits, warn))


def read_points(
    body: Body, query: Mapping[str, str], model: Model, limits: Limits, warn: Warn = _unheard
) -> Points:
    return read_query(body, query, model, limits, warn).points


def read_labelled(
    body: Body, query: Mapping[str, str], model: Model, limits: Limits, warn: Warn = _unheard
) -> Dataset:
    """The rows to evaluate on. Their classes are their own, of the same type as the model's."""
    request = _open(body, query, _EVALUATION_FIELDS)
    rows = _query_rows(body, request, QueryContext(model, True, request.options, limits, warn))
    assert rows.labels is not None
    labels = matched_to_classes(rows.labels, model.classes, warn)
    return Dataset(rows.points, *labels, sent_rows=rows.sent_rows, ids=rows.ids)


def describe_columns(body: Body, query: Mapping[str, str], limits: Limits) -> Columns:
    request = _open(body, query, {"records", *settings.DESCRIBING_OPTIONS})
    if request.form not in ("csv", "records"):
        raise UnsupportedMediaType("Only a table has columns. Send text/csv, or JSON records.")
    from separatrix.readers.tables.roles import describe

    return describe(_table(body, request, limits), request.options)


def _open(body: Body, query: Mapping[str, str], known: Collection[str]) -> _Request:
    form: str = format_of(body)
    settings.refuse_unknown(query, set(known) - {"points", "labels", "records"})
    if form == "csv" and "delimiter" not in query:
        refuse_if_not_a_table(body)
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
    return _Request(form, fields, settings.reading_options(fields, form))


def _training_set(body: Body, request: _Request, limits: Limits) -> Dataset:
    form, fields, options = request
    if form == "points":
        points = read_matrix(fields.get("points"), limits)
        return Dataset(points, *read_labels(fields.get("labels"), len(points), limits))
    if form == "npy":
        return read_npy_training(body.content, limits)
    if form != "records":
        refuse_one_line(body)
    if form == "libsvm":
        from separatrix.readers.libsvm import read_libsvm_training

        return read_libsvm_training(utf8_text(body, options.charset), options, limits)
    from separatrix.readers.tables.training import training_set

    table = _table(body, request, limits)
    return training_set(table, options, limits, _weights(request, table.rows))


def _weights(request: _Request, rows: int) -> Vector | None:
    sent = request.fields.get("sample_weights")
    return None if sent is None else check_weights(read_weights(sent), rows)


def _query_rows(body: Body, request: _Request, query: QueryContext) -> QueryRows:
    form, fields, options = request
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

        return read_libsvm_query(utf8_text(body, options.charset), query)
    from separatrix.readers.tables.querying import query_rows

    return query_rows(_table(body, request, query.limits, query.model), query)


def _table(body: Body, request: _Request, limits: Limits, model: Model | None = None) -> "Table":
    from separatrix.readers.tables.delimited import read_delimited
    from separatrix.readers.tables.records import read_records

    if request.form == "records":
        return read_records(request.fields["records"], limits)
    return read_delimited(utf8_text(body, request.options.charset), request.options, limits, model)


def _check_width(points: Points, model: Model) -> Points:
    if points.shape[1] != model.n_features:
        by_name = model.encoding is not None and bool(model.encoding.columns)
        raise InvalidData(
            f"The points have {counted(points.shape[1], 'feature')}, and the model takes "
            f"{model.n_features:,}. Send {counted(model.n_features, 'number')} in each row"
            f"{', or send records or CSV with the columns it was trained on' if by_name else ''}."
        )
    return points
