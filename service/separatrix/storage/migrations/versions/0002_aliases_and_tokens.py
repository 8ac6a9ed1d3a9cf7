"""Aliases and tokens, models by name, and the route that an idempotency key was used on."""

import orjson
from alembic import op
from sqlalchemy import BigInteger, Column, ForeignKey, LargeBinary, String, column, select, table

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "aliases",
        Column("id", String, primary_key=True),
        Column("owner", String, nullable=False),
        Column("created_at", BigInteger, nullable=False),
        Column("name", String, nullable=False),
        Column("model_id", String, ForeignKey("models.id"), nullable=False, index=True),
    )
    op.create_index("aliases_by_owner", "aliases", ["owner", "created_at", "id"])
    op.create_index("aliases_by_name", "aliases", ["owner", "name"], unique=True)
    op.create_table(
        "alias_history",
        Column("alias_id", String, _goes_with("aliases.id"), primary_key=True),
        Column("position", BigInteger, primary_key=True),
        Column("model_id", String, _goes_with("models.id"), nullable=False, index=True),
    )
    op.create_table(
        "tokens",
        Column("id", String, primary_key=True),
        Column("owner", String, nullable=False),
        Column("created_at", BigInteger, nullable=False),
        Column("expires_at", BigInteger, nullable=False),
        Column("digest", String, nullable=False, index=True, unique=True),
        Column("model", String, nullable=False),
        Column("model_id", String, _goes_with("models.id"), index=True),
        Column("alias_id", String, _goes_with("aliases.id"), index=True),
    )
    op.create_index("tokens_by_owner", "tokens", ["owner", "created_at", "id"])
    op.add_column("jobs", Column("alias", String))
    op.add_column("receipts", Column("route", String))
    op.add_column("models", Column("name", LargeBinary))
    _copy_names()
    by_name, named = ["owner", "name", "created_at", "id"], column("name").is_not(None)
    op.create_index("models_by_name", "models", by_name, sqlite_where=named)


def _goes_with(target: str) -> ForeignKey:
    return ForeignKey(target, ondelete="CASCADE")


def _copy_names() -> None:
    models = table("models", column("id"), *(column(c, LargeBinary) for c in ("summary", "name")))
    connection = op.get_bind()
    for model_id, summary in connection.execute(select(models.c.id, models.c.summary)).all():
        if (name := orjson.loads(summary)["name"]) is not None:
            named = models.update().where(models.c.id == model_id)
            connection.execute(named.values(name=name.encode()))
