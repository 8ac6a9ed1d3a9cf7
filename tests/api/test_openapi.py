import json
import re
from pathlib import Path

import jsonschema_rs
import pytest

from separatrix.readers.media import MEDIA_TYPES
from separatrix.readers.options import SPEC_SETTINGS, ReadingOptions
from tests.calls import XOR, noisy, submit, train

DOCUMENT = json.loads((Path(__file__).parents[2] / "openapi/openapi.json").read_text())
SCHEMAS = DOCUMENT["components"]["schemas"]
OPERATIONS = [
    (method, path, operation)
    for path, methods in DOCUMENT["paths"].items()
    for method, operation in methods.items()
]


def check(value, schema):
    jsonschema_rs.validate(schema | {"components": DOCUMENT["components"]}, value)


def check_reply(reply, operation):
    media_type = reply.headers["content-type"].partition(";")[0]
    declared = operation["responses"][str(reply.status_code)]["content"][media_type]
    if media_type.endswith("json"):
        check(reply.json(), declared["schema"])


def test_the_committed_document_is_current(client):
    current = client.get("/openapi.json").json()
    assert current == DOCUMENT, "run: separatrix openapi > openapi/openapi.json"


def test_names_are_clean_and_references_resolve():
    names = [operation["operationId"] for *_, operation in OPERATIONS]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch("[a-z][A-Za-z0-9]+", name) for name in names)
    assert all(re.fullmatch("[A-Z][A-Za-z0-9]+", name) for name in SCHEMAS)
    assert set(re.findall(r'"#/components/schemas/(\w+)"', json.dumps(DOCUMENT))) == set(SCHEMAS)


def test_no_setting_looks_required_to_a_client_generator():
    assert '"default"' not in json.dumps(SCHEMAS)
    assert SCHEMAS["SvmOnPoints"]["required"] == ["points", "labels"]


def test_training_declares_every_body_and_setting():
    operation = DOCUMENT["paths"]["/v1/models"]["post"]
    assert set(operation["requestBody"]["content"]) == {*MEDIA_TYPES, "multipart/form-data"}
    declared = {parameter["name"] for parameter in operation["parameters"]}
    assert declared >= {*SPEC_SETTINGS, *ReadingOptions.model_fields}


def test_every_example_fits_its_schema_and_works(client):
    ids, tried = {"records": train(client, examples("/v1/models")["records"])["id"]}, 0
    ids["points"] = train(client)["id"]
    for method, path, operation in OPERATIONS:
        body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
        for example in body.get("examples", {}).values() if path.startswith("/v1") else ():
            check(example["value"], body["schema"])
            model_id = ids["records" if "records" in example["value"] else "points"]
            reply = client.request(method, path.format(id=model_id), json=example["value"])
            assert reply.is_success, reply.text
            check_reply(reply, operation)
            tried += 1
    assert tried > 10


def examples(path):
    content = DOCUMENT["paths"][path]["post"]["requestBody"]["content"]["application/json"]
    return {name: example["value"] for name, example in content["examples"].items()}


@pytest.mark.parametrize("name", examples("/v1/models"))
def test_the_examples_of_using_a_model_fit_those_of_training(client, name):
    body = examples("/v1/models")[name]
    model, form = (
        f"/v1/models/{train(client, body)['id']}",
        "records" if "records" in body else "points",
    )
    for route in ("predict", "evaluate"):
        reply = client.post(f"{model}/{route}", json=examples(f"/v1/models/{{id}}/{route}")[form])
        assert reply.is_success, reply.text
        assert reply.json()["warnings"] == []


def test_no_parameter_is_a_file_to_swagger_ui():
    parameters = json.dumps([operation.get("parameters") for *_, operation in OPERATIONS])
    assert not re.search('contentMediaType|contentEncoding|binary"', parameters)


@pytest.mark.parametrize(
    "body",
    [
        noisy(40, classes=3) | {"kernel": "rbf", "probability": True, "search": {"C": [1]}},
        noisy(40, classes=3) | {"algorithm": "perceptron", "history": True, "max_epochs": 2},
        XOR | {"hard_margin": True},
    ],
)
def test_replies_fit_their_schemas(client, body):
    events = client.get(f"{submit(client, body)}/events").text
    job = json.loads(events.split("data: ")[-1])
    ids = {"jobs": job["id"], "models": job["model_id"] or "0" * 32}
    bodies = {
        "predict": {"points": body["points"]},
        "{name}": {"model_id": ids["models"]},
        "tokens": {"model": ids["models"]},
    }
    for method, path, operation in OPERATIONS:
        if path.startswith("/v1") and method != "delete":
            url = path.format(id=ids.get(path.split("/")[2]), name="of-the-schemas")
            sent = bodies.get(path.rpartition("/")[2], body)
            check_reply(client.request(method, url, json=sent), operation)
