"""What to train: every training setting, declared once."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, model_validator

from separatrix.core.names import AliasName
from separatrix.core.scheme import Multiclass

Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
ScalingMethod = Literal["none", "auto", "standard", "range"]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class SearchGrid(_Strict):
    """The candidates to cross-validate. A list that is left out gets a sensible default."""

    C: Annotated[list[Positive], Field(min_length=1)] | None = None
    gamma: Annotated[list[Positive | Literal["scale"]], Field(min_length=1)] | None = None
    folds: int = Field(5, ge=2, le=100)
    metric: Literal["accuracy", "balanced_accuracy", "roc_auc"] | None = Field(
        None, description="What to maximise; by default, accuracy under the class weights."
    )


_DEFAULT_GRID = SearchGrid()


class _CommonSpec(_Strict):
    name: str | None = Field(None, max_length=200, description="Your own name for the model.")
    # Never written out, so that a model's settings can be sent again without moving an alias.
    alias: AliasName | None = Field(
        None, exclude=True, description="Point this alias at the model, once it is stored."
    )
    scaling: ScalingMethod | None = Field(
        None,
        description="`auto` standardises measured columns alone; `range` maps to [-1, 1]. The "
        "default is `auto` for a non-linear kernel with no `gamma`, and for a table with neither "
        "`gamma` nor `hard_margin`; otherwise `none`. Replies stay in your units.",
    )
    class_weight: Literal["none", "balanced"] | dict[str, NotNegative] | None = Field(
        None,
        description="`none`, `balanced`, or a weight for each label (1 where left out). If this, "
        "`C` and `sample_weights` are left out, a model that collapses to one class is balanced.",
    )
    multiclass: Multiclass | None = Field(
        None,
        description="`one_vs_one` by default; `one_vs_rest` for a linear model on text, on wide "
        "sparse points, or whose pairs would hold over 5,000,000 weights.",
    )
    probability: bool = Field(False, description="Calibrate probabilities on held-out folds.")
    cross_validate: bool = Field(False, description="Add `validation`: scores on held-out folds.")

    @property
    def uses_folds(self) -> bool:
        return self.probability or self.cross_validate


class SvmSpec(_CommonSpec):
    """A support vector machine."""

    algorithm: Literal["svm"] = "svm"
    kernel: Literal["linear", "rbf", "poly", "auto"] = Field(
        "linear", description="`auto` searches over `linear` and `rbf`, with their C and gamma."
    )
    C: Positive | None = Field(None, description="The cost of a unit of slack; 1 by default.")
    hard_margin: bool = Field(False, description="Allow no slack at all. Not with `C`.")
    gamma: Positive | Literal["scale"] | None = Field(
        None,
        description="For `rbf` and `poly`: by default 1 / features, or with `auto` scaling "
        "1 / the summed variances of the scaled columns.",
    )
    degree: int | None = Field(None, ge=1, le=20, description="For `poly`: 3 by default.")
    coef0: NotNegative | None = Field(None, description="For `poly`: 0 by default.")
    search: bool | SearchGrid = Field(False, description="Choose C and gamma by cross-validation.")
    seed: Seed | None = Field(
        None, description="Deals the folds of cross-validation; 0 by default."
    )

    @model_validator(mode="after")
    def _refuse_what_does_not_apply(self) -> Self:
        grid, weights = self.grid, None if self.class_weight == "none" else self.class_weight
        against_rest = self.multiclass == "one_vs_rest" or None
        other_kernel = f"to the {self.kernel} kernel"
        for setting, value, excluded, why in [
            ("C", self.C, self.hard_margin, "with hard_margin"),
            ("search.C", grid.C, self.hard_margin, "with hard_margin"),
            ("class_weight", weights, self.hard_margin, "with hard_margin"),
            ("gamma", self.gamma, self.kernel == "linear", other_kernel),
            ("search.gamma", grid.gamma, self.kernel == "linear", other_kernel),
            ("multiclass=one_vs_rest", against_rest, self.kernel in ("rbf", "poly"), other_kernel),
            ("degree", self.degree, self.kernel != "poly", other_kernel),
            ("coef0", self.coef0, self.kernel != "poly", other_kernel),
            ("C", self.C, grid.C is not None, "with search.C"),
            ("gamma", self.gamma, grid.gamma is not None, "with search.gamma"),
            (
                "seed",
                self.seed,
                not self.uses_folds,
                "without search, probability or cross_validate",
            ),
        ]:
            if excluded and value is not None:
                raise ValueError(f"{setting} does not apply {why}; leave one of them out")
        return self

    @property
    def uses_folds(self) -> bool:
        return super().uses_folds or self.searches

    @property
    def searches(self) -> bool:
        return self.search is not False or self.kernel == "auto"

    @property
    def grid(self) -> SearchGrid:
        return self.search if isinstance(self.search, SearchGrid) else _DEFAULT_GRID


class PerceptronSpec(_CommonSpec):
    """Rosenblatt's perceptron. It starts from zero and updates when y·f(x) ≤ 0."""

    algorithm: Literal["perceptron"]
    variant: Literal["pocket", "classic", "averaged"] = "pocket"
    learning_rate: Positive = 1.0
    max_epochs: int = Field(1000, ge=1)
    shuffle: bool | None = Field(
        None,
        description="Visit the rows in a new order in each epoch. The default is true for a table "
        "and above 1,000 rows, unless `history` is asked for.",
    )
    seed: Seed = 0
    history: bool = Field(False, description="Keep the weights after each update.")
    search: Literal[False] = Field(False, description="A perceptron has nothing to search.")


def _algorithm(settings: Any) -> Any:
    if isinstance(settings, dict):
        return settings.get("algorithm", "svm")
    return getattr(settings, "algorithm", None)


Spec = Annotated[
    Annotated[SvmSpec, Tag("svm")] | Annotated[PerceptronSpec, Tag("perceptron")],
    Discriminator(
        _algorithm,
        custom_error_type="algorithm",
        custom_error_message="algorithm must be 'svm' or 'perceptron'",
    ),
]


def remedies(spec: Spec) -> str:
    """What would make these resolved settings easier for float64."""
    steps = ["set scaling to 'standard'"] if spec.scaling == "none" else []
    if isinstance(spec, PerceptronSpec):
        steps.append("lower learning_rate")
    else:
        steps.append(
            "give C in place of hard_margin" if spec.hard_margin else "bring C nearer to 1"
        )
        steps += {"rbf": ["raise gamma"], "poly": ["lower gamma or degree"]}.get(spec.kernel, [])
    advice = ", or ".join(steps)
    return f"{advice[0].upper()}{advice[1:]}."
