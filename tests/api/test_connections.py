"""Clients that leave, stall or offer an upgrade; proxies; and a server that is stopped."""

import json
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from http.client import IncompleteRead
from pathlib import Path

import httpx
import numpy as np
import pytest

from tests.calls import FOUR_POINTS, NPY, noisy, predict, refusal, sent, train
from tests.servers import PATIENCE, Server, find_program, free_port, listening, wait_until

KEY = {"Authorization": "Bearer key"}
REFUSED = bytes(30_000_000)
NGINX_CONF = Path(__file__).parents[2] / "deploy/nginx.conf"


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    settings = {"api_keys": "key", "max_body_bytes": 20_000_000, "upload_bytes": 20_000_000}
    with Server(tmp_path_factory.mktemp("locked"), keep_alive_seconds=1, **settings) as server:
        server.client.headers.update(KEY | {"Connection": "close"})
        yield server


@contextmanager
def behind_nginx(server, folder, *changes):
    """A client of our own nginx.conf, with the addresses of this machine in it."""
    port, text = free_port(), NGINX_CONF.read_text().replace("/tmp/", f"{folder}/")
    addresses = [
        ("api:8000", f"127.0.0.1:{server.port}"),
        ("listen 8000", f"listen 127.0.0.1:{port}"),
    ]
    for old, new in [*addresses, ("resolver 127", "# resolver 127"), *changes]:
        assert old in text
        text = text.replace(old, new)
    (folder / "nginx.conf").write_text(text)
    command = [find_program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"]
    with (
        listening([*command, "-g", "daemon off; master_process off;"], port),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE) as client,
    ):
        yield client


@pytest.mark.parametrize("options", [[], ["--header", "Transfer-Encoding: chunked"]])
def test_an_offer_of_http_2_is_ignored_and_the_body_is_kept(server, options):
    command = [find_program("curl"), "--http2", "--silent", "--noproxy", "*", "--json", "@-"]
    for data in (FOUR_POINTS, noisy(50_000)):
        twice = [f"{server.url}/v1/models"] * 2
        replies = subprocess.check_output(
            command + options + twice, input=json.dumps(data).encode()
        )
        assert replies.count(b'"n_points":%d' % len(data["labels"])) >= 2


def test_an_early_refusal_reaches_a_client_that_first_sends_its_whole_body(locked):
    for key, status in [(b"wrong", b"401"), (b"key", b"413")]:
        with socket.create_connection(("127.0.0.1", locked.port), PATIENCE) as connection:
            connection.sendall(
                b"POST /v1/models HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
                b"Authorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s"
                % (key, len(REFUSED), REFUSED)
            )
            assert connection.recv(12) == b"HTTP/1.1 " + status


def test_an_early_refusal_passes_through_nginx(locked, tmp_path):
    with behind_nginx(locked, tmp_path) as client:
        for _ in range(10):
            refusal(client.post("/v1/models", content=REFUSED, headers=NPY), 401, "unauthorized")
            reply = client.post("/v1/models", content=REFUSED, headers=NPY | KEY)
            refusal(reply, 413, "body_too_large")


def assert_it_works_under_svm(client):
    created = client.post("/svm/v1/models", json=FOUR_POINTS, headers=KEY)
    assert client.get(created.headers["location"], headers=KEY).json() == created.json()
    assert created.headers["location"].startswith("/svm/v1/models/")
    assert client.get("/svm/openapi.json").json()["servers"] == [{"url": "/svm"}]
    assert client.get("/svm/docs/static/swagger-ui-bundle.js").status_code == 200
    assert '"/' not in client.get("/svm/docs").text


def test_a_proxy_may_cut_off_a_prefix_and_name_it(locked, tmp_path):
    cut = "location /svm/ { proxy_set_header X-Forwarded-Prefix /svm; "
    cut += f"proxy_pass http://127.0.0.1:{locked.port}/; }} location /unused {{"
    with behind_nginx(locked, tmp_path, ("location / {", cut)) as client:
        assert_it_works_under_svm(client)
    assert "servers" not in locked.client.get("/openapi.json").json()
    elsewhere = {"X-Forwarded-Prefix": "//example.com"}
    reply = locked.client.post("/v1/models", json=FOUR_POINTS, headers=elsewhere)
    assert reply.headers["location"].startswith("/v1/")


def test_a_root_path_may_be_passed_on_or_cut_off(start_server):
    client = start_server(root_path="/svm/", api_keys="key").client
    assert_it_works_under_svm(client)
    refusal(client.get("/svm/v1/models"), 401, "unauthorized")
    reply = client.post("/v1/models", json=FOUR_POINTS, headers=KEY)
    assert reply.headers["location"].startswith("/svm/v1/")


def test_an_idle_connection_is_closed_after_the_keep_alive_time(locked):
    with sent(locked, "GET", "/healthz") as connection:
        connection.getresponse().read()
        connection.sock.settimeout(30)
        assert connection.sock.recv(1) == b""


def test_clients_that_stop_reading_are_cut_off_when_their_replies_fill_the_budget(locked):
    weights = np.random.default_rng(0).normal(size=(60, 10_000)).tolist()
    document = {"weights": weights, "bias": [0] * 60}
    path = locked.client.post("/v1/models/import", json=document).headers["location"] + "/export"
    whole = locked.client.get(path).content
    with ExitStack() as stalled:
        connections = [stalled.enter_context(sent(locked, "GET", path, headers=KEY)) for _ in "abc"]
        replies = [connection.getresponse() for connection in connections]
        wait_until(lambda: locked.log.count("/export") >= 3, seconds=40)
        complete = 0
        for reply in replies:
            with suppress(ConnectionError, IncompleteRead):
                complete += reply.read() == whole
    assert complete == 1
    assert '"level":"error"' not in locked.log


@pytest.fixture(scope="module")
def slow_requests():
    """The method, path and body of requests that each take seconds, for a model's ID."""
    rows = noisy(200_000, classes=26)
    return [
        ("GET", "/v1/models/{}/boundary?resolution=1000", None),
        ("GET", "/v1/models/{}/plot?resolution=1000", None),
        ("POST", "/v1/models/{}/predict", {"points": rows["points"]}),
        ("POST", "/v1/models/{}/evaluate", rows),
    ]


def many_classes(client):
    return train(client, noisy(5000, classes=26), kernel="rbf", C=1)["id"]


def test_work_stops_when_its_client_leaves(server, slow_requests):
    model_id = many_classes(server.client)
    server.client.get(f"/v1/models/{model_id}/plot?resolution=2")  # loads matplotlib
    for method, path, body in slow_requests:
        with ExitStack() as clients:
            for _ in range(4 if body else 20):
                clients.enter_context(sent(server, method, path.format(model_id), body))
            server.wait_until_busy()
        assert server.wait_until_idle() < 2, path


def test_after_sigterm_it_serves_on_for_a_while_and_then_answers_everyone(
    start_server, slow_requests
):
    server = start_server(linger_seconds=2, drain_seconds=0)
    model_id = many_classes(server.client)
    method, path, _ = slow_requests[0]
    with ExitStack() as clients:
        waiting = [
            clients.enter_context(sent(server, method, path.format(model_id))) for _ in range(40)
        ]
        server.wait_until_busy()
        server.process.terminate()
        with httpx.Client(base_url=server.url, headers={"Connection": "close"}) as newcomer:
            wait_until(lambda: newcomer.get("/readyz").status_code == 503)
            assert predict(newcomer, model_id).status_code == 200
        replies = [connection.getresponse() for connection in waiting]
        codes = [json.loads(reply.read())["code"] for reply in replies if reply.status != 200]
    assert set(codes) == {"shutting_down"}
    assert server.process.wait(PATIENCE) == 0
    assert '"level":"error"' not in server.log
