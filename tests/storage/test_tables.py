"""The tables, on real databases built by the real migrations."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import NullPool, create_engine, event, func, select

from separatrix.errors import CannotStart, ModelInUse, NoHistory, StorageFull
from separatrix.readers.reading import Body
from separatrix.storage import tables
from separatrix.storage.aliases import AliasTable
from separatrix.storage.cache import ModelCache
from separatrix.storage.database import Database
from separatrix.storage.jobs import JobTable, TrainingRequest
from separatrix.storage.models import Destination, ModelTable
from separatrix.storage.upgrade import migrate
from tests.samples import clouds, fitted

MINE = Destination("me")
MODEL = fitted(clouds())
REQUEST = TrainingRequest(Body(os.urandom(2_500_000), "text/csv", "a.csv"), {"name": "a\0b"})


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    url = f"sqlite:///{tmp_path}/models.db"
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
    with create_engine(url, poolclass=NullPool).begin() as connection:
        migrate(connection)
    opened = Database(url)
    yield opened
    opened.close()


def count(database, table):
    with database.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_the_migrations_build_the_declared_schema(database):
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_alembic_takes_a_new_database_to_be_current(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/new/models.db")
    with database.write() as connection:
        migrate(connection)
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
    database.close()


def test_a_newer_schema_is_refused(tmp_path):
    url = f"sqlite:///{tmp_path}/models.db"
    newer, older = Database(url), Database(url)
    with newer.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(CannotStart, match="newer release"):
        older.check()
    newer.close()
    older.close()


def test_a_job_keeps_its_request_until_it_ends(database):
    jobs = JobTable(database)
    jobs.enqueue(REQUEST, MINE)
    claim = jobs.claim([])
    assert jobs.request(claim) == REQUEST
    jobs.finish(claim, MODEL)
    assert count(database, tables.job_bodies) == 0


def test_each_job_is_claimed_once(database):
    jobs = JobTable(database)
    queued = [jobs.enqueue(TrainingRequest(Body(b"x", None), {}), MINE).id for _ in range(12)]
    with ThreadPoolExecutor(4) as threads:
        claims = list(threads.map(jobs.claim, [[]] * 16))
    assert sorted(claim.job_id for claim in claims if claim) == sorted(queued)


def test_only_the_current_lease_stores_a_model(database):
    jobs = JobTable(database)
    job = jobs.enqueue(REQUEST, MINE)
    stale = jobs.claim([])
    with database.write() as connection:
        connection.execute(tables.jobs.update().values(lease_ends=0))
    assert jobs.claim([job.id]) is None
    current = jobs.claim([])
    jobs.finish(stale, MODEL)
    assert (jobs.renew(stale, 0.5), count(database, tables.models)) == (False, 0)
    for _ in range(2):
        jobs.finish(current, MODEL)
    assert (jobs.get("me", job.id).attempts, count(database, tables.models)) == (2, 1)


def test_a_cancelled_job_stores_no_model(database):
    jobs = JobTable(database)
    job = jobs.enqueue(REQUEST, MINE)
    claim = jobs.claim([])
    jobs.cancel("me", job.id)
    jobs.finish(claim, MODEL)
    assert (jobs.get("me", job.id).status, count(database, tables.models)) == ("cancelled", 0)


def test_an_alias_that_many_move_and_whose_models_they_delete_stays_whole(database):
    models, aliases = ModelTable(database), AliasTable(database)

    def churn(number):
        stored = models.add(MODEL, Destination("me", "live"))
        if number % 3 == 0:
            with suppress(NoHistory):
                aliases.roll_back("me", "live")
        with suppress(ModelInUse):
            models.delete("me", stored.id)

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(churn, range(36)))
    alias = aliases.get("me", "live")
    assert count(database, tables.aliases) == 1
    assert len({alias["model_id"], *alias["history"]}) == 1 + len(alias["history"])
    assert models.load("me", alias["model_id"])


def test_the_cache_stays_within_its_bytes(database):
    cache = ModelCache(ModelTable(database), AliasTable(database), max_bytes=100_000)

    async def add_and_get():
        added = [await cache.add(MODEL, MINE) for _ in range(20)]
        return [await cache.get("me", stored.id) is stored for stored in reversed(added)]

    still_in_memory = asyncio.run(add_and_get())
    assert 0 < sum(still_in_memory) < 100_000 / 16_000


def test_a_full_sqlite_file_fails_the_check_until_there_is_room(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/models.db")

    database.check()
    pages = 1

    @event.listens_for(database._backend.engine, "checkout")
    def allow_pages(connection, *_):  # each pooled connection has a limit of its own
        connection.execute(f"PRAGMA max_page_count = {pages}")

    with pytest.raises(StorageFull):
        JobTable(database).enqueue(REQUEST, MINE)
    with pytest.raises(StorageFull):
        database.check()
    pages = 100_000
    database.check()
    assert count(database, tables.jobs) == count(database, tables.probes) == 0
    database.close()
