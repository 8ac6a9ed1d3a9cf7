"""The application, assembled."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.routing import iter_route_contexts
from fastapi_offline import FastAPIOffline
from pydantic.alias_generators import to_camel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Router
from starlette.types import ASGIApp, Receive, Scope, Send

from separatrix.api import openapi
from separatrix.api.http.gate import CLIENT_LEFT, Gate
from separatrix.api.http.problems import internal_error, problem_response
from separatrix.api.http.queries import refuse_repeats, wrong_parameter
from separatrix.api.inference import routes as inference
from separatrix.api.pages import add_playground, add_reference
from separatrix.api.routes import (
    aliases,
    geometry,
    jobs,
    models,
    operations,
    predictions,
    preview,
    tokens,
    training,
)
from separatrix.api.services import Services
from separatrix.errors import MethodNotAllowed, NotFound, SeparatrixError
from separatrix.native.memory import reuse_freed_memory
from separatrix.settings import Settings

_RESOURCES = (
    predictions,
    training,
    preview,
    models,
    geometry,
    aliases,
    tokens,
    jobs,
    inference,
    operations,
)

# A request gives up the GIL several times, and beside a busy thread waits this long to get it back.
_GIL_TURN_SECONDS = 0.0003


def create_app() -> ASGIApp:
    """What uvicorn runs in each worker."""
    settings = Settings()
    sys.setswitchinterval(_GIL_TURN_SECONDS)
    reuse_freed_memory()
    api = create_api()
    api.state.services = Services(settings)
    return Gate(_with_direct_routes(api), settings)


def create_api() -> FastAPI:
    api = FastAPIOffline(
        title="Separatrix",
        summary="Train exact SVMs and perceptrons, and ask for their predictions and geometry.",
        version=version("separatrix"),
        docs_url=None,
        redoc_url=None,
        static_url="/docs/static",
        # Spans would carry paths, and with them aliases and IDs, to wherever OTEL_* variables say.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        separate_input_output_schemas=False,
        dependencies=[Depends(refuse_repeats)],
        redirect_slashes=False,
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: to_camel(route.name),
        exception_handlers={
            404: _unknown_route,
            405: _unknown_method,
            RequestValidationError: _invalid_request,
            ClientDisconnect: _client_left,
            SeparatrixError: _refuse,
            Exception: _refuse,
        },
    )
    for resource in _RESOURCES:
        api.include_router(resource.router)
    add_playground(api)
    add_reference(api)
    generate = api.openapi
    api.openapi = cache(lambda: openapi.complete(generate(), api))  # type: ignore[method-assign]
    return api


def _with_direct_routes(api: FastAPI) -> ASGIApp:
    """Serve `predict` and `infer` from Starlette's router, and everything else from FastAPI's.

    FastAPI's middleware and dependencies take longer than a one-row prediction does.
    """
    direct = Router([predictions.DIRECT, inference.DIRECT], redirect_slashes=False, default=api)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        await (direct if scope.get("method") == "POST" else api)(scope, receive, send)

    return app


@asynccontextmanager
async def _lifespan(api: FastAPI) -> AsyncIterator[dict[str, Services]]:
    async with api.state.services.running():
        yield {"services": api.state.services}


async def _refuse(request: Request, error: Exception) -> Response:
    known = error if isinstance(error, SeparatrixError) else internal_error()
    return problem_response(known, request.scope)


async def _invalid_request(request: Request, invalid: RequestValidationError) -> Response:
    error = invalid.errors()[0]
    return problem_response(wrong_parameter(error["loc"][1:], error["msg"]), request.scope)


async def _client_left(_request: Request, _error: ClientDisconnect) -> Response:
    """Give the log and the metrics a status. Nobody gets the reply."""
    return Response(status_code=CLIENT_LEFT)


async def _unknown_route(request: Request, _error: HTTPException) -> Response:
    return problem_response(NotFound("There is no such route. /docs lists them."), request.scope)


async def _unknown_method(request: Request, _error: HTTPException) -> Response:
    path = getattr(request.scope.get("route"), "path", None)
    routes = [route for route in iter_route_contexts(request.app.routes) if route.path == path]
    allowed = ", ".join(sorted({name for route in routes for name in route.methods or ()})) or "GET"
    error = MethodNotAllowed(f"This route takes {allowed}.")
    return problem_response(error, request.scope, {"Allow": allowed})
