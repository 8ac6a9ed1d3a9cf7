"""Seeded two-class problems of every awkward kind, and the optimality conditions of an SVM."""

import numpy as np

from separatrix.core.dataset import Dataset


def _points(random, rows, features):
    kind = random.integers(8)
    points = random.normal(size=(rows, features))
    if kind == 0:  # many rows tie on the margin
        points = np.round(2 * points)
    elif kind == 1:
        points = 1.0 * (points > 0.8)
    elif kind == 2:
        points = points[random.integers(max(2, rows // 4), size=rows)]
    elif kind == 3:
        points *= 10.0 ** random.integers(-3, 5, size=features)
    elif kind == 4:
        points = points[:, : max(1, features // 3)]
        points = points @ random.normal(size=(points.shape[1], features))
    elif kind == 5:
        points = np.exp(points)
    return points


def _codes(random, points):
    standard = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-300)
    scores = standard @ random.normal(size=points.shape[1]) / np.sqrt(points.shape[1])
    if random.random() < 0.2:
        scores = scores**2
    scores += random.choice([0, 0, 0.1, 0.5, 100]) * random.normal(size=len(points))
    codes = (scores > np.quantile(scores, random.choice([0.5, 0.5, 0.7, 0.97]))).astype(np.int64)
    if codes.min() == codes.max():
        codes[0] = 1 - codes[0]
    return codes


def awkward_problem(seed, kernel, most_rows=400):
    """A dataset and its settings."""
    random = np.random.default_rng(seed)
    rows = int(np.exp(random.uniform(np.log(3), np.log(most_rows))))
    points = _points(random, rows, random.choice([1, 2, 2, 3, 5, 10, 30, 120]))
    weights = random.choice([0.1, 1.0, 7.0], rows) if random.random() < 0.2 else None
    settings = {"kernel": kernel, "C": 10.0 ** random.integers(-4, 7 if kernel == "linear" else 5)}
    if random.random() < 0.15:
        settings = {"kernel": kernel, "hard_margin": True}
    if kernel != "linear":
        settings["gamma"] = 10.0 ** random.integers(-1, 2) / (np.square(points).sum() / rows or 1)
    if kernel == "poly":
        settings |= {"degree": int(random.integers(1, 4)), "coef0": float(random.integers(2))}
    return Dataset(points, (0, 1), _codes(random, points), weights), settings


def alphas_of(model, dataset):
    alphas = np.zeros(len(dataset.codes))
    alphas[model.support.rows] = np.abs(model.support.coefficients)
    return alphas


def worst_violation(model, dataset):
    """How far the optimality conditions are from holding, by the model's own predictions."""
    signs, alphas = 2.0 * dataset.codes - 1, alphas_of(model, dataset)
    costs = (model.spec.C or np.inf) * (1 if dataset.weights is None else dataset.weights)
    excess = signs * model.predict(dataset.points).scores - 1
    assert np.all((alphas >= 0) & (alphas <= costs))
    return max(
        abs(alphas @ signs) / alphas.sum(),
        np.max(-excess[alphas < costs], initial=0),
        np.max(excess[alphas > 0]),
    )
