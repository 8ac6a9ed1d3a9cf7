import json
import math
import random
from fractions import Fraction

import numpy as np
import pytest

from separatrix.limits import DEFAULT_LIMITS, Limits
from separatrix.readers.json_scanning import parse_numbers
from separatrix.readers.reading import Body, read_training
from tests.readers.bodies import JSON, ask, body, labelled, labels_of, read, refusal, trained

GOOD = {"points": [[1, 2], [3, 4]], "labels": [0, 1]}

BAD_POINTS = [
    ("[[1, 2], [3, NaN]]", "points[1][1] is NaN"),
    ("[[1, -Infinity], [3, 4]]", "points[0][1] is infinity"),
    ("[[1, 2], [1e999, 4]]", "points[1][0] is infinity"),
    ("[[1, 2], [-2e150, 4]]", "points[1][0] is -2e+150"),
    ("[[1, 2], [3]]", "points[1] has 1 number, but points[0] has 2"),
    ("[[1, 2], [3], [4, 5, 6]]", "points[1] has 1 number"),
    ("[[1, 2], [3, [4]]]", "points[1][1] is a nested list"),
    ("[[1, 2], [[], [3, 4]]]", "points[1][0] is a nested list"),
    ("[[[1, 2]], [[3, 4]]]", "points[0][0] is a nested list"),
    ("[[1, true], [3, 4]]", "points[0][1] is a boolean"),
    ('[[1, "2"], [3, 4]]', "points[0][1] is a string"),
    ('[[1, 2], "[3"]', "points[1] is a string"),
    ("[[1, null], [3, 4]]", "points[0][1] is null"),
    ("[1, 2]", "points[0] is a number"),
    ('[{"a": 1}]', "points[0] is an object"),
    ("[[], []]", "points[0] is empty"),
    ("[]", "points is empty"),
    ('"[["', "points is a string"),
    ('{"a": [[1]]}', "points is an object"),
    ("[[1, 2], [3, 4],]", "line 1, column 28"),
    ('[[1, 2]], "points": [[3, 4]]', "duplicate key, 'points'"),
    ("[" * 5000 + "]" * 5000, "nested too deeply"),
]


@pytest.mark.parametrize(("points", "words"), BAD_POINTS, ids=range(len(BAD_POINTS)))
def test_bad_points_are_refused_by_place(points, words):
    assert words in refusal(read, f'{{"points": {points}, "labels": [0, 1]}}', JSON)
    assert words in refusal(ask, trained(GOOD), f'{{"points": {points}}}', JSON)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"labels": [0]}, "2 rows in points and 1 label"),
        ({"labels": None}, "labels is missing"),
        ({"labels": [1, "1"]}, "labels[1] is a string, but labels[0] is a number"),
        ({"labels": [1, True]}, "labels[1] is a boolean"),
        ({"labels": [0, None]}, "labels[1] is null"),
        ({"labels": [[0], [1]]}, "labels[0] is a list"),
        ({"labels": [0, float("nan")]}, "labels[1] is NaN"),
        ({"labels": [0, 2**64]}, "labels[1] doesn't fit in 64 bits"),
        ({"labels": ["a", "\ud800"]}, "labels[1] holds broken Unicode"),
        ({"name": "\udfff"}, "broken Unicode"),
        ({"kernal": "rbf"}, "Did you mean 'kernel'?"),
        ({"c": 2}, "Did you mean 'C'?"),
        ({"search": {"fold": 2}}, "Did you mean 'folds'?"),
        ({"gamma": 1}, "gamma does not apply to the linear kernel"),
        ({"max_epochs": 5}, "max_epochs does not apply to the svm"),
        ({"algorithm": "perceptron", "C": 1}, "C does not apply to the perceptron"),
        ({"algorithm": "perceptron", "max_epochs": 10**7}, "limit_exceeded"),
        ({"missing": "drop"}, "missing does not apply"),
        ({"records": [{"a": 1}]}, "do not apply with records"),
        ({"C": "1"}, "C can't take the string '1'"),
        ({"C": True}, "C can't take true"),
        ({"kernel": "sigmoid"}, "'linear', 'rbf', 'poly' or 'auto'"),
        ({"sample_weights": [1]}, "for 2 rows"),
        ({"sample_weights": [1, -1]}, "sample_weights[1] is negative"),
        ({"sample_weights": [1, float("nan")]}, "sample_weights[1] is NaN"),
        ({"sample_weights": [1, True]}, "sample_weights[1] is a boolean"),
        ({"sample_weights": [0, 0]}, "all zero"),
        ({"sample_weights": 2}, "sample_weights is a number"),
        ({"feature_names": ["a"]}, "1 name for 2 features"),
        ({"feature_names": ["a", "a"]}, "'a' more than once"),
        ({"feature_names": ["a", 2]}, "feature_names can't take 2"),
    ],
)
def test_bad_fields_are_refused_by_name(change, words):
    assert words in refusal(read, GOOD | change)


@pytest.mark.parametrize(
    "labels",
    [[2**63 + 1, 2**63], [2**53 + 1, 2**53], [1.0, 0.0], [2, 0.5], [True, False], ["[1]", '"\\']],
)
def test_labels_come_back_as_sent(labels):
    dataset = read(GOOD | {"labels": labels})
    assert json.dumps(labels_of(dataset)) == json.dumps(labels)
    assert list(dataset.classes) == sorted(labels)


def test_a_large_body_is_read_exactly_and_its_faults_are_placed():
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(30_000, 3)) * 10.0 ** rng.integers(-30, 30, (30_000, 3))).tolist()
    points[20_000][1] = 10**30  # an integer past 64 bits
    fields = {
        "labels": rng.choice(["a, much longer label", 'b"]'], 30_000).tolist(),
        "sample_weights": rng.random(30_000).tolist(),
        "points": points,
    }
    dataset = read(fields)
    assert np.array_equal(dataset.points, np.array(points, float))
    assert labels_of(dataset) == fields["labels"]
    assert dataset.weights.tolist() == fields["sample_weights"]
    points[29_000].pop()
    assert "points[29000] has 2 numbers" in refusal(read, fields)


def test_every_truncation_is_refused():
    text = json.dumps(GOOD | {"name": "a[b"})
    for end in range(len(text)):
        assert refusal(read, text[:end], JSON).startswith("malformed_body")


@pytest.mark.parametrize("limit", ["max_rows", "max_features", "max_cells", "max_classes"])
def test_limits_hold(limit):
    assert limit.upper() in refusal(read, GOOD, limits=Limits(**{limit: 1}))


@pytest.mark.parametrize("content_type", [None, "text/plain", "application/x-www-form-urlencoded"])
def test_the_content_type_must_be_known(content_type):
    words = refusal(read, json.dumps(GOOD), content_type)
    assert words.startswith("unsupported_media_type")
    assert "application/json" in words


def test_text_must_decode():
    text = '{"points": [[1], [2]], "labels": ["é", "a"]}'
    assert "charset" in refusal(read, text.encode("latin-1"), JSON)
    assert read(text.encode("latin-1"), JSON + "; charset=latin-1").classes == ("a", "é")
    assert read(bytearray(text.encode("utf-8-sig")), JSON).classes == ("a", "é")
    assert "is unknown" in refusal(read, text, JSON, charset="zlib")


def test_settings_come_from_the_query_too():
    query = {"kernel": "poly", "degree": "2", "gamma": ".5", "name": "7", "probability": "True"}
    query["search"] = '{"C": [1, 10]}'
    _, spec = read_training(body(GOOD), query, DEFAULT_LIMITS)
    assert (spec.degree, spec.gamma, spec.name, spec.probability) == (2, 0.5, "7", True)
    assert spec.search.C == [1, 10]
    assert "both the query and the body" in refusal(read, GOOD | {"C": 1}, C="2")
    assert "must be JSON text" in refusal(read, GOOD, search="{C: 1}")


def test_queries_are_checked_against_the_model():
    model = trained(GOOD)
    assert ask(model, {"points": [[5, 6.5]]}) == [[5, 6.5]]
    assert "the model takes 2" in refusal(ask, model, {"points": [[5]]})
    assert "Did you mean 'points'?" in refusal(ask, model, {"point": [[5, 6]]})
    assert labelled(model, GOOD | {"labels": [7, 7]}).classes == (7,)
    assert "is a boolean" in refusal(labelled, model, GOOD | {"labels": [True, False]})


@pytest.mark.parametrize(
    ("content", "form"),
    [(b"1,2,0\n3,4,1\n", "csv"), (b"# note\n-1\n1 1:2 3:4 \n", "libsvm"), (b"1 2 0\n3 4 1", "csv")],
)
def test_an_upload_of_unknown_type_is_recognised(content, form):
    upload = Body(content, "application/octet-stream", "data")
    assert read_training(upload, {}, DEFAULT_LIMITS)[0].encoding.format == form


def compiled_number(text):
    """None where the compiled parser leaves a text to the json module."""
    out = np.empty(1)
    end, count, _ = parse_numbers(np.frombuffer(text.encode(), np.uint8), 0, False, out)
    return out[0] if count and end == len(text) else None


@pytest.mark.parametrize("form", ["{!r}", "{:.3f}", "{:.18e}", "{:.25E}", "{:.30f}", "{:.0f}"])
def test_compiled_code_reads_usual_numbers_as_python_does(form):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=30_000) * 10.0 ** rng.integers(
        -200 if "f" not in form else -5, 9, 30_000
    )
    texts = [form.format(number) for number in numbers.tolist()]
    assert [compiled_number(f"[{text}]") for text in texts] == list(map(float, texts))


def test_a_number_near_a_tie_is_read_exactly_or_left_to_python():
    rng, left = random.Random(0), 0
    for _ in range(10_000):
        tie = (2**53 + 2 * rng.getrandbits(52) + 1) * Fraction(2) ** rng.randint(-90, 40)
        exponent = math.floor(math.log10(tie)) - rng.randint(15, 24)
        text = f"{int(tie / Fraction(10) ** exponent) + rng.randint(-1, 1)}e{exponent}"
        found = compiled_number(f"[{text}]")
        assert found in (None, float(text))
        left += found is None
    assert 0 < left < 8000
    hard = "[9007199254740993, 9007199254740992.9999999999999, 5e-324, 1e-260]"
    assert read(f'{{"points": [{hard}], "labels": [0]}}', JSON).points.tolist() == [
        list(map(float, json.loads(hard)))
    ]


def test_compiled_code_takes_no_number_that_json_does_not():
    rng = random.Random(0)
    for _ in range(20_000):
        text = "[" + "".join(rng.choices("00123456789.-+eE /:", k=rng.randint(0, 12))) + "]"
        if (found := compiled_number(text)) is not None:
            assert [found] == list(map(float, json.loads(text)))
