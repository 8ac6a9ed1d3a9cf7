"""A view of many features tells the truth, and says how much of it."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import datasets

from separatrix.core.calibration import Calibration
from separatrix.core.dataset import Dataset
from separatrix.core.decision import LinearDecision
from separatrix.core.model import Model
from separatrix.core.points import sparse
from separatrix.errors import InvalidSetting
from separatrix.geometry.boundary import View, boundary
from separatrix.geometry.scene import scene_of
from tests.geometry.test_boundary_shapes import (
    assert_regions_tile_the_window,
    cover,
    in_unit_square,
)
from tests.samples import clouds, fitted


def drawn_classes(model, drawn, places):
    return cover(model, drawn, in_unit_square(drawn, places)).argmax(axis=0)


def measured_fidelity(model, view):
    """From the polygons and from predict, as a client would work it out."""
    drawn, scene = boundary(model, view), scene_of(model, view)
    assert_regions_tile_the_window(drawn)
    predicted = scene.model.predict(scene.model.widen(scene.model.sketch.points)).codes
    fidelity = np.mean(drawn_classes(scene.model, drawn, scene.places) == predicted)
    assert drawn.view.fidelity == pytest.approx(fidelity, abs=0.01)
    return fidelity


@pytest.mark.parametrize("settings", [{}, {"scaling": "standard"}, {"kernel": "rbf"}], ids=str)
@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer"])
def test_known_tables_are_shown_faithfully(name, settings):
    points, codes = getattr(datasets, f"load_{name}")(return_X_y=True)
    model = fitted(Dataset(points.copy(), tuple(range(codes.max() + 1)), codes), **settings)
    assert measured_fidelity(model, View()) >= 0.97
    assert measured_fidelity(model, View(axes="0,1")) < 0.95


@pytest.mark.parametrize("seed", range(12))
def test_a_two_class_linear_model_is_shown_exactly(seed):
    random = np.random.default_rng(seed)
    dataset = clouds(random.choice([4, 30, 300]), features=random.choice([3, 8, 60]), seed=seed)
    features = dataset.points.shape[1]
    sizes = 10.0 ** random.integers(-3, 4, features) * (np.arange(features) != 1)
    points = dataset.points * sizes + random.choice([0, 2000], features)
    model = fitted(replace(dataset, points=points), scaling="standard")
    drawn, scene = boundary(model, View()), scene_of(model, View())
    places = scene.plane.project(points)
    np.testing.assert_allclose(places[:, 0], model.predict(points).scores, atol=1e-6)
    lines = sorted([drawn.line, *drawn.margin_lines], key=lambda line: line.level)
    np.testing.assert_allclose(
        [(k.a, k.b, k.c) for k in lines], [(1, 0, 1), (1, 0, 0), (1, 0, -1)], atol=1e-6
    )
    assert drawn.view.fidelity == 1
    assert places[:, 1].std() == pytest.approx(1)


@pytest.mark.parametrize(
    "settings", [{}, {"kernel": "rbf"}, {"kernel": "poly", "coef0": 1}], ids=str
)
@pytest.mark.parametrize("classes", ["ab", "abcde", "abcdefghijklmno"])
def test_a_projections_regions_are_the_models_verdict_on_its_plane(classes, settings):
    model = fitted(clouds(300, classes, features=6), **settings)
    drawn, plane = boundary(model, View()), scene_of(model, View()).plane
    shares = np.random.default_rng(0).random((2000, 2))
    places = drawn.window.lowest + shares * drawn.window.size
    points = plane.origin + places @ plane.directions
    np.testing.assert_allclose(plane.project(points), places, atol=1e-8)
    assert np.mean(drawn_classes(model, drawn, places) != model.predict(points).codes) < 0.01


@pytest.mark.parametrize(
    "settings", [{}, {"multiclass": "one_vs_rest"}, {"kernel": "rbf"}], ids=str
)
def test_a_pair_of_classes_is_shown_alone(settings):
    dataset = clouds(200, ["a", "b,c", "d", "e"], features=5)
    model = fitted(dataset, **settings)
    for text in ("d,b,c", '["b,c", "d"]'):
        view = View(classes=text)
        assert [region.label for region in boundary(model, view).regions] == ["b,c", "d"]
        assert measured_fidelity(model, view) >= 0.97
    scene = scene_of(model, view)
    assert len(scene.places) == 100
    assert np.mean(scene.predicted == scene.model.sketch.codes) > 0.9


@pytest.mark.parametrize("text", ["1", "1,1", "1,7", "0,1,2", "a,b", "[" * 5000, ""])
def test_classes_must_name_two_of_the_models(text):
    with pytest.raises(InvalidSetting, match="The model's are 0, 1, 2"):
        boundary(fitted(clouds(classes=range(3))), View(classes=text))


@pytest.mark.parametrize("settings", [{}, {"kernel": "rbf", "gamma": 0.05}], ids=str)
@pytest.mark.parametrize("spacing", [1, 5000])
def test_sparse_points_are_shown(settings, spacing):
    dataset = clouds(200, "abc", features=40)
    points = sparse(dataset.points * (np.abs(dataset.points) > 2))
    points = replace(points, columns=points.columns * np.uint32(spacing), width=40 * spacing)
    model = fitted(replace(dataset, points=points), **settings)
    assert measured_fidelity(model, View()) >= 0.95
    measured_fidelity(model, View(axes=f"{spacing},{3 * spacing}"))


@pytest.mark.parametrize("settings", [{"kernel": "rbf"}, {"kernel": "poly", "degree": 2}], ids=str)
@pytest.mark.parametrize("shape", [lambda x, y: x * y > 0, lambda x, y: x**2 + y**2 > 1.4])
def test_a_shape_that_no_line_follows_is_found_among_other_features(shape, settings):
    random = np.random.default_rng(0)
    points = random.normal(size=(600, 6))
    codes = shape(points[:, 2], points[:, 4]).astype(np.int64)
    turned = points @ np.linalg.qr(random.normal(size=(6, 6)))[0]
    assert measured_fidelity(fitted(Dataset(turned, (0, 1), codes), **settings), View()) > 0.9


@pytest.mark.parametrize("settings", [{}, {"kernel": "rbf"}], ids=str)
def test_the_boundary_follows_a_moved_threshold(settings):
    calibration = Calibration(np.ones(2), np.zeros(2), np.ones(2), knee=1.0, threshold=-0.6)
    model = replace(fitted(clouds(apart=0.5), **settings), calibration=calibration)
    drawn, plane = boundary(model, View()), scene_of(model, View()).plane
    for path in drawn.paths:
        scores = model.predict(plane.origin + path.points @ plane.directions).scores
        np.testing.assert_allclose(scores, path.level or -0.6, atol=1e-6)
    assert measured_fidelity(model, View()) > 0.85


def test_axes_are_titled_by_the_features_that_weigh_most():
    points = np.random.default_rng(0).normal(size=(400, 4)) * [1, 1000, 1, 0.001]
    codes = (points[:, 3] * 2000 - points[:, 0] > 0).astype(np.int64)
    dataset = Dataset(points, (0, 1), codes, feature_names=("age", "pay", "size", "dose"))
    titles = boundary(fitted(dataset, scaling="standard"), View()).view.axis_titles
    assert titles[0] == "score: + dose  − age"


@pytest.mark.parametrize("weights", [[[1, 2, 3]], [[0, 0, 0]], [[1, 0, 0], [0, 1, 0], [0, 0, 1]]])
def test_bare_weights_have_regions_and_no_fidelity(weights):
    decision = LinearDecision(np.zeros(3), np.array(weights, float), np.ones(len(weights)))
    model = Model(tuple(range(max(len(weights), 2))), decision, multiclass="one_vs_rest")
    drawn = boundary(model, View())
    assert_regions_tile_the_window(drawn)
    assert len(drawn.regions) == (len(model.classes) if np.any(weights) else 1)
    assert (drawn.view.kind, drawn.view.fidelity) == ("projection", None)


@pytest.mark.parametrize("settings", [{}, {"kernel": "rbf"}], ids=str)
@pytest.mark.parametrize("classes", ["ab", "abc"])
@pytest.mark.parametrize("along", [[1, 2, 3], [0, 0, 0]])
def test_points_on_one_line_or_in_one_place(along, classes, settings):
    dataset = clouds(30, classes, features=1)
    model = fitted(replace(dataset, points=dataset.points * along + 5), **settings)
    assert measured_fidelity(model, View()) == 1


def test_a_long_boundary_can_be_stopped():
    def stop(_share):
        raise TimeoutError

    for settings in ({}, {"kernel": "rbf"}):
        with pytest.raises(TimeoutError):
            boundary(fitted(clouds(classes="abc", features=2), **settings), View(), checkpoint=stop)
