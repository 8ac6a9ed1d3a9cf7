"""The regions of a kernel model: where its borders cross a grid, and where they meet.

Every vertex is moved onto the true border. Neighbours share their vertices, and in a cell where
several borders meet they all pass through one point, so there are no gaps and no overlaps.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from separatrix.learning.arrays import Indices, Matrix
from separatrix.learning.geometry.grid import Grid
from separatrix.learning.geometry.outlines import Outlines
from separatrix.learning.geometry.rings import Partition
from separatrix.learning.geometry.roots import crossings
from separatrix.learning.geometry.surface import Samples, Surface

Classifier = Callable[[Matrix], Indices]

_ZOOM = 6
_ZOOMS = 8


def level_partitions(grid: Grid, surface: Surface, levels: list[int]) -> dict[int, Partition]:
    """For each level, class 1 is where the score is above it. `grid` holds scores.

    A margin needs only its paths, which class 1 has, so it goes without class 0.
    """
    labels = [(grid.values > level).astype(np.int64) for level in levels]
    edges = [_changing_edges(above) for above in labels]
    counts = [pair.shape[2] for pair in edges]
    (starts, ends), heights = np.concatenate(edges, axis=2), np.repeat(levels, counts)
    places = crossings(
        lambda points, active: surface.scores(points) - heights[active],
        grid.places(*starts),
        grid.places(*ends),
        grid.values[*starts] - heights,
        grid.values[*ends] - heights,
    )
    parts = zip(levels, labels, edges, np.split(places, np.cumsum(counts[:-1])), strict=True)
    return {
        level: _outlines(grid, *found, partial(surface.above, level)).of([1] if level else [0, 1])
        for level, *found in parts
    }


def class_partition(grid: Grid, surface: Surface) -> Partition:
    """`grid` holds classes."""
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
    return _outlines(grid, grid.values, edges, places, surface.classes).of(in_view)


def _changing_edges(labels: Indices) -> Indices:
    """The grid edges that join different classes, as (starts, ends), each (rows, columns)."""
    rightward = _where(labels[:, :-1] != labels[:, 1:])
    upward = _where(labels[:-1] != labels[1:])
    edges = np.array([np.concatenate([rightward, upward], axis=1)] * 2)
    edges[1, 1, : rightward.shape[1]] += 1
    edges[1, 0, rightward.shape[1] :] += 1
    return edges


def _where(mask: Samples) -> Indices:
    return np.array(np.divmod(np.flatnonzero(mask), mask.shape[1]))


def _changes(labels: Indices) -> Samples:
    """How many of each cell's four edges join different classes."""
    rightward = (labels[..., :-1] != labels[..., 1:]).view(np.int8)
    upward = (labels[..., :-1, :] != labels[..., 1:, :]).view(np.int8)
    changes = rightward[..., :-1, :] + rightward[..., 1:, :] + upward[..., :-1] + upward[..., 1:]
    return np.asarray(changes)


def _outlines(
    grid: Grid, labels: Indices, edges: Indices, places: Matrix, classes: Classifier
) -> Outlines:
    positions, cells = edges[0] + edges[1], _where(_changes(labels) > 2)
    if cells.size:
        positions = np.hstack([positions, 2 * cells + 1])
        junctions = _junctions(grid.places(*cells), grid.places(*cells + 1), classes)
        places = np.vstack([places, junctions])
    return Outlines(grid, labels, positions, places)


def _junctions(lowest: Matrix, highest: Matrix, classes: Classifier) -> Matrix:
    """Zoom in on where the most borders meet in each cell; failing that, on a central border."""
    steps = np.stack(np.meshgrid(*[np.arange(_ZOOM + 1)] * 2), axis=-1)
    parts = steps[:-1, :-1].reshape(-1, 2)
    off_centre = np.abs(parts - (_ZOOM - 1) / 2).sum(axis=1) / _ZOOM
    size = highest - lowest
    for _ in range(_ZOOMS):
        size = size / _ZOOM
        places = lowest[:, None, None] + steps * size[:, None, None]
        changes = _changes(classes(places.reshape(-1, 2)).reshape(places.shape[:3]))
        lowest = lowest + parts[(changes.reshape(len(size), -1) - off_centre).argmax(axis=1)] * size
    return lowest + size / 2
