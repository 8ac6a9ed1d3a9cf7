"""The routes are FastAPI's own, so what FastAPI offers works on them."""

import sys
from contextlib import closing

import pytest
from fastapi.routing import iter_route_contexts

from separatrix.api.app import create_api
from separatrix.api.inference import routes as inference
from separatrix.api.routes import predictions
from tests.calls import refusal, train
from tests.servers import Server

GUARDED_SERVER = """
from fastapi import Depends, Header
from separatrix import cli
from separatrix.api.routes import models
from separatrix.errors import Unauthorized

async def guard(x_pass: str = Header("")):
    if x_pass != "open":
        raise Unauthorized("Stopped by the guard.")

[route] = [route for route in models.router.routes if route.name == "get_model"]
route.dependencies.append(Depends(guard))
cli.main()
"""


def test_a_dependency_on_a_route_runs(tmp_path):
    server = Server(tmp_path)
    server.command = [sys.executable, "-c", GUARDED_SERVER, "serve"]
    with closing(server.launch()):
        client = server.wait().client
        path = f"/v1/models/{train(client)['id']}"
        assert refusal(client.get(path), 401, "unauthorized") == "Stopped by the guard."
        assert client.get(path, headers={"X-Pass": "open"}).status_code == 200


@pytest.mark.parametrize("direct", [predictions.DIRECT, inference.DIRECT], ids=["predict", "infer"])
def test_a_direct_route_has_no_dependency_that_it_would_skip(direct):
    """Those in a signature are arguments, which the type checker holds the direct call to."""
    [route] = [r for r in iter_route_contexts(create_api().routes) if r.path == direct.path]
    unnamed = [each.call.__name__ for each in route.dependant.dependencies if not each.name]
    assert unnamed == ["refuse_repeats"]  # which reading an upload does too


@pytest.mark.parametrize("route", ["v1/models/{}/predict", "v2/models/{}/infer"])
def test_a_direct_route_refuses_other_methods_as_any_route_does(client, route):
    reply = client.get(route.format(train(client)["id"]))
    assert (reply.status_code, reply.headers["allow"]) == (405, "POST")
    assert "This route takes POST" in reply.text
