"""The straight line of a two-class linear model, as numbers and as an equation."""

import math

import numpy as np
from pydantic import BaseModel, Field

from separatrix.core.decision import LinearDecision
from separatrix.geometry.plane import Plane
from separatrix.geometry.window import Window
from separatrix.native.arrays import Vector

_ROUND_OFF = 1e-10


class Line(BaseModel):
    """ax + by + c = 0, on the boundary (`level` 0) or on a margin (-1 and 1)."""

    level: int
    a: float
    b: float
    c: float
    slope: float | None = Field(description="Null for a vertical line.")
    y_intercept: float | None = Field(description="Null for a vertical line.")
    x_intercept: float | None = Field(description="Null for a horizontal line.")
    equation: str = Field(description="Rounded for reading.", examples=["y = -x + 6"])


def exact_lines(
    decision: LinearDecision, plane: Plane, window: Window, home: Window, levels: dict[int, float]
) -> list[Line]:
    """A line for each level's score, or none at all where the score is constant over the plane."""
    centre = window.lowest + window.size / 2
    terms = plane.linear_terms(decision, centre)[0]
    dropped = _is_round_off(terms[:2], terms[2], window, home)
    if dropped.all():
        return []
    a, b = np.where(dropped, 0.0, terms[:2]).tolist()
    # A dropped term keeps its value at the centre, which counts on a column far from zero.
    c = float(plane.linear_terms(decision, centre * dropped)[0, 2])
    return [_line(level, a, b, c - score, home) for level, score in levels.items()]


def _is_round_off(weights: Vector, score: float, window: Window, home: Window) -> np.ndarray:
    """Which of the two weights to take as zero.

    A small weight may sit on a huge column, and a small effect may come from a tiny column or a
    narrow window. So a weight must be negligible beside the other in itself, across the window
    and across the data. Both go when together they can't move the score.
    """
    effects = np.abs(weights) * np.array([[1.0, 1.0], window.size, home.size])
    if effects.max() <= abs(score) * 1e-14:
        return np.array([True, True])
    return np.asarray((effects <= _ROUND_OFF * effects[:, ::-1]).all(axis=0))


def _line(level: int, a: float, b: float, c: float, home: Window) -> Line:
    slope, y_intercept, x_intercept = _ratio(-a, b), _ratio(-c, b), _ratio(-c, a)
    # Far from zero, as timestamps are, a line needs more digits to be placed as well.
    digits = min(6 + int(math.log10(max(1, *np.abs(home.lowest) / home.size))), 17)
    if slope is not None and y_intercept is not None:
        equation = f"y = {_sum(slope, _visible(y_intercept, home.size[1]), digits)}"
    elif x_intercept is not None and not b:
        equation = f"x = {_visible(x_intercept, home.size[0]):.{digits}g}"
    else:
        equation = f"{a:g}x + {b:g}y + {c:g} = 0".replace("+ -", "- ")
    return Line(
        level=level,
        a=a + 0.0,
        b=b + 0.0,
        c=c + 0.0,
        slope=slope,
        y_intercept=y_intercept,
        x_intercept=x_intercept,
        equation=equation,
    )


def _ratio(numerator: float, denominator: float) -> float | None:
    ratio = numerator / denominator if denominator else math.inf
    return ratio + 0.0 if math.isfinite(ratio) else None  # adding zero turns -0.0 into 0.0


def _visible(intercept: float, size: float) -> float:
    return intercept if abs(intercept) > size * 1e-9 else 0.0


def _sum(slope: float, intercept: float, digits: int) -> str:
    if not slope:
        return f"{intercept:.{digits}g}"
    factor = f"{slope:.{digits}g}"
    term = {"1": "", "-1": "-"}.get(factor, factor) + "x"
    if not intercept:
        return term
    return f"{term} {'+' if intercept > 0 else '-'} {abs(intercept):.{digits}g}"
