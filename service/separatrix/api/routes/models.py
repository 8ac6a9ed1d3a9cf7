"""Routes that list, show, export and delete models."""

import asyncio
from typing import Literal

import orjson
from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response
from typing_extensions import TypedDict

from separatrix.api import declarations as declare
from separatrix.api.http.queries import CursorPaging, Query, read_query
from separatrix.api.http.replies import json_reply, write_out
from separatrix.api.routes.descriptions import ModelDescription, model_reply
from separatrix.api.services import find_model, owner, path_id, services
from separatrix.core.model import Model
from separatrix.documents.document import to_document
from separatrix.documents.schema import ModelDocument
from separatrix.storage.models import no_such_model
from separatrix.storage.summary import ModelSummary

router = APIRouter(tags=["Models"])

_EXPORTS = {"json": "application/json", "onnx": "application/octet-stream"}


class ModelPage(TypedDict):
    items: list[ModelSummary]
    next_cursor: str | None


class _Export(Query):
    format: Literal["json", "onnx"] = "json"


@router.get(
    "/v1/models",
    **declare.operation(
        {200: declare.reply("Your models, newest first.", ModelPage)},
        [422, 503],
        parameters=declare.query(CursorPaging),
    ),
)
async def list_models(request: Request) -> Response:
    """List your models."""
    paging, table = read_query(request, CursorPaging), services(request).model_table
    summaries, next_cursor = await asyncio.to_thread(
        table.summaries, owner(request), paging.limit, paging.cursor
    )
    return json_reply({"items": list(map(orjson.Fragment, summaries)), "next_cursor": next_cursor})


@router.get(
    "/v1/models/{id}",
    **declare.operation({200: declare.reply("The model.", ModelDescription)}, declare.STORED),
)
async def get_model(request: Request) -> Response:
    """Describe a model."""
    return await model_reply(await find_model(request))


@router.delete(
    "/v1/models/{id}",
    **declare.operation({204: {"description": "The model is gone."}}, [*declare.STORED, 507]),
)
async def delete_model(request: Request) -> Response:
    """Delete a model. Other workers and replicas stop serving it within a second."""
    await services(request).models.delete(owner(request), path_id(request, no_such_model))
    return Response(status_code=204)


@router.get(
    "/v1/models/{id}/export",
    **declare.operation(
        {
            200: {
                "description": "A file to keep.",
                "content": {
                    _EXPORTS["json"]: {"schema": declare.ref(ModelDocument)},
                    _EXPORTS["onnx"]: {"schema": declare.BINARY},
                },
            }
        },
        [*declare.STORED, 409, 422],
        parameters=declare.query(_Export),
    ),
)
async def export_model(request: Request) -> Response:
    """Download a model, as a document that can be imported again or as ONNX."""
    stored, form = await find_model(request), read_query(request, _Export).format
    if form == "json":
        content = await write_out(stored, to_document)
    else:
        content = await asyncio.to_thread(_to_onnx, stored.model)
    headers = {"Content-Disposition": f'attachment; filename="{stored.id}.{form}"'}
    return Response(content, headers=headers, media_type=_EXPORTS[form])


def _to_onnx(model: Model) -> bytes:
    from separatrix.documents.onnx import to_onnx  # slow to load, and seldom needed

    return to_onnx(model)
