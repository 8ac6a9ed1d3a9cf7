"""Try a search's candidates on its folds, and score them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from separatrix.core.dataset import Dataset
from separatrix.core.points import Points
from separatrix.core.progress import Checkpoint, Parts, stage, unwatched
from separatrix.core.reports import Metric
from separatrix.native.arrays import Vector
from separatrix.training.evaluation import Ranking
from separatrix.training.folds import Fold
from separatrix.training.grid import Path
from separatrix.training.train import train_path
from separatrix.training.validation import Predicted

Spread = Callable[["Trials", Sequence[Any]], list[Any]]
"""`[trials(piece) for piece in pieces]`, run wherever it likes. Both can be pickled."""

HOPELESS = 2.0
"""A candidate this many standard errors behind another is not going to win."""
LARGE_FOLD = 300
"""On so many held-out rows, a smaller difference can be trusted too."""


class Trial(NamedTuple):
    """One candidate on one fold."""

    predicted: Predicted
    credits: Vector
    """What each held-out row adds to the score, which is their weighted mean."""
    earned: float
    """Their weighted sum."""


class Scoring:
    """Every metric as a weighted mean over held-out rows, so that its noise can be measured."""

    def __init__(
        self, metric: Metric, dataset: Dataset, folds: list[Fold], weights: Vector
    ) -> None:
        """`weights` has each row's sample and class weight."""
        self._by_rank = metric == "roc_auc"
        self._truths = [dataset.codes[fold.held_out] for fold in folds]
        if metric != "weighted_accuracy":
            weights = dataset.sample_weights
        if metric == "balanced_accuracy":
            weights = weights / np.bincount(dataset.codes, weights)[dataset.codes]
        self.weights = [weights[fold.held_out] for fold in folds]
        if self._by_rank:  # each class counts alike, in the folds that have both
            for truth, part in zip(self._truths, self.weights, strict=True):
                totals = np.bincount(truth, part, 2)
                part *= totals.all() / totals[truth]
        self._totals = [float(part.sum()) for part in self.weights]

    def trial(self, fold: int, predicted: Predicted) -> Trial:
        credits = self._credits(fold, predicted)
        return Trial(predicted, credits, float(self.weights[fold] @ credits))

    def _credits(self, fold: int, predicted: Predicted) -> Vector:
        truth, weights = self._truths[fold], self.weights[fold]
        if not self._by_rank:
            return np.asarray(predicted.codes == truth)
        scores = predicted.evidence[:, 0]
        if not (ranking := Ranking.of(scores, truth, weights)):
            return np.zeros(len(truth))
        return 2 * ranking.placements(scores, truth) - ranking.roc_auc()  # DeLong's variance

    def score(self, trials: Sequence[Trial], without: int | None = None) -> float:
        """The metric over the first folds, rounded so that round-off breaks no tie."""
        folds = [fold for fold in range(len(trials)) if fold != without]
        earned = sum(trials[fold].earned for fold in folds)
        return round(earned / (sum(self._totals[fold] for fold in folds) or 1), 12)

    def is_behind(self, trials: Iterable[Trial], leader: Iterable[Trial], errors: float) -> bool:
        """Whether, on the first folds, a candidate trails by more than so many standard errors."""
        pairs = zip(trials, leader, strict=False)
        gaps = np.concatenate([1.0 * ahead.credits - own.credits for own, ahead in pairs])
        weights = np.concatenate(self.weights)[: len(gaps)]
        weights = weights / (weights.sum() or 1)
        gap = weights @ gaps
        return bool(gap > errors * np.linalg.norm(weights * (gaps - gap)) + 1e-12)


@dataclass(eq=False)
class Trials:
    """Runs one piece of a search: a path on a fold."""

    dataset: Dataset
    folds: list[Fold]
    scoring: Scoring
    checkpoint: Checkpoint
    n_pieces: int
    gives_up: bool = False
    """Whether to leave a path, on the first fold, once higher costs have stopped helping."""
    _latest: tuple[int, Dataset, Points] | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self._progress = Parts(self.checkpoint, self.n_pieces)

    def __getstate__(self) -> dict[str, object]:
        """A checkpoint stays in its process. Whoever sends pieces elsewhere watches them there."""
        return vars(self) | {"checkpoint": unwatched, "_progress": Parts(unwatched, self.n_pieces)}

    def __call__(
        self, piece: tuple[int, int, Path], checkpoint: Checkpoint | None = None
    ) -> list[Trial | None]:
        """A trial for each C that was reached, or None where it can't be trained.

        Another process, which the search's checkpoint doesn't reach, passes its own.
        """
        index, fold, path = piece
        checkpoint = checkpoint or partial(self._progress.report, index)
        training, points = self._split(fold)
        rows = self.folds[fold].held_out
        trials: list[Trial | None] = []
        for model in train_path(training, path.spec, path.costs, checkpoint):
            done = (len(trials) + 1) / len(path.costs)
            trial = None
            if model:
                predicted = Predicted.by(model, points, rows, stage(checkpoint, done, done))
                trial = self.scoring.trial(fold, predicted)
            trials.append(trial)
            if self.gives_up and self._has_peaked(trials):
                break
        checkpoint(1)
        return trials

    def _split(self, fold: int) -> tuple[Dataset, Points]:
        """A fold's training set and held-out points. Pieces come fold by fold, so one is kept."""
        latest = self._latest
        if latest is None or latest[0] != fold:
            kept, held_out = self.folds[fold].kept, self.folds[fold].held_out
            latest = self._latest = (fold, *self.dataset.split(kept, held_out))
        return latest[1:]

    def _has_peaked(self, path: list[Trial | None]) -> bool:
        *earlier, last = path
        if last is None or not (trials := [trial for trial in earlier if trial]):
            return False
        score = self.scoring.score
        best = max(trials, key=lambda trial: score([trial]))
        if len(last.credits) < LARGE_FOLD:
            return self.scoring.is_behind([last], [best], HOPELESS)
        if self.scoring.is_behind([last], [best], HOPELESS / 2):
            return True
        # A cost that is too low gives every row one class, and so may the next.
        has_learnt = np.ptp(best.predicted.codes) > 0
        is_stale = best is not trials[-1] and score([last]) <= score([best])
        return bool(has_learnt and is_stale)
