"""The one description of a stored model, which the JSON document and the packed form share.

What is stored must open in every later release, so a change here needs a new version.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
import simdjson
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, StrictStr
from pydantic_core import CoreSchema, core_schema

from separatrix.core.calibration import Calibration
from separatrix.core.columns import Encoding
from separatrix.core.decision import KernelDecision, LinearDecision, Support
from separatrix.core.kernels import Kernel
from separatrix.core.model import History, Model, Sketch
from separatrix.core.reports import PairReport, SearchReport, Training
from separatrix.core.scaling import Scaling
from separatrix.core.spec import NotNegative, Positive, Spec
from separatrix.errors import InvalidDocument
from separatrix.native.arrays import Indices, Matrix, Vector

FORMAT = "separatrix-model"
VERSION = 1

StrictLabel = StrictStr | StrictBool | StrictInt | StrictFloat
Name = Annotated[str, Field(max_length=200)]


@dataclass(frozen=True)
class Numbers:
    """Declares a field to be an array. Axes of the same name have the same length."""

    axes: tuple[str, ...]
    whole: bool = False
    """Integers, none negative."""
    below: str | None = None
    """The axis that the integers are positions in."""

    def __get_pydantic_core_schema__(self, *_: object) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self._read)

    def __get_pydantic_json_schema__(self, *_: object) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": "integer" if self.whole else "number"}
        for _axis in self.axes:
            schema = {"type": "array", "items": schema}
        return schema | {"description": f"Shape: {' × '.join(self.axes)}."}

    def _read(self, value: object) -> NDArray[Any]:
        array = self._parse(value) if isinstance(value, simdjson.Array) else value
        if not isinstance(array, np.ndarray) or array.ndim != len(self.axes):
            raise self._refusal()
        return np.require(array, "<i8" if self.whole else "<f8", ["C", "A"])

    def _parse(self, items: simdjson.Array) -> NDArray[Any]:
        kind: Literal["i", "d"] = "i" if self.whole else "d"
        try:
            flat = np.frombuffer(items.as_buffer(of_type=kind), "i8" if self.whole else "f8")
            if len(self.axes) == 1:
                return flat.reshape(len(items))
            (width,) = {len(row) if isinstance(row, simdjson.Array) else None for row in items}
            return flat.reshape(len(items), width or 0)
        except (TypeError, ValueError):
            raise self._refusal() from None

    def _refusal(self) -> ValueError:
        rows = "equally long lists of " * (len(self.axes) - 1)
        return ValueError(f"it must be a list of {rows}{'whole ' * self.whole}numbers")


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, from_attributes=True)


class DocumentLinear(_Part):
    """f(x) = (x − origin)·weights + intercept, for each pair of classes."""

    origin: Annotated[Vector, Numbers(("features",))]
    weights: Annotated[Matrix, Numbers(("pairs", "features"))]
    intercepts: Annotated[Vector, Numbers(("pairs",))]


class DocumentKernel(_Part):
    """f(x) = Σ yᵢ αᵢ k(xᵢ, x) + bias, for each pair, on points scaled as (x − offset) / scale."""

    name: Literal["rbf", "poly"]
    gamma: Positive = Field(strict=True)
    degree: int = Field(ge=1, le=20, strict=True)
    coef0: NotNegative = Field(strict=True)
    offset: Annotated[Vector, Numbers(("features",))]
    scale: Annotated[Vector, Numbers(("features",))]
    biases: Annotated[Vector, Numbers(("pairs",))]

    @classmethod
    def of(cls, decision: KernelDecision) -> Self:
        offset, scale = decision.scaling.offset, decision.scaling.scale
        return cls(**asdict(decision.kernel), offset=offset, scale=scale, biases=decision.biases)

    def build(self, support: Support) -> KernelDecision:
        kernel = Kernel(self.name, self.gamma, self.degree, self.coef0)
        return KernelDecision(kernel, Scaling(self.offset, self.scale), support, self.biases)


class DocumentSupport(_Part):
    """The support vectors. Column j of `alphas` and `scores` is for the j-th other class."""

    rows: Annotated[Indices, Numbers(("vectors",), whole=True)]
    points: Annotated[Matrix, Numbers(("vectors", "features"))]
    codes: Annotated[Indices, Numbers(("vectors",), whole=True, below="classes")]
    alphas: Annotated[Matrix, Numbers(("vectors", "other classes"))]
    scores: Annotated[Matrix, Numbers(("vectors", "other classes"))]


class DocumentSketch(_Part):
    """Each column's range and mean, and a sample of the training rows, for drawing."""

    lowest: Annotated[Vector, Numbers(("features",))]
    highest: Annotated[Vector, Numbers(("features",))]
    mean: Annotated[Vector, Numbers(("features",))]
    points: Annotated[Matrix, Numbers(("sampled rows", "features"))]
    codes: Annotated[Indices, Numbers(("sampled rows",), whole=True, below="classes")]


class DocumentHistory(_Part):
    """A perceptron's state after each update."""

    pairs: Annotated[Indices, Numbers(("updates",), whole=True, below="pairs")]
    epochs: Annotated[Indices, Numbers(("updates",), whole=True)]
    rows: Annotated[Indices, Numbers(("updates",), whole=True)]
    weights: Annotated[Matrix, Numbers(("updates", "features"))]
    biases: Annotated[Vector, Numbers(("updates",))]


class DocumentCalibration(_Part):
    """For each pair of classes, the log-odds of the second are slope · score + intercept."""

    slopes: Annotated[Vector, Numbers(("pairs",))]
    intercepts: Annotated[Vector, Numbers(("pairs",))]


class ModelDocument(_Part):
    """A whole model. Pairs of classes are in the order (0, 1), (0, 2), …, (1, 2), …"""

    format: Literal["separatrix-model"]
    version: Literal[1]
    name: Name | None
    classes: tuple[StrictLabel, ...] = Field(min_length=2)
    feature_names: tuple[str, ...] | None
    settings: Spec | None
    input: Encoding | None
    training: Training | None
    pairs: tuple[PairReport, ...]
    search: SearchReport | None
    warnings: tuple[str, ...]
    linear: DocumentLinear | None = Field(description="Null for a non-linear kernel.")
    kernel: DocumentKernel | None = Field(description="Null for a linear model.")
    calibration: DocumentCalibration | None
    support: DocumentSupport | None
    sketch: DocumentSketch | None
    history: DocumentHistory | None
    checksums: dict[str, int] = Field(
        default_factory=dict,
        description="The CRC-32 of each array's values. Remove an entry to edit its array.",
    )

    @classmethod
    def of(cls, model: Model) -> Self:
        decision, history = model.decision, model.history
        return cls.model_validate(
            {
                "format": FORMAT,
                "version": VERSION,
                "name": model.name,
                "classes": model.classes,
                "feature_names": model.feature_names,
                "settings": model.spec,
                "input": model.encoding,
                "training": model.training,
                "pairs": model.pair_reports,
                "search": model.search,
                "warnings": model.warnings,
                "linear": decision if isinstance(decision, LinearDecision) else None,
                "kernel": DocumentKernel.of(decision)
                if isinstance(decision, KernelDecision)
                else None,
                "calibration": model.calibration,
                "support": model.support,
                "sketch": model.sketch,
                "history": history if history and len(history.rows) else None,
            }
        )

    def build(self) -> Model:
        support = None if self.support is None else Support(**vars(self.support))
        return Model(
            classes=self.classes,
            decision=self.kernel.build(support)
            if self.kernel and support
            else LinearDecision(**vars(self.linear)),
            name=self.name,
            spec=self.settings,
            feature_names=self.feature_names,
            encoding=self.input,
            support=support,
            sketch=Sketch(**vars(self.sketch)) if self.sketch else None,
            history=History(**vars(self.history)) if self.history else None,
            calibration=Calibration(**vars(self.calibration)) if self.calibration else None,
            training=self.training,
            pair_reports=self.pairs,
            search=self.search,
            warnings=self.warnings,
        )

    def arrays(self) -> Iterator[tuple[str, Numbers, NDArray[Any]]]:
        """Each array, with its place (such as "support.points") and its declaration."""
        for part_name in ARRAY_PARTS:
            part = getattr(self, part_name)
            for name, field in type(part).model_fields.items() if part else ():
                if isinstance(array := getattr(part, name), np.ndarray):
                    yield f"{part_name}.{name}", field.metadata[-1], array


ARRAY_PARTS = ("linear", "kernel", "calibration", "support", "sketch", "history")


def refuse_newer(version: int) -> None:
    if version > VERSION:
        raise InvalidDocument(
            f"The model is of version {version}, from a newer release, and this one reads up to "
            f"version {VERSION}. Upgrade Separatrix to open it.",
            field="version",
        )
