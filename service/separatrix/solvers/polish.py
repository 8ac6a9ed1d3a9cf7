"""Polish an interior point, where every alpha is positive, into the true support set."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from separatrix.native.arrays import Mask, Vector
from separatrix.solvers.certificate import ROUND_OFF
from separatrix.solvers.trace import Trace

_REPAIRS = 6
_ARRIVED = 1e-9
"""An alpha this near to its bound, as a share of the largest, is there whatever its surplus."""


class Estimate(NamedTuple):
    """An answer for the undecided rows."""

    alphas: Vector
    surplus: Vector
    """yᵢ f(xᵢ) − 1: by how much each row clears its margin."""
    plane: Vector
    """(w, b), or b alone for a kernel."""


@dataclass(frozen=True, eq=False)
class Polish:
    """Decides each row by complementarity: either its alpha is at a bound, or its surplus is 0."""

    signs: Vector
    costs: Vector
    onto_margin: Callable[[Estimate, Mask], Estimate | None]
    """Adjusts the alphas of the free rows, so that those rows lie exactly on the margin."""
    trace: Trace
    tolerance: float = ROUND_OFF
    """The round-off in a surplus."""

    def answers(self, interior_points: Iterable[Estimate]) -> list[Estimate]:
        """The first point that polishes. If none does, all, for the certificate to judge."""
        tried: list[Estimate] = []
        for point in interior_points:
            bounds = self._by_trend(tried[-1], point) if tried else self._by_size(point)
            if polished := self._repair(point, *bounds):
                return [polished]
            tried.append(point)
        return [self._snapped(point, *self._by_size(point, _ARRIVED)) for point in tried]

    def _by_size(self, point: Estimate, cap: float = np.inf) -> tuple[Mask, Mask]:
        """Whichever is smaller is zero."""
        scale = np.minimum(self.costs, point.alphas.max())
        at_zero = point.alphas < np.clip(point.surplus, 0, cap) * scale
        at_cost = self.costs - point.alphas < np.clip(-point.surplus, 0, cap) * scale
        return at_zero, at_cost & ~at_zero

    def _by_trend(self, before: Estimate, point: Estimate) -> tuple[Mask, Mask]:
        """Whichever falls faster is zero. This needs no scale, but it needs two points."""
        trend = np.minimum(np.abs(point.surplus / before.surplus), 0.5)
        at_zero = point.alphas < trend * before.alphas
        at_cost = self.costs - point.alphas < trend * (self.costs - before.alphas)
        arrived = self._by_size(point, _ARRIVED)
        return at_zero | arrived[0], (at_cost & ~at_zero) | arrived[1]

    def _repair(self, interior: Estimate, at_zero: Mask, at_cost: Mask) -> Estimate | None:
        """Move the rows that prove to be wrongly decided, until none does."""
        tiny = ROUND_OFF * np.minimum(self.costs, interior.alphas.max())
        for _ in range(_REPAIRS):
            free = ~(at_zero | at_cost)
            self.trace.checkpoint()
            self.trace.record("polish", int(np.count_nonzero(free)))
            try:
                point = self.onto_margin(self._snapped(interior, at_zero, at_cost), free)
            except ArithmeticError:
                return None
            if point is None:
                return None
            surplus = point.surplus if free.any() else self._with_best_bias(point.surplus, at_zero)
            now_zero = np.where(free, point.alphas < tiny, at_zero & (surplus > -self.tolerance))
            full = point.alphas > self.costs * (1 - ROUND_OFF)
            now_cost = np.where(free, full, at_cost & (surplus < self.tolerance))
            if np.array_equal(now_zero, at_zero) and np.array_equal(now_cost, at_cost):
                return point
            at_zero, at_cost = now_zero, now_cost
        return None

    def _with_best_bias(self, surplus: Vector, at_zero: Mask) -> Vector:
        """With no free row to fix it, the bias may move to the middle of its interval."""
        wanted, pushes_up = -self.signs * surplus, at_zero == (self.signs > 0)
        ends = wanted[pushes_up].max(initial=-np.inf), wanted[~pushes_up].min(initial=np.inf)
        return surplus + self.signs * np.mean([end for end in ends if np.isfinite(end)] or 0)

    def _snapped(self, point: Estimate, at_zero: Mask, at_cost: Mask) -> Estimate:
        alphas = np.where(at_zero, 0.0, np.where(at_cost, self.costs, point.alphas))
        return point._replace(alphas=np.clip(alphas, 0, self.costs))
