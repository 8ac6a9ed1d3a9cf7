"""The regions of a kernel model: where its borders cross a grid, and where they meet.

Every vertex is moved onto the true border. Neighbours share their vertices, and in a cell where
several borders meet they all pass through one point, so there are no gaps and no overlaps.
"""

from functools import partial

import numpy as np

from separatrix.geometry.grid import Grid
from separatrix.geometry.junctions import Classifier, changes, junctions
from separatrix.geometry.outlines import Outlines
from separatrix.geometry.rings import Partition
from separatrix.geometry.roots import crossings
from separatrix.geometry.surface import FEW_CLASSES, Samples, Surface
from separatrix.native.arrays import Indices, Matrix

_FINE_ZOOMS, _COARSE_ZOOMS = 9, 3
"""They place a junction to 4e-6 of a cell; or, among the hundreds of many classes, to 1/64."""


def level_partitions(
    grid: Grid, surface: Surface, levels: dict[int, float]
) -> dict[int, Partition]:
    """For each level, class 1 is where the score is above the level's. `grid` holds scores.

    A margin needs only its paths, which class 1 has, so it goes without class 0.
    """
    labels = [(grid.values > score).view(np.int8) for score in levels.values()]
    edges = [_changing_edges(above) for above in labels]
    counts = [pair.shape[2] for pair in edges]
    starts, ends = np.concatenate(edges, axis=2)
    heights = np.repeat(list(levels.values()), counts)
    places = crossings(
        lambda points, active: surface.scores(points) - heights[active],
        grid.places(*starts),
        grid.places(*ends),
        grid.values[*starts] - heights,
        grid.values[*ends] - heights,
    )
    partitions = {}
    by_level = np.split(places, np.cumsum(counts[:-1]))
    for at, (level, found) in enumerate(zip(levels, by_level, strict=True)):
        outlines = _outlines(
            grid, partial(_above, surface, levels[level]), labels[at], edges[at], found, _FINE_ZOOMS
        )
        partitions[level] = outlines.of([1] if level else [0, 1])
    return partitions


def _above(surface: Surface, score: float, places: Matrix) -> Indices:
    return (surface.scores(places) > score).astype(np.int64)


def class_partition(grid: Grid, surface: Surface) -> Partition:
    """The regions of three or more classes, from a `grid` that holds each node's class."""
    starts, ends = edges = _changing_edges(grid.values)
    classes, rivals = grid.values[*ends], grid.values[*starts]
    # The ends keep the grid's verdict, even where round-off would now give another.
    places = crossings(
        lambda points, active: surface.lead(points, classes[active], rivals[active]),
        grid.places(*starts),
        grid.places(*ends),
        -np.abs(surface.lead(grid.places(*starts), classes, rivals)),
        np.abs(surface.lead(grid.places(*ends), classes, rivals)),
    )
    in_view = np.flatnonzero(np.bincount(grid.values.ravel())).tolist()
    zooms = _FINE_ZOOMS if surface.n_classes <= FEW_CLASSES else _COARSE_ZOOMS
    return _outlines(grid, surface.classes, grid.values, edges, places, zooms).of(in_view)


def _changing_edges(labels: Samples) -> Indices:
    """The grid edges that join different classes, as (starts, ends), each (rows, columns)."""
    rightward = _where(labels[:, :-1] != labels[:, 1:])
    upward = _where(labels[:-1] != labels[1:])
    edges = np.array([np.concatenate([rightward, upward], axis=1)] * 2)
    edges[1, 1, : rightward.shape[1]] += 1
    edges[1, 0, rightward.shape[1] :] += 1
    return edges


def _where(mask: Samples) -> Indices:
    return np.array(np.divmod(np.flatnonzero(mask), mask.shape[1]))


def _outlines(
    grid: Grid, classify: Classifier, labels: Samples, edges: Indices, places: Matrix, zooms: int
) -> Outlines:
    positions, cells = edges[0] + edges[1], _where(changes(labels) > 2)
    if cells.size:
        lowest, highest = grid.places(*cells), grid.places(*cells + 1)
        positions = np.hstack([positions, 2 * cells + 1])
        places = np.vstack([places, junctions(lowest, highest - lowest, classify, zooms)])
    return Outlines(grid, labels, positions, places)
