"""The table of jobs, which is also their queue.

A server runs a job under a lease that it keeps renewing. If the lease ends, any server may claim
the job again. Only the current lease can finish a job, so a job stores one model at most.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal
from zlib import crc32

from sqlalchemy import BigInteger, ColumnElement, Connection, Row, cast, extract, func, select

from separatrix import logs
from separatrix.core.model import Model
from separatrix.documents.packed import pack
from separatrix.errors import InternalError, JobFinished, JobUnfinished, NotFound, SeparatrixError
from separatrix.readers.media import Body, Content
from separatrix.storage.database import Database
from separatrix.storage.models import Destination, insert_model
from separatrix.storage.pages import read_page
from separatrix.storage.pieces import read_pieces, write_pieces
from separatrix.storage.tables import job_bodies, jobs, new_id, now

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Result = Model | SeparatrixError

UNFINISHED: tuple[Status, ...] = ("queued", "running")
LEASE_SECONDS = 6
_SHOWN = ("status", "progress", "attempts", "model_id", "alias", "error")
_CLOCK = cast(extract("epoch", func.now()), BigInteger)  # replicas' own clocks may disagree
_IS_FREE = (jobs.c.status == "queued") | (jobs.c.status == "running") & (jobs.c.lease_ends < _CLOCK)


@dataclass(frozen=True, repr=False)  # Dask logs the arguments of a task that fails
class TrainingRequest:
    """A training request as it was sent, which is what a job keeps and a worker gets."""

    body: Body
    query: dict[str, str]


@dataclass(frozen=True)
class JobRow:
    id: str
    created_at: int
    status: Status
    progress: float
    attempts: int
    model_id: str | None
    alias: str | None
    error: dict[str, Any] | None
    """The `code`, the `detail` and the facts of a `SeparatrixError`."""


@dataclass(frozen=True)
class Claim:
    job_id: str
    lease: str
    attempt: int

    @property
    def is_held(self) -> ColumnElement[bool]:
        return (jobs.c.id == self.job_id) & (jobs.c.lease == self.lease)


def no_such_job() -> NotFound:
    return NotFound("There is no job with this ID. GET /v1/jobs lists yours.")


class JobTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def enqueue(self, request: TrainingRequest, destination: Destination) -> JobRow:
        return self._add(request, destination)

    def start(self, request: TrainingRequest, destination: Destination) -> tuple[JobRow, Claim]:
        """Store a job that this server is already running."""
        lease = new_id()
        job = self._add(request, destination, attempts=1, **_leased(lease))
        return job, Claim(job.id, lease, job.attempts)

    def _add(self, request: TrainingRequest, destination: Destination, **values: object) -> JobRow:
        body = request.body
        sent = {
            "content_type": body.content_type,
            "filename": body.filename,
            "query": request.query,
        }
        checksum = _checksum(sent, body.content)
        with self._database.write(len(body.content)) as connection:
            job_id = _insert(connection, destination, request=sent, checksum=checksum, **values)
            write_pieces(connection, job_bodies, job_id, body.content)
            return _read(connection, destination.owner, job_id)

    def record(self, result: Result, destination: Destination) -> JobRow:
        """Store a job that was over before it could be queued."""
        packed = _packed(result)
        with self._database.write(len(packed)) as connection:
            job_id = _insert(connection, destination, attempts=1)
            _finish(connection, jobs.c.id == job_id, result, packed)
            return _read(connection, destination.owner, job_id)

    def get(self, owner: str, job_id: str) -> JobRow:
        with self._database.read() as connection:
            return _read(connection, owner, job_id)

    def page(self, owner: str, limit: int, cursor: str | None) -> tuple[list[JobRow], str | None]:
        with self._database.read() as connection:
            rows, next_cursor = read_page(connection, jobs, _SHOWN, owner, limit, cursor)
        return [JobRow(*row) for row in rows], next_cursor

    def cancel(self, owner: str, job_id: str) -> JobRow:
        is_open = (jobs.c.id == job_id) & (jobs.c.owner == owner) & jobs.c.status.in_(UNFINISHED)
        with self._database.write(erases=True) as connection:
            _close(connection, is_open, "cancelled")
            job = _read(connection, owner, job_id)
        if job.status != "cancelled":
            raise JobFinished(f"The job has already {job.status}, so there is nothing to cancel.")
        return job

    def delete(self, owner: str, job_id: str) -> None:
        """Forget a job that has ended. Its model stays."""
        with self._database.write(erases=True) as connection:
            if (status := _read(connection, owner, job_id).status) in UNFINISHED:
                raise JobUnfinished(f"The job is still {status}. Cancel it, or wait until it ends.")
            connection.execute(jobs.delete().where(jobs.c.id == job_id))

    def count(self, status: Status) -> int:
        with self._database.read() as connection:
            return connection.scalar(select(func.count()).where(jobs.c.status == status)) or 0

    def next_free(self, already_running: Collection[str]) -> str | None:
        """Find the oldest job that is queued, or whose server has stopped renewing its lease."""
        free = select(jobs.c.id).where(_IS_FREE, jobs.c.id.not_in(already_running))
        with self._database.read() as connection:
            job_id: str | None = connection.scalar(free.order_by(jobs.c.created_at).limit(1))
        return job_id

    def claim(self, already_running: Collection[str]) -> Claim | None:
        """Take the next free job."""
        while job_id := self.next_free(already_running):
            lease = new_id()
            take = jobs.update().where(jobs.c.id == job_id, _IS_FREE).returning(jobs.c.attempts)
            take = take.values(attempts=jobs.c.attempts + 1, progress=0, **_leased(lease))
            with self._database.write() as connection:
                if attempt := connection.scalar(take):
                    return Claim(job_id, lease, attempt)
        return None

    def request(self, claim: Claim) -> TrainingRequest:
        with self._database.read() as connection:
            content = read_pieces(connection, job_bodies, claim.job_id)
            row = connection.execute(
                select(*jobs.c["request", "checksum"]).where(claim.is_held)
            ).first()
        if row is None:
            raise JobFinished("The job was cancelled, or claimed by another server.")
        sent, checksum = row
        if checksum not in (_checksum(sent, content), None):
            logs.write("error", "A stored job is damaged. Check the database's disk.")
            raise InternalError("The job's stored request is damaged. Send it again.")
        return TrainingRequest(Body(content, sent["content_type"], sent["filename"]), sent["query"])

    def renew(self, claim: Claim, progress: float) -> bool:
        """Extend the lease. False means that the job was cancelled, or claimed by another."""
        return self._update(claim, progress=progress, lease_ends=_CLOCK + LEASE_SECONDS)

    def release(self, claim: Claim, *, counted: bool) -> None:
        """Put the job back in the queue."""
        attempts = claim.attempt if counted else claim.attempt - 1
        self._update(claim, status="queued", progress=0, attempts=attempts, lease=None)

    def finish(self, claim: Claim, result: Result) -> None:
        packed = _packed(result)
        with self._database.write(len(packed), erases=True) as connection:
            connection.execute(jobs.update().where(claim.is_held).values(attempts=claim.attempt))
            _finish(connection, claim.is_held, result, packed)

    def _update(self, claim: Claim, **values: object) -> bool:
        statement = jobs.update().where(claim.is_held).values(**values)
        with self._database.write() as connection:
            return connection.execute(statement).rowcount == 1


def _checksum(sent: object, content: Content) -> int:
    return crc32(content, crc32(json.dumps(sent).encode()))


def _packed(result: Result) -> memoryview:
    return memoryview(b"") if isinstance(result, SeparatrixError) else pack(result)


def _leased(lease: str) -> dict[str, object]:
    return {"status": "running", "lease": lease, "lease_ends": _CLOCK + LEASE_SECONDS}


def _insert(connection: Connection, destination: Destination, **values: object) -> str:
    job_id = new_id()
    row = {"id": job_id, "owner": destination.owner, "alias": destination.alias}
    fresh = {"created_at": now(), "status": "queued", "progress": 0, "attempts": 0}
    connection.execute(jobs.insert().values(row | fresh | values))
    if destination.idempotency_key:
        destination.idempotency_key.write(connection, job_id=job_id)
    return job_id


def _read(connection: Connection, owner: str, job_id: str) -> JobRow:
    query = select(*jobs.c["id", "created_at", *_SHOWN])
    row = connection.execute(query.where(jobs.c.id == job_id, jobs.c.owner == owner)).first()
    if row is None:
        raise no_such_job()
    return JobRow(*row)


def _finish(
    connection: Connection, which: ColumnElement[bool], result: Result, packed: memoryview
) -> None:
    if isinstance(result, SeparatrixError):
        error = {"code": result.code, "detail": result.detail, **result.facts}
        _close(connection, which, "failed", error=error)
    elif job := _close(connection, which, "succeeded", progress=1):
        stored = insert_model(connection, Destination(job.owner, job.alias), result, packed)
        connection.execute(jobs.update().where(jobs.c.id == job.id).values(model_id=stored.id))


def _close(
    connection: Connection, which: ColumnElement[bool], status: Status, **values: object
) -> Row[str, str, str | None] | None:
    """End a job and forget its data. Returns its `id`, `owner` and `alias`, if one matched."""
    statement = jobs.update().where(which).values(status=status, lease=None, request=None, **values)
    job = connection.execute(statement.returning(jobs.c.id, jobs.c.owner, jobs.c.alias)).first()
    if job:
        connection.execute(job_bodies.delete().where(job_bodies.c.id == job.id))
    return job
