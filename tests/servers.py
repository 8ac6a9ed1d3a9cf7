"""A real `separatrix serve`, in a process of its own, on a free port of this machine."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest

PATIENCE = 180
"""Seconds. A first start compiles the solvers, and tests may share their cores."""


def missing(reason):
    """Skip for want of something that a user's machine may lack, but CI may not."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def find_program(name):
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    return shutil.which(name, path=path) or missing(f"{name} is not installed")


@contextmanager
def listening(command, port, **options):
    """Run another program's server, from when it listens on that port of this machine."""

    def listens():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, **options) as process:
        try:
            wait_until(listens)
            yield
        finally:
            process.terminate()


def public_data():
    """The folder of public data sets."""
    folder = os.environ.get("SEPARATRIX_DATA")
    if not folder or not Path(folder).is_dir():
        missing("SEPARATRIX_DATA doesn't name the folder of public data")
    return Path(folder)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=PATIENCE):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} seconds"
        time.sleep(0.05)
    return value


def environment(folder, **settings):
    """This process's variables, with these settings alone and a data folder of its own."""
    kept = {name: value for name, value in os.environ.items() if "SEPARATRIX_" not in name}
    own = {f"SEPARATRIX_{name.upper()}": str(value) for name, value in settings.items()}
    return kept | {"SEPARATRIX_DATABASE_URL": f"sqlite:///{Path(folder, 'models.db')}"} | own


class Server:
    """`Server(folder, api_keys="a,b")` sets SEPARATRIX_API_KEYS. `client` is an httpx.Client."""

    def __init__(self, folder, *arguments, **settings):
        self.folder = Path(folder)
        self.port = settings.pop("port", None) or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [sys.executable, "-m", "separatrix", "serve", *arguments]
        self.environment = environment(folder, port=self.port, **settings)
        self.client = httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False)
        self.process = None
        self._log = self.folder / f"server-{self.port}.log"
        self.output = self._log.with_suffix(".out")

    def __enter__(self):
        try:
            return self.launch().wait()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    @property
    def log(self):
        return self._log.read_text()

    def launch(self):
        with self._log.open("a") as log, self.output.open("a") as output:
            options = {"env": self.environment, "stdout": output, "stderr": log}
            self.process = subprocess.Popen(self.command, **options)
        return self

    def wait(self, path="/readyz"):
        def answers():
            assert self.process.poll() is None, self.log
            with suppress(httpx.TransportError):
                return self.client.get(path).is_success

        wait_until(answers)
        return self

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def cpu_seconds(self):
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def wait_until_busy(self, seconds=0.5):
        """Return once the server has computed for so long."""
        before = self.cpu_seconds()
        wait_until(lambda: self.cpu_seconds() > before + seconds)

    def wait_until_idle(self):
        """Return the CPU seconds that the server used before it came to rest."""
        before, process = self.cpu_seconds(), psutil.Process(self.process.pid)
        wait_until(lambda: process.cpu_percent(interval=0.5) < 5, seconds=60)
        return self.cpu_seconds() - before

    def stop(self):
        """Send SIGTERM, and return the exit status."""
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.client.close()
        try:
            self.stop()
        finally:
            self.kill()
