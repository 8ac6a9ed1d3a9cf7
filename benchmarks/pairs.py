"""Embeddings and images in many classes, one against one: fits and predictions."""

from benchmarks.races import Job, print_predictions, print_times, race
from benchmarks.timing import geometric_mean

LINEAR = {"multiclass": "one_vs_one"}
RBF = {"kernel": "rbf", "gamma": "scale"}
PAIR_PEERS = ["LIBSVM", "oneDAL"]
LINEAR_PEERS = [*PAIR_PEERS, "LIBLINEAR", "LIBLINEAR, squared"]
JOBS = [
    Job("banking77 embeddings", LINEAR, LINEAR_PEERS, PAIR_PEERS, "2.5x"),
    Job("banking77 embeddings", RBF | {"C": 10}, PAIR_PEERS, PAIR_PEERS, "2.5x"),
    Job("Fashion-MNIST", LINEAR | {"C": 0.1}, LINEAR_PEERS, PAIR_PEERS, "2.5x"),
    Job("Fashion-MNIST", RBF | {"C": 10}, PAIR_PEERS, PAIR_PEERS, "2.5x"),
]


def main(jobs: list[Job] = JOBS) -> None:
    races = [(job, race(job)) for job in jobs]
    ratios = print_times("Fits, one against one", 0, races)
    print(f"\nGeometric mean: {geometric_mean(ratios):.1f}x")
    print_predictions(races)


if __name__ == "__main__":
    main()
