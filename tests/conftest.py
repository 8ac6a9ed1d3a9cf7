from contextlib import ExitStack
from importlib.util import find_spec

import pytest

from tests.postgres import Postgres
from tests.servers import Server, missing, public_data


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server with default settings, shared by all tests."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    return server.client


@pytest.fixture
def start_server(tmp_path):
    """Starts a server for one test: `start_server("--workers", "2", api_keys="a,b")`.

    The servers of one test share a SQLite file, unless they are given a `database_url`.
    """
    with ExitStack() as servers:
        yield lambda *arguments, **settings: servers.enter_context(
            Server(tmp_path, *arguments, **settings)
        )


@pytest.fixture(scope="session")
def data_dir():
    return public_data()


@pytest.fixture(scope="session")
def postgres():
    if not find_spec("psycopg"):
        missing("the `postgres` extra is not installed")
    with Postgres() as running:
        yield running
