import gc
import os
import threading
import time
import weakref

import numpy as np
import pytest

from separatrix.native.threads import Cores, allowed_cores


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {}, 8),
        ("0::/", {"cpu.max": "max 100000\n"}, 8),
        ("0::/", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/", {"cpu.max": "10000 100000\n"}, 1),
        ("0::/", {"cpu.max": "6400000 100000\n"}, 8),
        ("0::/a/b", {"a/b/cpu.max": "300000 100000", "other/cpu.max": "1 100000"}, 3),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "200000 100000"}, 2),
        ("0::/a/b", {"a/b/cpu.max": "400000 100000", "a/cpu.max": "200000 100000"}, 2),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        # A container that sees its host's name for its group, and only that group's files.
        ("4:cpu,cpuacct:/docker/1", {"cpu/cpu.cfs_quota_us": "3", "cpu/cpu.cfs_period_us": "1"}, 3),
        ("2:pids:/\n1:cpu:/a", {"cpu/a/cpu.cfs_quota_us": "3", "cpu/a/cpu.cfs_period_us": "1"}, 3),
    ],
)
def test_the_cores_follow_the_tightest_quota(membership, files, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert allowed_cores(tmp_path) == expected


def test_every_core_is_used():
    all_three = threading.Barrier(3, timeout=60)
    assert sorted(Cores(3).map(lambda _: all_three.wait(), range(3))) == [0, 1, 2]


def test_nested_work_keeps_its_order_and_shares_the_cores():
    cores, places = Cores(3), threading.Semaphore(3)

    def work(item):
        assert places.acquire(blocking=False)
        time.sleep(0.001)
        places.release()
        return item

    results = cores.map(lambda first: cores.map(work, range(first, first + 10)), range(0, 80, 10))
    assert results == [list(range(first, first + 10)) for first in range(0, 80, 10)]


def test_an_error_on_any_thread_reaches_the_caller():
    caller, both = threading.get_ident(), threading.Barrier(2, timeout=60)

    def fail_on_the_helper(_):
        both.wait()
        if threading.get_ident() != caller:
            raise LookupError

    with pytest.raises(LookupError):
        Cores(2).map(fail_on_the_helper, range(2))


@pytest.mark.parametrize(("rows", "row_cost"), [(0, 1), (5, 1), (1000, 1e4), (3, 1e9)])
def test_a_split_covers_each_row_once(rows, row_cost):
    parts = Cores(2).split(lambda part: range(rows)[part], rows, row_cost, multiple=32)
    assert [row for part in parts for row in part] == list(range(rows))
    assert all(part.start % 32 == 0 for part in parts)


def test_mapped_data_is_freed_without_the_garbage_collector():
    data = np.ones(10)
    watched = weakref.ref(data)
    gc.disable()
    try:
        assert Cores(1).map(data.__getitem__, range(10)) == [1] * 10
        del data
        assert watched() is None
    finally:
        gc.enable()
