"""The values of C and gamma that a search tries, simplest first."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from separatrix.core.spec import SearchGrid, SvmSpec
from separatrix.native.arrays import Vector
from separatrix.training.preparation import NEGLIGIBLE, Preparation

_KERNEL_COSTS = (0.1, 1.0, 10.0, 100.0, 1000.0)
_LINEAR_DECADES = range(-2, 4)
_RBF_FACTORS = (1 / 16, 1 / 4, 1.0, 4.0, 16.0)
_POLY_FACTORS = (1 / 4, 1.0, 4.0)


class Grid(NamedTuple):
    """None stands for a setting that doesn't apply."""

    costs: Sequence[float | None]
    gammas: Sequence[float | None]


def choose_grid(prepared: Preparation, spec: SvmSpec, asked: SearchGrid) -> Grid:
    """The caller's values, and for the rest a range that suits the size of the scaled points."""
    columns, scaling = prepared.columns, prepared.scaling
    variances = (columns.deviation / scaling.scale) ** 2
    costs: Sequence[float | None] = [spec.C]
    if not (spec.C or spec.hard_margin):
        costs = sorted(set(asked.C or _default_costs(spec, variances)))
    if spec.kernel == "linear":
        return Grid(costs, [None])
    means = (columns.mean - scaling.offset) / scaling.scale
    wanted = [spec.gamma] if spec.gamma else asked.gamma or _default_gammas(spec, variances, means)
    gammas = {prepared.scale_gamma() if gamma == "scale" else gamma for gamma in wanted}
    return Grid(costs, sorted(gammas))


def _default_costs(spec: SvmSpec, variances: Vector) -> Sequence[float]:
    """Without a kernel, multiplying the points by s is the same as multiplying C by s²."""
    if spec.kernel != "linear":
        return _KERNEL_COSTS
    varying = variances[variances > NEGLIGIBLE]
    centre = -round(np.log10(np.median(varying) * len(varying))) if len(varying) else 0
    return [float(f"1e{centre + decade}") for decade in _LINEAR_DECADES]


def _default_gammas(spec: SvmSpec, variances: Vector, means: Vector) -> Sequence[float]:
    """Around 1 / the mean squared length of a point: 1 / features on standardised columns."""
    length = variances.sum()
    factors: Sequence[float] = _RBF_FACTORS
    if spec.kernel == "poly":
        length += means @ means
        factors = _POLY_FACTORS if spec.coef0 else [1.0]  # without coef0, gamma only rescales C
    return [float(f"{factor / (length if length > NEGLIGIBLE else 1):.3g}") for factor in factors]
