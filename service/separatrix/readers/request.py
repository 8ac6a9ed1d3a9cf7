"""What the readers are asked, and what they give back besides a `Dataset`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from separatrix.core.columns import UselessKind
from separatrix.core.dataset import Label
from separatrix.core.model import Model
from separatrix.core.points import Points
from separatrix.limits import Limits
from separatrix.native.arrays import Indices
from separatrix.readers.labels import Labels
from separatrix.readers.options import ReadingOptions

Warn = Callable[[str], None]
Kind = Literal["number", "date", "text", "words", UselessKind]


@dataclass(frozen=True, slots=True)
class QueryContext:
    """A request to read rows for a trained model."""

    model: Model
    labelled: bool
    options: ReadingOptions
    limits: Limits
    warn: Warn
    """Told of whatever was filled in or passed over."""


class QueryRows(NamedTuple):
    points: Points
    labels: Labels | None = None
    sent_rows: Indices | None = None
    ids: list[Label | None] | None = None
    """The cells of the ID column, as sent, if the rows came with one."""


class ColumnSummary(BaseModel):
    name: str = Field(description="As `label_column` and `columns` take it.")
    kind: Kind = Field(description="Only `number`, `date`, `text` and `words` are used by default.")
    distinct: int = Field(description="How many different values it holds.")


class Columns(BaseModel):
    """What a table holds, as training would see it."""

    rows: int
    columns: list[ColumnSummary]
    label_column: str | None = Field(description="The default label; null if one must be named.")
