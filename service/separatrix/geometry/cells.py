"""The exact regions of a linear model.

Votes change only on the pairs' lines, and a tie only where two summed scores are equal, which is
also a line. So the window is cut into convex cells until each has one winner. Only lines that
can still change a cell's winner cut it, which leaves out nearly all of them. One against the rest
is an election with no votes, which the scores decide as they would a tie.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from separatrix.core.progress import Checkpoint
from separatrix.core.scheme import OneVsOne, Scheme
from separatrix.geometry.mesh import ROUND_OFF, SQUARE, Mesh, sides
from separatrix.geometry.plane import finite
from separatrix.geometry.rings import Partition
from separatrix.geometry.window import Window
from separatrix.native.arrays import Indices, IndicesOut, Mask, MaskOut, Matrix
from separatrix.native.compiled import compiled


class _Cell(NamedTuple):
    corners: list[int]
    open_pairs: Indices
    """The pairs whose line may cross the cell."""
    votes: Indices
    """Each class's votes from the other pairs."""
    running: Mask
    """The classes that may still win."""


def linear_partition(
    terms: Matrix, scheme: Scheme, window: Window, checkpoint: Checkpoint
) -> Partition:
    """`terms` has each problem's two weights, and its score at the window's lowest corner."""
    mesh = Mesh()
    lines = finite(terms * [*window.size, 1])
    if scheme.n_problems == 1:
        return mesh.merge(mesh.cut(SQUARE, lines[0]), window)
    return mesh.merge(list(_Election(mesh, lines, scheme).winners(checkpoint)), window)


class _Election:
    def __init__(self, mesh: Mesh, lines: Matrix, scheme: Scheme) -> None:
        self.mesh, self.lines, self.n_classes = mesh, lines, scheme.n_classes
        no_pairs = np.empty((2, 0), np.int64)
        self.firsts, self.seconds = scheme.pairs if isinstance(scheme, OneVsOne) else no_pairs
        self.sums = scheme.summed_by_class(lines.T).T

    def winners(self, checkpoint: Checkpoint) -> Iterator[tuple[int, list[int]]]:
        """Cells that cover the window, each with its class."""
        votes, running = np.zeros(self.n_classes, np.int64), np.ones(self.n_classes, bool)
        waiting = [_Cell(SQUARE, np.arange(len(self.firsts)), votes, running)]
        while waiting:
            checkpoint(0)
            cell, pair, leader = self._count(waiting.pop())
            if leader >= 0:
                yield leader, cell.corners
            elif pair >= 0:
                waiting += self._settle(cell, pair)
            else:
                waiting += self._break_a_tie(cell)

    def _count(self, cell: _Cell) -> tuple[_Cell, int, int]:
        """The cell after `_count_votes`, the pair to settle next, and its winner; or else −1."""
        votes, running, corners = (
            cell.votes.copy(),
            cell.running.copy(),
            self.mesh.places(cell.corners),
        )
        open_pairs, pair, winner = _count_votes(
            self.lines, self.firsts, self.seconds, corners, cell.open_pairs, votes, running
        )
        return _Cell(cell.corners, open_pairs, votes, running), pair, winner

    def _settle(self, cell: _Cell, pair: int) -> Iterator[_Cell]:
        """Cut along a pair's line."""
        others = cell.open_pairs[cell.open_pairs != pair]
        for side, corners in self.mesh.cut(cell.corners, self.lines[pair]):
            votes = cell.votes.copy()
            votes[(self.seconds if side else self.firsts)[pair]] += 1
            yield _Cell(corners, others, votes, cell.running)

    def _break_a_tie(self, cell: _Cell) -> Iterator[_Cell]:
        """Drop the classes that trail the leader all over the cell, and cut off its best rival."""
        tied, corners = np.flatnonzero(cell.running), self.mesh.places(cell.corners)
        in_middle = self.sums[tied] @ np.append(corners.mean(axis=0), 1)
        leader = tied[in_middle.argmax()]
        is_rival = sides(self.sums[tied] - self.sums[leader], corners).max(axis=1) > 0
        running = np.zeros_like(cell.running)
        running[[leader, *tied[is_rival]]] = True
        if not is_rival.any():
            yield cell._replace(running=running)
            return
        rival = tied[is_rival][in_middle[is_rival].argmax()]
        for side, part in self.mesh.cut(cell.corners, self.sums[rival] - self.sums[leader]):
            without_loser = running.copy()
            without_loser[leader if side else rival] = False
            yield cell._replace(corners=part, running=without_loser)


@compiled
def _count_votes(
    lines: Matrix,
    firsts: Indices,
    seconds: Indices,
    corners: Matrix,
    pairs: Indices,
    votes: IndicesOut,
    running: MaskOut,
) -> tuple[Indices, int, int]:
    """Add the votes of the lines that miss the cell, and drop the classes that can't catch up.

    Gives the pairs that are still open, the one to settle next, and the winner if one is left. Next
    is the pair of the two classes that do best in the cell's middle.
    """
    crossing, count = np.empty(len(pairs), np.int64), 0
    may_gain, in_middle = np.zeros(len(votes), np.int64), np.zeros(len(votes), np.int64)
    for pair in pairs:
        a, b, c = lines[pair, 0], lines[pair, 1], lines[pair, 2]
        lowest, highest, total = np.inf, -np.inf, 0.0
        for corner in range(len(corners)):
            value = a * corners[corner, 0] + b * corners[corner, 1] + c
            lowest, highest, total = min(lowest, value), max(highest, value), total + value
        round_off = ROUND_OFF * max(abs(a), abs(b), abs(c))
        if highest > round_off and lowest < -round_off:
            crossing[count] = pair
            count += 1
            may_gain[firsts[pair]] += 1
            may_gain[seconds[pair]] += 1
            in_middle[seconds[pair] if total > 0 else firsts[pair]] += 1
        else:
            votes[seconds[pair] if highest > round_off else firsts[pair]] += 1
    most, left, winner = votes.max(), 0, -1
    for code in range(len(votes)):
        running[code] &= votes[code] + may_gain[code] >= most
        in_middle[code] += votes[code]
        if running[code]:
            left, winner = left + 1, code
    kept, chosen, best = 0, -1, -1
    for pair in crossing[:count]:
        first, second = firsts[pair], seconds[pair]
        if running[first] or running[second]:
            crossing[kept] = pair
            kept += 1
            ahead, behind = in_middle[first], in_middle[second]
            rank = len(votes) * max(ahead, behind) + min(ahead, behind)
            if rank > best:
                chosen, best = pair, rank
    return crossing[:kept].copy(), chosen, winner if left == 1 else -1
