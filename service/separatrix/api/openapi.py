"""The OpenAPI document: FastAPI's, completed with each route's uploads, failures and keys."""

from collections.abc import Iterable, Iterator
from typing import Any

import orjson
from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from pydantic import TypeAdapter

from separatrix.api.dependencies import Accepts
from separatrix.api.http import problems
from separatrix.api.http.access import is_open, is_open_to_tokens
from separatrix.api.inference.schemas import InferenceFailure
from separatrix.serialising import to_json

Json = dict[str, Any]

BINARY = {"schema": {"type": "string", "format": "binary"}}

_API_KEY = {"type": "http", "scheme": "bearer", "description": "One of SEPARATRIX_API_KEYS."}
_TOKEN = {"type": "http", "scheme": "bearer", "description": "From POST /v1/tokens."}
_REFERENCE = "#/components/schemas/{model}"
_NOT_OF_A_PARAMETER = ("title", "description", "default")


def complete(document: Json, api: FastAPI) -> Json:
    """Add to FastAPI's document what it can't see in the routes' signatures."""
    named: set[type] = {problems.Problem, InferenceFailure}
    for route in iter_route_contexts(api.routes):
        if (path := route.path or "") not in document["paths"]:
            continue
        [method] = list(route.methods or ())
        operation = document["paths"][path][method.lower()]
        parameters = operation.pop("parameters", [])
        for dependency in route.dependant.dependencies:
            if isinstance(accepts := dependency.call, Accepts):
                operation["requestBody"] = {"required": True, "content": _content(accepts)}
                parameters += _settings(accepts)
                named.update(accepts.json)
        if parameters:
            operation["parameters"] = list(map(_as_text, parameters))
        operation["security"] = [] if is_open(path) else [{}, {"apiKey": []}]
        if is_open_to_tokens(method, path):
            operation["security"].append({"token": []})
        _add_failures(operation, method, path)
    schemas = _schemas(named) | document["components"]["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    document["components"] = {
        "schemas": {name: _for_generators(schemas[name]) for name in sorted(schemas)},
        "securitySchemes": {"apiKey": _API_KEY, "token": _TOKEN},
    }
    return document


def render(api: FastAPI) -> bytes:
    return orjson.dumps(api.openapi(), option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def reply_header(name: str, description: str) -> Json:
    """A header of a reply, for a route's `responses`."""
    return {"headers": {name: {"description": description, "schema": {"type": "string"}}}}


def _reference(kind: type) -> Json:
    return {"$ref": _REFERENCE.format(model=kind.__name__)}


def _schemas(kinds: Iterable[type]) -> Json:
    adapters: list[Any] = [(kind, "validation", TypeAdapter(kind)) for kind in kinds]
    return dict(TypeAdapter.json_schemas(adapters, ref_template=_REFERENCE)[1]["$defs"])


def _for_generators(schema: Json) -> Json:
    """Rename `default` to `x-default`, or client generators take the field to be required."""
    for field in schema.get("properties", {}).values():
        field.pop("title", None)
        default = field.pop("default", None)
        if default not in (None, [], {}) and "const" not in field:
            field["x-default"] = default
    return schema


def _content(accepts: Accepts) -> Json:
    content: Json = {}
    if accepts.json:
        content["application/json"] = {
            "schema": {"anyOf": list(map(_reference, accepts.json))},
            "examples": {name: {"value": value} for name, value in accepts.examples.items()},
        }
    content |= dict.fromkeys(accepts.files, BINARY)
    if accepts.form:
        form = {"type": "object", "properties": {"file": BINARY["schema"]}, "required": ["file"]}
        content["multipart/form-data"] = {"schema": form}
    return content


def _settings(accepts: Accepts) -> Iterator[Json]:
    """An upload's settings as query parameters. A field of several models takes what any takes."""
    fields: dict[str, list[Json]] = {}
    for model in accepts.settings:
        for name, schema in model.model_json_schema()["properties"].items():
            fields.setdefault(name, []).append(schema)
    for name, schemas in fields.items():
        choices = [choice for schema in schemas for choice in schema.get("anyOf", [schema])]
        described = next((schema for schema in schemas if "description" in schema), schemas[0])
        yield {"name": name, "in": "query", "schema": described | {"anyOf": choices}}


def _as_text(parameter: Json) -> Json:
    """A parameter as a URL or a header holds it: never null, and a list or an object as JSON.

    Its default is only described. Swagger UI would send it, and so repeat a setting of the body.
    """
    schema = parameter["schema"]
    choices: list[Json] = []
    notes = [schema.get("description", "")]
    for choice in schema.get("anyOf", [schema]):
        if choice.get("type", "object") in ("array", "object"):
            text: Json = {"type": "string"}
            notes.append("A list or an object is written as JSON.")
        elif "const" in choice:
            text = {"type": choice["type"], "enum": [choice["const"]]}
        else:
            text = {key: choice[key] for key in choice if key not in _NOT_OF_A_PARAMETER}
        if text["type"] != "null" and text not in choices:
            choices.append(text)
    if schema.get("default") is not None:
        notes.append(f"The default is `{to_json(schema['default']).decode()}`.")
    described = {"description": note} if (note := " ".join(dict.fromkeys(notes)).strip()) else {}
    return parameter | described | {"schema": {"anyOf": choices} if choices[1:] else choices[0]}


def _add_failures(operation: Json, method: str, path: str) -> None:
    """Describe the failures that a route declares, and those that follow from what it takes."""
    responses = operation["responses"]
    statuses = {401, 403, 500, *(int(status) for status in responses if status >= "400")}
    for applies, more in [
        ("{" in path, [404]),
        ("requestBody" in operation, [400, 408, 413, 415, 422, 429]),
        (not is_open(path), [422, 429, 503]),
        (method != "GET", [507]),
    ]:
        statuses.update(more if applies else ())
    content = {problems.MEDIA_TYPE: {"schema": _reference(problems.Problem)}}
    if path.startswith("/v2"):
        content = {"application/json": {"schema": _reference(InferenceFailure)}}
    for status in sorted(statuses):
        codes = ", ".join(f"`{kind.code}`" for kind in problems.ERRORS_BY_STATUS[status])
        responses.pop(str(status), None)  # so that they come in order
        responses[str(status)] = {
            "description": f"{problems.title(status)}: {codes}.",
            "content": content,
        }
