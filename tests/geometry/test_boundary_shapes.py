"""Paths and regions agree with predict. matplotlib's point-in-polygon test is the judge."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.path import Path

from separatrix.core.calibration import Calibration
from separatrix.core.decision import LinearDecision
from separatrix.core.model import Model
from separatrix.errors import InvalidSetting
from separatrix.geometry.boundary import View, boundary
from tests.samples import clouds, fitted, labelled

KERNELS = [{"kernel": "rbf", "gamma": 1.0}, {"kernel": "rbf"}, {"kernel": "poly", "coef0": 1.0}]


def in_unit_square(drawn, points):
    return (np.array(points) - drawn.window.lowest) / drawn.window.size


def predict(model, drawn, shares):
    points = np.tile(drawn.at or [0.0] * model.n_features, (len(shares), 1))
    points[:, drawn.axes] = (drawn.window.lowest + shares * drawn.window.size)[:, : len(drawn.axes)]
    return model.predict(points)


def cover(model, drawn, shares):
    """(classes, points): how many of the class's polygons hold each point."""
    counts = np.zeros((len(model.classes), len(shares)), int)
    for region in drawn.regions:
        for polygon in region.polygons:
            outer, *holes = (
                Path(in_unit_square(drawn, r)).contains_points(shares) for r in polygon
            )
            counts[model.classes.index(region.label)] += outer & ~np.any(holes, axis=0)
    return counts


def area(ring):
    x, y = (ring - ring[0]).T
    return (x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def assert_regions_tile_the_window(drawn):
    total = 0
    for polygon in (polygon for region in drawn.regions for polygon in region.polygons):
        outer, *holes = rings = [in_unit_square(drawn, ring) for ring in polygon]
        for ring in rings:
            assert len(ring) >= 4
            assert (ring[0] == ring[-1]).all()
            assert ((ring >= 0) & (ring <= 1)).all()
        assert area(outer) > -1e-12
        assert all(area(hole) < 1e-12 for hole in holes)
        total += sum(map(area, rings))
    assert total == pytest.approx(1, abs=1e-7)


def assert_agrees(model, view=None, mismatch=0.0):
    view = view or View()
    if model.n_features > 2 and not view.axes:  # `predict` here follows a slice
        view = view.model_copy(update={"axes": "0,1"})
    drawn = boundary(model, view)
    assert_regions_tile_the_window(drawn)
    shares = np.random.default_rng(1).random((4000, 2))
    counts = cover(model, drawn, shares)
    assert (counts.sum(axis=0) == 1).all()
    assert np.mean(counts.argmax(axis=0) != predict(model, drawn, shares).codes) <= mismatch
    return drawn


def assert_paths_lie_on_their_levels(model, drawn, tolerance=1e-7):
    assert drawn.paths
    for path in drawn.paths:
        scores = predict(model, drawn, in_unit_square(drawn, path.points)).scores
        np.testing.assert_allclose(scores, path.level, atol=tolerance)


@pytest.mark.parametrize("multiclass", ["one_vs_one", "one_vs_rest"])
@pytest.mark.parametrize("algorithm", ["svm", "perceptron"])
@pytest.mark.parametrize("features", [1, 2, 5])
@pytest.mark.parametrize("n_classes", [2, 3, 5, 12])
def test_linear_regions_are_exact(multiclass, algorithm, features, n_classes):
    dataset = clouds(classes=range(n_classes), features=features)
    model = fitted(dataset, algorithm=algorithm, multiclass=multiclass)
    assert_agrees(model)


@pytest.mark.parametrize("seed", range(60))
def test_tangled_and_coincident_lines_are_exact(seed):
    """Small whole weights make lines meet, coincide and vanish, and votes tie nearly everywhere."""
    random = np.random.default_rng(seed)
    n_classes = random.integers(3, 9)
    size = (n_classes * (n_classes - 1) // 2, 3)
    terms = random.integers(-2, 3, size).astype(float) if seed % 2 else random.normal(size=size)
    decision = LinearDecision(np.zeros(2), terms[:, :2].copy(), terms[:, 2].copy())
    view = View(x_min=-3, x_max=3, y_min=-3, y_max=3)
    assert_agrees(Model(tuple(range(n_classes)), decision), view)
    each = LinearDecision(
        np.zeros(2), decision.weights[:n_classes], decision.intercepts[:n_classes]
    )
    assert_agrees(Model(tuple(range(n_classes)), each, multiclass="one_vs_rest"), view)


def test_a_linear_region_can_have_a_hole():
    """Class 0 beats all three others only within a triangle, and class 1 wins all around it."""
    weights = np.array([[0, 0], [0, -1], [1, 1], [-1, 1]] + [[0, 0]] * 6, float)
    intercepts = np.array([-1, -1, -1, -1, -99, -99, -99, -1, -1, -1], float)
    model = Model(tuple(range(5)), LinearDecision(np.zeros(2), weights, intercepts))
    drawn = assert_agrees(model, View(x_min=-5, x_max=5, y_min=-5, y_max=5))
    assert [[len(ring) for ring in region.polygons[0]] for region in drawn.regions] == [[4], [5, 4]]


@pytest.mark.parametrize("settings", [{}, *KERNELS])
@pytest.mark.parametrize(("features", "axes"), [(1, None), (2, "1,0"), (3, "2,0"), (9, "7,2")])
def test_two_classes_agree_with_predict(settings, features, axes):
    model = fitted(clouds(features=features, apart=0.4), **settings)
    drawn = assert_agrees(model, View(axes=axes), mismatch=0.001)
    assert_paths_lie_on_their_levels(model, drawn)


@pytest.mark.parametrize("settings", [{}, *KERNELS])
@pytest.mark.parametrize("classes", ["abc", "abcdefg"])
def test_several_classes_agree_with_predict(settings, classes):
    model = fitted(clouds(classes=classes, features=2), **settings)
    drawn = assert_agrees(model, mismatch=0.004)
    turns = np.linspace(0, 2 * np.pi, 90)
    around = 1e-7 * np.column_stack([np.cos(turns), np.sin(turns)])
    as_named = []
    for path in drawn.paths:
        for share in in_unit_square(drawn, path.points):
            nearby = {classes[code] for code in predict(model, drawn, share + around).codes}
            assert len(nearby) > 1
            as_named.append(nearby >= set(path.classes))
    assert np.mean(as_named) > 0.9


@pytest.mark.parametrize("seed", [2, 3, 5])
def test_borders_are_found_where_the_scores_have_all_but_vanished(seed):
    data = clouds(30, "abc", features=6, apart=0, seed=seed)
    assert_agrees(fitted(data, kernel="rbf", gamma=50.0), mismatch=0.01)


def test_borders_meet_truly_where_the_kernel_is_narrower_than_a_cell():
    model = fitted(clouds(classes="abcde", features=2, apart=0), kernel="rbf", gamma=20.0)
    drawn = boundary(model, View(resolution=15))
    turns = np.linspace(0, 2 * np.pi, 90)
    around = 1e-6 * np.column_stack([np.cos(turns), np.sin(turns)])
    for path in drawn.paths:
        for end in in_unit_square(drawn, path.points[[0, -1]]):
            assert len(set(predict(model, drawn, end + around).codes)) > 1


@pytest.mark.parametrize("resolution", [2, 3, 7, 20])
@pytest.mark.parametrize("n_classes", [2, 6])
def test_a_coarse_grid_still_leaves_no_gaps(resolution, n_classes):
    model = fitted(clouds(classes=range(n_classes), features=2, apart=0), kernel="rbf", gamma=9.0)
    assert_agrees(model, View(resolution=resolution), mismatch=1)


@pytest.mark.parametrize("classes", ["ab", "abc"])
def test_islands_smaller_than_a_cell_are_drawn(classes):
    dataset = clouds(61, classes, features=2)
    model = fitted(dataset, kernel="rbf", gamma=1e5, C=10.0)
    drawn = assert_agrees(model, mismatch=0.002)
    covered = cover(model, drawn, in_unit_square(drawn, dataset.points))
    np.testing.assert_array_equal(covered.argmax(axis=0), dataset.codes)


def test_islands_above_a_moved_threshold_are_drawn():
    dataset = clouds(62, "ab", features=2)
    dataset.codes[:] = np.arange(62) % 4 > 0  # puts the bias between 0 and the threshold
    calibration = Calibration(np.ones(2), np.zeros(2), np.ones(2), knee=1.0, threshold=0.9)
    model = replace(fitted(dataset, kernel="rbf", gamma=1e5, C=10.0), calibration=calibration)
    drawn = boundary(model, View())
    covered = cover(model, drawn, in_unit_square(drawn, dataset.points))
    np.testing.assert_array_equal(covered.argmax(axis=0), dataset.codes)


@pytest.mark.parametrize("classes", ["ab", "abcd"])
def test_a_slice_of_a_model_with_thousands_of_vectors(classes):
    model = fitted(clouds(3000, classes, features=6, apart=0.2), kernel="rbf")
    assert len(model.support.rows) > 2000
    assert_agrees(model, View(axes="4,1", at="0.5,-0.5,0,1"), mismatch=0.005)


def test_a_ring_has_a_hole():
    turns = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    circle = np.column_stack([np.cos(turns), np.sin(turns)])
    model = fitted(labelled([*circle, *3 * circle], ["in"] * 20 + ["out"] * 20), kernel="rbf")
    drawn = assert_agrees(model, mismatch=0.001)
    assert [len(region.polygons[0]) for region in drawn.regions] == [1, 2]
    [border] = [path.points for path in drawn.paths if not path.level]
    assert (border[0] == border[-1]).all()


@pytest.mark.parametrize("settings", [{"scaling": "standard"}, {"kernel": "rbf"}])
@pytest.mark.parametrize(
    ("scale", "offset"), [([60, 1], [1.7e9, 0]), ([1e-9, 1e12], [0, 0]), ([1, 0], [0, 1.7e12])]
)
def test_columns_of_any_size_and_place(settings, scale, offset):
    dataset = clouds(features=2)
    model = fitted(replace(dataset, points=dataset.points * scale + offset), **settings)
    drawn = assert_agrees(model, mismatch=0.001)
    assert_paths_lie_on_their_levels(model, drawn, tolerance=1e-6 + np.spacing(offset[1]))


@pytest.mark.parametrize("settings", [{}, {"kernel": "rbf"}])
@pytest.mark.parametrize("classes", ["ab", "abc"])
def test_a_window_within_one_class(settings, classes):
    model = fitted(clouds(classes=classes), **settings)
    drawn = assert_agrees(model, View(x_min=50, x_max=50.001, y_min=0, y_max=0.001))
    assert (len(drawn.regions), drawn.paths) == (1, [])


def test_a_kernel_without_its_sketch_is_framed_by_its_support_vectors():
    assert_agrees(replace(fitted(clouds(), kernel="rbf"), sketch=None), mismatch=0.001)


def test_a_window_that_overflows_a_polynomial_is_refused():
    with pytest.raises(InvalidSetting, match="overflow"):
        boundary(fitted(clouds(), kernel="poly"), View(x_max=1e200))
