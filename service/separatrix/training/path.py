"""SVMs for a rising series of C, only as exact as ranking them on held-out rows needs.

They come from the kernel screen alone, at LIBSVM's default tolerance, and each C starts from the
last. Hard margins, large linear problems and whatever the screen can't settle get the exact fit.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from separatrix.core.dataset import Dataset
from separatrix.core.decision import KernelDecision
from separatrix.core.kernels import LINEAR
from separatrix.core.model import Model
from separatrix.core.points import SparsePoints, dense, sparse
from separatrix.core.progress import Checkpoint
from separatrix.core.scheme import OneVsOne
from separatrix.core.spec import SvmSpec
from separatrix.core.support import Support
from separatrix.errors import IllConditioned, NotSeparable
from separatrix.solvers.gram import Gram
from separatrix.training.folds import weighted_rows
from separatrix.training.path_pairs import TOLERANCE, Pairs, are_small
from separatrix.training.preparation import Preparation
from separatrix.training.train import train


def train_path(
    dataset: Dataset, spec: SvmSpec, costs: Sequence[float | None], checkpoint: Checkpoint
) -> Iterator[Model | None]:
    """A model that only predicts, or None where C can't be trained. `spec.gamma` is a number."""
    screened = spec.kernel != "linear" or are_small(np.bincount(dataset.codes))
    screened &= spec.multiclass != "one_vs_rest" and not isinstance(dataset.points, SparsePoints)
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
        prepared = Preparation(dataset, spec)
        self.dataset, self.scaling = dataset, prepared.scaling
        self.kernel = prepared.kernel or LINEAR
        rows = weighted_rows(dataset)
        self.rows = rows[np.argsort(dataset.codes[rows], kind="stable")]
        self.weights = prepared.weights[self.rows]
        self.gram = Gram(self.kernel, dense(self.scaling.apply(dataset.points[self.rows])))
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
        entries, scheme = sparse(alphas), OneVsOne(len(dataset.classes))
        vectors = rows, dataset.points[rows], dataset.codes[rows]
        support = Support.from_vectors(*vectors, entries, 0 * entries.values, scheme)
        biases = self.pairs.biases.copy()
        return Model(dataset.classes, KernelDecision(self.kernel, self.scaling, support, biases))

    def _sensitivity(self) -> float:
        """The error in a score is about this times C times the precision."""
        points, kernel = self.gram.points, self.kernel
        reach = kernel.gamma * np.einsum("ij,ij->i", points, points).mean()
        rbf = kernel.name == "rbf"
        term = max(1, np.sqrt(reach) / 10) if rbf else (reach + kernel.coef0) ** kernel.degree
        return float(term * np.linalg.norm(self.weights))
