"""One-row predictions by alias and with a token, beside those by ID and key. Linux only.

The target is at least 90% of the requests a second. The server has one core, and wrk another.
"""

import shutil
import sys
import tempfile
from contextlib import closing
from operator import itemgetter

import numpy as np

from benchmarks.data import generated
from benchmarks.serving import Route, as_points, as_tensor, first_output, start, under_load
from benchmarks.timing import print_header, print_row
from tests.calls import train
from tests.servers import Server

KEY, ALIAS = "a-key-as-long-as-a-real-one-would-be", "live"
TARGET = 0.9


def main(rounds: str = "7") -> None:
    if not shutil.which("wrk"):
        sys.exit("This benchmark needs wrk. Install it with your system's package manager.")
    points, codes = generated(2000, 10)
    with tempfile.TemporaryDirectory() as folder, closing(Server(folder, api_keys=KEY)) as server:
        start(server, "/readyz")
        client = server.client
        client.headers["Authorization"] = f"Bearer {KEY}"
        model_id = train(
            client, {"points": points.tolist(), "labels": codes.tolist()}, alias=ALIAS
        )["id"]
        token = client.post("/v1/tokens", json={"model": ALIAS}).json()["token"]
        callers = {
            "ID and key": (model_id, KEY),
            "alias and key": (ALIAS, KEY),
            "alias and token": (ALIAS, token),
        }
        title = f"One-row requests a second · share of those by ID and key (target {TARGET:.0%})"
        print_header(title, ["route", *callers])
        for path, body, labels in [
            ("/v1/models/{}/predict", as_points, itemgetter("labels")),
            ("/v2/models/{}/infer", as_tensor, first_output),
        ]:
            routes = [
                (Route(server, path.format(name), body, labels), points[:1], secret)
                for name, secret in callers.values()
            ]
            turns = [[under_load(*route).rate for route in routes] for _ in range(int(rounds))]
            rates = np.median(turns, axis=0)
            cells = [f"{rate:,.0f} · {rate / rates[0]:.0%}" for rate in rates]
            print_row([path.rpartition("/")[2], *cells])


if __name__ == "__main__":
    main(*sys.argv[1:])
