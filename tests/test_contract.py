"""Schemathesis sends requests made from openapi/, valid and not. Every reply must fit it.

For a long run: FUZZ_EXAMPLES=500 FUZZ_SEED=2 make test ARGS="tests/test_contract.py --timeout 0"
"""

import os
import subprocess
import sys
from pathlib import Path

from tests.calls import finished, noisy, submit, train

DOCUMENT = Path(__file__).parents[1] / "openapi/openapi.json"
HOOKS = Path(__file__).with_name("contract_hooks.py")
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance"
)

# An ID can't be guessed, so without these every route that takes one would only answer 404.
CONFIG = """
hooks = "{hooks}"

[[operations]]
include-operation-id = "getHistory"
parameters = {{ "path.id" = "{perceptron}" }}

[[operations]]
include-path-regex = "^/v./models/.id"
exclude-operation-id = ["deleteModel", "getHistory"]
parameters = {{ "path.id" = "{svm}" }}

[[operations]]
include-path-regex = "^/v1/aliases/.name"
exclude-operation-id = ["deleteAlias", "setAlias"]
parameters = {{ "path.name" = "live" }}

[[operations]]
include-path-regex = "^/v1/jobs/.id"
exclude-operation-id = "deleteJob"
parameters = {{ "path.id" = "{job}" }}
"""


def test_no_request_gets_a_500_or_a_reply_outside_the_schema(start_server, tmp_path):
    server = start_server("--ephemeral", max_fit_seconds=10, max_resolution=200)
    client, data = server.client, noisy(40)
    job = finished(client, submit(client, data | {"kernel": "rbf", "probability": True}))
    perceptron = train(
        client, data, algorithm="perceptron", history=True, max_epochs=3, alias="live"
    )
    ids = {"svm": job["model_id"], "perceptron": perceptron["id"], "job": job["id"]}
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(hooks=HOOKS.as_posix(), **ids))
    options = {
        "url": server.url,
        "checks": CHECKS,
        "phases": "examples,coverage,fuzzing",
        "seed": os.environ.get("FUZZ_SEED", 1),
        "max-examples": os.environ.get("FUZZ_EXAMPLES", 25),
        "generation-database": "none",
        "suppress-health-check": "all",
        "request-timeout": 120,
    }
    command = [Path(sys.executable).with_name("schemathesis"), "run", DOCUMENT, "--no-shrink"]
    command += [f"--{name}={value}" for name, value in options.items()]
    done = subprocess.run([*command, "--continue-on-failure"], cwd=tmp_path)
    assert [line for line in server.log.splitlines() if '"level":"error"' in line] == []
    assert done.returncode == 0
    assert '"route":"/v2/models/{id}/infer","status":200' in server.log
