"""Budgets, checkpoints and deadlines, with real threads."""

import asyncio
import threading
import time
from contextlib import closing

import pytest

from separatrix.errors import ServerBusy, ShuttingDown, TimeLimitExceeded, TooManyUploads
from separatrix.jobs import fits
from separatrix.jobs.budgets import Budget, Resources
from separatrix.jobs.trainer import Trainer
from separatrix.jobs.work import Work
from separatrix.limits import Limits
from separatrix.native.threads import cores
from separatrix.readers.reading import Body
from separatrix.serialising import to_json
from separatrix.settings import Settings
from separatrix.storage.database import Database
from separatrix.storage.jobs import JobTable, TrainingRequest
from separatrix.storage.models import Destination
from tests.calls import A_SECOND_LONG


def resources(**changes):
    defaults = {"body_bytes": 100, "turns": 1, "wait_seconds": 0.2, "run_seconds": 60}
    return Resources(Limits(max_cells=5_000_000), **defaults | changes)


def spin(work, until=None):
    while not (until and until.is_set()):
        work.checkpoint()


async def until_held(budget, work):
    while not budget.held_by(work):
        await asyncio.sleep(0.01)


def test_large_matrices_take_turns_and_small_ones_pass():
    async def scenario(shared):
        async def allocate(rows):
            with closing(Work(shared, "")) as work:
                await work.run(work.limits.reserve_dense, rows, 1000)

        holder = Work(shared, "")
        await holder.run(holder.limits.reserve_dense, 4500, 1000)
        await allocate(1000)
        with pytest.raises(TooManyUploads):
            await allocate(3000)
        with pytest.raises(TooManyUploads):
            await Work(shared, "").run(list, cells=3_000_000)
        asyncio.get_running_loop().call_later(0.05, holder.close)
        shared.wait_seconds = 60
        await allocate(3000)
        assert await Work(shared, "").run(str, "alone", cells=10**9) == "alone"

    asyncio.run(scenario(resources()))


def test_long_work_takes_turns_and_no_owner_shuts_out_another():
    async def scenario(shared):
        first, second, others = Work(shared, "a"), Work(shared, "a"), Work(shared, "b")
        enough = threading.Event()
        spinning = [asyncio.create_task(work.run(spin, work, enough)) for work in (first, others)]
        for work in (first, others):
            await until_held(shared.turns, work)
        assert await Work(shared, "a").run(str, "short") == "short"
        with pytest.raises(ServerBusy):
            await second.run(spin, second)
        enough.set()
        await asyncio.gather(*spinning)
        assert not shared.turns.held_by(first)

    asyncio.run(scenario(resources()))


def test_room_goes_first_to_the_owner_who_holds_least():
    async def scenario(shared):
        budget = Budget(2, ServerBusy)
        works = [Work(shared, owner) for owner in "aaab"]
        holds = [asyncio.create_task(work.hold(budget, 1)) for work in works]
        await asyncio.wait(holds[:2])
        works[0].close()
        await holds[3]
        assert [budget.held_by(work) for work in works] == [0, 1, 0, 1]

    asyncio.run(scenario(resources()))


def test_shares_that_grow_in_steps_never_block_one_another():
    budget, first, second = Budget(100, ServerBusy), Work(None, ""), Work(None, "")
    assert budget.try_hold(first, 50, eventually=80)
    assert not budget.try_hold(second, 30, eventually=80)
    assert budget.try_hold(second, 10, eventually=20)
    assert budget.try_hold(first, 80, eventually=80)


@pytest.mark.parametrize("error", [TimeLimitExceeded, ShuttingDown, ConnectionError])
def test_a_deadline_a_shutdown_and_a_departure_each_end_the_thread(error):
    async def scenario(shared):
        async def departure():
            await asyncio.sleep(0.2 if error is ConnectionError else 600)
            return ConnectionError()

        if error is ShuttingDown:
            asyncio.get_running_loop().call_later(0.2, shared.close, lambda: ShuttingDown("Bye."))
        with closing(Work(shared, "", departure)) as work, pytest.raises(error):
            await work.run(spin, work, cells=2_000_000)
        await asyncio.to_thread(shared.threads.shutdown)
        assert shared.cells.held_by(work) == shared.turns.held_by(work) == 0

    asyncio.run(scenario(resources(run_seconds=0.2 if error is TimeLimitExceeded else 600)))


def test_work_with_no_checkpoint_stops_between_the_items_that_it_spreads():
    done = []

    async def scenario(shared):
        with closing(Work(shared, "")) as work, pytest.raises(TimeLimitExceeded):
            await work.run(cores.map, lambda item: done.append(time.sleep(0.01)), range(10_000))
        await asyncio.to_thread(shared.threads.shutdown)

    asyncio.run(scenario(resources(run_seconds=0.2)))
    assert len(done) < 10_000


@pytest.mark.parametrize("as_job", [False, True])
def test_a_long_fit_is_read_once_and_begun_once(as_job, tmp_path, monkeypatch):
    calls = []

    def counted(module, name):
        original = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, **k: calls.append(name) or original(*a, **k))

    counted(fits, "read_training")
    counted(fits, "fit_model")

    async def scenario(shared, jobs):
        trainer = Trainer(Settings(quick_fit_seconds=0.01), jobs, shared)
        fit = fits.Fit(TrainingRequest(Body(to_json(A_SECOND_LONG), "application/json"), {}))
        with closing(Work(shared, "me")) as work:
            if not as_job:
                return await trainer.train(work, fit)
            job = await trainer.submit(work, fit, Destination("me"))
        assert job.status == "running"
        while job.status == "running":
            await asyncio.sleep(0.05)
            job = jobs.get("me", job.id)
        return job.model_id

    with closing(Database(f"sqlite:///{tmp_path}/models.db")) as database:
        assert asyncio.run(scenario(resources(), JobTable(database)))
    assert calls == ["read_training", "fit_model"]
