"""The kernels and the values of C and gamma that a search tries."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from separatrix.core.dataset import Dataset
from separatrix.core.spec import SearchGrid, SvmSpec
from separatrix.errors import LimitExceeded
from separatrix.limits import Limits
from separatrix.native.arrays import Vector
from separatrix.training.preparation import (
    NEGLIGIBLE,
    Preparation,
    multiclass_of,
    refuse_if_too_large,
    scaling_of,
)

_KERNEL_COSTS = (0.1, 1.0, 10.0, 100.0, 1000.0)
_LINEAR_DECADES = range(-2, 4)
_RBF_FACTORS = (1 / 16, 1 / 4, 1.0, 4.0, 16.0)
_POLY_FACTORS = (1 / 4, 1.0, 4.0)
_NO_LISTS = {"C": None, "gamma": None}


class Path(NamedTuple):
    """Candidates that differ only in C, so that each can start from the last."""

    spec: SvmSpec
    costs: Sequence[float | None]
    """Rising. None stands for a hard margin."""


def choose_paths(dataset: Dataset, spec: SvmSpec, limits: Limits) -> list[Path]:
    """The caller's values, and for the rest a range that suits the size of the scaled points."""
    asked = spec.grid
    # The default scaling depends on whether gamma is set, so it is settled now. A setting may not
    # stand beside its own list, so the lists go: the report has them.
    without_lists = isinstance(spec.search, bool) or asked.model_copy(update=_NO_LISTS)
    settled = {"scaling": scaling_of(dataset, spec), "search": without_lists}
    specs = [spec.model_copy(update=settled)]
    if spec.kernel == "auto":
        specs = [spec.model_copy(update=settled | {"kernel": "linear", "gamma": None})]
        with suppress(LimitExceeded):  # a plane may fit where the kernel's pairs don't
            radial = spec.model_copy(update=settled | {"kernel": "rbf"})
            refuse_if_too_large(dataset, radial, limits)
            specs += [radial] * (spec.multiclass != "one_vs_rest")
    prepared = Preparation(dataset, specs[0])
    paths = [path for each in specs for path in _paths(dataset, prepared, each, asked)]
    if spec.kernel == "auto" and not (asked.C or spec.C or spec.hard_margin):
        # The lowest and the highest cost seldom win, and the highest takes the longest.
        return [Path(path.spec, path.costs[1:-1]) for path in paths]
    return paths


def _paths(dataset: Dataset, prepared: Preparation, spec: SvmSpec, asked: SearchGrid) -> list[Path]:
    spec = spec.model_copy(update={"multiclass": multiclass_of(dataset, spec)})
    columns, scaling = prepared.columns, prepared.scaling
    variances = columns.variances(scaling)
    costs: Sequence[float | None] = [spec.C]
    if not (spec.C or spec.hard_margin):
        costs = sorted(set(asked.C or _default_costs(spec, variances)))
    if spec.kernel == "linear":
        return [Path(spec, costs)]
    means = (columns.mean - scaling.offset) / scaling.scale
    wanted = [spec.gamma] if spec.gamma else asked.gamma or _default_gammas(spec, variances, means)
    gammas = {prepared.scale_gamma() if gamma == "scale" else gamma for gamma in wanted}
    return [Path(spec.model_copy(update={"gamma": gamma}), costs) for gamma in sorted(gammas)]


def _default_costs(spec: SvmSpec, variances: Vector) -> Sequence[float]:
    """The values of C to try. Without a kernel, scaling the points by s is as scaling C by s²."""
    if spec.kernel != "linear":
        return _KERNEL_COSTS
    varying = variances[variances > NEGLIGIBLE]
    # Unscaled columns may have one giant among them; `auto` leaves only small ones as they are.
    typical = np.mean if spec.scaling == "auto" else np.median
    centre = -round(np.log10(typical(varying) * len(varying))) if len(varying) else 0
    return [float(f"1e{centre + decade}") for decade in _LINEAR_DECADES]


def _default_gammas(spec: SvmSpec, variances: Vector, means: Vector) -> Sequence[float]:
    """Around 1 / the mean squared length of a point: 1 / features on standardised columns."""
    length = variances.sum()
    factors: Sequence[float] = _RBF_FACTORS
    if spec.kernel == "poly":
        length += means @ means
        factors = _POLY_FACTORS if spec.coef0 else [1.0]  # without coef0, gamma only rescales C
    return [float(f"{factor / (length if length > NEGLIGIBLE else 1):.3g}") for factor in factors]
