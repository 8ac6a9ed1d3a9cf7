"""The one description of a stored model, which the JSON document and the packed form share.

What is stored must open in every later release, so a change here needs a new version. Each
version so far only adds to the last, so one schema reads them all.
"""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr

from separatrix.core.calibration import Calibration, PairSigmoids
from separatrix.core.columns import Encoding
from separatrix.core.decision import KernelDecision, LinearDecision
from separatrix.core.evaluation import Validation
from separatrix.core.model import Model, Sketch
from separatrix.core.points import SparsePoints
from separatrix.core.reports import PairReport, SearchReport, Training
from separatrix.core.scheme import Multiclass, Scheme, scheme_of
from separatrix.core.spec import Spec
from separatrix.core.support import SentCells
from separatrix.core.used_features import UsedFeatures
from separatrix.documents.numbers import Array, Numbers
from separatrix.documents.parts import (
    DocumentCalibration,
    DocumentCells,
    DocumentHistory,
    DocumentKernel,
    DocumentLinear,
    DocumentOdds,
    DocumentPart,
    DocumentSketch,
    DocumentSupport,
    DocumentUsedFeatures,
    DocumentWords,
)
from separatrix.errors import InvalidDocument

FORMAT = "separatrix-model"
VERSION = 2

StrictLabel = StrictStr | StrictBool | StrictInt | StrictFloat
Name = Annotated[str, Field(max_length=200)]


class ModelDocument(DocumentPart):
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
