"""What one would write without Separatrix: FastAPI, scikit-learn, pandas, matplotlib and SQLite.

It does less than we do (few checks, no certificate, no refining of vertices, no metrics), and has
its fastest plain form: orjson, no hop to a thread, and no request or response models.
"""

import io
import os
import pickle
import sqlite3
import uuid
from itertools import pairwise
from typing import Any

import numpy as np
import orjson
import pandas as pd
from contourpy import contour_generator
from fastapi import FastAPI, Request, Response
from matplotlib.figure import Figure
from skl2onnx import to_onnx
from sklearn import metrics
from sklearn.datasets import load_svmlight_file
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC

Model = SVC | LinearSVC

app = FastAPI()
in_memory: dict[str, Model] = {}
database = sqlite3.connect(os.environ["SEPARATRIX_DATABASE_URL"].removeprefix("sqlite:///"))
database.executescript(
    """PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    CREATE TABLE models (id TEXT UNIQUE, summary BLOB, model BLOB)"""
)


def reply(value: object) -> Response:
    return Response(orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY))


async def read(request: Request) -> tuple[Any, Any, dict[str, Any]]:
    """Points, labels and settings."""
    content, settings = await request.body(), dict(request.query_params)
    match request.headers["content-type"]:
        case "text/x-libsvm":
            points, labels = load_svmlight_file(io.BytesIO(content))
            return points.toarray(), labels, settings
        case "text/csv":
            table = pd.read_csv(io.BytesIO(content), header=None).to_numpy()
        case "application/x-npy":
            table = np.load(io.BytesIO(content))
        case _:
            fields = orjson.loads(content)
            if "records" not in fields:
                return np.array(fields.pop("points")), np.array(fields.pop("labels", [])), fields
            table = pd.DataFrame(fields["records"]).to_numpy()
    return table[:, :-1], table[:, -1], settings


def store(model: Model) -> Response:
    summary = {"id": uuid.uuid4().hex, "settings": model.get_params(), "classes": model.classes_}
    row = summary["id"], reply(summary).body, pickle.dumps(model)
    with database:
        database.execute("INSERT INTO models VALUES (?, ?, ?)", row)
    in_memory[summary["id"]] = model
    return reply(summary)


def sampled(model: Model, points: np.ndarray, resolution: int) -> tuple[Any, ...]:
    """The grid's two axes, and its scores or, for several classes, its labels."""
    components = PCA(2).fit(points) if points.shape[1] > 2 else None
    points = components.transform(points) if components else points
    padding = np.ptp(points, axis=0) / 10
    xs, ys = np.linspace(points.min(axis=0) - padding, points.max(axis=0) + padding, resolution).T
    grid = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    grid = components.inverse_transform(grid) if components else grid
    heights = model.decision_function(grid) if len(model.classes_) == 2 else model.predict(grid)
    return xs, ys, heights.reshape(resolution, resolution)


def geometry(model: Model, points: np.ndarray, resolution: int) -> dict[str, Any]:
    levels, bands = [-1, 0, 1], [-np.inf, 0, np.inf]
    if len(model.classes_) > 2:
        bands = np.arange(len(model.classes_) + 1) - 0.5
        levels = bands[1:-1]
    contours = contour_generator(*sampled(model, points, resolution))
    return {
        "paths": [contours.lines(level) for level in levels],
        "regions": [contours.filled(*band)[0] for band in pairwise(bands)],
    }


@app.post("/v1/models")
async def train(request: Request) -> Response:
    points, labels, settings = await read(request)
    model = (SVC(**settings) if settings else LinearSVC(loss="hinge")).fit(points, labels)
    model.sample_ = points[:1000], labels[:1000]
    return store(model)


@app.post("/v1/preview")
async def preview(request: Request, resolution: int) -> Response:
    points, labels, settings = await read(request)
    model = SVC(**settings).fit(points, labels)
    frame = {"accuracy": model.score(points, labels), "support_vectors": model.support_}
    return reply(frame | geometry(model, points, resolution))


@app.post("/v1/models/{id}/predict")
async def predict(request: Request, id: str) -> Response:
    if "evicted" in request.headers:
        [(pickled,)] = database.execute("SELECT model FROM models WHERE id = ?", [id])
        in_memory[id] = pickle.loads(pickled)
    model, points = in_memory[id], (await read(request))[0]
    result = {"labels": model.predict(points)}
    if "places" in request.query_params:
        result["places"] = PCA(2).fit(model.sample_[0]).transform(points).copy()
    if "explain" in request.query_params:
        result["explanations"] = explained(model, points, int(request.query_params["explain"]))
    if request.headers.get("accept") == "text/csv":
        table = pd.DataFrame(result | {"score": model.decision_function(points)})
        return Response(table.to_csv(index=False))
    return reply(result)


def explained(model: Model, points: np.ndarray, count: int) -> list[dict[str, Any]]:
    if isinstance(model, SVC):
        terms = rbf_kernel(points, model.support_vectors_, model.gamma) * model.dual_coef_
    else:
        terms = (points - model.sample_[0].mean(axis=0)) * model.coef_
    best = np.argpartition(-np.abs(terms), count, axis=1)[:, :count]
    parts = np.take_along_axis(terms, best, axis=1)
    columns = best.tolist(), parts.tolist(), (terms.sum(axis=1) - parts.sum(axis=1)).tolist()
    return [
        {
            "rest": rest,
            "parts": [{"index": at, "contribution": v} for at, v in zip(ats, values, strict=True)],
        }
        for ats, values, rest in zip(*columns, strict=True)
    ]


@app.get("/v1/models/{id}/sample")
async def sample(id: str) -> Response:
    points, labels = in_memory[id].sample_
    places, predicted = PCA(2).fit_transform(points), in_memory[id].predict(points)
    lists = {"points": points, "labels": labels, "places": places, "predicted": predicted}
    return reply({name: values.tolist() for name, values in lists.items()})


@app.post("/v1/models/{id}/evaluate")
async def evaluate(request: Request, id: str) -> Response:
    points, labels, _ = await read(request)
    scores = in_memory[id].decision_function(points)
    predicted = (scores > 0).astype(int)
    return reply(
        {
            "confusion_matrix": metrics.confusion_matrix(labels, predicted),
            "per_class": metrics.precision_recall_fscore_support(labels, predicted),
            "roc_auc": metrics.roc_auc_score(labels, scores),
        }
    )


@app.get("/v1/models/{id}/boundary")
async def boundary(id: str, resolution: int) -> Response:
    return reply(geometry(in_memory[id], in_memory[id].sample_[0], resolution))


@app.get("/v1/models/{id}/support-vectors")
async def support_vectors(id: str, limit: int) -> Response:
    model = in_memory[id]
    columns = model.support_, model.support_vectors_, model.dual_coef_[0]
    scores = model.decision_function(model.support_vectors_[:limit])
    rows = zip(*(column[:limit].tolist() for column in (*columns, scores)), strict=True)
    names = "index", "point", "alpha", "score"
    return reply({"items": [dict(zip(names, row, strict=True)) for row in rows]})


@app.get("/v1/models/{id}/plot")
async def plot(id: str, format: str, resolution: int) -> Response:
    model, figure, picture = in_memory[id], Figure(figsize=(8, 5.6), dpi=120), io.BytesIO()
    (points, labels), axes = model.sample_, figure.subplots()
    grid = sampled(model, points, resolution)
    axes.contourf(*grid, levels=[-1e9, 0, 1e9], alpha=0.2)
    axes.contour(*grid, levels=[-1, 0, 1])
    for label in model.classes_:
        axes.plot(*points[labels == label].T, ".", label=str(label))
    axes.plot(*model.support_vectors_[:500].T, "o", mfc="none", label="support vectors")
    axes.legend(loc="upper left")
    figure.savefig(picture, format=format)
    return Response(picture.getvalue())


@app.get("/v1/models/{id}/export")
async def export(id: str, format: str = "json") -> Response:
    model = in_memory[id]
    if format == "onnx":
        return Response(to_onnx(model, model.sample_[0][:1]).SerializeToString())
    return reply(vars(model))


@app.post("/v1/models/import")
async def import_model(request: Request) -> Response:
    model = SVC()
    for name, value in orjson.loads(await request.body()).items():
        if name == "sample_":
            value = tuple(map(np.array, value))
        setattr(model, name, np.array(value) if isinstance(value, list) else value)
    return store(model)


@app.get("/v1/models")
async def list_models(limit: int = 100) -> Response:
    rows = database.execute("SELECT summary FROM models ORDER BY rowid DESC LIMIT ?", [limit])
    return reply({"items": [orjson.loads(summary) for (summary,) in rows]})
