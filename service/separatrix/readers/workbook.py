"""A sheet of an xlsx workbook to a `Table`, by way of CSV.

calamine holds a sheet as a full grid, with a copy of a text for each cell that shares it, so a
tiny file can take gigabytes. It runs in a process of its own (`sheets.py`), under a cap on memory.
"""

import json
import re
import subprocess
import sys
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from separatrix.core.model import Model
from separatrix.errors import InvalidData, InvalidSetting, LimitExceeded, MalformedBody
from separatrix.limits import Limits
from separatrix.readers.media import Content
from separatrix.readers.options import ReadingOptions
from separatrix.readers.tables.delimited import read_delimited
from separatrix.readers.tables.table import Table
from separatrix.readers.unpacking import check_unpacked
from separatrix.wording import listed, quoted

_CONVERTER = str(Path(__file__).with_name("sheets.py"))
_LEAST_MEMORY, _MEMORY_A_BYTE = 2**28, 10
_TOO_LARGE = re.compile(rb"memory allocation|MemoryError|limit exceeded")
_DAMAGED = "The body is not a whole xlsx workbook. Save the sheet as CSV, or as xlsx again."


def read_workbook(
    content: Content, options: ReadingOptions, limits: Limits, model: Model | None
) -> Table:
    cells_by_sheet, name, text = _convert(content, options.sheet, limits)
    sheets = f"The sheets with data are {listed(list(cells_by_sheet))}."
    if not cells_by_sheet:
        raise InvalidData("The workbook is empty. Send some rows.")
    if name is None:
        raise InvalidSetting(f"sheet names {quoted(options.sheet)}, which has no data. {sheets}")
    if options.sheet is None and cells_by_sheet[name] < max(cells_by_sheet.values()):
        raise InvalidSetting(f"It isn't clear which sheet to read. Set sheet. {sheets}")
    table = read_delimited(text, options.model_copy(update={"delimiter": ","}), limits, model)
    if options.sheet is None and (others := [sheet for sheet in cells_by_sheet if sheet != name]):
        table.warnings += (f"Read the sheet {quoted(name)}, and not {listed(others)}. See sheet.",)
    return replace(table, format="xlsx", delimiter=None)


def _convert(
    content: Content, sheet: str | None, limits: Limits
) -> tuple[dict[str, int], str | None, bytes]:
    """The number of cells in each sheet that has data, the sheet that was read, and its CSV."""
    try:
        unpacked = sum(file.file_size for file in ZipFile(BytesIO(content)).infolist())
    except BadZipFile:
        raise MalformedBody(_DAMAGED) from None
    task = {
        "sheet": sheet,
        "memory": _LEAST_MEMORY + _MEMORY_A_BYTE * unpacked,
        "most_bytes": limits.max_body_bytes,
    }
    command = [sys.executable, "-P", _CONVERTER]
    sent = b"\n".join((json.dumps(task).encode(), content))
    done = subprocess.run(command, input=sent, capture_output=True)
    if _TOO_LARGE.search(done.stderr):
        raise LimitExceeded(
            "The workbook unpacks to far more than its size suggests. Remove any stray cells far "
            "from the table, or save the sheet as CSV."
        )
    if done.returncode:
        raise MalformedBody(_DAMAGED)
    summary, _, text = done.stdout.partition(b"\n")
    check_unpacked(len(text), limits)
    cells_by_sheet, name = json.loads(summary)
    return cells_by_sheet, name, text.replace(b"\0", b" ")
