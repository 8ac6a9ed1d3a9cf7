"""The values of C and gamma that a search tries, simplest first."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from separatrix.learning.arrays import Matrix
from separatrix.learning.spec import SearchGrid, SvmSpec

_KERNEL_COSTS = (0.1, 1.0, 10.0, 100.0, 1000.0)
_LINEAR_DECADES = range(-2, 4)
_RBF_FACTORS = (1 / 16, 1 / 4, 1.0, 4.0, 16.0)
_POLY_FACTORS = (1 / 4, 1.0, 4.0)


Gamma = float | Literal["scale"] | None


class Grid(NamedTuple):
    """None stands for a setting that doesn't apply."""

    costs: Sequence[float | None]
    gammas: Sequence[Gamma]


def choose_grid(spec: SvmSpec, asked: SearchGrid, scaled: Matrix) -> Grid:
    """The caller's values, and for the rest a range that suits the size of the `scaled` points."""
    return Grid(_costs(spec, asked, scaled), _gammas(spec, asked, scaled))


def _costs(spec: SvmSpec, asked: SearchGrid, scaled: Matrix) -> Sequence[float | None]:
    if spec.C or spec.hard_margin:
        return [spec.C]
    return sorted(set(asked.C or _default_costs(spec, scaled)))


def _gammas(spec: SvmSpec, asked: SearchGrid, scaled: Matrix) -> Sequence[Gamma]:
    if spec.gamma or spec.kernel == "linear":
        return [spec.gamma]
    if asked.gamma is None:
        return _default_gammas(spec, scaled)
    scale = 1 / (scaled.shape[1] * float(scaled.var()) or 1)
    distinct = dict.fromkeys(asked.gamma)
    return sorted(distinct, key=lambda gamma: scale if gamma == "scale" else gamma)


def _default_costs(spec: SvmSpec, scaled: Matrix) -> Sequence[float]:
    """Without a kernel, multiplying the points by s is the same as multiplying C by s²."""
    if spec.kernel != "linear":
        return _KERNEL_COSTS
    variances = scaled.var(axis=0)
    varying = variances[variances > 1e-200]
    centre = -round(np.log10(np.median(varying) * len(varying))) if len(varying) else 0
    return [float(f"1e{centre + decade}") for decade in _LINEAR_DECADES]


def _default_gammas(spec: SvmSpec, scaled: Matrix) -> Sequence[float]:
    """Around 1 / the mean squared length of a point: 1 / features on standardised columns."""
    length = scaled.var(axis=0).sum()
    factors: Sequence[float] = _RBF_FACTORS
    if spec.kernel == "poly":
        length += np.square(scaled.mean(axis=0)).sum()
        factors = _POLY_FACTORS if spec.coef0 else [1.0]  # without coef0, gamma only rescales C
    return [float(f"{factor / (length if length > 1e-200 else 1):.3g}") for factor in factors]
