"""Views of many features: their fidelity, and the CPU time of a boundary beside a slice's."""

import time
from dataclasses import replace

import numpy as np
from pydantic import TypeAdapter
from sklearn import datasets

from benchmarks.data import as_dataset
from benchmarks.timing import milliseconds, print_header, print_row
from separatrix.core.model import Model
from separatrix.core.spec import Spec
from separatrix.geometry.boundary import View, boundary
from separatrix.training.fit import fit


def tables() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    names = "iris", "wine", "breast_cancer", "digits"
    known = {name: getattr(datasets, f"load_{name}")(return_X_y=True) for name in names}
    return known | {
        f"100 classes, {features} features": datasets.make_blobs(
            2000, features, centers=100, random_state=0
        )
        for features in (2, 10)
    }


def cpu_seconds(model: Model, view: View, afresh: bool) -> float:
    """The least of three. A copy of a model hasn't yet found its plane."""
    times = []
    for _ in range(3):
        drawn, started = replace(model) if afresh else model, time.process_time()
        boundary(drawn, view)
        times.append(time.process_time() - started)
    return min(times)


def main() -> None:
    columns = [
        "data",
        "kernel",
        "fidelity",
        "a slice's",
        "CPU ms: first",
        "again",
        "a slice, first",
    ]
    print_header("The default view, beside a slice along features 0 and 1", columns)
    for name, (points, codes) in tables().items():
        for kernel in ("linear", "rbf"):
            spec = TypeAdapter(Spec).validate_python({"kernel": kernel, "scaling": "standard"})
            model, views = (
                fit(as_dataset(np.ascontiguousarray(points, float), codes), spec),
                (View(), View(axes="0,1")),
            )
            fidelities = [f"{boundary(model, view).view.fidelity:.1%}" for view in views]
            runs = [(views[0], True), (views[0], False), (views[1], True)]
            print_row(
                [
                    name,
                    kernel,
                    *fidelities,
                    *(milliseconds(cpu_seconds(model, *run)) for run in runs),
                ]
            )


if __name__ == "__main__":
    main()
