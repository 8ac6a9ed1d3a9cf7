"""Each scikit-learn model of the working folder, served by BentoML in its own environment.

The handlers are coroutines, which spares them a hop to a thread, and do not batch: at these sizes
waiting for a batch costs more than it saves.
"""

import bentoml
import joblib
import numpy as np


@bentoml.service(workers=1, metrics={"enabled": False}, logging={"access": {"enabled": False}})
class Classifier:
    def __init__(self) -> None:
        self.models = {name: joblib.load(f"{name}/model.joblib") for name in ("linear", "rbf")}

    @bentoml.api
    async def linear(self, points: np.ndarray) -> np.ndarray:
        return self.models["linear"].predict(points)

    @bentoml.api
    async def rbf(self, points: np.ndarray) -> np.ndarray:
        return self.models["rbf"].predict(points)
