"""What every fit of a dataset starts from: weights, scaling, and the settings in full."""

import math

from separatrix.core.dataset import Dataset
from separatrix.core.kernels import Kernel
from separatrix.core.points import SparsePoints
from separatrix.core.scaling import ColumnStatistics
from separatrix.core.scheme import Multiclass, scheme_of
from separatrix.core.spec import ScalingMethod, Spec, SvmSpec
from separatrix.errors import LimitExceeded
from separatrix.limits import Limits
from separatrix.training.weighting import row_weights

NEGLIGIBLE = 1e-300
_WIDE = 1000
_MOST_ROWS_IN_ORDER = 1000
_MOST_PAIR_WEIGHTS = 5_000_000
_MOST_CENTRED_CELLS, _MOST_CENTRED_FEATURES = 100_000_000, 10_000
"""Centring fills in sparse points' zeros. Where it changes the model, it is done up to these."""


def multiclass_of(dataset: Dataset, spec: Spec) -> Multiclass:
    """The stated scheme; or else pairs, unless the model is linear and its points are wide."""
    if spec.multiclass or _has_kernel(spec):
        return spec.multiclass or "one_vs_one"
    features = dataset.n_features
    is_wide = isinstance(dataset.points, SparsePoints) and features > _WIDE
    is_text = bool(dataset.vocabularies)
    is_large = math.comb(len(dataset.classes), 2) * features > _MOST_PAIR_WEIGHTS
    return "one_vs_rest" if is_text or is_wide or is_large else "one_vs_one"


def scaling_of(dataset: Dataset, spec: Spec) -> ScalingMethod:
    """The stated scaling; or else `auto`, unless the caller has posed a problem in their units."""
    if spec.scaling:
        return spec.scaling
    if not isinstance(spec, SvmSpec):
        return "auto" if _is_table(dataset) else "none"
    suits = spec.kernel != "linear" or (_is_table(dataset) and not spec.hard_margin)
    return "auto" if suits and spec.gamma is None else "none"


def refuse_if_too_large(dataset: Dataset, spec: Spec, limits: Limits) -> None:
    """Count the numbers that the model could hold, before any work is spent on it."""
    (rows, features), classes = dataset.points.shape, len(dataset.classes)
    multiclass = multiclass_of(dataset, spec)
    problems = scheme_of(multiclass, classes).n_problems
    values = 0 if _has_kernel(spec) else problems * features
    if isinstance(spec, SvmSpec) and multiclass == "one_vs_one":
        values += rows * (classes - 1)
    if values > limits.max_model_values:
        scheme = (
            "Use multiclass=one_vs_rest with a linear model, send" if problems > classes else "Send"
        )
        raise LimitExceeded(
            f"A model of {classes:,} classes on {rows:,} rows and {features:,} features could hold "
            f"{values:,} numbers, and the limit is {limits.max_model_values:,}. {scheme} fewer "
            "classes or features, or start the server with a higher SEPARATRIX_MAX_MODEL_VALUES.",
            limit="max_model_values",
            allowed=limits.max_model_values,
        )


def is_left_uncentred(dataset: Dataset, spec: Spec) -> bool:
    """Whether a stated scaling only divides the columns, and that makes it another model."""
    is_sparse = isinstance(dataset.points, SparsePoints)
    shifts = spec.scaling in ("standard", "range")
    return is_sparse and shifts and not _shift_is_free(spec) and _is_too_large_to_centre(dataset)


def _shift_is_free(spec: Spec) -> bool:
    """Whether moving all the points changes only the bias."""
    return isinstance(spec, SvmSpec) and spec.kernel != "poly"


def _is_too_large_to_centre(dataset: Dataset) -> bool:
    cells = len(dataset.points) * dataset.n_features
    return cells > _MOST_CENTRED_CELLS or dataset.n_features > _MOST_CENTRED_FEATURES


def _has_kernel(spec: Spec) -> bool:
    return isinstance(spec, SvmSpec) and spec.kernel in ("rbf", "poly")


def _is_table(dataset: Dataset) -> bool:
    return bool(dataset.encoding and dataset.encoding.columns)


class Preparation:
    """The row weights, scaling, class scheme and kernel that settings give a dataset."""

    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        self.weights = row_weights(dataset, spec)
        self.columns = ColumnStatistics(dataset.points, dataset.sample_weights)
        method, n_words = scaling_of(dataset, spec), sum(map(len, dataset.vocabularies))
        self.scaling = self._asked_scaling = self.columns.scaling(method, n_words)
        self.n_features, multiclass = dataset.n_features, multiclass_of(dataset, spec)
        self.scheme = scheme_of(multiclass, len(dataset.classes))
        self.spec = spec = spec.model_copy(update={"scaling": method, "multiclass": multiclass})
        """With every default written out."""
        if isinstance(dataset.points, SparsePoints) and (
            _shift_is_free(spec) or _is_too_large_to_centre(dataset)
        ):
            self.scaling = self.columns.keeping_zeros(self.scaling)
        self.kernel: Kernel | None = None
        if not isinstance(spec, SvmSpec):
            if spec.shuffle is None:  # files are often sorted, but a lesson should be followable
                is_real = _is_table(dataset) or len(dataset.codes) > _MOST_ROWS_IN_ORDER
                self.spec = spec.model_copy(update={"shuffle": is_real and not spec.history})
            return
        self.spec = spec = spec.model_copy(update=self._defaults(spec))
        assert spec.kernel != "auto"
        if spec.kernel != "linear":
            gamma = float(spec.gamma or 0)
            self.kernel = Kernel(spec.kernel, gamma, spec.degree or 1, spec.coef0 or 0.0)
        if _shift_is_free(spec):
            self.scaling = self.columns.centred(self.scaling)

    def scale_gamma(self) -> float:
        """What `gamma: "scale"` stands for."""
        spread = self.n_features * self.columns.pooled_variance(
            self._asked_scaling, self.n_features
        )
        return 1 / spread if spread > NEGLIGIBLE else 1.0

    def _defaults(self, spec: SvmSpec) -> dict[str, object]:
        values: dict[str, object] = {}
        if not spec.hard_margin:
            values["C"] = spec.C or 1.0
        if spec.uses_folds:
            values["seed"] = spec.seed or 0
        if spec.kernel == "poly":
            values |= {"degree": spec.degree or 3, "coef0": spec.coef0 or 0.0}
        if spec.gamma == "scale":
            values["gamma"] = self.scale_gamma()
        elif spec.kernel != "linear":
            values["gamma"] = spec.gamma or self._default_gamma(spec)
        return values

    def _default_gamma(self, spec: SvmSpec) -> float:
        """1 / features suits standardised columns, and `auto` leaves some as they are."""
        if spec.scaling != "auto":
            return 1 / self.n_features
        variance = float(self.columns.variances(self._asked_scaling).sum())
        return 1 / variance if variance > NEGLIGIBLE else 1.0
