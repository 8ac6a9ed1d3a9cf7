"""A bit that flips in the database is noticed, also in what was stored before checksums were."""

import json
from contextlib import closing

import pytest
from alembic import command, config
from sqlalchemy import NullPool, create_engine, select

from separatrix.documents.packed import pack
from separatrix.errors import InternalError, InvalidDocument
from separatrix.readers.reading import Body
from separatrix.storage import tables, upgrade
from separatrix.storage.database import Database
from separatrix.storage.jobs import JobTable, TrainingRequest
from separatrix.storage.models import Destination, ModelTable, StoredModel
from separatrix.storage.pieces import write_pieces
from tests.samples import clouds, fitted

MODEL = fitted(clouds(), kernel="rbf")
REQUEST = TrainingRequest(Body(b"1,2\n" * 600_000, "text/csv", "é.csv"), {"C": "1"})


def store_under_the_first_schema(url):
    with create_engine(url, poolclass=NullPool).begin() as connection:
        configuration = config.Config(attributes={"connection": connection})
        configuration.set_main_option("script_location", str(upgrade._MIGRATIONS))
        command.upgrade(configuration, "0001")
        row = {"id": tables.new_id(), "owner": "me", "created_at": 1}
        summary = StoredModel(**row, model=MODEL, size=0).summary()
        connection.execute(tables.models.insert(), row | {"summary": summary})
        write_pieces(connection, tables.packed_models, row["id"], pack(MODEL))
        sent = {"content_type": "text/csv", "filename": "é.csv", "query": REQUEST.query}
        job = {"status": "queued", "progress": 0, "attempts": 0, "request": sent}
        connection.execute(tables.jobs.insert(), row | job)
        write_pieces(connection, tables.job_bodies, row["id"], REQUEST.body.content)


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").new_database()
    return f"sqlite:///{tmp_path}/models.db"


@pytest.fixture(params=["new", "migrated"])
def database(request, url):
    if request.param == "migrated":
        store_under_the_first_schema(url)
    with closing(Database(url)) as opened:
        if request.param == "new":
            ModelTable(opened).add(MODEL, Destination("me"))
            JobTable(opened).enqueue(REQUEST, Destination("me"))
        yield opened


def flip_a_bit(database, column):
    with database.write() as connection:
        old = connection.scalar(select(column).limit(1))
        new = old[:-9] + bytes([old[-9] ^ 1]) + old[-8:]
        connection.execute(column.table.update().where(column == old).values({column: new}))


def test_a_damaged_summary_is_made_again_and_a_damaged_model_is_refused(database):
    models = ModelTable(database)
    [summary], _ = models.summaries("me", 10, None, None)
    model_id = json.loads(summary)["id"]
    flip_a_bit(database, tables.models.c.summary)
    assert models.summaries("me", 10, None, None)[0] == [summary]
    flip_a_bit(database, tables.packed_models.c.content)
    with pytest.raises(InvalidDocument, match="checksum"):
        models.load("me", model_id)
    models.delete("me", model_id)
    assert models.summaries("me", 10, None, None)[0] == []


def test_a_damaged_job_is_not_run(database):
    jobs = JobTable(database)
    claim = jobs.claim([])

    def set_query(query):
        with database.write() as connection:
            sent = connection.scalar(select(tables.jobs.c.request))
            connection.execute(tables.jobs.update().values(request=sent | {"query": query}))

    set_query({"C": "3"})
    with pytest.raises(InternalError, match="damaged"):
        jobs.request(claim)
    set_query(REQUEST.query)
    assert jobs.request(claim) == REQUEST
    flip_a_bit(database, tables.job_bodies.c.content)
    with pytest.raises(InternalError, match="damaged"):
        jobs.request(claim)
