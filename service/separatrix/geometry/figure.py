"""Draw a model's geometry with matplotlib."""

import io
import threading
import warnings
from itertools import cycle, islice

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
from separatrix.core.points import dense
from separatrix.core.support import Support
from separatrix.geometry.boundary import Boundary
from separatrix.native.arrays import Indices, Matrix

_COLOURS = ["#2b6fdb", "#e8710a", "#12996b", "#b54fc4", "#c9a100", "#d6455d", "#1aa3bd"]
_MARKERS = "os^DvP*Xp<"  # seven colours and ten shapes make seventy different marks
_INK = "#1c2230"
_MOST_RINGS = 500
_MOST_IN_LEGEND = 26

# matplotlib's settings and fonts are shared by every thread.
_drawing = threading.Lock()


def render(model: Model, geometry: Boundary, format: str) -> bytes:
    picture = io.BytesIO()
    settings = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "separatrix"}
    with _drawing, mpl.rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        _figure(model, geometry).savefig(picture, format=format, metadata={"Date": None})
    return picture.getvalue()


def _figure(model: Model, geometry: Boundary) -> Figure:
    figure = Figure(figsize=(8, 5.6), dpi=120)
    axes = figure.add_axes((0.11, 0.11, 0.62, 0.77))
    _frame(axes, model, geometry)
    entries = _classes(axes, model, geometry)[:_MOST_IN_LEGEND]
    entries += _paths(axes, geometry) + _support(axes, model, geometry)
    handles, labels = zip(*entries, strict=True)
    figure.legend(
        handles,
        labels,
        loc="upper left",
        bbox_to_anchor=(0.735, 0.89),
        frameon=False,
        fontsize=10 if len(entries) < 18 else 6.5,
    )
    return figure


def _frame(axes: Axes, model: Model, geometry: Boundary) -> None:
    window = geometry.window
    axes.set(xlim=(window.x_min, window.x_max), ylim=(window.y_min, window.y_max))
    names = [_axis_name(model, axis) for axis in geometry.axes]
    axes.set_xlabel(names[0])
    if len(names) == 2:
        axes.set_ylabel(names[1])
    else:
        axes.set_yticks([])
    axes.spines[:].set_color("#b9bfcc")
    axes.tick_params(color="#b9bfcc", labelsize=9)
    notes = [geometry.line.equation] if geometry.line else []
    if model.n_features > 2:
        notes.append(f"a slice of {model.n_features} features, with the points projected")
    axes.figure.text(0.11, 0.955, _text(model.name or "Decision boundary", 70), weight="bold")
    axes.figure.text(0.11, 0.92, "; ".join(notes), color="#596173", size=9)


def _axis_name(model: Model, axis: int) -> str:
    if not model.feature_names:
        return f"feature {axis}"
    name, columns = model.feature_names[axis], model.encoding.columns if model.encoding else ()
    is_date = any(column.name == name and column.kind == "date" for column in columns)
    return _text(name, 60) + ", in days since 1970-01-01" * is_date


def _classes(axes: Axes, model: Model, geometry: Boundary) -> list[tuple[Artist, str]]:
    """Each class's region and its sample of the training points."""
    points, codes = _shown_rows(model)
    regions = {region.label: region.polygons for region in geometry.regions}
    styles = islice(zip(cycle(_COLOURS), cycle(_MARKERS)), len(model.classes))
    entries: list[tuple[Artist, str]] = []
    for code, (label, (colour, marker)) in enumerate(zip(model.classes, styles, strict=True)):
        rings = [Path(ring, closed=True) for polygon in regions.get(label, []) for ring in polygon]
        outline = Path.make_compound_path(*rings)
        axes.add_artist(PathPatch(outline, facecolor=colour, alpha=0.16, linewidth=0))
        style = {"marker": marker, "color": colour, "mec": "white", "mew": 0.4, "ms": 5}
        marks = _marks(points[codes == code], geometry, **style)
        entries.append((axes.add_artist(marks), _text(label, 22)))
    return entries


def _paths(axes: Axes, geometry: Boundary) -> list[tuple[Artist, str]]:
    entries: list[tuple[Artist, str]] = []
    for name, levels, width, dashes in [
        ("boundary", [0], 1.7, "-"),
        ("margin", [-1, 1], 0.8, "--"),
    ]:
        if paths := [path.points for path in geometry.paths if path.level in levels]:
            lines = LineCollection(paths, color=_INK, linewidth=width, linestyle=dashes, zorder=3)
            entries.append((axes.add_collection(lines, autolim=False), name))
    return entries


def _support(axes: Axes, model: Model, geometry: Boundary) -> list[tuple[Artist, str]]:
    if not model.support:
        return []
    shown, total = dense(model.support.points[_ringed(model.support)]), len(model.support.rows)
    crowded = len(shown) > 150
    style = {"mew": 0.4, "ms": 7.5, "alpha": 0.6} if crowded else {"mew": 0.7, "ms": 9.5}
    rings = _marks(shown, geometry, marker="o", mfc="none", mec=_INK, **style)
    count = f"\n({len(shown)} of {total:,})" if len(shown) < total else ""
    return [(axes.add_artist(rings), f"support vectors{count}")]


def _ringed(support: Support) -> Indices:
    total = len(support.rows)
    return np.linspace(0, total - 1, min(total, _MOST_RINGS)).astype(np.int64)


def _shown_rows(model: Model) -> tuple[Matrix, Indices]:
    """The model's sample, and the ringed vectors, which the sample may not hold."""
    points, codes = [np.empty((0, model.n_features))], [np.empty(0, np.int64)]
    if model.sketch:
        points.append(dense(model.sketch.points))
        codes.append(model.sketch.codes)
    if model.support:
        points.append(dense(model.support.points[_ringed(model.support)]))
        codes.append(model.support.codes[_ringed(model.support)])
    return np.concatenate(points), np.concatenate(codes)


def _marks(points: Matrix, geometry: Boundary, **style: object) -> Line2D:
    window = geometry.window
    middle = np.full(len(points), window.y_min / 2 + window.y_max / 2)
    heights = points[:, geometry.axes[1]] if len(geometry.axes) == 2 else middle
    marks = Line2D(points[:, geometry.axes[0]], heights, linestyle="none")
    marks.set(**style)
    return marks


def _text(value: Label, longest: int) -> str:
    """On one line, and without the control characters that XML can't hold."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return "".join(letter if letter.isprintable() else " " for letter in text)
