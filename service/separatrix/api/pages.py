"""The pages: the playground, and the reference at /docs."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}

# Swagger UI puts a route's parameters first, and training has dozens.
_REFERENCE_STYLE = """
@import "static/swagger-ui.css";
.opblock-body > .opblock-section { display: flex; flex-direction: column; }
.opblock-section:has(.opblock-section-request-body) .parameters-container {
  order: 1; max-height: 16rem; overflow-y: auto; border-top: 1px solid #0003;
}
"""


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_HEADERS)
        return response


def add_playground(api: FastAPI) -> None:
    files = _Files(directory=Path(__file__).parent / "playground", check_dir=False)

    @api.get("/", include_in_schema=False)
    async def playground(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    api.mount("/static", files)


def add_reference(api: FastAPI) -> None:
    """Serve Swagger UI at /docs, with relative addresses so that it works under any prefix."""

    @api.get("/docs", include_in_schema=False)
    async def reference() -> Response:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title=f"{api.title} reference",
            swagger_js_url="docs/static/swagger-ui-bundle.js",
            swagger_css_url="docs/style.css",
            swagger_favicon_url="static/icon.svg",
            swagger_ui_parameters={"validatorUrl": None},
        )

    @api.get("/docs/style.css", include_in_schema=False)
    async def reference_style() -> Response:
        return Response(_REFERENCE_STYLE, media_type="text/css")
