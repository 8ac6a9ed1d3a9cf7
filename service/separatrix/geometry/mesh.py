"""Convex cells of the unit square that share their vertices, so that they merge with no seam."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from separatrix.geometry.rings import OUTSIDE, Partition, Ring
from separatrix.geometry.window import Window
from separatrix.native.arrays import Matrix, Vector

Edge = tuple[int, int]

SQUARE = [0, 1, 2, 3]
ROUND_OFF = 4e-15
"""In a line's value, as a share of its largest term."""


def sides(lines: Matrix, places: Matrix) -> Matrix:
    """(lines, places): each line's value, or 0 where that is only round-off."""
    values = lines[:, :2] @ places.T + lines[:, 2:]
    values[np.abs(values) <= ROUND_OFF * np.abs(lines).max(axis=1, keepdims=True)] = 0
    return values


class Mesh:
    """A cell is a list of vertex numbers, anticlockwise. The first is `SQUARE`."""

    def __init__(self) -> None:
        self._vertices = [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)]
        self._splits: dict[Edge, int] = {}

    def places(self, vertices: list[int]) -> Matrix:
        return np.array([self._vertices[vertex] for vertex in vertices])

    def cut(self, cell: list[int], line: Vector) -> list[tuple[int, list[int]]]:
        """The parts of a cell as (side, cell), where side 1 is the positive one."""
        cell = [start for start, _ in self._edges(cell)]
        values = sides(line[None], self.places(cell))[0].tolist()
        if max(values) <= 0 or min(values) >= 0:
            return [(int(max(values) > 0), cell)]
        top = values.index(max(values))
        cell, values = cell[top:] + cell[: top + 1], values[top:] + values[: top + 1]
        low = [index for index, value in enumerate(values) if value <= 0]
        down, up = low[0], low[-1]
        leaving = self._split(cell[down], values[down], cell[down - 1], values[down - 1])
        entering = self._split(cell[up], values[up], cell[up + 1], values[up + 1])
        below = list(dict.fromkeys([leaving, *cell[down : up + 1], entering]))
        return [(0, below), (1, [*cell[:down], leaving, entering, *cell[up + 1 : -1]])]

    def merge(self, cells: list[tuple[int, list[int]]], window: Window) -> Partition:
        """Join the cells of each class, given as (class, cell), and stretch them to the window."""
        owners = {edge: owner for owner, cell in cells for edge in self._edges(cell)}
        outlines: dict[int, dict[Edge, int]] = defaultdict(dict)
        for (start, end), owner in owners.items():
            if (across := owners.get((end, start), OUTSIDE)) != owner:
                outlines[owner][start, end] = across
        return {
            owner: [
                [_stretch(ring, window) for ring in polygon]
                for polygon in _nest([self._ring(loop, edges) for loop in _loops(edges)])
            ]
            for owner, edges in sorted(outlines.items())
        }

    def _split(self, low: int, low_value: float, high: int, high_value: float) -> int:
        """The vertex where an edge crosses zero."""
        if not low_value:
            return low
        share = low_value / (low_value - high_value)
        (x, y), (to_x, to_y) = self._vertices[low], self._vertices[high]
        self._splits[low, high] = self._splits[high, low] = len(self._vertices)
        self._vertices.append((x + share * (to_x - x), y + share * (to_y - y)))
        return len(self._vertices) - 1

    def _edges(self, cell: list[int]) -> Iterator[Edge]:
        """In order, through the vertices that cutting its neighbours has added."""
        waiting = list(pairwise([*cell, cell[0]]))[::-1]
        while waiting:
            start, end = edge = waiting.pop()
            if edge in self._splits:
                waiting += [(self._splits[edge], end), (start, self._splits[edge])]
            else:
                yield edge

    def _ring(self, loop: list[int], across: dict[Edge, int]) -> Ring:
        """Without the vertices where a border goes straight on."""
        kept = [
            (here, across[here, after])
            for before, here, after in zip(
                loop[-1:] + loop[:-1], loop, loop[1:] + loop[:1], strict=True
            )
            if across[before, here] != across[here, after] or self._turns(before, here, after)
        ] or [(loop[0], OUTSIDE)]
        vertices, neighbours = zip(*kept, strict=True)
        return Ring(self.places([*vertices, vertices[0]]), np.array(neighbours))

    def _turns(self, *vertices: int) -> bool:
        before, here, after = (complex(*self._vertices[vertex]) for vertex in vertices)
        turn = (after - here) * (here - before).conjugate()
        return abs(turn.imag) >= 1e-11 * turn.real


def _loops(edges: dict[Edge, int]) -> Iterator[list[int]]:
    """Follow the edges, closing a loop whenever a vertex comes round again."""
    onward = defaultdict(list)
    for start, end in edges:
        onward[start].append(end)
    for start in sorted(onward):
        trail = [start]
        while onward[trail[-1]]:
            vertex = onward[trail[-1]].pop()
            if vertex in trail:
                yield trail[trail.index(vertex) :]
                del trail[trail.index(vertex) :]
            trail.append(vertex)


def _nest(rings: list[Ring]) -> list[list[Ring]]:
    """Put each clockwise ring, a hole, after the smallest anticlockwise ring around it."""
    by_area = sorted(((_area(ring.points), ring) for ring in rings), key=lambda pair: pair[0])
    polygons = [[ring] for area, ring in by_area if area > 0]
    for hole in (ring for area, ring in by_area if area < 0):
        for polygon in polygons:
            if _encloses(polygon[0].points, hole.points[:2].mean(axis=0)):
                polygon.append(hole)
                break
    return polygons


def _area(points: Matrix) -> float:
    x, y = (points - points[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def _encloses(points: Matrix, place: Vector) -> bool:
    directions = (points - place) @ np.array([1, 1j])
    return bool(np.angle(directions[1:] * directions[:-1].conj()).sum() > np.pi)


def _stretch(ring: Ring, window: Window) -> Ring:
    inside = np.minimum(window.lowest + ring.points * window.size, window.highest)
    return Ring(np.where(ring.points == 1, window.highest, inside), ring.across)
