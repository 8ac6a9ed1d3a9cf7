"""Which column of a table holds the labels, and whether they are classes."""

from collections.abc import Mapping

from separatrix.core.columns import LabelColumn, LabelRule
from separatrix.errors import InvalidData, InvalidSetting
from separatrix.readers.labels import Labels, refuse_measurements
from separatrix.readers.options import ReadingOptions
from separatrix.readers.request import Kind
from separatrix.readers.tables.categories import LabelCells
from separatrix.readers.tables.kinds import USABLE, are_varied, are_whole, contents, distinct_count
from separatrix.readers.tables.spelling import LABEL_NAMES, folded
from separatrix.readers.tables.table import Cells, Table
from separatrix.wording import listed, quoted

_FEW_CLASSES = 10


def choose_label(table: Table, kinds: Mapping[Cells, Kind], options: ReadingOptions) -> LabelColumn:
    """`kinds` has the columns to guess among."""

    def chosen(cells: Cells, rule: LabelRule) -> LabelColumn:
        return LabelColumn(name=cells.name, position=cells.position, chosen_by=rule)

    if options.label_column is not None:
        return chosen(table.find(options.label_column, "label_column"), "label_column")
    if (named := named_label(table)) and named in kinds:
        return chosen(named, "name")
    usable = [cells for cells in kinds if kinds[cells] in USABLE]
    candidates = _candidates(usable, kinds, table)
    if len(candidates) == 1 and kinds[candidates[0]] == "text":
        return chosen(candidates[0], "only_text_column")
    filled = [cells for cells in kinds if kinds[cells] != "empty"]
    if filled and not table.header and not _is_contested(filled[-1], table, candidates, kinds):
        return chosen(filled[-1], "last_column")
    # Amid other measurements, a column of 0 and 1 is as likely one of them.
    if len(candidates) == 1 and (
        "words" in kinds.values() or candidates[0] in (usable[0], usable[-1])
    ):
        return chosen(candidates[0], "only_candidate")
    names = [cells.name for cells in candidates]
    doubt = f"{listed(names, 10)} could hold classes" if names else "none looks like classes"
    raise InvalidSetting(
        "It isn't clear which column holds the labels: none is named label, class or target, or "
        f"y apart from x, and {doubt}. Set label_column. {table.listing}",
        columns=[cells.name[:100] for cells in table.columns[:1000]],
    )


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


def refuse_unclear_marks(label: LabelCells) -> None:
    """Ask about NA or the like where it is among words, and is as common as a class."""
    every, counts = label.cells.coded, label.cells.coded.counts()
    if len(every.texts) == len(label.coded.texts) or contents(label.cells) != "text":
        return
    marked = counts * ~every.texts.is_in(label.coded.texts.to_list()).to_numpy()
    if marked.max() >= max(3, counts.sum() / max(10, 2 * len(counts))):
        raise InvalidData(
            f"{marked.max():,} rows have {quoted(every.texts[int(marked.argmax())])} in column "
            f"{quoted(label.cells.name)}, which may be a class or mark a missing label. If it is a "
            "class, list the column in text_columns. To skip those rows, set missing=impute."
        )


def check_classes(labels: Labels, column: LabelColumn, table: Table) -> None:
    """Refuse measurements. A guess is held to more: it may have no three fractions."""
    subject = f"The labels in column {quoted(column.name)}"
    cure = "Set label_column to a column of classes; or, if each is one, list it in text_columns."
    refuse_measurements(labels, subject, cure)
    trusted = column.chosen_by == "label_column" or folded(column.name) in ("label", "class")
    fractions = any(isinstance(label, float) and label % 1 for label in labels.classes)
    if fractions and len(labels.classes) > 2 and not trusted:
        raise InvalidData(f"{subject} look like measurements rather than classes. {table.listing}")


def _candidates(usable: list[Cells], kinds: Mapping[Cells, Kind], table: Table) -> list[Cells]:
    """The columns that could hold classes: categories, and a few whole numbers that repeat."""
    texts = {cells: distinct_count(cells) for cells in usable if kinds[cells] == "text"}

    most_texts, has_words = max(texts.values(), default=0), "words" in kinds.values()

    def could_be_classes(cells: Cells) -> bool:
        if kinds[cells] != "number":
            return cells in texts and (texts[cells] > 1 or len(texts) == 1)
        numbers, most = cells.plain_numbers, min(_FEW_CLASSES, table.rows // 2)
        # Where a label is to be expected, many numbers may be classes too.
        if has_words or (cells is usable[-1] and (texts or not table.header)):
            most = max(most, min(100 if texts else 1000, table.rows // 5))
        if numbers is None or are_varied(numbers, most) or not are_whole(numbers):
            return False
        distinct = distinct_count(cells)
        return 2 <= distinct <= most and not _FEW_CLASSES < distinct <= most_texts

    return list(filter(could_be_classes, usable))


def _is_contested(
    last: Cells, table: Table, candidates: list[Cells], kinds: Mapping[Cells, Kind]
) -> bool:
    """Without a header the label is last by custom. Whether another column has as good a claim."""
    first = next((cells for cells in kinds if kinds[cells] in USABLE), None)
    if kinds[last] == "text":
        rivals = [cells for cells in candidates if cells is first and kinds[cells] == "text"]
    else:
        rivals = [cells for cells in candidates if cells is first or kinds[cells] == "text"]
    has_rival = table.rows >= 10 and bool(set(rivals) - {last})
    return kinds[last] == "words" or (has_rival and distinct_count(last) > 1)
