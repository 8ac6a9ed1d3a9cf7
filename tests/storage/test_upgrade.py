"""Databases that release 0.1.0 wrote, kept as dumps, open whole and take aliases and tokens."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.calls import FOUR_POINTS, XOR, predict, refusal
from tests.postgres import execute

DUMPS = Path(__file__).with_name("release_0_1_0")


@pytest.fixture(params=["sqlite", "postgresql"])
def client(request, start_server, tmp_path):
    dump, settings = (DUMPS / f"{request.param}.sql").read_text(), {}
    if request.param == "sqlite":
        with closing(sqlite3.connect(tmp_path / "models.db")) as database:
            database.executescript(dump)
    else:
        settings["database_url"] = request.getfixturevalue("postgres").new_database()
        execute(settings["database_url"], dump)
    client = start_server(api_keys="secret", **settings).client
    client.headers["Authorization"] = "Bearer secret"
    return client


def test_an_old_database_opens_whole_and_takes_aliases_and_tokens(client):
    perceptron, rbf, linear = client.get("/v1/models").json()["items"]
    for model, data in [(perceptron, FOUR_POINTS), (rbf, XOR), (linear, FOUR_POINTS)]:
        assert predict(client, model["id"], data["points"]).json()["labels"] == data["labels"]
    assert client.get("/v1/models", params={"name": "linear é"}).json()["items"] == [linear]
    [job] = client.get("/v1/jobs").json()["items"]
    assert (job["status"], job["model_id"]) == ("succeeded", perceptron["id"])

    headers = {"Content-Type": "application/json", "Idempotency-Key": "first"}
    retry = json.dumps(FOUR_POINTS | {"name": "linear é"})
    assert client.post("/v1/models", content=retry, headers=headers).json()["id"] == linear["id"]

    client.put("/v1/aliases/live", json={"model_id": rbf["id"]})
    refusal(client.delete(f"/v1/models/{rbf['id']}"), 409, "model_in_use")
    token = client.post("/v1/tokens", json={"model": "live"}).json()["token"]
    client.headers["Authorization"] = f"Bearer {token}"
    assert predict(client, "live").json()["model_id"] == rbf["id"]
