"""Routes that list, show, export and delete models."""

import asyncio
from typing import Annotated, Literal

import orjson
from fastapi import APIRouter, Query, Response
from pydantic import Field
from typing_extensions import TypedDict

from separatrix.api.dependencies import ModelReference, NamedModel, Owner, OwnWork, Served
from separatrix.api.http.queries import CursorPaging, Parameters
from separatrix.api.http.replies import json_reply, write_out
from separatrix.api.openapi import BINARY
from separatrix.api.routes.descriptions import ModelDescription, model_reply
from separatrix.core.model import Model
from separatrix.documents.document import to_document
from separatrix.documents.schema import ModelDocument
from separatrix.storage.models import ModelSummary

router = APIRouter(prefix="/v1/models", tags=["Models"])

_EXPORTS = {"json": "application/json", "onnx": "application/octet-stream"}


class ModelPage(TypedDict):
    items: list[ModelSummary]
    next_cursor: str | None


class ListParameters(CursorPaging):
    name: str | None = Field(None, description="List only the models with exactly this name.")


class ExportParameters(Parameters):
    format: Literal["json", "onnx"] = "json"


@router.get("", response_model=ModelPage)
async def list_models(
    asked: Annotated[ListParameters, Query()], owner: Owner, services: Served
) -> Response:
    """List your models, newest first."""
    summaries, next_cursor = await asyncio.to_thread(
        services.model_table.summaries, owner, asked.limit, asked.cursor, asked.name
    )
    return json_reply({"items": list(map(orjson.Fragment, summaries)), "next_cursor": next_cursor})


@router.get("/{id}", response_model=ModelDescription)
async def get_model(stored: NamedModel, work: OwnWork) -> Response:
    """Describe a model."""
    return await model_reply(work, stored)


@router.delete("/{id}", status_code=204, responses={409: {}})
async def delete_model(reference: ModelReference, owner: Owner, services: Served) -> None:
    """Delete a model that has no alias. Every worker and replica follows within a second."""
    await services.models.delete(owner, reference)


@router.get(
    "/{id}/export",
    response_model=ModelDocument,
    responses={200: {"content": {_EXPORTS["onnx"]: BINARY}}, 409: {}},
)
async def export_model(
    stored: NamedModel, asked: Annotated[ExportParameters, Query()], work: OwnWork
) -> Response:
    """Download a model, as a document that can be imported again or as ONNX."""
    cells = stored.size  # writing takes about 8 times its size
    if asked.format == "json":
        content = await write_out(work, stored, to_document, cells)
    else:
        content = await work.run(_to_onnx, stored.model, cells=cells)
    headers = {"Content-Disposition": f'attachment; filename="{stored.id}.{asked.format}"'}
    return Response(content, headers=headers, media_type=_EXPORTS[asked.format])


def _to_onnx(model: Model) -> bytes:
    from separatrix.documents.onnx import to_onnx  # slow to load, and seldom needed

    return to_onnx(model)
