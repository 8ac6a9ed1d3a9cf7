"""A model as a JSON document to keep, and import of such a document or of bare weights."""

from typing import Annotated, Any, TypeVar

import numpy as np
import orjson
import simdjson
from pydantic import BaseModel, ConfigDict, Field, StrictFloat, ValidationError

from separatrix.core.decision import LinearDecision
from separatrix.core.model import Model
from separatrix.documents.consistency import check_document, invalid
from separatrix.documents.numbers import Numbers, checksum
from separatrix.documents.schema import (
    ARRAY_PARTS,
    FORMAT,
    ModelDocument,
    Name,
    StrictLabel,
    refuse_newer,
)
from separatrix.errors import InvalidDocument
from separatrix.limits import Limits
from separatrix.native.arrays import Matrix

Schema = TypeVar("Schema", bound=BaseModel)


class BareWeights(BaseModel):
    """A two-class linear model, f(x) = weights·x + bias."""

    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        json_schema_extra={"examples": [{"weights": [0.2, -0.1], "bias": -0.29}]},
    )

    weights: list[StrictFloat] = Field(min_length=1, fail_fast=True)
    bias: StrictFloat
    classes: tuple[StrictLabel, StrictLabel] = Field(
        (0, 1), description="A positive score means the second."
    )
    name: Name | None = None
    feature_names: tuple[str, ...] | None = None

    def build(self) -> Model:
        weights = np.array([self.weights])
        decision = LinearDecision(np.zeros(weights.size), weights, np.array([self.bias]))
        return Model(self.classes, decision, self.name, feature_names=self.feature_names)


class BareWeightMatrix(BaseModel):
    """A linear model as scikit-learn's `coef_` and `intercept_`: a row and a bias for each class,
    of which the largest score wins, or a single one for two classes.
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    weights: Annotated[Matrix, Numbers(("classes", "features"))]
    bias: list[StrictFloat] = Field(fail_fast=True)
    classes: tuple[StrictLabel, ...] | None = Field(None, description="0, 1, … by default.")
    name: Name | None = None
    feature_names: tuple[str, ...] | None = None

    def build(self) -> Model:
        weights, biases, rows = self.weights, np.array(self.bias), len(self.weights)
        classes = tuple(range(max(rows, 2))) if self.classes is None else self.classes
        for place, count, expected in [
            ("bias", len(biases), rows),
            ("classes", len(classes), max(rows, 2)),
        ]:
            if count != expected:
                fault = f"it has {count:,} items, and {rows:,} rows of weights need {expected:,}"
                raise invalid(place, fault)
        if rows == 2:  # the larger of two scores is told by their difference
            with np.errstate(over="ignore"):
                weights, biases = np.diff(weights, axis=0), np.diff(biases)
        decision = LinearDecision(np.zeros(weights.shape[1]), weights, biases)
        return Model(
            classes, decision, self.name, feature_names=self.feature_names, multiclass="one_vs_rest"
        )


def to_document(model: Model) -> bytes:
    document = ModelDocument.of(model)
    document.checksums = {place: checksum(array) for place, _, array in document.arrays()}
    return orjson.dumps(document.model_dump(), option=orjson.OPT_SERIALIZE_NUMPY)


def from_document(content: bytes | bytearray | memoryview, limits: Limits) -> Model:
    root = _parse(content)
    if "format" in root or "version" in root:
        document = _read_document(root)
    else:
        document = ModelDocument.of(_read_weights(root, limits).build())
    check_document(document, limits)
    for place, _, array in document.arrays():
        if place in document.checksums and document.checksums[place] != checksum(array):
            raise invalid(place, "its values have changed since the export (see `checksums`)")
    return document.build()


def _parse(content: bytes | bytearray | memoryview) -> simdjson.Object:
    try:
        root = simdjson.Parser().parse(content)
    except (ValueError, RuntimeError) as error:
        raise InvalidDocument(
            f"The model is not valid JSON ({_syntax_fault(content) or error}). If the file was "
            "cut short or edited, export the model again."
        ) from None
    if not isinstance(root, simdjson.Object):
        raise InvalidDocument(
            "The model must be a JSON object: an exported document, or `weights` and `bias`."
        )
    return root


def _syntax_fault(content: bytes | bytearray | memoryview) -> str | None:
    """simdjson doesn't say where a fault is, and orjson does."""
    try:
        orjson.loads(content)
    except orjson.JSONDecodeError as error:
        return str(error)
    return None


def _read_document(root: simdjson.Object) -> ModelDocument:
    if root.get("format") != FORMAT:
        raise invalid("format", f'it must be "{FORMAT}"')
    if type(version := root.get("version")) is not int:
        raise invalid("version", "it must be a whole number")
    refuse_newer(version)
    return _validate(ModelDocument, root)


def _read_weights(root: simdjson.Object, limits: Limits) -> BareWeights | BareWeightMatrix:
    if "id" in root:
        raise InvalidDocument(
            "This is a model's description, which doesn't hold the whole model. Send the file "
            "that /v1/models/{id}/export gives, or only `weights`, `bias` and `classes`."
        )
    if "weights" not in root:
        raise InvalidDocument(
            "The model has neither `format` nor `weights`. Send an exported document, or "
            '{"weights": [0.2, -0.1], "bias": -0.29}.'
        )
    if isinstance(weights := root["weights"], simdjson.Array):
        if _is_matrix(weights):
            return _validate(BareWeightMatrix, root)
        limits.check("max_sparse_features", len(weights), "features")
    return _validate(BareWeights, root)


def _is_matrix(items: simdjson.Array) -> bool:
    return len(items) > 0 and isinstance(items[0], simdjson.Array)


def _validate(schema: type[Schema], root: simdjson.Object) -> Schema:
    try:
        return schema.model_validate({key: _member(key, root[key]) for key in root})
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        fault = first["msg"].removeprefix("Value error, ")
        raise invalid(_place(first["loc"]), fault[0].lower() + fault[1:]) from None


def _member(key: str, value: Any) -> Any:
    """As Python objects, except for the large arrays, which go straight to NumPy."""
    if key == "weights" and isinstance(value, simdjson.Array) and _is_matrix(value):
        return value
    if isinstance(value, simdjson.Object):
        return {name: value[name] for name in value} if key in ARRAY_PARTS else value.as_dict()
    return value.as_list() if isinstance(value, simdjson.Array) else value


def _place(steps: tuple[int | str, ...]) -> str:
    """Such as "classes[1]". pydantic also lists the branch of a union that it tried."""
    branches = ("svm", "perceptron", "str", "number", "date", "text")
    path = [
        f"[{at}]" if isinstance(at, int) else f".{at:.60}" for at in steps if at not in branches
    ]
    return "".join(path).removeprefix(".")
