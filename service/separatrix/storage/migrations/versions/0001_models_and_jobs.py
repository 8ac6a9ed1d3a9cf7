"""Models, jobs and idempotency receipts."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, Double, ForeignKey, Integer, LargeBinary, String

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "models",
        Column("id", String, primary_key=True),
        Column("owner", String, nullable=False),
        Column("created_at", BigInteger, nullable=False),
        Column("summary", LargeBinary, nullable=False),
    )
    op.create_index("models_by_owner", "models", ["owner", "created_at", "id"])
    op.create_table(
        "jobs",
        Column("id", String, primary_key=True),
        Column("owner", String, nullable=False),
        Column("created_at", BigInteger, nullable=False),
        Column("status", String, nullable=False),
        Column("progress", Double, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("lease", String),
        Column("lease_ends", BigInteger),
        Column("model_id", String),
        Column("error", JSON),
        Column("request", JSON),
    )
    op.create_index("jobs_by_owner", "jobs", ["owner", "created_at", "id"])
    op.create_index("jobs_by_status", "jobs", ["status", "created_at"])
    for name, whose in [("packed_models", "models.id"), ("job_bodies", "jobs.id")]:
        op.create_table(
            name,
            Column("id", String, ForeignKey(whose, ondelete="CASCADE"), primary_key=True),
            Column("position", BigInteger, primary_key=True),
            Column("content", LargeBinary, nullable=False),
        )
    op.create_table(
        "receipts",
        Column("owner", String, primary_key=True),
        Column("key", String, primary_key=True),
        Column("fingerprint", String, nullable=False),
        Column("model_id", String, ForeignKey("models.id", ondelete="CASCADE"), index=True),
        Column("job_id", String, ForeignKey("jobs.id", ondelete="CASCADE"), index=True),
    )
    op.create_table("probes", Column("content", LargeBinary, nullable=False))
