"""Conjugate gradients on a working set whose rows have nearly all found their bounds.

Rows that are nearly copies stall coordinate descent, so here all the free rows move together. A
row that crosses a bound is clipped and drops out, and one that pulls away from its bound joins in.
Neither restarts the method: Polak and Ribière's factor forgets what it must.

Each heavy column's weight t moves too, tied to α by Σαyh = st. Every direction is projected to
keep those ties, and the projection gives the multipliers u, which t tends to.
"""

from typing import NamedTuple

import numpy as np

from separatrix.core.flat import add
from separatrix.native.arrays import Matrix, MatrixOut, Vector, VectorOut
from separatrix.native.compiled import compiled, inlined
from separatrix.solvers.block_qp import factorise, substitute
from separatrix.solvers.working_set import WorkingSet, heavy_imbalances, light_shortfall

_FULL_PASS = 8
"""Rows that lie well behind their bound are looked at only once in so many steps."""
_MOST_UNTIED = 0.01
"""Clipping loosens the ties. They are mended when that is this share of the squared gradient."""
EXACT_MARGIN = 1e-12
"""With a huge C the gap may stay open, but a violation can hardly get smaller than this."""


class Path(NamedTuple):
    """What one step hands on to the next."""

    shortfalls: VectorOut
    earlier: VectorOut
    """The moving rows' shortfalls one step ago."""
    moving: VectorOut
    """A row's scale while it moves, and otherwise 0."""
    direction: VectorOut
    tied: VectorOut
    """t"""
    tied_earlier: VectorOut
    tied_direction: VectorOut
    metric: MatrixOut
    """diag(s) + Σ moving · hhᵀ"""

    @classmethod
    def start(cls, rows: WorkingSet) -> "Path":
        shortfalls, earlier, moving, direction = np.zeros((4, len(rows.signs)))
        tied_earlier, tied_direction = np.zeros((2, len(rows.stiffness)))
        tied, metric = rows.multipliers.copy(), np.diag(rows.stiffness)
        return cls(
            shortfalls, earlier, moving, direction, tied, tied_earlier, tied_direction, metric
        )


@inlined
def _by_row(heavy: Matrix, by_column: Vector, by_row: VectorOut) -> None:
    for row in range(len(by_row)):
        by_row[row] = heavy[0, row] * by_column[0]
    for column in range(1, len(by_column)):
        for row in range(len(by_row)):
            by_row[row] += heavy[column, row] * by_column[column]


@inlined
def _look(rows: WorkingSet, path: Path, offsets: Vector, reach: float, typical: float) -> int:
    """Bring the shortfalls up to date, and decide which rows move. Says how many rows it saw.

    A row stays unseen if it is over `reach` behind its bound. It leaves the bound once it pulls
    harder than the `typical` moving row.
    """
    seen, heavy = 0, rows.heavy
    for row in range(len(offsets)):
        alpha, was_moving = rows.alphas[row], path.moving[row]
        is_free, inwards = (alpha > 0) & (alpha < rows.costs[row]), 1.0 if alpha == 0 else -1.0
        if not (is_free or was_moving or inwards * path.shortfalls[row] > -reach):
            continue
        path.shortfalls[row] = shortfall = light_shortfall(rows, row) - offsets[row]
        scale = rows.scales[row] if is_free or inwards * shortfall > typical else 0.0
        if scale != was_moving:
            path.moving[row], path.direction[row] = scale, 0
            for column in range(len(heavy)):
                factor = (scale - was_moving) * heavy[column, row]
                for other in range(column, len(heavy)):
                    path.metric[column, other] += factor * heavy[other, row]
        seen += 1
    return seen


@inlined
def _move(rows: WorkingSet, direction: Vector, heading: Vector, length: float) -> None:
    """Step along a direction whose plane is `heading`, and clip to the bounds."""
    for column in range(len(heading)):
        rows.plane[column] += length * heading[column]
    for row in range(len(direction)):
        moved = rows.alphas[row] + length * direction[row]
        rows.alphas[row] = clipped = min(max(moved, 0.0), rows.costs[row])
        if clipped != moved:
            add(rows.points, row, rows.signs[row] * (clipped - moved), rows.plane)


@inlined
def _plane_of(rows: WorkingSet, direction: Vector, heading: VectorOut) -> float:
    """Write a direction's plane. Gives the dual's curvature along it, in the light columns."""
    curvature = 0.0
    for column in range(len(heading)):
        heading[column] = 0
    for row in range(len(direction)):
        if direction[row]:
            add(rows.points, row, rows.signs[row] * direction[row], heading)
            curvature += direction[row] ** 2 * rows.unshared[row]
    for column in range(rows.points.width):
        curvature += heading[column] ** 2
    return curvature


@inlined
def _safe_length(rows: WorkingSet, direction: Vector, slope: float, curvature: float) -> float:
    """The best step along the direction, shortened until clipping it loses little of its gain."""
    length = slope / curvature if curvature > 0 else 0.0
    for _ in range(100):
        loss = 0.0
        for row in range(len(direction)):
            moved = rows.alphas[row] + length * direction[row]
            loss += max(-moved, moved - rows.costs[row], 0.0) ** 2 / rows.scales[row]
        if not loss > length * (slope - length * curvature / 2):
            break
        length *= 0.7
    return length


@compiled
def conjugate_steps(
    rows: WorkingSet, path: Path, goal: float, gap_goal: float, most_steps: int
) -> tuple[bool, float, int, int]:
    """Improve the working set in place, until its KKT violation and its gap meet their goals.

    Returns whether they did, the violation, the steps taken and the rows visited. It stops early
    if no row can move, or if it goes astray because too many are still undecided.
    """
    shortfalls, earlier, moving, direction, tied, tied_earlier, tied_direction, metric = path
    alphas, multipliers, stiffness = rows.alphas, rows.multipliers, rows.stiffness
    count, columns = len(alphas), len(tied)
    work, heading = np.empty(count), np.empty(len(rows.plane))
    imbalances, shift, factor = np.empty(columns), np.empty(columns), np.empty_like(metric)
    size, violation, least, visits, is_met = 0.0, np.inf, np.inf, 0, False
    for row in range(count):
        size += moving[row] * earlier[row] ** 2
    for column in range(columns):
        size += stiffness[column] * tied_earlier[column] ** 2
    for step in range(most_steps):
        # 1. The gradient, projected.
        reach = np.inf if is_met or step % _FULL_PASS == 0 else violation
        _by_row(rows.heavy, multipliers, work)
        visits += _look(rows, path, work, reach, np.sqrt(size / metric[0, 0]) if size else np.inf)
        n_moving = 0
        for row in range(count):
            work[row], n_moving = moving[row] * shortfalls[row], n_moving + (moving[row] > 0)
        if not n_moving:
            return False, violation, step, visits
        for column in range(columns):
            imbalances[column] = multipliers[column] - tied[column]
            for other in range(columns):
                factor[column, other] = metric[column, other]
        factorise(factor)
        heavy_imbalances(rows, work, imbalances, shift)
        substitute(factor, shift)
        _by_row(rows.heavy, shift, work)
        last, was_met = size, is_met
        size = overlap = violation = gap = total = 0.0
        for row in range(count):
            shortfalls[row] = shortfall = shortfalls[row] - work[row]
            size += moving[row] * shortfall**2
            overlap += moving[row] * shortfall * earlier[row]
            earlier[row] = shortfall if moving[row] else 0.0
            room = rows.costs[row] - alphas[row] if shortfall > 0 else alphas[row]
            violation = max(violation, abs(shortfall) if room > 0 else 0.0)
            gap, total = gap + room * abs(shortfall), total + alphas[row]
        for column in range(columns):
            multipliers[column] += shift[column]
            gradient = multipliers[column] - tied[column] if column else 0.0
            size += stiffness[column] * gradient**2
            gap += stiffness[column] * gradient**2
            overlap += stiffness[column] * gradient * tied_earlier[column]
            tied_earlier[column] = gradient
        is_close = gap <= gap_goal * total / 2  # the objective is at least Σα/2
        is_met = violation <= goal and (is_close or violation < EXACT_MARGIN)
        least = min(least, violation)
        if (is_met and was_met) or violation > max(0.5, 4 * least):
            return is_met, violation, step, visits

        # 2. Mend the ties, if they need it.
        for column in range(columns if is_met else 0):  # so that u is as good as t
            tied[column] = multipliers[column]
        heavy_imbalances(rows, alphas, tied, imbalances)
        untied = 0.0
        for column in range(columns):
            shift[column] = imbalances[column]
        substitute(factor, shift)
        for column in range(columns):
            untied += imbalances[column] * shift[column]
        if is_met or untied > _MOST_UNTIED * size:
            _by_row(rows.heavy, shift, work)
            for row in range(count):
                work[row] *= -moving[row]
            for column in range(1, columns):
                tied[column] += shift[column]
            _plane_of(rows, work, heading)
            _move(rows, work, heading, 1.0)
        if is_met:
            continue

        # 3. The direction, projected, and the step.
        kept, slope = max(size - overlap, 0.0) / last if last else 0.0, 0.0
        for row in range(count):
            direction[row] = moving[row] * shortfalls[row] + kept * direction[row]
        for column in range(columns):
            tied_direction[column] = tied_earlier[column] + kept * tied_direction[column]
        heavy_imbalances(rows, direction, tied_direction, shift)
        substitute(factor, shift)
        _by_row(rows.heavy, shift, work)
        for row in range(count):
            direction[row] -= moving[row] * work[row]
            slope += direction[row] * shortfalls[row]
        curvature = _plane_of(rows, direction, heading)
        for column in range(1, columns):
            tied_direction[column] += shift[column]
            slope += stiffness[column] * tied_direction[column] * tied_earlier[column]
            curvature += stiffness[column] * tied_direction[column] ** 2
        length = _safe_length(rows, direction, slope, curvature)
        _move(rows, direction, heading, length)
        for column in range(columns):
            tied[column] += length * tied_direction[column]
    return False, violation, most_steps, visits
