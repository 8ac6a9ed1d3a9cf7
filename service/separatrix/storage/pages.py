"""Lists, newest first, in pages that stay right while rows come and go."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Executable,
    Row,
    String,
    Table,
    bindparam,
    select,
    tuple_,
)

from separatrix.storage.tables import ID_PATTERN

CURSOR_PATTERN = f"^[0-9]{{1,18}}-{ID_PATTERN}$"
_NEWEST = f"{10**18}-"


def read_page(
    connection: Connection,
    table: Table,
    columns: Sequence[str],
    owner: str,
    limit: int,
    cursor: str | None,
    condition: ColumnElement[bool] | None = None,
    **parameters: object,
) -> tuple[Sequence[Row[*tuple[Any, ...]]], str | None]:
    """Some rows with their `id`, `created_at` and `columns`, and the next page's cursor.

    `condition` is a constant, which gets its values from `parameters`.
    """
    created_at, _, last_id = (cursor or _NEWEST).partition("-")
    values = {"owner": owner, "created_at": int(created_at), "id": last_id, "limit": limit + 1}
    rows = connection.execute(_older(table, condition, *columns), values | parameters).all()
    if len(rows) <= limit:
        return rows, None
    return rows[:limit], cursor_after(rows[limit - 1])


def cursor_after(row: Row[*tuple[Any, ...]]) -> str:
    return f"{row.created_at}-{row.id}"


@cache
def _older(table: Table, condition: ColumnElement[bool] | None, *columns: str) -> Executable:
    """The query for rows past a cursor. It is cached: building it takes longer than running it."""
    last = tuple_(bindparam("created_at", type_=BigInteger), bindparam("id", type_=String))
    older = (
        select(*table.c["id", "created_at", *columns])
        .where(table.c.owner == bindparam("owner"), tuple_(table.c.created_at, table.c.id) < last)
        .order_by(table.c.created_at.desc(), table.c.id.desc())
        .limit(bindparam("limit"))
    )
    return older if condition is None else older.where(condition)
