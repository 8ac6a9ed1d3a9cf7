"""The exact regions of a linear model.

Votes change only on the pairs' lines, and a tie only where two summed scores are equal, which is
also a line. So the window is cut into convex cells until each has one winner. Only lines that
can still change a cell's winner cut it, which leaves out nearly all of them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from separatrix.geometry.mesh import SQUARE, Mesh, sides
from separatrix.geometry.rings import Partition
from separatrix.geometry.view import Window, finite
from separatrix.native.arrays import Indices, Mask, Matrix


class _Cell(NamedTuple):
    corners: list[int]
    open_pairs: Indices
    """The pairs whose line may cross the cell."""
    votes: Indices
    """Each class's votes from the other pairs."""
    running: Mask
    """The classes that may still win."""


def linear_partition(terms: Matrix, n_classes: int, window: Window) -> Partition:
    """`terms` has each pair's two weights, and its score at the window's lowest corner."""
    mesh = Mesh()
    lines = finite(terms * [*window.size, 1])
    if n_classes == 2:
        return mesh.merge(mesh.cut(SQUARE, lines[0]), window)
    return mesh.merge(list(_Election(mesh, lines, n_classes).winners()), window)


class _Election:
    def __init__(self, mesh: Mesh, lines: Matrix, n_classes: int) -> None:
        self.mesh = mesh
        self.lines = lines
        self.n_classes = n_classes
        self.firsts, self.seconds = np.nonzero(~np.tri(n_classes, dtype=bool))
        self.sums = np.zeros((n_classes, 3))
        np.add.at(self.sums, self.seconds, lines)
        np.subtract.at(self.sums, self.firsts, lines)

    def winners(self) -> Iterator[tuple[int, list[int]]]:
        """Cells that cover the window, each with its class."""
        votes, running = np.zeros(self.n_classes, np.int64), np.ones(self.n_classes, bool)
        waiting = [_Cell(SQUARE, np.arange(len(self.lines)), votes, running)]
        while waiting:
            cell, best_case = self._count(waiting.pop())
            if cell.running.sum() == 1:
                yield int(cell.running.argmax()), cell.corners
            elif len(cell.open_pairs):
                waiting += self._settle_a_pair(cell, best_case)
            else:
                waiting += self._break_a_tie(cell)

    def _count(self, cell: _Cell) -> tuple[_Cell, Indices]:
        """Add the votes of the lines that miss the cell, and drop classes that can't catch up."""
        signs = sides(self.lines[cell.open_pairs], self.mesh.places(cell.corners))
        above, below = signs.max(axis=1) > 0, signs.min(axis=1) < 0
        firsts, seconds = self.firsts[cell.open_pairs], self.seconds[cell.open_pairs]
        crossing = above & below
        votes = cell.votes + self._tally(np.where(above, seconds, firsts)[~crossing])
        best_case = votes + self._tally(firsts[crossing]) + self._tally(seconds[crossing])
        running = cell.running & (best_case >= votes.max())
        open_pairs = cell.open_pairs[crossing & (running[firsts] | running[seconds])]
        return _Cell(cell.corners, open_pairs, votes, running), best_case

    def _tally(self, classes: Indices) -> Indices:
        return np.bincount(classes, minlength=self.n_classes)

    def _settle_a_pair(self, cell: _Cell, best_case: Indices) -> list[_Cell]:
        """Cut along the line between the strongest rivals."""
        firsts, seconds = self.firsts[cell.open_pairs], self.seconds[cell.open_pairs]
        chosen = (best_case[firsts] + best_case[seconds]).argmax()
        pair = cell.open_pairs[chosen]
        others = cell.open_pairs[cell.open_pairs != pair]
        rivals = firsts[chosen : chosen + 1], seconds[chosen : chosen + 1]
        return [
            _Cell(corners, others, cell.votes + self._tally(rivals[side]), cell.running)
            for side, corners in self.mesh.cut(cell.corners, self.lines[pair])
        ]

    def _break_a_tie(self, cell: _Cell) -> list[_Cell]:
        first, second = np.flatnonzero(cell.running)[:2]
        classes = np.arange(self.n_classes)
        without_loser = cell.running & (classes != second), cell.running & (classes != first)
        return [
            cell._replace(corners=corners, running=without_loser[side])
            for side, corners in self.mesh.cut(cell.corners, self.sums[second] - self.sums[first])
        ]
