"""A real PostgreSQL in a temporary folder, which tests may stop and start."""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import psutil
from sqlalchemy import NullPool, create_engine

from tests.servers import find_program, free_port, listening, missing


def _programs():
    on_path = shutil.which("pg_ctl")
    found = [on_path] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    if not found:
        missing("PostgreSQL's pg_ctl is not installed")
    return Path(found[-1]).parent


def execute(url, statement):
    with create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT").connect() as session:
        session.exec_driver_sql(statement)


class Postgres:
    def __enter__(self):
        self._programs, self._port = _programs(), free_port()
        self._folder = tempfile.mkdtemp(prefix="postgres-")
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--username=test", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder}"
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self):
        """As in a crash: connections are cut, and the next start recovers from the log."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    @contextmanager
    def frozen(self):
        """Connections stay open, and nothing answers on them."""
        pid = Path(self._folder, "data/postmaster.pid").read_text().split()[0]
        postmaster = psutil.Process(int(pid))
        with ExitStack() as thaw:
            postmaster.suspend()
            thaw.callback(postmaster.resume)
            for child in postmaster.children():
                with suppress(psutil.NoSuchProcess):
                    child.suspend()
                    thaw.callback(child.resume)
            yield

    def new_database(self, options=""):
        server, name = f"postgresql://test@127.0.0.1:{self._port}", f"test_{uuid4().hex}"
        execute(f"{server}/postgres", f"CREATE DATABASE {name} {options}")
        return f"{server}/{name}"

    @contextmanager
    def pooled(self, url):
        """The URL of that database behind PgBouncer, in transaction mode."""
        program, port = find_program("pgbouncer"), free_port()
        settings = Path(self._folder, "pgbouncer.ini")
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._port} user=test\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
        )
        with listening([program, "--quiet", settings], port, user=self._user):
            yield url.replace(f":{self._port}/", f":{port}/")

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True)
