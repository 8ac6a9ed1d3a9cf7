"""One fit: scale the columns, solve each pair of classes, and assemble the model."""

import time
from dataclasses import replace
from itertools import combinations

import numpy as np
import threadpoolctl

from separatrix.errors import IllConditioned, NotSeparable
from separatrix.learning.arrays import Indices
from separatrix.learning.assembly import Pair, assemble, summarise
from separatrix.learning.dataset import Dataset
from separatrix.learning.kernels import Kernel
from separatrix.learning.model import Model, Sketch
from separatrix.learning.progress import Checkpoint, unwatched
from separatrix.learning.scaling import ColumnStatistics, Scaling
from separatrix.learning.solvers.perceptron import solve_perceptron
from separatrix.learning.solvers.problem import Inseparable, OutOfPrecision, Problem, Solution
from separatrix.learning.solvers.svm import solve_svm
from separatrix.learning.spec import PerceptronSpec, Spec, SvmSpec, scaling_method
from separatrix.learning.threads import cores
from separatrix.learning.weighting import row_weights, sample_weights
from separatrix.limits import DEFAULT_LIMITS, Limits

_SKETCH_ROWS = 1000
_SKETCH_CELLS = 50_000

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
        fit = _Fit(dataset, spec, checkpoint, limits)
        pairs = cores.map(fit.solve_pair, range(len(fit.pairs)))
        model = assemble(dataset, fit.spec, fit.scaling, fit.kernel, pairs)
        model = replace(model, sketch=_sketch(dataset, fit.columns))
        return summarise(model, dataset, pairs, started)


class _Fit:
    """What the pairs of one fit share."""

    def __init__(
        self, dataset: Dataset, spec: Spec, checkpoint: Checkpoint, limits: Limits
    ) -> None:
        self.dataset, self.checkpoint = dataset, checkpoint
        self.weights = row_weights(dataset, spec)
        self.columns = ColumnStatistics(dataset.points, sample_weights(dataset))
        self.scaling = self.columns.scaling(scaling_method(spec))
        self.spec = _resolved(spec, self.columns, self.scaling)
        self.kernel = _kernel(self.spec)
        if isinstance(spec, SvmSpec) and spec.kernel != "poly":  # a shift changes only the bias
            self.scaling = self.columns.centred(self.scaling)
        self.points = self.scaling.apply(dataset.points)
        self.pairs = list(combinations(range(len(dataset.classes)), 2))
        self.done = [0.0] * len(self.pairs)
        self.history_length = limits.max_history_values // (
            len(self.pairs) * (self.points.shape[1] + 1)
        )

    def solve_pair(self, index: int) -> Pair:
        first, second = self.pairs[index]
        codes = self.dataset.codes
        rows = np.flatnonzero(((codes == first) | (codes == second)) & (self.weights > 0))
        taken = slice(None) if len(rows) == len(codes) else rows
        signs = (codes[taken] == second) * 2.0 - 1
        problem = Problem(self.points[taken], signs, self.weights[taken])
        try:
            with np.errstate(all="ignore"):
                solution = self._solve(problem, index)
        except Inseparable as proof:
            raise self._not_separable(index, rows[proof.rows]) from None
        except OutOfPrecision:
            raise self._ill_conditioned() from None
        self._report(index, 1.0)
        return Pair(first, second, rows, solution)

    def _solve(self, problem: Problem, index: int) -> Solution:
        spec = self.spec
        if isinstance(spec, PerceptronSpec):
            return solve_perceptron(
                problem, spec, self.history_length, lambda share: self._report(index, share)
            )
        problem = replace(problem, costs=problem.costs * (spec.C or np.inf))
        return solve_svm(problem, self.kernel, lambda: self._creep(index))

    def _creep(self, index: int) -> None:
        """An SVM can't tell how many steps remain, so each covers a little of what is left."""
        self._report(index, self.done[index] + (0.99 - self.done[index]) / 50)

    def _report(self, index: int, share: float) -> None:
        self.done[index] = share
        self.checkpoint(sum(self.done) / len(self.done))

    def _not_separable(self, index: int, rows: Indices) -> NotSeparable:
        proof = sorted(self.dataset.as_sent(rows).tolist())
        listed = ", ".join(map(str, proof[:20])) + (", …" if len(proof) > 20 else "")
        return NotSeparable(
            f"A hard margin is impossible: rows {listed} cannot be separated with this kernel, "
            "even on their own. Give C in place of hard_margin, or check those rows' labels.",
            rows=proof,
            classes=[self.dataset.classes[code] for code in self.pairs[index]],
        )

    def _ill_conditioned(self) -> IllConditioned:
        sizes = np.abs(self.points).max(axis=0)
        largest = np.argsort(-sizes, kind="stable")[
            : min(5, np.count_nonzero(sizes >= sizes.max() / 10))
        ]
        names = self.dataset.feature_names
        columns = [names[column] if names else int(column) for column in largest]
        return IllConditioned(
            "float64 is not precise enough to solve this problem. The largest columns are "
            f"{', '.join(map(repr, columns))}, which reach {sizes.max():.3g}. Set scaling to "
            "'standard', or use a soft margin with a lower C, gamma or degree.",
            columns=columns,
        )


def _resolved(spec: Spec, columns: ColumnStatistics, scaling: Scaling) -> Spec:
    """The spec with every default written out."""
    values: dict[str, object] = {"scaling": scaling_method(spec)}
    if isinstance(spec, SvmSpec):
        if not spec.hard_margin:
            values["C"] = spec.C or 1.0
        if spec.uses_folds:
            values["seed"] = spec.seed or 0
        if spec.kernel == "poly":
            values |= {"degree": spec.degree or 3, "coef0": spec.coef0 or 0.0}
        if spec.gamma == "scale":
            spread = len(columns.mean) * columns.pooled_variance(scaling)
            values["gamma"] = 1 / spread if spread > 1e-300 else 1.0
        elif spec.kernel != "linear":
            values["gamma"] = spec.gamma or 1 / len(columns.mean)
    return spec.model_copy(update=values)


def _kernel(spec: Spec) -> Kernel | None:
    if isinstance(spec, PerceptronSpec) or spec.kernel == "linear":
        return None
    return Kernel(spec.kernel, float(spec.gamma or 0), spec.degree or 1, spec.coef0 or 0.0)


def _sketch(dataset: Dataset, columns: ColumnStatistics) -> Sketch:
    count, features = dataset.points.shape
    size = min(count, _SKETCH_ROWS, max(20, _SKETCH_CELLS // features))
    rows = np.arange(count)
    if size < count:
        rows = np.sort(np.random.default_rng(0).choice(count, size, replace=False))
    return Sketch(
        columns.lowest, columns.highest, columns.mean, dataset.points[rows], dataset.codes[rows]
    )
