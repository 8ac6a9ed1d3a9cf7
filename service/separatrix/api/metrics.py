"""Prometheus metrics. With several workers they live in shared files, and a scrape sums them."""

import os
from contextlib import suppress
from functools import cache

from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Histogram,
    disable_created_metrics,
    generate_latest,
    multiprocess,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from separatrix.errors import StorageUnavailable
from separatrix.storage.jobs import UNFINISHED, JobTable

disable_created_metrics()  # type: ignore[no-untyped-call]

_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"})
_requests = Counter(
    "separatrix_http_requests", "Requests that have ended.", ["method", "route", "status"]
)
_durations = Histogram(
    "separatrix_http_request_duration_seconds",
    "From a request's headers to the end of its reply.",
    ["method", "route"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60, 600),
)


def observe(method: str, route: str, status: int, seconds: float) -> None:
    counter, histogram = _series(method if method in _METHODS else "OTHER", route, status)
    counter.inc()
    histogram.observe(seconds)


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return _requests.labels(method, route, status), _durations.labels(method, route)


class _Jobs(Collector):
    """Read from the database, so every worker and replica gives the same."""

    def __init__(self, table: JobTable) -> None:
        self._table = table

    def collect(self) -> list[GaugeMetricFamily]:
        jobs = GaugeMetricFamily("separatrix_jobs", "Unfinished jobs.", labels=["status"])
        with suppress(StorageUnavailable):
            for status in UNFINISHED:
                jobs.add_metric([status], self._table.count(status))
        up = GaugeMetricFamily("separatrix_database_up", "1 if it answers.", len(jobs.samples) > 0)
        return [jobs, up]


def exposition(jobs: JobTable) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Jobs(jobs))
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REGISTRY)
    return generate_latest(registry)
