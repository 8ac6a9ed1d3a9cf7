"""What a user should know about a finished fit."""

from collections.abc import Iterator

import numpy as np

from separatrix.core.dataset import Dataset
from separatrix.core.decision import LinearDecision
from separatrix.core.model import Model
from separatrix.core.spec import remedies
from separatrix.solvers.certificate import CONVERGED_GAP
from separatrix.training.preparation import is_left_uncentred

_LARGE_CLASS = 10
_WHY_NOT_CONVERGED = {
    True: "The classes are separable, so raise max_epochs or set scaling to 'standard'.",
    False: "The classes are not linearly separable, so it never will. Try an SVM.",
    None: "The classes may not be linearly separable.",
}


def cautions(model: Model, dataset: Dataset) -> Iterator[str]:
    """The warnings about a model's convergence, history, scaling and labels."""
    training, history = model.training, model.history
    assert training
    assert model.spec
    if not training.converged and training.solver == "perceptron":
        cause = _WHY_NOT_CONVERGED[training.separable]
        yield f"The perceptron did not converge in {training.epochs} epochs. {cause}"
    elif not training.converged:
        gap = f"{training.duality_gap:.1e}, above {CONVERGED_GAP:.0e}"
        yield f"The duality gap stopped at {gap}. {remedies(model.spec)}"
    if history and len(history.rows) < (training.updates or 0):
        yield f"The history holds {len(history.rows):,} of the {training.updates:,} updates."
    decision = model.decision
    if model.support and isinstance(decision, LinearDecision) and not decision.weights.any():
        yield "The best weights are all zero, so every point gets the same class."
    if is_left_uncentred(dataset, model.spec):
        yield (
            "The columns were scaled but not centred, since these sparse points are too large to "
            "fill in their zeros."
        )
    if len(dataset.classes) > max(20, 0.9 * len(dataset.codes)):
        yield "Most classes have one row. Check that the labels are not names or row numbers."
    yield from _stray_labels(dataset)


def _stray_labels(dataset: Dataset) -> Iterator[str]:
    """Warn of a class of one row among large ones, as a typo or a cut-off last line makes."""
    if len(dataset.classes) < 3 or np.median(sizes := np.bincount(dataset.codes)) < _LARGE_CLASS:
        return
    for code in np.flatnonzero(sizes == 1):
        [row] = dataset.as_sent(np.flatnonzero(dataset.codes == code))
        yield (
            f"Only row {row} has the label {dataset.classes[code]!r:.40}. If that is a mistake, "
            "correct it and train again."
        )
