"""A way past FastAPI's middleware and routers, which take longer than a small request does."""

from collections import defaultdict
from collections.abc import Iterable

from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send


class Shortcut:
    """Calls the endpoints of `routes`, which take only the request, and leaves `app` the rest."""

    def __init__(self, app: ASGIApp, routes: Iterable[BaseRoute]) -> None:
        self._app = app
        self._by_method: dict[str, list[APIRoute]] = defaultdict(list)
        for route in routes:
            assert isinstance(route, APIRoute)
            for method in route.methods or ():
                self._by_method[method].append(route)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for route in self._by_method.get(scope.get("method", ""), ()):
            if match := route.path_regex.fullmatch(scope["path"]):
                scope["route"], scope["path_params"] = route, match.groupdict()
                response: Response = await route.endpoint(Request(scope, receive))
                return await response(scope, receive, send)
        return await self._app(scope, receive, send)
