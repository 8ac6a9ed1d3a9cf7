"""Each trainer behind one signature, given its fastest form of the input."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.data import as_dataset, as_points

Settings = dict[str, Any]


@dataclass(frozen=True)
class Prepared:
    fit: Callable[[], Any]
    objective: Callable[[Any], float | None] = lambda _: None
    predict: Callable[[Any, np.ndarray], Any] = lambda model, points: model.predict(points)


def separatrix(points: Any, codes: np.ndarray, settings: Settings) -> Prepared:
    from pydantic import TypeAdapter

    from separatrix.core.spec import Spec
    from separatrix.training.fit import fit

    def checked_fit() -> Any:
        assert np.isfinite(values.sum())  # the peers check their input inside `fit` too
        model = fit(as_dataset(points, codes), spec)
        assert model.training.converged or spec.algorithm == "perceptron"
        return model

    spec = TypeAdapter(Spec).validate_python(settings)
    values = points.data if sparse.issparse(points) else points
    return Prepared(
        checked_fit,
        lambda model: model.training.objective,
        lambda model, rows: model.predict(as_points(rows)),
    )


def libsvm(points: Any, codes: np.ndarray, settings: Settings) -> Prepared:
    from sklearn.svm import SVC

    return _svc(SVC, points, codes, settings)


def onedal(points: Any, codes: np.ndarray, settings: Settings) -> Prepared:
    from sklearnex.svm import SVC

    return _svc(SVC, points, codes, settings)


def liblinear(points: Any, codes: np.ndarray, settings: Settings) -> Prepared:
    from sklearn.svm import LinearSVC

    cost = settings.get("C", 1.0)
    return Prepared(
        lambda: LinearSVC(loss="hinge", C=cost, random_state=0).fit(points, codes),
        lambda model: _hinge(points, codes, cost, model.coef_[0], model.intercept_[0]),
    )


def liblinear_squared(points: Any, codes: np.ndarray, settings: Settings) -> Prepared:
    """LIBLINEAR's default, the squared hinge, which is another and an easier problem."""
    from sklearn.svm import LinearSVC

    return Prepared(lambda: LinearSVC(C=settings.get("C", 1.0), random_state=0).fit(points, codes))


def rehline(points: np.ndarray, codes: np.ndarray, settings: Settings) -> Prepared:
    from rehline import plqERM_Ridge

    cost, signs = settings.get("C", 1.0), 2.0 * codes - 1
    padded = np.column_stack([points, np.ones(len(points))])

    def fit() -> Any:
        model = plqERM_Ridge(loss={"name": "svm"}, C=cost)
        model.fit(padded, signs)
        return model

    return Prepared(fit, lambda m: _hinge(points, codes, cost, m.coef_[:-1], m.coef_[-1]))


def perceptron(points: Any, codes: np.ndarray, settings: Settings) -> Prepared:
    from sklearn.linear_model import Perceptron

    options = {"max_iter": settings["max_epochs"], "tol": None, "shuffle": settings["shuffle"]}
    return Prepared(lambda: Perceptron(**options).fit(points, codes))


CONTENDERS = {
    "Separatrix": separatrix,
    "LIBSVM": libsvm,
    "oneDAL": onedal,
    "LIBLINEAR": liblinear,
    "LIBLINEAR, squared": liblinear_squared,
    "ReHLine": rehline,
    "scikit-learn": perceptron,
}


def input_forms(name: str, points: np.ndarray) -> list[Any]:
    """Mostly-zero data is tried in sparse form too, by the peers that take it."""
    if name in ("Separatrix", "ReHLine") or np.count_nonzero(points) > points.size / 3:
        return [points]
    return [sparse.csr_matrix(points), points]


def _svc(kind: Any, points: Any, codes: np.ndarray, settings: Settings) -> Prepared:
    options = {"kernel": "linear", "cache_size": 1000} | settings
    options.pop("multiclass", None)
    return Prepared(
        lambda: kind(**options).fit(points, codes),
        lambda model: _kernel_hinge(model, points, codes) if codes.max() == 1 else None,
    )


def _hinge(points: Any, codes: np.ndarray, cost: float, weights: np.ndarray, bias: float) -> float:
    slack = np.maximum(0, 1 - (2 * codes - 1) * (points @ weights + bias))
    return float(weights @ weights / 2 + cost * slack.sum())


def _kernel_hinge(model: Any, points: Any, codes: np.ndarray) -> float:
    """The primal objective, from the model's own scores."""
    scores = model.decision_function(points)
    coefficients = sparse.csr_array(model.dual_coef_).toarray()[0]
    squared_norm = coefficients @ (scores[model.support_] - model.intercept_[0])
    return float(squared_norm / 2 + model.C * np.maximum(0, 1 - (2 * codes - 1) * scores).sum())
