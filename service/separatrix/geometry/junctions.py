"""Where borders meet inside cells of the grid, found by zooming in on them."""

from collections.abc import Callable

import numpy as np

from separatrix.geometry.surface import Samples
from separatrix.native.arrays import Indices, Matrix

Classifier = Callable[[Matrix], Indices]
"""From places to their classes."""

_ZOOM = 4

_NODES = np.indices((_ZOOM + 1, _ZOOM + 1)).reshape(2, -1).T[:, ::-1]
_PARTS = np.indices((_ZOOM, _ZOOM)).reshape(2, -1).T[:, ::-1]
_OFF_CENTRE = np.abs(_PARTS - (_ZOOM - 1) / 2).sum(axis=1) / _ZOOM


def changes(labels: Indices) -> Samples:
    """How many of each cell's four edges join different classes."""
    rightward = (labels[..., :-1] != labels[..., 1:]).view(np.int8)
    upward = (labels[..., :-1, :] != labels[..., 1:, :]).view(np.int8)
    count = rightward[..., :-1, :] + rightward[..., 1:, :] + upward[..., :-1] + upward[..., 1:]
    return np.asarray(count)


def junctions(corners: Matrix, sizes: Matrix, classify: Classifier, zooms: int) -> Matrix:
    """A point in each cell: where the most borders meet or, failing that, on a central border."""
    for _ in range(zooms):
        sizes = sizes / _ZOOM
        places = corners[:, None] + sizes[:, None] * _NODES
        labels = classify(places.reshape(-1, 2)).reshape(len(corners), _ZOOM + 1, _ZOOM + 1)
        busiest = (changes(labels).reshape(len(corners), -1) - _OFF_CENTRE).argmax(axis=1)
        corners = corners + sizes * _PARTS[busiest]
    return corners + sizes / 2
