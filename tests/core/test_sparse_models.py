"""Sparse points give the model that the same points give as a matrix, and keep it when stored."""

import json
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from scipy.spatial.distance import cdist
from sklearn.svm import SVC, LinearSVC

from separatrix.core.dataset import Dataset
from separatrix.core.kernels import Kernel, basis_of
from separatrix.core.points import SparsePoints, dense, sparse
from separatrix.documents.document import from_document, to_document
from separatrix.documents.onnx import to_onnx
from separatrix.documents.packed import pack, unpack
from separatrix.errors import InvalidDocument, LimitExceeded
from separatrix.limits import DEFAULT_LIMITS, Limits
from separatrix.training.fit import fit
from tests.samples import SPEC, fitted

SETTINGS = [
    {"multiclass": "one_vs_one"},
    {"multiclass": "one_vs_rest"},
    {"multiclass": "one_vs_rest", "scaling": "standard"},
    {"kernel": "rbf", "gamma": "scale"},
    {"kernel": "rbf", "scaling": "range"},
    {"kernel": "poly", "gamma": 0.5, "coef0": 1},
    {"algorithm": "perceptron", "multiclass": "one_vs_rest", "max_epochs": 5},
]


def mostly_zero(rows, features, seed=0):
    random = np.random.default_rng(seed)
    codes = np.arange(rows) % 3
    points = random.random((rows, features)) * (random.random((rows, features)) < 4 / features)
    points[np.arange(rows), codes] += random.random(rows)
    return Dataset(points, ("a", "b", "c"), codes)


def spread_out(points, factor):
    """The same entries, with empty columns between them."""
    values, columns, starts = sparse(points).arrays
    return SparsePoints(values, columns * np.uint32(factor), starts, points.shape[1] * factor)


def load(document):
    return from_document(json.dumps(document).encode(), DEFAULT_LIMITS)


@pytest.mark.parametrize("features", [20, 400])
@pytest.mark.parametrize(
    "settings", [*SETTINGS, {"kernel": "poly", "scaling": "standard", "gamma": 0.01}], ids=str
)
def test_sparse_and_dense_points_agree(settings, features):
    dataset, queries = mostly_zero(90, features), mostly_zero(30, features, 1).points
    expected = fitted(dataset, **settings).decision.scores(queries)
    model = fitted(replace(dataset, points=sparse(dataset.points)), **settings)
    for points in (queries, sparse(queries)):
        np.testing.assert_allclose(model.decision.scores(points), expected, atol=1e-4)


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_a_very_wide_model_is_small_and_survives_storing(settings):
    dataset = mostly_zero(90, 100)
    model = fitted(replace(dataset, points=spread_out(dataset.points, 100_000)), **settings)
    queries = spread_out(mostly_zero(30, 200, 1).points, 50_000)
    assert model.n_features == 10_000_000
    assert max(model.nbytes, len(pack(model)), len(to_document(model))) < 100_000
    for copy in (unpack(pack(model)), from_document(to_document(model), DEFAULT_LIMITS)):
        np.testing.assert_array_equal(copy.predict(queries).scores, model.predict(queries).scores)


def test_many_pairs_of_a_few_wide_rows_make_a_small_model():
    points = spread_out(np.eye(100), 100)
    model = fitted(Dataset(points, tuple(range(100)), np.arange(100)), multiclass="one_vs_one")
    assert model.nbytes < 5_000_000
    np.testing.assert_array_equal(model.predict(points).codes, np.arange(100))


def test_features_that_training_never_used_still_count_in_a_distance():
    dataset = mostly_zero(60, 100)
    points, codes = spread_out(dataset.points, 200), dataset.codes % 2
    queries = dense(spread_out(mostly_zero(20, 200, 1).points, 100))
    model = fitted(Dataset(points, (0, 1), codes), kernel="rbf", gamma="scale")
    expected = SVC(tol=1e-9).fit(dense(points), codes).decision_function(queries)
    assert model.used_features
    np.testing.assert_allclose(model.predict(queries).scores, expected, atol=1e-5)
    exported = onnxruntime.InferenceSession(to_onnx(model)).run(None, {"points": queries})
    np.testing.assert_allclose(exported[1], expected, atol=1e-5)


def test_near_neighbours_far_from_zero_keep_their_distance():
    points = mostly_zero(40, 500).points
    points[:, 7] = 1e9 + np.arange(40) % 2
    rows = np.arange(40)
    values = basis_of(Kernel("rbf", 0.5), sparse(points), rows).values(sparse(points), rows)
    np.testing.assert_allclose(values[:, :40], np.exp(-cdist(points, points, "sqeuclidean") / 2))


def test_one_against_the_rest_is_each_class_against_all_others():
    dataset = mostly_zero(120, 10)
    model = fitted(dataset, multiclass="one_vs_rest")
    scores = model.predict(dataset.points).scores
    for code in range(3):
        peer = SVC(kernel="linear", tol=1e-9).fit(dataset.points, dataset.codes == code)
        np.testing.assert_allclose(
            scores[:, code], peer.decision_function(dataset.points), atol=1e-4
        )
    exported = onnxruntime.InferenceSession(to_onnx(model)).run(None, {"points": dataset.points})
    np.testing.assert_allclose(exported[1], scores, atol=1e-12)


def test_the_best_classes_come_in_blocks_as_they_do_from_all_scores():
    random = np.random.default_rng(0)
    model = load({"weights": random.normal(size=(300, 4)).tolist(), "bias": [0] * 300})
    points = random.normal(size=(5000, 4))
    scores, top = points @ model.decision.weights.T, model.predict(points, top_k=3)
    np.testing.assert_array_equal(top.ranked, np.argsort(-scores)[:, :3])
    np.testing.assert_allclose(top.scores, np.sort(scores)[:, :-4:-1])


@pytest.mark.parametrize("classes", [2, 3])
def test_scikit_learns_weights_are_imported(classes):
    dataset = mostly_zero(60, 10)
    peer = LinearSVC().fit(dataset.points, dataset.codes % classes)
    model = load({"weights": peer.coef_.tolist(), "bias": peer.intercept_.tolist()})
    found = model.predict(dataset.points)
    np.testing.assert_allclose(found.scores, peer.decision_function(dataset.points))
    np.testing.assert_array_equal(found.codes, peer.predict(dataset.points))


def test_a_model_too_large_to_hold_is_refused_before_any_work():
    def no_work(_share):
        raise AssertionError

    with pytest.raises(LimitExceeded, match="MAX_MODEL_VALUES"):
        fit(
            mostly_zero(9, 50),
            SPEC.validate_python({}),
            no_work,
            limits=Limits(max_model_values=99),
        )


@pytest.mark.parametrize(
    ("field", "change"),
    [
        ("columns", lambda columns: [10**6, *columns[1:]]),
        ("columns", lambda columns: columns[::-1]),
        ("starts", lambda starts: [*starts[:-1], starts[-1] + 1]),
        ("starts", lambda starts: [0, starts[-1], *starts[2:]]),
        ("starts", lambda starts: []),
        ("values", lambda values: values[1:]),
        ("width", lambda width: width + 1),
    ],
)
def test_a_damaged_sparse_matrix_is_refused(field, change):
    dataset = mostly_zero(30, 400)
    model = fitted(replace(dataset, points=sparse(dataset.points)), kernel="rbf")
    document = json.loads(to_document(model)) | {"checksums": {}}
    document["support"]["points"][field] = change(document["support"]["points"][field])
    with pytest.raises(InvalidDocument, match=r"support\.points"):
        load(document)
