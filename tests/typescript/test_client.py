"""A client that is generated from the OpenAPI file compiles under strict, and works."""

import shutil
import subprocess
from pathlib import Path

from tests.frontend_guide import example
from tests.servers import missing

HERE = Path(__file__).parent


def test_a_generated_client_trains_a_model(server, tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.splitlines()

    if not shutil.which("npm"):
        missing("npm is not on the PATH")
    for file in HERE.glob("*.json"):
        shutil.copy(file, tmp_path)
    frame = (HERE / "frame.ts").read_text().replace("http://127.0.0.1:8000", server.url)
    (tmp_path / "frame.ts").write_text(frame)
    (tmp_path / "guide.ts").write_text(example("ts", server))
    contract = HERE.parents[1] / "openapi" / "openapi.json"

    run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
    run("node_modules/.bin/openapi-typescript", contract, "--output", "separatrix.d.ts")
    run("node_modules/.bin/tsc")

    assert run("node", "guide.js") == ["y = -x + 6"]
    assert run("node", "frame.js") == ["even,odd number even,even,odd,odd", "not_separable", "odd"]
