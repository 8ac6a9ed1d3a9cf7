"""Measuring and printing, shared by the benchmarks."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

Value = TypeVar("Value")


def best_time(function: Callable[[], object], repeats: int = 5, budget: float = 3.0) -> float:
    """The least seconds of up to `repeats` calls. No new call starts after `budget` seconds."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return min(times)


def peak_memory(function: Callable[[], Value], pid: int | str = "self") -> tuple[Value, float]:
    """The function's result, and the most megabytes that it added to a process (Linux only)."""

    def megabytes(field: str) -> float:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) / 1024 for line in lines if line.startswith(field))

    Path(f"/proc/{pid}/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    return function(), megabytes("VmHWM") - before


def geometric_mean(values: Sequence[float]) -> float:
    return math.exp(sum(map(math.log, values)) / len(values))


def milliseconds(seconds: float) -> str:
    value = seconds * 1000
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(title: str, columns: Sequence[str]) -> None:
    """Start a Markdown table."""
    print(f"\n### {title}\n")
    print_row(columns)
    print("|" + "---|" * len(columns))
