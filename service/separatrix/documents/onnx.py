"""A model as an ONNX graph of standard operators, in double precision throughout.

ai.onnx.ml's SVMClassifier and LinearClassifier hold float32, which can't tell timestamps apart.
"""

import json
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from separatrix.core.calibration import (
    LARGEST_LEAD,
    LEAST_LOG_ODDS,
    MOST_PAIR_LOG_ODDS,
    STRAIGHT_LOG_ODDS,
    Calibration,
    PairSigmoids,
)
from separatrix.core.columns import Encoding
from separatrix.core.decision import KernelDecision, LinearDecision
from separatrix.core.model import Model
from separatrix.core.points import dense
from separatrix.core.scheme import OneVsOne
from separatrix.documents.onnx_graph import Graph, Value
from separatrix.errors import NotExportable

_OPSET, _IR_VERSION = 17, 8
_VALUES_IN_A_BLOCK = 2**18
_MOST_VALUES = 100_000_000
_SAFE_EXPONENT = 1e3
"""Up to this γ‖z‖², expanding ‖x − z‖² into dot products keeps 13 digits of the kernel."""


def to_onnx(model: Model) -> bytes:
    """The input is `points`; the outputs are `labels`, `scores` and any `probabilities`."""
    _refuse_if_too_large(model)
    graph = Graph()
    points = _filled_in(graph, "points", model.encoding)
    if model.used_features:
        points = _narrowed(graph, points, model.used_features.indices)
    if len(model.classes) == 2 and isinstance(model.decision, LinearDecision):
        scores, *probabilities = _predict(model, graph, points)
    else:
        size = max(_VALUES_IN_A_BLOCK // _values_for_a_row(model), 1)
        scores, *probabilities = graph.in_blocks(partial(_predict, model), points, size)

    classes, count = _class_array(model), len(model.classes)
    labels = graph.Gather(classes, graph.Squeeze(_codes(graph, scores, model), [1]))
    label_type = helper.np_dtype_to_tensor_dtype(classes.dtype)
    outputs = [
        (labels, helper.make_tensor_value_info("labels", label_type, ["rows"])),
        (graph.Squeeze(scores, [1]), _doubles("scores"))
        if count == 2
        else (scores, _doubles("scores", count)),
        *((value, _doubles("probabilities", count)) for value in probabilities),
    ]
    proto = helper.make_model(
        graph.finish("separatrix", [_doubles("points", model.n_features)], outputs),
        producer_name="separatrix",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
    )
    facts = {"name": model.name, "classes": model.classes, "feature_names": model.feature_names}
    helper.set_model_props(proto, {key: json.dumps(value) for key, value in facts.items()})
    return bytes(proto.SerializeToString())


def _refuse_if_too_large(model: Model) -> None:
    decision = model.decision
    held = decision.weights if isinstance(decision, LinearDecision) else decision.support.points
    if (values := len(held) * decision.n_features) > _MOST_VALUES:
        raise NotExportable(
            f"The ONNX graph would hold {values:,} numbers, zeros included, and the limit is "
            f"{_MOST_VALUES:,}. Export with format=json, which leaves zeros out."
        )


def _narrowed(graph: Graph, points: Value, used: NDArray[np.int64]) -> Value:
    """As `UsedFeatures.narrow`."""
    kept = graph.Gather(points, used, axis=1)
    whole, part = (graph.ReduceSumSquare(each, axes=[1]) for each in (points, kept))
    return graph.Concat(kept, graph.Sqrt(graph.Max(graph.Sub(whole, part), 0.0)), axis=1)


def _filled_in(graph: Graph, points: Value, encoding: Encoding | None) -> Value:
    """NaN stands for a missing cell, in a model that was trained on a table."""
    if not (encoding and encoding.columns):
        return points
    text = [
        f"{column.name!r:.40}" for column in encoding.columns if column.kind in ("text", "words")
    ]
    if text:
        raise NotExportable(
            f"The ONNX graph takes numbers, and can't express this model's text columns: "
            f"{', '.join(text[:10])}{', …' * (len(text) > 10)}. Export with format=json, or train "
            "on numeric columns alone (see `columns`)."
        )
    fills = [column.fill for column in encoding.filled_columns]
    return graph.Where(graph.Equal(points, points), points, fills)


def _doubles(name: str, *columns: int) -> Any:
    return helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows", *columns])


def _class_array(model: Model) -> NDArray[Any]:
    labels = np.array(model.classes, object if isinstance(model.classes[0], str) else None)
    if labels.tolist() != list(model.classes):
        raise NotExportable("No one ONNX type holds all of the labels. Export with format=json.")
    return labels


def _values_for_a_row(model: Model) -> int:
    decision, values = model.decision, 2 * model.scheme.n_problems + model.decision.n_features
    if isinstance(decision, KernelDecision):
        support = decision.support.points
        values += (
            len(support) * decision.n_features if _needs_differences(decision) else len(support)
        )
    return values


def _predict(model: Model, graph: Graph, points: Value) -> list[Value]:
    """As `Model.predict`: the scores, and the probabilities if there are any."""
    decision, count = model.decision, len(model.classes)
    if isinstance(decision, LinearDecision):
        centred = graph.Sub(points, decision.origin)
        pair_scores = graph.Add(graph.MatMul(centred, decision.weights.T), decision.intercepts)
    else:
        pair_scores = _kernel_scores(graph, decision, points, count)
    has_votes = count > 2 and isinstance(model.scheme, OneVsOne)
    scores = _class_scores(graph, pair_scores, count) if has_votes else pair_scores
    if model.calibration is None:
        return [scores]
    if isinstance(model.calibration, PairSigmoids):
        shares = _couple(graph, model.calibration, pair_scores, count)
    else:
        standings = pair_scores
        if isinstance(model.scheme, OneVsOne):
            own_scores = _by_class(graph, graph.Sub(pair_scores, model.threshold), count)
            standings = graph.ReduceMin(own_scores, axes=[2], keepdims=0)
        shares = _shares(graph, model.calibration, standings, _codes(graph, scores, model))
    return [scores, graph.Div(shares, graph.ReduceSum(shares, [1]))]


def _codes(graph: Graph, scores: Value, model: Model) -> Value:
    if len(model.classes) == 2:
        return graph.Cast(graph.Greater(scores, model.threshold), to=TensorProto.INT64)
    return graph.ArgMax(scores, axis=1)


def _kernel_scores(graph: Graph, decision: KernelDecision, points: Value, count: int) -> Value:
    """Each class sums over its own vectors, so nothing of size vectors × pairs is stored."""
    support = decision.support
    order = np.argsort(support.codes, kind="stable")
    sizes = np.bincount(support.codes, minlength=count)
    values = _kernel_values(
        graph, decision, points, dense(decision.scaling.apply(support.points[order]))
    )
    by_class = graph.node("Split", [values, sizes], count, axis=1)
    alphas = dense(support.by_vector(np.abs(support.coefficients), decision.scheme))
    alphas_by_class = np.split(alphas[order], sizes.cumsum()[:-1])
    sums = graph.Concat(*map(graph.MatMul, by_class, alphas_by_class), axis=1)
    first, second = decision.scheme.pairs
    for_second = graph.Gather(sums, second * (count - 1) + first, axis=1)
    for_first = graph.Gather(sums, first * (count - 1) + second - 1, axis=1)
    return graph.Add(graph.Sub(for_second, for_first), decision.biases)


def _kernel_values(graph: Graph, decision: KernelDecision, points: Value, vectors: Any) -> Value:
    """(rows, vectors). No scalar multiplies a MatMul: runtimes fuse the two in float32."""
    kernel, scaling = decision.kernel, decision.scaling
    shifted = graph.Sub(points, scaling.offset)
    if kernel.name == "poly":
        products = graph.MatMul(shifted, (kernel.gamma * vectors / scaling.scale).T)
        return graph.Pow(graph.Add(products, kernel.coef0), float(kernel.degree))
    scaled = graph.Div(shifted, scaling.scale)
    if _needs_differences(decision):
        differences = graph.Sub(graph.Unsqueeze(scaled, [1]), vectors)
        distances = graph.ReduceSumSquare(differences, axes=[2], keepdims=0)
        return _exp(graph, graph.Mul(distances, -kernel.gamma))
    centre = vectors.mean(axis=0)
    vectors, centred = vectors - centre, graph.Sub(scaled, centre)
    products = graph.MatMul(centred, 2 * kernel.gamma * vectors.T)
    own = graph.Mul(graph.ReduceSumSquare(centred, axes=[1]), kernel.gamma)
    theirs = kernel.gamma * np.square(vectors).sum(axis=1)
    return _exp(graph, graph.Sub(graph.Sub(products, theirs), own))


def _exp(graph: Graph, exponent: Value) -> Value:
    """Zero from where `lanes.exp2` is: with no bias, that decides the label of far points."""
    return graph.Where(graph.Greater(exponent, -1000 * np.log(2)), graph.Exp(exponent), 0.0)


def _needs_differences(decision: KernelDecision) -> bool:
    vectors = dense(decision.scaling.apply(decision.support.points))
    reach = np.square(vectors - vectors.mean(axis=0)).sum(axis=1).max()
    return decision.kernel.name == "rbf" and decision.kernel.gamma * reach > _SAFE_EXPONENT


def _by_class(graph: Graph, pair_values: Value, count: int) -> Value:
    """(rows, classes, other classes), with signs turned so that positive favours the class."""
    return graph.Mul(graph.Gather(pair_values, OneVsOne(count).own_problems, axis=1), _signs(count))


def _signs(count: int) -> NDArray[np.float64]:
    return np.where(np.tri(count, count - 1, -1), 1.0, -1.0)


def _class_scores(graph: Graph, pair_scores: Value, count: int) -> Value:
    """As `OneVsOne.class_scores`. A class starts with the pairs that it is first in."""
    second_wins = graph.Cast(graph.Greater(pair_scores, 0.0), to=TensorProto.DOUBLE)
    gained = graph.ReduceSum(_by_class(graph, second_wins, count), [2], keepdims=0)
    votes = graph.Add(gained, np.arange(count - 1.0, -1, -1))
    sums = graph.ReduceSum(_by_class(graph, pair_scores, count), [2], keepdims=0)
    return graph.Add(votes, graph.Div(sums, graph.Mul(graph.Add(graph.Abs(sums), 1.0), 3.0)))


def _shares(graph: Graph, calibration: Calibration, standings: Value, codes: Value) -> Value:
    """As `Calibration.probabilities`, before they are made to add up to 1."""
    differences = graph.Sub(standings, graph.GatherElements(standings, codes, axis=1))
    leads = graph.Min(graph.Abs(differences), LARGEST_LEAD)
    climbed = graph.Div(leads, graph.Add(leads, calibration.knee))
    straight = graph.Add(
        graph.Mul(leads, calibration.slopes), graph.Mul(climbed, calibration.rises)
    )
    beyond = graph.Max(graph.Sub(straight, STRAIGHT_LOG_ODDS - 1), 1.0)
    is_other = graph.Not(graph.Equal(codes, np.arange(len(calibration.slopes))))
    least = graph.Mul(graph.Cast(is_other, to=TensorProto.DOUBLE), LEAST_LOG_ODDS)
    odds = graph.Mul(graph.Exp(graph.Add(graph.Min(straight, STRAIGHT_LOG_ODDS), least)), beyond)
    return graph.Reciprocal(graph.Mul(odds, calibration.class_weights))


def _couple(graph: Graph, sigmoids: PairSigmoids, pair_scores: Value, count: int) -> Value:
    """As `PairSigmoids.probabilities`, before they are made to add up to 1."""
    log_odds = graph.Add(graph.Mul(pair_scores, sigmoids.slopes), sigmoids.intercepts)
    bounded = graph.Clip(log_odds, -MOST_PAIR_LOG_ODDS, MOST_PAIR_LOG_ODDS)
    against = graph.Exp(graph.Neg(_by_class(graph, bounded, count)))
    return graph.Reciprocal(graph.Add(graph.ReduceSum(against, [2], keepdims=0), 1.0))
