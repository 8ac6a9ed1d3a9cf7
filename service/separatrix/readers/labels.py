"""Labels to sorted classes and codes, keeping each label exactly as it was sent."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from separatrix.core.dataset import Label
from separatrix.errors import InvalidData
from separatrix.limits import Limits
from separatrix.native.arrays import Indices

_LONGEST = 1_000


class Labels(NamedTuple):
    classes: tuple[Label, ...]
    codes: Indices


def sorted_labels(
    values: Sequence[Label], codes: Indices, place: Callable[[int], str], limits: Limits
) -> Labels:
    """The labels `values[codes]`. Values may repeat, and are all of one kind."""
    check_class_count(len(set(values)), limits)
    for code, value in enumerate(values):
        if fault := _fault(value):
            raise InvalidData(f"The label at {place(int((codes == code).argmax()))} {fault}.")
    classes = tuple(sorted(set(values)))
    rank = {label: position for position, label in enumerate(classes)}
    return Labels(classes, np.array([rank[value] for value in values], np.int64)[codes])


def check_class_count(count: int, limits: Limits) -> None:
    limits.check("max_classes", count, "or more classes (distinct labels)")


def _fault(label: Label) -> str | None:
    if isinstance(label, str):
        if len(label) > _LONGEST:
            return f"is longer than {_LONGEST:,} characters. Shorten it"
        if label.encode(errors="replace").decode() != label:
            return "holds broken Unicode: half of a surrogate pair. Send whole characters"
    elif isinstance(label, float) and not math.isfinite(label):
        return "is NaN or infinity. Give the row a class, or leave it out"
    elif not -(2**63) <= label < 2**64:
        return "doesn't fit in 64 bits. Send such labels as strings"
    return None
