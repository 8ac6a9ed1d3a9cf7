"""Run each page's `sh` and `python` examples, in order, in an empty folder, against a server."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import Server, missing, public_data

CHECKOUT = Path(__file__).parents[1]
BLOCK = re.compile(r"^ *```(sh|python)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
PUBLIC_FILES = {"penguins.csv"}
SET_UP = re.compile(r"^(make |git clone|pip install|separatrix serve)", re.MULTILINE)

# Marks each request with its example, so that the server's log shows which of them were refused.
PRELUDE = """set -eu -o pipefail
curl() { command curl --noproxy '*' --header "X-Request-ID: example-$EXAMPLE" "$@"; }
"""


def examples(text):
    return [block for block in BLOCK.finditer(text) if not SET_UP.search(block[2])]


PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def script(blocks, url):
    steps = []
    for number, block in enumerate(blocks):
        code = block[2] if block[1] == "sh" else f"python3 -c {shlex.quote(block[2])}"
        steps.append(f"EXAMPLE={number}\n{code}\n")
    return PRELUDE + "".join(steps).replace("127.0.0.1:8000", url.removeprefix("http://"))


def unannounced_refusals(text, log):
    """An example may be refused, if the status is named in it or in the text on either side."""
    blocks = examples(text)
    edges = [0, *(edge for block in blocks for edge in block.span()), len(text)]
    for line in map(json.loads, log.splitlines()):
        number = line.get("request_id", "").removeprefix("example-")
        if line.get("status", 0) >= 400 and f"example-{number}" == line["request_id"]:
            around = text[edges[2 * int(number)] : edges[2 * int(number) + 3]]
            if str(line["status"]) not in around:
                yield line["status"], blocks[int(number)][2]


def run_page(text, folder):
    blocks = examples(text)
    for program in "bash", "curl", "jq":
        if not shutil.which(program) and (program != "jq" or "jq " in text):
            missing(f"{program} is not installed")
    (folder / "examples").mkdir()
    for name in PUBLIC_FILES.intersection(re.findall(r"@([\w.]+)", text)):
        shutil.copy(public_data() / name, folder / "examples")
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    with Server(folder) as server:
        command = ["bash", "-c", script(blocks, server.url)]
        done = subprocess.run(command, cwd=folder / "examples", env=variables)
    return done.returncode, list(unannounced_refusals(text, server.log))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_work(page, tmp_path):
    assert run_page(page.read_text(), tmp_path) == (0, [])


def test_an_example_that_fails_or_is_refused_is_noticed(tmp_path):
    refused = "curl -s http://127.0.0.1:8000/v1/nothing\n"
    page = f"```sh\n{refused}```\n```python\nassert False\n```\n"
    assert run_page(page, tmp_path) == (1, [(404, refused)])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
