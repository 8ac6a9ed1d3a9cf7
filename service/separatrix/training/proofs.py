"""Make a proof that a hard margin is impossible hold for its rows on their own.

Fewer rows get another scaling, and other values for their missing cells. That moves the origin of
a polynomial kernel with no constant term, so the rows of a proof may be separable when sent alone.
"""

from dataclasses import replace

import numpy as np

from separatrix.core.dataset import Dataset
from separatrix.core.spec import Spec
from separatrix.native.arrays import Indices, Vector
from separatrix.solvers.problem import Problem
from separatrix.solvers.separability import proof_for_few_rows
from separatrix.solvers.trace import Trace
from separatrix.training.preparation import Preparation

_MOST_ADDED = 2048


def standalone_proof(
    dataset: Dataset, spec: Spec, signs: Vector, proof: Indices, trace: Trace
) -> Indices | None:
    """Add more and more rows to the proof, until they are refused alone. None if they never are.

    `signs` are the problem's, and 0 for the rows that are not in it.
    """
    spec = spec.model_copy(update={"class_weight": None})

    def proof_within(rows: Indices) -> Indices | None:
        if any(missing[rows].all() for missing in dataset.gaps.values()):
            return None
        alone = dataset.split(rows, rows[:1])[0]
        alone = replace(alone, classes=(0, 1), codes=(signs[rows] > 0).astype(np.int64))
        prepared = Preparation(alone, spec)
        problem = Problem(prepared.scaling.apply(alone.points), signs[rows], prepared.weights)
        found = proof_for_few_rows(problem, prepared.kernel, trace)
        return None if found is None else np.sort(rows[found])

    others, added = np.random.default_rng(0).permutation(np.flatnonzero(signs)), 0
    while added <= min(2 * len(others), _MOST_ADDED):
        rows = np.union1d(proof, others[:added])
        if (found := proof_within(rows)) is not None:
            return found if len(found) < len(rows) and proof_within(found) is not None else rows
        added = max(2 * added, 2)
    return None
