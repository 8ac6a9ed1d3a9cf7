"""What every fit of a dataset starts from: weights, scaling, and the settings in full."""

from separatrix.core.dataset import Dataset
from separatrix.core.kernels import Kernel
from separatrix.core.scaling import ColumnStatistics
from separatrix.core.spec import Spec, SvmSpec, scaling_method
from separatrix.training.weighting import row_weights

NEGLIGIBLE = 1e-300


class Preparation:
    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        self.weights = row_weights(dataset, spec)
        self.columns = ColumnStatistics(dataset.points, dataset.sample_weights)
        method = scaling_method(spec)
        self.scaling = self._asked_scaling = self.columns.scaling(method)
        self.spec = spec = spec.model_copy(update={"scaling": method})
        """With every default written out."""
        self.kernel: Kernel | None = None
        if not isinstance(spec, SvmSpec):
            return
        self.spec = spec = spec.model_copy(update=self._defaults(spec))
        if spec.kernel != "linear":
            gamma = float(spec.gamma or 0)
            self.kernel = Kernel(spec.kernel, gamma, spec.degree or 1, spec.coef0 or 0.0)
        if spec.kernel != "poly":  # a shift changes only the bias
            self.scaling = self.columns.centred(self.scaling)

    def scale_gamma(self) -> float:
        """What `gamma: "scale"` stands for."""
        spread = len(self.columns.mean) * self.columns.pooled_variance(self._asked_scaling)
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
            values["gamma"] = spec.gamma or 1 / len(self.columns.mean)
        return values
