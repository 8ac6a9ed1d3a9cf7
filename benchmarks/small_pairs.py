"""Small tables in many classes, one against one, where the cost of each pair is what counts."""

from benchmarks import pairs
from benchmarks.races import Job

_TARGETS = {"digits": "2x", "50 classes of 20 rows": "2x", "200 points in 3 classes": "1x"}
JOBS = [
    Job(data, settings, peers, pairs.PAIR_PEERS, target)
    for data, target in _TARGETS.items()
    for settings, peers in [(pairs.LINEAR, pairs.LINEAR_PEERS), (pairs.RBF, pairs.PAIR_PEERS)]
]


def main() -> None:
    pairs.main(JOBS)


if __name__ == "__main__":
    main()
