"""The playground's files."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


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
