"""A picture of a model."""

from typing import Literal

from separatrix.core.model import Model
from separatrix.geometry.boundary import View, boundary
from separatrix.limits import DEFAULT_LIMITS, Limits

PlotFormat = Literal["svg", "png"]


def plot(model: Model, view: View, format: PlotFormat, limits: Limits = DEFAULT_LIMITS) -> bytes:
    geometry = boundary(model, view, limits)
    from separatrix.geometry.figure import render  # matplotlib is slow to load, and seldom needed

    return render(model, geometry, format)
