"""The part that each column of a training table plays: the label, a feature, the IDs or none."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import cast

from separatrix.core.columns import IgnoredColumn, LabelColumn, LabelRule, Reason
from separatrix.errors import InvalidData, InvalidSetting
from separatrix.readers.options import ReadingOptions
from separatrix.readers.request import Columns, ColumnSummary, Kind
from separatrix.readers.tables import kinds
from separatrix.readers.tables.kinds import USABLE, contents, distinct_count
from separatrix.readers.tables.spelling import LABEL_NAMES, folded
from separatrix.readers.tables.table import Cells, Table, refuse_nested
from separatrix.wording import listed, quoted

_FEW_CLASSES = 10


class Roles:
    """A table's columns as training sees them, given the settings."""

    def __init__(self, table: Table, options: ReadingOptions) -> None:
        self.table, self.options = table, options
        self.listed = table.find_all(options.columns, "columns")
        self.ids = table.find_stated(options.id_column, "id_column")
        excluded = table.find_all(options.exclude_columns, "exclude_columns")
        self.set_aside: dict[Cells, Reason] = dict.fromkeys(excluded, "exclude_columns")
        self.set_aside |= {self.ids: "id_column"} if self.ids else {}
        refuse_nested(c for c in self.listed or table.columns if c not in self.set_aside)
        self.kinds = kinds.column_kinds(table, options, self.set_aside)
        self.free = [
            c for c in table.columns if c not in self.set_aside and self.kinds[c] != "empty"
        ]

    def label(self) -> LabelColumn:
        stated = self.table.find_stated(self.options.label_column, "label_column")
        rule: LabelRule
        cells, rule = (stated, "label_column") if stated else self._guess_label()
        if setting := self.set_aside.get(cells):
            raise InvalidSetting(f"{quoted(cells.name)} is in both label_column and {setting}.")
        return LabelColumn(name=cells.name, position=cells.position, chosen_by=rule)

    def features(self, label: Cells) -> dict[Cells, Kind]:
        """The columns to learn from. One that is in `columns` is kept, whatever it holds."""
        others = dict.fromkeys(cells for cells in self.free if cells is not label)
        kept = [c for c in self.listed or others if c in others]
        if len(set(kept)) < len(kept):
            twice = max(kept, key=kept.count)
            raise InvalidSetting(f"columns has {quoted(twice.name)} twice. List each column once.")
        # In a table of one number and a label, even evenly spaced numbers are a feature.
        if not self.listed and not (len(kept) == 1 and kinds.may_be_measured(kept[0], self.table)):
            kept = [cells for cells in kept if self.kinds[cells] in USABLE]
        if not kept:
            raise InvalidData(
                f"No column is left to learn from, with {quoted(label.name)} as the label and "
                f"without empty columns, row numbers and identifiers. {self.table.listing} List a "
                "column in columns to keep it, or in free_text_columns to read its words. If the "
                "file is not laid out so, set delimiter or label_column."
            )
        features: dict[Cells, Kind] = {}
        for cells in kept:
            self.table.named(cells.name)  # refuses a name that a query couldn't tell from another
            forced: Kind = "text" if cells.plain_numbers is None else "number"
            features[cells] = self.kinds[cells] if self.kinds[cells] in USABLE else forced
        return features

    def ignored(self, label: Cells, features: dict[Cells, Kind]) -> Iterator[IgnoredColumn]:
        for cells, kind in self.kinds.items():
            if cells is not label and cells not in features:
                unasked = cast(Reason, "not_in_columns" if kind in USABLE else kind)
                reason = self.set_aside.get(cells, unasked)
                yield IgnoredColumn(name=cells.name, position=cells.position, reason=reason)

    def warnings(self, label: Cells, features: dict[Cells, Kind]) -> list[str]:
        """Tell of the columns that were left out unasked, or kept though they look useless."""
        useless = [c for c in self.listed or self.kinds if self.kinds[c] not in USABLE]
        left = [
            c for c in useless if c not in features and c not in self.set_aside and c is not label
        ]
        told = [f"{quoted(c.name)} ({self.kinds[c].replace('_', ' ')})" for c in left[:10]]
        names = ", ".join(told) + (f" and {len(left) - 10:,} more" if len(left) > 10 else "")
        return [f"Left out {names}. To keep a column, list it in columns."] * bool(left) + [
            f"Column {quoted(cells.name)} may only number the rows, but there is no other feature."
            for cells in useless
            if cells in features and not self.listed
        ]

    def _guess_label(self) -> tuple[Cells, LabelRule]:
        table, kind = self.table, self.kinds
        if (named := named_label(table)) and named not in self.set_aside:
            return named, "name"
        usable = [cells for cells in self.free if kind[cells] in USABLE]
        candidates = self._candidates(usable)
        only = candidates[0] if len(candidates) == 1 else None
        if only and kind[only] != "number":
            return only, "only_text_column"
        by_custom = (usable if table.rows >= 10 else self.free) if not table.header else []
        if by_custom and kind[last := by_custom[-1]] != "words":
            # The label is last by custom, but the first column is a custom too.
            rivals = {c for c in candidates if c in usable[:1] or kind[c] == "text"} - {last}
            if kind[last] == "text":
                rivals = {c for c in rivals if c in usable[:1] and kind[c] == "text"}
            if not rivals or table.rows < 10 or distinct_count(last) < 2:
                return last, "last_column"
        # Amid measurements, a column of 0 and 1 is as likely one of them.
        if only and ("words" in kind.values() or only in (usable[0], usable[-1])):
            return only, "only_candidate"
        names = listed([cells.name for cells in sorted(candidates, key=table.columns.index)[:10]])
        raise InvalidSetting(
            "It isn't clear which column holds the labels: none is named label, class or target, "
            f"or y apart from x, and {names or 'none'} could hold classes. Set label_column. "
            f"{table.listing}",
            columns=[cells.name[:100] for cells in table.columns[:1000]],
        )

    def _candidates(self, usable: list[Cells]) -> list[Cells]:
        """The columns that could hold classes: categories, and a few whole numbers that repeat."""
        table, has_words = self.table, "words" in self.kinds.values()
        texts = {cells: distinct_count(cells) for cells in usable if self.kinds[cells] == "text"}
        few, most_texts = min(_FEW_CLASSES, table.rows // 2), max(texts.values(), default=0)
        many = max(few, min(100 if texts else 1000, table.rows // 5))

        def numbers_classes(cells: Cells) -> bool:
            expected = has_words or (cells is usable[-1] and (texts or not table.header))
            distinct = kinds.count_if_few_and_whole(cells, many if expected else few)
            return distinct >= 2 and not _FEW_CLASSES < distinct <= most_texts

        numbers = filter(numbers_classes, (c for c in usable if self.kinds[c] == "number"))
        found = [c for c in texts if texts[c] > 1 or len(texts) == 1] + list(islice(numbers, 10))
        plain = [cells for cells in self.free if self.kinds[cells] != "words"]
        if not (has_words and len(self.free) == 2):  # beside messages alone, any column will do
            plain = [cells for cells in plain if self.kinds[cells] == "rare_categories"]
        wordy = [cells for cells in usable if self.kinds[cells] == "words"]
        repeating = (c for c in wordy if len(wordy) > 1 and 2 * distinct_count(c) <= table.rows)
        return found or plain or list(repeating)


def named_label(table: Table) -> Cells | None:
    """The column with a usual name for the label, unless it is the y of `x,y,colour`."""
    cells = next(filter(None, map(table.named, LABEL_NAMES)), None)
    if cells is None:
        return None
    at = table.columns.index(cells)
    names = [folded(other.name) for other in table.columns[max(at - 1, 0) : at + 1]]
    if names == ["x", "y"] and contents(cells) == "number":
        later = table.columns[at + 1 :]
        if any(contents(other) in ("number", "text") for other in later):
            return None
    return cells


def describe(table: Table, options: ReadingOptions) -> Columns:
    roles, label = Roles(table, options), None
    with suppress(InvalidData, InvalidSetting):  # training gives the reason
        label = roles.label()
        roles.kinds |= roles.features(table.columns[label.position])
    summaries = [
        ColumnSummary(name=cells.name, kind=kind, distinct=distinct_count(cells))
        for cells, kind in roles.kinds.items()
    ]
    return Columns(rows=table.rows, columns=summaries, label_column=label.name if label else None)
