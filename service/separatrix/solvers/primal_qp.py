"""The linear primal on the undecided rows, with the other rows' alphas held fixed.

    minimise  ½‖w‖² − s·(w, b) + Σ Cᵢξᵢ  subject to  yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ and ξᵢ ≥ 0

s, the `fixed_sum`, is Σ αᵢyᵢ(xᵢ, 1) over the fixed rows. A hard margin has no ξ. cvxopt solves for
the step from the start. Eliminating ξ leaves one (d + 1)-square matrix to factorise (Ferris and
Munson, "Interior-point methods for massive support vector machines", 2002).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatrix.core.flat import FlatPoints
from separatrix.native.arrays import Indices, Mask, Matrix, Vector
from separatrix.solvers.certificate import ROUND_OFF
from separatrix.solvers.cholesky import factorise
from separatrix.solvers.interior import NewtonSolver, Program, approach, centre
from separatrix.solvers.polish import Estimate, Polish
from separatrix.solvers.trace import Trace

_PRODUCTS_BETWEEN_CHECKPOINTS = 15_000_000_000
_STIFFNESS, _MOBILITY, _REFINEMENTS = 1e6, 1e8, 4


def penalty(width: int) -> Vector:
    """The diagonal of the Hessian of ½‖w‖² over (w, b)."""
    diagonal = np.ones(width + 1)
    diagonal[-1] = 0
    return diagonal


def weighted_gram(points: FlatPoints, rows: Indices, weights: Vector, trace: Trace) -> Matrix:
    """Σ weight · (x, 1)(x, 1)ᵀ, in pieces, so that the fit can be stopped."""
    step = 1 + _PRODUCTS_BETWEEN_CHECKPOINTS // points.width**2
    gram = points.gram(rows[:step], weights[:step])
    for at in range(step, len(rows), step):
        trace.checkpoint()
        gram += points.gram(rows[at : at + step], weights[at : at + step])
    return gram


@dataclass(frozen=True, eq=False)
class PrimalProgram:
    points: FlatPoints
    rows: Indices
    signs: Vector
    costs: Vector
    fixed_sum: Vector
    start: Estimate
    trace: Trace

    def solve(self, gap: float) -> list[Estimate]:
        """Find answers to this absolute duality gap. There are none if cvxopt fails."""
        polish = Polish(self.signs, self.costs, self._onto_margin, self.trace)
        estimates = polish.answers(self._interior_points(gap))
        return [self._stationary(estimate) for estimate in estimates]

    @cached_property
    def _penalty(self) -> Vector:
        return penalty(self.points.width)

    def _margins(self, plane: Vector) -> Vector:
        return self.points.scores(self.rows, plane, self.signs)

    def _gram(self, weights: Vector) -> Matrix:
        return weighted_gram(self.points, self.rows, weights, self.trace)

    def _combine(self, alphas: Vector) -> Vector:
        return self.points.combine(self.rows, self.signs * alphas)

    def _interior_points(self, gap: float) -> Iterator[Estimate]:
        alphas, surplus, plane = self.start
        size, count = len(plane), len(alphas)
        gradient = self._penalty * plane - self.fixed_sum

        def hard_solver(weights: Vector) -> NewtonSolver:
            solve = factorise(self._gram(weights), self._penalty)
            return lambda right, nothing: (solve(right), nothing)

        def soft_solver(weights: Vector) -> NewtonSolver:
            both = weights[:count] + weights[count:]
            share = weights[:count] / both
            solve = hard_solver(share * weights[count:])

            def solve_with_slack(right: Vector, nothing: Vector) -> tuple[Vector, Vector]:
                step, _ = solve(right[:size] - self._combine(share * right[size:]), nothing)
                slack = right[size:] / both - share * self._margins(step)
                return np.concatenate([step, slack]), nothing

            return solve_with_slack

        if np.isinf(self.costs[0]):
            duals, room = alphas, np.maximum(surplus, 0)
            program = Program(
                rows=count,
                times_p=lambda x: self._penalty * x,
                q=gradient,
                times_g=lambda x: -self._margins(x),
                times_g_transposed=lambda z: -self._combine(z),
                h=surplus,
                factorise=hard_solver,
            )
        else:
            slack = np.maximum(-surplus, 0)
            duals = np.concatenate([alphas, self.costs - alphas])
            room = np.concatenate([surplus + slack, slack])
            diagonal = np.concatenate([self._penalty, np.zeros(count)])
            program = Program(
                rows=count,
                times_p=lambda x: diagonal * x,
                q=np.concatenate([gradient, self.costs]),
                times_g=lambda x: -np.concatenate([self._margins(x[:size]) + x[size:], x[size:]]),
                times_g_transposed=lambda z: (
                    -np.concatenate([self._combine(z[:count]), z[:count] + z[count:]])
                ),
                h=room,
                factorise=soft_solver,
            )
        scale = alphas.max() or min(self.costs.max(), float(plane[:-1] @ plane[:-1]) or np.inf)
        # A start that is far from feasible or from stationary must be as far from its bounds.
        infeasible = scale * np.maximum(-surplus[alphas == 0], 0).sum()
        residual = (gradient - self._combine(alphas))[:-1]
        unsteady = max(abs(residual @ plane[:-1]), min(residual @ residual, alphas.sum()))
        product = max(duals @ room, infeasible, unsteady, 10 * gap) / len(room)
        duals, room = centre(duals, room, scale, float(product))
        for iterate in approach(program, room, duals, gap, self.trace):
            step = iterate.x[:size]
            yield Estimate(iterate.duals[:count], surplus + self._margins(step), plane + step)

    def _stationary(self, estimate: Estimate) -> Estimate:
        """Move the free alphas, each in proportion to its room, until they add up to the plane.

        Where many rows tie on the margin, cvxopt's alphas have fewer digits than its plane.
        """
        alphas, _, plane = estimate
        for _ in range(_REFINEMENTS):
            residual = self._residual(plane, alphas)
            room = _MOBILITY * np.minimum(alphas, self.costs - alphas)
            if not room.any() or not np.abs(self._margins(residual)).max() > ROUND_OFF:
                break
            step = factorise(self._gram(room), self._penalty)(residual)
            alphas = np.clip(alphas + room * self._margins(step), 0, self.costs)
        return estimate._replace(alphas=alphas)

    def _residual(self, plane: Vector, alphas: Vector) -> Vector:
        """(w, 0) − Σ αᵢyᵢ(xᵢ, 1), which is zero at the optimum."""
        return self._penalty * plane - self.fixed_sum - self._combine(alphas)

    def _onto_margin(self, snapped: Estimate, free: Mask) -> Estimate | None:
        """The method of multipliers, which needs no rank decision when free rows are dependent."""
        alphas, surplus, plane = snapped
        residual = self._residual(plane, alphas)
        if not free.any():
            step = -self._penalty * residual
            balanced = abs(residual[-1]) <= 1e-11 * (alphas.sum() + abs(self.fixed_sum[-1]))
            return (
                Estimate(alphas, surplus + self._margins(step), plane + step) if balanced else None
            )
        gram = self._gram(free.astype(np.float64))
        stiffness = _STIFFNESS * alphas.max()
        solve = factorise(stiffness * gram, self._penalty)
        for _ in range(_REFINEMENTS):
            step = solve(-residual - self._combine(stiffness * surplus * free))
            plane, surplus = plane + step, surplus + self._margins(step)
            alphas = alphas - stiffness * surplus * free
            residual = self._residual(plane, alphas)
        return Estimate(alphas, surplus, plane) if np.abs(surplus[free]).max() < 1e-11 else None
