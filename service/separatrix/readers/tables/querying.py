"""A table to points, read the way that the model's training file was."""

from collections.abc import Mapping

from separatrix.core.columns import Column, DateColumn, MissingPolicy, NumberColumn, TextColumn
from separatrix.native.arrays import Indices, Mask, Vector
from separatrix.readers.request import QueryContext, QueryRows
from separatrix.readers.tables.categories import (
    UNSEEN,
    LabelCells,
    category_codes,
    read_label_cells,
)
from separatrix.readers.tables.dates import read_dates
from separatrix.readers.tables.features import assemble, check_numbers, gaps_in, usable_rows
from separatrix.readers.tables.matching import match_columns, model_columns
from separatrix.readers.tables.numbers import read_numbers
from separatrix.readers.tables.table import Cells, Table, refuse_nested
from separatrix.wording import counted, listed, quoted


def query_rows(table: Table, query: QueryContext) -> QueryRows:
    columns = model_columns(query.model)
    query.limits.check_shape(table.rows, query.model.n_features)
    features, found = match_columns(table, columns, query)
    refuse_nested(features)
    values = _values(table, dict(zip(features, columns, strict=True)), query)
    gaps = {cells: gaps_in(values[cells]) for cells in features}
    label = LabelCells.of(found, query.model.classes) if found else None
    missing = _missing_policy(query)
    rows, unlabelled = usable_rows(table.rows, label, gaps, missing)
    kept = [values[cells] if rows is None else values[cells][rows] for cells in features]
    points = assemble(columns, kept, query.limits)
    as_text = isinstance(query.model.classes[0], str)
    labels = read_label_cells(label, rows, as_text, query.limits) if label else None
    for warning in table.warnings:
        query.warn(warning)
    for count, noun, what in [
        (unlabelled, "row", "without a label"),
        (table.rows - unlabelled - len(points), "row", "with a missing cell"),
    ]:
        if count:
            query.warn(f"Skipped {counted(count, noun)} {what}.")
    if missing == "impute":
        _report_gaps(gaps, query)
    return QueryRows(points, labels, rows)


def _missing_policy(query: QueryContext) -> MissingPolicy:
    trained = query.model.encoding.missing if query.model.encoding else None
    policy = query.options.missing or trained or "impute"
    nothing_to_fill_from = trained is None and query.model.sketch is None
    if (policy == "impute" and nothing_to_fill_from) or (policy == "drop" and not query.labelled):
        return "error"  # each row must get its prediction
    return policy


def _values(
    table: Table, columns: Mapping[Cells, Column], query: QueryContext
) -> dict[Cells, Vector | Indices]:
    encoding = query.model.encoding
    expected = encoding.decimal if encoding and encoding.delimiter == table.delimiter else None
    numeric = [cells for cells in columns if isinstance(columns[cells], NumberColumn)]
    values: dict[Cells, Vector | Indices] = {}
    read = read_numbers(numeric, query.options.decimal, expected)
    for cells, numbers in zip(numeric, read.columns, strict=True):
        check_numbers(cells, numbers, gaps_in(numbers))
        values[cells] = numbers
    for cells, column in columns.items():
        if isinstance(column, DateColumn):
            values[cells] = read_dates(cells, query.options.date_order, column.date_order).days
        elif isinstance(column, TextColumn):
            coded = cells.coded(keep_na="NA" in column.categories)
            values[cells] = category_codes(coded, column.categories)
            _report_unseen(cells, values[cells] == UNSEEN, query)
    return values


def _report_unseen(cells: Cells, unseen: Mask, query: QueryContext) -> None:
    if unseen.any():
        row = int(unseen.argmax())
        query.warn(
            f"Column {quoted(cells.name)} has {counted(int(unseen.sum()), 'cell')} with text not "
            f"seen in training, such as {quoted(cells.strings[row])} in row {row}. Such a "
            "cell counts as none of the categories."
        )


def _report_gaps(gaps: Mapping[Cells, Mask], query: QueryContext) -> None:
    gapped = [cells for cells in gaps if gaps[cells].any()]
    if gapped:
        count = sum(int(gaps[cells].sum()) for cells in gapped)
        query.warn(
            f"Filled in {counted(count, 'missing cell')} from the training rows, in "
            f"{listed([cells.name for cells in gapped])}."
        )
