"""The package as a user gets it: outside the checkout, with only what it declares."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.servers import Server
from tests.shipping.tour import take_tour

pytestmark = pytest.mark.shipping

CHECKOUT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source archive, so that is shown to be whole too."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([*UV, "build", "--out-dir", folder, CHECKOUT], check=True)
    return next(folder.glob("*.whl"))


def install_and_tour(folder, python, source):
    lock = CHECKOUT / "requirements.lock"
    subprocess.run([*UV, "venv", "--python", python, ".venv"], cwd=folder, check=True)
    install = [*UV, "pip", "install", "--python", ".venv", "--constraint", lock, source]
    subprocess.run(install, cwd=folder, check=True)
    server = Server(folder)
    server.command = [folder / ".venv/bin/separatrix", "serve"]
    with server:
        take_tour(server.client)
        assert server.log.count("Compiling the solvers") == 1


def test_the_wheel_holds_every_file_of_the_package(wheel):
    source = CHECKOUT / "service"
    files = [path for path in source.rglob("*.*") if "__pycache__" not in path.parts]
    expected = {path.relative_to(source).as_posix() for path in files}
    assert {
        "separatrix/api/playground/index.html",
        "separatrix/storage/migrations/env.py",
    } < expected
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_installed_from_the_wheel_it_serves_and_trains(wheel, tmp_path):
    install_and_tour(tmp_path, sys.executable, wheel)


def test_installed_from_a_git_url_it_serves_and_trains(tmp_path):
    python = os.environ.get("NEWEST_PYTHON", sys.executable)
    install_and_tour(tmp_path, python, f"separatrix @ git+{CHECKOUT.as_uri()}")
