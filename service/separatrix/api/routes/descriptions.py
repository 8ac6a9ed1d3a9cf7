"""A model as the API describes it."""

import math
from collections.abc import Mapping

from starlette.responses import Response
from typing_extensions import TypedDict

from separatrix.api.http.replies import json_reply, write_out
from separatrix.core.columns import Encoding
from separatrix.core.dataset import Label
from separatrix.core.decision import LinearDecision
from separatrix.core.model import Model
from separatrix.core.reports import PairReport, SearchReport
from separatrix.storage.models import StoredModel
from separatrix.storage.summary import Identity, Overview, overview


class Pair(TypedDict):
    """One class against another. A positive score means the second."""

    classes: list[Label]
    weights: list[float] | None
    bias: float
    margin: float | None
    training: PairReport | None


class Details(Overview):
    feature_names: list[str] | None
    input: Encoding | None
    weights: list[float] | None
    bias: float | None
    margin: float | None
    pairs: list[Pair] | None
    search: SearchReport | None
    warnings: list[str]


class ModelDescription(Identity, Details):
    """`weights` is null for a non-linear kernel. With three or more classes `weights`, `bias` and
    `margin` are null, and `pairs` has them. `input` tells how a file was read. A model that was
    imported by its weights has no `settings` and no `training`.
    """


class PreviewModel(Details):
    """A model that was not stored, and so has no ID."""

    id: None
    created_at: None


async def model_reply(
    stored: StoredModel, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    def reply(model: Model) -> Response:
        description: ModelDescription = {**stored.identity, **details(model)}
        return json_reply(description, status, headers)

    return await write_out(stored, reply)


def details(model: Model) -> Details:
    pairs = _pairs(model)
    only = pairs[0] if len(pairs) == 1 else None
    return {
        **overview(model),
        "feature_names": list(model.feature_names) if model.feature_names else None,
        "input": model.encoding,
        "weights": only["weights"] if only else None,
        "bias": only["bias"] if only else None,
        "margin": only["margin"] if only else None,
        "pairs": None if only else pairs,
        "search": model.search,
        "warnings": list(model.warnings),
    }


def _pairs(model: Model) -> list[Pair]:
    decision, biases = model.decision, model.decision.biases.tolist()
    pairs = []
    for at in range(model.scheme.n_problems):
        codes = model.scheme.classes_of(at)
        weights = decision.weights[at].tolist() if isinstance(decision, LinearDecision) else None
        report = model.reports[at] if model.reports else None
        margin = report.margin if report else _margin(weights or [])
        classes = [model.classes[code] for code in codes]
        pairs.append(
            Pair(classes=classes, weights=weights, bias=biases[at], margin=margin, training=report)
        )
    return pairs


def _margin(weights: list[float]) -> float | None:
    length = math.hypot(*weights)
    return 1 / length if length else None
