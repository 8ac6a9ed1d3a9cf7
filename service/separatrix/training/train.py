"""One fit: scale the columns, solve each two-class problem, and assemble the model."""

import time
from collections.abc import Iterator, Sequence

import numpy as np
import threadpoolctl

from separatrix.core.dataset import Dataset
from separatrix.core.model import Model
from separatrix.core.points import largest_magnitudes
from separatrix.core.progress import Checkpoint, stage, unwatched
from separatrix.core.spec import PerceptronSpec, Spec, remedies
from separatrix.errors import IllConditioned, NotSeparable
from separatrix.limits import DEFAULT_LIMITS, Limits
from separatrix.native.arrays import Indices
from separatrix.solvers.answers import Answers
from separatrix.solvers.batch import Batch, InseparableProblem
from separatrix.solvers.problem import OutOfPrecision
from separatrix.solvers.trace import Trace
from separatrix.training.assembly import Assembly
from separatrix.training.preparation import Preparation
from separatrix.training.proofs import standalone_proof

FOLD_TOLERANCE = 1e-3
"""LIBSVM's default KKT violation, which is as exact as scores on held-out rows need."""

# BLAS's own threads ignore CPU quotas and other fits; `cores` does the spreading.
threadpoolctl.threadpool_limits(1, user_api="blas")


def train(
    dataset: Dataset,
    spec: Spec,
    checkpoint: Checkpoint = unwatched,
    *,
    limits: Limits = DEFAULT_LIMITS,
) -> Model:
    """Train one certified model, with all its reports. Ignores `search` and `probability`."""
    started = time.perf_counter()
    with np.errstate(all="ignore"):  # overflow ends up in the certificate, which judges it
        trainer = _Trainer(dataset, spec)
        cost = getattr(trainer.prepared.spec, "C", None)
        answers = trainer.solve(cost, stage(checkpoint, 0, 0.95), limits.max_history_values)
        return trainer.assembly.full_model(answers, stage(checkpoint, 0.95, 1), started)


def train_path(
    dataset: Dataset,
    spec: Spec,
    costs: Sequence[float | None],
    checkpoint: Checkpoint,
    tolerance: float = FOLD_TOLERANCE,
) -> Iterator[Model | None]:
    """Train a model that only predicts for each C, or give None where that C can't be trained.

    `costs` rise, and each starts from the last. A hard margin or a perceptron has the cost None.
    """
    with np.errstate(all="ignore"):
        trainer = _Trainer(dataset, spec, tolerance, reused=len(costs) > 1)
    for done, cost in enumerate(costs):
        try:
            with np.errstate(all="ignore"):
                share = stage(checkpoint, done / len(costs), (done + 1) / len(costs))
                model = trainer.assembly.bare_model(trainer.solve(cost, share))
        except (IllConditioned, NotSeparable):
            model = None
        yield model


class _Trainer:
    """Solves the problems of the rows that have weight, and words what goes wrong."""

    def __init__(
        self, dataset: Dataset, spec: Spec, tolerance: float | None = None, reused: bool = False
    ) -> None:
        self.dataset, self.prepared = dataset, (prepared := Preparation(dataset, spec))
        self.spec, self.rows = spec, np.flatnonzero(prepared.weights > 0)
        self.scheme, self.assembly = prepared.scheme, Assembly(dataset, prepared, self.rows)
        taken = slice(None) if len(self.rows) == len(dataset.codes) else self.rows
        points, codes = prepared.scaling.apply(dataset.points[taken]), dataset.codes[taken]
        self.weights = prepared.weights[taken]
        self.batch = Batch(points, codes, self.scheme, prepared.kernel, tolerance, reused)

    def solve(self, cost: float | None, checkpoint: Checkpoint, history_values: int = 0) -> Answers:
        spec = self.prepared.spec
        try:
            if isinstance(spec, PerceptronSpec):
                plane_values = self.scheme.n_problems * (self.dataset.points.shape[1] + 1)
                length = history_values // plane_values
                return self.batch.solve_perceptrons(self.weights, spec, length, checkpoint)
            costs = self.weights * (cost or np.inf)
            if cost and not (costs.min() > 0 and costs.sum() < np.inf):
                raise OutOfPrecision
            return self.batch.solve_svms(costs, checkpoint)
        except InseparableProblem as proof:
            rows = self._standalone(proof, Trace(lambda _: checkpoint(1.0)))
            raise self._not_separable(proof.problem, rows) from None
        except OutOfPrecision:
            raise self._ill_conditioned() from None

    def _standalone(self, proof: InseparableProblem, trace: Trace) -> Indices:
        """Rows that are refused on their own; at the most, all of them."""
        codes, signs = self.dataset.codes, np.zeros(len(self.dataset.codes))
        members = [self.rows[codes[self.rows] == code] for code in range(len(self.dataset.classes))]
        rows = self.scheme.rows_of(proof.problem, members)
        signs[rows] = self.scheme.signs(codes[rows], proof.problem)
        found = standalone_proof(self.dataset, self.spec, signs, self.rows[proof.rows], trace)
        return self.rows if found is None else found

    def _not_separable(self, index: int, rows: Indices) -> NotSeparable:
        proof = sorted(self.dataset.as_sent(rows).tolist())
        listed = ", ".join(map(str, proof[:20])) + (", …" if len(proof) > 20 else "")
        return NotSeparable(
            f"A hard margin is impossible: rows {listed} cannot be separated with this kernel, "
            "even on their own. Give C in place of hard_margin, or check those rows' labels.",
            rows=proof,
            classes=[self.dataset.classes[code] for code in self.scheme.classes_of(index)],
        )

    def _ill_conditioned(self) -> IllConditioned:
        sizes = largest_magnitudes(self.dataset.points)
        count = min(5, np.count_nonzero(sizes >= sizes.max() / 10))
        largest = np.argsort(-sizes, kind="stable")[:count]
        if used := self.dataset.used_features:
            largest = used.indices.take(largest, mode="clip")
        names = self.dataset.feature_names
        columns = [names[column] if names else int(column) for column in largest]
        return IllConditioned(
            "float64 is not precise enough to solve this problem. The largest columns are "
            f"{', '.join(map(repr, columns))}, which reach {sizes.max():.3g}. "
            + remedies(self.prepared.spec),
            columns=columns,
        )
