"""The uploads that routes take, as OpenAPI describes them.

`readers.reading` parses them without building these types. Their settings are those of `Spec`
and `ReadingOptions`, so a new one appears here by itself.
"""

from collections.abc import Collection
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, create_model

from separatrix.api.dependencies import Accepts
from separatrix.api.http.queries import Parameters
from separatrix.core.dataset import Label
from separatrix.core.spec import NotNegative, PerceptronSpec, SvmSpec
from separatrix.readers.media import MEDIA_TYPES
from separatrix.readers.options import APPLICABLE, DESCRIBING_OPTIONS, QUERY_OPTIONS, ReadingOptions

# A JSON body is decoded before its fields are known, so `charset` is for the query alone.
_OF_POINTS, _OF_RECORDS = (APPLICABLE[form] - {"charset"} for form in ("points", "records"))


class _Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


def _options(names: Collection[str]) -> Any:
    """A model with these fields of `ReadingOptions`."""
    fields: dict[str, Any] = {
        name: (field.annotation, field)
        for name, field in ReadingOptions.model_fields.items()
        if name in names
    }
    return create_model("Options", __base__=_Schema, **fields)


class UnlabelledPoints(_Schema):
    points: list[list[float]] = Field(min_length=1, description="One list of numbers for each row.")


class LabelledPoints(UnlabelledPoints):
    labels: list[Label] = Field(description="One a row: all strings, all numbers or all booleans.")


class Records(_options(_OF_RECORDS & QUERY_OPTIONS)):  # type: ignore[misc]
    records: list[dict[str, Label | None]] = Field(
        min_length=1, description="One object for each row, by column name."
    )


class _Weighted(_Schema):
    sample_weights: list[NotNegative] | None = Field(None, description="One number for each row.")


class _TrainingPoints(_Weighted, _options(_OF_POINTS), LabelledPoints):  # type: ignore[misc]
    pass


class _TrainingRecords(_Weighted, Records, _options(_OF_RECORDS)):  # type: ignore[misc]
    pass


class SvmOnPoints(SvmSpec, _TrainingPoints):
    """Train an SVM on points and their labels."""


class PerceptronOnPoints(PerceptronSpec, _TrainingPoints):
    """Train a perceptron on points and their labels."""


class SvmOnRecords(SvmSpec, _TrainingRecords):
    """Train an SVM on a table."""


class PerceptronOnRecords(PerceptronSpec, _TrainingRecords):
    """Train a perceptron on a table."""


# An example of predicting or evaluating fits every model that an example of its form trains.
_FOUR_POINTS = {"points": [[1, 1], [2, 2], [4, 4], [5, 5]], "labels": [0, 0, 1, 1]}
_XOR = {"points": [[0, 0], [1, 1], [0, 1], [1, 0]], "labels": [0, 0, 1, 1]}
_FRUIT = [
    {"grams": 150, "skin": "smooth", "fruit": "apple"},
    {"grams": 170, "skin": "smooth", "fruit": "apple"},
    {"grams": 140, "skin": "rough", "fruit": "orange"},
    {"grams": 130, "skin": "rough", "fruit": "orange"},
]
_FILES = [media for media, form in MEDIA_TYPES.items() if form != "json"]
_TABLES = [media for media in _FILES if MEDIA_TYPES[media] not in ("libsvm", "npy")]


def training_rows(*parameters: type[Parameters]) -> Accepts:
    """Rows to train on. `parameters` are the route's own, beside the training settings."""
    return Accepts(
        json=[SvmOnPoints, PerceptronOnPoints, SvmOnRecords, PerceptronOnRecords],
        examples={
            "hard_margin": _FOUR_POINTS | {"algorithm": "svm", "hard_margin": True},
            "rbf": _XOR | {"kernel": "rbf", "C": 10},
            "perceptron": _FOUR_POINTS | {"algorithm": "perceptron", "history": True},
            "records": {"records": _FRUIT, "label_column": "fruit"},
        },
        files=_FILES,
        settings=[*parameters, SvmSpec, PerceptronSpec, ReadingOptions, _Weighted],
    )


def new_rows(*parameters: type[Parameters]) -> Accepts:
    """Rows to predict. `parameters` are the route's own, beside the options for reading."""
    return Accepts(
        json=[UnlabelledPoints, Records],
        examples={
            "points": {"points": [[5, 4]]},
            "records": {"records": [{"grams": 160, "skin": "smooth"}]},
        },
        files=_FILES,
        settings=[*parameters, _options(QUERY_OPTIONS)],
    )


LABELLED_ROWS = Accepts(
    json=[LabelledPoints, Records],
    examples={"points": _FOUR_POINTS, "records": {"records": _FRUIT}},
    files=_FILES,
    settings=[_options(QUERY_OPTIONS)],
)
TABLE = Accepts(files=_TABLES, settings=[_options(DESCRIBING_OPTIONS)])
