import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

from separatrix.geometry.boundary import View, boundary
from separatrix.geometry.plot import plot
from tests.samples import clouds, fitted, labelled


def texts(picture):
    return [node.text for node in ElementTree.fromstring(picture).iterfind(".//{*}text")]


def test_an_svg_names_what_it_shows():
    model = fitted(labelled([[1, 1], [2, 2], [4, 4], [5, 5]], ["no", "no", "yes", "yes"]), C=9.0)
    shown = texts(plot(replace(model, feature_names=("width", "height")), View(), "svg"))
    legend = {"no", "yes", "boundary", "margin", "support vectors"}
    assert set(shown) >= {"width", "height", "y = -x + 6", *legend}


def test_a_png_tints_each_side_by_its_class():
    model = fitted(labelled([[0, 0], [0, 1], [4, 0], [4, 1]], [0, 0, 1, 1]))
    pixels = imread(io.BytesIO(plot(model, View(), "png")))
    height, width, _ = pixels.shape
    left, right = pixels[height // 2, width // 4], pixels[height // 2, width * 6 // 10]
    assert left[2] > left[0]
    assert right[0] > right[2]


@pytest.mark.parametrize("format", ["svg", "png"])
def test_labels_stay_text(format):
    labels = ["$\\broken{$", "<b>&</b>", "_hidden", "猫", "bell\a"]
    model = fitted(clouds(classes=labels), name="$5 or $6", kernel="rbf")
    picture = plot(model, View(), format)
    if format == "svg":
        assert set(texts(picture)) >= {*labels[:4], "$5 or $6"}
    else:
        assert picture.startswith(b"\x89PNG")


@pytest.mark.parametrize("features", [1, 2, 6])
def test_a_model_without_its_data_can_be_drawn(features):
    bare = replace(fitted(clouds(features=features)), sketch=None, support=None, spec=None)
    shown = texts(plot(bare, View(), "svg"))
    assert "boundary" in shown
    assert "support vectors" not in shown


def test_a_picture_tells_its_fidelity_and_marks_what_it_misplaces():
    model = fitted(clouds(classes="abc", features=5))
    fidelity = boundary(model, View(axes="0,1")).view.fidelity
    shown = texts(plot(model, View(axes="0,1"), "svg"))
    assert any(f"slice of 5 features. Fidelity {int(100 * fidelity)}" in text for text in shown)
    assert "misplaced by" in shown
    assert "misplaced by" not in texts(plot(model, View(classes="a,c"), "svg"))


def test_many_classes_are_named_in_their_regions():
    names = [f"kind {code:02}" for code in range(12)]
    model = fitted(clouds(240, names, features=2, apart=9))
    assert len(set(names) & set(texts(plot(model, View(), "svg")))) >= 9


def test_timestamps_are_drawn_in_their_own_range():
    dataset = clouds(features=2)
    model = fitted(replace(dataset, points=dataset.points + np.array([1.7e9, 0])))
    assert "+1.7e9" in texts(plot(model, View(), "svg"))


def test_the_size_of_a_picture_is_bounded():
    picture = plot(fitted(clouds(50_000, apart=0.3)), View(), "svg")
    assert len(picture) < 600_000
    assert any(text.startswith("(500 of") for text in texts(picture))


def test_threads_draw_the_same_picture():
    model = fitted(clouds())
    with ThreadPoolExecutor(3) as threads:
        assert len(set(threads.map(lambda _: plot(model, View(), "svg"), range(3)))) == 1
