"""Routes that follow and cancel jobs."""

import asyncio
from collections.abc import AsyncIterator
from time import monotonic
from typing import Annotated, cast

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.sse import format_sse_event
from typing_extensions import TypedDict

from separatrix.api.dependencies import JobId, Owner, Served
from separatrix.api.http.problems import Problem, problem
from separatrix.api.http.queries import CursorPaging
from separatrix.api.services import Services
from separatrix.errors import NotFound, StorageUnavailable
from separatrix.serialising import to_json
from separatrix.storage.jobs import UNFINISHED, JobRow, Status
from separatrix.storage.tables import timestamp

router = APIRouter(prefix="/v1/jobs", tags=["Jobs"])

_POLL_SECONDS = 0.2
_LAST_EVENT_ID = "end"
_KEEP_ALIVE_SECONDS = 10
_JOB_AS_TEXT = {
    "type": "string",
    "contentMediaType": "application/json",
    "contentSchema": {"$ref": "#/components/schemas/Job"},
}
_EVENT = {"type": "object", "properties": {"data": _JOB_AS_TEXT, "id": {"const": _LAST_EVENT_ID}}}

LastEventId = Annotated[
    str | None, Header(alias="Last-Event-ID", description="`EventSource` sends it on reconnecting.")
]


class Job(TypedDict):
    """`progress` runs from 0 to 1. `attempts` passes 1 only if a worker or a server died."""

    id: str
    created_at: str
    status: Status
    progress: float
    attempts: int
    model_id: str | None
    alias: str | None
    error: Problem | None


class JobPage(TypedDict):
    items: list[Job]
    next_cursor: str | None


@router.get("")
async def list_jobs(
    paging: Annotated[CursorPaging, Query()], owner: Owner, services: Served
) -> JobPage:
    """List your jobs, newest first."""
    rows, next_cursor = await asyncio.to_thread(
        services.jobs.page, owner, paging.limit, paging.cursor
    )
    return JobPage(items=list(map(_show, rows)), next_cursor=next_cursor)


@router.get("/{id}")
async def get_job(job_id: JobId, owner: Owner, services: Served) -> Job:
    """A job's status and progress."""
    return tell(await asyncio.to_thread(services.jobs.get, owner, job_id), owner, services)


@router.get(
    "/{id}/events",
    response_class=StreamingResponse,
    responses={
        200: {"content": {"text/event-stream": {"schema": _EVENT}}},
        204: {"description": "The client has had the last event."},
    },
)
async def watch_job(
    job_id: JobId, owner: Owner, services: Served, request: Request, last_event: LastEventId = None
) -> Response:
    """Follow a job, as server-sent events whose data is the job. They end when the job does."""
    job = tell(await services.recent_job(owner, job_id), owner, services)
    if last_event == _LAST_EVENT_ID and job["status"] not in UNFINISHED:
        return Response(status_code=204)  # the one reply after which EventSource stops trying
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    # Only a client that asks as EventSource does will reconnect by itself.
    reconnects = "text/event-stream" in request.headers.get("accept", "")
    events = _events(job, owner, services, f"id: {_LAST_EVENT_ID}\n".encode() * reconnects)
    return StreamingResponse(events, headers=headers, media_type="text/event-stream")


@router.post("/{id}/cancel", responses={409: {}})
async def cancel_job(job_id: JobId, owner: Owner, services: Served) -> Job:
    """Stop a job. From this reply on it can't store a model."""
    return _show(await asyncio.to_thread(services.jobs.cancel, owner, job_id))


@router.delete("/{id}", status_code=204, responses={409: {}})
async def delete_job(job_id: JobId, owner: Owner, services: Served) -> None:
    """Forget a job that has ended. Its model stays."""
    await asyncio.to_thread(services.jobs.delete, owner, job_id)


def tell(row: JobRow, owner: str, services: Services) -> Job:
    """Show a job to a client, who may use its alias next, and must then get its model."""
    if row.status == "succeeded":
        services.models.forget_alias(owner, row.alias)
    return _show(row)


def _show(row: JobRow) -> Job:
    return Job(
        id=row.id,
        created_at=timestamp(row.created_at),
        status=row.status,
        progress=row.progress,
        attempts=row.attempts,
        model_id=row.model_id,
        alias=row.alias,
        error=cast(Problem, problem(**row.error)) if row.error else None,
    )


async def _events(
    job: Job, owner: str, services: Services, last_mark: bytes
) -> AsyncIterator[bytes]:
    """An event for each change; and now and then a repeat, so that proxies keep the stream."""
    sent, sent_at = None, monotonic()
    while True:
        is_over = job["status"] not in UNFINISHED
        if job != sent or monotonic() - sent_at > _KEEP_ALIVE_SECONDS:
            yield (last_mark if is_over else b"") + format_sse_event(data_str=to_json(job).decode())
            sent, sent_at = job, monotonic()
        if is_over or services.draining.is_set():
            return
        await asyncio.sleep(_POLL_SECONDS)
        try:
            job = tell(await services.recent_job(owner, job["id"]), owner, services)
        except StorageUnavailable:
            continue
        except NotFound:  # it ended and was deleted, or changed hands
            return
