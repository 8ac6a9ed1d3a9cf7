"""Routes that make a model."""

import asyncio
import hashlib
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from separatrix.api import declarations as declare
from separatrix.api.http.bodies import read_body
from separatrix.api.http.queries import Query, parse_query
from separatrix.api.http.replies import json_reply
from separatrix.api.http.waiting import train_while_wanted
from separatrix.api.request_schemas import TRAINING_BODY, TRAINING_QUERY
from separatrix.api.routes.descriptions import ModelDescription, model_reply
from separatrix.api.routes.jobs import Job, show
from separatrix.api.services import owner, services
from separatrix.documents.document import BareWeights, from_document
from separatrix.documents.schema import ModelDocument
from separatrix.errors import InvalidSetting, UnsupportedMediaType
from separatrix.serialising import to_json
from separatrix.storage.jobs import JobRow, Order
from separatrix.storage.models import StoredModel
from separatrix.storage.receipts import AlreadyDone, Receipt

router = APIRouter(tags=["Training"])

_PARSER_CELLS_A_BYTE = 2  # a document of one-digit numbers takes 14 times its size to parse
_KEY_PATTERN = "^[ -~]{1,255}$"
_RESPOND_ASYNC = re.compile(r"(^|,)\s*respond-async\s*($|[,;])", re.IGNORECASE)
_CREATED = declare.reply("The model, now stored.", ModelDescription, Location="The model's path.")
_IDEMPOTENCY_KEY = declare.header(
    "Idempotency-Key", "A retry with the same key gets the first result.", pattern=_KEY_PATTERN
)


@router.post(
    "/v1/models",
    **declare.operation(
        {201: _CREATED, 202: declare.reply("The job.", Job, Location="The job's path.")},
        [*declare.BODY, 503, 507],
        parameters=[
            declare.header("Prefer", "`respond-async` asks for a job, and doesn't wait."),
            _IDEMPOTENCY_KEY,
            *TRAINING_QUERY,
        ],
        body=TRAINING_BODY,
    ),
)
async def train_model(request: Request) -> Response:
    """Train a model and store it. For a file, the settings go in the query string."""
    order = Order(*await read_body(request))

    async def train(receipt: Receipt | None) -> StoredModel | JobRow:
        if _RESPOND_ASYNC.search(",".join(request.headers.getlist("prefer"))):
            return await services(request).trainer.submit(owner(request), order, receipt)
        model = await train_while_wanted(request, order)
        return await services(request).models.add(owner(request), model, receipt)

    return await _once(request, order, train)


@router.post(
    "/v1/models/import",
    **declare.operation(
        {201: _CREATED},
        [*declare.BODY, 503, 507],
        parameters=[_IDEMPOTENCY_KEY],
        body=declare.json_body(
            [BareWeights, ModelDocument], {"weights": {"weights": [0.2, -0.1], "bias": -0.29}}
        )
        | declare.file_body(formats=()),
    ),
)
async def import_model(request: Request) -> Response:
    """Store an exported document, or a linear model given by its weights and bias."""
    order = Order(*await read_body(request))
    parse_query(order.query, Query)
    if order.body.media_type != "application/json" and order.body.filename is None:
        raise UnsupportedMediaType(
            "A model is imported from JSON. Send 'Content-Type: application/json', or upload the "
            "document as the multipart field 'file'."
        )

    async def store(receipt: Receipt | None) -> StoredModel:
        content = order.body.content
        cells = _PARSER_CELLS_A_BYTE * len(content)
        model = await services(request).matrices.run(partial(from_document, content), cells)
        return await services(request).models.add(owner(request), model, receipt)

    return await _once(request, order, store)


async def _once(
    request: Request,
    order: Order,
    make: Callable[[Receipt | None], Awaitable[StoredModel | JobRow]],
) -> Response:
    """Answer with what `make` stores, unless the same Idempotency-Key has stored something."""
    receipt = await _receipt(request, order)
    result = None
    while result is None:
        with suppress(AlreadyDone):
            result = await _first_result(request, receipt) or await make(receipt)
    if isinstance(result, JobRow):
        headers = {"Location": f"/v1/jobs/{result.id}", "Preference-Applied": "respond-async"}
        return json_reply(show(result), 202, headers)
    return await model_reply(result, 201, {"Location": f"/v1/models/{result.id}"})


async def _receipt(request: Request, order: Order) -> Receipt | None:
    key = request.headers.get("idempotency-key")
    if key is None:
        return None
    if not re.fullmatch(_KEY_PATTERN, key):
        raise InvalidSetting("Idempotency-Key must be 1 to 255 ASCII characters, such as a UUID.")
    digest = hashlib.sha256(to_json([order.body.content_type, sorted(order.query.items())]))
    await asyncio.to_thread(digest.update, order.body.content)
    return Receipt(owner(request), key, digest.hexdigest())


async def _first_result(request: Request, receipt: Receipt | None) -> StoredModel | JobRow | None:
    if receipt is None:
        return None
    model_id, job_id = await asyncio.to_thread(receipt.first_result, services(request).database)
    if job_id:
        return await asyncio.to_thread(services(request).jobs.get, receipt.owner, job_id)
    return await services(request).models.get(receipt.owner, model_id) if model_id else None
