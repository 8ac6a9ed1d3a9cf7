"""The schema as it stands after the last migration."""

import re
import secrets
import time
from datetime import UTC, datetime, timedelta

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    text,
)

metadata = MetaData()

# Times are microseconds since 1970, apart from leases, which are the database's own seconds.
models = Table(
    "models",
    metadata,
    Column("id", String, primary_key=True),
    Column("owner", String, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("summary", LargeBinary, nullable=False),
    Column("name", LargeBinary),  # UTF-8, since PostgreSQL's text can't hold every character
    # Each is a CRC-32. A replica of 0.1.0 that is still running writes none.
    Column("checksum", BigInteger),
    Column("summary_checksum", BigInteger),
    Index("models_by_owner", "owner", "created_at", "id"),
    # Most models have no name, and storing those then writes one page less.
    Index(
        "models_by_name", "owner", "name", "created_at", "id", sqlite_where=text("name IS NOT NULL")
    ),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", String, primary_key=True),
    Column("owner", String, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("status", String, nullable=False),
    Column("progress", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("lease", String),
    Column("lease_ends", BigInteger),
    Column("model_id", String),
    Column("error", JSON(none_as_null=True)),
    Column("request", JSON(none_as_null=True)),
    Column("alias", String),
    Column("checksum", BigInteger),  # of the request and then the body
    Index("jobs_by_owner", "owner", "created_at", "id"),
    Index("jobs_by_status", "status", "created_at"),
)


def _pieces(name: str, whose: Table) -> Table:
    return Table(
        name,
        metadata,
        Column("id", ForeignKey(whose.c.id, ondelete="CASCADE"), primary_key=True),
        Column("position", BigInteger, primary_key=True),
        Column("content", LargeBinary, nullable=False),
    )


packed_models = _pieces("packed_models", models)
job_bodies = _pieces("job_bodies", jobs)

idempotency_keys = Table(
    "receipts",
    metadata,
    Column("owner", String, primary_key=True),
    Column("key", String, primary_key=True),
    Column("fingerprint", String, nullable=False),
    Column("model_id", ForeignKey("models.id", ondelete="CASCADE"), index=True),
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), index=True),
    Column("route", String),  # null in rows from before schema 0002
)

aliases = Table(
    "aliases",
    metadata,
    Column("id", String, primary_key=True),
    Column("owner", String, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("name", String, nullable=False),
    Column("model_id", ForeignKey("models.id"), nullable=False, index=True),
    Index("aliases_by_owner", "owner", "created_at", "id"),
    Index("aliases_by_name", "owner", "name", unique=True),
)

alias_history = Table(
    "alias_history",
    metadata,
    Column("alias_id", ForeignKey("aliases.id", ondelete="CASCADE"), primary_key=True),
    Column("position", BigInteger, primary_key=True),
    Column("model_id", ForeignKey("models.id", ondelete="CASCADE"), nullable=False, index=True),
)

# A token goes with its model or its alias, so an alias made again revives no old token.
tokens = Table(
    "tokens",
    metadata,
    Column("id", String, primary_key=True),
    Column("owner", String, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
    Column("digest", String, nullable=False, index=True, unique=True),
    Column("model", String, nullable=False),
    Column("model_id", ForeignKey("models.id", ondelete="CASCADE"), index=True),
    Column("alias_id", ForeignKey("aliases.id", ondelete="CASCADE"), index=True),
    Index("tokens_by_owner", "owner", "created_at", "id"),
)

probes = Table("probes", metadata, Column("content", LargeBinary, nullable=False))

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
ID_PATTERN = "[0-9a-f]{32}"
is_id = re.compile(ID_PATTERN).fullmatch


def new_id() -> str:
    return secrets.token_hex(16)


def now() -> int:
    return time.time_ns() // 1000


def timestamp(microseconds: int) -> str:
    return f"{_EPOCH + microseconds * _MICROSECOND:%Y-%m-%dT%H:%M:%S.%fZ}"
