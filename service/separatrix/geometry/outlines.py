"""Join the points of a grid's borders into polygons.

contourpy outlines the nodes of each class, which tells what joins what. Its vertices, halfway along
the grid's edges, are then exchanged for the true ones. Positions here count half cells: a node is
(even, even), the middle of an edge has one odd number, and the middle of a cell has two.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from contourpy import FillType, LineType, SerialContourGenerator, ZInterp

from separatrix.geometry.grid import Grid
from separatrix.geometry.rings import OUTSIDE, Partition, Ring
from separatrix.geometry.surface import Samples
from separatrix.native.arrays import Indices, Mask, Matrix

_NONE = -1
# The generator is made directly: `contour_generator` takes longer to check than to contour.
_OPTIONS: dict[str, Any] = {
    "mask": None,
    "corner_mask": False,
    "line_type": LineType.Separate,
    "fill_type": FillType.ChunkCombinedOffsetOffset,
    "quad_as_tri": False,
    "z_interp": ZInterp.Linear,
}


class Outlines:
    def __init__(self, grid: Grid, labels: Samples, positions: Indices, places: Matrix) -> None:
        """`places` are the true points for `positions`, as (rows, columns): one for each edge
        that joins two classes, and one for each cell where borders meet.
        """
        self._labels, self._nodes = labels, list(np.indices(labels.shape, float))
        self._numbers = np.full(2 * np.array(labels.shape) - 1, _NONE, np.int32)
        self._numbers[*positions] = np.arange(len(places))
        corners = [0, 0, -1, -1], [0, -1, 0, -1]
        self._numbers[corners] = len(places) + np.arange(4)
        self._places = np.concatenate([places, grid.places(*np.array(corners))])

    def of(self, classes: list[int]) -> Partition:
        return {owner: polygons for owner in classes if (polygons := self._polygons(owner))}

    def _polygons(self, owner: int) -> list[list[Ring]]:
        ys, xs = self._nodes
        inside: Any = self._labels == owner
        filled: Any = SerialContourGenerator(xs, ys, inside, **_OPTIONS).filled(0.5, 2)
        (outline,), (ring_starts,), (polygon_starts,) = filled
        if outline is None:
            return []
        rows, columns = (2 * outline.T[::-1]).astype(np.int64, order="C")
        # Leave out the nodes along the frame, but for its corners, and each ring's closing vertex.
        kept = self._numbers[rows, columns] != _NONE
        kept[ring_starts[1:] - 1] = False
        starts = np.searchsorted(np.flatnonzero(kept), ring_starts)
        rings = self._rings(owner, rows[kept], columns[kept], starts)
        return [rings[start:end] for start, end in pairwise(polygon_starts.tolist())]

    def _rings(self, owner: int, rows: Indices, columns: Indices, starts: Indices) -> list[Ring]:
        """All at once, since a narrow kernel has thousands."""
        firsts, lasts = starts[:-1], starts[1:] - 1
        following = np.arange(1, len(rows) + 1)
        following[lasts] = firsts
        cell_rows, along_x = _step(rows, following, self._numbers.shape[0] - 1)
        cell_columns, along_y = _step(columns, following, self._numbers.shape[1] - 1)
        along_frame = along_x | along_y
        rivals = self._labels[rows >> 1, columns >> 1] - owner
        rivals += self._labels[(rows + 1) >> 1, (columns + 1) >> 1]
        # A row for each vertex: itself, the junction after it, and the vertex that closes its ring.
        numbers, across = np.full((2, len(rows), 3), _NONE)
        numbers[:, 0] = self._numbers[rows, columns]
        numbers[:, 1] = np.where(along_frame, _NONE, self._numbers[cell_rows, cell_columns])
        numbers[lasts, 2] = numbers[firsts, 0]
        across[:, 0], across[:, 1] = np.where(along_frame, OUTSIDE, rivals), rivals[following]
        used = np.flatnonzero(numbers != _NONE)
        points, across = self._places.take(numbers.take(used), axis=0), across.take(used)
        spans = pairwise(np.searchsorted(used, 3 * starts).tolist())
        return [Ring(points[start:end], across[start : end - 1]) for start, end in spans]


def _step(positions: Indices, following: Indices, last: int) -> tuple[Indices, Mask]:
    """On one axis: the middle of the cell that each step crosses, and if it keeps to the frame."""
    sums = positions + positions[following]
    return np.minimum(sums >> 1 | 1, last - 1), (sums == 0) | (sums == 2 * last)
