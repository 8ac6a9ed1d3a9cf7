"""What a route tells OpenAPI.

Routes read their own bodies and queries, since FastAPI's way is several times slower and echoes
bad input back. So what they take and give is declared here, from the same types.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from pydantic import BaseModel
from starlette.responses import Response

from separatrix.api.http import problems
from separatrix.readers.media import MEDIA_TYPES
from separatrix.serialising import to_json

Json = dict[str, Any]

SCHEMAS: dict[str, type] = {}
"""The types that `ref` has named. Their schemas are made when the document is first asked for."""

BINARY = {"type": "string", "format": "binary"}
# Swagger UI would send a parameter's default, and so repeat a setting that is in the body.
_LEFT_OUT = ("title", "description", "default")

ALWAYS = (401, 403, 500)
STORED = (404, 503)
BODY = (400, 408, 413, 415, 422, 429)


def ref(kind: type) -> Json:
    SCHEMAS[kind.__name__] = kind
    return {"$ref": f"#/components/schemas/{kind.__name__}"}


def operation(
    replies: Mapping[int, Json],
    errors: Iterable[int],
    *,
    parameters: Iterable[Json] = (),
    body: Json | None = None,
) -> dict[str, Any]:
    """The keyword arguments for a route's decorator. The first reply is the usual one."""
    failures = {status: _failure(status) for status in sorted({*ALWAYS, *errors})}
    extra: Json = {"parameters": list(parameters)}
    if body:
        extra["requestBody"] = {"required": True, "content": body}
    return {
        "status_code": next(iter(replies)),
        "response_class": Response,
        "responses": {**replies, **failures},
        "openapi_extra": extra,
    }


def reply(description: str, kind: type, **headers: str) -> Json:
    declared = {"description": description, "content": {"application/json": {"schema": ref(kind)}}}
    described = {
        name: {"description": text, "schema": {"type": "string"}} for name, text in headers.items()
    }
    return declared | {"headers": described} if headers else declared


def _failure(status: int) -> Json:
    codes = ", ".join(f"`{kind.code}`" for kind in problems.ERRORS_BY_STATUS[status])
    return {
        "description": f"{problems.title(status)}: {codes}.",
        "content": {problems.MEDIA_TYPE: {"schema": ref(problems.Problem)}},
    }


def json_body(kinds: Iterable[type], examples: Mapping[str, Json]) -> Json:
    schema = {"anyOf": [ref(kind) for kind in kinds]}
    named = {name: {"value": value} for name, value in examples.items()}
    return {"application/json": {"schema": schema, "examples": named}}


def file_body(formats: Collection[str] = ("csv", "libsvm", "npy")) -> Json:
    """A file, as the raw body or as a form's `file`."""
    form = {"type": "object", "properties": {"file": BINARY}, "required": ["file"]}
    content = {media: {"schema": BINARY} for media, name in MEDIA_TYPES.items() if name in formats}
    return content | {"multipart/form-data": {"schema": form}}


def header(name: str, description: str, **schema: object) -> Json:
    schema = {"type": "string", **schema}
    return {"name": name, "in": "header", "description": description, "schema": schema}


def query(*models: type[BaseModel], only: Collection[str] | None = None) -> list[Json]:
    """Each field as a query parameter. A field of several models takes what any of them takes."""
    choices: dict[str, list[Json]] = {}
    descriptions: dict[str, str] = {}
    for model in models:
        for name, schema in model.model_json_schema()["properties"].items():
            if only is None or name in only:
                known = choices.setdefault(name, [])
                known += [choice for choice in _as_text(schema) if choice not in known]
                descriptions[name] = descriptions.get(name) or _describe(schema)
    return [
        {"name": name, "in": "query", "schema": known[0] if len(known) == 1 else {"anyOf": known}}
        | ({"description": descriptions[name]} if descriptions[name] else {})
        for name, known in choices.items()
    ]


def _describe(schema: Json) -> str:
    default = schema.get("default")
    by_default = "" if default is None else f" The default is `{to_json(default).decode()}`."
    return f"{schema.get('description', '')}{by_default}".strip()


def _as_text(schema: Json) -> Iterable[Json]:
    """A query string has no null, and holds a list or an object as JSON text."""
    for choice in schema.get("anyOf", [schema]):
        if choice.get("type", "object") in ("array", "object"):
            yield {"type": "string", "contentMediaType": "application/json"}
        elif "const" in choice:
            yield {"type": choice["type"], "enum": [choice["const"]]}
        elif choice["type"] != "null":
            yield {key: choice[key] for key in choice if key not in _LEFT_OUT}
