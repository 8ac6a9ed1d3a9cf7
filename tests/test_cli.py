import re
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from separatrix.settings import Settings, misspelt_variables
from tests.calls import is_alive, predict, train
from tests.servers import PATIENCE, Server, environment, wait_until


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"host": "192.0.2.1"}, "SEPARATRIX_API_KEYS, or SEPARATRIX_ALLOW_ANONYMOUS=true"),
        ({"host": "192.0.2.1", "api_keys": " , "}, "SEPARATRIX_API_KEYS"),
        ({"max_rows": "many"}, "SEPARATRIX_MAX_ROWS"),
        ({"database_url": "mysql://me:hunter2@localhost/db"}, "SEPARATRIX_DATABASE_URL"),
        ({"database_url": "sqlite:////dev/null/models.db", "workers": 2}, "can't be created"),
    ],
)
def test_it_refuses_to_start_and_says_why(tmp_path, settings, said):
    command = [sys.executable, "-m", "separatrix", "serve"]
    variables = environment(tmp_path, **settings)
    ended = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=PATIENCE)
    assert ended.returncode != 0
    assert said in ended.stderr
    assert "Traceback" not in ended.stderr
    assert "hunter2" not in ended.stderr


@pytest.mark.parametrize(
    ("arguments", "ending", "kept"),
    [
        ([], signal.SIGTERM, 1),
        (["--ephemeral"], signal.SIGTERM, 0),
        (["--ephemeral"], signal.SIGHUP, 0),
    ],
)
def test_what_is_left_after_exit(tmp_path, arguments, ending, kept):
    if signal.getsignal(ending) is signal.SIG_IGN:
        pytest.skip("under nohup, the server ignores this signal too")
    home = tmp_path / "home"
    home.mkdir()
    server = Server(tmp_path, *arguments, database_url="")
    server.environment |= dict.fromkeys(["HOME", "XDG_DATA_HOME", "TMPDIR"], str(home))
    with server:
        train(server.client)
        assert not server.descendants()
        assert f"Open {server.url} " in server.output.read_text()
        server.process.send_signal(ending)
        assert server.process.wait(PATIENCE) == 0
    files = list(home.rglob("models.db*"))
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600] * kept


def test_workers_share_models_deletes_and_metrics(start_server):
    server = start_server("--workers", "2")
    wait_until(lambda: server.log.count("startup complete") == 2)
    model_id = train(server.client)["id"]
    new_connection = {"Connection": "close"}
    with httpx.Client(base_url=server.url, headers=new_connection, timeout=PATIENCE) as client:
        workers = [child for child in server.descendants() if "spawn_main" in str(child.cmdline())]

        def statuses():
            """One from each worker: the other is paused meanwhile."""
            for paused in workers:
                paused.suspend()
                try:
                    yield predict(client, model_id).status_code
                finally:
                    paused.resume()

        assert list(statuses()) == [200, 200]
        client.delete(f"/v1/models/{model_id}")
        time.sleep(1)
        assert list(statuses()) == [404, 404]
        counted = 'requests_total{method="POST",route="/v1/models/{id}/predict",status="200"} 2.0'
        assert counted in client.get("/metrics").text
    server.kill()
    wait_until(lambda: not any(map(is_alive, workers)))


def test_a_variable_that_is_nearly_a_setting_is_noticed(monkeypatch):
    for name in ("API_KEY", "DATA", "PORT", "SERVICE_HOST", "PORT_80_TCP", "DASK_SCHEDULER_PORT"):
        monkeypatch.setenv(f"SEPARATRIX_{name}", "1")
    assert misspelt_variables() == {"SEPARATRIX_API_KEY": "SEPARATRIX_API_KEYS"}


@pytest.mark.parametrize(
    ("variables", "port"),
    [
        ({"SEPARATRIX_PORT": "tcp://10.0.0.1:80"}, 8000),
        ({"SEPARATRIX_PORT": "tcp://10.0.0.1:80", "PORT": "81"}, 81),
        ({"SEPARATRIX_PORT": "82", "PORT": "81"}, 82),
        ({"SEPARATRIX_PORT": "", "PORT": "81"}, 81),
        ({"SEPARATRIX_PORT": "", "PORT": "http"}, 8000),
    ],
)
def test_the_port_is_ours_or_else_the_platform_s(variables, port, monkeypatch):
    monkeypatch.delenv("PORT", raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert Settings().port == port


def test_a_server_that_others_can_reach_lingers_by_default(monkeypatch):
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    assert Settings().linger_seconds == 0 < Settings(host="0.0.0.0", api_keys="a").linger_seconds
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "10.0.0.1")
    assert Settings().linger_seconds > 0


def test_at_the_level_of_errors_nothing_less_is_logged(start_server):
    server = start_server(log_level="error", api_key="misspelt")
    train(server.client)
    assert server.stop() == 0
    assert server.log == ""


def test_every_setting_is_documented():
    docs = Path(__file__).parents[1] / "docs"
    page = "".join(
        (docs / f"{name}.md").read_text() for name in ("deployment", "aliases-and-tokens")
    )
    documented = set(re.findall(r"^\| `([A-Z_]+)`", page, re.MULTILINE))
    assert documented == {name.upper() for name in Settings.model_fields}
