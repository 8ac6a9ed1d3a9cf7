"""What every request passes through: an ID, CORS, access, errors, metrics and a line in the log.

It is one plain ASGI layer, because a prediction takes less time than a stack of middleware.
"""

import asyncio
import random
import re
from time import perf_counter

from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from separatrix import logs
from separatrix.api import metrics
from separatrix.api.http.access import LOCAL_ORIGINS, Access
from separatrix.api.http.exchange import Exchange
from separatrix.api.http.problems import internal_error, problem_response, shutting_down
from separatrix.errors import ForeignOrigin, SeparatrixError
from separatrix.settings import ROOT_PATH_PATTERN, Settings

CLIENT_LEFT = 499
_is_request_id = re.compile(rb"[\w.:-]{1,128}").fullmatch
_EXPOSED = [
    "Location",
    "Retry-After",
    "X-Request-ID",
    "Content-Disposition",
    "Preference-Applied",
    "Inference-Header-Content-Length",
    "Separatrix-Model-ID",
    "Separatrix-Warnings",
]


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._access = Access(settings)
        self._root_path = settings.root_path.rstrip("/")
        self._with_cors = CORSMiddleware(
            self._answer,
            allow_origins=self._access.origins,
            allow_origin_regex=LOCAL_ORIGINS,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=_EXPOSED,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, headers, state = perf_counter(), dict(scope["headers"]), scope["state"]
        state["headers"], request_id = headers, _request_id(headers)
        logs.request_id.set(request_id.decode())

        prefix = self._take_prefix(scope, headers)
        app = await self._admit(scope, headers)
        services = state["services"]
        resources = services.token_resources if state.get("token") else services.resources
        exchange = Exchange(scope, receive, send, resources)
        state["work"] = exchange.work

        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                state["status"] = message["status"]
                marks = (b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")
                message["headers"] = [*message["headers"], *marks]
                if prefix:
                    message["headers"] = [_under(prefix, *field) for field in message["headers"]]
            await exchange.send(message)

        try:
            await app(scope, exchange.receive, send_marked)
        finally:
            exchange.work.close()
            self._record(scope, state.get("status", CLIENT_LEFT), perf_counter() - started)

    def _take_prefix(self, scope: Scope, headers: dict[bytes, bytes]) -> str:
        """The path under which a proxy shows the service. It is cut off, unless the proxy has."""
        prefix, sent = self._root_path, headers.get(b"x-forwarded-prefix")
        if sent and not prefix and re.fullmatch(ROOT_PATH_PATTERN, sent.decode("latin-1")):
            prefix = sent.decode().rstrip("/")
        if self._root_path and scope["path"].startswith(f"{prefix}/"):
            scope["path"] = scope["path"].removeprefix(prefix)
        if scope["path"] == "/openapi.json":  # which FastAPI then names as the server's address
            scope["root_path"] = prefix
        return prefix

    async def _admit(self, scope: Scope, headers: dict[bytes, bytes]) -> ASGIApp:
        """Note the caller or the refusal, which is sent from inside CORS so a page can read it."""
        state = scope["state"]
        try:
            state["owner"], state["token"] = await self._access.admit(
                scope["method"], scope["path"], headers, state["services"].tokens
            )
        except ForeignOrigin as error:
            return problem_response(error, scope)
        except SeparatrixError as error:
            state["refusal"] = problem_response(error, scope)
        return self._with_cors if b"origin" in headers else self._answer

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await scope["state"].get("refusal", self._app)(scope, receive, send)
        except ClientDisconnect:
            pass
        except asyncio.CancelledError:  # uvicorn's last resort, as when the database is silent
            if "status" not in scope["state"]:
                await problem_response(shutting_down(), scope)(scope, receive, send)
        except SeparatrixError as error:
            await problem_response(error, scope)(scope, receive, send)
        except Exception as error:
            logs.write("error", "A request failed", **logs.describe(error))
            if "status" not in scope["state"]:
                await problem_response(internal_error(), scope)(scope, receive, send)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """Count and log a request by its route's pattern: its path holds IDs and clients' text."""
        method, route = scope["method"], getattr(scope.get("route"), "path", "unmatched")
        metrics.observe(method, route, status, seconds)
        logs.write_request(method=method, route=route, status=status, ms=round(seconds * 1000, 2))


def _under(prefix: str, name: bytes, value: bytes) -> tuple[bytes, bytes]:
    """Put the prefix before the path in a `Location` header."""
    is_path = name == b"location" and value.startswith(b"/")
    return name, prefix.encode() + value if is_path else value


def _request_id(headers: dict[bytes, bytes]) -> bytes:
    sent = headers.get(b"x-request-id")
    return sent if sent and _is_request_id(sent) else b"%016x" % random.getrandbits(64)
