"""PostgreSQL as people have it: pooled, oddly encoded, shared with other programs, locked down."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from separatrix.errors import CannotStart
from separatrix.storage.database import Database
from tests.calls import A_SECOND_LONG, FOUR_POINTS, finished, refusal, submit, train
from tests.postgres import execute

NAME = "Größe 大小"


def test_it_works_through_pgbouncer_on_a_sql_ascii_database(postgres, start_server):
    url = postgres.new_database("ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    with postgres.pooled(url) as pooled, ThreadPoolExecutor(8) as threads:
        server = start_server(database_url=pooled, cache_bytes=0)
        client = server.client
        location = submit(client, A_SECOND_LONG | {"name": NAME})
        list(threads.map(lambda _: train(client), range(100)))
        model_id = finished(client, location)["model_id"]
        assert client.get(f"/v1/models/{model_id}").json()["name"] == NAME
        assert "The database failed" not in server.log

        execute(f"{url}?client_encoding=utf8", "ALTER TABLE models RENAME TO moved")
        refusal(client.post("/v1/models", json=FOUR_POINTS), 500, "storage_misconfigured")


def refusal_to_start(url):
    with closing(Database(url)) as database, pytest.raises(CannotStart) as refused:
        database.check_at_start()
    return refused.value.detail


def test_a_clashing_table_is_no_passing_outage(postgres):
    url = postgres.new_database()
    execute(url, "CREATE TABLE models (make text)")
    assert '"models" already exists' in refusal_to_start(url)


def test_a_missing_right_is_no_passing_outage(postgres):
    url = postgres.new_database()
    guests = url.replace("test@", "guest@")
    assert '"guest" does not exist' in refusal_to_start(guests)
    execute(url, "CREATE ROLE guest LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    assert "permission denied for schema" in refusal_to_start(guests)
    with closing(Database(url)) as database:
        database.check_at_start()
    execute(url, "GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO guest")
    assert "right to DELETE" in refusal_to_start(guests)
    execute(url, "GRANT DELETE ON ALL TABLES IN SCHEMA public TO guest")
    with closing(Database(guests)) as database:
        database.check()
