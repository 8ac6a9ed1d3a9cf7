"""A table to a `Dataset`, with an `Encoding` that records each decision."""

from collections.abc import Collection

import numpy as np
import polars as pl

from separatrix.core import columns as encoded
from separatrix.core.columns import DateColumn, FilledColumn, NumberColumn, TextColumn, WordsColumn
from separatrix.core.dataset import Dataset
from separatrix.core.points import Points, SparsePoints, side_by_side
from separatrix.core.words import Vocabulary, learn_vocabulary
from separatrix.errors import InvalidData, InvalidSetting, LimitExceeded
from separatrix.limits import Limits
from separatrix.native.arrays import Indices, Vector
from separatrix.native.threads import cores
from separatrix.readers.options import ReadingOptions, checked_names
from separatrix.readers.tables import categories, features
from separatrix.readers.tables.dates import Dates, read_dates
from separatrix.readers.tables.label import check_classes, refuse_unclear_marks
from separatrix.readers.tables.numbers import read_numbers
from separatrix.readers.tables.roles import Survey
from separatrix.readers.tables.series import Coded
from separatrix.readers.tables.table import Cells, Table
from separatrix.wording import listed, quoted

_NEVER_KEPT = ("exclude_columns", "not_in_columns", "empty")
"""The cells of columns that are left out for these reasons don't go with the rows."""


def training_set(
    table: Table, options: ReadingOptions, limits: Limits, weights: Vector | None
) -> Dataset:
    """`weights` has one for each row of the table, and weighs what fills the missing cells."""
    survey = Survey(table, options)
    label_column = survey.label()
    with encoded.noting_guess(label_column):
        return _encode(survey, label_column, limits, weights)


def _encode(
    survey: Survey, label_column: encoded.LabelColumn, limits: Limits, weights: Vector | None
) -> Dataset:
    table, options = survey.table, survey.options
    label = categories.LabelCells.of(table.columns[label_column.position])
    roles = survey.roles(label.cells)
    kinds = roles.features
    _apply_names(table, kinds, options.feature_names)

    # 1. Read the cells that may be missing.
    filled = [cells for cells in kinds if kinds[cells] != "words"]
    numeric = [cells for cells in filled if kinds[cells] == "number"]
    numbers = read_numbers(numeric, options.decimal)
    dates = {c: read_dates(c, options.date_order) for c in filled if kinds[c] == "date"}
    values = dict(zip(numeric, numbers.columns, strict=True)) | {c: dates[c].days for c in dates}
    coded = {cells: categories.as_categories(cells) for cells in filled if cells not in values}
    gaps = {c: features.gaps_in(values[c] if c in values else coded[c].codes) for c in filled}
    for cells in numeric:
        features.check_numbers(cells, values[cells], gaps[cells])

    # 2. Choose the rows, and read their labels.
    missing = options.missing or "impute"
    if options.missing is None:
        refuse_unclear_marks(label)
    rows, unlabelled = features.usable_rows(table.rows, label, gaps, missing)
    count, kept = (table.rows, slice(None)) if rows is None else (len(rows), rows)
    if rows is None or rows[-1] == table.rows - 1:
        categories.refuse_summary_row([label.cells, table.columns[0]])
    as_text = label.cells in table.find_all(options.text_columns, "text_columns")
    labels = categories.read_label_cells(label, rows, as_text, limits)
    check_classes(labels, label_column, table)
    weights = None if weights is None else weights[kept]

    # 3. Learn each column's encoding from those rows.
    def fit(cells: Cells) -> tuple[FilledColumn, Vector | Indices]:
        if cells in coded:
            return _fit_text(cells, coded[cells].only(rows), weights, limits)
        known = values[cells][kept]
        return _fit_numbers(cells, known, weights, dates.get(cells)), known

    fitted = cores.map(fit, filled)
    columns, cells_kept = [column for column, _ in fitted], [cells for _, cells in fitted]
    parts: list[Points] = [features.assemble(columns, cells_kept, limits)] if filled else []
    words = [_fit_words(cells, rows, limits) for cells in kinds if kinds[cells] == "words"]
    encoding = encoded.Encoding(
        format=table.format,
        rows=table.rows,
        rows_without_label=unlabelled,
        rows_dropped=table.rows - unlabelled - count,
        delimiter=table.delimiter,
        decimal=numbers.decimal,
        header=table.header,
        title_lines=table.title_lines,
        missing=missing,
        label_column=label_column,
        columns=(*columns, *(column for column, _, _ in words)),
        ignored_columns=roles.ignored_columns,
    )
    names = tuple(name for column in columns for name in encoded.feature_names(column))
    named = not words and (table.header or options.feature_names or len(names) > len(columns))
    shown = [c for c in (*kinds, *roles.ignored) if kinds.get(c) != "number"]
    return Dataset(
        side_by_side([*parts, *(points for _, _, points in words)]),
        *labels,
        weights=weights,
        sent_rows=rows,
        feature_names=names if named else None,
        encoding=encoding,
        gaps={at: features.gaps_in(cells_kept[at]) for at, c in enumerate(columns) if c.filled},
        vocabularies=tuple(vocabulary for _, vocabulary, _ in words),
        ids=features.read_ids(survey.ids, rows) if survey.ids else None,
        sent_cells={
            c.position: _as_sent(c, c is survey.ids)
            for c in shown
            if roles.ignored.get(c) not in _NEVER_KEPT
        },
        warnings=(*table.warnings, *roles.warnings, *_warnings(encoding)),
    )


def _as_sent(cells: Cells, is_id: bool) -> pl.Series:
    if is_id or cells.plain_numbers is None or cells.categorical:
        return cells.strings
    return pl.Series(cells.plain_numbers, nan_to_null=True)


def _warnings(encoding: encoded.Encoding) -> list[str]:
    filled = {column.name: column.filled for column in encoding.filled_columns}
    told = features.skipped_and_filled(encoding.rows_without_label, encoding.rows_dropped, filled)
    if pooled := [c.name for c in encoding.columns if c.kind == "text" and c.pooled]:
        told.append(f"Pooled the rare categories of {listed(pooled, 10)}, which set no feature.")
    return told


def _apply_names(table: Table, used: Collection[Cells], names: list[str] | None) -> None:
    if names is not None and table.header:
        raise InvalidSetting("feature_names does not apply to a table with a header. Leave it out.")
    if names is not None:
        for cells, name in zip(used, checked_names(names, len(used)), strict=True):
            cells.heading = name


def _fit_numbers(
    cells: Cells, numbers: Vector, weights: Vector | None, dates: Dates | None
) -> FilledColumn:
    gap = features.gaps_in(numbers)
    known = numbers[~gap] if gap.any() else numbers
    fill = encoded.mean_of(known, None if weights is None else weights[~gap])
    name, position, filled = cells.name, cells.position, len(numbers) - len(known)
    if dates is None:
        return NumberColumn(name=name, position=position, fill=fill, filled=filled)
    order = dates.order
    return DateColumn(name=name, position=position, fill=fill, filled=filled, date_order=order)


def _fit_text(
    cells: Cells, coded: Coded, weights: Vector | None, limits: Limits
) -> tuple[TextColumn, Indices]:
    common = categories.common_categories(coded.counts(), len(coded.codes))
    featured = coded.keeping(common) if common.any() else coded
    distinct = len(featured.texts)
    if distinct > limits.max_features or distinct * len(coded.codes) > limits.max_cells:
        raise LimitExceeded(
            f"Column {quoted(cells.name)} has {distinct:,} different texts, and a feature for each "
            "would pass the limit on features or cells. List it in exclude_columns."
        )
    names, respelled = categories.find_categories(featured)
    names = names or ("",)  # its only cells were in skipped rows
    codes = categories.category_codes(coded, names)
    column = TextColumn(
        name=cells.name,
        position=cells.position,
        categories=names,
        respelled=respelled,
        pooled=len(coded.texts) - distinct,
        fill=names[np.bincount(codes + 2, weights, minlength=3)[2:].argmax()],
        filled=int(features.gaps_in(codes).sum()),
    )
    return column, codes


def _fit_words(
    cells: Cells, rows: Indices | None, limits: Limits
) -> tuple[WordsColumn, Vocabulary, SparsePoints]:
    vocabulary, points = learn_vocabulary(features.read_texts(cells, rows), limits)
    words, pairs, fragments = vocabulary.counts
    if not words:
        raise InvalidData(f"Column {quoted(cells.name)} has no words. List it in exclude_columns.")
    column = WordsColumn(
        name=cells.name, position=cells.position, words=words, pairs=pairs, fragments=fragments
    )
    return column, vocabulary, points
