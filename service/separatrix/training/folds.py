"""Seeded, stratified folds for cross-validation."""

from dataclasses import dataclass

import numpy as np

from separatrix.core.dataset import Dataset
from separatrix.core.progress import Checkpoint, unwatched
from separatrix.native.arrays import Indices


@dataclass(frozen=True, eq=False)
class Fold:
    kept: Indices
    held_out: Indices


def deal(dataset: Dataset, count: int, seed: int) -> list[Fold]:
    """Deal each class's shuffled rows round `count` folds, or fewer if the rows run out.

    Every fold trains on every class, so a class's only row is never held out. Rows of weight zero
    are in no fold at all.
    """
    rows = weighted_rows(dataset)
    shuffled = np.random.default_rng(seed).permutation(rows)
    dealt = shuffled[np.argsort(dataset.codes[shuffled], kind="stable")]
    dealt = dealt[~np.isin(dataset.codes[dealt], lone_classes(dataset))]
    fold_of = np.full(len(dataset.codes), -1)
    fold_of[dealt] = np.arange(len(dealt)) % count
    return [
        Fold(rows[fold_of[rows] != fold], rows[fold_of[rows] == fold])
        for fold in range(min(count, len(dealt)))
    ]


def weighted_rows(dataset: Dataset) -> Indices:
    weights = dataset.weights
    return np.arange(len(dataset.codes)) if weights is None else np.flatnonzero(weights)


def lone_classes(dataset: Dataset) -> Indices:
    """The codes of the classes that have one row."""
    return np.flatnonzero(np.bincount(dataset.codes[weighted_rows(dataset)]) == 1)


class Tally:
    """One checkpoint for many fits that run side by side: the share of them that are done."""

    def __init__(self, checkpoint: Checkpoint, total: int) -> None:
        self._checkpoint = checkpoint
        self._total = total
        self._done = 0

    def __call__(self, _share_of_one_fit: float) -> None:
        self._checkpoint(self._done / self._total)

    def __reduce__(self) -> tuple[object, ...]:
        """A checkpoint stays in its process. Whoever sends fits elsewhere watches them there."""
        return Tally, (unwatched, self._total)

    def count_one(self) -> None:
        self._done += 1
        self(0)
