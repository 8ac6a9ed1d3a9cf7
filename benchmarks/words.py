"""Raw text with no settings, beside scikit-learn's TfidfVectorizer and LinearSVC.

Our training is timed through HTTP, from the CSV's bytes to the stored model. scikit-learn's is
timed in process from the same bytes, and stores nothing. Both predict through HTTP.
"""

import sys
import time
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.client import Body, Client, fresh_server, json_body, plain_server
from benchmarks.data import public_file
from benchmarks.peers.text_api import fitted, same_features, words_and_pairs
from benchmarks.timing import best_time, milliseconds, peak_memory, print_header, print_row

ACCURACIES = {"banking77": 0.91, "SMS spam": None, "news20": 0.86}
"""The targets. None stands for scikit-learn's better result."""


def texts(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training rows and the test rows. The SMS messages have every fourth held out."""
    read = partial(pd.read_csv, header=0, keep_default_na=False, usecols=[0, 1])
    if name == "SMS spam":
        table = read(public_file("spam.csv"), encoding="latin-1").set_axis(
            ["label", "text"], axis=1
        )
        return table[table.index % 4 > 0], table[::4]
    suffix = ".csv.gz" if name == "news20" else ".csv"
    files = (public_file(f"{name}-{part}{suffix}") for part in ("train", "test"))
    training, testing = (read(file, names=["text", "label"]) for file in files)
    return training, testing


def as_csv(table: pd.DataFrame) -> Body:
    return Body(table.to_csv(index=False).encode(), "text/csv")


def compare_training(client: Client, names: list[str]) -> None:
    columns = ["data", "terms", "ours", "the same features", "words and pairs", "target accuracy"]
    print_header("Training: ms · accuracy on the test rows · our speed-up (3x; 1x)", columns)
    for name in names:
        training, testing = texts(name)
        body = as_csv(training)
        seconds = best_time(partial(client.train, body), 4)
        model = client.post("/v1/models", body)
        accuracy = client.post(f"/v1/models/{model['id']}/evaluate", as_csv(testing))["accuracy"]
        cells, theirs = [f"{milliseconds(seconds)} · {accuracy:.2%}"], []
        for pipeline in same_features(model["input"]["columns"][0]["fragments"]), words_and_pairs():
            took = best_time(partial(fitted, pipeline, body.content), 3, 2.0)
            theirs.append(pipeline.score(testing["text"], testing["label"]))
            cells.append(f"{milliseconds(took)} · {theirs[-1]:.2%} · {took / seconds:.1f}x")
        target = ACCURACIES[name] or max(theirs)
        verdict = f"{target:.2%}, {'met' if accuracy >= target else 'missed'}"
        print_row([name, f"{model['n_features']:,}", *cells, verdict])


def compare_predictions(client: Client) -> None:
    training, testing = texts("banking77")
    columns = ["texts", "ours", "ours, top_k=1", "the pipeline behind FastAPI", "speed-up (3x)"]
    print_header("Predicting banking77 through HTTP, median ms", columns)
    with plain_server("text_api") as plain:
        peer, path = Client(plain.port), client.train(as_csv(training)) + "/predict"
        peer.post("/train?fragments=true", as_csv(training))
        for rows, rounds in (1, 300), (1000, 15):
            body = json_body(records=testing[["text"]].head(rows).to_dict("records"))
            calls = [(client, path), (client, f"{path}?top_k=1"), (peer, "/predict")]
            times = [
                [best_time(partial(caller.send, "POST", to, body), 1) for caller, to in calls]
                for _ in range(rounds)
            ]
            medians = np.median(times, axis=0)
            print_row([f"{rows:,}", *map(milliseconds, medians), f"{medians[2] / medians[0]:.1f}x"])


def show_growth() -> None:
    print_header("A tenth of news20, and all of it", ["texts", "MB sent", "terms", "ms", "MB used"])
    training, _ = texts("news20")
    for table in training[::10], training:
        with fresh_server() as server:
            client, body = Client(server.port), as_csv(table)
            client.train(as_csv(training[::200]))  # loads the code
            started = time.perf_counter()
            model, megabytes = peak_memory(
                partial(client.post, "/v1/models", body), server.process.pid
            )
            took = milliseconds(time.perf_counter() - started)
        size, terms = f"{len(body.content) / 1e6:.1f}", f"{model['n_features']:,}"
        print_row([f"{len(table):,}", size, terms, took, f"{megabytes:.0f}"])


def main(*parts: str) -> None:
    """`parts` are names of data, "predict" and "growth". By default, all of them."""
    parts = parts or (*ACCURACIES, "predict", "growth")
    with fresh_server() as server:
        if names := [name for name in parts if name in ACCURACIES]:
            compare_training(Client(server.port), names)
        if "predict" in parts:
            compare_predictions(Client(server.port))
    if "growth" in parts:
        show_growth()


if __name__ == "__main__":
    main(*sys.argv[1:])
