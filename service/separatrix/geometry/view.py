"""What the caller asks to see, and the plane and window that this comes to for a model."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from separatrix.core.decision import LinearDecision
from separatrix.core.model import Model
from separatrix.core.points import dense
from separatrix.errors import InvalidSetting
from separatrix.native.arrays import Matrix, Vector

_PADDING = 0.1
_FARTHEST = 1e300


class View(BaseModel):
    """The part of the feature space to draw."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    x_min: float | None = Field(None, description="By default the training points, padded.")
    x_max: float | None = None
    y_min: float | None = None
    y_max: float | None = None
    resolution: int = Field(
        100, ge=2, description="Samples along each axis, for a kernel. Linear models are exact."
    )
    axes: str | None = Field(
        None, description="The two features to draw, by position or name; `0,1` by default."
    )
    at: str | None = Field(
        None,
        description="Where the other features are held: a number for each of them, or for every "
        "feature, separated by commas. By default their means.",
    )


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


@dataclass(frozen=True, eq=False)
class Plane:
    axes: list[int]
    """The features along x and y. With one feature, y stands for nothing."""
    at: Vector
    """A point of the plane, with every feature."""
    window: Window
    home: Window
    """The default window, which tells the scale of the data."""

    def project(self, points: Matrix) -> Matrix:
        return _along(self.axes, points)


def locate(model: Model, view: View) -> Plane:
    axes = _axes(model, view.axes)
    at = _held_at(model, axes, view.at)
    lowest, highest = np.clip(_home(model, axes, at), -_FARTHEST, _FARTHEST).tolist()
    home = Window(x_min=lowest[0], x_max=highest[0], y_min=lowest[1], y_max=highest[1])
    x_min, x_max = _range("x", view.x_min, view.x_max, home.x_min, home.x_max)
    y_min, y_max = _range("y", view.y_min, view.y_max, home.y_min, home.y_max)
    return Plane(axes, at, Window(x_min=x_min, x_max=x_max, y_min=y_min, y_max=y_max), home)


def linear_terms(decision: LinearDecision, axes: list[int], at: Vector, point: Vector) -> Matrix:
    """(pairs, 3): each pair's weights along x and y, and its score at `point` of the plane."""
    whole = at.copy()
    whole[axes] = point[: len(axes)]
    scores = (whole - decision.origin) @ decision.weights.T + decision.intercepts
    return finite(np.column_stack([_along(axes, decision.weights), scores]))


def finite(scores: Matrix) -> Matrix:
    if not np.isfinite(scores).all():
        raise InvalidSetting(
            "The model's scores overflow in this view. Bring x_min, x_max, y_min, y_max and at "
            "nearer to the training points."
        )
    return scores


def _along(axes: list[int], rows: Matrix) -> Matrix:
    projected = np.zeros((len(rows), 2))
    projected[:, : len(axes)] = rows[:, axes]
    return projected


def _axes(model: Model, text: str | None) -> list[int]:
    wanted = min(model.n_features, 2)
    if text is None:
        return list(range(wanted))
    positions = {name: position for position, name in enumerate(model.feature_names or ())}
    positions |= {str(position): position for position in range(model.n_features)}
    axes = [positions.get(word.strip(), -1) for word in text.split(",")]
    if -1 in axes or not len(axes) == len(set(axes)) == wanted:
        raise InvalidSetting(
            f"axes must be two different features, by name or by position from 0 to "
            f"{model.n_features - 1}, as in axes=0,1."
            if wanted == 2
            else "The model has one feature, so axes can only be 0. Leave it out."
        )
    return axes


def _held_at(model: Model, axes: list[int], text: str | None) -> Vector:
    at = _centre(model).copy()
    if not text:
        return at
    others = np.delete(np.arange(len(at)), axes)
    try:
        values = np.array([float(word) for word in text.split(",")])
    except ValueError:
        values = np.array([np.nan])
    if len(values) not in (len(at), len(others)) or not np.isfinite(values).all():
        raise InvalidSetting(
            f"at must be finite numbers separated by commas: {len(at)} for every feature, or "
            f"{len(others)} for those that are not drawn."
        )
    at[others] = values[others] if len(values) == len(at) else values
    return at


def _centre(model: Model) -> Vector:
    if model.sketch:
        return model.sketch.mean
    if isinstance(model.decision, LinearDecision):
        return model.decision.origin
    return np.asarray(dense(model.decision.support.points).mean(axis=0))


def _home(model: Model, axes: list[int], at: Vector) -> Matrix:
    """The lowest and highest corners of the default window."""
    if model.sketch:
        landmarks = _along(axes, np.array([model.sketch.lowest, model.sketch.highest]))
    elif isinstance(model.decision, LinearDecision):
        landmarks = _around_lines(model.decision, axes, at)
    else:
        landmarks = _along(axes, dense(model.decision.support.points))
    lowest, highest = landmarks.min(axis=0), landmarks.max(axis=0)
    around_constant = np.maximum(1, np.abs(lowest) * 1e-12)
    padding = np.where(highest > lowest, (highest - lowest) * _PADDING, around_constant)
    return np.array([lowest - padding, highest + padding])


def _around_lines(decision: LinearDecision, axes: list[int], at: Vector) -> Matrix:
    """With no data to go by: a square on each line, as wide as scores from −2 to 2."""
    start = _along(axes, at[None])
    terms = linear_terms(decision, axes, at, start[0])
    lengths = np.hypot(terms[:, :1], terms[:, 1:2])
    nearest = start - terms[:, :2] / lengths * terms[:, 2:] / lengths
    reach = np.maximum(2 / lengths, np.abs(nearest).max(axis=1, keepdims=True) * 1e-9)
    corners = _along(list(range(len(axes))), np.vstack([nearest - reach, nearest + reach]))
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
