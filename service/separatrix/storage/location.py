"""Where the database is."""

from platformdirs import user_data_path
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from separatrix.errors import CannotStart


def database_url(setting: str | None) -> URL:
    if setting is None:
        return URL.create("sqlite", database=str(user_data_path("separatrix") / "models.db"))
    try:
        url = make_url(setting)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("sqlite", "postgresql", "postgres"):
        raise CannotStart(
            "SEPARATRIX_DATABASE_URL must look like sqlite:////path/to/models.db or "
            "postgresql://user:password@host/database."
        )
    return url if url.get_backend_name() == "sqlite" else url.set(drivername="postgresql+psycopg")


def is_in_memory(url: URL) -> bool:
    return url.get_backend_name() == "sqlite" and url.database in (None, "", ":memory:")
