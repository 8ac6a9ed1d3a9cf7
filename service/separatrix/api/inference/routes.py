"""The protocol's routes."""

import asyncio
from collections.abc import Iterable
from functools import partial
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from separatrix.api import declarations as declare
from separatrix.api.http.bodies import header, read_bytes
from separatrix.api.http.replies import json_reply
from separatrix.api.inference import schemas
from separatrix.api.inference.columns import read_columns
from separatrix.api.inference.inputs import describe_inputs, is_matrix, read_matrix
from separatrix.api.inference.outputs import describe_outputs, tensor_reply, wanted_outputs
from separatrix.api.inference.request import JSON_LENGTH, Tensor, read_request
from separatrix.api.routes.predictions import checked_prediction, is_cheap
from separatrix.api.services import find_model, services
from separatrix.core.model import Model
from separatrix.limits import Limits
from separatrix.readers.media import PIECE

router = APIRouter(tags=["Open Inference Protocol"])

_EXAMPLE = {"inputs": [{"name": "points", "shape": [1, 2], "datatype": "FP64", "data": [5, 4]}]}
_BINARY = {"application/octet-stream": {"schema": declare.BINARY}}
_JSON_LENGTH = "With binary tensors: the length of the JSON object that the body starts with."
_JSON_LENGTH_NAME = JSON_LENGTH.lower().encode()


def _operation(reply: declare.Json, errors: Iterable[int], **parts: Any) -> dict[str, Any]:
    """As for any route, but a failure has the protocol's own form."""
    operation = declare.operation({200: reply}, errors, **parts)
    failure = {"application/json": {"schema": declare.ref(schemas.InferenceFailure)}}
    for status in operation["responses"].keys() - {200}:
        operation["responses"][status]["content"] = failure
    return operation


def _tensors_reply() -> declare.Json:
    headers = {JSON_LENGTH: _JSON_LENGTH}
    reply = declare.reply("The output tensors.", schemas.InferenceResponse, **headers)
    return reply | {"content": reply["content"] | _BINARY}


@router.get("/v2", **_operation(declare.reply("The server.", schemas.ServerMetadata), []))
async def get_server_metadata(request: Request) -> Response:
    """The server's name, version and protocol extensions."""
    extensions = ["binary_tensor_data"]
    return json_reply(
        schemas.ServerMetadata(
            name="separatrix", version=version("separatrix"), extensions=extensions
        )
    )


@router.get("/v2/health/live", **_operation(declare.reply("Alive.", schemas.ServerLiveness), []))
async def check_server_live(request: Request) -> Response:
    """The same as `/healthz`."""
    return json_reply(schemas.ServerLiveness(live=True))


@router.get(
    "/v2/health/ready", **_operation(declare.reply("Ready.", schemas.ServerReadiness), [503])
)
async def check_server_ready(request: Request) -> Response:
    """The same as `/readyz`."""
    await services(request).check_ready()
    return json_reply(schemas.ServerReadiness(live=True, ready=True))


@router.get(
    "/v2/models/{id}",
    **_operation(declare.reply("The model's tensors.", schemas.ModelMetadata), declare.STORED),
)
async def get_model_metadata(request: Request) -> Response:
    """The names, datatypes and shapes of a model's inputs and outputs."""
    model = (await find_model(request)).model
    return json_reply(
        schemas.ModelMetadata(
            name=request.path_params["id"],
            platform="separatrix",
            inputs=describe_inputs(model),
            outputs=describe_outputs(model),
        )
    )


@router.get(
    "/v2/models/{id}/ready",
    **_operation(declare.reply("It is loaded.", schemas.ModelReadiness), declare.STORED),
)
async def check_model_ready(request: Request) -> Response:
    """Load the model into memory, if it isn't there."""
    await find_model(request)
    return json_reply(schemas.ModelReadiness(name=request.path_params["id"], ready=True))


@router.post(
    "/v2/models/{id}/infer",
    **_operation(
        _tensors_reply(),
        [*declare.STORED, *declare.BODY],
        parameters=[declare.header(JSON_LENGTH, _JSON_LENGTH, pattern="^[0-9]+$")],
        body=declare.json_body([schemas.InferenceRequest], {"points": _EXAMPLE}) | _BINARY,
    ),
)
async def infer(request: Request) -> Response:
    """Classify rows. The outputs are `labels`, `scores` and, if calibrated, `probabilities`."""
    model = (await find_model(request)).model
    body = await read_bytes(request)
    read = partial(read_request, body, header(request, _JSON_LENGTH_NAME))
    envelope, tensors = read() if len(body) <= PIECE else await asyncio.to_thread(read)
    reply = partial(_reply, request.path_params["id"], model, envelope, tensors)
    rows = tensors[0].header["shape"][0]
    if len(body) <= PIECE and is_matrix(tensors) and is_cheap(model, rows):
        return reply(services(request).limits)
    return await services(request).matrices.run(reply)


def _reply(
    name: str,
    model: Model,
    envelope: schemas.InferenceRequest,
    tensors: list[Tensor],
    limits: Limits,
) -> Response:
    wanted = wanted_outputs(envelope, model)
    warnings: list[str] = []
    if is_matrix(tensors):
        points = read_matrix(tensors[0], model, limits)
    else:
        points = read_columns(tensors, model, limits, warnings.append)
    fields: dict[str, object] = {"model_name": name}
    if envelope.get("id") is not None:
        fields["id"] = envelope["id"]
    if warnings:
        fields["parameters"] = schemas.InferenceNotes(warnings=" ".join(warnings))
    return tensor_reply(fields, wanted, model, checked_prediction(model, points, limits))
