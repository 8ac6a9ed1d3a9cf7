"""The JSON bodies, for OpenAPI. `readers.reading` reads them, without building these."""

from pydantic import BaseModel, ConfigDict, Field

from separatrix.api.declarations import file_body, json_body, query
from separatrix.core.columns import DateOrder, DecimalMark, MissingPolicy
from separatrix.core.dataset import Label
from separatrix.core.spec import NotNegative, PerceptronSpec, SvmSpec
from separatrix.readers.options import QUERY_OPTIONS, ReadingOptions


class _Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Points(_Schema):
    points: list[list[float]] = Field(min_length=1, description="One list of numbers for each row.")


class LabelledPoints(Points):
    labels: list[Label] = Field(description="One a row: all strings, all numbers or all booleans.")


class Records(_Schema):
    records: list[dict[str, Label | None]] = Field(
        min_length=1, description="One object for each row, by column name."
    )
    label_column: str | int | None = None
    missing: MissingPolicy | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None


class _Weighted(_Schema):
    sample_weights: list[NotNegative] | None = Field(None, description="One number for each row.")


class _TrainingPoints(_Weighted, LabelledPoints):
    feature_names: list[str] | None = None


class _TrainingRecords(_Weighted, Records):
    columns: list[str | int] | None = None
    text_columns: list[str | int] | None = None


class SvmOnPoints(SvmSpec, _TrainingPoints):
    """Train an SVM on points and their labels."""


class PerceptronOnPoints(PerceptronSpec, _TrainingPoints):
    """Train a perceptron on points and their labels."""


class SvmOnRecords(SvmSpec, _TrainingRecords):
    """Train an SVM on a table."""


class PerceptronOnRecords(PerceptronSpec, _TrainingRecords):
    """Train a perceptron on a table."""


_FOUR_POINTS = {"points": [[1, 1], [2, 2], [4, 4], [5, 5]], "labels": [0, 0, 1, 1]}
_XOR = {"points": [[0, 0], [1, 1], [0, 1], [1, 0]], "labels": ["even", "even", "odd", "odd"]}
_FRUIT = [
    {"grams": 150, "skin": "smooth", "fruit": "apple"},
    {"grams": 170, "skin": "smooth", "fruit": "apple"},
    {"grams": 140, "skin": "rough", "fruit": "orange"},
    {"grams": 130, "skin": "rough", "fruit": "orange"},
]

TRAINING_BODY = (
    json_body(
        [SvmOnPoints, PerceptronOnPoints, SvmOnRecords, PerceptronOnRecords],
        {
            "hard_margin": _FOUR_POINTS | {"algorithm": "svm", "hard_margin": True},
            "rbf": _XOR | {"kernel": "rbf", "C": 10},
            "perceptron": _FOUR_POINTS | {"algorithm": "perceptron", "history": True},
            "records": {"records": _FRUIT, "label_column": "fruit"},
        },
    )
    | file_body()
)
PREDICTION_BODY = json_body([Points, Records], {"points": {"points": [[5, 4]]}}) | file_body()
EVALUATION_BODY = json_body([LabelledPoints, Records], {"points": _FOUR_POINTS}) | file_body()

TRAINING_QUERY = query(SvmSpec, PerceptronSpec, ReadingOptions, _Weighted)
READING_QUERY = query(ReadingOptions, only=QUERY_OPTIONS)
