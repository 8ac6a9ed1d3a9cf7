"""Routes that make a model."""

import asyncio
import hashlib
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Request, Response

from separatrix.api.dependencies import Accepts, Owner, OwnWork, Served, Upload
from separatrix.api.http.queries import Parameters
from separatrix.api.http.replies import json_reply
from separatrix.api.openapi import reply_header
from separatrix.api.request_schemas import training_rows
from separatrix.api.routes.descriptions import ModelDescription, model_reply
from separatrix.api.routes.jobs import Job, show
from separatrix.api.services import Services
from separatrix.documents.document import BareWeightMatrix, BareWeights, from_document
from separatrix.documents.schema import ModelDocument
from separatrix.errors import UnsupportedMediaType
from separatrix.jobs.fits import Fit
from separatrix.jobs.work import Work
from separatrix.serialising import to_json
from separatrix.storage.jobs import JobRow, TrainingRequest
from separatrix.storage.models import StoredModel
from separatrix.storage.receipts import AlreadyDone, Receipt

router = APIRouter(tags=["Training"])

_PARSER_CELLS_A_BYTE = 2  # a document of one-digit numbers takes 14 times its size to parse
_RESPOND_ASYNC = re.compile(r"(^|,)\s*respond-async\s*($|[,;])", re.IGNORECASE)
_CREATED = reply_header("Location", "The model's path.") | {"description": "The model, now stored."}
_ACCEPTED = reply_header("Location", "The job's path.") | {"description": "The job.", "model": Job}
_DOCUMENT = Accepts(
    json=[BareWeights, BareWeightMatrix, ModelDocument],
    examples={
        "weights": {"weights": [0.2, -0.1], "bias": -0.29},
        "matrix": {"weights": [[1, 0], [0, 1], [-1, -1]], "bias": [0, 0, 1]},
    },
)

IdempotencyKey = Annotated[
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
    key: IdempotencyKey = None,
) -> Response:
    """Train a model and store it. For a file, the settings go in the query string."""
    fit, receipt = Fit(TrainingRequest(*upload)), await _receipt(owner, key, upload)
    is_job = prefer and _RESPOND_ASYNC.search(",".join(request.headers.getlist("prefer")))

    async def train() -> StoredModel | JobRow:
        if is_job:
            return await services.trainer.submit(work, fit, owner, receipt)
        return await services.models.add(owner, await services.trainer.train(work, fit), receipt)

    return await _once(services, work, receipt, train)


@router.post(
    "/v1/models/import", status_code=201, response_model=ModelDescription, responses={201: _CREATED}
)
async def import_model(
    upload: Annotated[Upload, Depends(_DOCUMENT)],
    owner: Owner,
    services: Served,
    work: OwnWork,
    key: IdempotencyKey = None,
) -> Response:
    """Store an exported document, or a linear model given by its weights and bias."""
    Parameters.model_validate(upload.settings)
    if upload.body.media_type != "application/json" and upload.body.filename is None:
        raise UnsupportedMediaType(
            "A model is imported from JSON. Send 'Content-Type: application/json', or upload the "
            "document as the multipart field 'file'."
        )
    receipt = await _receipt(owner, key, upload)

    async def store() -> StoredModel:
        content = upload.body.content
        cells = _PARSER_CELLS_A_BYTE * len(content)
        model = await work.run(from_document, content, work.limits, cells=cells)
        return await services.models.add(owner, model, receipt)

    return await _once(services, work, receipt, store)


async def _once(
    services: Services,
    work: Work,
    receipt: Receipt | None,
    make: Callable[[], Awaitable[StoredModel | JobRow]],
) -> Response:
    """Answer with what `make` stores, unless the same Idempotency-Key has stored something."""
    result = None
    while result is None:
        with suppress(AlreadyDone):
            result = await _first_result(services, receipt) or await make()
    if isinstance(result, JobRow):
        headers = {"Location": f"/v1/jobs/{result.id}", "Preference-Applied": "respond-async"}
        return json_reply(show(result), 202, headers)
    return await model_reply(work, result, 201, {"Location": f"/v1/models/{result.id}"})


async def _receipt(owner: str, key: str | None, upload: Upload) -> Receipt | None:
    if key is None:
        return None
    digest = hashlib.sha256(to_json([upload.body.content_type, sorted(upload.settings.items())]))
    await asyncio.to_thread(digest.update, upload.body.content)
    return Receipt(owner, key, digest.hexdigest())


async def _first_result(services: Services, receipt: Receipt | None) -> StoredModel | JobRow | None:
    if receipt is None:
        return None
    model_id, job_id = await asyncio.to_thread(receipt.first_result, services.database)
    if job_id:
        return await asyncio.to_thread(services.jobs.get, receipt.owner, job_id)
    return await services.models.get(receipt.owner, model_id) if model_id else None
