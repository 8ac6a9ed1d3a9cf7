"""What to draw of a model: its line, its borders and its regions, clipped to a window."""

from typing import Annotated

import numpy as np
from pydantic import (
    BaseModel,
    Field,
    GetPydanticSchema,
    PlainSerializer,
    TypeAdapter,
    WithJsonSchema,
)
from pydantic_core import core_schema

from separatrix.core.dataset import Label
from separatrix.core.decision import KernelDecision, LinearDecision
from separatrix.core.model import Model
from separatrix.core.points import dense
from separatrix.geometry.cells import linear_partition
from separatrix.geometry.contours import class_partition, level_partitions
from separatrix.geometry.grid import sample
from separatrix.geometry.lines import Line, exact_lines
from separatrix.geometry.rings import Partition, borders
from separatrix.geometry.surface import surface_over
from separatrix.geometry.view import Plane, View, Window, linear_terms, locate
from separatrix.limits import DEFAULT_LIMITS, Limits
from separatrix.native.arrays import Matrix

__all__ = ["Boundary", "View", "boundary"]

_Point = Annotated[list[float], Field(min_length=2, max_length=2)]
# An array until it is written: thousands of small lists would wake the garbage collector.
Points = Annotated[
    Matrix,
    GetPydanticSchema(lambda _, handler: core_schema.any_schema()),
    PlainSerializer(np.ndarray.tolist, list[_Point], when_used="json"),
    WithJsonSchema(TypeAdapter(list[_Point]).json_schema()),
]


class BoundaryPath(BaseModel):
    """A line to stroke. One that closes on itself ends on its first point."""

    level: int = Field(description="0 on the boundary; -1 and 1 on a two-class SVM's margins.")
    classes: list[Label] = Field(description="The two classes that it lies between.")
    points: Points


class Region(BaseModel):
    """Where one class is predicted."""

    label: Label
    polygons: list[list[Points]] = Field(
        description="GeoJSON MultiPolygon coordinates: each polygon is an outer ring, "
        "anticlockwise, and then its holes, clockwise."
    )


class Boundary(BaseModel):
    """Geometry to draw, in the caller's units."""

    window: Window
    axes: list[int] = Field(description="The features along x and y; only x for one feature.")
    at: list[float] | None = Field(
        description="With over two features, a point of the plane that is drawn."
    )
    line: Line | None = Field(description="The boundary, where that is one straight line.")
    reason: str | None = Field(description="Why `line` is null.")
    margin_lines: list[Line] = Field(description="Levels -1 and 1, for an SVM that has a `line`.")
    paths: list[BoundaryPath]
    regions: list[Region] = Field(description="One for each class in view. They tile the window.")


@np.errstate(all="ignore")  # an overflow is refused by name where it matters
def boundary(model: Model, view: View, limits: Limits = DEFAULT_LIMITS) -> Boundary:
    limits.check("max_resolution", view.resolution, "samples along an axis (resolution)")
    plane, decision, n_classes = locate(model, view), model.decision, len(model.classes)
    levels = [-1, 0, 1] if n_classes == 2 and model.support else [0]
    if isinstance(decision, LinearDecision):
        partitions = _cut(decision, n_classes, plane, levels)
        lines = exact_lines(decision, plane, levels) if n_classes == 2 else []
    else:
        partitions = _trace(decision, n_classes, plane, levels, view.resolution)
        lines = []
    return Boundary(
        window=plane.window,
        axes=plane.axes,
        at=plane.at.tolist() if model.n_features > 2 else None,
        line=next((line for line in lines if not line.level), None),
        reason=None if lines else _why_no_line(model),
        margin_lines=[line for line in lines if line.level],
        paths=_paths(model, partitions),
        regions=_regions(model, partitions[0]),
    )


def _cut(
    decision: LinearDecision, n_classes: int, plane: Plane, levels: list[int]
) -> dict[int, Partition]:
    terms = linear_terms(decision, plane.axes, plane.at, plane.window.lowest)
    return {
        level: linear_partition(terms - [0, 0, level], n_classes, plane.window) for level in levels
    }


def _trace(
    decision: KernelDecision, n_classes: int, plane: Plane, levels: list[int], resolution: int
) -> dict[int, Partition]:
    surface = surface_over(plane, decision, n_classes)
    grid = sample(surface, plane.window, resolution, plane.project(dense(decision.support.points)))
    if n_classes > 2:
        return {0: class_partition(grid, surface)}
    return level_partitions(grid, surface, levels)


def _why_no_line(model: Model) -> str:
    if isinstance(model.decision, KernelDecision):
        return "A kernel's boundary is a curve. Draw the paths."
    if len(model.classes) > 2:
        return "Several classes have several borders. Draw the paths."
    if model.n_features > 2 and model.decision.weights.any():
        return "The weights along these axes are zero. Choose other axes."
    return "The weights are zero, so every point gets the same class."


def _paths(model: Model, partitions: dict[int, Partition]) -> list[BoundaryPath]:
    return [
        BoundaryPath(
            level=level,
            classes=[model.classes[first], model.classes[second]],
            points=points,
        )
        for level, partition in partitions.items()
        for first, second, points in borders(partition)
    ]


def _regions(model: Model, partition: Partition) -> list[Region]:
    return [
        Region(
            label=model.classes[code],
            polygons=[[ring.points for ring in polygon] for polygon in polygons],
        )
        for code, polygons in partition.items()
    ]
