"""The dual on the undecided rows, with the other rows held fixed.

    minimise  ½ βᵀKβ − Σ yᵢβᵢ  subject to  0 ≤ yᵢβᵢ ≤ Cᵢ and Σ βᵢ = 0,  where βᵢ = yᵢαᵢ

cvxopt solves for the step from the current β. Each of its iterations factorises K plus a diagonal.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from separatrix.native.arrays import Mask, Matrix, Vector
from separatrix.solvers.cholesky import factorise
from separatrix.solvers.interior import NewtonSolver, Program, approach, centre
from separatrix.solvers.polish import Estimate, Polish
from separatrix.solvers.trace import Trace

_OUT_OF_REACH = 1e30
"""A bound that is this much further than any alpha is brought in, lest its square overflow."""


@dataclass(frozen=True, eq=False)
class DualProgram:
    gram: Matrix
    signs: Vector
    costs: Vector
    start: Estimate
    imbalance: float
    """Σ βᵢ over all rows, which the step must cancel."""
    trace: Trace

    def solve(self, gap: float, round_off: float) -> list[Estimate]:
        """Find answers to this absolute duality gap. There are none if cvxopt fails."""
        polish = Polish(self.signs, self.costs, self._onto_margin, self.trace, round_off)
        return polish.answers(self._interior_points(gap))

    @property
    def alpha_scale(self) -> float:
        """About how large an alpha is."""
        return float(
            self.start.alphas.max() or min(self.costs.min(), 1 / self.gram.diagonal().max())
        )

    def shortfall(self, point: Estimate) -> float:
        """The complementarity that the point's alphas lack."""
        step = self.signs * (point.alphas - self.start.alphas)
        surplus = self._moved(step, point.plane - self.start.plane).surplus
        room = np.minimum(self.costs - point.alphas, point.alphas.max())
        return float(np.maximum(point.alphas * surplus, -room * surplus).sum())

    def _interior_points(self, gap: float) -> Iterator[Estimate]:
        alphas, surplus, _ = self.start
        bounded = np.isfinite(self.costs[0])
        sides = np.stack([-self.signs, self.signs] if bounded else [-self.signs])
        scale = self.alpha_scale
        headroom = np.minimum(self.costs - alphas, _OUT_OF_REACH * scale)
        room = np.concatenate([alphas, headroom][: len(sides)])
        multipliers = np.maximum(np.concatenate([surplus, -surplus][: len(sides)]), 0)
        product = max(np.minimum(room, scale) @ multipliers, 10 * gap) / len(room)
        if not bounded:
            product = max(product, scale * np.maximum(-surplus, 0).mean())
        program = Program(
            rows=len(alphas),
            times_p=self.gram.dot,
            q=self.signs * surplus,
            times_g=lambda step: (sides * step).ravel(),
            times_g_transposed=lambda duals: (sides * duals.reshape(sides.shape)).sum(axis=0),
            h=room,
            factorise=lambda weights: self._balanced(
                self.gram, weights.reshape(sides.shape).sum(0)
            ),
            total=-self.imbalance,
        )
        for iterate in approach(
            program, *centre(room, multipliers, scale, product), gap, self.trace
        ):
            yield self._moved(iterate.x, iterate.y)

    def _onto_margin(self, snapped: Estimate, free: Mask) -> Estimate | None:
        alphas = snapped.alphas
        step, shift = self.signs * (alphas - self.start.alphas), np.zeros(1)
        if free.any():
            block = self.gram[np.ix_(free, free)]
            solve = self._balanced(block, 1e-13 * block.diagonal() + 1e-300)
            for _ in range(3):
                residuals = self.signs * self.start.surplus + self.gram @ step + shift
                change, lift = solve(-residuals[free], -(self.imbalance + step.sum(keepdims=True)))
                step[free] += change
                shift += lift
        elif abs(self.imbalance + step.sum()) > 1e-11 * alphas.sum():
            return None
        point = self._moved(step, shift)
        return point._replace(alphas=np.where(free, point.alphas, alphas))

    def _moved(self, step: Vector, shift: Vector) -> Estimate:
        alphas, surplus, bias = self.start
        moved_surplus = surplus + self.signs * (self.gram @ step + shift)
        return Estimate(alphas + self.signs * step, moved_surplus, bias + shift)

    def _balanced(self, gram: Matrix, diagonal: Vector) -> NewtonSolver:
        solve = factorise(gram, diagonal)
        of_ones = solve(np.ones(len(gram)))

        def solve_with_total(right: Vector, total: Vector) -> tuple[Vector, Vector]:
            step = solve(right)
            shift = (step.sum() - total) / of_ones.sum()
            return step - shift * of_ones, shift

        return solve_with_total
