"""Find where a function changes sign on each of many segments, with one call of it a step.

The method is Chandrupatla's (1997): inverse quadratic interpolation where the last three values
allow it, and otherwise bisection. So a smooth function takes about five steps, and one that only
jumps is still bracketed.
"""

from collections.abc import Callable

import numpy as np

from separatrix.native.arrays import Indices, Matrix, MatrixOut, Vector
from separatrix.native.compiled import compiled

_TOLERANCE = 1e-9
"""As a share of the segment."""
_FREE_STEPS = 8
"""After these, every other step bisects: where values are nearly zero, interpolation can creep."""


def crossings(
    function: Callable[[Matrix, Indices], Vector],
    starts: Matrix,
    ends: Matrix,
    at_starts: Vector,
    at_ends: Vector,
) -> Matrix:
    """A point on each segment where `function(points, segments)` turns positive."""
    brackets = np.column_stack([np.zeros(len(starts)), at_starts, np.ones(len(starts)), at_ends])
    shares = np.clip(at_starts / (at_starts - at_ends), _TOLERANCE, 1 - _TOLERANCE)
    steps, active = ends - starts, np.arange(len(starts))
    taken = 0
    while len(active):
        taken += 1
        may_interpolate = taken < _FREE_STEPS or taken % 2 == 1
        points = starts.take(active, axis=0) + shares[:, None] * steps.take(active, axis=0)
        shares = _narrow(brackets, active, shares, function(points, active), may_interpolate)
        active, shares = active[shares >= 0], shares[shares >= 0]
    nearer = np.abs(brackets[:, 1]) <= np.abs(brackets[:, 3])
    return starts + np.where(nearer, brackets[:, 0], brackets[:, 2])[:, None] * steps


@compiled
def _narrow(
    brackets: MatrixOut, active: Indices, shares: Vector, values: Vector, may_interpolate: bool
) -> Vector:
    """Put new values into the brackets (a, f(a), b, f(b)). Gives the next shares, or -1 if done."""
    following = np.empty(len(active))
    for index in range(len(active)):
        row = brackets[active[index]]
        a, fa = shares[index], values[index]
        if (fa > 0) == (row[1] > 0):
            b, fb, c, fc = row[2], row[3], row[0], row[1]
        else:
            b, fb, c, fc = row[0], row[1], row[2], row[3]
        row[0], row[1], row[2], row[3] = a, fa, b, fb
        place, rise, step = (a - b) / (c - b), (fa - fb) / (fc - fb), 0.5
        if may_interpolate and rise * rise < place and (1 - rise) * (1 - rise) < 1 - place:
            step = fa / (fb - fa) * fc / (fb - fc)
            step += (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
        least = _TOLERANCE / abs(b - a)
        following[index] = a + min(max(step, least), 1 - least) * (b - a) if least < 0.5 else -1
    return following
