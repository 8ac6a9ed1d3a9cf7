"""Large values, kept as rows of a megabyte.

Drivers hold the GIL while they copy a value, and both databases refuse one of a gigabyte.
"""

from functools import cache

from sqlalchemy import Connection, Executable, Table, bindparam, select

from separatrix.readers.media import Content

_PIECE_BYTES = 2**20


def write_pieces(connection: Connection, table: Table, key: str, content: Content) -> None:
    view = memoryview(content)
    for at in range(0, len(view), _PIECE_BYTES):
        piece = {"id": key, "position": at, "content": view[at : at + _PIECE_BYTES]}
        connection.execute(_insert(table), piece)


def read_pieces(connection: Connection, table: Table, key: str) -> bytes:
    """The whole value or, if it has been deleted, nothing."""
    return b"".join(connection.scalars(_in_order(table), {"id": key}))


@cache
def _insert(table: Table) -> Executable:
    return table.insert()


@cache
def _in_order(table: Table) -> Executable:
    query = select(table.c.content).where(table.c.id == bindparam("id")).order_by(table.c.position)
    return query.execution_options(yield_per=4)
