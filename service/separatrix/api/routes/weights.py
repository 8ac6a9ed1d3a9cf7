"""A linear model's planes as the API lists them: in full, or by their most telling features."""

from functools import partial

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from separatrix.api.http.queries import OffsetPaging
from separatrix.api.routes.descriptions import MOST_NUMBERS, label_size, problem_classes
from separatrix.api.routes.listings import page_items
from separatrix.core.dataset import Label
from separatrix.core.decision import LinearDecision
from separatrix.core.model import Model
from separatrix.core.points import SparsePoints, dense
from separatrix.core.scaling import ColumnStatistics
from separatrix.core.scheme import OneVsRest
from separatrix.errors import NoWeights
from separatrix.native.arrays import Vector
from separatrix.serialising import long_array


class WeightParameters(OffsetPaging):
    top: int | None = Field(
        None,
        ge=1,
        le=MOST_NUMBERS,
        description="Give each plane's most telling `features`, in place of its `weights`.",
    )


class FeatureWeight(TypedDict):
    """`index` is the feature's position, from 0."""

    name: str
    index: int
    weight: float


class PlaneWeights(TypedDict):
    """f(x) = weights·x + bias, in your units. A positive score means the last of `classes`; a
    single class there faces all the others.
    """

    classes: list[Label]
    bias: float
    weights: list[float] | None
    features: list[FeatureWeight] | None


class PlanePage(TypedDict):
    total: int
    items: list[PlaneWeights]


def planes(model: Model, rows: slice, top: int | None) -> PlanePage:
    decision, total = model.decision, model.scheme.n_problems
    if not isinstance(decision, LinearDecision):
        raise NoWeights(
            "A model with a non-linear kernel has no weights. List its support-vectors, or train "
            "with kernel=linear."
        )
    telling = partial(_most_telling, model, _spreads(model), top) if top else None

    def plane(at: int) -> PlaneWeights:
        weights = decision.weights[at]
        return PlaneWeights(
            classes=problem_classes(model, at),
            bias=float(decision.biases[at]),
            weights=None if telling else long_array(dense(model.widen(weights[None]))[0]),
            features=telling(weights) if telling else None,
        )

    width = (
        2 + 2 * label_size(model) + (4 * min(top, decision.n_features) if top else model.n_features)
    )
    items = page_items(range(total)[rows], width, lambda part: list(map(plane, range(total)[part])))
    return {"total": total, "items": items}


def _spreads(model: Model) -> Vector:
    """What makes weights comparable: 1, unless the features' units differ and so were scaled.

    It is 0 for a fragment of a word, which would tell a reader nothing.
    """
    sketch, nameable = model.sketch, model.nameable
    spreads = np.ones(model.decision.n_features)
    is_scaled = model.spec is not None and model.spec.scaling != "none"
    if sketch and is_scaled and (model.vocabularies or not isinstance(sketch.points, SparsePoints)):
        measured = slice(len(spreads) - sum(map(len, model.vocabularies)))
        deviations = ColumnStatistics(sketch.points, np.ones(len(sketch.codes))).deviation
        # A feature that never varies in the sample is taken to do so in half a row of it.
        rare = (sketch.highest - sketch.lowest) / np.sqrt(2 * len(sketch.codes))
        spreads[measured] = np.where(deviations, deviations, rare)[measured]
    return spreads if nameable is None else spreads * nameable


def _most_telling(
    model: Model, spreads: Vector, count: int, weights: Vector
) -> list[FeatureWeight]:
    """The features that move the score most, largest first.

    A class that faces the rest has a little weight against nearly every word, so only the words
    that speak for it are telling.
    """
    one_sided = bool(model.vocabularies) and isinstance(model.scheme, OneVsRest)
    strengths = (weights if one_sided else np.abs(weights)) * spreads
    best = np.argpartition(-strengths, min(count, len(strengths)) - 1)[:count]
    best = best[np.lexsort((best, -strengths[best]))]
    best = best[strengths[best] > 0]
    indices = model.used_features.indices[best] if model.used_features else best
    columns = model.names_of(indices), indices.tolist(), weights[best].tolist()
    return [
        FeatureWeight(name=name, index=index, weight=weight)
        for name, index, weight in zip(*columns, strict=True)
    ]
