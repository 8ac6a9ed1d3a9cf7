"""A surface sampled over the window."""

from dataclasses import dataclass

import numpy as np

from separatrix.geometry.surface import Samples, Surface
from separatrix.geometry.window import Window
from separatrix.native.arrays import Indices, Matrix, Vector

_MOST_LANDMARKS = 2000
_MOST_ISLANDS = 400


@dataclass(frozen=True, eq=False)
class Grid:
    xs: Vector
    ys: Vector
    values: Samples
    """(ys, xs)"""

    def places(self, rows: Indices, columns: Indices) -> Matrix:
        return np.column_stack([self.xs[columns], self.ys[rows]])


def sample(
    surface: Surface, window: Window, resolution: int, landmarks: Matrix, threshold: float
) -> Grid:
    """An even grid, plus lines through each landmark whose class its cell's corners don't share.

    The landmarks are the support vectors. A narrow kernel puts islands around them, which an
    even grid would step over.
    """
    xs = np.linspace(window.x_min, window.x_max, resolution)
    ys = np.linspace(window.y_min, window.y_max, resolution if surface.stretch[1].any() else 2)
    grid = Grid(xs, ys, surface.sample_grid(xs, ys))
    inside = ((window.lowest < landmarks) & (landmarks < window.highest)).all(axis=1)
    landmarks = landmarks[inside][:: inside.sum() // _MOST_LANDMARKS + 1]
    if not len(landmarks):
        return grid
    missed = _missed(grid, landmarks, surface.sample(landmarks), resolution, threshold)
    return _with_lines_through(missed, grid, surface) if len(missed) else grid


def _missed(
    grid: Grid, landmarks: Matrix, values: Samples, resolution: int, threshold: float
) -> Matrix:
    """The landmarks to add grid lines through: many for islands, and a few near borders."""
    columns = np.searchsorted(grid.xs, landmarks[:, 0]) - np.array([[0], [1], [0], [1]])
    rows = np.searchsorted(grid.ys, landmarks[:, 1]) - np.array([[0], [0], [1], [1]])
    corners = grid.values[rows, columns]
    if values.dtype.kind == "f":
        corners, values = corners > threshold, values > threshold
    agreeing = (corners == values).sum(axis=0)
    alone, astride = int((agreeing == 0).sum()), int(((agreeing > 0) & (agreeing < 4)).sum())
    islands = min(alone, 4 * resolution, _MOST_ISLANDS)
    others = min(astride, max(resolution // 6, islands))
    return landmarks[np.argsort(agreeing, kind="stable")[: min(islands + others, _MOST_ISLANDS)]]


def _with_lines_through(places: Matrix, grid: Grid, surface: Surface) -> Grid:
    new_xs, new_ys = np.unique(places[:, 0]), np.unique(places[:, 1])
    xs, columns = np.unique(np.append(grid.xs, new_xs), return_index=True)
    ys, rows = np.unique(np.append(grid.ys, new_ys), return_index=True)
    wider = np.hstack([grid.values, surface.sample_grid(new_xs, grid.ys)])[:, columns]
    return Grid(xs, ys, np.vstack([wider, surface.sample_grid(xs, new_ys)])[rows])
