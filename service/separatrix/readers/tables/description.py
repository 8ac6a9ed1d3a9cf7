"""A table's columns, for a client that lets its user choose among them."""

from separatrix.readers.options import ReadingOptions
from separatrix.readers.request import Columns, ColumnSummary
from separatrix.readers.tables.roles import column_kinds, distinct_count, guess_label
from separatrix.readers.tables.table import Table, refuse_nested


def describe(table: Table, options: ReadingOptions) -> Columns:
    refuse_nested(table.columns)
    kinds = column_kinds(table, options)
    guess = guess_label(table, kinds)
    summaries = [
        ColumnSummary(name=cells.name, kind=kind, distinct=distinct_count(cells))
        for cells, kind in kinds.items()
    ]
    return Columns(rows=table.rows, columns=summaries, label_column=guess.name if guess else None)
