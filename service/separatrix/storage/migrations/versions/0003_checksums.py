"""Checksums of models and of jobs' requests, also for those that are already stored."""

import json
import zlib

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, LargeBinary, column, select, table

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("models", Column("checksum", BigInteger))
    op.add_column("models", Column("summary_checksum", BigInteger))
    op.add_column("jobs", Column("checksum", BigInteger))
    connection = op.get_bind()

    models = table(
        "models",
        column("id"),
        column("summary", LargeBinary),
        column("checksum"),
        column("summary_checksum"),
    )
    for key, summary in connection.execute(select(models.c.id, models.c.summary)).all():
        values = {"checksum": _crc("packed_models", key), "summary_checksum": zlib.crc32(summary)}
        connection.execute(models.update().where(models.c.id == key).values(values))

    jobs = table("jobs", column("id"), column("request", JSON), column("checksum"))
    unfinished = select(jobs.c.id, jobs.c.request).where(jobs.c.request.is_not(None))
    for key, request in connection.execute(unfinished).all():
        checksum = _crc("job_bodies", key, zlib.crc32(json.dumps(request).encode()))
        connection.execute(jobs.update().where(jobs.c.id == key).values(checksum=checksum))


def _crc(name: str, key: str, start: int = 0) -> int:
    pieces = table(name, column("id"), column("position"), column("content", LargeBinary))
    in_order = select(pieces.c.content).where(pieces.c.id == key).order_by(pieces.c.position)
    for content in op.get_bind().scalars(in_order.execution_options(yield_per=4)):
        start = zlib.crc32(content, start)
    return start
