"""Choose C and gamma by cross-validation, and train the winner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from separatrix.core.dataset import Dataset
from separatrix.core.model import Model
from separatrix.core.progress import Checkpoint, stage
from separatrix.core.reports import Candidate, SearchReport
from separatrix.core.spec import SearchGrid, SvmSpec, scaling_method
from separatrix.errors import IllConditioned, InvalidData, NotSeparable
from separatrix.limits import Limits
from separatrix.native.arrays import Vector
from separatrix.training.folds import Fold, Tally, deal, lone_classes
from separatrix.training.grid import Grid, choose_grid
from separatrix.training.preparation import Preparation
from separatrix.training.train import train, train_path

Spread = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]
"""`[function(item) for item in items]`, run wherever it likes. Both can be pickled."""

_SHARE_BEFORE_REFIT = 0.9


def search(
    dataset: Dataset, spec: SvmSpec, checkpoint: Checkpoint, limits: Limits, spread: Spread
) -> Model:
    """The best candidate trained on every row, with the report of the search."""
    asked = spec.search if isinstance(spec.search, SearchGrid) else SearchGrid()
    # The default scaling depends on whether gamma is set, so it is settled now. A setting may not
    # stand beside its own list, so the lists go: the report has them.
    without_lists = spec.search is True or SearchGrid(folds=asked.folds)
    spec = spec.model_copy(update={"scaling": scaling_method(spec), "search": without_lists})
    prepared = Preparation(dataset, spec)
    grid = choose_grid(prepared, spec, asked)
    size = len(grid.costs) * len(grid.gammas)
    limits.check("max_grid_size", size, "candidates in its search")
    folds = deal(dataset, asked.folds, spec.seed or 0)
    warnings = _lone_class_warnings(dataset, folds)
    tally = Tally(stage(checkpoint, 0, _SHARE_BEFORE_REFIT), size * len(folds))
    candidates = _Trials(dataset, spec, grid, folds, prepared.weights, tally).run(spread)
    refit = stage(checkpoint, _SHARE_BEFORE_REFIT, 1)
    model, best = _train_best(dataset, spec, candidates, refit, limits)
    report = SearchReport(folds=len(folds), candidates=candidates, best=best)
    return replace(model, search=report, warnings=model.warnings + warnings)


def _lone_class_warnings(dataset: Dataset, folds: list[Fold]) -> tuple[str, ...]:
    names = ", ".join(f"{dataset.classes[code]!r:.40}" for code in lone_classes(dataset))
    if names and not folds:
        raise InvalidData(
            f"A search holds rows out, but each class ({names}) has only one. Send more rows, or "
            "leave `search` out."
        )
    warning = f"The search's scores leave out the classes that have only one row: {names}."
    return (warning,) if names else ()


@dataclass(frozen=True, eq=False)
class _Trials:
    """Every candidate on every fold. A piece of the work is one fold at one gamma."""

    dataset: Dataset
    spec: SvmSpec
    grid: Grid
    folds: list[Fold]
    weights: Vector
    tally: Tally

    def run(self, spread: Spread) -> list[Candidate]:
        pieces = list(product(self.grid.gammas, range(len(self.folds))))
        right = np.reshape(spread(self, pieces), (len(self.grid.gammas), len(self.folds), -1))
        held_out = sum(self.weights[fold.held_out].sum() for fold in self.folds)
        scores = (right.sum(axis=1).T / held_out).round(12)  # so that round-off breaks no tie
        return [
            Candidate(C=cost, gamma=gamma, score=None if np.isnan(score) else score)
            for (cost, gamma), score in zip(product(*self.grid), scores.flat, strict=True)
        ]

    def __call__(
        self, piece: tuple[float | None, int], checkpoint: Checkpoint | None = None
    ) -> Vector:
        """For each C, the weight of the held-out rows that it gets right; NaN if it can't train.

        Another process, which the search's checkpoint doesn't reach, passes its own.
        """
        gamma, fold = piece[0], self.folds[piece[1]]
        training, points = self.dataset.split(fold.kept, fold.held_out)
        truth, weights = self.dataset.codes[fold.held_out], self.weights[fold.held_out]
        spec = self.spec.model_copy(update={"gamma": gamma})
        right = []
        for model in train_path(training, spec, self.grid.costs, checkpoint or self.tally):
            right.append(weights @ (model.predict(points).codes == truth) if model else np.nan)
            self.tally.count_one()
        return np.array(right)


def _train_best(
    dataset: Dataset,
    spec: SvmSpec,
    candidates: list[Candidate],
    checkpoint: Checkpoint,
    limits: Limits,
) -> tuple[Model, Candidate]:
    """A winner that can't be trained on all the rows loses its score, and the next one is tried."""
    while True:
        best = max(candidates, key=lambda rival: -1 if rival.score is None else rival.score)
        winner = spec.model_copy(update={"C": best.C, "gamma": best.gamma})
        try:
            return train(dataset, winner, checkpoint, limits=limits), best
        except (IllConditioned, NotSeparable):
            candidates[candidates.index(best)] = best.model_copy(update={"score": None})
            if all(rival.score is None for rival in candidates):
                raise
