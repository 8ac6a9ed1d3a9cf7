"""Where borders meet inside cells of the grid.

Zooming in takes hundreds of samples a cell. Scores are smooth, so those samples come from a
polynomial through a few true ones. A cell where that proves wrong, as under a narrow kernel, is
done again on true scores.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from separatrix.geometry.surface import Samples, Surface
from separatrix.native.arrays import Indices, Matrix

Classifier = Callable[[Matrix], Indices]
"""From the scores of the pairs to classes."""
_Sampler = Callable[[Samples], Samples]
"""From shares of each cell along x and y, (cells, 2, n), to scores, (cells, n, n, pairs)."""

_ZOOM = 6
_ZOOMS = 8
_NODES = np.linspace(0, 1, 6)
_POWERS = np.arange(len(_NODES))
_FROM_POWERS = np.linalg.inv(_NODES[:, None] ** _POWERS)
_TOLERANCE = 1e-6
"""As a share of how much the scores vary over the cell."""

_PARTS = np.indices((_ZOOM, _ZOOM)).reshape(2, -1).T[:, ::-1]
_OFF_CENTRE = np.abs(_PARTS - (_ZOOM - 1) / 2).sum(axis=1) / _ZOOM


def changes(labels: Indices) -> Samples:
    """How many of each cell's four edges join different classes."""
    rightward = (labels[..., :-1] != labels[..., 1:]).view(np.int8)
    upward = (labels[..., :-1, :] != labels[..., 1:, :]).view(np.int8)
    count = rightward[..., :-1, :] + rightward[..., 1:, :] + upward[..., :-1] + upward[..., 1:]
    return np.asarray(count)


def junctions(lowest: Matrix, sizes: Matrix, surface: Surface, classify: Classifier) -> Matrix:
    """A point in each cell: where the most borders meet or, failing that, on a central border."""
    parts = surface.parts(len(lowest), (_ZOOM + 1) ** 2)
    shares = [_shares(lowest[part], sizes[part], surface, classify) for part in parts]
    return lowest + sizes * np.concatenate(shares)


def _shares(lowest: Matrix, sizes: Matrix, surface: Surface, classify: Classifier) -> Matrix:
    true = partial(_true_scores, surface, lowest, sizes)
    known = true(np.tile(_NODES, (len(lowest), 2, 1)))
    shares = _zoom(partial(_interpolated, known), len(lowest), classify)
    errors = np.abs(true(shares[..., None]) - _interpolated(known, shares[..., None]))
    wrong = (errors[:, 0, 0] > _TOLERANCE * np.ptp(known, axis=(1, 2)).mean(axis=1)[:, None]).any(1)
    if wrong.any():
        true = partial(_true_scores, surface, lowest[wrong], sizes[wrong])
        shares[wrong] = _zoom(true, int(wrong.sum()), classify)
    return shares


def _zoom(sample: _Sampler, cells: int, classify: Classifier) -> Matrix:
    corners, size = np.zeros((cells, 2)), 1.0
    for _ in range(_ZOOMS):
        size /= _ZOOM
        scores = sample(corners[..., None] + size * np.arange(_ZOOM + 1))
        labels = classify(scores.reshape(-1, scores.shape[-1])).reshape(scores.shape[:-1])
        corners += size * _PARTS[(changes(labels).reshape(cells, -1) - _OFF_CENTRE).argmax(axis=1)]
    return corners + size / 2


def _true_scores(surface: Surface, lowest: Matrix, sizes: Matrix, shares: Samples) -> Samples:
    lines = lowest[..., None] + sizes[..., None] * shares
    places = np.stack(np.broadcast_arrays(lines[:, 0, None, :], lines[:, 1, :, None]), axis=-1)
    return surface.pair_scores(places.reshape(-1, 2)).reshape(*places.shape[:3], -1)


def _interpolated(known: Samples, shares: Samples) -> Samples:
    cells, _, count = shares.shape
    weights = shares[..., None] ** _POWERS @ _FROM_POWERS
    rows = weights[:, 1] @ known.reshape(cells, len(_NODES), -1)
    return np.asarray(weights[:, :1] @ rows.reshape(cells, count, len(_NODES), -1))
