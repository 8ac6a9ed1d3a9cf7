"""Tell a model that has learnt something from one that does no better than a guess."""

from dataclasses import dataclass

import numpy as np

from separatrix.core.dataset import Dataset
from separatrix.core.decision import KernelDecision, LinearDecision
from separatrix.core.model import Model
from separatrix.core.progress import Checkpoint
from separatrix.core.spec import SvmSpec
from separatrix.native.arrays import Indices, Vector
from separatrix.training.folds import FOLDS, deal, enough_folds, stratified_sample, weighted_rows
from separatrix.training.validation import Predicted, hold_out
from separatrix.training.weighting import class_weights

_USEFUL = 0.25
"""A model that avoids this share of a guess's mistakes is never in doubt."""
_ALL_BUT_NEVER = 0.1
"""How often a class is predicted, as a share of how often it occurs."""
_LIKELY = 1.28
"""The standard errors that luck passes one time in ten."""
_LUCK, _LUCK_OF_FOLDS = 2.0, 2.5
"""In standard errors. Folds share their training rows, so their luck runs together."""
_ROWS_TO_JUDGE, _ROWS_OF_EACH_CLASS = 5000, 200
_MEMORISED, _FEW_CLASSES, _MANY_ROWS = 0.85, 10, 50


@dataclass(frozen=True, eq=False)
class Record:
    """How a model did on some rows: each class's rows, its share of the weight, and its recall."""

    sizes: Vector
    shares: Vector
    recalls: Vector
    predicted_shares: Vector

    @classmethod
    def of(cls, truth: Indices, codes: Indices, weights: Vector, count: int) -> "Record":
        weights = weights / weights.sum()
        shares, predicted = (
            np.bincount(each, weights, count).astype(float) for each in (truth, codes)
        )
        right = np.bincount(truth, weights * (codes == truth), count)
        recalls = right / np.where(shares, shares, 1)
        sizes = np.bincount(truth, minlength=count).astype(float)
        return cls(sizes, shares, recalls, predicted)

    @property
    def has_collapsed(self) -> bool:
        """Whether it all but never predicts one of two classes, or gives every row one class."""
        if len(self.sizes) > 2:
            return int(np.count_nonzero(self.predicted_shares)) == 1
        return bool((self.predicted_shares < _ALL_BUT_NEVER * self.shares).any())

    def gain(self, class_weights: Vector) -> tuple[float, float, float]:
        """The best guess's weighted accuracy, the model's gain on it, and that gain's error."""
        shares = self.shares * class_weights / (self.shares @ class_weights)
        variance = shares**2 @ (self.recalls * (1 - self.recalls) / self.sizes.clip(1))
        guess = float(shares.max())
        return guess, float(shares @ self.recalls) - guess, float(np.sqrt(max(variance, 0)))


def doubtful_record(model: Model, dataset: Dataset, checkpoint: Checkpoint) -> Record | None:
    """The model's record on its training rows, or None if its accuracy leaves no doubt."""
    assert model.training
    if not _is_doubtful(1 - model.training.accuracy, dataset):
        return None
    rows = weighted_rows(dataset)
    chosen, factors = stratified_sample(dataset.codes[rows], _ROWS_TO_JUDGE, _ROWS_OF_EACH_CLASS)
    rows = rows[chosen]
    codes = model.predict(dataset.points[rows], checkpoint).codes
    weights = dataset.sample_weights[rows] * factors
    return Record.of(dataset.codes[rows], codes, weights, len(model.classes))


def validated_record(model: Model) -> Record | None:
    """The record in the model's validation, where every row counts alike."""
    if not (model.validation and (confusion := model.validation.confusion_matrix)):
        return None
    count = len(confusion)
    cells = np.repeat(np.arange(count**2), np.ravel(confusion))
    return Record.of(cells // count, cells % count, np.ones(len(cells)), count)


def held_out_record(model: Model, dataset: Dataset, checkpoint: Checkpoint) -> Record | None:
    """The record on held-out rows: those of its validation, or of as few folds as will tell."""
    assert model.spec
    if dataset.weights is None and (record := validated_record(model)):
        return record
    folds = deal(dataset, FOLDS, model.spec.seed or 0)
    folds = enough_folds(folds, dataset, _ROWS_OF_EACH_CLASS)
    if not (parts := hold_out(model, dataset, folds, checkpoint)):
        return None
    rows, codes, _ = Predicted.joined(parts)
    return Record.of(dataset.codes[rows], codes, dataset.sample_weights[rows], len(model.classes))


def beats_chance(record: Record | None) -> bool:
    """Whether the mean recall is likely to be above a guess's."""
    if record is None or len(sizes := record.sizes[record.sizes > 0]) < 2:
        return False
    chance = 1 / len(sizes)
    error = chance * np.sqrt(chance * (1 - chance) * (1 / sizes).sum())
    return bool(record.recalls.sum() * chance > chance + _LIKELY * error)


def guess_warning(
    model: Model,
    dataset: Dataset,
    record: Record | None,
    held_out: Record | None,
    checkpoint: Checkpoint,
) -> str | None:
    """Say so if the model is no better than a guess, given its `doubtful_record` and any other."""
    assert model.spec
    has_collapsed, rows, luck = bool(record and record.has_collapsed), "its training rows", _LUCK
    if isinstance(model.decision, LinearDecision):  # each weight fits a little of the noise
        luck = max(luck, np.sqrt(model.decision.n_features))
    is_validated = model.validation and model.validation.confusion_matrix
    if not has_collapsed and (
        is_validated or (not held_out and _may_have_memorised(model, dataset))
    ):
        held_out = held_out_record(model, dataset, checkpoint)
    if held_out and not has_collapsed:
        record, rows, luck = held_out, "held-out rows", _LUCK_OF_FOLDS
    if record is None or np.count_nonzero(record.sizes) < 2:
        return None
    weights = class_weights(dataset, model.spec)
    guess, gain, error = record.gain(weights)
    if not has_collapsed and gain > min(luck * error, _USEFUL * (1 - guess)) + 1e-12:
        return None
    is_weighted = dataset.weights is not None or np.ptp(weights) > 0
    return (
        f"This model is no better than guessing the commonest class, or too little to tell: on "
        f"{rows} its {'weighted ' * bool(is_weighted)}accuracy is {guess + gain:.1%}, and the "
        f"guess's is {guess:.1%}. Try {_cures(model, record)}."
    )


def _may_have_memorised(model: Model, dataset: Dataset) -> bool:
    """Whether nearly every row supports a kernel model, and many are right only by their own α.

    Those bound the leave-one-out error: Jaakkola and Haussler (1999).
    """
    decision, rows = model.decision, len(dataset.codes)
    if not isinstance(decision, KernelDecision) or len(model.classes) > _FEW_CLASSES:
        return False
    support = decision.support
    if rows < _MANY_ROWS or len(support.rows) < _MEMORISED * rows:
        return False
    at_risk = (support.scores - support.coefficients) * support.coefficients <= 0  # if k(x, x) = 1
    return _is_doubtful(len(np.unique(support.vectors[at_risk])) / rows, dataset)


def _is_doubtful(mistakes: float, dataset: Dataset) -> bool:
    mistakes_of_a_guess = 1 - np.bincount(dataset.codes).max() / len(dataset.codes)
    return bool(mistakes >= (1 - _USEFUL) * mistakes_of_a_guess)


def _cures(model: Model, record: Record) -> str:
    spec, cures = model.spec, []
    assert spec
    if spec.class_weight != "balanced" and record.shares.max() > 1.5 * record.shares.min():
        cures.append("class_weight 'balanced'")
    if spec.scaling == "none":
        cures.append("scaling 'auto'")
    if not isinstance(spec, SvmSpec):
        cures.append("an SVM with kernel 'auto'")
    elif not model.search or len({each.kernel for each in model.search.candidates}) == 1:
        cures.append("kernel 'auto'")
    return ", ".join([*cures, "or " * bool(cures) + "more rows or more telling columns"])
