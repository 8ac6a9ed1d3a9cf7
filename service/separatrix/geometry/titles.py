"""What each axis of a view stands for, in the caller's own columns and words."""

import numpy as np

from separatrix.core.model import Model
from separatrix.core.scaling import ColumnStatistics
from separatrix.geometry.scene import Scene
from separatrix.native.arrays import Indices, Vector

_MOST_NAMED = 3
_LEAST_SHARE = 0.2
"""Of the heaviest feature's weight. A lighter feature isn't named."""


def axis_titles(scene: Scene) -> list[str]:
    """A slice's features; or, for a projection, the signed features that weigh most."""
    model, plane = scene.model, scene.plane
    if plane.axes:
        columns = model.encoding.columns if model.encoding else ()
        dates = {column.name for column in columns if column.kind == "date"}
        names = _names(model, np.array(plane.axes))
        return [name + ", in days since 1970-01-01" * (name in dates) for name in names]
    deviations = _deviations(model)
    weights = plane.readings.T * deviations
    if len(model.classes) == 2:  # y is no score, so its features are those that move along it
        weights[1] = np.nan_to_num(plane.directions[1] / deviations, posinf=0, neginf=0)
    if model.nameable is not None:
        weights *= model.nameable
    titles = [_heaviest(model, along) for along in weights[: 1 + plane.has_height]]
    if scene.is_exact:
        titles[0] = f"score: {titles[0]}"
    return titles


def _deviations(model: Model) -> Vector | float:
    if not (model.sketch and len(model.sketch.codes) > 1):
        return 1.0
    return ColumnStatistics(model.sketch.points, np.ones(len(model.sketch.codes))).deviation


def _heaviest(model: Model, weights: Vector) -> str:
    sizes = np.abs(weights)
    heavy = np.flatnonzero(sizes > _LEAST_SHARE * sizes.max())
    named = heavy[np.argsort(-sizes[heavy], kind="stable")[:_MOST_NAMED]]
    signs = np.where(weights[named] > 0, "+", "−")
    terms = [f"{sign} {name}" for sign, name in zip(signs, _names(model, named), strict=True)]
    return "  ".join(terms + ["…"] * (len(heavy) > len(named))) or "nothing varies"


def _names(model: Model, columns: Indices) -> list[str]:
    used = model.used_features
    return model.names_of(used.indices.take(columns, mode="clip") if used else columns)
