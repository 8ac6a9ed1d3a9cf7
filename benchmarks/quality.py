"""How good a model is with no tuning, on held-out rows of public data, beside scikit-learn's.

    python -m benchmarks.quality [defaults] [auto] [probabilities] [full]

Our side reads each table as the server would. Without `full`, at most a few thousand rows
are trained on.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import Perceptron
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from benchmarks.client import as_npy
from benchmarks.data import public_file
from benchmarks.timing import geometric_mean, milliseconds, print_header, print_row
from separatrix.core.evaluation import Evaluation
from separatrix.core.model import Model
from separatrix.limits import DEFAULT_LIMITS
from separatrix.native.threads import cores
from separatrix.readers.reading import Body, read_labelled, read_training
from separatrix.training.evaluation import evaluate
from separatrix.training.fit import fit

RARE = 0.25
"""Where the smaller of two classes has less than this share, models are judged by AUC."""
SMALL_TEST = 300
EMBEDDINGS = "banking77 embeddings"
PEER_GRID = [
    {"model__kernel": ["linear"], "model__C": [0.01, 0.1, 1, 10]},
    {"model__kernel": ["rbf"], "model__C": [0.1, 1, 10, 100]},
]
PEER_STEPS = 10_000_000
"""LIBSVM's own limit, which scikit-learn lifts. Without it one fit of Titanic never ends."""
PEER_GAMMAS = (0.1, 1, 10)
"""Times 1 / features."""


def _csv(file: str, label: str | int, drop: tuple[Any, ...] = (), **options: Any) -> pd.DataFrame:
    table = pd.read_csv(public_file(file), **options).drop(columns=list(drop))
    labels = table.pop(table.columns[label] if isinstance(label, int) else label)
    return _table(table, labels)


def _libsvm(file: str) -> pd.DataFrame:
    points, labels = datasets.load_svmlight_file(str(public_file(file)))
    return _table(points.toarray(), labels)


def _embeddings() -> pd.DataFrame:
    rows = np.vstack(
        [np.load(public_file(f"banking77-minilm-{part}.npy")) for part in ("train", "test")]
    )
    return _table(rows[:, :-1].astype(float), rows[:, -1])


def _table(columns: Any, labels: Any) -> pd.DataFrame:
    table = pd.DataFrame(columns).rename(columns=lambda name: f"x {name}")
    return table.assign(label=np.unique(labels, return_inverse=True)[1])


TABLES: dict[str, Callable[[], pd.DataFrame]] = {
    "churn": partial(_csv, "Churn_Modelling.csv", "Exited", ("RowNumber", "CustomerId", "Surname")),
    "telco": partial(_csv, "telco.csv", "Churn", ("customerID",), na_values=" "),
    "Titanic": partial(
        _csv, "titanic_train.csv", "Survived", ("PassengerId", "Name", "Ticket", "Cabin")
    ),
    "breast cancer": lambda: _table(*datasets.load_breast_cancer(return_X_y=True)),
    "mammography": partial(_csv, "mammography.csv", -1, header=None),
    "spambase": partial(_csv, "spambase.data", -1),
    "MAGIC": partial(_csv, "magic04.data", -1),
    "mushrooms": partial(_csv, "mushrooms.csv", 0),
    "sonar": partial(_csv, "sonar.csv", -1, header=None),
    "heart": partial(_libsvm, "heart_scale"),
    "svmguide1": partial(_libsvm, "svmguide1"),
    "svmguide3": partial(_libsvm, "svmguide3"),
    "penguins": partial(_csv, "penguins.csv", 0),
    "iris": partial(_csv, "iris.data", -1, header=None),
    "glass": partial(_csv, "glass.data", -1, (0,), header=None),
    "ecoli": partial(_csv, "ecoli.data", -1, (0,), header=None, sep=r"\s+"),
    "red wine": partial(_csv, "winequality-red.csv", -1, sep=";"),
    "digits": lambda: _table(*datasets.load_digits(return_X_y=True)),
    "letter": partial(_csv, "letter-recognition.data", 0, header=None),
    EMBEDDINGS: _embeddings,
}


class Split(NamedTuple):
    """Training and test rows, as bodies for us and as numbers for scikit-learn."""

    bodies: list[Body]
    points: np.ndarray
    codes: np.ndarray
    queries: np.ndarray
    truth: np.ndarray

    @property
    def is_rare(self) -> bool:
        return self.codes.max() == 1 and np.bincount(self.codes).min() < RARE * len(self.codes)

    def ours(self, **settings: str) -> tuple[Model, Evaluation, float]:
        """The model, how it does on the test rows, and the seconds from the body to the model."""
        started = time.perf_counter()
        model = fit(*read_training(self.bodies[0], settings, DEFAULT_LIMITS))
        seconds = time.perf_counter() - started
        test = read_labelled(self.bodies[1], {}, model, DEFAULT_LIMITS)
        return model, evaluate(model, test), seconds

    def our_score(self, **settings: str) -> float:
        result = self.ours(**settings)[1]
        return result.roc_auc if self.is_rare else result.accuracy

    def their_score(self, model: Any) -> float:
        peer = scaled(model).fit(self.points, self.codes)
        if self.is_rare:
            return roc_auc_score(self.truth, peer.decision_function(self.queries))
        return peer.score(self.queries, self.truth)


@cache
def split(name: str, most_rows: int | None = None, seed: int = 0) -> Split:
    """Hold out 30% of the rows; or, of the embeddings, their own test file."""
    table = TABLES[name]()
    if name == EMBEDDINGS:
        parts = table[:10_003].sample(frac=1, random_state=0), table[10_003:]
    else:
        parts = train_test_split(table, test_size=0.3, stratify=table["label"], random_state=seed)
    parts = parts[0][:most_rows], parts[1]
    numbers = pd.get_dummies(table.drop(columns="label")).astype(float)
    numbers = numbers.fillna(numbers.loc[parts[0].index].mean())
    arrays = [(numbers.loc[part.index].to_numpy(), part["label"].to_numpy()) for part in parts]
    if name == EMBEDDINGS:
        bodies = [Body(*as_npy(*pair)) for pair in arrays]
    else:
        bodies = [Body(part.to_csv(index=False).encode(), "text/csv") for part in parts]
    return Split(bodies, *arrays[0], *arrays[1])


def splits(name: str, most_rows: int | None) -> list[Split]:
    """A small table is split five times, since one test row of it is worth a point or more."""
    is_small = len(split(name, most_rows).truth) < SMALL_TEST
    return [split(name, most_rows, seed) for seed in range(5 if is_small else 1)]


def scaled(model: Any) -> Pipeline:
    return Pipeline([("scale", StandardScaler()), ("model", model)])


def defaults(full: bool) -> None:
    columns = ["data", "rows", "figure", "linear", "LinearSVC", "perceptron", "Perceptron"]
    print_header("No settings, against scikit-learn on scaled columns", columns)
    exceptions = []
    for name in TABLES:
        parts = splits(name, None if full else 700 if name == EMBEDDINGS else 4000)
        scores = [
            (
                data.our_score(),
                data.their_score(LinearSVC(random_state=0)),
                data.our_score(algorithm="perceptron"),
                data.their_score(Perceptron()),
            )
            for data in parts
        ]
        data, means = parts[0], np.mean(scores, axis=0).tolist()
        linear, perceptron = means[:2], means[2:]
        figure = "AUC" if data.is_rare else "accuracy"
        print_row(
            [name, f"{len(data.codes):,}", figure, *(f"{x:.3f}" for x in linear + perceptron)]
        )
        for kind, (ours, theirs) in {"linear": linear, "perceptron": perceptron}.items():
            exceptions += [f"{name}, {kind} ({ours - theirs:+.3f})"] * int(ours < theirs - 0.03)
    print(f"\nMore than 3 points under: {'; '.join(exceptions) or 'none'}.")


def grid_search(data: Split) -> tuple[float, float]:
    """The held-out accuracy of `GridSearchCV`'s winner, and its seconds."""
    gammas = [factor / data.points.shape[1] for factor in PEER_GAMMAS]
    grid = [PEER_GRID[0], PEER_GRID[1] | {"model__gamma": gammas}]
    peer = GridSearchCV(scaled(SVC(cache_size=1000, max_iter=PEER_STEPS)), grid, n_jobs=cores.count)
    started = time.perf_counter()
    peer.fit(data.points, data.codes)
    seconds = time.perf_counter() - started
    return peer.score(data.queries, data.truth), seconds


def compare_auto(data: Split) -> list[float]:
    """Our accuracy and theirs, our seconds and theirs, our validation, and its standard error."""
    model, result, seconds = data.ours(kernel="auto")
    theirs, their_seconds = grid_search(data)
    ours, validation = result.accuracy, model.validation
    mean = (ours + validation.accuracy) / 2
    error = np.sqrt(mean * (1 - mean) * (1 / result.n_points + 1 / validation.n_points))
    return [ours, theirs, seconds, their_seconds, validation.accuracy, error]


def auto(full: bool) -> None:
    columns = ["data", "rows", "accuracy", "theirs", "ms", "theirs, ms", "speed-up", "validation"]
    print_header(
        "`kernel: auto` against GridSearchCV over 16 linear and RBF candidates",
        [*columns, "its miss, in standard errors"],
    )
    grid_search(split("iris"))  # starts scikit-learn's worker processes
    results = []
    for name in TABLES:
        parts = splits(name, None if full else 1000)
        means = np.mean([compare_auto(data) for data in parts], axis=0)
        ours, theirs, seconds, their_seconds, validation, error = means
        ratio, miss = their_seconds / seconds, (validation - ours) / (error or 1)
        scores = f"{ours:.3f}", f"{theirs:.3f}"
        times = milliseconds(seconds), milliseconds(their_seconds), f"{ratio:.1f}x"
        rows = f"{len(parts[0].codes):,}"
        print_row([name, rows, *scores, *times, f"{validation:.3f}", f"{miss:+.1f}"])
        results.append((ours, theirs, ratio))
    ours, theirs, ratios = zip(*results, strict=True)
    print(f"\nMean accuracy: {np.mean(ours):.4f} against {np.mean(theirs):.4f}.", end=" ")
    print(f"Geometric mean of the speed-ups: {geometric_mean(ratios):.1f}x.")


def log_losses(data: Split, kernel: str, weights: str | None) -> tuple[float, float]:
    """Ours, and that of `CalibratedClassifierCV`."""
    settings = {"kernel": kernel} | ({"class_weight": weights} if weights else {})
    peer = CalibratedClassifierCV(scaled(SVC(**settings, max_iter=PEER_STEPS)), n_jobs=cores.count)
    theirs = peer.fit(data.points, data.codes).predict_proba(data.queries)
    return data.ours(probability="true", **settings)[1].log_loss, log_loss(data.truth, theirs)


def probabilities(full: bool) -> None:
    cases = [("linear", None), ("linear", "balanced"), ("rbf", None), ("rbf", "balanced")]
    columns = [f"{kernel} {weights or ''}".strip() for kernel, weights in cases]
    print_header("Log loss, and its excess over CalibratedClassifierCV(SVC)'s", ["data", *columns])
    excesses = []
    for name in [name for name in TABLES if name != EMBEDDINGS]:
        parts, cells = splits(name, None if full else 1500), []
        if np.bincount(parts[0].codes).min() < 5:  # scikit-learn needs every class in every fold
            continue
        for case in cases:
            ours, theirs = np.mean([log_losses(data, *case) for data in parts], axis=0)
            excesses.append(ours / theirs - 1)
            cells.append(f"{ours:.3f} ({excesses[-1]:+.1%})")
        print_row([name, *cells])
    over = sum(excess > 0.05 for excess in excesses)
    print(f"\n{over} of {len(excesses)} are more than 5% above.")
    for multiclass in ("one_vs_one", "one_vs_rest"):
        result = split(EMBEDDINGS).ours(probability="true", multiclass=multiclass)[1]
        print(f"{EMBEDDINGS}, {multiclass}: {result.log_loss:.3f} at {result.accuracy:.1%}.")


def main(*titles: str) -> None:
    tables = {"defaults": defaults, "auto": auto, "probabilities": probabilities}
    with warnings.catch_warnings(action="ignore"):  # scikit-learn's, about convergence
        for title in [title for title in titles if title != "full"] or tables:
            tables[title]("full" in titles)


if __name__ == "__main__":
    main(*sys.argv[1:])
