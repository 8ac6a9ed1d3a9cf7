"""Checks between the parts of an imported document. Compiled code trusts whatever passes them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separatrix.core.calibration import LARGEST_WEIGHT
from separatrix.core.model import MOST_REPORTS
from separatrix.core.points import SparsePoints, n_entries, sparse, squared_norms
from separatrix.core.scaling import Scaling
from separatrix.core.scheme import OneVsOne
from separatrix.core.spec import PerceptronSpec, SvmSpec
from separatrix.documents.parts import DocumentSupport
from separatrix.documents.schema import ModelDocument
from separatrix.errors import InvalidDocument
from separatrix.limits import Limits


def invalid(place: str, fault: str) -> InvalidDocument:
    return InvalidDocument(
        f"The model can't be imported because of `{place}`: {fault}. Correct that, or export the "
        "model again.",
        field=place,
    )


def check_document(document: ModelDocument, limits: Limits) -> None:
    limits.check("max_classes", len(document.classes), "classes")
    _check_classes(document.classes, trained=document.settings is not None)
    _check_parts(document)
    lengths = _axis_lengths(document)
    features = _check_used_features(document, lengths)
    _check_size(document, features, limits)
    _check_columns(document, features)
    _check_words(document)
    _check_kernel_settings(document)
    _check_values(document)
    if document.support:
        _check_support(document.support)
    _check_cells(document, lengths.get("vectors"))
    _check_overflow(document)


def _require(holds: object, place: str, fault: str) -> None:
    if not holds:
        raise invalid(place, fault)


def _require_each(holds: NDArray[np.bool_], place: str, fault: str) -> None:
    if not holds.all():
        position = np.unravel_index(holds.argmin(), holds.shape)
        raise invalid(place + "".join(f"[{index}]" for index in position), fault)


def _check_classes(classes: Sequence[Any], trained: bool) -> None:
    kinds = {float if type(label) is int else type(label) for label in classes}
    _require(len(kinds) == 1, "classes", "they must be all strings, all numbers or all booleans")
    _require(len(set(classes)) == len(classes), "classes", "a class is listed twice")
    in_order = list(classes) == sorted(classes)
    _require(in_order or not trained, "classes", "a trained model's classes are sorted")


def _check_parts(document: ModelDocument) -> None:
    """The settings say which parts there are. A model without settings is only its weights."""
    spec = document.settings
    kernel = isinstance(spec, SvmSpec) and spec.kernel != "linear"
    in_pairs = isinstance(document.scheme, OneVsOne)
    for place, expected in {
        "linear": not kernel,
        "kernel": kernel,
        "support": isinstance(spec, SvmSpec),
        "history": isinstance(spec, PerceptronSpec) and spec.history and document.history,
        "calibration": spec and spec.probability and document.calibration and in_pairs,
        "odds": spec and spec.probability and not document.calibration,
        "validation": spec and spec.uses_folds and document.validation,
        "search": spec and spec.search,
        "sketch": spec,
        "training": spec,
        "pairs": spec and (document.pairs or document.scheme.n_problems <= MOST_REPORTS),
    }.items():
        fault = "`settings` call for it" if expected else "`settings` don't call for it"
        _require(bool(getattr(document, place)) == bool(expected), place, fault)
    stated = (spec.multiclass or "one_vs_one") if spec else document.multiclass
    _require(document.multiclass == stated, "multiclass", "it differs from `settings`")


def _check_used_features(document: ModelDocument, lengths: dict[str, int]) -> int:
    """Check `used_features`, and give the number of features that the model takes."""
    if not (used := document.used_features):
        return lengths["features"]
    place, expected = "used_features.indices", lengths["features"] - 1
    _require(len(used.indices) == expected, place, f"there must be {expected:,}")
    _require_each(np.diff(used.indices, prepend=-1) > 0, place, "it is out of order")
    _require_each(used.indices < used.n_features, place, "it is not below `n_features`")
    return used.n_features


def _check_size(document: ModelDocument, features: int, limits: Limits) -> None:
    limits.check("max_sparse_features", features, "features")
    for points in (part.points for part in (document.support, document.sketch) if part):
        if isinstance(points, SparsePoints):
            limits.check("max_rows", len(points), "rows")
            limits.check("max_cells", n_entries(points), "values that are not zero")
        else:
            limits.reserve_dense(*points.shape)
    # A few entries of a sparse matrix can stand for very many numbers in memory.
    if linear := document.linear:
        limits.check("max_model_values", math.prod(linear.weights.shape), "weights")
    elif (support := document.support) and (kernel := document.kernel):
        values = len(support.rows) * max(support.alphas.shape[1], np.count_nonzero(kernel.offset))
        limits.check("max_model_values", int(values), "numbers for its support vectors")


def _axis_lengths(document: ModelDocument) -> dict[str, int]:
    scheme = document.scheme
    lengths = {"classes": scheme.n_classes, "problems": scheme.n_problems}
    lengths["own problems"] = scheme.own_problems.shape[1]
    sources = dict.fromkeys(lengths, "classes")
    reports = len(document.pairs)
    _require(reports in (0, scheme.n_problems), "pairs", f"there must be {scheme.n_problems}")
    for place, declared, array in document.arrays():
        for axis, length in zip(declared.axes, array.shape, strict=True):
            expected, source = lengths.setdefault(axis, length), sources.setdefault(axis, place)
            _require(length, place, "it is empty")
            fault = f"it has {length:,} {axis}, and by `{source}` there are {expected:,}"
            _require(length == expected, place, fault)
        if isinstance(array, SparsePoints):
            continue
        if declared.whole:
            _require_each(array >= 0, place, "it is negative")
        if declared.below:
            bound = lengths[declared.below]
            _require_each(array < bound, place, f"there are only {bound} {declared.below}")
    return lengths


def _check_columns(document: ModelDocument, features: int) -> None:
    made = document.input and document.input.n_features
    fault = f"they make {made} features, and the model takes {features:,}"
    _require(made in (None, features), "input.columns", fault)
    if (names := document.feature_names) is not None:
        fault = f"it has {len(names):,} names for {features:,} features"
        _require(len(names) == features, "feature_names", fault)


def _check_words(document: ModelDocument) -> None:
    columns = len(document.input.words_columns) if document.input else 0
    sent = len(document.words.terms) if document.words else None
    _require(sent == (columns or None), "words", f"`input` has {columns} columns of words")
    if document.words and document.input:
        idf = document.words.idf
        _require_each((idf >= 1) & (idf <= 100), "words.idf", "it must be from 1 to 100")
        for at, vocabulary in enumerate(document.words.build(document.input)):
            fault = "it must have as many different terms as `input` says, and an idf for each"
            _require(vocabulary.is_sound(), f"words.terms[{at}]", fault)


def _check_kernel_settings(document: ModelDocument) -> None:
    if (kernel := document.kernel) and isinstance(spec := document.settings, SvmSpec):
        for place, value, setting in [
            ("kernel.name", kernel.name, spec.kernel),
            ("kernel.gamma", kernel.gamma, spec.gamma),
            ("kernel.degree", kernel.degree, spec.degree or 1),
            ("kernel.coef0", kernel.coef0, spec.coef0 or 0),
        ]:
            _require(setting in (value, "scale"), place, "it differs from `settings`")


def _check_values(document: ModelDocument) -> None:
    if kernel := document.kernel:
        _require_each(kernel.scale > 0, "kernel.scale", "it must be positive")
    if calibration := document.calibration:
        _require_each(calibration.slopes >= 0, "calibration.slopes", "it is negative")
    if odds := document.odds:
        _require_each(odds.slopes >= 0, "odds.slopes", "it is negative")
        _require_each(odds.rises >= 0, "odds.rises", "it is negative")
        in_range = odds.class_weights.clip(1 / LARGEST_WEIGHT, LARGEST_WEIGHT) == odds.class_weights
        _require_each(in_range, "odds.class_weights", "it is too small or too large")
        has_place = len(document.classes) == 2 or not odds.threshold
        _require(has_place, "odds.threshold", "it must be 0 for more than two classes")
    if sketch := document.sketch:
        _require_each(sketch.lowest <= sketch.highest, "sketch.lowest", "it is above `highest`")
    if history := document.history:
        _require_each(history.epochs >= 1, "history.epochs", "epochs count from 1")
        _require_each(np.diff(history.pairs, prepend=0) >= 0, "history.pairs", "it is out of order")
    if search := document.search:
        _require(search.best in search.candidates, "search.best", "it is not a candidate")


def _check_support(support: DocumentSupport) -> None:
    _require_each(np.diff(support.rows, prepend=-1) > 0, "support.rows", "it is out of order")
    alphas, scores = support.alphas, support.scores
    if isinstance(alphas, SparsePoints) or isinstance(scores, SparsePoints):
        places = [sparse(each).arrays[1:] for each in (alphas, scores)]
        alike = type(alphas) is type(scores) and all(map(np.array_equal, *places))
        _require(alike, "support.scores", "it must have the entries of `support.alphas`")
        _require_each(sparse(alphas).values > 0, "support.alphas.values", "it must be positive")
    else:
        _require_each(alphas >= 0, "support.alphas", "it is negative")
    _require_each(np.diff(sparse(alphas).starts) > 0, "support.alphas", "it supports no problem")


def _check_cells(document: ModelDocument, vectors: int | None) -> None:
    if not (cells := document.cells):
        return
    _require(
        vectors and document.input and document.input.columns, "cells", "no table calls for it"
    )
    columns = {f"cells.columns.{name:.60}": column for name, column in cells.columns.items()}
    for place, column in (columns | {"cells.ids": cells.ids}).items():
        if column is not None:
            _require(len(column) == vectors, place, "it must have a cell for each support vector")
            _require(not {list, dict} & set(map(type, column)), place, "a cell must be one value")


def _check_overflow(document: ModelDocument) -> None:
    """JSON's numbers are all finite, but what is derived from them need not be."""
    derived: dict[str, NDArray[np.float64]] = {}
    with np.errstate(over="ignore", invalid="ignore"):
        if linear := document.linear:
            if document.settings is None:  # training on tiny points may give larger ones
                derived["linear.weights"] = squared_norms(linear.weights)
            derived["linear.intercepts"] = linear.intercepts - linear.weights @ linear.origin
        if (kernel := document.kernel) and (support := document.support):
            scaled = Scaling(kernel.offset, kernel.scale).apply(support.points)
            reach = kernel.gamma * squared_norms(scaled) + kernel.coef0
            derived["support.points"] = reach**kernel.degree
            derived["support.alphas"] = (support.alphas @ np.ones(support.alphas.shape[1])).cumsum()
        if sketch := document.sketch:
            derived["sketch.highest"] = 2 * (sketch.highest - sketch.lowest)
    for place, values in derived.items():
        _require_each(np.isfinite(values), place, "it is too large to compute with")
