"""Training from each format of file through HTTP, beside the same table as CSV; and reading the
formats in process, beside their usual readers.

Our reading includes every check, and ends with the points that a fit takes.
"""

import gzip
import io
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import scipy.io.arff
import scipy.sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from benchmarks.client import Body, Client, fresh_server
from benchmarks.data import generated
from benchmarks.reading import Case
from benchmarks.timing import best_time, milliseconds, print_header, print_row
from separatrix.limits import DEFAULT_LIMITS
from separatrix.readers import reading
from tests.readers.files import parquet, workbook

PARQUET = "application/vnd.apache.parquet"


def table(rows: int, features: int) -> pl.DataFrame:
    points, codes = generated(rows, features)
    colours = np.random.default_rng(0).choice(["red", "green", "blue"], rows)
    return pl.DataFrame(points.round(4)).with_columns(colour=colours, label=codes)


def compare_parquet(client: Client) -> None:
    columns = ["rows", "columns", "CSV", "Parquet", "speed-up (1x)"]
    print_header("Training a linear model through HTTP, ms", columns)
    for rows, features in (200, 10), (10_000, 10), (300_000, 20), (5000, 300):
        frame = table(rows, features)
        bodies = Body(frame.write_csv().encode(), "text/csv"), Body(parquet(frame), PARQUET)
        times = [best_time(partial(client.train, body), 30, 1.5) for body in bodies]
        print_row(
            [f"{rows:,}", frame.width, *map(milliseconds, times), f"{times[0] / times[1]:.1f}x"]
        )


def cases() -> Iterator[Case]:
    def case(
        name: str, content: bytes, peer_name: str, peer: Callable[[io.BytesIO], object]
    ) -> Case:
        upload = reading.Body(content, None, "file")
        return name, upload, peer_name, lambda: peer(io.BytesIO(content))

    frame = table(10_000, 10)
    sheet = workbook(Sheet=[frame.columns, *frame.rows()])
    yield case("xlsx", sheet, "pandas with calamine", partial(pd.read_excel, engine="calamine"))
    packed = gzip.compress(frame.write_csv().encode())
    yield case("gzip of CSV", packed, "pandas", partial(pd.read_csv, compression="gzip"))
    kinds = {"colour": "{red,green,blue}", "label": "{0,1}"}
    lines = [f"@attribute {name} {kinds.get(name, 'real')}" for name in frame.columns]
    text = "\n".join(["@relation r", *lines, "@data", frame.write_csv(include_header=False)])
    yield case("ARFF", text.encode(), "SciPy", read_arff)
    rng, file = np.random.default_rng(0), io.BytesIO()
    wide = scipy.sparse.random_array((10_000, 1_000_000), density=1e-4, format="csr", rng=rng)
    wide.indices, wide.indptr = wide.indices.astype(np.int32), wide.indptr.astype(np.int32)
    dump_svmlight_file(wide, rng.integers(0, 20, 10_000), file)
    yield case("LIBSVM, 1,000,000 wide", file.getvalue(), "scikit-learn", load_svmlight_file)


def read_arff(file: io.BytesIO) -> object:
    return scipy.io.arff.loadarff(io.TextIOWrapper(file, "utf-8"))


def compare_readers() -> None:
    print_header("Reading 10,000 rows", ["body", "ours, ms", "peer", "peer, ms", "ratio"])
    for name, body, peer_name, peer in cases():
        read = partial(reading.read_training, body, {}, DEFAULT_LIMITS)
        ours, theirs = best_time(read, budget=1), best_time(peer, budget=1)
        print_row(
            [name, milliseconds(ours), peer_name, milliseconds(theirs), f"{theirs / ours:.1f}x"]
        )


def main() -> None:
    with fresh_server() as server:
        compare_parquet(Client(server.port))
    compare_readers()


if __name__ == "__main__":
    main()
