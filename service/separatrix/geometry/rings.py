"""The outlines of regions, and the borders between classes that they hold."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from separatrix.native.arrays import Indices, Matrix

OUTSIDE = -1
"""What lies across an edge that runs along the window's frame."""


class Ring(NamedTuple):
    """A closed outline with its region on the left. The last point repeats the first."""

    points: Matrix
    across: Indices
    """The class on the other side of each edge."""


Partition = dict[int, list[list[Ring]]]
"""The polygons of each class that is in view: an outer ring, then its holes."""


def borders(partition: Partition) -> Iterator[tuple[int, int, Matrix]]:
    """Each stretch of border once, as (first class, second class, points)."""
    for second, polygons in partition.items():
        for ring in (ring for polygon in polygons for ring in polygon if second):
            for first, points in _stretches(ring):
                if OUTSIDE < first < second:
                    yield first, second, points


def _stretches(ring: Ring) -> list[tuple[int, Matrix]]:
    across = ring.across
    starts = ((across[1:] != across[:-1]).nonzero()[0] + 1).tolist()
    if not starts:
        return [(int(across[0]), ring.points)]
    if across[0] != across[-1]:
        starts.insert(0, 0)
    twice_round = np.concatenate([ring.points[:-1], ring.points])
    spans = pairwise([*starts, starts[0] + len(across)])
    return [(int(across[start]), twice_round[start : end + 1]) for start, end in spans]
