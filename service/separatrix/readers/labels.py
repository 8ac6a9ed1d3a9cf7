"""Labels to sorted classes and codes, and the rules on labels that hold in every format."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from separatrix.core.dataset import Label
from separatrix.errors import InvalidData
from separatrix.limits import Limits
from separatrix.native.arrays import Indices
from separatrix.wording import kind_of, listed, quoted

_LONGEST = 1_000
_FEW_CLASSES = 20


class Labels(NamedTuple):
    classes: tuple[Label, ...]
    codes: Indices

    @classmethod
    def of(cls, values: Sequence[Label], codes: Indices) -> "Labels":
        """The labels `values[codes]`. Values may repeat, and are all of one kind."""
        classes = tuple(sorted(set(values)))
        rank = {label: position for position, label in enumerate(classes)}
        return cls(classes, np.array([rank[value] for value in values], np.int64)[codes])

    def counts(self) -> Indices:
        return np.bincount(self.codes, minlength=len(self.classes))


def sorted_labels(
    values: Sequence[Label], codes: Indices, place: Callable[[int], str], limits: Limits
) -> Labels:
    """`Labels.of`, once each label and their number are checked. `place` names a row's label."""
    for code, value in enumerate(values):
        if fault := _fault(value):
            raise InvalidData(f"The label at {place(int((codes == code).argmax()))} {fault}.")
    labels = Labels.of(values, codes)
    refuse_too_many(labels, len(labels.classes), limits)
    return labels


def refuse_too_many(some: Labels, classes: int, limits: Limits) -> None:
    """Hold the number of `classes` to its limit. `some` of the labels may show the real cause."""
    if classes > limits.max_classes:
        refuse_measurements(some)
    limits.check("max_classes", classes, "or more classes (distinct labels)")


def are_measurements(labels: Labels) -> bool:
    """Whether the labels are numbers that are too varied, or repeat too little, to be classes."""
    numbers = [label for label in labels.classes if isinstance(label, int | float)]
    distinct, rows = len(numbers), len(labels.codes)
    if any(number % 1 for number in numbers):
        return distinct > _FEW_CLASSES or distinct > max(4, rows / 2)
    if distinct <= _FEW_CLASSES or (0 <= numbers[0] <= 2 and numbers[-1] < 2 * distinct):
        return False  # classes numbered from 0 or 1, however few rows they have
    return rows < 5 * distinct and 5 * int((labels.counts() == 1).sum()) > distinct


def refuse_measurements(
    labels: Labels,
    subject: str = "The labels",
    cure: str = "Group them into classes; or, if each is a class, send them as text.",
) -> None:
    if are_measurements(labels):
        raise InvalidData(
            f"{subject} are measurements rather than classes: {len(labels.codes):,} rows have "
            f"{len(labels.classes):,} different numbers, such as {listed(labels.classes[:3])}. "
            f"A classifier can't predict an amount. {cure}"
        )


def merge_unicode_forms(labels: Labels, known: Sequence[Label] = ()) -> Labels:
    """Make one label of those that differ only in Unicode form, as é and e + ◌́ do.

    It is spelled as in `known`, a model's classes, or else as most of its rows spell it.
    """
    texts = [label for label in labels.classes if isinstance(label, str)]
    if all(map(str.isascii, texts)):
        return labels
    by_rising_count = [texts[code] for code in labels.counts().argsort(kind="stable")]
    usual = {_composed(label): label for label in (*by_rising_count, *known)}
    exact = set(known)
    return Labels.of([t if t in exact else usual[_composed(t)] for t in texts], labels.codes)


def matched_to_classes(
    labels: Labels, classes: Sequence[Label], warn: Callable[[str], None]
) -> Labels:
    """The labels to evaluate a model on. Refused if most are its `classes` under other names."""
    sent, known = labels.classes[0], classes[0]
    if kind_of(sent) != kind_of(known):
        raise InvalidData(
            f"The label {quoted(sent)} is {kind_of(sent)}, but each of the model's classes is "
            f"{kind_of(known)}, such as {quoted(known)}. Send labels of the type it was trained on."
        )
    labels = merge_unicode_forms(labels, classes)
    rows = dict(zip(labels.classes, labels.counts().tolist(), strict=True))
    unknown = sorted(rows.keys() - set(classes))
    if not unknown:
        return labels
    namesakes = _namesakes(unknown, classes)
    respelled, meant = list(namesakes), list(dict.fromkeys(namesakes.values()))
    if len(rows) == len(classes):  # a new name for each absent class, as 0 is for -1
        respelled, meant = unknown, sorted(set(classes) - rows.keys())
    count = sum(rows[label] for label in respelled)
    cause = (
        f"{count:,} of the {len(labels.codes):,} rows are labelled {listed(respelled, 5)}, where "
        f"the model has {listed(meant, 5)}."
    )
    if 2 * count > len(labels.codes):
        raise InvalidData(f"{cause} Spell the labels as they were in training.")
    if count:
        warn(f"{cause} They count as wrong.")
    elif len(unknown) == len(rows):
        warn(f"No row has any of the model's classes, which are {listed(classes, 5)}.")
    return labels


def _namesakes(labels: Sequence[Label], classes: Sequence[Label]) -> dict[Label, Label]:
    """The class that each label may stand for: one with its letters, or one that is its last word
    or has it as its last, as with `setosa` and `Iris-setosa`."""
    whole = {_letters(known): known for known in classes}
    either = {_last_word(known): known for known in classes} | whole
    found = {it: either.get(_letters(it), whole.get(_last_word(it))) for it in labels}
    return {label: known for label, known in found.items() if known is not None}


def _last_word(label: Label) -> Label:
    return _letters(re.split(r"[\W_]+", label)[-1] or label) if isinstance(label, str) else label


def _composed(label: Label) -> str:
    return unicodedata.normalize("NFC", str(label))


def _letters(label: Label) -> Label:
    """What is left of a text when case, accents, spacing and punctuation don't count."""
    if not isinstance(label, str):
        return label
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", label).casefold())) or label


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
