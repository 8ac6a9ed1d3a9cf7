"""The rectangle of the plane that is drawn."""

import numpy as np
from pydantic import BaseModel

from separatrix.core.decision import LinearDecision
from separatrix.core.model import Model
from separatrix.errors import InvalidSetting
from separatrix.geometry.plane import Plane
from separatrix.geometry.view import View
from separatrix.native.arrays import Matrix, Vector

_PADDING = 0.1
_FARTHEST = 1e300


class Window(BaseModel, frozen=True):
    """The rectangle that is drawn."""

    x_min: float
    x_max: float
    y_min: float
    y_max: float

    @property
    def lowest(self) -> Vector:
        return np.array([self.x_min, self.y_min])

    @property
    def highest(self) -> Vector:
        return np.array([self.x_max, self.y_max])

    @property
    def size(self) -> Vector:
        return self.highest - self.lowest


def home_window(model: Model, plane: Plane) -> Window:
    """The default window, which tells the scale of the data."""
    landmarks = _landmarks(model, plane)
    lowest, highest = landmarks.min(axis=0), landmarks.max(axis=0)
    around_constant = np.maximum(1, np.abs(lowest) * 1e-12)
    padding = np.where(highest > lowest, (highest - lowest) * _PADDING, around_constant)
    low, high = np.clip([lowest - padding, highest + padding], -_FARTHEST, _FARTHEST).tolist()
    return Window(x_min=low[0], x_max=high[0], y_min=low[1], y_max=high[1])


def asked_window(view: View, home: Window) -> Window:
    x_min, x_max = _range("x", view.x_min, view.x_max, home.x_min, home.x_max)
    y_min, y_max = _range("y", view.y_min, view.y_max, home.y_min, home.y_max)
    return Window(x_min=x_min, x_max=x_max, y_min=y_min, y_max=y_max)


def check_ranges(view: View) -> None:
    """Refuse, before there is a model, ranges that no window could have."""
    asked_window(view, Window(x_min=0, x_max=_FARTHEST / 4, y_min=0, y_max=_FARTHEST / 4))


def _landmarks(model: Model, plane: Plane) -> Matrix:
    """Places that the default window must hold."""
    sketch, support, decision = model.sketch, model.support, model.decision
    if sketch and plane.axes:
        return plane.project(np.array([sketch.lowest, sketch.highest]))
    if sketch and len(sketch.codes) > 1:
        places = plane.project(sketch.points)
        # Of a large model's support vectors, a few far-off ones would shrink all else.
        if support and len(support.rows) <= len(places) + 500:
            places = np.vstack([places, plane.project(support.points)])
        return places
    if support:
        return plane.project(support.points)
    assert isinstance(decision, LinearDecision)
    return _around_lines(decision, plane)


def _around_lines(decision: LinearDecision, plane: Plane) -> Matrix:
    """With no data to go by: a square on each line, as wide as scores from −2 to 2."""
    start = plane.project(decision.origin[None])
    terms = plane.linear_terms(decision, start[0])
    lengths = np.hypot(terms[:, :1], terms[:, 1:2])
    nearest = start - terms[:, :2] / lengths * terms[:, 2:] / lengths
    reach = np.maximum(2 / lengths, np.abs(nearest).max(axis=1, keepdims=True) * 1e-9)
    corners = np.vstack([nearest - reach, nearest + reach]) * [1, plane.has_height]
    corners = corners[(np.abs(corners) < _FARTHEST).all(axis=1)]
    return corners if len(corners) else start


def _range(
    axis: str, low: float | None, high: float | None, home_low: float, home_high: float
) -> tuple[float, float]:
    """One end that is given alone, and lies past the other's default, takes the window along."""
    size = home_high - home_low
    if low is None:
        low = home_low if high is None or high > home_low else high - size
    if high is None:
        high = home_high if low < home_high else low + size
    if not low < high:
        raise InvalidSetting(f"{axis}_min ({low:g}) must be less than {axis}_max ({high:g}).")
    if max(-low, high) > _FARTHEST:
        raise InvalidSetting(f"{axis}_min and {axis}_max must lie within {_FARTHEST:g} of zero.")
    return low, high
