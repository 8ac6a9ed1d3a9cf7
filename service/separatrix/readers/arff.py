"""Weka's ARFF to a `Table`."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import arff
import polars as pl

from separatrix.errors import InvalidData, MalformedBody
from separatrix.limits import Limits
from separatrix.readers.tables.table import Table
from separatrix.readers.text import line_at
from separatrix.readers.typed import typed_table
from separatrix.wording import quoted

_BLOCK_CELLS = 2**14
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"\s*@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\{{.*\}}|\w*)", re.IGNORECASE)
_NOMINAL_VALUE = re.compile(rf"({_QUOTED})|([^\s,{{}}'][^,{{}}']*)")
_TYPES = {"date": "string", "integer": "real"}  # the library has no dates, and would round down
_CAUSES = {
    arff.BadAttributeType: "has a type other than numeric, string, date or {a,b,…}",
    arff.BadDataFormat: "doesn't have one value for each attribute",
    arff.BadNominalValue: "has a value that its attribute doesn't list",
    arff.BadNumericalValue: "has a word where a number belongs",
}


class _Lines:
    """The lines, with each declaration in the one form that the library reads rightly."""

    def __init__(self, text: bytes, limits: Limits) -> None:
        self._text, self._limits = text, limits
        self.names: list[str] = []
        self.number, self.last = 0, ""

    def __iter__(self) -> Iterator[str]:
        file = io.TextIOWrapper(io.BytesIO(self._text), "utf-8")
        for self.number, self.last in enumerate(file, 1):
            yield self._declaration(self.last) if "@" in self.last[:20] else self.last

    def _declaration(self, line: str) -> str:
        if not (found := _ATTRIBUTE.match(line)):
            return "@relation r" if line.lstrip().lower().startswith("@relation") else line.strip()
        self.names.append(found[1].strip("'\"").replace("\\'", "'"))
        self._limits.check("max_features", len(self.names) - 1, "or more features")
        kind = _TYPES.get(found[2].lower(), found[2])
        if kind.startswith("{"):
            values = _NOMINAL_VALUE.findall(kind)
            kind = "{" + ",".join(given or f"'{bare.strip()}'" for given, bare in values) + "}"
        return f"@attribute a{len(self.names)} {kind}"


def read_arff(text: bytes, limits: Limits) -> Table:
    lines, blocks = _Lines(text, limits), []
    try:
        document = arff.load(lines, return_type=arff.DENSE_GEN)
        types = [kind for _, kind in document["attributes"]]
        # A sparse row of two bytes fills every column, so the lines are counted first.
        most_rows = line_at(text, len(text.rstrip())) - lines.number
        limits.reserve_dense(most_rows, len(types) - 1)
        dtypes = [pl.Float64 if kind in ("NUMERIC", "REAL") else pl.String for kind in types]
        while rows := list(islice(document["data"], _BLOCK_CELLS // len(types) + 256)):
            blocks.append(list(map(pl.Series, lines.names, zip(*rows, strict=True), dtypes)))
    except (arff.ArffException, csv.Error, LookupError, TypeError, ValueError) as error:
        cause = _CAUSES.get(type(error), "is not laid out as ARFF")
        raise MalformedBody(
            f"Line {lines.number:,}, {quoted(lines.last.strip())}, {cause}. Correct it."
        ) from None
    if not blocks:
        raise InvalidData("The ARFF text has no rows. Send some below @data.")
    table = typed_table("arff", [pl.concat(parts) for parts in zip(*blocks, strict=True)], limits)
    for cells, kind in zip(table.columns, types, strict=True):
        cells.json_types = frozenset()  # its labels are read as they would be in CSV
        cells.categorical = isinstance(kind, list)
    return table
