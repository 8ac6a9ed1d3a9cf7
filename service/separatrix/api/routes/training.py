"""Routes that make a model."""

import asyncio
import hashlib
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Request, Response
from pydantic import Field

from separatrix.api.dependencies import Accepts, Owner, OwnWork, Served, Upload
from separatrix.api.http.queries import Parameters, parse_parameters
from separatrix.api.http.replies import json_reply
from separatrix.api.openapi import reply_header
from separatrix.api.request_schemas import training_rows
from separatrix.api.routes.descriptions import ModelDescription, model_reply
from separatrix.api.routes.jobs import Job, tell
from separatrix.api.services import Services
from separatrix.core.names import AliasName
from separatrix.documents.document import BareWeightMatrix, BareWeights, from_document
from separatrix.documents.schema import ModelDocument
from separatrix.errors import UnsupportedMediaType
from separatrix.jobs.fits import Fit
from separatrix.jobs.work import Work
from separatrix.serialising import to_json
from separatrix.storage.idempotency import AlreadyDone, IdempotencyKey
from separatrix.storage.jobs import JobRow, TrainingRequest
from separatrix.storage.models import Destination, StoredModel

router = APIRouter(tags=["Training"])

_PARSER_CELLS_A_BYTE = 2  # a document of one-digit numbers takes 14 times its size to parse
_RESPOND_ASYNC = re.compile(r"(^|,)\s*respond-async\s*($|[,;])", re.IGNORECASE)
_CREATED = reply_header("Location", "The model's path.") | {"description": "The model, now stored."}
_ACCEPTED = reply_header("Location", "The job's path.") | {"description": "The job.", "model": Job}


class ImportParameters(Parameters):
    alias: AliasName | None = Field(None, description="Point this alias at the new model.")


_DOCUMENT = Accepts(
    json=[BareWeights, BareWeightMatrix, ModelDocument],
    examples={
        "weights": {"weights": [0.2, -0.1], "bias": -0.29},
        "matrix": {"weights": [[1, 0], [0, 1], [-1, -1]], "bias": [0, 0, 1]},
    },
    settings=[ImportParameters],
)

KeyHeader = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        description="A retry with the same key gets the first result.",
        pattern="^[ -~]{1,255}$",
    ),
]
Prefer = Annotated[
    str | None,
    Header(alias="Prefer", description="`respond-async` asks for a job, and doesn't wait."),
]


@router.post(
    "/v1/models",
    status_code=201,
    response_model=ModelDescription,
    responses={201: _CREATED, 202: _ACCEPTED},
)
async def train_model(
    upload: Annotated[Upload, Depends(training_rows())],
    request: Request,
    owner: Owner,
    services: Served,
    work: OwnWork,
    prefer: Prefer = None,
    sent_key: KeyHeader = None,
) -> Response:
    """Train a model and store it. For a file, the settings go in the query string."""
    fit, key = Fit(TrainingRequest(*upload)), await _key(owner, sent_key, "train", upload)
    is_job = prefer and _RESPOND_ASYNC.search(",".join(request.headers.getlist("prefer")))

    async def train() -> StoredModel | JobRow:
        if is_job:
            await fit.read(work)  # a request that can't be read makes no job
            return await services.trainer.submit(work, fit, Destination(owner, fit.alias, key))
        model = await services.trainer.train(work, fit)
        return await services.models.add(model, Destination(owner, fit.alias, key))

    return await _once(services, work, key, train)


@router.post(
    "/v1/models/import", status_code=201, response_model=ModelDescription, responses={201: _CREATED}
)
async def import_model(
    upload: Annotated[Upload, Depends(_DOCUMENT)],
    owner: Owner,
    services: Served,
    work: OwnWork,
    sent_key: KeyHeader = None,
) -> Response:
    """Store an exported document, or a linear model given by its weights and bias."""
    alias = parse_parameters(upload.settings, ImportParameters).alias
    if upload.body.media_type != "application/json" and upload.body.filename is None:
        raise UnsupportedMediaType(
            "A model is imported from JSON. Send 'Content-Type: application/json', or upload the "
            "document as the multipart field 'file'."
        )
    key = await _key(owner, sent_key, "import", upload)

    async def store() -> StoredModel:
        content = upload.body.content
        cells = _PARSER_CELLS_A_BYTE * len(content)
        model = await work.run(from_document, content, work.limits, cells=cells)
        return await services.models.add(model, Destination(owner, alias, key))

    return await _once(services, work, key, store)


async def _once(
    services: Services,
    work: Work,
    key: IdempotencyKey | None,
    make: Callable[[], Awaitable[StoredModel | JobRow]],
) -> Response:
    """Answer with what `make` stores, unless the same Idempotency-Key has stored something."""
    result = None
    while result is None:
        with suppress(AlreadyDone):
            result = (key and await _first_result(services, key)) or await make()
    if isinstance(result, JobRow):
        headers = {"Location": f"/v1/jobs/{result.id}", "Preference-Applied": "respond-async"}
        return json_reply(tell(result, work.owner, services), 202, headers)
    return await model_reply(work, result, 201, {"Location": f"/v1/models/{result.id}"})


async def _key(owner: str, sent: str | None, route: str, upload: Upload) -> IdempotencyKey | None:
    if sent is None:
        return None
    digest = hashlib.sha256(to_json([upload.body.content_type, sorted(upload.settings.items())]))
    await asyncio.to_thread(digest.update, upload.body.content)
    return IdempotencyKey(owner, sent, route, digest.hexdigest())


async def _first_result(services: Services, key: IdempotencyKey) -> StoredModel | JobRow | None:
    model_id, job_id = await asyncio.to_thread(key.first_result, services.database)
    if job_id:
        return await asyncio.to_thread(services.jobs.get, key.owner, job_id)
    return await services.models.get(key.owner, model_id) if model_id else None
