"""A model as the API describes it."""

from collections.abc import Mapping

import numpy as np
from starlette.responses import Response
from typing_extensions import TypedDict

from separatrix.api.http.replies import json_reply, write_out
from separatrix.core.columns import Encoding, TextColumn
from separatrix.core.dataset import Label
from separatrix.core.decision import LinearDecision
from separatrix.core.evaluation import Validation
from separatrix.core.model import Model
from separatrix.core.points import dense
from separatrix.core.reports import PairReport, SearchReport
from separatrix.jobs.work import Work
from separatrix.storage.models import Identity, Overview, StoredModel, overview

MOST_NUMBERS = 10_000
"""A part of a description that would hold more is null."""
_NUMBERS_IN_A_PAIR = 6
_CHARACTERS_IN_A_NUMBER = 20


class Pair(TypedDict):
    """One class against another, where a positive score means the second; or, with a single class
    in `classes`, that class against the rest.
    """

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
    threshold: float | None
    validation: Validation | None
    search: SearchReport | None
    warnings: list[str]


class ModelDescription(Identity, Details):
    """`weights` is null for a non-linear kernel. With three or more classes `weights`, `bias` and
    `margin` are null, and `pairs` has them. `input` tells how a file was read. A model that was
    imported by its weights has no `settings` and no `training`. Past 10,000 numbers or names,
    `weights`, those in `pairs`, `pairs`, `feature_names` and `input` are null. Of two classes, a
    row gets the second if its score is above `threshold`: 0, unless `probability` moved it.
    """


class PreviewModel(Details):
    """A model that was not stored, and so has no ID."""

    id: None
    created_at: None


async def model_reply(
    work: Work, stored: StoredModel, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    def reply(model: Model) -> Response:
        description: ModelDescription = {**stored.identity, **details(model)}
        return json_reply(description, status, headers)

    return await write_out(work, stored, reply)


def details(model: Model) -> Details:
    pairs = _pairs(model)
    only = pairs[0] if pairs and len(pairs) == 1 else None
    encoding = model.encoding
    return {
        **overview(model),
        "feature_names": _feature_names(model),
        "input": encoding if encoding and _count_names(encoding) <= MOST_NUMBERS else None,
        "weights": only["weights"] if only else None,
        "bias": only["bias"] if only else None,
        "margin": only["margin"] if only else None,
        "pairs": None if only else pairs,
        "threshold": model.threshold if len(model.classes) == 2 else None,
        "validation": model.validation,
        "search": model.search,
        "warnings": list(model.warnings),
    }


def problem_classes(model: Model, problem: int) -> list[Label]:
    """The labels that name a two-class problem."""
    return [model.classes[code] for code in model.scheme.classes_of(problem)]


def label_size(model: Model) -> int:
    """How many numbers the longest label takes the room of."""
    return 1 + max(len(str(label)) for label in model.classes) // _CHARACTERS_IN_A_NUMBER


def _feature_names(model: Model) -> list[str] | None:
    if model.n_features > MOST_NUMBERS or not (model.feature_names or model.vocabularies):
        return None
    return model.names_of(np.arange(model.n_features))


def _count_names(encoding: Encoding) -> int:
    texts = [column for column in encoding.columns if isinstance(column, TextColumn)]
    spellings = sum(len(column.categories) - 1 + len(column.respelled) for column in texts)
    return len(encoding.columns) + len(encoding.ignored_columns) + spellings


def _pairs(model: Model) -> list[Pair] | None:
    decision, count = model.decision, model.scheme.n_problems
    if count > 1 and count * (_NUMBERS_IN_A_PAIR + 2 * label_size(model)) > MOST_NUMBERS:
        return None
    weights = None
    if isinstance(decision, LinearDecision) and count * model.n_features <= MOST_NUMBERS:
        weights = dense(model.widen(decision.weights)).tolist()
    return [
        Pair(
            classes=problem_classes(model, at),
            weights=weights[at] if weights else None,
            bias=bias,
            margin=model.reports[at].margin if model.reports else _margin(model, at),
            training=model.reports[at] if model.reports else None,
        )
        for at, bias in enumerate(decision.biases.tolist())
    ]


def _margin(model: Model, problem: int) -> float | None:
    """1/‖w‖ of a model that was imported by its weights."""
    if not isinstance(model.decision, LinearDecision):
        return None
    length = float(np.hypot.reduce(model.decision.weights[problem], initial=0))
    return 1 / length if length else None
