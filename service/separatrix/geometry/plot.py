"""A picture of a model, drawn with matplotlib. That loads slowly, so import this on first use."""

import io
import math
import threading
import warnings
from collections import Counter
from itertools import cycle, islice
from typing import NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from separatrix.core.dataset import Label
from separatrix.core.model import Model
from separatrix.core.progress import Checkpoint, unwatched
from separatrix.geometry.boundary import Boundary, scene_boundary
from separatrix.geometry.scene import Scene, scene_of
from separatrix.geometry.view import View
from separatrix.limits import DEFAULT_LIMITS, Limits
from separatrix.native.arrays import Indices, Mask, Matrix

_COLOURS = ["#2b6fdb", "#e8710a", "#12996b", "#b54fc4", "#c9a100", "#d6455d", "#1aa3bd"]
_MORE_COLOURS = ["#7a4b2a", "#7cb518", "#5b3fd1", "#6b7280", "#e85fa8", "#0b5d6b"]
_MARKERS = "os^DvP*Xp<"  # thirteen colours and ten shapes make 130 different marks
_INK, _GREY = "#1c2230", "#596173"
_MOST_RINGS = 500
_MOST_NAMED_REGIONS = 30
_POOR_FIDELITY = 0.9

# matplotlib's settings and fonts are shared by every thread.
_drawing = threading.Lock()

_Legend = list[tuple[Artist, str]]


class _Marks(NamedTuple):
    """The rows that are drawn: the model's sample, and then its ringed support vectors."""

    places: Matrix
    codes: Indices
    misplaced: Mask
    n_ringed: int


def plot(
    model: Model,
    view: View,
    format: str,
    limits: Limits = DEFAULT_LIMITS,
    checkpoint: Checkpoint = unwatched,
) -> bytes:
    scene, picture = scene_of(model, view, checkpoint), io.BytesIO()
    geometry = scene_boundary(scene, view, limits)
    marks = _marks_of(scene, geometry)
    settings = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "separatrix"}
    with _drawing, mpl.rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        checkpoint(0)  # the wait for the lock may have been long
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        _figure(scene, geometry, marks).savefig(picture, format=format, metadata={"Date": None})
    return picture.getvalue()


def _has_few_classes(model: Model) -> bool:
    """With many, regions are named in place, and rings would hide all."""
    return len(model.classes) <= len(_COLOURS)


def _marks_of(scene: Scene, geometry: Boundary) -> _Marks:
    model, places, n_ringed = scene.model, scene.places, 0
    codes = model.sketch.codes if model.sketch else np.empty(0, np.int64)
    misplaced = scene.misplaced_rows
    if (support := model.support) and _has_few_classes(model):
        n_ringed = min(len(support.rows), _MOST_RINGS)
        ringed = np.linspace(0, len(support.rows) - 1, n_ringed).astype(np.int64)
        vectors = scene.plane.project(support.points[ringed])
        wrong = scene.misplaced(vectors, scene.predict(support.points[ringed]))
        places, misplaced = np.vstack([places, vectors]), np.append(misplaced, wrong)
        codes = np.append(codes, support.codes[ringed])
    if not scene.plane.has_height:
        places = places * [1, 0] + [0, geometry.window.y_min / 2 + geometry.window.y_max / 2]
    return _Marks(places, codes, misplaced, n_ringed)


def _figure(scene: Scene, geometry: Boundary, marks: _Marks) -> Figure:
    figure, model = Figure(figsize=(8, 5.6), dpi=120), scene.model
    axes = figure.add_axes((0.11, 0.11, 0.62 if _has_few_classes(model) else 0.85, 0.77))
    _frame(axes, geometry)
    figure.text(0.11, 0.955, _text(model.name or "Decision boundary", 70), weight="bold")
    figure.text(0.11, 0.92, _caption(scene, geometry), color=_GREY, size=9)
    legend = _classes(axes, model, geometry, marks) + _paths(axes, model, geometry)
    if not _has_few_classes(model):
        _name_regions(axes, geometry, marks, model)
        return figure
    legend += _rings(axes, model, marks)
    if marks.misplaced.any():
        crosses = _scatter(marks.places[marks.misplaced], marker="x", color=_INK, ms=5, mew=0.9)
        legend.append((axes.add_artist(crosses), "misplaced by\nthis view"))
    handles, labels = zip(*legend, strict=True)
    size = 10 if max(len(label.split("\n")[0]) for label in labels) <= 16 else 8
    figure.legend(
        handles,
        labels,
        loc="upper left",
        bbox_to_anchor=(0.735, 0.89),
        frameon=False,
        fontsize=size,
    )
    return figure


def _frame(axes: Axes, geometry: Boundary) -> None:
    window, titles = geometry.window, geometry.view.axis_titles
    axes.set(xlim=(window.x_min, window.x_max), ylim=(window.y_min, window.y_max))
    size = 10 if max(map(len, titles)) <= 50 else 8
    axes.set_xlabel(_text(titles[0], 90), size=size)
    if len(titles) == 2:
        axes.set_ylabel(_text(titles[1], 80), size=size)
    else:
        axes.set_yticks([])
    axes.spines[:].set_color("#b9bfcc")
    axes.tick_params(color="#b9bfcc", labelsize=9)


def _caption(scene: Scene, geometry: Boundary) -> str:
    model, view = scene.model, geometry.view
    equation = [geometry.line.equation] if geometry.line and scene.plane.axes else []
    if view.kind == "plane":
        return "".join(equation)
    notes = [*equation, f"A {view.kind} of {model.n_features:,} features"]
    if view.fidelity is not None:
        notes.append(f"Fidelity {math.floor(1000 * view.fidelity) / 10:g}%")
        if view.fidelity < 1 and not _has_few_classes(model):
            notes[-1] += ": hollow rows are misplaced"
        if view.fidelity < _POOR_FIDELITY and view.kind == "slice":
            notes.append("Leave axes out for a truer view")
        elif view.fidelity < _POOR_FIDELITY and len(model.classes) > 2:
            notes.append("Show two classes with classes=a,b")
    return ". ".join(notes) + "."


def _classes(axes: Axes, model: Model, geometry: Boundary, marks: _Marks) -> _Legend:
    """Each class's region and its rows."""
    regions = {region.label: region.polygons for region in geometry.regions}
    styles = islice(zip(cycle(_COLOURS + _MORE_COLOURS), cycle(_MARKERS)), len(model.classes))
    hollow = marks.misplaced & (not _has_few_classes(model))
    legend: _Legend = []
    for code, (label, (colour, marker)) in enumerate(zip(model.classes, styles, strict=True)):
        if rings := [Path(ring, closed=True) for each in regions.get(label, []) for ring in each]:
            outline = Path.make_compound_path(*rings)
            axes.add_artist(PathPatch(outline, facecolor=colour, alpha=0.16, linewidth=0))
        own, style = marks.codes == code, {"marker": marker, "color": colour, "mew": 0.4}
        if (own & hollow).any():
            axes.add_artist(_scatter(marks.places[own & hollow], **style, mfc="none", ms=3.5))
        if (own & ~hollow).any() or _has_few_classes(model):
            filled = _scatter(marks.places[own & ~hollow], **style, mec="white", ms=5)
            legend.append((axes.add_artist(filled), _text(label, 24)))
    return legend


def _name_regions(axes: Axes, geometry: Boundary, marks: _Marks, model: Model) -> None:
    """Write a class's name amid its well-placed rows, the commonest first, where there is room."""
    window, taken = geometry.window, np.empty((0, 3))
    for code, _ in Counter(marks.codes[~marks.misplaced].tolist()).most_common():
        name = _text(model.classes[code], 24)
        place = np.median(marks.places[~marks.misplaced & (marks.codes == code)], axis=0)
        x, y = (place - window.lowest) / window.size
        reach = 0.005 * len(name) + 0.005
        clash = (np.abs(taken[:, 0] - x) < taken[:, 2] + reach) & (np.abs(taken[:, 1] - y) < 0.04)
        if reach < x < 1 - reach and 0 < y < 1 and not clash.any():
            backing = {
                "facecolor": "white",
                "alpha": 0.75,
                "linewidth": 0,
                "boxstyle": "round,pad=0.15",
            }
            style = {"ha": "center", "va": "center", "size": 8, "weight": "bold", "zorder": 4}
            axes.text(place[0], place[1], name, style, color=_INK, bbox=backing)
            taken = np.vstack([taken, [x, y, reach]])
        if len(taken) == _MOST_NAMED_REGIONS:
            return


def _paths(axes: Axes, model: Model, geometry: Boundary) -> _Legend:
    legend: _Legend = []
    for name, levels, width, dashes in [
        ("boundary", [0], 1.7 if _has_few_classes(model) else 0.6, "-"),
        ("margin", [-1, 1], 0.8, "--"),
    ]:
        if paths := [path.points for path in geometry.paths if path.level in levels]:
            lines = LineCollection(paths, color=_INK, linewidth=width, linestyle=dashes, zorder=3)
            legend.append((axes.add_collection(lines, autolim=False), name))
    return legend


def _rings(axes: Axes, model: Model, marks: _Marks) -> _Legend:
    if not model.support:
        return []
    shown, total = marks.n_ringed, len(model.support.rows)
    style = {"mew": 0.4, "ms": 7.5, "alpha": 0.6} if shown > 150 else {"mew": 0.7, "ms": 9.5}
    rings = _scatter(marks.places[-shown:], marker="o", mfc="none", mec=_INK, **style)
    count = f"\n({shown} of {total:,})" if shown < total else ""
    return [(axes.add_artist(rings), f"support vectors{count}")]


def _scatter(places: Matrix, **style: object) -> Line2D:
    marks = Line2D(places[:, 0], places[:, 1], linestyle="none")
    marks.set(**style)
    return marks


def _text(value: Label, longest: int) -> str:
    """On one line, and without the control characters that XML can't hold."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return "".join(letter if letter.isprintable() else " " for letter in text)
