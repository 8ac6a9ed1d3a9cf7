"""The regions of a kernel model.

contourpy outlines the grid's nodes of each class, which tells what joins what. Each vertex is then
moved along its grid edge onto the true border. Neighbours share their vertices, and in a cell where
several borders meet they all pass through one point, so there are no gaps and no overlaps.

Positions here count half cells: a node is (even, even), and the middle of a cell (odd, odd).
"""

from collections.abc import Callable
from typing import cast

import numpy as np
from contourpy import FillType, contour_generator

from separatrix.learning.arrays import Indices, Matrix, Vector
from separatrix.learning.geometry.grid import Grid
from separatrix.learning.geometry.rings import OUTSIDE, Partition, Ring
from separatrix.learning.geometry.roots import crossings
from separatrix.learning.geometry.surface import Surface

Classifier = Callable[[Matrix], Indices]

_ZOOM = 4
_ZOOMS = 15


def level_partition(grid: Grid, scores: Callable[[Matrix], Vector], level: int) -> Partition:
    """Class 1 is where the score is above `level`. `grid` holds scores.

    A margin needs no regions, and its paths are all found on class 1, so that is all it gets.
    """
    labels = (grid.values > level).view(np.int8)
    starts, ends = _changing_edges(labels)
    places = crossings(
        lambda points, _: scores(points) - level,
        grid.places(*starts),
        grid.places(*ends),
        grid.values[*starts] - level,
        grid.values[*ends] - level,
    )
    outlines = _Outlines(grid, labels, starts + ends, places, lambda at: 1 * (scores(at) > level))
    return outlines.of([1] if level else [0, 1])


def class_partition(grid: Grid, surface: Surface) -> Partition:
    """`grid` holds classes."""
    starts, ends = _changing_edges(grid.values)
    classes, rivals = grid.values[*ends], grid.values[*starts]
    # The ends keep the grid's verdict, even where round-off would now give another.
    places = crossings(
        lambda points, edges: surface.lead(points, classes[edges], rivals[edges]),
        grid.places(*starts),
        grid.places(*ends),
        -np.abs(surface.lead(grid.places(*starts), classes, rivals)),
        np.abs(surface.lead(grid.places(*ends), classes, rivals)),
    )
    outlines = _Outlines(grid, grid.values, starts + ends, places, surface.classes)
    return outlines.of(np.unique(grid.values).tolist())


def _changing_edges(labels: np.ndarray) -> tuple[Indices, Indices]:
    """Both ends, as (rows, columns), of the grid edges that join different classes."""
    rightward = _where(labels[:, :-1] != labels[:, 1:])
    upward = _where(labels[:-1] != labels[1:])
    right, up = np.array([[0], [1]]), np.array([[1], [0]])
    return np.hstack([rightward, upward]), np.hstack([rightward + right, upward + up])


def _where(mask: np.ndarray) -> Indices:
    return np.array(np.divmod(np.flatnonzero(mask), mask.shape[1]))


def _changes(labels: np.ndarray) -> np.ndarray:
    """How many of each cell's four edges join different classes."""
    rightward = (labels[..., :-1] != labels[..., 1:]).view(np.int8)
    upward = (labels[..., :-1, :] != labels[..., 1:, :]).view(np.int8)
    changes = rightward[..., :-1, :] + rightward[..., 1:, :] + upward[..., :-1] + upward[..., 1:]
    return np.asarray(changes)


def _junctions(lowest: Matrix, highest: Matrix, classes: Classifier) -> Matrix:
    """Zoom in on where the most borders meet in each cell; failing that, on a central border."""
    steps = np.stack(np.meshgrid(*[np.arange(_ZOOM + 1)] * 2), axis=-1)
    parts = steps[:-1, :-1].reshape(-1, 2)
    off_centre = np.abs(parts - (_ZOOM - 1) / 2).sum(axis=1) / _ZOOM
    size = highest - lowest
    for _ in range(_ZOOMS if len(lowest) else 0):
        size = size / _ZOOM
        places = lowest[:, None, None] + steps * size[:, None, None]
        changes = _changes(classes(places.reshape(-1, 2)).reshape(places.shape[:3]))
        lowest = lowest + parts[(changes.reshape(len(size), -1) - off_centre).argmax(axis=1)] * size
    return lowest + size / 2


class _Outlines:
    def __init__(
        self, grid: Grid, labels: np.ndarray, edges: Indices, places: Matrix, classes: Classifier
    ) -> None:
        """`places` has the border's crossing of each of `edges`, which are (rows, columns)."""
        self.grid, self.labels = grid, labels
        self.last = 2 * np.array(labels.shape)[:, None] - 2
        self.meetings = _changes(labels) > 2
        cells = _where(self.meetings)
        junctions = _junctions(grid.places(*cells), grid.places(*cells + 1), classes)
        corners = np.array([[0, 0, 1, 1], [0, 1, 0, 1]]) * self.last
        keys = self._keys(np.hstack([edges, 2 * cells + 1, corners]))
        order = np.argsort(keys)
        self.keys = keys[order]
        self.places = np.vstack([places, junctions, grid.places(*corners // 2)])[order]

    def of(self, classes: list[int]) -> Partition:
        return {owner: polygons for owner in classes if (polygons := self._polygons(owner))}

    def _polygons(self, owner: int) -> list[list[Ring]]:
        generator = contour_generator(z=self.labels == owner, fill_type=FillType.OuterOffset)
        outlines, offsets = cast(tuple[list[Matrix], list[Indices]], generator.filled(0.5, 2))
        return [
            [self._ring(owner, ring) for ring in np.split(outline, starts[1:-1])]
            for outline, starts in zip(outlines, offsets, strict=True)
        ]

    def _ring(self, owner: int, outline: Matrix) -> Ring:
        positions = np.rint(2 * outline.T[::-1]).astype(np.int64)
        on_frame = (positions == 0) | (positions == self.last)
        # Of the nodes along the frame, only the window's corners add anything.
        kept = np.flatnonzero((positions[:, :-1] & 1).any(axis=0) | on_frame[:, :-1].all(axis=0))
        kept = np.append(kept, kept[0])
        positions, on_frame = positions[:, kept], on_frame[:, kept]
        along_frame = (on_frame[:, 1:] & (positions[:, 1:] == positions[:, :-1])).any(axis=0)
        ends = self.labels[*positions // 2] + self.labels[*(positions + 1) // 2]
        across = np.where(along_frame, OUTSIDE, ends[:-1].astype(np.int64) - owner)
        cells = np.minimum((positions[:, 1:] + positions[:, :-1]) // 4, self.last // 2 - 1)
        detours = np.flatnonzero(self.meetings[*cells] & ~along_frame) + 1
        if len(detours):
            positions = np.insert(positions, detours, 2 * cells[:, detours - 1] + 1, axis=1)
            across = np.insert(across, detours, ends[detours] - owner)
        return Ring(self.places[np.searchsorted(self.keys, self._keys(positions))], across)

    def _keys(self, positions: Indices) -> Indices:
        return np.asarray(positions[0] * (self.last[1] + 1) + positions[1])
