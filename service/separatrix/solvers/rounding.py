"""From an interior point, where every alpha is positive, to the true support set."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from separatrix.native.arrays import Mask, Vector
from separatrix.solvers.certificate import ROUND_OFF

_REPAIRS = 6


class Point(NamedTuple):
    """An answer for the undecided rows."""

    alphas: Vector
    excess: Vector
    """yᵢ f(xᵢ) − 1"""
    plane: Vector
    """(w, b), or b alone for a kernel."""


@dataclass(frozen=True, eq=False)
class Rounding:
    """Decides each row by complementarity: either its alpha is at a bound, or its excess is 0."""

    signs: Vector
    costs: Vector
    onto_margin: Callable[[Point, Mask], Point | None]
    """Adjusts the alphas of the free rows, so that those rows lie exactly on the margin."""
    tolerance: float = ROUND_OFF
    """The round-off in an excess."""

    def answers(self, interior_points: Iterable[Point]) -> list[Point]:
        """The first point that rounds. If none does, all of them, for the certificate to judge."""
        tried: list[Point] = []
        for point in interior_points:
            bounds = self._by_trend(tried[-1], point) if tried else self._by_size(point)
            if rounded := self._repair(point, *bounds):
                return [rounded]
            tried.append(point)
        return [self._snapped(point, *self._by_size(point, cap=1e-9)) for point in tried]

    def _by_size(self, point: Point, cap: float = np.inf) -> tuple[Mask, Mask]:
        """Whichever is smaller is zero."""
        scale = np.minimum(self.costs, point.alphas.max())
        at_zero = point.alphas < np.clip(point.excess, 0, cap) * scale
        at_cost = self.costs - point.alphas < np.clip(-point.excess, 0, cap) * scale
        return at_zero, at_cost & ~at_zero

    def _by_trend(self, before: Point, point: Point) -> tuple[Mask, Mask]:
        """Whichever falls faster is zero. This needs no scale, but it needs two points."""
        trend = np.minimum(np.abs(point.excess / before.excess), 0.5)
        at_zero = point.alphas < trend * before.alphas
        at_cost = self.costs - point.alphas < trend * (self.costs - before.alphas)
        arrived = self._by_size(point, cap=1e-9)
        return at_zero | arrived[0], (at_cost & ~at_zero) | arrived[1]

    def _repair(self, interior: Point, at_zero: Mask, at_cost: Mask) -> Point | None:
        """Move the rows that prove to be wrongly decided, until none does."""
        tiny = ROUND_OFF * np.minimum(self.costs, interior.alphas.max())
        for _ in range(_REPAIRS):
            free = ~(at_zero | at_cost)
            point = self.onto_margin(self._snapped(interior, at_zero, at_cost), free)
            if point is None:
                return None
            excess = point.excess if free.any() else self._with_best_bias(point.excess, at_zero)
            now_zero = np.where(free, point.alphas < tiny, at_zero & (excess > -self.tolerance))
            full = point.alphas > self.costs * (1 - ROUND_OFF)
            now_cost = np.where(free, full, at_cost & (excess < self.tolerance))
            if np.array_equal(now_zero, at_zero) and np.array_equal(now_cost, at_cost):
                return point
            at_zero, at_cost = now_zero, now_cost
        return None

    def _with_best_bias(self, excess: Vector, at_zero: Mask) -> Vector:
        """With no free row to fix it, the bias may move to the middle of its interval."""
        wanted, pushes_up = -self.signs * excess, at_zero == (self.signs > 0)
        ends = wanted[pushes_up].max(initial=-np.inf), wanted[~pushes_up].min(initial=np.inf)
        return excess + self.signs * np.mean([end for end in ends if np.isfinite(end)] or 0)

    def _snapped(self, point: Point, at_zero: Mask, at_cost: Mask) -> Point:
        alphas = np.where(at_zero, 0.0, np.where(at_cost, self.costs, point.alphas))
        return point._replace(alphas=np.clip(alphas, 0, self.costs))
