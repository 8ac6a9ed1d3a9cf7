"""The one description of a stored model, which the JSON document and the packed form share.

What is stored must open in every later release, so a change here needs a new version. Each
version so far only adds to the last, so one schema reads them all.
"""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, StrictStr

from separatrix.core.calibration import Calibration, PairSigmoids
from separatrix.core.columns import Encoding
from separatrix.core.decision import KernelDecision, LinearDecision
from separatrix.core.evaluation import Validation
from separatrix.core.kernels import Kernel
from separatrix.core.model import History, Model, Sketch
from separatrix.core.points import Points, SparsePoints, dense, sparse
from separatrix.core.reports import PairReport, SearchReport, Training
from separatrix.core.scaling import Scaling
from separatrix.core.scheme import Multiclass, Scheme, scheme_of
from separatrix.core.spec import NotNegative, Positive, Spec
from separatrix.core.support import SentCells, Support
from separatrix.core.used_features import UsedFeatures
from separatrix.core.words import Vocabulary
from separatrix.documents.numbers import Array, Numbers
from separatrix.errors import InvalidDocument
from separatrix.native.arrays import Indices, Matrix, Vector

FORMAT = "separatrix-model"
VERSION = 2
_ALWAYS_DENSE = 100_000
"""A smaller matrix is written whole, however many zeros it has."""

StrictLabel = StrictStr | StrictBool | StrictInt | StrictFloat
Name = Annotated[str, Field(max_length=200)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, from_attributes=True)


class DocumentLinear(_Part):
    """f(x) = (x − origin)·weights + intercept, for each problem."""

    origin: Annotated[Vector, Numbers(("features",))]
    weights: Annotated[Points, Numbers(("problems", "features"), may_be_sparse=True)]
    intercepts: Annotated[Vector, Numbers(("problems",))]

    @classmethod
    def of(cls, decision: LinearDecision) -> Self:
        weights: Points = decision.weights
        sample = decision.weights.ravel()[:: decision.weights.size // 4001 + 1]
        if decision.weights.size > _ALWAYS_DENSE and np.count_nonzero(sample) < len(sample) / 2:
            weights = sparse(weights)
        return cls(origin=decision.origin, weights=weights, intercepts=decision.intercepts)

    def build(self) -> LinearDecision:
        return LinearDecision(self.origin, dense(self.weights), self.intercepts)


class DocumentKernel(_Part):
    """f(x) = Σ yᵢ αᵢ k(xᵢ, x) + bias, for each pair, on points scaled as (x − offset) / scale."""

    name: Literal["rbf", "poly"]
    gamma: Positive = Field(strict=True)
    degree: int = Field(ge=1, le=20, strict=True)
    coef0: NotNegative = Field(strict=True)
    offset: Annotated[Vector, Numbers(("features",))]
    scale: Annotated[Vector, Numbers(("features",))]
    biases: Annotated[Vector, Numbers(("problems",))]

    @classmethod
    def of(cls, decision: KernelDecision) -> Self:
        offset, scale = decision.scaling.offset, decision.scaling.scale
        return cls(**asdict(decision.kernel), offset=offset, scale=scale, biases=decision.biases)

    def build(self, support: Support) -> KernelDecision:
        kernel = Kernel(self.name, self.gamma, self.degree, self.coef0)
        return KernelDecision(kernel, Scaling(self.offset, self.scale), support, self.biases)


class DocumentSupport(_Part):
    """The support vectors. Column j of `alphas` and `scores` is for the j-th problem that the
    vector's class takes part in: its pair with the j-th other class, or class j against the rest.
    """

    rows: Annotated[Indices, Numbers(("vectors",), whole=True)]
    points: Annotated[Points, Numbers(("vectors", "features"), may_be_sparse=True)]
    codes: Annotated[Indices, Numbers(("vectors",), whole=True, below="classes")]
    alphas: Annotated[Points, Numbers(("vectors", "own problems"), may_be_sparse=True)]
    scores: Annotated[Points, Numbers(("vectors", "own problems"), may_be_sparse=True)]

    @classmethod
    def of(cls, support: Support, scheme: Scheme) -> Self:
        entries = support.by_vector(np.abs(support.coefficients), scheme)
        alphas: Points = entries
        scores: Points = replace(entries, values=support.scores[support.entries_by_vector[0]])
        if len(entries) * entries.width <= max(_ALWAYS_DENSE, 2 * len(entries.values)):
            alphas, scores = dense(alphas), dense(scores)
        vectors = {"rows": support.rows, "points": support.points, "codes": support.codes}
        return cls.model_validate(vectors | {"alphas": alphas, "scores": scores})

    def build(self, scheme: Scheme) -> Support:
        if isinstance(self.scores, SparsePoints):
            scores = self.scores.values
        else:
            scores = self.scores[dense(self.alphas) != 0]
        vectors = self.rows, self.points, self.codes
        return Support.from_vectors(*vectors, sparse(self.alphas), scores, scheme)


class DocumentCells(_Part):
    """For each support vector: its ID, and its cells in the columns that its point doesn't tell."""

    ids: list[Any] | None
    columns: dict[str, list[Any]]


class DocumentUsedFeatures(_Part):
    """The features that training used, out of `n_features`. Every other part has a column for each
    of these, and then one more, which holds the length of a query's other entries.
    """

    indices: Annotated[Indices, Numbers(("used features",), whole=True)]
    n_features: int = Field(gt=0, lt=2**32, strict=True)


class DocumentSketch(_Part):
    """Each column's range and mean, and a sample of the training rows, for drawing."""

    lowest: Annotated[Vector, Numbers(("features",))]
    highest: Annotated[Vector, Numbers(("features",))]
    mean: Annotated[Vector, Numbers(("features",))]
    points: Annotated[Points, Numbers(("sampled rows", "features"), may_be_sparse=True)]
    codes: Annotated[Indices, Numbers(("sampled rows",), whole=True, below="classes")]


class DocumentHistory(_Part):
    """A perceptron's state after each update."""

    pairs: Annotated[Indices, Numbers(("updates",), whole=True, below="problems")]
    epochs: Annotated[Indices, Numbers(("updates",), whole=True)]
    rows: Annotated[Indices, Numbers(("updates",), whole=True)]
    weights: Annotated[Matrix, Numbers(("updates", "features"))]
    biases: Annotated[Vector, Numbers(("updates",))]

    @classmethod
    def of(cls, history: History) -> Self:
        fields = dict(vars(history))
        return cls(pairs=fields.pop("problems"), **fields)

    def build(self) -> History:
        return History(self.pairs, self.epochs, self.rows, self.weights, self.biases)


class DocumentCalibration(_Part):
    """Version 1's probabilities: a pair's second class has log-odds slope · score + intercept."""

    slopes: Annotated[Vector, Numbers(("problems",))]
    intercepts: Annotated[Vector, Numbers(("problems",))]


class DocumentWords(_Part):
    """The vocabularies of the columns of words in `input`, which has the number of each kind of
    term. A term's feature is (1 + ln count) · idf, before each kind is scaled to its length."""

    terms: tuple[str, ...] = Field(
        description="For each column, its words, pairs and fragments, each followed by a newline."
    )
    idf: Annotated[Vector, Numbers(("terms",))]

    @classmethod
    def of(cls, vocabularies: tuple[Vocabulary, ...]) -> Self:
        idf = np.concatenate([vocabulary.idf for vocabulary in vocabularies])
        return cls(terms=tuple(vocabulary.terms for vocabulary in vocabularies), idf=idf)

    def build(self, encoding: Encoding) -> tuple[Vocabulary, ...]:
        counts = [column.counts for column in encoding.words_columns]
        idfs = np.split(self.idf, np.cumsum([sum(three) for three in counts[:-1]], dtype=int))
        return tuple(map(Vocabulary, self.terms, counts, idfs))


class DocumentOdds(_Part):
    """Probabilities. Where the predicted class's score leads a class's by d, the log of their ratio
    of weight × probability is that class's slope · d + rise · d / (d + knee).
    """

    slopes: Annotated[Vector, Numbers(("classes",))]
    rises: Annotated[Vector, Numbers(("classes",))]
    class_weights: Annotated[Vector, Numbers(("classes",))]
    knee: Positive = Field(strict=True)
    threshold: StrictFloat = Field(description="The score that divides two classes.")


class ModelDocument(_Part):
    """A whole model. Its two-class problems are the pairs of classes, in the order (0, 1),
    (0, 2), …, (1, 2), …; or, with `one_vs_rest` and three or more, each class against the others.
    """

    format: Literal["separatrix-model"]
    version: Literal[1, 2]
    name: Name | None
    classes: tuple[StrictLabel, ...] = Field(min_length=2)
    multiclass: Multiclass = "one_vs_one"
    feature_names: tuple[str, ...] | None
    used_features: DocumentUsedFeatures | None = None
    settings: Spec | None
    input: Encoding | None
    words: DocumentWords | None = None
    training: Training | None
    pairs: tuple[PairReport, ...] = Field(description="Each problem's report; none past 2,000.")
    search: SearchReport | None
    validation: Validation | None = None
    warnings: tuple[str, ...]
    linear: DocumentLinear | None = Field(description="Null for a non-linear kernel.")
    kernel: DocumentKernel | None = Field(description="Null for a linear model.")
    odds: DocumentOdds | None = None
    calibration: DocumentCalibration | None
    support: DocumentSupport | None
    cells: DocumentCells | None = None
    sketch: DocumentSketch | None
    history: DocumentHistory | None
    checksums: dict[str, int] = Field(
        default_factory=dict,
        description="The CRC-32 of each array's values. Remove an entry to edit its array.",
    )

    @classmethod
    def of(cls, model: Model) -> Self:
        decision, history, calibration = model.decision, model.history, model.calibration
        return cls.model_validate(
            {
                "format": FORMAT,
                "version": VERSION,
                "name": model.name,
                "classes": model.classes,
                "multiclass": model.multiclass,
                "feature_names": model.feature_names,
                "used_features": model.used_features,
                "settings": model.spec,
                "input": model.encoding,
                "words": DocumentWords.of(model.vocabularies) if model.vocabularies else None,
                "training": model.training,
                "pairs": model.reports,
                "search": model.search,
                "validation": model.validation,
                "warnings": model.warnings,
                "linear": DocumentLinear.of(decision)
                if isinstance(decision, LinearDecision)
                else None,
                "kernel": DocumentKernel.of(decision)
                if isinstance(decision, KernelDecision)
                else None,
                "odds": calibration if isinstance(calibration, Calibration) else None,
                "calibration": calibration if isinstance(calibration, PairSigmoids) else None,
                "support": model.support and DocumentSupport.of(model.support, model.scheme),
                "cells": model.cells,
                "sketch": model.sketch,
                "history": DocumentHistory.of(history) if history and len(history.rows) else None,
            }
        )

    @property
    def scheme(self) -> Scheme:
        return scheme_of(self.multiclass, len(self.classes))

    def build(self) -> Model:
        support = self.support.build(self.scheme) if self.support else None
        decision: LinearDecision | KernelDecision
        if self.linear:
            decision = self.linear.build()
        else:
            assert self.kernel
            assert support
            decision = self.kernel.build(support)
        sigmoids = PairSigmoids(**vars(self.calibration)) if self.calibration else None
        return Model(
            classes=self.classes,
            decision=decision,
            name=self.name,
            spec=self.settings,
            feature_names=self.feature_names,
            encoding=self.input,
            vocabularies=self.words.build(self.input) if self.words and self.input else (),
            support=support,
            cells=SentCells(**vars(self.cells)) if self.cells else None,
            sketch=Sketch(**vars(self.sketch)) if self.sketch else None,
            history=self.history.build() if self.history else None,
            calibration=Calibration(**vars(self.odds)) if self.odds else sigmoids,
            training=self.training,
            reports=self.pairs,
            search=self.search,
            validation=self.validation,
            warnings=self.warnings,
            multiclass=self.multiclass,
            used_features=UsedFeatures(**vars(self.used_features)) if self.used_features else None,
        )

    def arrays(self) -> Iterator[tuple[str, Numbers, Array]]:
        """Each array, with its place (such as "support.points") and its declaration."""
        for part_name in ARRAY_PARTS:
            part = getattr(self, part_name)
            for name, field in type(part).model_fields.items() if part else ():
                if isinstance(array := getattr(part, name), np.ndarray | SparsePoints):
                    yield f"{part_name}.{name}", field.metadata[-1], array


ARRAY_PARTS = (
    "linear",
    "kernel",
    "odds",
    "calibration",
    "support",
    "sketch",
    "history",
    "used_features",
    "words",
)


def refuse_newer(version: int) -> None:
    if version > VERSION:
        raise InvalidDocument(
            f"The model is of version {version}, from a newer release, and this one reads up to "
            f"version {VERSION}. Upgrade Separatrix to open it.",
            field="version",
        )
