import json
import struct
from dataclasses import is_dataclass, replace

import numpy as np
import pytest

from separatrix.documents.document import from_document, to_document
from separatrix.documents.packed import pack, unpack
from separatrix.errors import InvalidDocument, LimitExceeded
from separatrix.limits import DEFAULT_LIMITS, Limits
from separatrix.training.fit import fit
from tests.samples import SPEC, clouds, fitted

SETTINGS = {
    "linear": {"name": "<b>naïve</b>", "class_weight": "balanced"},
    "hard": {"kernel": "rbf", "hard_margin": True, "gamma": 2},
    "rbf": {"kernel": "rbf", "probability": True, "search": {"C": [1, 2], "gamma": ["scale"]}},
    "poly": {"kernel": "poly", "coef0": 1, "scaling": "range"},
    "perceptron": {
        "algorithm": "perceptron",
        "history": True,
        "max_epochs": 3,
        "probability": True,
    },
}


def load(document, limits=DEFAULT_LIMITS):
    return from_document(json.dumps(document).encode(), limits)


def exported(kind):
    dataset = replace(clouds(24, "abc", 2), feature_names=("x", "y"))
    return json.loads(to_document(fitted(dataset, **SETTINGS[kind])))


def assert_identical(found, expected):
    assert type(found) is type(expected)
    if is_dataclass(expected):
        for name in expected.__dataclass_fields__:
            assert_identical(getattr(found, name), getattr(expected, name))
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(found, expected, strict=True)
    else:
        assert repr(found) == repr(expected)


@pytest.mark.parametrize("classes", [(False, True), (-1.5, 2.0), (1, 2**63 + 1), ("a", "ü", "😀")])
@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
def test_round_trips_keep_everything(classes, settings):
    model = fitted(clouds(40, classes), **settings)
    queries = clouds(seed=1).points
    for copy in (unpack(pack(model)), from_document(to_document(model), DEFAULT_LIMITS)):
        assert_identical(copy, model)
        assert_identical(copy.predict(queries), model.predict(queries))


@pytest.mark.parametrize(
    ("last", "bytes_each"),
    [(255, 1), (256, 4), (-1, 4), (0.5, 4), (-0.0, 4), (2**24 + 1, 4), (0.1, 8), (1e100, 8)],
)
def test_packing_narrows_an_array_only_where_every_value_stays_exact(last, bytes_each):
    weights = np.append(np.arange(50_000) % 2, float(last))
    model = load({"weights": weights.tolist(), "bias": 0}, Limits(max_features=len(weights)))
    packed = pack(model)
    assert unpack(packed).decision.weights.tobytes() == weights.tobytes()
    assert len(packed) // len(weights) == bytes_each + 1  # the origin's zeros take one


def test_a_history_that_the_limit_left_empty():
    spec = SPEC.validate_python(SETTINGS["perceptron"])
    model = fit(clouds(), spec, limits=Limits(max_history_values=1))
    assert_identical(from_document(to_document(model), DEFAULT_LIMITS).decision, model.decision)


def test_a_reformatted_and_renamed_document_opens():
    document = exported("poly") | {"name": "renamed"}
    text = json.dumps(document, indent=2, sort_keys=True).replace(".0,", ",").replace("\n", "\r\n")
    assert from_document(text.encode("utf-8-sig"), DEFAULT_LIMITS).name == "renamed"


def test_bare_weights():
    model = load({"weights": [0.2, -0.1], "bias": -0.29})
    assert (model.classes, model.predict(np.array([[5.0, 4.0]])).codes.tolist()) == ((0, 1), [1])
    assert_identical(unpack(pack(model)), model)
    assert_identical(from_document(to_document(model), DEFAULT_LIMITS), model)


def test_bare_weights_with_names():
    given = {"classes": ["spam", "ham"], "name": "filter", "feature_names": ["x"]}
    model = load({"weights": [2], "bias": 0} | given)
    assert (model.classes, model.name, model.feature_names) == (("spam", "ham"), "filter", ("x",))
    assert model.predict(np.array([[1.0]])).codes.tolist() == [1]


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ({"weights": []}, "weights"),
        ({"weights": [[1], [2]]}, "bias"),
        ({"weights": [1, "2"]}, "weights[1]"),
        ({"weights": [True, 2]}, "weights[0]"),
        ({"weights": [1e200, 2]}, "linear.weights[0]"),
        ({"bias": None}, "bias"),
        ({"classes": [1, 1.0]}, "classes"),
        ({"classes": [0, True]}, "classes"),
        ({"classes": [0, None]}, "classes[1]"),
        ({"classes": [0, 1, 2]}, "classes"),
        ({"feature_names": ["x"]}, "feature_names"),
        ({"intercept": 1}, "intercept"),
    ],
)
def test_bad_weights_are_refused_by_place(change, place):
    with pytest.raises(InvalidDocument) as refusal:
        load({"weights": [1, 2], "bias": 0} | change)
    assert refusal.value.facts["field"] == place


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"[]",
        b"{}",
        b"\x80\x04K\x01.",
        b'{"weights": [NaN], "bias": 0}',
        b'{"weights": [1e999], "bias": 0}',
        b'{"weights": [1], "bias": 0, "name": "\\ud800"}',
        b"[" * 100_000,
    ],
)
def test_what_is_no_document_is_refused(content):
    with pytest.raises(InvalidDocument):
        from_document(content, DEFAULT_LIMITS)


def test_a_document_that_was_cut_short_says_where():
    with pytest.raises(InvalidDocument, match="line 1 column"):
        from_document(json.dumps(exported("rbf")).encode()[:-50], DEFAULT_LIMITS)


def holder(document, path):
    for step in path[:-1]:
        document = document[step]
    return document


@pytest.mark.parametrize(
    ("kind", "path", "value", "text"),
    [
        ("rbf", ["version"], 3, "newer release"),
        ("rbf", ["version"], True, "`version`"),
        ("rbf", ["format"], "other", "`format`"),
        ("rbf", ["classes"], ["a", "b"], "`pairs`"),
        ("rbf", ["classes"], ["b", "a", "c"], "sorted"),
        ("rbf", ["support"], None, "`support`"),
        ("rbf", ["odds"], None, "`odds`"),
        ("rbf", ["support", "codes", 2], 3, "`support.codes[2]`: there are only 3 classes"),
        ("rbf", ["support", "codes", 2], -1, "`support.codes[2]`: it is negative"),
        ("rbf", ["support", "codes", 2], 0.5, "`support.codes`: it must be a list of whole"),
        ("rbf", ["support", "rows", 2], 0, "`support.rows[2]`"),
        ("rbf", ["support", "points", 1], [1], "`support.points`: it must be a list of equally"),
        ("rbf", ["support", "points", 1, 0], 1e300, "`support.points[1]`: it is too large"),
        ("rbf", ["support", "alphas", 1, 0], -1, "`support.alphas[1][0]`"),
        ("rbf", ["support", "alphas", 1, 0], 0.123, "`support.alphas`: its values have changed"),
        ("rbf", ["kernel", "scale", 1], 0, "`kernel.scale[1]`"),
        ("rbf", ["kernel", "offset"], [0], "by `kernel.offset` there are 1"),
        ("rbf", ["kernel", "gamma"], 9, "`kernel.gamma`: it differs"),
        ("rbf", ["odds", "slopes"], [1], "`odds.slopes`: it has 1 classes"),
        ("rbf", ["odds", "class_weights"], [1, 0, 1], "`odds.class_weights[1]`"),
        ("rbf", ["odds", "threshold"], 0.5, "`odds.threshold`"),
        ("poly", ["kernel", "degree"], 10**9, "`kernel.degree`"),
        ("linear", ["settings", "C"], -1, "`settings.C`"),
        ("linear", ["sketch", "lowest", 0], 1e9, "`sketch.lowest[0]`"),
        ("perceptron", ["history", "pairs", 0], 3, "`history.pairs[0]`"),
    ],
)
def test_damage_is_refused_by_place(kind, path, value, text):
    document = exported(kind)
    holder(document, path)[path[-1]] = value
    with pytest.raises(InvalidDocument) as refusal:
        load(document)
    assert text in refusal.value.detail


def paths(node, path=()):
    """Every member of an object, and the first item of every list."""
    if path:
        yield path
    if isinstance(node, dict | list):
        for step in node if isinstance(node, dict) else range(min(len(node), 1)):
            yield from paths(node[step], (*path, step))


@pytest.mark.parametrize("kind", ["linear", "rbf", "poly", "perceptron"])
def test_no_one_change_alters_the_scores_unnoticed(kind):
    document, queries = exported(kind), clouds(20, features=2).points
    text, expected = json.dumps(document), load(document).predict(queries).scores
    for path in paths(document):
        for value in ("remove", None, True, -1, 0, 7, 2**63, 1e308, "x", [], [[]], {}):
            changed = json.loads(text)
            holder(changed, path)[path[-1]] = value
            if value == "remove":
                del holder(changed, path)[path[-1]]
            try:
                model = load(changed)
            except InvalidDocument:
                continue
            assert (unpack(pack(model)).predict(queries).scores == expected).all(), (path, value)


@pytest.mark.parametrize("limit", ["max_classes", "max_features", "max_rows", "max_cells"])
def test_limits_hold(limit):
    with pytest.raises(LimitExceeded, match=limit.upper()):
        load(exported("rbf"), Limits(**{limit: 1}))


def test_a_damaged_or_newer_packed_model_is_refused():
    packed = bytes(pack(fitted(clouds())))
    for content in (b"", packed[:100], packed[:-1], b"x" + packed[1:]):
        with pytest.raises(InvalidDocument, match="damaged"):
            unpack(content)
    with pytest.raises(InvalidDocument, match="newer release"):
        unpack(packed[:8] + struct.pack("<Q", 3) + packed[16:])
