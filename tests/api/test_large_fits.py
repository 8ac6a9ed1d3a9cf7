"""Large fits make no rows × rows matrix. Linux keeps the peaks that show it."""

import bz2
import platform
import re
import sys
from pathlib import Path

import psutil
import pytest

from tests.calls import ASYNC, NPY, as_npy
from tests.samples import clouds
from tests.servers import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")


def train_and_measure(start_server, content, media_type, **settings):
    """The reply's `training`, and the most bytes that the server has held."""
    server = start_server()
    headers = {"Content-Type": media_type}
    reply = server.client.post("/v1/models", content=content, headers=headers, params=settings)
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return reply.json()["training"], 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1])


def test_a_million_rows_fit_in_a_gigabyte(start_server):
    dataset = clouds(1_000_000, features=10, apart=0.5)
    content = as_npy({"points": dataset.points, "labels": dataset.codes})
    training, peak = train_and_measure(start_server, content, "application/x-npy")
    assert training["converged"]
    assert dataset.points.nbytes < peak < 1e9


def test_rbf_on_ijcnn1_fits_in_a_gigabyte(start_server, data_dir):
    content = bz2.decompress((data_dir / "ijcnn1.bz2").read_bytes())
    training, peak = train_and_measure(
        start_server, content, "text/x-libsvm", kernel="rbf", gamma="scale", C=10
    )
    assert (training["converged"], training["n_points"]) == (True, 49_990)
    assert peak < 1e9


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is asked to give back")
def test_a_cancelled_fit_gives_its_memory_back(start_server):
    server, dataset = start_server(), clouds(600_000, features=10, apart=0.2)
    content = as_npy({"points": dataset.points, "labels": dataset.codes})
    process = psutil.Process(server.process.pid)
    at_rest = process.memory_info().rss
    reply = server.client.post(
        "/v1/models?kernel=rbf&search=true", content=content, headers=NPY | ASYNC
    )
    server.wait_until_busy(2)
    assert process.memory_info().rss > at_rest + 100e6
    server.client.post(f"{reply.headers['location']}/cancel")
    wait_until(lambda: process.memory_info().rss < at_rest + 60e6, seconds=30)
