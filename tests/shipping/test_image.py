"""The real Dockerfile, built and run by buildah, which needs root but no container engine."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from tests.calls import predict
from tests.servers import PATIENCE, Server, free_port, missing, wait_until
from tests.shipping.tour import take_tour

pytestmark = pytest.mark.shipping

CHECKOUT = Path(__file__).parents[2]
USER = 10001
ISOLATION = "--isolation=chroot"
LIMITS = ["--ulimit=nofile=1024:1024", "--ulimit=nproc=4096:4096"]


class Image:
    def __init__(self, storage, base):
        places = [f"--root={storage}/root", f"--runroot={storage}/run"]
        self._buildah = ["buildah", "--storage-driver=vfs", *places]
        self._call("from", "--name=base", "scratch")
        self._call("add", "base", base, "/")
        self._call("config", "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "base")
        self._call("commit", "--rm", "base", "base")
        options = ["--format=docker", "--build-arg=BASE=localhost/base", "--tag=separatrix"]
        self._call("build", ISOLATION, *LIMITS, *options, CHECKOUT)
        self._call("from", "--name=running", *LIMITS, "localhost/separatrix")
        # buildah would at random mount a volume of its own over the one that it is given.
        self._call("config", "--volume=/data-", "running")
        inspected = json.loads(self._call("inspect", "--type=image", "localhost/separatrix"))
        self.config = inspected["Docker"]["config"]
        self.serve = self.config["Cmd"]

    def command(self, arguments, *options, **variables):
        settings = [f"--env={name}={value}" for name, value in variables.items()]
        run = [*self._buildah, "run", ISOLATION, *options, *settings]
        return [*run, "running", "--", *self.config["Entrypoint"], *arguments]

    def remove(self):
        self._call("rm", "--all")
        self._call("rmi", "--all", "--force")

    def _call(self, *arguments):
        return subprocess.check_output([*self._buildah, *arguments])


class Container(Server):
    """The root belongs to another user and /tmp is mounted read-only: only /data is writable."""

    def __init__(self, image, folder, command, **variables):
        super().__init__(folder)
        (folder / "empty").mkdir(exist_ok=True)
        (folder / "data").mkdir(exist_ok=True)
        os.chown(folder / "data", USER, 0)
        mounts = [f"--volume={folder}/empty:{place}:ro" for place in ("/tmp", "/var/tmp")]
        mounts.append(f"--volume={folder}/data:/data")
        variables |= {"SEPARATRIX_HOST": "127.0.0.1", "SEPARATRIX_PORT": self.port}
        self.command = image.command(command, *mounts, **variables)
        self._check = image.command(
            image.config["Healthcheck"]["Test"][1:], SEPARATRIX_PORT=self.port
        )

    def is_healthy(self):
        return subprocess.run(self._check, capture_output=True).returncode == 0

    def stop(self):
        """As an engine does: the signal goes to the init alone."""
        if self.process.poll() is None:
            next(child for child in self.descendants() if child.name() == "dumb-init").terminate()
        return self.process.wait(PATIENCE)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    base = os.environ.get("BASE_ROOTFS") or missing(
        "BASE_ROOTFS doesn't name a root file system made by .ci/make-base"
    )
    built = Image(tmp_path_factory.mktemp("storage"), base)
    yield built
    built.remove()


def test_the_dockerfile_passes_hadolint():
    hadolint = Path(sys.executable).with_name("hadolint")
    assert subprocess.run([hadolint, CHECKOUT / "Dockerfile"]).returncode == 0


def test_it_serves_without_compiling_and_keeps_its_models_on_the_volume(image, tmp_path):
    assert list(image.config["Volumes"]) == ["/data"]
    with Container(image, tmp_path, image.serve) as first:
        model = take_tour(first.client)
        assert first.is_healthy()
        assert (tmp_path / "data/models.db").stat().st_uid == USER
        assert first.stop() == 0
        assert not first.is_healthy()
        assert "Compiling" not in first.log
    with Container(image, tmp_path, image.serve) as second:
        assert predict(second.client, model).json()["labels"] == [1]


def test_ephemeral_workers_run_as_if_on_an_older_processor_and_leave_nothing(image, tmp_path):
    older = {"NUMBA_CPU_NAME": "x86-64-v2"} if os.uname().machine == "x86_64" else {}
    command = [*image.serve, "--ephemeral", "--workers=2"]
    with Container(image, tmp_path, command, **older) as container:
        take_tour(container.client)
    assert "Compiling" not in container.log
    assert list((tmp_path / "data").rglob("*.db*")) == []


def test_it_refuses_to_start_open_to_all(image):
    done = subprocess.run(image.command(image.serve), capture_output=True, timeout=PATIENCE)
    assert done.returncode == 1
    assert b"SEPARATRIX_API_KEYS" in done.stderr


@pytest.fixture(scope="module")
def compose():
    """The services of compose.yaml, as Compose has validated and resolved them."""
    program = shutil.which("docker-compose") or missing("docker-compose is not installed")
    variables = os.environ | {"SEPARATRIX_API_KEYS": "key", "POSTGRES_PASSWORD": "password"}
    resolved = subprocess.check_output([program, "config"], cwd=CHECKOUT, env=variables)
    return yaml.safe_load(resolved)["services"]


def test_compose_publishes_only_the_proxy(compose):
    assert [name for name, service in compose.items() if "ports" in service] == ["proxy"]


def test_the_services_of_compose_work_together(image, compose, postgres, tmp_path):
    """With no engine there is no network of containers, so each listens on loopback."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
    variables = compose["api"]["environment"]
    named = variables["SEPARATRIX_DASK_SCHEDULER"]
    worker = [address if word == named else word for word in compose["worker"]["command"]]
    variables = variables | {
        "SEPARATRIX_DASK_SCHEDULER": address,
        "SEPARATRIX_DATABASE_URL": postgres.new_database(),
    }
    with ExitStack() as running:
        for command in [*compose["scheduler"]["command"], f"--port={port}"], worker:
            dask = Container(image, tmp_path, command + local).launch()
            running.callback(dask.close)
        wait_until(lambda: "Registered to" in dask.log)
        replicas = [Container(image, tmp_path, image.serve, **variables) for _ in range(2)]
        for replica in replicas:
            running.enter_context(replica).client.headers["Authorization"] = "Bearer key"
        model = take_tour(replicas[0].client)
        assert predict(replicas[1].client, model).json()["labels"] == [1]
