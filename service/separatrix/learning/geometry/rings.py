"""The outlines of regions, and the borders between classes that they hold."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from separatrix.learning.arrays import Indices, Matrix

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
        for ring in (ring for polygon in polygons for ring in polygon):
            for first, points in _stretches(ring):
                if OUTSIDE < first < second:
                    yield first, second, points


def _stretches(ring: Ring) -> Iterator[tuple[int, Matrix]]:
    edges = len(ring.across)
    starts = np.flatnonzero(ring.across != ring.across[np.arange(-1, edges - 1)]).tolist() or [0]
    twice_round = np.concatenate([ring.points[:-1], ring.points])
    for start, end in pairwise([*starts, starts[0] + edges]):
        yield int(ring.across[start]), twice_round[start : end + 1]
