"""The OpenAPI document: FastAPI's, with the declared schemas and the API key added."""

import re
from collections.abc import Iterator
from typing import Any

import orjson
from fastapi import FastAPI
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from separatrix.api.declarations import SCHEMAS, Json
from separatrix.api.http.access import is_open
from separatrix.storage.tables import ID_PATTERN

_ID = {
    "name": "id",
    "in": "path",
    "required": True,
    "schema": {"type": "string", "pattern": f"^{ID_PATTERN}$"},
}
_API_KEY = {"type": "http", "scheme": "bearer", "description": "One of SEPARATRIX_API_KEYS."}


class _ClientFriendly(GenerateJsonSchema):
    """Client generators take a field with a `default` to be required, so it becomes `x-default`."""

    def default_schema(self, schema: Any) -> Json:
        generated = super().default_schema(schema)
        default = generated.pop("default", None)
        if default not in (None, [], {}) and "const" not in generated:
            generated["x-default"] = default
        return generated

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def complete(document: Json) -> Json:
    components = document.setdefault("components", {})
    components["schemas"] = dict(sorted((components.get("schemas", {}) | _schemas()).items()))
    components["securitySchemes"] = {"apiKey": _API_KEY}
    for path, operation in _operations(document):
        operation["security"] = [] if is_open(path) else [{}, {"apiKey": []}]
        operation["parameters"] = [_ID] * ("{id}" in path) + operation.get("parameters", [])
        if not operation["parameters"]:
            del operation["parameters"]
    return document


def render(api: FastAPI) -> bytes:
    return orjson.dumps(api.openapi(), option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def operation_id(function_name: str) -> str:
    return re.sub("_(.)", lambda letter: letter[1].upper(), function_name)


def _schemas() -> Json:
    _, generated = TypeAdapter.json_schemas(
        [(name, "validation", TypeAdapter(kind)) for name, kind in SCHEMAS.items()],
        ref_template="#/components/schemas/{model}",
        schema_generator=_ClientFriendly,
    )
    return dict(generated["$defs"])


def _operations(document: Json) -> Iterator[tuple[str, Json]]:
    for path, methods in document["paths"].items():
        for operation in methods.values():
            yield path, operation
