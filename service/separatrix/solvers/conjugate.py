"""Conjugate gradients for a linear problem whose rows have nearly all found their bounds.

Rows that are nearly copies stall coordinate descent, so here all the free rows move together,
keeping Σαy = 0. A row that crosses a bound is clipped and drops out, and one that pulls away from
its bound joins in. Neither restarts the method: Polak and Ribière's factor forgets what it must.
A row's shortfall is 1 − yᵢf(xᵢ), the gradient of the dual. A plane is (w, Σαy).
"""

from typing import NamedTuple

import numpy as np

from separatrix.core.flat import add
from separatrix.native.arrays import Vector, VectorOut
from separatrix.native.compiled import compiled, inlined
from separatrix.solvers.certificate import ROUND_OFF
from separatrix.solvers.working_set import WorkingSet, shortfall_of

_FULL_PASS = 8
"""Rows that lie well behind their bound are looked at only once in so many steps."""


class Path(NamedTuple):
    """What one step hands on to the next."""

    shortfalls: VectorOut
    earlier: VectorOut
    """The moving rows' shortfalls one step ago."""
    moving: VectorOut
    """A row's scale while it moves, and otherwise 0."""
    direction: VectorOut
    heading: VectorOut
    """The direction's plane."""
    shifter: VectorOut
    """The plane of the change y·moving, which is how Σαy is put right."""

    @classmethod
    def start(cls, rows: WorkingSet) -> "Path":
        return cls(*np.zeros((4, len(rows.signs))), *np.zeros((2, rows.points.width + 1)))


@inlined
def _look(
    rows: WorkingSet,
    scales: Vector,
    alphas: Vector,
    plane: Vector,
    path: Path,
    gradient: VectorOut,
    bias: float,
    reach: float,
    typical: float,
) -> int:
    """Bring the shortfalls up to date, decide which rows move, and sum their gradient's plane.

    A row stays unseen if it is over `reach` behind its bound. It leaves the bound once it pulls
    harder than the `typical` moving row. Returns how many rows were seen.
    """
    points, signs, costs, seen = rows.points, rows.signs, rows.costs, 0
    for row in range(len(alphas)):
        alpha, sign, was_moving = alphas[row], signs[row], path.moving[row]
        is_free, outwards = (alpha > 0) & (alpha < costs[row]), 1.0 if alpha == 0 else -1.0
        if not (is_free or was_moving or outwards * path.shortfalls[row] > -reach):
            continue
        path.shortfalls[row] = shortfall = shortfall_of(rows, row, alpha, plane, bias)
        scale = scales[row] if is_free or outwards * shortfall > typical else 0.0
        if scale != was_moving:
            add(points, row, scale - was_moving, path.shifter)
            add(points, row, -sign * path.direction[row], path.heading)
            path.moving[row], path.direction[row] = scale, 0
        if scale:
            add(points, row, sign * shortfall * scale, gradient)
        seen += 1
    return seen


@inlined
def _safe_length(
    scales: Vector, costs: Vector, alphas: Vector, direction: Vector, slope: float, curvature: float
) -> float:
    """The best step along the direction, shortened until clipping it loses little of its gain."""
    length = slope / curvature if curvature > 0 else 0.0
    for _ in range(100):
        loss = 0.0
        for row in range(len(alphas)):
            moved = alphas[row] + length * direction[row]
            loss += max(-moved, moved - costs[row], 0.0) ** 2 / scales[row]
        if not loss > length * (slope - length * curvature / 2):
            break
        length *= 0.7
    return length


@compiled
def conjugate_steps(
    rows: WorkingSet,
    scales: Vector,
    alphas: VectorOut,
    plane: VectorOut,
    path: Path,
    bias: float,
    goal: float,
    gap_goal: float,
    most_steps: int,
) -> tuple[bool, float, float, int, int]:
    """Improve α and its plane in place, until the KKT violation and the gap meet their goals.

    `scales` is the preconditioner, about 1/‖x‖². Returns whether the goals were met, the bias, the
    violation, the steps taken and the rows visited. It stops early where no step can be taken.
    """
    points, signs, costs = rows.points, rows.signs, rows.costs
    count, width = len(alphas), points.width
    shortfalls, earlier, moving, direction, heading, shifter = path
    gradient, size, violation, visits, is_met = np.zeros(width + 1), 0.0, np.inf, 0, False
    for row in range(count):
        size += moving[row] * earlier[row] ** 2
    for step in range(most_steps):
        reach = np.inf if is_met or step % _FULL_PASS == 0 else violation
        typical = np.sqrt(size / shifter[width]) if size else np.inf
        visits += _look(rows, scales, alphas, plane, path, gradient, bias, reach, typical)
        shift, last, n_moving = gradient[width] / shifter[width], size, 0
        for row in range(count):
            n_moving += moving[row] > 0
        if not n_moving:
            return False, bias, violation, step, visits
        bias += shift
        size = overlap = violation = gap = total = 0.0
        for row in range(count):
            shortfalls[row] = shortfall = shortfalls[row] - signs[row] * shift
            size += moving[row] * shortfall**2
            overlap += moving[row] * shortfall * earlier[row]
            earlier[row] = shortfall if moving[row] else 0.0
            room = costs[row] - alphas[row] if shortfall > 0 else alphas[row]
            violation = max(violation, abs(shortfall) if room > 0 else 0.0)
            gap, total = gap + room * abs(shortfall), total + alphas[row]
        is_close = gap <= gap_goal * total / 2  # the objective is at least Σα/2
        is_met = violation <= goal and (is_close or violation < ROUND_OFF)
        if is_met and reach == np.inf:
            return True, bias, violation, step, visits
        kept = max(size - overlap, 0.0) / last if last else 0.0
        drift = (gradient[width] + kept * heading[width]) / shifter[width]
        slope = curvature = 0.0
        for row in range(count):
            steepest = moving[row] * (shortfalls[row] + signs[row] * (shift - drift))
            direction[row] = steepest + kept * direction[row]
            slope += direction[row] * shortfalls[row]
            curvature += direction[row] ** 2 * rows.unshared[row]
        for column in range(width + 1):
            heading[column] = gradient[column] + kept * heading[column] - drift * shifter[column]
            curvature += heading[column] ** 2
            gradient[column] = 0
        length = _safe_length(scales, costs, alphas, direction, slope, curvature)
        surplus = plane[width] / shifter[width]  # what the last clipping left of Σαy
        for column in range(width + 1):
            plane[column] += length * heading[column] - surplus * shifter[column]
        for row in range(count):
            moved = alphas[row] + length * direction[row] - surplus * signs[row] * moving[row]
            alphas[row] = min(max(moved, 0.0), costs[row])
            if alphas[row] != moved:
                add(points, row, signs[row] * (alphas[row] - moved), plane)
    return False, bias, violation, most_steps, visits
