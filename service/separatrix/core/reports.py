"""What a model remembers of its training."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Solver = Literal["cvxopt", "smo", "perceptron"]


class _Report(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Outcome(_Report):
    """How the solver ended on one pair of classes, or on all pairs together."""

    converged: bool = Field(description="A duality gap of at most 1e-7, or a clean pass.")
    separable: bool | None = Field(description="Null where it wasn't decided.")
    solver: Solver = Field(description="`smo` where too many rows were undecided to factorise.")
    objective: float | None = Field(None, description="The primal, ½‖w‖² + Σ Cᵢξᵢ.")
    duality_gap: float | None = Field(None, description="Relative to the objective, over all rows.")
    epochs: int | None = None
    updates: int | None = None


class Training(Outcome):
    """Over several pairs, objectives and updates are summed; the gap and epochs are the worst."""

    n_points: int
    accuracy: float = Field(description="The share of the training rows that are predicted right.")
    seconds: float


class PairReport(Outcome):
    margin: float | None = Field(None, description="1/‖w‖, in the space that it was trained in.")


class Candidate(_Report):
    C: float | None
    gamma: float | None
    score: float | None = Field(
        description="The accuracy on held-out rows, under the sample and class weights. "
        "Null if it couldn't be trained."
    )


class SearchReport(_Report):
    folds: int = Field(description="Fewer than were asked for where there are fewer rows.")
    candidates: list[Candidate] = Field(description="By rising C, and then by rising gamma.")
    best: Candidate = Field(description="The first candidate with the highest score.")
