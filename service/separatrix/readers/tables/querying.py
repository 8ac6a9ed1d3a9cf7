"""A table to points, read the way that the model's training file was."""

from collections.abc import Mapping

from separatrix.core.columns import FilledColumn, MissingPolicy
from separatrix.core.points import Points, side_by_side
from separatrix.native.arrays import Indices, Mask, Vector
from separatrix.readers.request import QueryContext, QueryRows
from separatrix.readers.tables import features
from separatrix.readers.tables.categories import (
    UNSEEN,
    LabelCells,
    as_categories,
    category_codes,
    missing_marks,
    read_label_cells,
)
from separatrix.readers.tables.dates import read_dates
from separatrix.readers.tables.matching import match_columns, model_columns
from separatrix.readers.tables.numbers import read_numbers
from separatrix.readers.tables.table import Cells, Table, refuse_nested
from separatrix.wording import counted, quoted


def query_rows(table: Table, query: QueryContext) -> QueryRows:
    model, limits = query.model, query.limits
    columns = model_columns(model)
    found = match_columns(table, columns, query)
    refuse_nested(found.features)
    filled = {c: to for c, to in zip(found.features, columns, strict=True) if to.kind != "words"}
    values = _values(table, filled, query) if filled else {}
    gaps = {cells: features.gaps_in(values[cells]) for cells in filled}
    label = LabelCells.of(found.label, model.classes) if found.label else None
    rows, unlabelled = features.usable_rows(table.rows, label, gaps, _missing_policy(query))
    count, kept = (table.rows, slice(None)) if rows is None else (len(rows), rows)
    parts: list[Points] = []
    if filled:
        in_order = [values[cells][kept] for cells in filled]
        parts.append(features.assemble(list(filled.values()), in_order, limits))
    for cells, vocabulary in zip(found.features[len(filled) :], model.vocabularies, strict=True):
        parts.append(vocabulary.features(features.read_texts(cells, rows), limits))
    as_text = isinstance(model.classes[0], str)
    labels = read_label_cells(label, rows, as_text, limits) if label else None
    counts = {cells.name: int(gaps[cells][kept].sum()) for cells in filled}
    told = features.skipped_and_filled(unlabelled, table.rows - unlabelled - count, counts)
    for warning in (*table.warnings, *told):
        query.warn(warning)
    ids = features.read_ids(found.ids, rows) if found.ids else None
    return QueryRows(side_by_side(parts), labels, rows, ids)


def _missing_policy(query: QueryContext) -> MissingPolicy:
    trained = query.model.encoding.missing if query.model.encoding else None
    policy = query.options.missing or trained or "impute"
    nothing_to_fill_from = trained is None and query.model.sketch is None
    if (policy == "impute" and nothing_to_fill_from) or (policy == "drop" and not query.labelled):
        return "error"  # each row must get its prediction
    return policy


def _values(
    table: Table, columns: Mapping[Cells, FilledColumn], query: QueryContext
) -> dict[Cells, Vector | Indices]:
    encoding = query.model.encoding
    expected = encoding.decimal if encoding and encoding.delimiter == table.delimiter else None
    numeric = [cells for cells in columns if columns[cells].kind == "number"]
    values: dict[Cells, Vector | Indices] = {}
    read = read_numbers(numeric, query.options.decimal, expected)
    for cells, numbers in zip(numeric, read.columns, strict=True):
        features.check_numbers(cells, numbers, features.gaps_in(numbers))
        values[cells] = numbers
    for cells, column in columns.items():
        if column.kind == "date":
            values[cells] = read_dates(cells, query.options.date_order, column.date_order).days
        elif column.kind == "text":
            coded = as_categories(cells, missing_marks(column.categories))
            values[cells] = category_codes(coded, column.categories)
            _report_unseen(cells, values[cells] == UNSEEN, column.pooled > 0, query)
    return values


def _report_unseen(cells: Cells, unseen: Mask, or_rare: bool, query: QueryContext) -> None:
    if unseen.any():
        row = int(unseen.argmax())
        query.warn(
            f"Column {quoted(cells.name)} has {counted(int(unseen.sum()), 'cell')} with text not "
            f"seen in training{', or too rare there' * or_rare}, such as "
            f"{quoted(cells.strings[row])} in row {row}. Such a cell counts as none of the "
            "categories."
        )
