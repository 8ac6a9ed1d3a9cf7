"""How well a model does on labelled rows. Every figure is defined as in scikit-learn."""

from pydantic import BaseModel, ConfigDict, Field

from separatrix.core.dataset import Label


class _Figures(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ClassMetrics(_Figures):
    """A ratio with nothing to divide by is 0."""

    label: Label
    precision: float
    recall: float
    f1: float
    support: int = Field(description="The number of rows that have this label.")


class CurvePoint(_Figures):
    """What comes of giving the second class to every row that scores `threshold` or more."""

    threshold: float
    precision: float
    recall: float
    false_positive_rate: float


class _Summary(_Figures):
    n_points: int
    accuracy: float
    baseline_accuracy: float = Field(description="That of always guessing the commonest label.")
    balanced_accuracy: float = Field(description="The mean recall of the labels that were sent.")
    roc_auc: float | None = Field(
        description="For a two-class model, over the rows of those classes if both were sent."
    )
    average_precision: float | None = Field(description="Of the second class; null as `roc_auc`.")
    log_loss: float | None = Field(
        description="For a model with probabilities, over the rows of the classes that it knows."
    )
    classes: list[Label] = Field(description="The model's classes and the unseen labels, sorted.")
    unseen_labels: list[Label] = Field(description="Their rows count as mistakes.")
    per_class: list[ClassMetrics]
    curve: list[CurvePoint] | None = Field(
        description="At most 200 points, by falling threshold; null as `roc_auc`."
    )


class Evaluation(_Summary):
    confusion_matrix: list[list[int]] = Field(
        description="A row for each true label and a column for each predicted one, in the order "
        "of `classes`."
    )


class Validation(_Summary):
    """The figures of `evaluate` for training rows, each predicted by a fit that left it out."""

    confusion_matrix: list[list[int]] | None = Field(description="Null above 100 classes.")
    folds: int = Field(description="How many folds were held out.")
