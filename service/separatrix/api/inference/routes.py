"""The protocol's routes."""

from functools import partial
from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Request, Response

from separatrix.api.dependencies import (
    Accepts,
    DirectRoute,
    NamedModel,
    OwnWork,
    Served,
    Upload,
    named_model,
)
from separatrix.api.http.bodies import header
from separatrix.api.inference import schemas
from separatrix.api.inference.columns import read_columns
from separatrix.api.inference.inputs import describe_inputs, is_matrix, read_matrix
from separatrix.api.inference.outputs import describe_outputs, tensor_reply, wanted_outputs
from separatrix.api.inference.request import JSON_LENGTH, Tensor, read_request
from separatrix.api.openapi import BINARY, reply_header
from separatrix.api.routes.predictions import checked_prediction, is_cheap
from separatrix.api.services import work
from separatrix.core.points import Points
from separatrix.jobs.work import Work
from separatrix.limits import Limits
from separatrix.readers.media import PIECE
from separatrix.storage.models import StoredModel

router = APIRouter(tags=["Open Inference Protocol"])

_INFER = "/v2/models/{id}/infer"
_EXAMPLE = {"inputs": [{"name": "points", "shape": [1, 2], "datatype": "FP64", "data": [5, 4]}]}
_BYTES = "application/octet-stream"
_TENSORS = Accepts([schemas.InferenceRequest], {"points": _EXAMPLE}, [_BYTES], form=False)
_JSON_LENGTH = "With binary tensors: the length of the JSON object that the body starts with."
_JSON_LENGTH_NAME = JSON_LENGTH.lower().encode()


@router.get("/v2")
async def get_server_metadata() -> schemas.ServerMetadata:
    """The server's name, version and protocol extensions."""
    return schemas.ServerMetadata(
        name="separatrix", version=version("separatrix"), extensions=["binary_tensor_data"]
    )


@router.get("/v2/health/live")
async def check_server_live() -> schemas.ServerLiveness:
    """The same as `/healthz`."""
    return schemas.ServerLiveness(live=True)


@router.get("/v2/health/ready", responses={503: {}})
async def check_server_ready(services: Served) -> schemas.ServerReadiness:
    """The same as `/readyz`."""
    await services.check_ready()
    return schemas.ServerReadiness(live=True, ready=True)


@router.get("/v2/models/{id}")
async def get_model_metadata(id: str, stored: NamedModel) -> schemas.ModelMetadata:
    """The names, datatypes and shapes of a model's inputs and outputs."""
    return schemas.ModelMetadata(
        name=id,
        platform="separatrix",
        inputs=describe_inputs(stored.model),
        outputs=describe_outputs(stored.model),
    )


@router.get("/v2/models/{id}/ready", dependencies=[Depends(named_model)])
async def check_model_ready(id: str) -> schemas.ModelReadiness:
    """Load the model into memory, if it isn't there."""
    return schemas.ModelReadiness(name=id, ready=True)


@router.post(
    _INFER,
    response_model=schemas.InferenceResponse,
    responses={200: {"content": {_BYTES: BINARY}} | reply_header(JSON_LENGTH, _JSON_LENGTH)},
)
async def infer(
    id: str,
    stored: NamedModel,
    upload: Annotated[Upload, Depends(_TENSORS)],
    work: OwnWork,
    json_length: Annotated[str | None, Header(alias=JSON_LENGTH, description=_JSON_LENGTH)] = None,
) -> Response:
    """Classify rows. The outputs are `labels`, `scores` and, if calibrated, `probabilities`."""
    model, body = stored.model, bytes(upload.body.content)
    read = partial(read_request, body, json_length)
    envelope, tensors = read() if len(body) <= PIECE else await work.run(read)
    reply = partial(_reply, id, stored, envelope, tensors, work)
    rows = tensors[0].header["shape"][0]
    if len(body) <= PIECE and is_matrix(tensors, model) and is_cheap(model, rows):
        return reply(work.resources.limits)  # so little claims no room
    return await work.run(reply, work.limits)


async def _infer_directly(request: Request) -> Response:
    """Call `infer` with its dependencies. See `app._with_direct_routes`."""
    name = request.path_params["id"]
    stored, upload = await named_model(request, name), await _TENSORS(request)
    return await infer(name, stored, upload, work(request), header(request, _JSON_LENGTH_NAME))


DIRECT = DirectRoute(_INFER, _infer_directly)


def _reply(
    name: str,
    stored: StoredModel,
    envelope: schemas.InferenceRequest,
    tensors: list[Tensor],
    work: Work,
    limits: Limits,
) -> Response:
    model = stored.model
    wanted = wanted_outputs(envelope, model)
    warnings: list[str] = []
    if is_matrix(tensors, model):
        points: Points = read_matrix(tensors[0], model, limits)
    else:
        points = read_columns(tensors, model, limits, warnings.append)
    notes = schemas.InferenceNotes(model_id=stored.id)
    fields: dict[str, object] = {"model_name": name, "parameters": notes}
    if envelope.get("id") is not None:
        fields["id"] = envelope["id"]
    if warnings:
        notes["warnings"] = " ".join(warnings)
    return tensor_reply(fields, wanted, model, checked_prediction(model, points, work))
