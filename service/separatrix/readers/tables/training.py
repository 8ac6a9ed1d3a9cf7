"""A table to a `Dataset`, with an `Encoding` that records each decision."""

from collections.abc import Mapping

import numpy as np

from separatrix.core import columns as encoded
from separatrix.core.columns import Column, DateColumn, NumberColumn, TextColumn
from separatrix.core.dataset import Dataset
from separatrix.errors import InvalidData, InvalidSetting, LimitExceeded
from separatrix.limits import Limits
from separatrix.native.arrays import Indices, Vector
from separatrix.native.threads import cores
from separatrix.readers.options import ReadingOptions, checked_names
from separatrix.readers.request import Kind
from separatrix.readers.tables.categories import (
    LabelCells,
    category_codes,
    find_categories,
    read_label_cells,
)
from separatrix.readers.tables.dates import Dates, read_dates
from separatrix.readers.tables.features import assemble, check_numbers, gaps_in, usable_rows
from separatrix.readers.tables.numbers import read_numbers
from separatrix.readers.tables.roles import choose_label, column_kinds, refuse_summary_row
from separatrix.readers.tables.table import Cells, Table, refuse_nested
from separatrix.wording import quoted


def training_set(
    table: Table, options: ReadingOptions, limits: Limits, weights: Vector | None
) -> Dataset:
    """`weights` has one for each row of the table, and weighs what fills the missing cells."""
    refuse_nested(table.find_all(options.columns, "columns") or table.columns)
    kinds = column_kinds(table, options)
    label_column = choose_label(table, kinds, options)
    label = table.columns[label_column.position]
    used = _feature_columns(table, kinds, label, options)
    _apply_names(table, used, options.feature_names)

    numeric = [cells for cells in used if used[cells] == "number"]
    numbers = read_numbers(numeric, options.decimal)
    dates = {c: read_dates(c, options.date_order) for c in used if used[c] == "date"}
    values = dict(zip(numeric, numbers.columns, strict=True)) | {c: dates[c].days for c in dates}
    gaps = {c: gaps_in(values[c] if c in values else c.coded().codes) for c in used}
    for cells in numeric:
        check_numbers(cells, values[cells], gaps[cells])

    missing = options.missing or "impute"
    label_cells = LabelCells.of(label)
    rows, unlabelled = usable_rows(table.rows, label_cells, gaps, missing)
    as_text = table.find_all(options.text_columns, "text_columns")
    if rows is None or rows[-1] == table.rows - 1:
        refuse_summary_row(c for c in (label, table.columns[0]) if c not in as_text)
    labels = read_label_cells(label_cells, rows, label in as_text, limits)
    if weights is not None and rows is not None:
        weights = weights[rows]

    def fit(cells: Cells) -> tuple[Column, Vector | Indices]:
        if cells not in values:
            return _fit_text(cells, rows, weights, limits)
        kept = values[cells] if rows is None else values[cells][rows]
        return _fit_numbers(cells, kept, weights, dates.get(cells)), kept

    columns, cells_kept = zip(*cores.map(fit, list(used)), strict=True)
    points = assemble(columns, cells_kept, limits)
    encoding = encoded.Encoding(
        format=table.format,
        rows=table.rows,
        rows_without_label=unlabelled,
        rows_dropped=table.rows - unlabelled - len(points),
        delimiter=table.delimiter,
        decimal=numbers.decimal,
        header=table.header,
        title_lines=table.title_lines,
        missing=missing,
        label_column=label_column,
        columns=columns,
        ignored_columns=_ignored(kinds, {label, *used}),
    )
    named = table.header or options.feature_names or points.shape[1] > len(columns)
    names = tuple(name for column in columns for name in encoded.feature_names(column))
    return Dataset(
        points,
        *labels,
        weights=weights,
        sent_rows=rows,
        feature_names=names if named else None,
        encoding=encoding,
        gaps={at: gaps_in(cells_kept[at]) for at, column in enumerate(columns) if column.filled},
    )


def _feature_columns(
    table: Table, kinds: Mapping[Cells, Kind], label: Cells, options: ReadingOptions
) -> dict[Cells, Kind]:
    used: dict[Cells, Kind] = {}
    for cells in table.find_all(options.columns, "columns"):
        if cells in used:
            raise InvalidSetting(f"columns has {quoted(cells.name)} twice. List each column once.")
        if kinds[cells] in ("row_numbers", "identifiers"):  # asked for by name, so kept
            used[cells] = "text" if cells.plain_numbers is None else "number"
        else:
            used[cells] = kinds[cells]
    used = {
        cells: kind
        for cells, kind in (used or kinds).items()
        if cells is not label and kind in ("number", "date", "text")
    }
    if not used:
        raise InvalidData(
            f"No column is left to learn from, with {quoted(label.name)} as the label and without "
            f"empty columns, row numbers and identifiers. {table.listing} If that is not how the "
            "file is laid out, set delimiter or label_column."
        )
    for cells in used:
        table.named(cells.name)  # refuses a name that a query couldn't tell from another
    return used


def _apply_names(table: Table, used: Mapping[Cells, Kind], names: list[str] | None) -> None:
    if names is not None and table.header:
        raise InvalidSetting("feature_names does not apply to a table with a header. Leave it out.")
    if names is not None:
        for cells, name in zip(used, checked_names(names, len(used)), strict=True):
            cells.heading = name


def _fit_numbers(
    cells: Cells, numbers: Vector, weights: Vector | None, dates: Dates | None
) -> Column:
    gap = gaps_in(numbers)
    known = numbers[~gap] if gap.any() else numbers
    fill = encoded.mean_of(known, None if weights is None else weights[~gap])
    name, position, filled = cells.name, cells.position, len(numbers) - len(known)
    if dates is None:
        return NumberColumn(name=name, position=position, fill=fill, filled=filled)
    order = dates.order
    return DateColumn(name=name, position=position, fill=fill, filled=filled, date_order=order)


def _fit_text(
    cells: Cells, rows: Indices | None, weights: Vector | None, limits: Limits
) -> tuple[TextColumn, Indices]:
    coded = cells.coded().only(rows)
    distinct = len(coded.texts)
    if distinct > limits.max_features or distinct * len(coded.codes) > limits.max_cells:
        raise LimitExceeded(
            f"Column {quoted(cells.name)} has {distinct:,} different texts, and a feature for each "
            "would pass the limit on features or cells. Leave it out by listing the others in "
            "columns."
        )
    names, respelled = find_categories(coded)
    names = names or ("",)  # its only cells were in skipped rows
    codes = category_codes(coded, names)
    column = TextColumn(
        name=cells.name,
        position=cells.position,
        categories=names,
        respelled=respelled,
        fill=names[np.bincount(codes + 1, weights, minlength=2)[1:].argmax()],
        filled=int(gaps_in(codes).sum()),
    )
    return column, codes


def _ignored(kinds: Mapping[Cells, Kind], used: set[Cells]) -> tuple[encoded.IgnoredColumn, ...]:
    return tuple(
        encoded.IgnoredColumn(
            name=cells.name,
            position=cells.position,
            reason="not_in_columns"
            if kind == "number" or kind == "date" or kind == "text"
            else kind,
        )
        for cells, kind in kinds.items()
        if cells not in used
    )
