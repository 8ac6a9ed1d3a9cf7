"""Routes that follow and cancel jobs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from time import monotonic
from typing import cast

from fastapi import APIRouter
from fastapi.sse import format_sse_event
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from typing_extensions import TypedDict

from separatrix.api import declarations as declare
from separatrix.api.http.problems import Problem, problem
from separatrix.api.http.queries import CursorPaging, read_query
from separatrix.api.http.replies import json_reply
from separatrix.api.services import owner, path_id, services
from separatrix.errors import StorageUnavailable
from separatrix.serialising import to_json
from separatrix.storage.jobs import UNFINISHED, JobRow, Status, no_such_job
from separatrix.storage.tables import timestamp

router = APIRouter(tags=["Jobs"])

_POLL_SECONDS = 0.2
_KEEP_ALIVE_SECONDS = 10


class Job(TypedDict):
    """`progress` runs from 0 to 1. `attempts` passes 1 only if a worker or a server died."""

    id: str
    created_at: str
    status: Status
    progress: float
    attempts: int
    model_id: str | None
    error: Problem | None


class JobPage(TypedDict):
    items: list[Job]
    next_cursor: str | None


@router.get(
    "/v1/jobs",
    **declare.operation(
        {200: declare.reply("Your jobs, newest first.", JobPage)},
        [422, 503],
        parameters=declare.query(CursorPaging),
    ),
)
async def list_jobs(request: Request) -> Response:
    """List your jobs."""
    paging = read_query(request, CursorPaging)
    rows, next_cursor = await asyncio.to_thread(
        services(request).jobs.page, owner(request), paging.limit, paging.cursor
    )
    return json_reply(JobPage(items=list(map(show, rows)), next_cursor=next_cursor))


@router.get(
    "/v1/jobs/{id}", **declare.operation({200: declare.reply("The job.", Job)}, declare.STORED)
)
async def get_job(request: Request) -> Response:
    """A job's status and progress."""
    return json_reply(await _current(request))


_AS_TEXT = {"type": "string", "contentMediaType": "application/json"}
_EVENT = {"type": "object", "properties": {"data": _AS_TEXT | {"contentSchema": declare.ref(Job)}}}


@router.get(
    "/v1/jobs/{id}/events",
    **declare.operation(
        {
            200: {
                "description": "Events whose data is the job. The stream ends when the job does.",
                "content": {"text/event-stream": {"schema": _EVENT}},
            }
        },
        declare.STORED,
    ),
)
async def watch_job(request: Request) -> Response:
    """Follow a job, as server-sent events."""
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    events = _events(request, await _current(request))
    return StreamingResponse(events, headers=headers, media_type="text/event-stream")


@router.post(
    "/v1/jobs/{id}/cancel",
    **declare.operation(
        {200: declare.reply("The job, cancelled.", Job)}, [*declare.STORED, 409, 507]
    ),
)
async def cancel_job(request: Request) -> Response:
    """Stop a job. From this reply on it can't store a model."""
    jobs, job_id = services(request).jobs, path_id(request, no_such_job)
    return json_reply(show(await asyncio.to_thread(jobs.cancel, owner(request), job_id)))


def show(row: JobRow) -> Job:
    return Job(
        id=row.id,
        created_at=timestamp(row.created_at),
        status=row.status,
        progress=row.progress,
        attempts=row.attempts,
        model_id=row.model_id,
        error=cast(Problem, problem(**row.error)) if row.error else None,
    )


async def _current(request: Request) -> Job:
    jobs, job_id = services(request).jobs, path_id(request, no_such_job)
    return show(await asyncio.to_thread(jobs.get, owner(request), job_id))


async def _events(request: Request, job: Job) -> AsyncIterator[bytes]:
    """An event for each change; and now and then a repeat, so that proxies keep the stream."""
    sent, sent_at = None, monotonic()
    while True:
        if job != sent or monotonic() - sent_at > _KEEP_ALIVE_SECONDS:
            yield format_sse_event(data_str=to_json(job).decode())
            sent, sent_at = job, monotonic()
        if job["status"] not in UNFINISHED or services(request).draining.is_set():
            return
        await asyncio.sleep(_POLL_SECONDS)
        with suppress(StorageUnavailable):
            job = await _current(request)
