"""Seeded properties of an SVM, from the server's replies alone."""

import numpy as np
import pytest
from matplotlib.path import Path
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from tests.samples import clouds

KERNELS = {
    "linear": {},
    "rbf": {"gamma": 0.5},
    "poly": {"gamma": 0.25, "degree": 3, "coef0": 1.0},
}
QUERIES = np.random.default_rng(7).integers(-200, 200, size=(60, 3)) / 64

pytestmark = pytest.mark.parametrize("seed", range(3))
every_kernel = pytest.mark.parametrize("kernel", KERNELS)


class Trained:
    def __init__(self, client, points, labels, kernel, **settings):
        body = {"points": points.tolist(), "labels": labels.tolist(), "kernel": kernel}
        reply = client.post("/v1/models", json=body | KERNELS[kernel] | settings)
        assert reply.status_code == 201, reply.text
        self.client, self.path, self.rows = client, reply.headers["location"], len(points)
        self.training = reply.json()["training"]
        assert self.training["converged"]

    def predict(self, points=QUERIES):
        return self.client.post(f"{self.path}/predict", json={"points": points.tolist()}).json()

    def scores(self, points=QUERIES):
        return np.array(self.predict(points)["scores"])

    def alphas(self):
        alphas = np.zeros(self.rows)
        for vector in self.client.get(f"{self.path}/support-vectors").json()["items"]:
            alphas[vector["index"]] = vector["alpha"]
        return alphas


def sample(seed, classes=(0, 1)):
    """Multiples of 2⁻²⁰, so that adding 1e9 loses no digit."""
    dataset = clouds(150, classes, apart=1.0, seed=seed)
    return np.round(dataset.points * 2**20) / 2**20, dataset.codes


def close(values, within=1e-7):
    return pytest.approx(values, abs=within, rel=within)


@every_kernel
def test_the_optimality_conditions_hold(client, kernel, seed):
    points, codes = sample(seed)
    weights = np.random.default_rng(seed).choice([0.5, 1, 3], len(codes))
    settings = {"C": 2, "sample_weights": weights.tolist(), "class_weight": {"1": 1.5}}
    model = Trained(client, points, codes, kernel, **settings)
    costs, signs = 2 * weights * np.where(codes, 1.5, 1), 2 * codes - 1
    alphas, scores = model.alphas(), model.scores(points)
    sums = pairwise_kernels(points, metric=kernel, **KERNELS[kernel]) @ (signs * alphas)
    assert np.ptp(scores - sums) < 1e-9
    assert abs(signs @ alphas) < 1e-9
    assert np.all((alphas >= 0) & (alphas <= costs))
    assert (signs * scores)[alphas < costs].min() > 1 - 1e-9
    assert (signs * scores)[alphas > 0].max() < 1 + 1e-9
    primal = signs * alphas @ sums / 2 + costs @ np.maximum(0, 1 - signs * scores)
    assert model.training["objective"] == close(primal, 1e-9)


@every_kernel
def test_the_objective_and_the_scores_are_libsvms(client, kernel, seed):
    points, codes = sample(seed)
    model = Trained(client, points, codes, kernel, C=3, class_weight="balanced")
    peer = SVC(C=3, kernel=kernel, class_weight="balanced", tol=1e-9, **KERNELS[kernel])
    beta = peer.fit(points, codes).dual_coef_[0]
    gram = pairwise_kernels(peer.support_vectors_, metric=kernel, **KERNELS[kernel])
    assert model.training["objective"] == close(np.abs(beta).sum() - beta @ gram @ beta / 2)
    assert model.scores() == close(peer.decision_function(QUERIES), 2e-3)  # its cache is float32


@every_kernel
def test_several_classes_get_scikit_learns_scores(client, kernel, seed):
    points, codes = sample(seed, classes=range(4))
    peer = SVC(kernel=kernel, tol=1e-9, break_ties=True, **KERNELS[kernel]).fit(points, codes)
    prediction = Trained(client, points, codes, kernel).predict()
    assert np.array(prediction["scores"]) == close(peer.decision_function(QUERIES), 1e-3)
    assert prediction["labels"] == peer.predict(QUERIES).tolist()


@every_kernel
def test_shuffling_the_rows_only_renumbers_them(client, kernel, seed):
    points, codes = sample(seed)
    order = np.random.default_rng(seed).permutation(len(codes))
    model = Trained(client, points, codes, kernel)
    shuffled = Trained(client, points[order], codes[order], kernel)
    assert shuffled.scores() == close(model.scores())
    assert shuffled.alphas() == close(model.alphas()[order])


@every_kernel
@pytest.mark.parametrize("names", [["yes", "no"], ["c", "a", "b"]])
def test_renaming_the_labels_only_renames_the_predictions(client, kernel, names, seed):
    points, codes = sample(seed, classes=names)
    model = Trained(client, points, codes, kernel)
    renamed = Trained(client, points, np.array(names)[codes], kernel)
    assert renamed.predict()["labels"] == [names[code] for code in model.predict()["labels"]]
    expected = -model.scores() if len(names) == 2 else model.scores()[:, np.argsort(names)]
    assert renamed.scores() == close(expected)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_shifting_by_a_billion_shifts_the_model(client, kernel, seed):
    points, codes = sample(seed)
    model, shifted = (Trained(client, points + shift, codes, kernel) for shift in (0, 1e9))
    assert shifted.scores(QUERIES + 1e9) == close(model.scores())
    assert shifted.alphas() == close(model.alphas())


@every_kernel
@pytest.mark.parametrize("factor", [1e-7, 1e7])
def test_rescaling_is_undone_by_c_or_gamma(client, kernel, factor, seed):
    points, codes = sample(seed)
    gamma = KERNELS[kernel].get("gamma")
    adjusted = {"gamma": gamma / factor**2} if gamma else {"C": 1 / factor**2}
    model = Trained(client, points, codes, kernel)
    rescaled = Trained(client, points * factor, codes, kernel, **adjusted)
    assert rescaled.scores(QUERIES * factor) == close(model.scores())
    assert rescaled.alphas() / adjusted.get("C", 1) == close(model.alphas())


@every_kernel
@pytest.mark.parametrize("scaling", ["none", "standard", "range"])
def test_a_weight_is_as_good_as_repeating_the_row(client, kernel, scaling, seed):
    points, codes = sample(seed)
    counts = np.random.default_rng(seed).integers(4, size=len(codes))
    rows = np.repeat(np.arange(len(codes)), counts)
    settings = {"scaling": scaling, "class_weight": "balanced"}
    weighted = Trained(client, points, codes, kernel, sample_weights=counts.tolist(), **settings)
    repeated = Trained(client, points[rows], codes[rows], kernel, **settings)
    assert repeated.scores() == close(weighted.scores())
    assert np.bincount(rows, repeated.alphas(), len(codes)) == close(weighted.alphas())


@every_kernel
@pytest.mark.parametrize("classes", [2, 3])
def test_paths_and_regions_agree_with_predict(client, kernel, classes, seed):
    model = Trained(client, *sample(seed, classes=range(classes)), kernel)
    window = {"x_min": -4, "x_max": 4, "y_min": -4, "y_max": 4}
    drawn = client.get(f"{model.path}/boundary", params=window | {"axes": "0,1"}).json()

    def in_the_slice(places):
        return np.column_stack([places, np.full(len(places), drawn["at"][2])])

    places = QUERIES[:, :2]
    if classes == 2:  # between its vertices a path is straight, and a kernel's boundary is not
        places = places[np.abs(model.scores(in_the_slice(places))) > 1e-4]
    owners = [[] for _ in places]
    assert len(places) > 50
    for region in drawn["regions"]:
        rings = [ring for polygon in region["polygons"] for ring in polygon]
        for row in np.flatnonzero(sum(Path(ring).contains_points(places) for ring in rings) % 2):
            owners[row].append(region["label"])
    assert owners == [[label] for label in model.predict(in_the_slice(places))["labels"]]
    assert drawn["paths"]
    for path in drawn["paths"] if classes == 2 else ():
        assert model.scores(in_the_slice(path["points"])) == close(path["level"])
