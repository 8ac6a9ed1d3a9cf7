"""SVMs for a rising series of C, only as exact as ranking them on held-out rows needs.

They come from the kernel screen alone, at LIBSVM's default tolerance, and each C starts from the
last. Hard margins, large linear problems and whatever the screen can't settle get the exact fit.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from separatrix.errors import IllConditioned, NotSeparable
from separatrix.learning.dataset import Dataset
from separatrix.learning.decision import KernelDecision, Support
from separatrix.learning.folds import weighted_rows
from separatrix.learning.kernels import Kernel
from separatrix.learning.model import Model
from separatrix.learning.path_pairs import TOLERANCE, Pairs, are_small
from separatrix.learning.progress import Checkpoint
from separatrix.learning.scaling import ColumnStatistics
from separatrix.learning.solvers.gram import Gram
from separatrix.learning.spec import SvmSpec, scaling_method
from separatrix.learning.train import train
from separatrix.learning.weighting import row_weights, sample_weights


def train_path(
    dataset: Dataset, spec: SvmSpec, costs: Sequence[float | None], checkpoint: Checkpoint
) -> Iterator[Model | None]:
    """A model that only predicts, or None where C can't be trained. `spec.gamma` is a number."""
    screened = spec.kernel != "linear" or are_small(np.bincount(dataset.codes))
    path = _Path(dataset, spec, checkpoint) if screened and not spec.hard_margin else None
    for cost in costs:
        model = path.advance(cost) if path and cost else None
        if model is None:
            path = None  # a higher C is harder still
            with suppress(IllConditioned, NotSeparable):
                model = train(dataset, spec.model_copy(update={"C": cost}), checkpoint)
        yield model


class _Path:
    def __init__(self, dataset: Dataset, spec: SvmSpec, checkpoint: Checkpoint) -> None:
        self.dataset = dataset
        self.kernel = Kernel("poly", gamma=1.0, degree=1)  # the linear kernel
        if spec.kernel != "linear":
            gamma = float(spec.gamma or 0)
            self.kernel = Kernel(spec.kernel, gamma, spec.degree or 3, spec.coef0 or 0.0)
        columns = ColumnStatistics(dataset.points, sample_weights(dataset))
        scaling = columns.scaling(scaling_method(spec))
        self.scaling = scaling if spec.kernel == "poly" else columns.centred(scaling)
        rows = weighted_rows(dataset)
        self.rows = rows[np.argsort(dataset.codes[rows], kind="stable")]
        self.weights = row_weights(dataset, spec)[self.rows]
        self.gram = Gram(self.kernel, self.scaling.apply(dataset.points[self.rows]))
        with np.errstate(all="ignore"):
            self.rough, self.sensitivity = self.gram.rough(), self._sensitivity()
        starts = np.searchsorted(dataset.codes[self.rows], np.arange(len(dataset.classes) + 1))
        self.pairs = Pairs(starts, lambda: checkpoint(0))

    def advance(self, cost: float) -> Model | None:
        error = cost * self.sensitivity
        gram = self.rough if error * 6e-8 < TOLERANCE else self.gram
        if not (error * 1e-16 < TOLERANCE and self.pairs.advance(gram, cost * self.weights)):
            return None
        used = self.pairs.alphas.any(axis=1)
        rows, alphas = self.rows[used], self.pairs.alphas[used]
        dataset = self.dataset
        support = Support(rows, dataset.points[rows], dataset.codes[rows], alphas, 0 * alphas)
        biases = self.pairs.biases.copy()
        return Model(dataset.classes, KernelDecision(self.kernel, self.scaling, support, biases))

    def _sensitivity(self) -> float:
        """The error in a score is about this times C times the precision."""
        points, kernel = self.gram.points, self.kernel
        reach = kernel.gamma * np.einsum("ij,ij->i", points, points).mean()
        rbf = kernel.name == "rbf"
        term = max(1, np.sqrt(reach) / 10) if rbf else (reach + kernel.coef0) ** kernel.degree
        return float(term * np.linalg.norm(self.weights))
