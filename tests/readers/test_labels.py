"""The rules on labels that hold in every format."""

import numpy as np
import pytest

from separatrix.limits import DEFAULT_LIMITS
from separatrix.readers.reading import read_labelled
from tests.readers.bodies import CSV, LIBSVM, body, labelled, labels_of, read, refusal, trained

COMPOSED, DECOMPOSED = "caf\u00e9", "cafe\u0301"
RANDOM = np.random.default_rng(0)

TEXT_FORMS = {
    "points": lambda ys: ({"points": [[at % 7] for at in range(len(ys))], "labels": ys},),
    "records": lambda ys: ({"records": [{"u": at % 7, "label": y} for at, y in enumerate(ys)]},),
    "csv": lambda ys: ("u,label\n" + "".join(f"{at % 7},{y}\n" for at, y in enumerate(ys)), CSV),
    "libsvm": lambda ys: ("".join(f"{y} 1:{at % 7}\n" for at, y in enumerate(ys)), LIBSVM),
}
FORMS = TEXT_FORMS | {"npy": lambda ys: (np.column_stack([np.arange(len(ys)) % 7, ys]),)}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "labels",
    [
        RANDOM.normal(size=8),
        RANDOM.normal(size=3000),
        RANDOM.normal(5, 1, 500).round(1),
        RANDOM.integers(50, 900, 100) * 1000,
    ],
    ids=["few", "past the limit", "rounded", "prices"],
)
def test_measurements_are_never_classes(form, labels):
    assert "measurements" in refusal(read, *FORMS[form](labels.tolist()))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "labels",
    [[0.5, 1.0, 1.5, 2.0, 2.5] * 4, list(range(300)), list(range(1000, 4000, 100)) * 2],
    ids=["ratings", "one row a class", "codes"],
)
def test_numbered_classes_are_no_measurements(form, labels):
    assert labels_of(read(*FORMS[form](labels))) == labels


def test_very_many_measurements_in_npy_are_named_as_such():
    assert "measurements" in refusal(read, RANDOM.normal(size=(20_000, 2)))


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_unicode_forms_are_one_label(form):
    labels = [COMPOSED, DECOMPOSED, COMPOSED, "tea", "tea"]
    assert labels_of(read(*FORMS[form](labels))) == [COMPOSED] * 3 + ["tea"] * 2
    model = trained(*FORMS["points"]([DECOMPOSED, "tea"]))
    assert model.classes == (DECOMPOSED, "tea")
    assert labels_of(labelled(model, *FORMS[form](labels))) == [DECOMPOSED] * 3 + ["tea"] * 2


@pytest.mark.parametrize("form", TEXT_FORMS)
@pytest.mark.parametrize(
    ("classes", "sent", "words"),
    [
        (["high", "low"], ["low.", "high.", "low."], "'high.', 'low.', where the model has 'high'"),
        (["a_b", "cc", "dd"], ["A-B", "A-B", "cc"], "'A-B', where the model has 'a_b'"),
        (["no", "yes"], ["N", "Y"], "'N', 'Y', where the model has 'no', 'yes'"),
        ([-1, 1], [0, 0, 1], "labelled 0, where the model has -1"),
    ],
)
def test_evaluating_on_another_spelling_is_refused(form, classes, sent, words):
    model = trained(*FORMS["points"](classes), feature_names="u")
    assert words in refusal(labelled, model, *FORMS[form](sent))


@pytest.mark.parametrize("prefixes", [("", "Iris-"), ("__label__", "")])
def test_evaluating_on_labels_with_or_without_a_prefix_is_refused(prefixes):
    names = ["setosa", "versicolor", "virginica"]
    known, sent = ([prefix + name for name in names] for prefix in prefixes)
    model = trained(*FORMS["points"](known))
    detail = refusal(labelled, model, *FORMS["points"](sent[:2]))
    assert f"'{sent[1]}', where the model has '{known[0]}'" in detail


def test_evaluating_on_no_known_label_is_told_of():
    model, warnings = trained(*FORMS["points"](["no", "yes"])), []
    read_labelled(body(*FORMS["points"](["maybe"])), {}, model, DEFAULT_LIMITS, warnings.append)
    assert warnings == ["No row has any of the model's classes, which are 'no', 'yes'."]


def test_a_few_rows_in_another_spelling_are_told_of():
    model, warnings = trained(*FORMS["points"](["no", "yes"])), []
    sent = body(*FORMS["points"](["no", "yes", "Yes", "maybe"]))
    read_labelled(sent, {}, model, DEFAULT_LIMITS, warnings.append)
    assert warnings == [
        "1 of the 4 rows are labelled 'Yes', where the model has 'yes'. They count as wrong."
    ]
