"""Linear models of words and embeddings, one class against the rest: fits, predictions, memory."""

from benchmarks.races import Job, print_memory, print_predictions, print_times, race

_REST = {"multiclass": "one_vs_rest"}
_LINEAR = ["LIBLINEAR"]
_PEERS = ["LIBLINEAR", "LIBSVM", "oneDAL", "LIBLINEAR, squared"]
JOBS = [
    Job("banking77 words", _REST, _PEERS, _LINEAR, "5x"),
    Job("news20 words", _REST, _PEERS, _LINEAR, "5x"),
    Job("news20 words, two classes", {}, _PEERS, _LINEAR, "2x"),
    Job("banking77 embeddings", _REST, _PEERS, _LINEAR, "10x"),
]


def main() -> None:
    races = [(job, race(job)) for job in JOBS]
    print_times("Fits, one against the rest", 0, races)
    print_predictions(races)
    print_memory(races)


if __name__ == "__main__":
    main()
