"""Requests that many tests of the server make, and checks on their replies."""

import io
import json
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection

import numpy as np
import psutil

from tests.servers import PATIENCE, wait_until

FOUR_POINTS = {"points": [[1, 1], [2, 2], [4, 4], [5, 5]], "labels": [0, 0, 1, 1]}
XOR = {"points": [[0, 0], [1, 1], [0, 1], [1, 0]], "labels": [0, 0, 1, 1]}
MESSAGES = {
    "records": [
        {"text": f"{opening} about my {topic} {ending}", "label": topic}
        for topic in ("card", "refund", "transfer")
        for opening in ("please help me", "I have a question", "who can I ask", "tell me more")
        for ending in ("today", "as soon as you can", "if you would", "once again")
    ]
}
ASYNC = {"Prefer": "respond-async"}
JSON = {"Content-Type": "application/json"}
NPY = {"Content-Type": "application/x-npy"}


def noisy(rows, features=2, classes=2, seed=0):
    """Points whose labels follow the first feature, but not closely enough to be separated."""
    random = np.random.default_rng(seed)
    points = random.normal(size=(rows, features))
    ranks = (points[:, 0] + 0.7 * random.normal(size=rows)).argsort().argsort()
    return {"points": points.tolist(), "labels": (ranks * classes // rows).tolist()}


def as_npy(data):
    buffer = io.BytesIO()
    np.save(buffer, np.column_stack([data["points"], data["labels"]]))
    return buffer.getvalue()


def _perceptron(rows, epochs):
    return noisy(rows) | {"algorithm": "perceptron", "shuffle": True, "max_epochs": epochs}


# A perceptron that can't converge runs all its epochs, however fast the solvers become.
A_SECOND_LONG = _perceptron(2000, 60_000)
ENDLESS = _perceptron(20_000, 1_000_000)


def train(client, body=FOUR_POINTS, **settings):
    reply = client.post("/v1/models", json=body | settings)
    assert reply.status_code == 201, reply.text
    return reply.json()


def predict(client, model_id, points=((5, 4),)):
    return client.post(f"/v1/models/{model_id}/predict", json={"points": points})


def submit(client, body):
    reply = client.post("/v1/models", json=body, headers=ASYNC)
    assert reply.status_code == 202, reply.text
    return reply.headers["location"]


def job_when(client, location, condition):
    def reached():
        job = client.get(location).json()
        return job if "progress" in job and condition(job) else None

    return wait_until(reached)


def under_way(client, location):
    return job_when(client, location, lambda job: job["progress"] > 0 or job["error"])


def finished(client, location):
    return job_when(client, location, lambda job: job["status"] not in ("queued", "running"))


def model_ids(client):
    items = client.get("/v1/models", params={"limit": 1000}).json()["items"]
    return [item["id"] for item in items]


@contextmanager
def sent(server, method, path, body=None, headers=None):
    """A request that is under way. Its client leaves at the end of the block."""
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)) as connection:
        connection.request(method, path, body and json.dumps(body), JSON | (headers or {}))
        yield connection


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def refusal(reply, status, code):
    """Check that the reply is that problem document, and return its detail."""
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    problem = reply.json()
    assert (problem["status"], problem["code"]) == (status, code)
    return problem["detail"]
