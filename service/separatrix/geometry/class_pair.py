"""One pair of a model's classes, as a two-class model of its own."""

import json
from contextlib import suppress
from dataclasses import replace

import numpy as np

from separatrix.core.dataset import Label
from separatrix.core.decision import KernelDecision, LinearDecision
from separatrix.core.model import Model
from separatrix.core.scheme import OneVsOne
from separatrix.core.support import Support
from separatrix.errors import InvalidSetting
from separatrix.wording import listed, quoted

_MOST_COMMAS = 20


def class_pair(model: Model, text: str) -> Model:
    """The model's verdict between the two classes that `text` names, with their rows alone.

    One against the rest has no problem for a pair. Its score there is the difference of the two
    classes' scores, which has no margins and no support vectors.
    """
    first, second = codes_named(text, model.classes)
    if len(model.classes) == 2:
        return model
    decision, scheme, support = model.decision, model.scheme, None
    if isinstance(scheme, OneVsOne):
        problem = int(scheme.own_problems[second, first])
        support, part = model.support and _support_of(model.support, problem), [problem]
        if isinstance(decision, KernelDecision):
            assert support
            decision = replace(decision, support=support, biases=decision.biases[part])
        else:
            decision = LinearDecision(
                decision.origin, decision.weights[part], decision.intercepts[part]
            )
    else:
        assert isinstance(decision, LinearDecision)
        both = [first, second]
        weights, intercepts = decision.weights[both], decision.intercepts[both]
        decision = LinearDecision(decision.origin, np.diff(weights, axis=0), np.diff(intercepts))
    if sketch := model.sketch:
        rows = np.flatnonzero(np.isin(sketch.codes, (first, second)))
        codes = (sketch.codes[rows] == second).astype(np.int64)
        sketch = replace(sketch, points=sketch.points[rows], codes=codes)
    classes = model.classes[first], model.classes[second]
    return replace(
        model,
        classes=classes,
        decision=decision,
        support=support,
        sketch=sketch,
        calibration=None,
        cells=None,
    )


def _support_of(support: Support, problem: int) -> Support:
    entries = support.entries(problem)
    vectors, coefficients = support.vectors[entries], support.coefficients[entries]
    return Support(
        rows=support.rows[vectors],
        points=support.points[vectors],
        codes=(coefficients > 0).astype(np.int64),
        starts=np.array([0, len(vectors)]),
        vectors=np.arange(len(vectors)),
        coefficients=coefficients,
        scores=support.scores[entries],
    )


def codes_named(text: str, classes: tuple[Label, ...]) -> list[int]:
    """The two classes that `text` names. A label may hold commas, so each is tried in turn."""
    parts = text.split(",", _MOST_COMMAS)
    pairs = [[",".join(parts[:at]), ",".join(parts[at:])] for at in range(1, len(parts))]
    if isinstance(as_list := _parsed(text), list):
        pairs.insert(0, [item if isinstance(item, str) else json.dumps(item) for item in as_list])
    for pair in pairs:
        codes = {_code(name, classes) for name in pair}
        if len(pair) == len(codes) == 2 and -1 not in codes:
            return sorted(codes)
    raise InvalidSetting(
        f"classes is {quoted(text)}, and must name two different classes, as in classes=a,b. "
        f"The model's are {listed(classes)}."
    )


def _code(name: str, classes: tuple[Label, ...]) -> int:
    spellings = [name, name.strip()] if isinstance(classes[0], str) else [_parsed(name.lower())]
    return next((classes.index(each) for each in spellings if each in classes), -1)


def _parsed(text: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None
