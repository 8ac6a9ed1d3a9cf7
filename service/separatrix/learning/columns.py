"""How a file's columns became features. A model keeps this to read queries the same way."""

from pydantic import BaseModel


class Encoding(BaseModel, frozen=True, extra="forbid"):
    index_base: int | None = None
