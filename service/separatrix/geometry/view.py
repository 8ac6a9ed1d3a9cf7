"""What the caller asks to see, and the features that this names."""

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from separatrix.core.decision import LinearDecision
from separatrix.core.model import Model
from separatrix.core.points import dense
from separatrix.errors import InvalidSetting
from separatrix.native.arrays import Vector


class PlaneChoice(BaseModel):
    """The plane to draw on. By default it is the one that best shows the model."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    axes: str | None = Field(
        None, description="Draw a slice along these two features, by position or name: `0,1`."
    )
    at: str | None = Field(
        None,
        description="Where a slice holds the other features: a number for each of them, or for "
        "every feature, separated by commas. By default their means.",
    )
    classes: str | None = Field(
        None, description="Show only the verdict between two classes: `a,b`, or a JSON list."
    )


class View(PlaneChoice):
    """The part of the plane to draw."""

    x_min: float | None = Field(None, description="By default the training points, padded.")
    x_max: float | None = None
    y_min: float | None = None
    y_max: float | None = None
    resolution: int = Field(
        100, ge=2, description="Samples along each axis, for a kernel. Linear models are exact."
    )


def chosen_axes(model: Model, text: str | None) -> list[int]:
    """The columns of the model's points that `axes` names."""
    wanted = min(model.n_features, 2)
    words = [word.strip() for word in (text or "").split(",", 2)]
    axes = list(range(wanted)) if text is None else [_position(model, word) for word in words]
    if -1 in axes or not len(axes) == len(set(axes)) == wanted:
        raise InvalidSetting(
            f"axes must be two different features, by name or by position from 0 to "
            f"{model.n_features - 1}, as in axes=0,1."
            if wanted == 2
            else "The model has one feature, so axes can only be 0. Leave it out."
        )
    if not (used := model.used_features):
        return axes
    for axis in set(axes).difference(used.indices.tolist()):
        raise InvalidSetting(f"Feature {axis} is zero in every training row. Choose other axes.")
    return [int(np.searchsorted(used.indices, axis)) for axis in axes]


def held_at(model: Model, axes: list[int], text: str | None) -> Vector:
    """A point of the slice."""
    at = _centre(model).copy()
    if not text:
        return at
    if model.used_features:
        raise InvalidSetting("The model has too many features to list in at. Leave it out.")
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


def _position(model: Model, word: str) -> int:
    if word.isascii() and word.isdigit() and len(word) < 12 and int(word) < model.n_features:
        return int(word)
    names = (
        model.names_of(np.arange(model.n_features))
        if model.vocabularies
        else model.feature_names or ()
    )
    return names.index(word) if word in names else -1


def _centre(model: Model) -> Vector:
    if model.sketch:
        return model.sketch.mean
    if isinstance(model.decision, LinearDecision):
        return model.decision.origin
    return np.asarray(dense(model.decision.support.points).mean(axis=0))
