import io
import tracemalloc

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from tests.readers.bodies import LIBSVM, NPY, ask, labels_of, npy_bytes, read, refusal, trained

TABLE = np.array([[1.5, 2, 0], [3, 4, 1]])


@pytest.mark.parametrize(
    "text",
    [
        "-1\n1 1:2 3:0.5\n",
        "# made by hand\r\n-1 # nothing\r\n\r\n+1\t3:.5  1:+2e0#done",
        "\ufeff-1 qid:1\r1 qid:1 1:2 3:0.5\r",
        "-1\n1 0:2 2:0.5\n",
    ],
)
def test_libsvm_forms(text):
    dataset = read(text, LIBSVM)
    assert dataset.points.tolist() == [[0, 0, 0], [2, 0, 0.5]]
    assert labels_of(dataset) == [-1, 1]


def test_libsvm_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    file = io.BytesIO()
    points = rng.normal(size=(20_000, 20)) * (rng.random((20_000, 20)) < 0.2)
    dump_svmlight_file(points, rng.integers(0, 3, 20_000), file)
    expected, labels = load_svmlight_file(io.BytesIO(file.getvalue()))
    dataset = read(file.getvalue(), LIBSVM)
    assert np.array_equal(dataset.points, expected.toarray())
    assert labels_of(dataset) == labels.tolist()


def test_a_libsvm_row_without_a_label_is_skipped():
    assert read("1:9\n0 1:1\n1 1:2\n", LIBSVM).sent_rows.tolist() == [1, 2]


def test_the_index_base_is_kept():
    from_zero, from_one = (trained(f"0 {at}:1\n1 {at + 2}:1\n", LIBSVM) for at in (0, 1))
    warnings = []
    assert ask(from_zero, "1 1:5\n", LIBSVM) == [[0, 5, 0]]
    assert ask(from_one, "1:5 9:1\n2:1", LIBSVM, warnings.append) == [[5, 0, 0], [0, 1, 0]]
    assert warnings == ["Ignored 1 value at indices past the model's last, 3."]
    assert ask(from_one, "1\n", LIBSVM) == [[0, 0, 0]]
    assert "row 0, index 0" in refusal(ask, from_one, "1 0:5\n", LIBSVM)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("1 2000000000:1", "limit_exceeded"),
        ("1 " + "9" * 40 + ":1", "limit_exceeded"),
        ("1 1:2 1:3", "two values at row 1, index 1"),
        ("1 1:abc", "'1:abc' on line 2"),
        ("1 1:2:3", "'1:2:3' on line 2"),
        ("1 1:1,5", "'1:1,5' on line 2"),
        ("1 1:", "'1:' on line 2"),
        ("1 -1:2", "'-1:2' on line 2"),
        ("1 2 3", "text/csv"),
        ("1 2:nan", "row 1, index 2 is NaN"),
    ],
)
def test_bad_libsvm_is_refused_by_place(line, words):
    assert words in refusal(read, f"0 1:1\n{line}\n", LIBSVM)


@pytest.mark.parametrize(
    "array", [TABLE, np.asfortranarray(TABLE), TABLE.astype(">f4"), TABLE.astype("f2")]
)
def test_npy_layouts(array):
    dataset = read(array)
    assert dataset.points.tolist() == ask(trained(TABLE), array[:, :2]) == [[1.5, 2], [3, 4]]
    assert dataset.points.flags.c_contiguous
    assert repr(dataset.classes) == "(0, 1)"


def test_npy_keeps_large_integer_labels():
    assert read(np.array([[1, 2**62], [2, 2**62 + 1]])).classes == (2**62, 2**62 + 1)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (npy_bytes(TABLE.astype(object)), "pickled"),
        (npy_bytes(TABLE.astype(complex)), "Send numbers"),
        (npy_bytes(TABLE[0]), "2-D"),
        (npy_bytes(TABLE[:0]), "2-D"),
        (npy_bytes(TABLE)[:-1], "promises 48 bytes"),
        (npy_bytes(TABLE).replace(b"(2, 3), }      ", b"(2000000, 3), }"), "promises 48,000,000"),
        (npy_bytes(TABLE)[:20], "valid npy header"),
        (npy_bytes(TABLE * [1, np.nan, 1]), "row 0, column 1 is NaN"),
        (npy_bytes(TABLE * [1, 1, np.nan]), "row 0, last column, is NaN"),
    ],
    ids=range(9),
)
def test_bad_npy_is_refused(content, words):
    assert words in refusal(read, content, NPY)


def test_npy_is_copied_once():
    content = npy_bytes(np.ones((20_000, 21)))
    tracemalloc.start()
    read(content, NPY)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.25 * len(content)


def test_several_labels_in_a_row_are_not_a_decimal_comma():
    assert "'1,2' at row 1" in refusal(read, "3 1:1\n1,2 1:0.5\n", LIBSVM)
