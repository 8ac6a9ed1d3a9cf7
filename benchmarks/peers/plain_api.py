"""What one would write without Separatrix: FastAPI, scikit-learn and contourpy.

It does less than our preview (no certificate, no refining of vertices), and is given its fastest
plain form: no thread hop, and no response model.
"""

from itertools import pairwise

import numpy as np
from contourpy import contour_generator
from fastapi import FastAPI
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sklearn.svm import SVC

app = FastAPI()


class Training(BaseModel):
    points: list[tuple[float, float]]
    labels: list[int]
    kernel: str
    C: float
    gamma: float = 1.0
    coef0: float = 0.0


@app.post("/v1/preview")
async def preview(training: Training, resolution: int) -> JSONResponse:
    points = np.array(training.points)
    svc = SVC(**training.model_dump(exclude={"points", "labels"})).fit(points, training.labels)
    padding = np.ptp(points, axis=0) / 10
    xs, ys = np.linspace(points.min(axis=0) - padding, points.max(axis=0) + padding, resolution).T
    grid = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    if len(svc.classes_) == 2:
        heights, levels, bands = svc.decision_function(grid), [-1, 0, 1], [-np.inf, 0, np.inf]
    else:
        bands = np.arange(len(svc.classes_) + 1) - 0.5
        heights, levels = svc.predict(grid), bands[1:-1]
    contours = contour_generator(xs, ys, heights.reshape(resolution, resolution))
    return JSONResponse(
        {
            "accuracy": svc.score(points, training.labels),
            "support_vectors": svc.support_.tolist(),
            "paths": [[line.tolist() for line in contours.lines(level)] for level in levels],
            "regions": [
                [ring.tolist() for ring in contours.filled(*band)[0]] for band in pairwise(bands)
            ],
        }
    )
