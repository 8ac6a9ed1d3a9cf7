"""Lists, newest first, in pages that stay right while rows come and go."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import BigInteger, Connection, Row, Table, literal, select, tuple_

from separatrix.storage.tables import ID_PATTERN

CURSOR_PATTERN = f"^[0-9]{{1,18}}-{ID_PATTERN}$"


def read_page(
    connection: Connection,
    table: Table,
    columns: Sequence[str],
    owner: str,
    limit: int,
    cursor: str | None,
) -> tuple[Sequence[Row[*tuple[Any, ...]]], str | None]:
    """Some rows with their `id`, `created_at` and `columns`, and the next page's cursor."""
    query = (
        select(*table.c["id", "created_at", *columns])
        .where(table.c.owner == owner)
        .order_by(table.c.created_at.desc(), table.c.id.desc())
    )
    if cursor:
        created_at, last_id = cursor.split("-")
        last = tuple_(literal(int(created_at), BigInteger), literal(last_id))
        query = query.where(tuple_(table.c.created_at, table.c.id) < last)
    rows = connection.execute(query.limit(limit + 1)).all()
    if len(rows) <= limit:
        return rows, None
    return rows[:limit], f"{rows[limit - 1].created_at}-{rows[limit - 1].id}"
