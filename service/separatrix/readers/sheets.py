"""A program that writes one sheet of a workbook as CSV, for `workbook.py`.

It reads a line of JSON, which is its task, and then the workbook. It writes a line of JSON about
the sheets, and then the CSV. It imports nothing of the service, so that it starts quickly.
"""

import csv
import json
import sys
from contextlib import suppress
from io import BytesIO
from types import SimpleNamespace

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum


def convert(sheet: str | None, memory: int, most_bytes: int) -> None:
    """With no `sheet` named, it is the first visible one that has rows and columns."""
    _cap_memory(memory)
    book = CalamineWorkbook.from_filelike(BytesIO(sys.stdin.buffer.read()))
    sheets = {
        about.name: book.get_sheet_by_name(about.name, load_merged_cells=False)
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet
        and (about.visible == SheetVisibleEnum.Visible or about.name == sheet)
    }
    sizes = {name: one.height * one.width for name, one in sheets.items() if one.height}
    tables = [name for name in sizes if sheets[name].height > 1 < sheets[name].width]
    name = next((name for name in (*tables, *sizes) if sheet in (None, name)), None)
    write = sys.stdout.buffer.write
    write(json.dumps([sizes, name]).encode() + b"\n")
    writer = csv.writer(SimpleNamespace(write=lambda line: write(line.encode())))
    for row in sheets[name].iter_rows() if name else ():
        most_bytes -= writer.writerow(map(_as_shown, row))
        if most_bytes < 0:
            break


def _as_shown(cell: object) -> object:
    """A workbook holds every number as a float."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell


def _cap_memory(size: int) -> None:
    with suppress(ImportError, ValueError):  # Windows and macOS have no such cap
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (size, size))


if __name__ == "__main__":
    convert(**json.loads(sys.stdin.buffer.readline()))
