"""Choose the kernel, C and gamma by cross-validation, and train the winner."""

from dataclasses import dataclass, field, replace
from itertools import pairwise, product

import numpy as np

from separatrix.core.dataset import Dataset
from separatrix.core.model import Model
from separatrix.core.progress import Checkpoint, stage
from separatrix.core.reports import Candidate, Metric, SearchReport
from separatrix.core.spec import SvmSpec
from separatrix.errors import IllConditioned, InvalidSetting, NotSeparable
from separatrix.limits import Limits
from separatrix.training.folds import (
    deal,
    lone_classes,
    refuse_if_no_folds,
    stratified_sample,
    weighted_rows,
)
from separatrix.training.grid import Path, choose_paths
from separatrix.training.train import train
from separatrix.training.trials import HOPELESS, LARGE_FOLD, Scoring, Spread, Trial, Trials
from separatrix.training.validation import Predicted, validation_of
from separatrix.training.weighting import row_weights

SAMPLE_ROWS = 4000
"""`kernel: auto` searches on about so many."""
_SAMPLE_ROWS_OF_EACH_CLASS = 50
_MOST_UNSAMPLED_ROWS = 5000
_SURVIVORS = {False: (12, 8, 4), True: (8, 4, 3)}
"""The most candidates that go on from each of a race's first folds, by whether those are large."""
_SHARES_OF_ROUNDS = (0.0, 0.5, 0.68, 0.8, 1.0)
_FAR_LARGER = 10
"""On this many times the sample, a kernel's fit is too slow to be worth a doubtful gain."""
_EFFORT, _GROWTH = 15.0, 1.5
"""A search takes about so many fits' time, and a fit's time grows as this power of its rows."""


@dataclass(eq=False)
class _Entrant:
    """A candidate, and its trials on the first folds."""

    spec: SvmSpec
    cost: float | None
    trials: list[Trial] = field(default_factory=list)
    has_failed: bool = False
    deficit: float | None = None
    """If it was dropped, how far behind the leader it then was."""


def search(
    dataset: Dataset, spec: SvmSpec, checkpoint: Checkpoint, limits: Limits, spread: Spread
) -> Model:
    """The best candidate trained on every row, with the report of the search.

    It has a validation too, unless the search saw only a sample.
    """
    paths = choose_paths(dataset, spec, limits)
    limits.check(
        "max_grid_size", sum(len(path.costs) for path in paths), "candidates in its search"
    )
    effort, is_sampled = search_effort(dataset, spec)
    searched_at = effort / (effort + 1)
    contest = _Contest(_sample(dataset, spec) if is_sampled else dataset, spec, paths)
    contest.run(stage(checkpoint, 0, searched_at), spread)
    if len(dataset.codes) > _FAR_LARGER * len(contest.dataset.codes):
        contest.prefer_linear()

    while True:  # a winner that can't be trained on all the rows gives way to the next
        best = contest.leader()
        winner = best.spec.model_copy(update={"C": best.cost})
        try:
            model = train(dataset, winner, stage(checkpoint, searched_at, 1), limits=limits)
            break
        except (IllConditioned, NotSeparable):
            best.has_failed = True
            if all(entrant.has_failed for entrant in contest.entrants):
                raise
    return replace(
        model,
        search=contest.report(best),
        validation=None if is_sampled else validation_of(contest.fair_predictions(best), dataset),
        warnings=model.warnings + _lone_class_warnings(dataset),
    )


def search_effort(dataset: Dataset, spec: SvmSpec) -> tuple[float, bool]:
    """Roughly how many fits on all the rows a search is worth, and whether it takes a sample."""
    rows = len(weighted_rows(dataset))
    if spec.kernel != "auto" or rows <= _MOST_UNSAMPLED_ROWS:
        return _EFFORT, False
    return _EFFORT * (SAMPLE_ROWS / rows) ** _GROWTH, True


def _sample(dataset: Dataset, spec: SvmSpec) -> Dataset:
    """Sample the rows. Rare classes get more than their share, and weights that make up for it."""
    rows = weighted_rows(dataset)
    chosen, factors = stratified_sample(
        dataset.codes[rows], SAMPLE_ROWS, _SAMPLE_ROWS_OF_EACH_CLASS, spec.seed or 0
    )
    sample = dataset.take(rows[chosen])
    return replace(sample, weights=sample.sample_weights * factors / factors.mean())


def _metric(dataset: Dataset, spec: SvmSpec) -> Metric:
    if spec.grid.metric == "roc_auc" and len(dataset.classes) > 2:
        raise InvalidSetting(
            f"search.metric 'roc_auc' is for two classes, and there are {len(dataset.classes)}. "
            "Use 'balanced_accuracy'."
        )
    if isinstance(spec.class_weight, dict):
        return spec.grid.metric or "weighted_accuracy"
    return spec.grid.metric or (
        "balanced_accuracy" if spec.class_weight == "balanced" else "accuracy"
    )


def _lone_class_warnings(dataset: Dataset) -> tuple[str, ...]:
    names = ", ".join(f"{dataset.classes[code]!r:.40}" for code in lone_classes(dataset))
    warning = f"The search's scores leave out the classes that have only one row: {names}."
    return (warning,) if names else ()


class _Contest:
    """Every candidate on every fold; or, for `kernel: auto`, a race that drops the hopeless."""

    def __init__(self, dataset: Dataset, spec: SvmSpec, paths: list[Path]) -> None:
        self.dataset, self._is_race = dataset, spec.kernel == "auto"
        self._folds = deal(dataset, spec.grid.folds, spec.seed or 0)
        refuse_if_no_folds(self._folds, dataset, "search")
        self._metric = _metric(dataset, spec)
        self._scoring = Scoring(self._metric, dataset, self._folds, row_weights(dataset, spec))
        self._paths = [[_Entrant(path.spec, cost) for cost in path.costs] for path in paths]
        self.entrants = sorted(
            (entrant for path in self._paths for entrant in path),
            key=lambda each: (each.spec.kernel != "linear", each.cost or 0, each.spec.gamma or 0),
        )
        """Simplest first, which is how ties are broken."""

    def run(self, checkpoint: Checkpoint, spread: Spread) -> None:
        folds = range(len(self._folds))
        if not self._is_race:
            self._run_round(folds, checkpoint, spread)
            return
        survivors = _SURVIVORS[len(self._folds[0].held_out) >= LARGE_FOLD]
        rounds = folds[:1], folds[1:2], folds[2:3], folds[3:]
        for index, shares in enumerate(pairwise(_SHARES_OF_ROUNDS)):
            if index and rounds[index]:
                self._drop_the_hopeless(survivors[index - 1])
            self._run_round(rounds[index], stage(checkpoint, *shares), spread)

    def leader(self) -> _Entrant:
        """The first with the highest score, among those that have come the furthest."""
        return max(self.entrants, key=self._standing)

    def prefer_linear(self) -> None:
        """Drop the kernels, unless the best of them is clearly ahead of the best plane."""
        planes = [entrant for entrant in self._running if entrant.spec.kernel == "linear"]
        plane = max(planes, key=self._standing, default=None)
        if plane and not self._scoring.is_behind(plane.trials, self.leader().trials, HOPELESS):
            for entrant in set(self._running) - set(planes):
                self._drop(entrant, behind=plane)

    def fair_predictions(self, best: _Entrant) -> list[Predicted]:
        """For each fold, those of the candidate that the other folds would have chosen.

        The winner's own are flattered by its having been chosen for them.
        """
        parts = []
        for fold, (own, *_) in enumerate(best.trials):
            chosen = max(
                self._running or [best], key=lambda each: self._scoring.score(each.trials, fold)
            )
            predicted = chosen.trials[fold].predicted
            if chosen is not best and predicted.evidence.size:  # the same order, in best's units
                ordered = np.sort(predicted.evidence[:, 0])
                ranks = ordered.searchsorted(predicted.evidence[:, 0])
                predicted = predicted._replace(evidence=np.sort(own.evidence, axis=0)[ranks])
            parts.append(predicted)
        return parts

    def report(self, best: _Entrant) -> SearchReport:
        def described(entrant: _Entrant) -> Candidate:
            score = self._scoring.score(entrant.trials)
            if entrant.deficit is not None and entrant is not best:
                score = max(self._scoring.score(best.trials) - entrant.deficit, 0.0)
            return Candidate.model_validate(
                {
                    "kernel": entrant.spec.kernel,
                    "C": entrant.cost,
                    "gamma": entrant.spec.gamma,
                    "score": None if entrant.has_failed else score,
                    "folds": len(entrant.trials),
                }
            )

        return SearchReport(
            folds=len(self._folds),
            metric=self._metric,
            n_points=len(weighted_rows(self.dataset)),
            candidates=[described(e) for e in self.entrants if e.trials or e.has_failed],
            best=described(best),
        )

    @property
    def _running(self) -> list[_Entrant]:
        return [each for each in self.entrants if not each.has_failed and each.deficit is None]

    def _standing(self, entrant: _Entrant) -> tuple[bool, bool, int, float]:
        score = self._scoring.score(entrant.trials)
        return not entrant.has_failed, entrant.deficit is None, len(entrant.trials), score

    def _run_round(self, folds: range, checkpoint: Checkpoint, spread: Spread) -> None:
        running = set(self._running)
        paths = [live for path in self._paths if (live := [e for e in path if e in running])]
        work = list(product(folds, paths))
        pieces = [
            (index, fold, Path(path[0].spec, [entrant.cost for entrant in path]))
            for index, (fold, path) in enumerate(work)
        ]
        gives_up = self._is_race and 0 in folds
        runner = Trials(self.dataset, self._folds, self._scoring, checkpoint, len(pieces), gives_up)
        results = spread(runner, pieces)
        for (_, path), trials in zip(work, results, strict=True):
            for entrant, trial in zip(path, trials, strict=False):
                entrant.has_failed |= trial is None
                entrant.trials += [] if entrant.has_failed else [trial]
            for never_reached in path[len(trials) :]:
                never_reached.deficit = np.inf

    def _drop_the_hopeless(self, most: int) -> None:
        """Keep at most so many, and the best plane while it has a chance: it is cheap to train."""
        ranked = sorted(self._running, key=self._standing, reverse=True)
        plane = next((each for each in ranked if each.spec.kernel == "linear"), None)
        for place, entrant in enumerate(ranked):
            is_crowded_out = place >= most and entrant is not plane
            if is_crowded_out or self._scoring.is_behind(
                entrant.trials, ranked[0].trials, HOPELESS
            ):
                self._drop(entrant, behind=ranked[0])

    def _drop(self, entrant: _Entrant, behind: _Entrant) -> None:
        entrant.deficit = self._scoring.score(behind.trials) - self._scoring.score(entrant.trials)
