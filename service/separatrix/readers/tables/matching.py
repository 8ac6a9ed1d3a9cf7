"""Find a model's columns in a query's table: by name where both have names, else by position."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from separatrix.core.columns import Column, NumberColumn
from separatrix.core.model import Model
from separatrix.errors import InvalidData
from separatrix.readers.request import QueryContext
from separatrix.readers.tables.kinds import contents, is_saved_index
from separatrix.readers.tables.label import named_label
from separatrix.readers.tables.table import Cells, Table
from separatrix.wording import counted, listed, quoted


class Match(NamedTuple):
    features: list[Cells]
    """One for each of the model's columns."""
    label: Cells | None
    ids: Cells | None


def model_columns(model: Model) -> tuple[Column, ...]:
    """A model that wasn't trained on a table has a column of numbers for each feature."""
    if model.encoding and model.encoding.columns:
        return model.encoding.columns
    names = model.feature_names or [f"column {at}" for at in range(model.n_features)]
    fills = model.sketch.mean.tolist() if model.sketch else [0.0] * model.n_features
    return tuple(
        NumberColumn.model_construct(name=name, position=at, fill=fill)
        for at, (name, fill) in enumerate(zip(names, fills, strict=True))
    )


def match_columns(table: Table, columns: tuple[Column, ...], query: QueryContext) -> Match:
    options, encoding = query.options, query.model.encoding
    label = table.find_stated(options.label_column, "label_column")
    ids = table.find_stated(options.id_column, "id_column")
    named = any(column.name != f"column {column.position}" for column in columns)
    namesake = table.named(columns[0].name)
    if table.header and (named or (namesake and namesake.heading)):
        features = _by_name(table, columns)
        if query.labelled and label is None:
            label = _label_by_name(table, {*features, ids}, query)
        if ids is None and encoding and encoding.id_column:
            ids = table.named(encoding.id_column.name)
    else:
        features, label, ids = _by_position(table, columns, label, ids, query)
        if table.header:
            order = listed([cells.name for cells in features])
            query.warn(f"The model's columns have no names, so these were taken in order: {order}.")
    if query.labelled and label is None:
        raise InvalidData(
            f"No column is known to hold the labels. Set label_column. {table.listing}"
        )
    return Match(features, label if query.labelled else None, ids)


def _by_name(table: Table, columns: tuple[Column, ...]) -> list[Cells]:
    found = [table.named(column.name.strip()) for column in columns]
    uses = Counter(found)
    absent = [
        column.name
        for column, cells in zip(columns, found, strict=True)
        if cells is None or (uses[cells] > 1 and cells.name != column.name)
    ]
    if absent:
        raise InvalidData(
            f"The model needs {counted(len(absent), 'column')} missing from this table: "
            f"{listed(absent)}. {table.listing}"
        )
    return list(filter(None, found))


def _label_by_name(table: Table, taken: set[Cells | None], query: QueryContext) -> Cells | None:
    trained = query.model.encoding.label_column if query.model.encoding else None
    others = replace(table, columns=[cells for cells in table.columns if cells not in taken])
    if trained is None:
        return _evident_label(others)
    if label := others.named(trained.name) or named_label(others):
        return label
    raise InvalidData(
        f"The column of labels, {quoted(trained.name)}, is missing. Send it, or set "
        f"label_column. {table.listing}"
    )


def _evident_label(table: Table) -> Cells | None:
    """The column that is named as a label, or else the only one of text."""
    texts = [cells for cells in table.columns if contents(cells) == "text"]
    if len(texts) > 1:  # names and messages aside
        texts = [c for c in texts if table.rows < 3 or len(c.coded.texts) <= 0.9 * table.rows]
    return named_label(table) or (texts[0] if len(texts) == 1 else None)


def _by_position(
    table: Table,
    columns: tuple[Column, ...],
    label: Cells | None,
    ids: Cells | None,
    query: QueryContext,
) -> Match:
    """The table is laid out like the training file, with or without its label, or is features."""
    present = [cells for cells in table.columns if not is_saved_index(cells, table)]
    encoding = query.model.encoding
    if encoding and encoding.label_column:
        layout = sorted(column.position for column in (*columns, *encoding.ignored_columns))
        if len(layout) == len(columns) and ids in present:
            present.remove(ids)
        _drop_empty_tail(present, len(layout) + 1)
        if label is None and len(present) == len(layout) + 1:
            label = present[encoding.label_column.position]
        rest = [cells for cells in present if cells is not label]
        if len(rest) == len(layout) and (label or not query.labelled):
            by_position = dict(zip(layout, rest, strict=True))
            if ids is None and encoding.id_column:
                ids = by_position[encoding.id_column.position]
            return Match([by_position[column.position] for column in columns], label, ids)
    present = [cells for cells in present if cells is not ids]
    _drop_empty_tail(present, len(columns) + query.labelled)
    if label is None and len(present) > len(columns):
        last = present[-1] if query.labelled and not table.header else None
        label = _evident_label(replace(table, columns=present)) or last
    rest = [cells for cells in present if cells is not label]
    unknown_label = query.labelled and label is None and len(rest) == len(columns) + 1
    if len(rest) != len(columns) and not unknown_label:  # which has its own error
        raise InvalidData(
            f"The table has {counted(len(present), 'column')}, and the model takes "
            f"{len(columns):,}{', plus the label' if query.labelled else ''}: "
            f"{listed([column.name for column in columns])}. Send those, and if there are labels "
            "among them, set label_column."
        )
    return Match(rest, label, ids)


def _drop_empty_tail(present: list[Cells], needed: int) -> None:
    """A delimiter at the end of each line makes an empty column."""
    while len(present) > needed and contents(present[-1]) == "empty":
        present.pop()
