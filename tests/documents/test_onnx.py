import json
import subprocess
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import onnx
import onnxruntime
import pytest

from separatrix.core.calibration import PairSigmoids
from separatrix.documents.document import BareWeights
from separatrix.documents.onnx import to_onnx
from separatrix.errors import NotExportable
from separatrix.limits import DEFAULT_LIMITS
from separatrix.readers.reading import Body, read_training
from separatrix.training.fit import fit
from tests.samples import clouds, fitted, labelled

MODELS = {
    "linear": {},
    "perceptron": {"algorithm": "perceptron", "max_epochs": 20, "scaling": "standard"},
    "rbf": {"kernel": "rbf"},
    "narrow rbf": {"kernel": "rbf", "gamma": 300.1},
    "poly": {"kernel": "poly", "coef0": 0.3, "scaling": "range"},
    "poly without coef0": {"kernel": "poly", "degree": 2, "scaling": "standard"},
}


def run(model, points):
    content = to_onnx(model)
    onnx.checker.check_model(content, full_check=True)
    return onnxruntime.InferenceSession(content).run(None, {"points": points})


def assert_same(model, points):
    expected = model.predict(points)
    labels, scores, *probabilities = run(model, points)
    assert labels.tolist() == [model.classes[code] for code in expected.codes]
    np.testing.assert_allclose(scores, expected.scores, rtol=1e-10, atol=1e-10, strict=True)
    assert len(probabilities) == (expected.probabilities is not None)
    for found in probabilities:
        np.testing.assert_allclose(found, expected.probabilities, atol=1e-10, strict=True)


@pytest.mark.parametrize("settings", MODELS.values(), ids=MODELS)
@pytest.mark.parametrize(("count", "features"), [(2, 1), (2, 3), (3, 1), (5, 3)])
def test_onnxruntime_gives_our_predictions(settings, count, features):
    model = fitted(clouds(100, range(count), features), **settings, probability=True)
    assert_same(model, clouds(3001, range(count), features, seed=1).points)


@pytest.mark.parametrize("multiclass", ["one_vs_one", "one_vs_rest"])
def test_probabilities_under_class_weights_and_far_from_the_data(multiclass):
    settings = {"multiclass": multiclass, "class_weight": {"a": 5}, "probability": True}
    points = clouds(200, seed=1).points * np.geomspace(1, 1e3, 200)[:, None]
    assert_same(fitted(clouds(classes="abcd"), **settings), points)


def test_a_moved_threshold_moves_the_labels():
    model, points = fitted(clouds(), probability=True), clouds(500, seed=1).points
    moved = replace(model, calibration=replace(model.calibration, threshold=1.5))
    assert (moved.predict(points).codes != model.predict(points).codes).any()
    assert_same(moved, points)


def test_version_1s_probabilities():
    sigmoids = PairSigmoids(np.array([1.0, 2, 3]), np.array([0.5, -1, 0]))
    assert_same(replace(fitted(clouds(classes="abc")), calibration=sigmoids), clouds().points)


@pytest.mark.parametrize("rows", [0, 1, 2])
def test_few_rows(rows):
    model = fitted(clouds(classes="abc"), kernel="rbf")
    labels, scores = run(model, clouds().points[:rows])
    assert (labels.shape, scores.shape) == ((rows,), (rows, 3))
    assert_same(model, clouds().points[: rows + 1])


@pytest.mark.parametrize("settings", [*MODELS.values(), {"kernel": "rbf", "gamma": 0.5}])
@pytest.mark.parametrize("epoch", [1.7e9, 1.7e12])
def test_timestamps(settings, epoch):
    dataset, queries = clouds(classes="abc"), clouds(500, "abc", seed=1).points
    shift = np.array([epoch, 0, 0])
    assert_same(
        fitted(replace(dataset, points=dataset.points + shift), **settings), queries + shift
    )


def test_a_narrow_kernel_on_timestamps_years_apart():
    dataset = clouds()
    dataset.points[:, 0] += 1.7e9 + 1e8 * (np.arange(120) % 3)
    assert_same(fitted(dataset, kernel="rbf", gamma=0.5), dataset.points + 0.25)


@pytest.mark.parametrize(
    "classes", [("nö", "是"), (-0.5, 2.25), (False, True), (-3, 2**62 + 1), (1, 2.5)]
)
def test_labels_keep_their_type(classes):
    model = BareWeights(weights=[1.0], bias=0.0, classes=classes).build()
    labels = run(model, np.array([[-1.0], [1.0]]))[0].tolist()
    assert labels == list(classes)
    assert type(labels[1]) is type(classes[1])


@pytest.mark.parametrize(
    "settings", [{"hard_margin": True}, {"algorithm": "perceptron"}, {"kernel": "rbf", "C": 0.3}]
)
@pytest.mark.parametrize(
    ("points", "labels"),
    [
        ([[1, 1], [2, 2], [4, 4], [5, 5]], "aabb"),
        ([[0, 3], [6, 3]], "ab"),
        ([[0, 0], [4, 0], [0, 4], [4, 4]], "abcd"),
    ],
)
def test_points_on_the_boundary_fall_the_same_way(settings, points, labels):
    model = fitted(labelled(points, labels), **settings)
    grid = np.array(list(product(range(-2, 9), repeat=2)), float)
    if settings.get("kernel") and len(model.support.rows) > len(model.classes):
        # Where several terms cancel, the order of the sum decides the sign of the round-off.
        grid = grid[np.abs(model.decision.scores(grid)).min(axis=1) > 1e-15]
    assert run(model, grid)[0].tolist() == [model.classes[c] for c in model.predict(grid).codes]


def test_a_score_of_zero_means_the_first_class():
    model = BareWeights(weights=[0.5, 0.5], bias=-3.0).build()
    labels, scores = run(model, np.array([[2.0, 4.0], [3.0, 3.5]]))
    assert (labels.tolist(), scores.tolist()) == ([0, 1], [0, 0.25])


def test_the_file_says_what_it_takes_and_gives():
    model = fitted(replace(clouds(), feature_names=tuple("xyz")), name="mine", probability=True)
    session = onnxruntime.InferenceSession(to_onnx(model))
    assert [each.name for each in session.get_outputs()] == ["labels", "scores", "probabilities"]
    facts = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    assert facts == {"name": "mine", "classes": [0, 1], "feature_names": ["x", "y", "z"]}


MEASURE = """
import sys, numpy, onnxruntime, re
session = onnxruntime.InferenceSession(sys.stdin.buffer.read())
session.run(None, {"points": numpy.zeros((int(sys.argv[1]), 10))})
print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize("gamma", [0.1, 500])
def test_memory_does_not_grow_with_rows_times_vectors(gamma):
    model = fitted(clouds(600, features=10, apart=0), kernel="rbf", gamma=gamma)
    assert len(model.support.rows) > 500  # 30,000 rows of kernel values would take 120 MB
    few, many = (
        int(subprocess.check_output([sys.executable, "-c", MEASURE, rows], input=to_onnx(model)))
        for rows in ("1", "30000")
    )
    assert many - few < 50_000


def from_table(text):
    return fit(*read_training(Body(text.encode(), "text/csv"), {}, DEFAULT_LIMITS))


def test_missing_cells_are_filled_in_and_dates_are_days():
    model = from_table("x,day,label\n1,1970-01-02,a\n4,1970-01-04,a\n7,1970-01-06,b\n")
    scores = run(model, np.array([[np.nan, 8], [7, np.nan]]))[1]
    np.testing.assert_allclose(scores, model.predict(np.array([[4.0, 8], [7, 3]])).scores)


def test_text_columns_are_refused_by_name():
    model = from_table("x,colour,label\n" + "1,red,a\n2,blue,b\n" * 3)
    with pytest.raises(NotExportable, match="text columns: 'colour'"):
        to_onnx(model)
