"""TF-IDF features, against scikit-learn's."""

import unicodedata

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from separatrix.core import words
from separatrix.core.points import dense
from separatrix.core.words import learn_vocabulary
from separatrix.errors import LimitExceeded
from separatrix.limits import DEFAULT_LIMITS, Limits


def random_texts(count, seed=0, longest=9):
    random = np.random.default_rng(seed)
    lexicon = ["".join(random.choice([*"abcdeéж"], random.integers(3, 7))) for _ in range(300)]
    shares = 1 / np.arange(1, 301)
    return [
        " ".join(random.choice(lexicon, random.integers(longest), p=shares / shares.sum()))
        for _ in range(count)
    ]


def learn(texts):
    return learn_vocabulary(texts, DEFAULT_LIMITS)


def by_term(vocabulary, points):
    """For each kind of term, its columns in the terms' alphabetical order."""
    terms, ends = np.array(vocabulary.terms.split("\n")[:-1]), np.cumsum(vocabulary.counts)
    kinds = np.split(np.arange(len(vocabulary)), ends[:-1])
    known = [own[vocabulary.idf[own] > 0] for own in kinds]
    return [dense(points)[:, own[terms[own].argsort()]] for own in known]


def scikit_learns(training, testing):
    kinds = [
        {"token_pattern": r"\w+"},
        {"token_pattern": r"\w+", "ngram_range": (2, 2), "min_df": 2},
        {"analyzer": "char_wb", "ngram_range": (3, 4), "min_df": 2},
    ]
    fitted = [TfidfVectorizer(sublinear_tf=True, **kind).fit(training) for kind in kinds]
    for vectoriser in fitted:
        vectoriser.idf_ = np.sqrt(vectoriser.idf_)
    blocks = [vectoriser.transform(testing).toarray() for vectoriser in fitted]
    return [0.7 * blocks[0], 0.7 * blocks[1], 1.2 * blocks[2]]


def assert_same(ours, theirs):
    for own, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(own, expected, atol=1e-6)


@pytest.mark.parametrize("batch", [200, 2**17])
def test_features_are_scikit_learns(batch, monkeypatch):
    monkeypatch.setattr("separatrix.core.terms._BATCH_CHARACTERS", batch)
    texts, others = random_texts(300), random_texts(50, seed=1)
    vocabulary, points = learn(texts)
    assert_same(by_term(vocabulary, points), scikit_learns(texts, texts))
    unseen = vocabulary.features(others, DEFAULT_LIMITS)
    assert_same(by_term(vocabulary, unseen), scikit_learns(texts, others))
    alone = vocabulary.features(texts[7:8], DEFAULT_LIMITS)
    assert np.array_equal(dense(alone), dense(points[7:8]))


def test_a_fold_has_the_features_that_its_own_texts_give():
    texts = random_texts(300)
    vocabulary, points = learn(texts)
    own, kept, held_out = vocabulary.for_fold(points[:200], points[200:])
    assert_same(by_term(own, kept), scikit_learns(texts[:200], texts[:200]))
    assert_same(by_term(own, held_out), scikit_learns(texts[:200], texts[200:]))
    assert not dense(held_out)[:, own.idf == 0].any()


@pytest.mark.parametrize(
    "text",
    ["Größe des Cafés", "ΟΔΌΣ οδός", "İstanbul ırmak", "ﬁne Ｗide", "한국어 문장", "ｶﾞｲﾄﾞ"],  # noqa: RUF001
)
def test_case_and_unicode_form_make_no_difference(text):
    vocabulary, points = learn([text, text, "other"])
    forms = [unicodedata.normalize(form, text) for form in ("NFC", "NFD", "NFKC", "NFKD")]
    spellings = [*forms, text.upper(), text.lower(), text.title(), text.casefold()]
    assert (dense(vocabulary.features(spellings, DEFAULT_LIMITS)) == dense(points)[0]).all()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("我的iPhone坏了", {"我", "iphone", "坏了"}),
        ("मेरा कार्ड कहाँ है", {"कार्ड", "मेरा कार्ड"}),
        ("บัตรของฉัน", {"บั", "บัต"}),
        ("Win £5 🎉\r\nnow\x00", {"£", "🎉", "🎉 now"}),
    ],
)
def test_words_are_found_in_any_script(text, expected):
    vocabulary, _ = learn([text, text])
    assert expected <= set(vocabulary.names(np.arange(len(vocabulary))))


def test_long_texts_have_no_fragments_and_the_vocabulary_is_bounded(monkeypatch):
    texts = [text + " " + "x" * 100 for text in random_texts(40, longest=200)]
    whole, points = learn(texts)
    assert whole.counts[2] == 0
    assert "xxx" not in whole.terms
    monkeypatch.setattr(words, "MOST_TERMS", (10, 5, 5))
    bounded, fewer = learn(texts)
    assert bounded.counts == (10, 5, 0)
    assert (
        sorted(np.bincount(fewer.columns)[:10])
        == sorted(np.bincount(points.columns)[: whole.counts[0]])[-10:]
    )


def test_entries_are_held_to_the_limit_on_cells():
    texts, few = random_texts(100), Limits(max_cells=500)
    with pytest.raises(LimitExceeded):
        learn_vocabulary(texts, few)
    with pytest.raises(LimitExceeded):
        learn(texts)[0].features(texts, few)
