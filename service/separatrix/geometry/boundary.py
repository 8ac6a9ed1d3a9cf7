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
from separatrix.core.progress import Checkpoint, unwatched
from separatrix.geometry.cells import linear_partition
from separatrix.geometry.contours import class_partition, level_partitions
from separatrix.geometry.grid import sample
from separatrix.geometry.lines import Line, exact_lines
from separatrix.geometry.plane import ViewKind
from separatrix.geometry.rings import Partition, borders
from separatrix.geometry.scene import Scene, scene_of
from separatrix.geometry.titles import axis_titles
from separatrix.geometry.view import View, held_at
from separatrix.geometry.window import Window, asked_window, home_window
from separatrix.limits import DEFAULT_LIMITS, Limits
from separatrix.native.arrays import Matrix

_MOST_LISTED = 10_000

_Point = Annotated[list[float], Field(min_length=2, max_length=2)]
# An array until it is written: thousands of small lists would wake the garbage collector.
Places = Annotated[
    Matrix,
    GetPydanticSchema(lambda _, handler: core_schema.any_schema()),
    PlainSerializer(np.ndarray.tolist, list[_Point], when_used="json"),
    WithJsonSchema(TypeAdapter(list[_Point]).json_schema()),
]


class BoundaryPath(BaseModel):
    """A line to stroke. One that closes on itself ends on its first point."""

    level: int = Field(description="0 on the boundary; -1 and 1 on a two-class SVM's margins.")
    classes: list[Label] = Field(description="The two classes that it lies between.")
    points: Places


class Region(BaseModel):
    """Where one class is predicted."""

    label: Label
    polygons: list[list[Places]] = Field(
        description="GeoJSON MultiPolygon coordinates: each polygon is an outer ring, "
        "anticlockwise, and then its holes, clockwise."
    )


class ViewReport(BaseModel):
    """What the plane is, and how true to the model its picture is."""

    kind: ViewKind = Field(
        description="`plane` for one or two features, `slice` along two features of more, or "
        "`projection`: the plane that best shows the model."
    )
    axis_titles: list[str] = Field(description="For x and, if it stands for anything, y.")
    fidelity: float | None = Field(
        description="The share of the sample's rows whose place lies in the region of their "
        "predicted class. Null where there are no rows to tell by."
    )


class Boundary(BaseModel):
    """Geometry to draw: in the caller's units, or in a projection's own coordinates."""

    view: ViewReport
    window: Window
    axes: list[int] = Field(
        description="The features along x and y; only x for one feature, and none for a projection."
    )
    at: list[float] | None = Field(
        description="For a slice of up to 10,000 features, a point of the plane that is drawn."
    )
    line: Line | None = Field(description="The boundary, where that is one straight line.")
    reason: str | None = Field(description="Why `line` is null.")
    margin_lines: list[Line] = Field(description="Levels -1 and 1, for an SVM that has a `line`.")
    paths: list[BoundaryPath]
    regions: list[Region] = Field(description="One for each class in view. They tile the window.")


def boundary(
    model: Model, view: View, limits: Limits = DEFAULT_LIMITS, checkpoint: Checkpoint = unwatched
) -> Boundary:
    return scene_boundary(scene_of(model, view, checkpoint), view, limits)


@np.errstate(all="ignore")  # an overflow is refused by name where it matters
def scene_boundary(scene: Scene, view: View, limits: Limits) -> Boundary:
    limits.check("max_resolution", view.resolution, "samples along an axis (resolution)")
    model, plane, decision = scene.model, scene.plane, scene.model.decision
    home = home_window(model, plane)
    window, lines = asked_window(view, home), []
    has_margins = len(model.classes) == 2 and model.support
    levels = {-1: -1.0, 0: model.threshold, 1: 1.0} if has_margins else {0: model.threshold}
    if isinstance(decision, LinearDecision):
        terms = plane.linear_terms(decision, window.lowest)
        partitions = {
            level: linear_partition(terms - [0, 0, score], model.scheme, window, scene.checkpoint)
            for level, score in levels.items()
        }
        if len(model.classes) == 2:
            lines = exact_lines(decision, plane, window, home, levels)
    else:
        partitions = _trace(scene, window, levels, view.resolution)
    used = model.used_features
    is_listed = plane.kind == "slice" and model.n_features <= _MOST_LISTED
    return Boundary(
        view=ViewReport(kind=plane.kind, axis_titles=axis_titles(scene), fidelity=scene.fidelity),
        window=window,
        axes=[int(used.indices[axis]) if used else axis for axis in plane.axes],
        at=held_at(model, list(plane.axes), view.at).tolist() if is_listed else None,
        line=next((line for line in lines if not line.level), None),
        reason=None if lines else _why_no_line(scene),
        margin_lines=[line for line in lines if line.level],
        paths=_paths(model, partitions),
        regions=_regions(model, partitions[0]),
    )


def _trace(
    scene: Scene, window: Window, levels: dict[int, float], resolution: int
) -> dict[int, Partition]:
    assert scene.model.support
    landmarks = scene.plane.project(scene.model.support.points)
    grid = sample(scene.surface, window, resolution, landmarks, scene.model.threshold)
    if len(scene.model.classes) > 2:
        return {0: class_partition(grid, scene.surface)}
    return level_partitions(grid, scene.surface, levels)


def _why_no_line(scene: Scene) -> str:
    model = scene.model
    if isinstance(model.decision, KernelDecision):
        return "A kernel's boundary is a curve. Draw the paths."
    if len(model.classes) > 2:
        return "Several classes have several borders. Draw the paths."
    if scene.plane.kind == "slice" and model.decision.weights.any():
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
