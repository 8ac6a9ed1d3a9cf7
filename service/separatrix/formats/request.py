"""What every reader is given, and what it gives back for a query."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from separatrix.formats.labels import Labels
from separatrix.formats.options import ReadingOptions
from separatrix.learning.arrays import Indices, Matrix
from separatrix.learning.model import Model
from separatrix.limits import Limits

Warn = Callable[[str], None]


@dataclass(frozen=True, slots=True)
class Query:
    """A request to read rows for a trained model."""

    model: Model
    labelled: bool
    options: ReadingOptions
    limits: Limits
    warn: Warn
    """Told of whatever was filled in or passed over."""


class Rows(NamedTuple):
    points: Matrix
    labels: Labels | None = None
    sent_rows: Indices | None = None
