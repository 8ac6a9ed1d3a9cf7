"""A table to a `Dataset`, with an `Encoding` that records each decision."""

from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl

from separatrix.core import columns as encoded
from separatrix.core.columns import DateColumn, FilledColumn, NumberColumn, TextColumn, WordsColumn
from separatrix.core.dataset import Dataset
from separatrix.core.points import Points, side_by_side
from separatrix.core.words import learn_vocabulary
from separatrix.errors import InvalidData, InvalidSetting, LimitExceeded
from separatrix.limits import Limits
from separatrix.native.arrays import Indices, Vector
from separatrix.native.threads import cores
from separatrix.readers.labels import Labels, refuse_measurements
from separatrix.readers.options import ReadingOptions, checked_names
from separatrix.readers.tables import categories
from separatrix.readers.tables.dates import read_dates
from separatrix.readers.tables.features import KeptRows, assemble, gaps_in, read_ids, read_texts
from separatrix.readers.tables.numbers import read_numbers
from separatrix.readers.tables.roles import Roles
from separatrix.readers.tables.series import Coded
from separatrix.readers.tables.spelling import folded
from separatrix.readers.tables.table import Cells, Table
from separatrix.readers.text_labels import LabelCells
from separatrix.wording import listed, quoted

_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")


def training_set(
    table: Table, options: ReadingOptions, limits: Limits, weights: Vector | None
) -> Dataset:
    """`weights` has one for each row of the table, and weighs what fills the missing cells."""
    roles = Roles(table, options)
    label_column = roles.label()
    with encoded.noting_guess(label_column):
        return _encode(roles, label_column, limits, weights)


def _encode(
    roles: Roles, label_column: encoded.LabelColumn, limits: Limits, weights: Vector | None
) -> Dataset:
    table, options = roles.table, roles.options
    label = LabelCells(table.columns[label_column.position])
    kinds = roles.features(label.cells)
    _apply_names(table, kinds, options.feature_names)

    # 1. Read the cells that may be missing.
    filled = [cells for cells in kinds if kinds[cells] != "words"]
    values, decimal = read_numbers([c for c in filled if kinds[c] == "number"], options.decimal)
    dates = {c: read_dates(c, options.date_order) for c in filled if kinds[c] == "date"}
    values |= {cells: dates[cells][0] for cells in dates}
    coded = {cells: categories.as_categories(cells) for cells in filled if cells not in values}
    gaps = {c: gaps_in(values[c] if c in values else coded[c].codes) for c in filled}

    # 2. Choose the rows, and read their labels.
    kept = KeptRows.of(label.labelled(), gaps, options.missing or "impute")
    labels = _read_labels(label, label_column, kept, roles, limits)
    weights = None if weights is None else kept.of_column(weights)

    # 3. Learn each column's encoding from those rows.
    def fit(cells: Cells) -> tuple[FilledColumn, Vector | Indices]:
        gap = kept.of_column(gaps[cells])
        known: dict[str, Any] = {
            "name": cells.name,
            "position": cells.position,
            "filled": int(gap.sum()),
        }
        if cells in coded:
            return _fit_text(coded[cells].only(kept.indices), weights, limits, known)
        numbers = kept.of_column(values[cells])
        present = ~gap if known["filled"] else slice(None)
        known["fill"] = encoded.mean_of(
            numbers[present], None if weights is None else weights[present]
        )
        if cells in dates:
            return DateColumn(**known, date_order=dates[cells][1]), numbers
        return NumberColumn(**known), numbers

    shares = cores.split(lambda part: list(map(fit, filled[part])), len(filled), 3 * table.rows)
    fitted = [column for share in shares for column in share]
    columns = [column for column, _ in fitted]
    parts: list[Points] = [assemble(columns, [v for _, v in fitted], limits)] if filled else []
    words, vocabularies = [], []
    for cells in (cells for cells in kinds if kinds[cells] == "words"):
        vocabulary, points = learn_vocabulary(read_texts(cells, kept), limits)
        if not len(vocabulary):
            raise InvalidData(f"Column {quoted(cells.name)} has no words. Leave it out.")
        words.append(WordsColumn.of(cells.name, cells.position, vocabulary.counts))
        vocabularies.append(vocabulary)
        parts.append(points)

    # 4. Record the decisions, and tell of them.
    names = tuple(name for column in columns for name in encoded.feature_names(column))
    named = not words and (table.header or options.feature_names or len(names) > len(columns))
    told = [*table.warnings, *roles.warnings(label.cells, kinds), *kept.warnings(gaps)]
    if pooled := [column.name for column in columns if column.kind == "text" and column.pooled]:
        told.append(f"Pooled the rare categories of {listed(pooled, 10)}, which set no feature.")
    for column in columns:  # only one that was asked for can be like this
        if encoded.width(column) > max(20, len(labels.codes) / 2):
            told.append(f"Most categories of {quoted(column.name)} have one row, and won't recur.")
    shown = {*(kinds if roles.listed else roles.free), roles.ids} - {label.cells}
    shown -= {cells for cells in kinds if kinds[cells] == "number"}
    return Dataset(
        side_by_side(parts),
        *labels,
        weights=weights,
        sent_rows=kept.indices,
        feature_names=names if named else None,
        encoding=encoded.Encoding(
            format=table.format,
            rows=table.rows,
            rows_without_label=kept.unlabelled,
            rows_dropped=kept.dropped,
            delimiter=table.delimiter,
            decimal=decimal,
            header=table.header,
            title_lines=table.title_lines,
            missing=options.missing or "impute",
            label_column=label_column,
            columns=(*columns, *words),
            ignored_columns=tuple(roles.ignored(label.cells, kinds)),
        ),
        gaps={at: kept.of_column(gaps[c]) for at, c in enumerate(filled) if columns[at].filled},
        vocabularies=tuple(vocabularies),
        ids=read_ids(roles.ids, kept) if roles.ids else None,
        sent_cells={c.position: _as_sent(c, roles) for c in table.columns if c in shown},
        warnings=tuple(told),
    )


def _read_labels(
    label: LabelCells, column: encoded.LabelColumn, kept: KeptRows, roles: Roles, limits: Limits
) -> Labels:
    table, options = roles.table, roles.options
    if options.missing is None:
        label.refuse_unclear_marks()
    if kept.indices is None or kept.indices[-1] == table.rows - 1:
        _refuse_summary_row(label.cells)
        _refuse_summary_row(table.columns[0])
    as_text = label.cells in table.find_all(options.text_columns, "text_columns")
    labels = label.read(kept.indices, as_text, limits)
    subject = f"The labels in column {quoted(column.name)}"
    cure = "Set label_column to a column of classes; or, if each is one, list it in text_columns."
    refuse_measurements(labels, subject, cure)
    # A guess is held to more, since a y may be a coordinate and a last column a feature.
    trusted = column.chosen_by == "label_column" or folded(column.name) in ("label", "class")
    fractions = any(isinstance(value, float) and value % 1 for value in labels.classes)
    written = isinstance(labels.classes[0], str) and label.cells.plain_numbers is None
    amounts = written and roles.kinds[label.cells] in ("number", "date")  # such as $1.50
    if amounts and len(labels.classes) > max(20, len(labels.codes) / 5):
        raise InvalidData(f"{subject} are measurements rather than classes. {cure}")
    if fractions and len(labels.classes) > 2 and not trusted:
        raise InvalidData(f"{subject} look like measurements rather than classes. {table.listing}")
    return labels


def _refuse_summary_row(cells: Cells) -> None:
    """A spreadsheet's last row may add up the others, and say so in this column."""
    is_text = cells.plain_numbers is None and not cells.categorical
    if is_text and folded(last := cells.strings[-1] or "") in _SUMMARIES:
        coded = categories.as_categories(cells)
        if len(coded.texts) > 2 and coded.counts()[coded.codes[-1]] == 1:
            raise InvalidData(
                f"{quoted(last)} at {cells.place(len(coded.codes) - 1)} looks like a summary of "
                "the rows above it. Remove that row; or, if it is data, list the column in "
                "text_columns."
            )


def _as_sent(cells: Cells, roles: Roles) -> pl.Series:
    """Numbers that were parsed are not read again as text, unless a float can't hold them."""
    numbers = cells.plain_numbers
    if numbers is None or cells.categorical or cells is roles.ids or (numbers > 2**53).any():
        return cells.strings
    return pl.Series(numbers, nan_to_null=True)


def _apply_names(table: Table, used: Collection[Cells], names: list[str] | None) -> None:
    if names is not None and table.header:
        raise InvalidSetting("feature_names does not apply to a table with a header. Leave it out.")
    if names is not None:
        for cells, name in zip(used, checked_names(names, len(used)), strict=True):
            cells.heading = name


def _fit_text(
    coded: Coded, weights: Vector | None, limits: Limits, known: dict[str, Any]
) -> tuple[TextColumn, Indices]:
    common = categories.common_categories(coded.counts(), len(coded.codes))
    featured = coded.keeping(common) if common.any() else coded
    distinct = len(featured.texts)
    if distinct > limits.max_features or distinct * len(coded.codes) > limits.max_cells:
        raise LimitExceeded(
            f"Column {quoted(known['name'])} has {distinct:,} different texts, and a feature for "
            "each would pass the limit on features or cells. List it in exclude_columns."
        )
    names, respelled = categories.find_categories(featured)
    names = names or ("",)  # its only cells were in skipped rows
    codes = categories.category_codes(coded, names)
    fill = names[np.bincount(codes + 2, weights, minlength=3)[2:].argmax()]
    pooled = len(coded.texts) - distinct
    return TextColumn(
        **known, categories=names, respelled=respelled, pooled=pooled, fill=fill
    ), codes
