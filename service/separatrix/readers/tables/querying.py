"""A table to points, read the way that the model's training file was."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from separatrix.core.columns import Column, FilledColumn, MissingPolicy, NumberColumn
from separatrix.core.model import Model
from separatrix.core.points import Points, dense, side_by_side
from separatrix.errors import InvalidData
from separatrix.readers.request import QueryContext, QueryRows
from separatrix.readers.tables.categories import UNSEEN, as_categories, category_codes
from separatrix.readers.tables.dates import read_dates
from separatrix.readers.tables.features import KeptRows, assemble, gaps_in, read_ids, read_texts
from separatrix.readers.tables.kinds import contents, is_saved_index
from separatrix.readers.tables.numbers import read_numbers
from separatrix.readers.tables.roles import named_label
from separatrix.readers.tables.table import Cells, Table, refuse_nested
from separatrix.readers.text_labels import LabelCells
from separatrix.wording import counted, listed, quoted

_WIDEST = 100_000


def query_rows(table: Table, query: QueryContext) -> QueryRows:
    model, limits = query.model, query.limits
    found = _Match(table, query)
    refuse_nested(found.features)
    filled = {
        c: to for c, to in zip(found.features, found.columns, strict=True) if to.kind != "words"
    }
    values = _values(table, filled, query) if filled else {}
    gaps = {cells: gaps_in(values[cells]) for cells in filled}
    label = LabelCells(found.label, model.classes) if found.label and query.labelled else None
    labelled = label.labelled() if label else np.ones(table.rows, bool)
    kept = KeptRows.of(labelled, gaps, _missing_policy(query))
    in_order = [kept.of_column(values[cells]) for cells in filled]
    parts: list[Points] = [assemble([*filled.values()], in_order, limits)] if filled else []
    for cells, vocabulary in zip(found.features[len(filled) :], model.vocabularies, strict=True):
        parts.append(vocabulary.features(read_texts(cells, kept), limits))
    labels = label.read(kept.indices, isinstance(model.classes[0], str), limits) if label else None
    for warning in (*table.warnings, *kept.warnings(gaps)):
        query.warn(warning)
    ids = read_ids(found.ids, kept) if found.ids else None
    return QueryRows(side_by_side(parts), labels, kept.indices, ids)


def model_columns(model: Model) -> tuple[Column, ...]:
    """A model that wasn't trained on a table has a column of numbers for each feature."""
    if model.encoding and model.encoding.columns:
        return model.encoding.columns
    if (width := model.n_features) > _WIDEST:
        raise InvalidData(f"The model takes {width:,} features, too many for a table. Send LIBSVM.")
    names = model.feature_names or [f"column {at}" for at in range(width)]
    means = dense(model.widen(model.sketch.mean[None]))[0] if model.sketch else np.zeros(width)
    return tuple(
        NumberColumn.model_construct(name=name, position=at, fill=fill)
        for at, (name, fill) in enumerate(zip(names, means.tolist(), strict=True))
    )


class _Match:
    """Finds a model's columns in a table: by name where both have names, else by position."""

    def __init__(self, table: Table, query: QueryContext) -> None:
        self.table, self.labelled, self.encoding = table, query.labelled, query.model.encoding
        self.columns = model_columns(query.model)
        self.label = table.find_stated(query.options.label_column, "label_column")
        self.ids = table.find_stated(query.options.id_column, "id_column")
        named = any(column.name != f"column {column.position}" for column in self.columns)
        namesake = table.named(self.columns[0].name)
        by_name = table.header and (named or (namesake and namesake.heading))
        self.features = self._by_name() if by_name else self._by_position()
        if table.header and not by_name:
            order = listed([cells.name for cells in self.features])
            query.warn(f"The model's columns have no names, so these were taken in order: {order}.")
        if query.labelled and self.label is None:
            raise InvalidData(
                f"No column is known to hold the labels. Set label_column. {table.listing}"
            )

    def _by_name(self) -> list[Cells]:
        table, encoding = self.table, self.encoding
        found = [table.named(column.name.strip()) for column in self.columns]
        uses = Counter(found)
        if absent := [
            column.name
            for column, cells in zip(self.columns, found, strict=True)
            if cells is None or (uses[cells] > 1 and cells.name != column.name)
        ]:
            raise InvalidData(
                f"The model needs {counted(len(absent), 'column')} missing from this table: "
                f"{listed(absent)}. {table.listing}"
            )
        if self.ids is None and encoding and encoding.id_column:
            self.ids = table.named(encoding.id_column.name)
        if self.labelled and self.label is None:
            spare = replace(
                table, columns=[c for c in table.columns if c not in uses and c is not self.ids]
            )
            trained = encoding.label_column if encoding else None
            self.label = (
                (spare.named(trained.name) or named_label(spare))
                if trained
                else _evident_label(spare)
            )
            if trained and self.label is None:
                raise InvalidData(
                    f"The column of labels, {quoted(trained.name)}, is missing. Send it, or set "
                    f"label_column. {table.listing}"
                )
        return list(filter(None, found))

    def _by_position(self) -> list[Cells]:
        """The table is laid out like the training file, label or not, or is the features."""
        encoding, needed = self.encoding, len(self.columns)
        present = [cells for cells in self.table.columns if not is_saved_index(cells, self.table)]
        if encoding and encoding.label_column:
            layout = sorted(c.position for c in (*self.columns, *encoding.ignored_columns))
            present = [cells for cells in present if cells is not self.ids or len(layout) > needed]
            _drop_empty_tail(present, len(layout) + 1)
            if self.label is None and len(present) == len(layout) + 1:
                self.label = present[encoding.label_column.position]
            rest = [cells for cells in present if cells is not self.label]
            if len(rest) == len(layout) and (self.label or not self.labelled):
                by_position = dict(zip(layout, rest, strict=True))
                if self.ids is None and encoding.id_column:
                    self.ids = by_position[encoding.id_column.position]
                return [by_position[column.position] for column in self.columns]
        present = [cells for cells in present if cells is not self.ids]
        _drop_empty_tail(present, needed + self.labelled)
        if self.label is None and len(present) > needed:
            last = present[-1] if self.labelled and not self.table.header else None
            self.label = _evident_label(replace(self.table, columns=present)) or last
        rest = [cells for cells in present if cells is not self.label]
        unknown_label = self.labelled and self.label is None  # which has its own error
        if len(rest) != needed and not (unknown_label and len(rest) == needed + 1):
            raise InvalidData(
                f"The table has {counted(len(present), 'column')}, and the model takes "
                f"{needed:,}{', plus the label' if self.labelled else ''}: "
                f"{listed([column.name for column in self.columns])}. Send those, and if there are "
                "labels among them, set label_column."
            )
        return rest


def _evident_label(table: Table) -> Cells | None:
    """The column that is named as a label, or else the only one of text."""
    texts = [cells for cells in table.columns if contents(cells) == "text"]
    if len(texts) > 1:  # names and messages aside
        texts = [c for c in texts if table.rows < 3 or len(c.coded.texts) <= 0.9 * table.rows]
    return named_label(table) or (texts[0] if len(texts) == 1 else None)


def _drop_empty_tail(present: list[Cells], needed: int) -> None:
    """A delimiter at the end of each line makes an empty column."""
    while len(present) > needed and contents(present[-1]) == "empty":
        present.pop()


def _missing_policy(query: QueryContext) -> MissingPolicy:
    trained = query.model.encoding.missing if query.model.encoding else None
    policy = query.options.missing or trained or "impute"
    nothing_to_fill_from = trained is None and query.model.sketch is None
    if (policy == "impute" and nothing_to_fill_from) or (policy == "drop" and not query.labelled):
        return "error"  # each row must get its prediction
    return policy


def _values(
    table: Table, columns: dict[Cells, FilledColumn], query: QueryContext
) -> dict[Cells, Any]:
    """Each column's numbers, days or category codes."""
    encoding = query.model.encoding
    expected = encoding.decimal if encoding and encoding.delimiter == table.delimiter else None
    numeric = [cells for cells in columns if columns[cells].kind == "number"]
    values: dict[Cells, Any] = read_numbers(numeric, query.options.decimal, expected)[0]
    for cells, column in columns.items():
        if column.kind == "date":
            values[cells] = read_dates(cells, query.options.date_order, column.date_order)[0]
        elif column.kind == "text":
            values[cells] = category_codes(
                as_categories(cells, column.categories), column.categories
            )
            if unseen := np.flatnonzero(values[cells] == UNSEEN).tolist():
                query.warn(
                    f"Column {quoted(cells.name)} has {counted(len(unseen), 'cell')} with text not "
                    f"seen in training{', or too rare there' if column.pooled else ''}, such as "
                    f"{quoted(cells.strings[unseen[0]])} in row {unseen[0]}. Such a cell counts as "
                    "none of the categories."
                )
    return values
