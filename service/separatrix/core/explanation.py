"""Why a row got its label: the score that decided it, split into parts that add up to it."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from heapq import nlargest
from itertools import pairwise

import numpy as np
from typing_extensions import TypedDict

from separatrix.core.columns import FilledColumn
from separatrix.core.dataset import Label, features_between
from separatrix.core.decision import KernelDecision, LinearDecision
from separatrix.core.model import Model, best_first
from separatrix.core.points import Points, SparsePoints, dense, sparse
from separatrix.core.scheme import OneVsOne
from separatrix.native.arrays import Indices, Matrix, Vector

_MOST_DENSE_FEATURES = 10_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class FeaturePart(TypedDict):
    """What a column, or a word of it, adds to the score beyond what a typical row's would."""

    name: str
    value: float | str | None
    contribution: float


class RowPart(TypedDict):
    """What a training row adds to the score: yᵢαᵢ k(xᵢ, x)."""

    index: int
    id: Label | None
    label: Label
    contribution: float


class Explanation(TypedDict):
    """`base`, `rest` and the parts' contributions add up to `score`. A positive one favours the
    last of `classes`. With three or more classes that is the label: against the runner-up, or
    alone against all the rest.
    """

    classes: list[Label]
    score: float
    base: float
    rest: float
    parts: list[FeaturePart] | list[RowPart]


def explain(model: Model, points: Points, count: int) -> list[Explanation]:
    """Each row's `count` largest parts. Memory grows as rows × features, so give a block."""
    points, decision = model.narrow(points), model.decision
    problem_scores = decision.scores(points)
    named, problems, signs = _deciding_problems(model, problem_scores)
    scores = signs * problem_scores[np.arange(len(points)), problems]
    parts: Sequence[list[FeaturePart] | list[RowPart]]
    if isinstance(decision, LinearDecision):
        features = _Features(model, decision)
        bases = decision.scores(features.typical[None])[0]
        parts = features.parts(points, problems, signs, count)
    else:
        bases = decision.biases
        parts = _row_parts(model, decision, points, problems, signs, count)
    labels: list[list[Label]] = np.array(model.classes, object)[named].tolist()
    each_base: list[float] = (signs * bases[problems]).tolist()
    explanations: list[Explanation] = []
    for row, (score, base) in enumerate(zip(scores.tolist(), each_base, strict=True)):
        own, classes = parts[row], labels[row]
        rest = score - base - sum([part["contribution"] for part in own])
        explanations.append(
            {"classes": classes, "score": score, "base": base, "rest": rest, "parts": own}
        )
    return explanations


def _deciding_problems(model: Model, problem_scores: Matrix) -> tuple[Indices, Indices, Vector]:
    """For each row: the classes at stake, their problem, and the sign that favours the last."""
    scheme, rows = model.scheme, len(problem_scores)
    if scheme.n_problems == 1:
        return np.tile([0, 1], (rows, 1)), np.zeros(rows, np.int64), np.ones(rows)
    scores = scheme.class_scores(problem_scores).copy()
    labels = scores.argmax(axis=1)
    if not isinstance(scheme, OneVsOne):
        return labels[:, None], labels, np.ones(rows)
    scores[np.arange(rows), labels] = -np.inf
    rivals = scores.argmax(axis=1)
    problems = scheme.own_problems[labels, rivals - (rivals > labels)]
    return np.column_stack([rivals, labels]), problems, scheme.signs(labels, problems)


def _row_parts(
    model: Model,
    decision: KernelDecision,
    points: Points,
    problems: Indices,
    signs: Vector,
    count: int,
) -> list[list[RowPart]]:
    support, ids = decision.support, model.cells and model.cells.ids
    columns = np.argsort(np.argsort(support.codes, kind="stable"))  # each vector's, in the basis
    values = decision.basis.values(decision.scaling.apply(points), np.arange(len(points)))
    indices = support.rows.tolist()
    labels = [model.classes[code] for code in support.codes.tolist()]
    parts: list[list[RowPart]] = [[] for _ in range(len(points))]
    for problem in np.unique(problems).tolist():
        rows, entries = np.flatnonzero(problems == problem), support.entries(problem)
        vectors = support.vectors[entries]
        terms = values[rows].take(columns[vectors], axis=1) * support.coefficients[entries]
        chosen = _largest(terms, count)
        largest = np.take_along_axis(terms, chosen, 1) * signs[rows, None]
        for row, own, sizes in zip(
            rows.tolist(), vectors[chosen].tolist(), largest.tolist(), strict=True
        ):
            parts[row] = [
                {
                    "index": indices[at],
                    "id": ids[at] if ids else None,
                    "label": labels[at],
                    "contribution": size,
                }
                for at, size in zip(own, sizes, strict=True)
            ]
    return parts


def _largest(terms: Matrix, count: int) -> Indices:
    """The columns of each row's largest magnitudes, largest first."""
    return best_first(np.abs(terms, order="C"), min(count, terms.shape[1]))


class _Features:
    """A linear model's features: first those that every row fills, and then the sparse ones.

    A typical row has the mean of the first, and none of the words or other sparse features.
    """

    def __init__(self, model: Model, decision: LinearDecision) -> None:
        self._model, self._weights, sketch = model, decision.weights, model.sketch
        self._columns = model.encoding.filled_columns if model.encoding else []
        self._spans = model.encoding.spans[: len(self._columns)] if model.encoding else []
        self._n_filled = decision.n_features - sum(map(len, model.vocabularies))
        is_sparse = sketch and isinstance(sketch.points, SparsePoints)
        if not self._columns and (is_sparse or model.n_features > _MOST_DENSE_FEATURES):
            self._n_filled = 0
        self.typical = decision.origin
        if sketch:
            may_be_zero = (sketch.lowest <= 0) & (sketch.highest >= 0)
            may_be_zero[: self._n_filled] = False
            self.typical = np.where(may_be_zero, 0, sketch.mean)

    def parts(
        self, points: Points, problems: Indices, signs: Vector, count: int
    ) -> list[list[FeaturePart]]:
        if self._n_filled == points.shape[1]:
            return self._of_filled(dense(points), problems, signs, count)
        points = sparse(points)
        found = self._of_entries(points, problems, signs)
        if self._n_filled:
            filled = dense(features_between(points, 0, self._n_filled))
            for own, more in zip(
                found, self._of_filled(filled, problems, signs, count), strict=True
            ):
                own += more
        return [nlargest(count, own, key=lambda part: abs(part["contribution"])) for own in found]

    def _of_filled(
        self, points: Matrix, problems: Indices, signs: Vector, count: int
    ) -> list[list[FeaturePart]]:
        width, columns, spans = self._n_filled, self._columns, self._spans
        terms = (points - self.typical[:width]) * self._weights[problems, :width] * signs[:, None]
        if columns:  # a column of categories is one part
            terms = np.add.reduceat(terms, [span.start for span in spans], axis=1)
        chosen = _largest(terms, count)
        if columns:
            names = dict(enumerate(column.name for column in columns))
            values = [
                [_cell(columns[at], point[spans[at]]) for at in row]
                for point, row in zip(points, chosen.tolist(), strict=True)
            ]
        else:
            names, values = self._names(chosen), np.take_along_axis(points, chosen, 1).tolist()
        return [
            [
                {"name": names[at], "value": value, "contribution": term}
                for at, value, term in zip(*row, strict=True)
            ]
            for row in zip(
                chosen.tolist(), values, np.take_along_axis(terms, chosen, 1).tolist(), strict=True
            )
        ]

    def _of_entries(
        self, points: SparsePoints, problems: Indices, signs: Vector
    ) -> list[list[FeaturePart]]:
        """A part for each sparse entry. Those of a text's fragments go to the words they are of."""
        rows = np.repeat(np.arange(len(points)), np.diff(points.starts))
        features = points.columns.astype(np.int64)
        weights = self._weights[problems[rows], features] * signs[rows]
        terms = (points.values - self.typical[features]) * weights
        is_named = features >= self._n_filled
        if self._model.used_features:
            is_named &= features < points.width - 1
        start = self._n_filled
        for vocabulary in self._model.vocabularies:
            own = np.flatnonzero((features >= start) & (features < start + len(vocabulary)))
            terms[own], is_named[own] = vocabulary.by_word(
                rows[own], features[own] - start, terms[own]
            )
            start += len(vocabulary)
        names = self._names(features[is_named])
        ends = np.searchsorted(rows[is_named], range(len(points) + 1))
        columns = (each[is_named].tolist() for each in (features, points.values, terms))
        parts = [
            FeaturePart(name=names[feature], value=value, contribution=term)
            for feature, value, term in zip(*columns, strict=True)
        ]
        return [parts[start:stop] for start, stop in pairwise(ends.tolist())]

    def _names(self, features: Indices) -> dict[int, str]:
        distinct, used = np.unique(features), self._model.used_features
        names = self._model.names_of(used.indices[distinct] if used else distinct)
        return dict(zip(distinct.tolist(), names, strict=True))


def _cell(column: FilledColumn, features: Vector) -> float | str | None:
    """What a column's features stand for. A category that the model doesn't know is None."""
    if column.kind == "text":
        return column.categories[features.argmax()] if features.any() else None
    if column.kind == "date" and -719_000 < features[0] < 2_932_000:  # the years 2 to 9997
        moment = _EPOCH + timedelta(seconds=round(features[0] * 86_400))
        return moment.isoformat().removesuffix("T00:00:00+00:00")
    return float(features[0])
