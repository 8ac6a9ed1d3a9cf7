"""What a model remembers of its training."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Solver = Literal["cvxopt", "smo", "newton", "coordinate_descent", "perceptron"]
StepName = Literal[
    Solver, "merge_duplicates", "separability", "low_rank", "failed_qp", "polish", "certificate"
]


@dataclass(frozen=True)
class Step:
    """A step that ran: the most rows that it worked on at once, and its iterations in all."""

    name: StepName
    rows: int
    iterations: int


def summed_steps(steps: Iterable[Step]) -> tuple[Step, ...]:
    """Add up the steps of several problems by name, in the order in which they first ran."""
    rows: Counter[StepName] = Counter()
    iterations: Counter[StepName] = Counter()
    for step in steps:
        rows[step.name] += step.rows
        iterations[step.name] += step.iterations
    return tuple(Step(name, rows[name], iterations[name]) for name in rows)


def commonest_solver(solvers: Iterable[Solver]) -> Solver:
    """Name the solver of a whole model: the one that answered the most of its problems."""
    return Counter(solvers).most_common(1)[0][0]


class _Report(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Outcome(_Report):
    """How the solver ended on one pair of classes, or on all pairs together."""

    converged: bool = Field(description="A duality gap of at most 1e-7, or a clean pass.")
    separable: bool | None = Field(description="Null where it wasn't decided.")
    solver: Solver = Field(description="What gave the answer; for several problems, most answers.")
    objective: float | None = Field(None, description="The primal, ½‖w‖² + Σ Cᵢξᵢ.")
    duality_gap: float | None = Field(None, description="Relative to the objective, over all rows.")
    epochs: int | None = None
    updates: int | None = None


class Training(Outcome):
    """Over several pairs, objectives and updates are summed; the gap and epochs are the worst."""

    n_points: int
    accuracy: float = Field(description="The share of the training rows that are predicted right.")
    seconds: float
    steps: tuple[Step, ...] = Field(
        (), description="The steps that ran, summed over the problems. Empty if none were recorded."
    )


class PairReport(Outcome):
    margin: float | None = Field(None, description="1/‖w‖, in the space that it was trained in.")


Metric = Literal["accuracy", "balanced_accuracy", "roc_auc", "weighted_accuracy"]


class Candidate(_Report):
    kernel: Literal["linear", "rbf", "poly"] | None = None
    C: float | None
    gamma: float | None
    score: float | None = Field(
        description="The search's metric on held-out rows; null if it couldn't be trained. For "
        "one that was dropped, the winner's score less what it then trailed the leader by."
    )
    folds: int | None = Field(None, description="Fewer than the search's if it was dropped.")


class SearchReport(_Report):
    """What version 1 of a model didn't record is null."""

    folds: int = Field(description="Fewer than were asked for where there are fewer rows.")
    metric: Metric | None = Field(None, description="`weighted_accuracy` is under `class_weight`.")
    n_points: int | None = Field(None, description="On large data `auto` searches on a sample.")
    candidates: list[Candidate] = Field(description="Linear first; by rising C, and then gamma.")
    best: Candidate = Field(description="The candidate that was trained on all the rows.")
