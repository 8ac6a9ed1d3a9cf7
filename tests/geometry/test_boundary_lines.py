"""The exact line, and the window that it is shown in."""

import numpy as np
import pytest

from separatrix.core.decision import LinearDecision
from separatrix.core.model import Model, Sketch
from separatrix.errors import InvalidSetting, LimitExceeded
from separatrix.geometry.boundary import View, boundary
from tests.samples import clouds, fitted, labelled

HALVES = [0, 0, 1, 1]


def by_weights(weights, bias, lowest=None, highest=None):
    decision = LinearDecision(np.zeros(len(weights)), np.array([weights], float), np.array([bias]))
    if lowest is None:
        return Model((0, 1), decision)
    ends = np.array([lowest, highest], float)
    return Model((0, 1), decision, sketch=Sketch(*ends, ends.mean(axis=0), ends, np.arange(2)))


def widest(points, **view):
    return boundary(fitted(labelled(points, HALVES), hard_margin=True), View(**view))


def test_the_documented_example():
    drawn = widest([[1, 1], [2, 2], [4, 4], [5, 5]])
    assert drawn.window.model_dump() == pytest.approx(
        {"x_min": 0.6, "x_max": 5.4, "y_min": 0.6, "y_max": 5.4}
    )
    line = drawn.line
    assert [line.a, line.b, line.c] == pytest.approx([0.5, 0.5, -3])
    assert [line.slope, line.y_intercept, line.x_intercept] == pytest.approx([-1, 6, 6])
    assert line.equation == "y = -x + 6"
    assert [margin.equation for margin in drawn.margin_lines] == ["y = -x + 4", "y = -x + 8"]
    assert [path.level for path in drawn.paths] == [-1, 0, 1]
    np.testing.assert_allclose(drawn.paths[1].points, [[0.6, 5.4], [5.4, 0.6]])
    triangle = [[0.6, 0.6], [5.4, 0.6], [0.6, 5.4], [0.6, 0.6]]
    np.testing.assert_allclose(drawn.regions[0].polygons, [[triangle]])


@pytest.mark.parametrize(
    ("points", "equation", "slope", "y_intercept", "x_intercept"),
    [
        ([[1, 0], [1, 3], [5, 0], [5, 3]], "x = 3", None, None, 3),
        ([[0, 1], [3, 1], [0, 5], [3, 5]], "y = 3", 0, 3, None),
        ([[-1, -2], [-3, -3], [1, 2], [4, 3]], "y = -0.5x", -0.5, 0, 0),
        ([[0], [1], [4], [6]], "x = 2.5", None, None, 2.5),
        ([[0, 7], [1, 7], [4, 7], [6, 7]], "x = 2.5", None, None, 2.5),
        ([[1.7e9 + t, 0] for t in (0, 10, 30, 40)], "x = 1700000020", None, None, 1.7e9 + 20),
    ],
)
def test_lines_of_every_direction(points, equation, slope, y_intercept, x_intercept):
    drawn = widest(points)
    line = drawn.line
    assert line.equation == equation
    assert [line.slope, line.y_intercept, line.x_intercept] == pytest.approx(
        [slope, y_intercept, x_intercept], abs=1e-5
    )
    assert len(drawn.regions) == 2


@pytest.mark.parametrize(
    ("weights", "bias"), [([0.2, -0.1], -0.29), ([0.1, 0], -1.7e8), ([1e-20, 3e-20], 1), ([4], -2)]
)
def test_bare_weights_get_a_window_that_shows_their_line(weights, bias):
    drawn = boundary(by_weights(weights, float(bias)), View())
    assert [path.level for path in drawn.paths] == [0]
    assert (drawn.line.a, drawn.line.c, drawn.margin_lines) == (weights[0], bias, [])
    assert len(drawn.regions) == 2


def test_bare_weights_give_their_equation():
    assert boundary(by_weights([0.2, -0.1], -0.29), View()).line.equation == "y = 2x - 2.9"


def test_round_off_leaves_a_line_vertical():
    line = boundary(by_weights([0.5, 3e-13], -1.5), View()).line
    assert (line.b, line.slope, line.equation) == (0, None, "x = 3")


def test_a_dropped_term_far_from_zero_does_not_move_the_line():
    model = by_weights([1, 1e-12], -4.0, [0, 1e12], [5, 1e12 + 5])
    assert boundary(model, View()).line.x_intercept == pytest.approx(3)


@pytest.mark.parametrize(
    ("weights", "highest", "view"),
    [
        ([1, 1e-14], [1, 1e14], {}),
        ([1, 1e-14], [1, 1e14], {"y_min": 0, "y_max": 1}),
        ([1, 1e-14], [1, 1], {"y_min": 0, "y_max": 1e14}),
        ([1, 1e-3], [1, 1e-12], {}),
        ([1e14, 1], [1e-14, 1], {}),
    ],
)
def test_a_real_weight_on_a_tiny_or_huge_column_is_kept(weights, highest, view):
    line = boundary(by_weights(weights, -0.5, [0, 0], highest), View(**view)).line
    assert [line.a, line.b] == weights


@pytest.mark.parametrize(
    ("model", "label"),
    [
        (lambda: fitted(labelled([[0, 0], [2, 2], [0, 2], [2, 0]], HALVES)), 0),
        (lambda: by_weights([0, 0], 0.0), 0),
        (lambda: by_weights([0, 0], 2.0), 1),
        (lambda: by_weights([1e-17, -2e-17], 1.0, [0, 0], [5, 5]), 1),
    ],
)
def test_zero_weights_have_no_line_and_one_region(model, label):
    drawn = boundary(model(), View())
    assert (drawn.line, drawn.margin_lines, drawn.paths) == (None, [], [])
    assert "zero" in drawn.reason
    assert [region.label for region in drawn.regions] == [label]


def test_curves_and_several_classes_say_why_they_have_no_line():
    assert "curve" in boundary(fitted(clouds(), kernel="rbf"), View()).reason
    assert "Several classes" in boundary(fitted(clouds(classes="abc")), View()).reason


def test_a_perceptron_has_no_margins():
    drawn = boundary(fitted(clouds(), algorithm="perceptron"), View())
    assert (drawn.margin_lines, [path.level for path in drawn.paths]) == ([], [0])


@pytest.mark.parametrize("at", ["2", "99,2,99"])
def test_a_slice_holds_the_other_features(at):
    drawn = boundary(by_weights([1, 10, 3], -5.0), View(axes="2,0", at=at))
    assert [drawn.line.a, drawn.line.b, drawn.line.c] == [3, 1, 15]
    assert (drawn.axes, drawn.at[1]) == ([2, 0], 2)


def test_axes_may_be_named():
    model = Model((0, 1), by_weights([1, 2, 3], 0.0).decision, feature_names=("a", "b", "c"))
    assert boundary(model, View(axes="c, b")).axes == [2, 1]


def test_one_end_past_the_data_takes_the_window_along():
    window = widest([[1, 1], [2, 2], [4, 4], [5, 5]], x_min=10, y_max=3).window
    assert [window.x_max, window.y_min] == pytest.approx([14.8, 0.6])


@pytest.mark.parametrize(
    ("view", "named"),
    [
        ({"x_min": 2, "x_max": 2}, "x_min"),
        ({"y_min": 3, "y_max": 2}, "y_min"),
        ({"x_min": -1e308, "x_max": 1e308}, "within"),
        ({"x_min": 0, "x_max": 1e300, "axes": "0,1"}, "overflow"),
        *[({"axes": axes}, "axes") for axes in ["0", "1,1", "0,3", "-1,0", "0,1,2", "x,y", ""]],
        *[({"at": at}, "at must") for at in ["1,2", "nan", "one"]],
    ],
)
def test_a_bad_view_is_refused_by_name(view, named):
    with pytest.raises(InvalidSetting, match=named):
        boundary(by_weights([1e10, 2, 3], 0.0), View(**view))


def test_the_resolution_is_limited():
    with pytest.raises(LimitExceeded, match="resolution"):
        boundary(by_weights([1, 2], 0.0), View(resolution=10**9))
