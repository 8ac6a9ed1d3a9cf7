"""How a file's columns became features. A model keeps this to read queries the same way."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from operator import not_
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from separatrix.errors import (
    IllConditioned,
    InvalidData,
    InvalidSetting,
    LimitExceeded,
    NotSeparable,
)
from separatrix.native.arrays import Matrix, Vector
from separatrix.wording import quoted

LARGEST = 1e150
"""The largest magnitude of a coordinate. Sums of squares overflow soon after."""

Count = Annotated[int, Field(ge=0, lt=2**63)]
Coordinate = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
DateOrder = Literal["day_first", "month_first"]
DecimalMark = Literal[".", ","]
Delimiter = Literal[",", ";", "\t", "|", " "]
MissingPolicy = Literal["impute", "drop", "error"]
TableFormat = Literal["csv", "records", "parquet", "xlsx", "arff"]
UselessKind = Literal["row_numbers", "identifiers", "rare_categories", "empty"]
Reason = Literal[UselessKind, "not_in_columns", "exclude_columns", "id_column"]
LabelRule = Literal["label_column", "name", "only_text_column", "only_candidate", "last_column"]


class _Strict(BaseModel):
    # Fields are strict one by one, so that a JSON list still passes for a tuple.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, strict=True)


class _Column(_Strict):
    name: str
    position: Count = Field(description="In the training file, from 0.")


class NumberColumn(_Column):
    """One feature."""

    kind: Literal["number"] = "number"
    fill: Coordinate = Field(description="Stands in for a missing cell: the training mean.")
    filled: Count = Field(0, description="How many training cells were filled in.")


class DateColumn(_Column):
    """One feature: days since 1970-01-01 UTC."""

    kind: Literal["date"] = "date"
    date_order: DateOrder | None = None
    fill: Coordinate = Field(description="Stands in for a missing cell: the training mean.")
    filled: Count = Field(0, description="How many training cells were filled in.")


class TextColumn(_Column):
    """One feature for each category: 1 where the cell is that category, and otherwise 0."""

    kind: Literal["text"] = "text"
    categories: tuple[str, ...] = Field(min_length=1, strict=False)
    respelled: dict[str, str] = Field({}, description="Other spellings met, and their categories.")
    pooled: Count = Field(
        0, description="How many more were too rare to get a feature, if any.", exclude_if=not_
    )
    fill: str = Field(description="Stands in for a missing cell: the commonest category.")
    filled: Count = Field(0, description="How many training cells were filled in.")

    @model_validator(mode="after")
    def _check_categories(self) -> Self:
        if len(set(self.categories)) < len(self.categories) or self.fill not in self.categories:
            raise ValueError("categories must be distinct, and fill must be one of them")
        return self


class WordsColumn(_Column):
    """Free text: a TF-IDF feature for each word, each pair of words and each fragment of a word
    in the model's vocabulary."""

    kind: Literal["words"] = "words"
    words: Count = Field(ge=1)
    pairs: Count
    fragments: Count

    @classmethod
    def of(cls, name: str, position: int, counts: tuple[int, int, int]) -> Self:
        words, pairs, fragments = counts
        return cls(name=name, position=position, words=words, pairs=pairs, fragments=fragments)

    @property
    def counts(self) -> tuple[int, int, int]:
        return self.words, self.pairs, self.fragments


FilledColumn = NumberColumn | DateColumn | TextColumn
Column = Annotated[FilledColumn | WordsColumn, Field(discriminator="kind")]


class IgnoredColumn(_Column):
    reason: Reason


class LabelColumn(_Column):
    chosen_by: LabelRule


@contextmanager
def noting_guess(label: LabelColumn | None) -> Iterator[None]:
    """Add to any refusal that the label was a guess, since a wrong guess may be its cause."""
    try:
        yield
    except (InvalidData, InvalidSetting, LimitExceeded, NotSeparable, IllConditioned) as error:
        if label is None or label.chosen_by == "label_column":
            raise
        column = quoted(label.name)
        which = f"the last column, {column}" if label.chosen_by == "last_column" else column
        note = f"The label was guessed to be {which}. If that is wrong, set label_column."
        raise type(error)(f"{error.detail} {note}", **error.facts) from None


class Encoding(_Strict):
    """Every decision made in reading the training file. What doesn't apply is null or empty."""

    format: Literal[TableFormat, "libsvm", "npy"]
    rows: Count = Field(0, description="How many rows were sent, blank ones aside.")
    rows_without_label: Count = Field(0, description="These were skipped.")
    rows_dropped: Count = Field(0, description="Skipped for a missing cell, by `missing=drop`.")
    index_base: Annotated[int, Field(ge=0, le=1)] | None = Field(
        None, description="The LIBSVM index of the first feature."
    )
    delimiter: Delimiter | None = None
    decimal: DecimalMark | None = None
    header: bool | None = Field(None, description="Whether the file named its columns.")
    title_lines: Count = Field(0, description="Lines passed over above the table.")
    missing: MissingPolicy | None = None
    label_column: LabelColumn | None = None
    columns: tuple[Column, ...] = Field(
        (), strict=False, description="In the features' order, where words come last."
    )
    ignored_columns: tuple[IgnoredColumn, ...] = Field((), strict=False)

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        is_table = self.format not in ("libsvm", "npy")
        if is_table != bool(self.columns) or is_table != (self.label_column is not None):
            raise ValueError("a table, and only a table, has columns and a label_column")
        if (self.format == "libsvm") != (self.index_base is not None):
            raise ValueError("LIBSVM input, and only that, has an index_base")
        label = [self.label_column] if self.label_column else []
        positions = [column.position for column in (*self.columns, *self.ignored_columns, *label)]
        if sorted(positions) != list(range(len(positions))):
            raise ValueError("the columns' positions must count from 0, each one once")
        if len({column.name for column in self.columns}) < len(self.columns):
            raise ValueError("the columns' names must be distinct")
        if self.columns != (*self.filled_columns, *self.words_columns):
            raise ValueError("the columns of words must come last")
        return self

    @property
    def filled_columns(self) -> list[FilledColumn]:
        """The columns of numbers, dates and categories, where a missing cell is filled in."""
        return [column for column in self.columns if column.kind != "words"]

    @property
    def words_columns(self) -> list[WordsColumn]:
        return [column for column in self.columns if column.kind == "words"]

    @property
    def has_words(self) -> bool:
        return bool(self.columns) and self.columns[-1].kind == "words"

    @property
    def id_column(self) -> IgnoredColumn | None:
        return next((c for c in self.ignored_columns if c.reason == "id_column"), None)

    @property
    def n_features(self) -> int | None:
        """How many features the columns make; None for a format without columns."""
        return sum(map(width, self.columns)) or None

    @property
    def spans(self) -> list[slice]:
        """The features that each of `columns` makes."""
        ends = accumulate(map(width, self.columns))
        return [slice(end - width(c), end) for c, end in zip(self.columns, ends, strict=True)]


def width(column: Column) -> int:
    if column.kind == "words":
        return sum(column.counts)
    return len(column.categories) if column.kind == "text" else 1


def feature_names(column: FilledColumn) -> list[str]:
    if column.kind == "text":
        return [f"{column.name}={category}" for category in column.categories]
    return [column.name]


def typical(column: Column, known: Matrix, weights: Vector) -> Vector:
    """The features that stand in for a missing cell, given those of the `known` cells."""
    features = np.zeros(width(column))
    if len(known) and isinstance(column, TextColumn):
        features[(weights @ known).argmax()] = 1
    elif len(known):
        features[0] = mean_of(known[:, 0], weights)
    return features


def mean_of(known: Vector, weights: Vector | None) -> float:
    """Clipped, or round-off would make a constant column vary once it is filled in."""
    if weights is not None:
        known, weights = known[weights > 0], weights[weights > 0]
    if not len(known):
        return 0.0
    mean = np.average(known, weights=weights)
    return float(min(max(mean, known.min()), known.max()))
