"""The part that each column of a training table plays: the label, a feature, the IDs or none."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from separatrix.core.columns import IgnoredColumn, LabelColumn, Reason
from separatrix.errors import InvalidData, InvalidSetting
from separatrix.readers.options import ReadingOptions
from separatrix.readers.request import Columns, ColumnSummary, Kind
from separatrix.readers.tables.kinds import (
    USABLE,
    column_kinds,
    distinct_count,
    is_named_as_id,
    is_saved_index,
)
from separatrix.readers.tables.label import choose_label
from separatrix.readers.tables.table import Cells, Table, refuse_nested
from separatrix.wording import quoted


class Roles(NamedTuple):
    features: dict[Cells, Kind]
    ignored: dict[Cells, Reason]
    warnings: list[str]

    @property
    def ignored_columns(self) -> tuple[IgnoredColumn, ...]:
        return tuple(
            IgnoredColumn(name=cells.name, position=cells.position, reason=reason)
            for cells, reason in self.ignored.items()
        )


class Survey:
    """A table's columns as training sees them, given the settings."""

    def __init__(self, table: Table, options: ReadingOptions) -> None:
        self.table, self.options = table, options
        self.listed = table.find_all(options.columns, "columns")
        excluded = table.find_all(options.exclude_columns, "exclude_columns")
        self.set_aside: dict[Cells, Reason] = dict.fromkeys(excluded, "exclude_columns")
        self.ids = table.find_stated(options.id_column, "id_column")
        if self.ids:
            self.set_aside[self.ids] = "id_column"
        refuse_nested(c for c in self.listed or table.columns if c not in self.set_aside)
        self.kinds = column_kinds(table, options, self.set_aside)

    def label(self) -> LabelColumn:
        free = {cells: kind for cells, kind in self.kinds.items() if cells not in self.set_aside}
        label = choose_label(self.table, free, self.options)
        if setting := self.set_aside.get(self.table.columns[label.position]):
            raise InvalidSetting(f"{quoted(label.name)} is in both label_column and {setting}.")
        return label

    def roles(self, label: Cells) -> Roles:
        others = [c for c in self.table.columns if c is not label and c not in self.set_aside]
        kinds = dict(self._listed_kinds()) or self.kinds
        free = set(others)
        features = {c: kind for c, kind in kinds.items() if c in free and kind in USABLE}
        warnings = []
        if not features and not self.listed:
            only = self._last_resort(others, label)
            features = {only: "number"}
            warnings.append(
                f"Column {quoted(only.name)} may only number the rows. It was kept, as there is "
                "nothing else to learn from."
            )
        if not features:
            raise self._nothing_left(label)
        for cells in features:
            self.table.named(cells.name)  # refuses a name that a query couldn't tell from another
        ignored = {c: self._reason(c) for c in self.kinds if c is not label and c not in features}
        if useless := [
            cells for cells in ignored if cells in kinds and cells not in self.set_aside
        ]:
            told = [f"{quoted(c.name)} ({ignored[c].replace('_', ' ')})" for c in useless[:10]]
            more = f" and {len(useless) - 10:,} more" if len(useless) > 10 else ""
            warnings.append(
                f"Left out {', '.join(told)}{more}. To keep a column, list it in columns."
            )
        return Roles(features, ignored, warnings)

    def _listed_kinds(self) -> Iterator[tuple[Cells, Kind]]:
        """A column that is asked for by name is kept, whatever it holds."""
        seen = set()
        for cells in self.listed:
            if cells in seen:
                raise InvalidSetting(
                    f"columns has {quoted(cells.name)} twice. List each column once."
                )
            seen.add(cells)
            if self.kinds[cells] in (*USABLE, "empty"):
                yield cells, self.kinds[cells]
            else:
                yield cells, "text" if cells.plain_numbers is None else "number"

    def _last_resort(self, others: list[Cells], label: Cells) -> Cells:
        """In a table of one number and a label, evenly spaced numbers are a feature."""
        filled = [cells for cells in others if self.kinds[cells] != "empty"]
        if len(filled) == 1 and filled[0].plain_numbers is not None:
            [only] = filled
            if not is_named_as_id(only) and not is_saved_index(only, self.table):
                return only
        raise self._nothing_left(label)

    def _reason(self, cells: Cells) -> Reason:
        match self.kinds[cells]:
            case "number" | "date" | "text" | "words":
                return self.set_aside.get(cells, "not_in_columns")
            case useless:
                return self.set_aside.get(cells, useless)

    def _nothing_left(self, label: Cells) -> InvalidData:
        return InvalidData(
            f"No column is left to learn from, with {quoted(label.name)} as the label and without "
            f"empty columns, row numbers and identifiers. {self.table.listing} List a column in "
            "columns to keep it, or in free_text_columns to read its words. If the file is not "
            "laid out so, set delimiter or label_column."
        )


def describe(table: Table, options: ReadingOptions) -> Columns:
    survey, label = Survey(table, options), None
    kinds = survey.kinds
    with suppress(InvalidData, InvalidSetting):  # training gives the reason
        label = survey.label()
        kinds = kinds | survey.roles(table.columns[label.position]).features
    summaries = [
        ColumnSummary(name=cells.name, kind=kind, distinct=distinct_count(cells))
        for cells, kind in kinds.items()
    ]
    return Columns(rows=table.rows, columns=summaries, label_column=label.name if label else None)
