"""Training through HTTP with an npy body, the durable write included, beside fits in process."""

import sys
from functools import partial
from urllib.parse import urlencode

from benchmarks.client import Client, as_npy, fresh_server
from benchmarks.data import load
from benchmarks.fits import PATIENCE, TABLES, Table, describe, measure
from benchmarks.timing import best_time, geometric_mean, milliseconds, print_header, print_row

FEWEST_ROWS = 5000


def compare(client: Client, title: str, table: Table) -> None:
    columns = ["data", "body (MB)", "through HTTP", "our fit alone", "faster peer's fit"]
    print_header(f"Training through HTTP, in ms: {title}", [*columns, "speed-up"])
    ratios = []
    for data, settings in table.jobs:
        points, codes = load(data)
        if len(points) < FEWEST_ROWS:
            continue
        alone, *peers = (measure(name, data, settings) for name in ["Separatrix", *table.peers])
        fastest = min(peer.seconds if peer else PATIENCE for peer in peers)
        body = as_npy(points, codes)
        seconds = best_time(partial(client.train, body, urlencode(settings)), 7, 2.0)
        ratios.append(fastest / seconds)
        times = map(milliseconds, [seconds, alone.seconds, fastest])
        size = f"{len(body.content) / 1e6:.1f}"
        print_row([describe(data, settings), size, *times, f"{ratios[-1]:.1f}x"])
    print(f"\nGeometric mean: {geometric_mean(ratios):.1f}x")


def main(*titles: str) -> None:
    with fresh_server() as server:
        for title in titles or ("rbf", "linear"):
            compare(Client(server.port), title, TABLES[title])


if __name__ == "__main__":
    main(*sys.argv[1:])
