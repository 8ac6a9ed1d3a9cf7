"""Seeded, stratified folds for cross-validation."""

import math
from dataclasses import dataclass

import numpy as np

from separatrix.core.dataset import Dataset
from separatrix.errors import InvalidData
from separatrix.native.arrays import Indices, Vector

FOLDS = 5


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


def refuse_if_no_folds(folds: list[Fold], dataset: Dataset, setting: str) -> None:
    if not folds:
        names = ", ".join(f"{label!r:.40}" for label in dataset.classes[:20])
        raise InvalidData(
            f"`{setting}` holds rows out, but each class ({names}) has only one. Send more rows, "
            f"or leave `{setting}` out."
        )


def enough_folds(folds: list[Fold], dataset: Dataset, rows_of_each_class: int) -> list[Fold]:
    """The first few folds that together hold out so many rows of each class, or else all."""
    smallest = np.bincount(dataset.codes[weighted_rows(dataset)]).min()
    return folds[: math.ceil(len(folds) * max(rows_of_each_class, 1) / smallest)]


def stratified_sample(
    codes: Indices, size: int, least: int = 5, seed: int = 0
) -> tuple[Indices, Vector]:
    """About `size` positions in `codes`, in order, and how many rows each stands for.

    A class gets its share of them, or `least` if that is more and there is room.
    """
    if len(codes) <= size:
        return np.arange(len(codes)), np.ones(len(codes))
    sizes = np.bincount(codes)
    least = max(min(least, size // len(sizes)), 5)
    quotas = np.minimum(sizes, np.maximum(least, np.ceil(sizes * (size / len(codes)))))
    shuffled = np.random.default_rng(seed).permutation(len(codes))
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    places = np.arange(len(codes)) - np.repeat(sizes.cumsum() - sizes, sizes)
    chosen = np.sort(by_class[places < np.repeat(quotas, sizes)])
    return chosen, sizes[codes[chosen]] / quotas[codes[chosen]]


def weighted_rows(dataset: Dataset) -> Indices:
    weights = dataset.weights
    return np.arange(len(dataset.codes)) if weights is None else np.flatnonzero(weights)


def lone_classes(dataset: Dataset) -> Indices:
    """The codes of the classes that have one row."""
    return np.flatnonzero(np.bincount(dataset.codes[weighted_rows(dataset)]) == 1)
