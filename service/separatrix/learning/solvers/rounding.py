"""From an interior point, where every alpha is positive, to the true support set."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from separatrix.learning.arrays import Mask, Vector
from separatrix.learning.solvers.certificate import ROUND_OFF

_REPAIRS = 6


class Point(NamedTuple):
    """An answer for the undecided rows."""

    alphas: Vector
    excess: Vector
    """yᵢ f(xᵢ) − 1"""
    plane: Vector
    """(w, b), or b alone for a kernel."""


def round_to_bounds(
    interior: Point, costs: Vector, onto_margin: Callable[[Vector, Mask], Point | None]
) -> Point:
    """Decide each row by complementarity: whichever is smaller, its alpha or its excess, is zero.

    `onto_margin(alphas, free)` then adjusts the free alphas to put their rows exactly on the
    margin. If no set of free rows passes, the interior point stands.
    """
    scale = np.minimum(costs, interior.alphas.max())
    at_zero = interior.alphas < interior.excess * scale
    at_cost = ~at_zero & (costs - interior.alphas < -interior.excess * scale)
    for _ in range(_REPAIRS):
        free = ~(at_zero | at_cost)
        point = onto_margin(_snapped(interior.alphas, costs, at_zero, at_cost), free)
        if point is None:
            break
        now_zero = (at_zero & (point.excess > -ROUND_OFF)) | (
            free & (point.alphas < ROUND_OFF * scale)
        )
        now_cost = (at_cost & (point.excess < ROUND_OFF)) | (
            free & (point.alphas > costs * (1 - ROUND_OFF))
        )
        if np.array_equal(now_zero, at_zero) and np.array_equal(now_cost, at_cost):
            return point
        at_zero, at_cost = now_zero, now_cost
    at_zero, at_cost = (
        interior.alphas < ROUND_OFF * scale,
        interior.alphas > costs * (1 - ROUND_OFF),
    )
    return interior._replace(alphas=_snapped(interior.alphas, costs, at_zero, at_cost))


def _snapped(alphas: Vector, costs: Vector, at_zero: Mask, at_cost: Mask) -> Vector:
    return np.where(at_zero, 0.0, np.where(at_cost, costs, alphas))
