"""Models of many classes, one against one: fits and predictions.

Usage: python -m benchmarks.pairs [large] [small]
"""

import sys

from benchmarks.races import Job, print_predictions, print_times, race
from benchmarks.timing import geometric_mean

_LINEAR = {"multiclass": "one_vs_one"}
_RBF = {"kernel": "rbf", "gamma": "scale"}
_PAIRS = ["LIBSVM", "oneDAL"]
_ALL = [*_PAIRS, "LIBLINEAR", "LIBLINEAR, squared"]
TABLES = {
    "large": [
        Job("banking77 embeddings", _LINEAR, _ALL, _PAIRS, "2.5x"),
        Job("banking77 embeddings", _RBF | {"C": 10}, _PAIRS, _PAIRS, "2.5x"),
        Job("Fashion-MNIST", _LINEAR | {"C": 0.1}, _ALL, _PAIRS, "2.5x"),
        Job("Fashion-MNIST", _RBF | {"C": 10}, _PAIRS, _PAIRS, "2.5x"),
    ],
    "small": [
        Job(data, settings, peers, _PAIRS, target)
        for data, target in [
            ("digits", "2x"),
            ("50 classes of 20 rows", "2x"),
            ("200 points in 3 classes", "1x"),
        ]
        for settings, peers in [(_LINEAR, _ALL), (_RBF, _PAIRS)]
    ],
}


def main(*titles: str) -> None:
    for title in titles or TABLES:
        races = [(job, race(job)) for job in TABLES[title]]
        ratios = print_times(f"Fits, one against one: {title}", 0, races)
        print(f"\nGeometric mean: {geometric_mean(ratios):.1f}x")
        print_predictions(races)


if __name__ == "__main__":
    main(*sys.argv[1:])
