"""MLServer and BentoML, each in an environment of its own, at the fastest settings we found."""

import json
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
from platformdirs import user_cache_path

from tests.servers import Server, free_port

_PYTHON = ">=3.11,<3.13"  # MLServer runs on no later one


def mlserver(folder: Path, models: dict[str, Any]) -> Server:
    program = _install("mlserver", "mlserver==1.7.1", "mlserver-sklearn==1.7.1")
    server = _with_models(folder / "mlserver", models)
    settings = {
        "host": "127.0.0.1",
        "http_port": server.port,
        "grpc_port": free_port(),
        "parallel_workers": 0,
        "debug": False,
        "metrics_endpoint": None,
        "gzip_enabled": False,
    }
    (server.folder / "settings.json").write_text(json.dumps(settings))
    for name in models:
        model = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel"}
        (server.folder / name / "model-settings.json").write_text(json.dumps(model))
    return _running(server, program, "start", server.folder)


def bentoml(folder: Path, models: dict[str, Any]) -> Server:
    program = _install("bentoml", "bentoml==1.4.40")
    server = _with_models(folder / "bentoml", models)
    shutil.copy(Path(__file__).with_name("bento_service.py"), server.folder / "service.py")
    server.environment |= {"BENTOML_DO_NOT_TRACK": "true", "BENTOML_HOME": str(server.folder)}
    return _running(server, program, "serve", "--host", "127.0.0.1", "--port", server.port)


def _install(name: str, *packages: str) -> Path:
    """The peer's command. It gets our scikit-learn, and uvicorn's fastest loop and parser."""
    home = user_cache_path("separatrix") / "peers" / name
    uv = [sys.executable, "-m", "uv", "--quiet"]
    if not home.exists():
        subprocess.run([*uv, "venv", "--python", _PYTHON, home], check=True)
    shared = [f"{each}=={version(each)}" for each in ("scikit-learn", "uvloop", "httptools")]
    install = ["pip", "install", "--compile-bytecode", "--python", home, *packages, *shared]
    subprocess.run([*uv, *install], check=True)
    return home / "bin" / name


def _with_models(folder: Path, models: dict[str, Any]) -> Server:
    for name, model in models.items():
        (folder / name).mkdir(parents=True)
        joblib.dump(model, folder / name / "model.joblib")
    return Server(folder)


def _running(server: Server, *command: object) -> Server:
    """Both write files where they run, and log to standard output."""
    in_folder = ["sh", "-c", 'cd "$0" && exec "$@" >&2', server.folder]
    server.command = list(map(str, [*in_folder, *command]))
    return server
