"""Search and probabilities beside scikit-learn's, on the same grid, folds and cores."""

import sys
import warnings
from functools import partial

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from benchmarks.data import Labelled, as_dataset, load
from benchmarks.timing import best_time, geometric_mean, milliseconds, print_header, print_row
from separatrix.core.spec import SearchGrid, SvmSpec
from separatrix.native.threads import cores
from separatrix.training.fit import fit
from separatrix.training.folds import deal

SEARCHES = [  # data, rows, kernel
    ("svmguide1", 200, "rbf"),
    ("spambase", 500, "rbf"),
    ("letter", 1000, "rbf"),
    ("svmguide1", 3089, "rbf"),
    ("MAGIC", 3000, "rbf"),
    ("spambase", 500, "poly"),
    ("svmguide1", 200, "linear"),
    ("MAGIC", 1000, "linear"),
]
CALIBRATIONS = [
    ("svmguide1", 300, "rbf"),
    ("svmguide1", 3089, "linear"),
    ("spambase", 4601, "rbf"),
    ("MAGIC", 6000, "rbf"),
    ("mammography", 11183, "rbf"),
    ("letter", 4000, "rbf"),
    ("letter", 4000, "linear"),
    ("mammography", 11183, "linear"),
    ("mammography", 11183, "rbf", "balanced"),
    ("rare class", 2000, "linear"),
]

MANY_CLASSES = [
    ("letter", 2000, "rbf"),
    ("letter", 2000, "linear"),
    ("banking77 embeddings", 1500, "rbf"),
    ("banking77 embeddings", 1500, "linear"),
    ("banking77 words", 3000, "linear"),
]


def sample(name: str, rows: int) -> Labelled:
    points, codes = load(name)
    taken = np.random.default_rng(0).permutation(len(codes))[:rows]
    return points[taken], codes[taken]


def peer(kernel: str, class_weight: str | None = None) -> Pipeline:
    svm = SVC(kernel=kernel, gamma="auto", class_weight=class_weight, cache_size=1000)
    return Pipeline([("scale", StandardScaler()), ("svm", svm)])


def compare_search(name: str, rows: int, kernel: str) -> float:
    points, codes = sample(name, rows)
    dataset = as_dataset(points, codes)
    ours = partial(fit, dataset, SvmSpec(kernel=kernel, scaling="standard", search=True))
    report = ours().search
    grid = {
        "svm__C": sorted({candidate.C for candidate in report.candidates}),
        "svm__gamma": sorted({candidate.gamma or "auto" for candidate in report.candidates}),
    }
    folds = [(fold.kept, fold.held_out) for fold in deal(dataset, report.folds, seed=0)]
    theirs = GridSearchCV(peer(kernel), grid, cv=folds, n_jobs=cores.count)
    our_time, their_time = best_time(ours, budget=1), best_time(lambda: theirs.fit(points, codes))
    times = milliseconds(our_time), milliseconds(their_time), f"{their_time / our_time:.1f}x"
    scores = f"{report.best.score:.4f}", f"{theirs.best_score_:.4f}"
    print_row([name, f"{rows:,}", kernel, len(report.candidates), *times, *scores])
    return their_time / our_time


def compare_calibration(name: str, rows: int, kernel: str, class_weight: str | None = None) -> None:
    points, codes = sample(name, rows)
    points, queries, codes, truth = train_test_split(points, codes, stratify=codes, random_state=0)
    spec = SvmSpec(kernel=kernel, scaling="standard", probability=True, class_weight=class_weight)
    ours = partial(fit, as_dataset(points, codes), spec)
    theirs = CalibratedClassifierCV(peer(kernel, class_weight), n_jobs=cores.count)
    our_time = best_time(ours, budget=1)
    their_time = best_time(lambda: theirs.fit(points, codes), budget=1)
    our_loss = log_loss(truth, ours().predict(queries).probabilities)
    their_loss = log_loss(truth, theirs.predict_proba(queries))
    times = milliseconds(our_time), milliseconds(their_time), f"{their_time / our_time:.1f}x"
    losses = f"{our_loss:.4f}", f"{their_loss:.4f}", f"{our_loss / their_loss - 1:+.1%}"
    print_row([name, f"{len(codes):,}", f"{kernel} {class_weight or ''}".strip(), *times, *losses])


def searches() -> None:
    columns = ["data", "rows", "kernel", "candidates", "ours, ms", "theirs, ms", "speed-up"]
    print_header("Search against GridSearchCV(SVC)", [*columns, "our score", "their score"])
    ratios = [compare_search(*case) for case in SEARCHES]
    print(f"\nGeometric mean: {geometric_mean(ratios):.1f}x")


def calibrations() -> None:
    columns = ["data", "rows", "kernel", "ours, ms", "theirs, ms", "speed-up"]
    losses = ["our held-out log loss", "theirs", "difference"]
    print_header("Probabilities against CalibratedClassifierCV(SVC)", [*columns, *losses])
    for case in CALIBRATIONS:
        compare_calibration(*case)


def many_classes() -> None:
    columns = ["data", "rows", "kernel", "job", "ours, ms", "theirs, ms", "speed-up"]
    print_header("With 26 and 77 classes, against LIBSVM or, on words, LIBLINEAR", columns)
    costs = [0.1, 1.0, 10.0]
    for name, rows, kernel in MANY_CLASSES:
        points, codes = sample("letter scaled" if name == "letter" else name, rows)
        dataset, gamma = as_dataset(points, codes), 1 / 16 if name == "letter" else 1.0
        settings = {"kernel": kernel} | ({"gamma": gamma} if kernel == "rbf" else {})
        svm = (
            LinearSVC(loss="hinge") if name.endswith("words") else SVC(**settings, cache_size=1000)
        )
        search = GridSearchCV(svm, {"C": costs}, n_jobs=cores.count)
        calibration = CalibratedClassifierCV(svm, n_jobs=cores.count)
        for job, asked, theirs in [
            ("search of 3", {"search": SearchGrid(C=costs)}, search),
            ("probabilities", {"probability": True, "C": 1.0}, calibration),
        ]:
            our_time = best_time(partial(fit, dataset, SvmSpec(**settings, **asked)), budget=1)
            with warnings.catch_warnings(action="ignore"):  # of LIBLINEAR's convergence
                their_time = best_time(partial(theirs.fit, points, codes), budget=1)
            times = milliseconds(our_time), milliseconds(their_time)
            print_row([name, f"{rows:,}", kernel, job, *times, f"{their_time / our_time:.1f}x"])


def main(*titles: str) -> None:
    # Starts scikit-learn's worker processes, so that no timing includes that.
    GridSearchCV(peer("rbf"), {"svm__C": range(1, 50)}, n_jobs=cores.count).fit(
        *sample("MAGIC", 500)
    )
    tables = {"search": searches, "probability": calibrations, "classes": many_classes}
    for title in titles or tables:
        tables[title]()


if __name__ == "__main__":
    main(*sys.argv[1:])
