"""What a list says of a model. It is stored beside the model, so that listing unpacks nothing."""

from typing_extensions import TypedDict

from separatrix.core.dataset import Label
from separatrix.core.model import Model
from separatrix.core.reports import Training
from separatrix.core.spec import Spec


class Identity(TypedDict):
    id: str
    created_at: str


class Overview(TypedDict):
    name: str | None
    settings: Spec | None
    classes: list[Label]
    n_features: int
    n_support: int | None
    training: Training | None


class ModelSummary(Identity, Overview):
    """A model without its weights, columns, pairs or search."""


def overview(model: Model) -> Overview:
    return Overview(
        name=model.name,
        settings=model.spec,
        classes=list(model.classes),
        n_features=model.n_features,
        n_support=len(model.support.rows) if model.support else None,
        training=model.training,
    )
