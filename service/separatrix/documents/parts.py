"""The parts of a stored model that hold its arrays, each beside the part of a `Model` it keeps."""

from dataclasses import asdict, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StrictFloat

from separatrix.core.columns import Encoding
from separatrix.core.decision import KernelDecision, LinearDecision
from separatrix.core.kernels import Kernel
from separatrix.core.model import History
from separatrix.core.points import Points, SparsePoints, dense, sparse
from separatrix.core.scaling import Scaling
from separatrix.core.scheme import Scheme
from separatrix.core.spec import NotNegative, Positive
from separatrix.core.support import Support
from separatrix.core.words import Vocabulary
from separatrix.documents.numbers import Numbers
from separatrix.native.arrays import Indices, Matrix, Vector

_ALWAYS_DENSE = 100_000
"""A smaller matrix is written whole, however many zeros it has."""


class DocumentPart(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, from_attributes=True)


class DocumentLinear(DocumentPart):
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


class DocumentKernel(DocumentPart):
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


class DocumentSupport(DocumentPart):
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


class DocumentCells(DocumentPart):
    """For each support vector: its ID, and its cells in the columns that its point doesn't tell."""

    ids: list[Any] | None
    columns: dict[str, list[Any]]


class DocumentUsedFeatures(DocumentPart):
    """The features that training used, out of `n_features`. Every other part has a column for each
    of these, and then one more, which holds the length of a query's other entries.
    """

    indices: Annotated[Indices, Numbers(("used features",), whole=True)]
    n_features: int = Field(gt=0, lt=2**32, strict=True)


class DocumentSketch(DocumentPart):
    """Each column's range and mean, and a sample of the training rows, for drawing."""

    lowest: Annotated[Vector, Numbers(("features",))]
    highest: Annotated[Vector, Numbers(("features",))]
    mean: Annotated[Vector, Numbers(("features",))]
    points: Annotated[Points, Numbers(("sampled rows", "features"), may_be_sparse=True)]
    codes: Annotated[Indices, Numbers(("sampled rows",), whole=True, below="classes")]


class DocumentHistory(DocumentPart):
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


class DocumentCalibration(DocumentPart):
    """Version 1's probabilities: a pair's second class has log-odds slope · score + intercept."""

    slopes: Annotated[Vector, Numbers(("problems",))]
    intercepts: Annotated[Vector, Numbers(("problems",))]


class DocumentWords(DocumentPart):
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


class DocumentOdds(DocumentPart):
    """Probabilities. Where the predicted class's score leads a class's by d, the log of their ratio
    of weight × probability is that class's slope · d + rise · d / (d + knee).
    """

    slopes: Annotated[Vector, Numbers(("classes",))]
    rises: Annotated[Vector, Numbers(("classes",))]
    class_weights: Annotated[Vector, Numbers(("classes",))]
    knee: Positive = Field(strict=True)
    threshold: StrictFloat = Field(description="The score that divides two classes.")
