"""One fit: scale the columns, solve each two-class problem, and assemble the model."""

import time
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import threadpoolctl

from separatrix.core.dataset import Dataset
from separatrix.core.model import Model
from separatrix.core.points import dense, largest_magnitudes
from separatrix.core.progress import Checkpoint, Parts, unwatched
from separatrix.core.spec import PerceptronSpec, Spec, remedies
from separatrix.errors import IllConditioned, NotSeparable
from separatrix.limits import DEFAULT_LIMITS, Limits
from separatrix.native.arrays import Indices
from separatrix.native.threads import cores
from separatrix.solvers.perceptron import solve_perceptron
from separatrix.solvers.problem import Inseparable, OutOfPrecision, Problem, Solution
from separatrix.solvers.svm import solve_svm
from separatrix.training.assembly import Solved, assemble, summarise
from separatrix.training.preparation import Preparation

_WORTH_A_THREAD = 600
"""A pair with fewer rows spends its time in Python, where threads only get in each other's way."""

# BLAS's own threads ignore CPU quotas and other fits; `cores` does the spreading.
threadpoolctl.threadpool_limits(1, user_api="blas")


def train(
    dataset: Dataset,
    spec: Spec,
    checkpoint: Checkpoint = unwatched,
    *,
    limits: Limits = DEFAULT_LIMITS,
) -> Model:
    """Ignores `search` and `probability`."""
    started = time.perf_counter()
    with np.errstate(all="ignore"):  # overflow ends up in the certificate, which judges it
        prepared = Preparation(dataset, spec)
        solved = _Trainer(dataset, prepared, checkpoint, limits).solve_all()
        return summarise(assemble(dataset, prepared, solved), dataset, solved, started)


class _Trainer:
    def __init__(
        self, dataset: Dataset, prepared: Preparation, checkpoint: Checkpoint, limits: Limits
    ) -> None:
        self.dataset, self.prepared = dataset, prepared
        self.points = prepared.scaling.apply(dataset.points)
        self.scheme = prepared.scheme
        self.progress = Parts(checkpoint, self.scheme.n_problems)
        plane_size = self.points.shape[1] + 1
        self.history_length = limits.max_history_values // (self.scheme.n_problems * plane_size)

    def solve_all(self) -> list[Solved]:
        indices = range(self.scheme.n_problems)
        if 2 * len(self.points) < _WORTH_A_THREAD * len(self.dataset.classes):
            return [self._solve_problem(index) for index in indices]
        return cores.map(self._solve_problem, indices)

    def _solve_problem(self, index: int) -> Solved:
        codes, weights = self.dataset.codes, self.prepared.weights
        rows = self._rows_of(index)
        taken = slice(None) if len(rows) == len(codes) else rows
        problem = Problem(
            dense(self.points[taken]), self.scheme.signs(codes[taken], index), weights[taken]
        )
        try:
            with np.errstate(all="ignore"):
                solution = self._solve(problem, index)
        except Inseparable as proof:
            raise self._not_separable(index, rows[proof.rows]) from None
        except OutOfPrecision:
            raise self._ill_conditioned() from None
        self.progress.report(index, 1.0)
        return Solved(rows, solution)

    def _rows_of(self, index: int) -> Indices:
        if self.scheme.n_problems == 1:
            return np.flatnonzero(self.prepared.weights > 0)
        return self.scheme.rows_of(index, self._members)

    @cached_property
    def _members(self) -> list[Indices]:
        codes = np.where(self.prepared.weights > 0, self.dataset.codes, -1)
        return [np.flatnonzero(codes == code) for code in range(len(self.dataset.classes))]

    def _solve(self, problem: Problem, index: int) -> Solution:
        spec = self.prepared.spec
        report = partial(self.progress.report, index)
        if isinstance(spec, PerceptronSpec):
            return solve_perceptron(problem, spec, self.history_length, report)
        costs = problem.costs * (spec.C or np.inf)
        if spec.C and not (costs.min() > 0 and costs.sum() < np.inf):
            raise OutOfPrecision
        return solve_svm(replace(problem, costs=costs), self.prepared.kernel, report)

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
