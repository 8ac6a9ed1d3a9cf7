"""The linear primal on the undecided rows, with the other rows' alphas held fixed.

    minimise  ½‖w‖² − pull·(w, b) + Σ Cᵢξᵢ  subject to  yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ and ξᵢ ≥ 0

`pull` is Σ αᵢyᵢ(xᵢ, 1) over the fixed rows, and a hard margin has no ξ. cvxopt solves for the step
from the current point. Eliminating ξ leaves one (d + 1)-square matrix to factorise (Ferris and
Munson, "Interior-point methods for massive support vector machines", 2002).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatrix.core.flat import FlatPoints
from separatrix.native.arrays import Indices, Mask, Vector
from separatrix.solvers.cholesky import factorise
from separatrix.solvers.interior import NewtonSolver, Program, approach, centre
from separatrix.solvers.rounding import Point, Rounding

_STIFFNESS = 1e6


def penalty(width: int) -> Vector:
    """The diagonal of the Hessian of ½‖w‖² over (w, b)."""
    return np.append(np.ones(width), 0.0)


@dataclass(frozen=True, eq=False)
class PrimalProgram:
    points: FlatPoints
    rows: Indices
    signs: Vector
    costs: Vector
    pull: Vector
    start: Point
    tick: Callable[[], None]

    def solve(self, gap: float) -> list[Point]:
        """Answers to this absolute duality gap."""
        rounding = Rounding(self.signs, self.costs, self._onto_margin)
        return rounding.answers(self._interior_points(gap))

    @cached_property
    def _penalty(self) -> Vector:
        return penalty(self.points.width)

    def _margins(self, plane: Vector) -> Vector:
        return self.points.scores(self.rows, plane, self.signs)

    def _combine(self, alphas: Vector) -> Vector:
        return self.points.combine(self.rows, self.signs * alphas)

    def _interior_points(self, gap: float) -> Iterator[Point]:
        alphas, excess, plane = self.start
        size, count = len(plane), len(alphas)
        gradient = self._penalty * plane - self.pull

        def hard_solver(weights: Vector) -> NewtonSolver:
            self.tick()
            solve = factorise(self.points.gram(self.rows, weights), self._penalty)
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
            duals, room = alphas, np.maximum(excess, 0)
            program = Program(
                times_p=lambda x: self._penalty * x,
                q=gradient,
                times_g=lambda x: -self._margins(x),
                times_g_transposed=lambda z: -self._combine(z),
                h=excess,
                factorise=hard_solver,
            )
        else:
            slack = np.maximum(-excess, 0)
            duals = np.concatenate([alphas, self.costs - alphas])
            room = np.concatenate([excess + slack, slack])
            diagonal = np.concatenate([self._penalty, np.zeros(count)])
            program = Program(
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
        infeasible = scale * np.maximum(-excess[alphas == 0], 0).sum()
        residual = (gradient - self._combine(alphas))[:-1]
        product = max(duals @ room, infeasible, abs(residual @ plane[:-1]), 10 * gap) / len(room)
        duals, room = centre(duals, room, scale, float(product))
        for iterate in approach(program, room, duals, gap):
            step = iterate.x[:size]
            yield Point(iterate.duals[:count], excess + self._margins(step), plane + step)

    def _onto_margin(self, snapped: Point, free: Mask) -> Point | None:
        """The method of multipliers, which needs no rank decision when free rows are dependent."""
        alphas, excess, plane = snapped
        residual = self._penalty * plane - self.pull - self._combine(alphas)
        if not free.any():
            step = -self._penalty * residual
            balanced = abs(residual[-1]) <= 1e-11 * (alphas.sum() + abs(self.pull[-1]))
            return Point(alphas, excess + self._margins(step), plane + step) if balanced else None
        self.tick()
        gram = self.points.gram(self.rows, free.astype(np.float64))
        stiffness = _STIFFNESS * alphas.max()
        solve = factorise(stiffness * gram, self._penalty)
        for _ in range(4):
            step = solve(-residual - self._combine(stiffness * excess * free))
            plane, excess = plane + step, excess + self._margins(step)
            alphas = alphas - stiffness * excess * free
            residual = self._penalty * plane - self.pull - self._combine(alphas)
        return Point(alphas, excess, plane) if np.abs(excess[free]).max() < 1e-11 else None
