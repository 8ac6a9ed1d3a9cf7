"""The duality gap, which bounds how far an SVM's answer is from the optimum.

    primal  P = ½‖w‖² + Σ Cᵢ max(0, 1 − yᵢ f(xᵢ))
    dual    D = Σ αᵢ − ½‖Σ αᵢ yᵢ φ(xᵢ)‖²,  for 0 ≤ αᵢ ≤ Cᵢ and Σ αᵢ yᵢ = 0

D ≤ optimum ≤ P, whatever produced w and α.
"""

from dataclasses import dataclass

import numpy as np

from separatrix.core.reports import Solver
from separatrix.native.arrays import Indices, Vector
from separatrix.native.compiled import compiled
from separatrix.solvers.problem import Problem

CONVERGED_GAP = 1e-7
USABLE_GAP = 1e-3
ROUND_OFF = 1e-11
"""A margin this near to 1 is on it."""


@dataclass(frozen=True, eq=False)
class Certified:
    """An answer to a problem, and the proof of how good it is."""

    solver: Solver
    alphas: Vector
    scores: Vector
    bias: float
    weights: Vector | None
    squared_norm: float
    objective: float
    dual_objective: float
    gap: float
    """(P − D) / P, or the error in the scores if that is more."""
    violations: Vector
    """How far each row's margin is on the wrong side of 1, given its alpha."""
    violation: float
    """The worst of them."""
    round_off: float = 0.0
    """What float64 leaves uncertain in a support vector's score, for a kernel."""

    @property
    def violators(self) -> Indices:
        return np.flatnonzero(self.violations > ROUND_OFF)

    @property
    def n_on_margin(self) -> int:
        """Where w is about 0, that is the whole of the larger class."""
        return int(np.count_nonzero(self.violations > -CONVERGED_GAP))


def certify(
    problem: Problem,
    alphas: Vector,
    sums: Vector,
    dual_norm: float,
    weights: Vector | None = None,
    *,
    solver: Solver = "smo",
) -> Certified:
    """Find the bias for `sums`, which are the scores without one, and the gap over all rows.

    `dual_norm` is ‖Σ αᵢ yᵢ φ(xᵢ)‖², which is also ‖w‖² unless `weights` were found apart from α.
    """
    squared_norm = dual_norm if weights is None else float(weights @ weights)
    bias, objective, gap, violations = duality_gap(
        problem.signs, problem.costs, alphas, sums, squared_norm, dual_norm
    )
    return Certified(
        solver=solver,
        alphas=alphas,
        scores=sums + bias,
        bias=bias,
        weights=weights,
        squared_norm=squared_norm,
        objective=objective,
        dual_objective=float(alphas.sum() - dual_norm / 2),
        gap=gap,
        violations=violations,
        violation=float(violations.max()),
    )


@compiled
def _bias(signs: Vector, costs: Vector, alphas: Vector, sums: Vector) -> float:
    """What puts the free vectors on their margins; with none, the middle of the best interval."""
    floor = ceiling = -1
    lowest, highest, total, free = -np.inf, np.inf, 0.0, 0
    for row in range(len(signs)):
        wanted = signs[row] - sums[row]
        pushes_up = (alphas[row] == 0) == (signs[row] > 0)
        if 0 < alphas[row] < costs[row]:
            total += wanted
            free += 1
        elif pushes_up & (wanted > lowest):
            lowest, floor = wanted, row
        elif (not pushes_up) & (wanted < highest):
            highest, ceiling = wanted, row
    if free:  # far from the data an RBF score is all bias, and round-off must not pick the class
        return total / free if abs(total) > 1e-14 * free else 0.0
    if floor < 0 or ceiling < 0:
        return highest if floor < 0 else lowest
    if signs[floor] != signs[ceiling]:  # the ±1 cancel, and must not take tiny scores with them
        return float(-(sums[floor] + sums[ceiling]) / 2)
    return (lowest + highest) / 2


@compiled
def _primal(
    signs: Vector, costs: Vector, alphas: Vector, sums: Vector, bias: float, squared_norm: float
) -> tuple[float, float, Vector]:
    """The primal objective, the stretch that it took, and each row's violation.

    A huge or infinite C magnifies the round-off in a margin that should be 1. So the objective is
    also taken with f stretched just enough to restore those margins; either value bounds the
    optimum from above. The model itself is not stretched, so the gap is at least the stretch.
    """
    violations = np.empty(len(signs))
    least = 1.0
    for row in range(len(signs)):
        margin = signs[row] * (sums[row] + bias)
        could_rise = margin if alphas[row] < costs[row] else np.inf
        could_fall = margin if alphas[row] > 0 else -np.inf
        violations[row] = max(1 - could_rise, could_fall - 1)
        least = min(least, could_rise)
    stretch = (1 + 1e-15) / least if least > 0 else 1.0
    plain, stretched = squared_norm / 2, stretch**2 * squared_norm / 2
    for row in range(len(signs)):
        margin = signs[row] * (sums[row] + bias)
        plain += 0.0 if margin >= 1 else costs[row] * (1 - margin)
        stretched += 0.0 if stretch * margin >= 1 else costs[row] * (1 - stretch * margin)
    return min(plain, stretched), stretch if stretched < plain else 1.0, violations


@compiled
def duality_gap(
    signs: Vector,
    costs: Vector,
    alphas: Vector,
    sums: Vector,
    squared_norm: float,
    dual_norm: float,
) -> tuple[float, float, float, Vector]:
    """The bias, the primal objective, the relative gap and each row's KKT violation.

    `sums` are the scores without a bias, `squared_norm` is ‖w‖², and `dual_norm` ‖Σ αᵢyᵢφ(xᵢ)‖².
    """
    bias = _bias(signs, costs, alphas, sums)
    objective, stretch, violations = _primal(signs, costs, alphas, sums, bias, squared_norm)
    total = imbalance = 0.0
    for row in range(len(signs)):
        total += alphas[row]
        imbalance += alphas[row] * signs[row]
    gap = abs(objective - (total - dual_norm / 2)) + abs(imbalance) * (1 + abs(bias))
    if not (0 < objective < np.inf and gap < np.inf):
        return bias, objective, np.inf, violations
    return bias, objective, max(gap / objective, stretch - 1), violations
