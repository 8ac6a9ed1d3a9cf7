"""Request bodies, and a client that costs little beside the server that it times."""

import io
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import Any, NamedTuple

import numpy as np
import orjson

from tests.servers import Server


class Body(NamedTuple):
    content: bytes
    media_type: str = "application/json"


def json_body(**fields: object) -> Body:
    return Body(orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY))


def as_json(points: np.ndarray, codes: np.ndarray, **settings: object) -> Body:
    return json_body(points=points, labels=codes, **settings)


def as_records(points: np.ndarray, codes: np.ndarray) -> Body:
    names = [*(f"x{column}" for column in range(points.shape[1])), "label"]
    rows = zip(*points.T.tolist(), codes.tolist(), strict=True)
    return json_body(records=[dict(zip(names, row, strict=True)) for row in rows])


def as_npy(*columns: np.ndarray) -> Body:
    file = io.BytesIO()
    np.save(file, np.column_stack(columns))
    return Body(file.getvalue(), "application/x-npy")


def as_csv(*columns: np.ndarray) -> Body:
    lists = orjson.dumps(np.column_stack(columns), option=orjson.OPT_SERIALIZE_NUMPY)
    return Body(lists[2:-2].replace(b"],[", b"\n"), "text/csv")


def as_libsvm(points: np.ndarray, codes: np.ndarray) -> Body:
    line = "%d" + "".join(f" {column + 1}:%r" for column in range(points.shape[1]))
    rows = zip(codes.tolist(), *points.T.tolist(), strict=True)
    return Body("\n".join(line % row for row in rows).encode(), "text/x-libsvm")


class Client:
    """One connection that is kept alive. A reply with an unexpected status is a failure."""

    def __init__(self, port: int) -> None:
        self._connection = HTTPConnection("127.0.0.1", port)

    def send(
        self, method: str, path: str, body: Body | None = None, status: int = 0, **headers: str
    ) -> bytes:
        if body:
            headers["Content-Type"] = body.media_type
        self._connection.request(method, path, body.content if body else None, headers)
        reply = self._connection.getresponse()
        content = reply.read()
        assert reply.status == status if status else reply.status < 300, content[:500]
        return content

    def get(self, path: str) -> bytes:
        return self.send("GET", path)

    def post(self, path: str, body: Body) -> Any:
        return orjson.loads(self.send("POST", path, body))

    def train(self, body: Body, query: str = "") -> str:
        """The new model's path."""
        return "/v1/models/" + self.post(f"/v1/models?{query}", body)["id"]


@contextmanager
def fresh_server(**settings: object) -> Iterator[Server]:
    """`separatrix serve` with a new database, and otherwise its defaults."""
    with tempfile.TemporaryDirectory() as folder, Server(folder, **settings) as server:
        yield server


@contextmanager
def plain_server(module: str = "plain_api") -> Iterator[Server]:
    """A baseline in peers/."""
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder)
        options = ["--port", str(server.port), "--no-access-log", "--timeout-keep-alive", "75"]
        server.command = [sys.executable, "-m", "uvicorn", f"benchmarks.peers.{module}:app"]
        server.command += options
        with closing(server.launch()):
            yield server.wait("/openapi.json")
