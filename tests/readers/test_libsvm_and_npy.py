import io
import tracemalloc

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from separatrix.core.points import SparsePoints, dense
from separatrix.limits import DEFAULT_LIMITS, Limits
from separatrix.readers.reading import Body, read_points, read_training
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
    assert np.array_equal(dense(dataset.points), expected.toarray())
    assert labels_of(dataset) == labels.tolist()


def test_a_libsvm_row_without_a_label_is_skipped():
    dataset = read("1:9\n0 1:1\n1 1:2\n", LIBSVM, sample_weights="[5, 6, 7]")
    assert (dataset.sent_rows.tolist(), dataset.weights.tolist()) == ([1, 2], [6, 7])
    assert dataset.warnings == ("Skipped 1 row without a label.",)


def test_wide_libsvm_takes_memory_for_its_entries_alone():
    text = "a 10000000:2 7:0 3:1.5\nb\nb 1:4\n" * 1000
    read(text, LIBSVM)  # loads the reader
    tracemalloc.start()
    points = read(text, LIBSVM).points
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert points.shape == (3000, 10_000_000)
    first = [array.tolist() for array in points[:3].arrays]
    assert first == [[1.5, 2, 4], [2, 9_999_999, 0], [0, 2, 2, 3]]
    assert peak < 20 * len(text)


@pytest.mark.parametrize(
    ("line", "rows", "is_sparse"),
    [
        ("1 900:1", 10, False),
        ("1 900:1", 1000, True),
        ("1 5000:1", 1, True),
        ("1 1:1 3:1", 10**5, False),
    ],
)
def test_libsvm_is_sparse_unless_it_is_small_or_mostly_filled(line, rows, is_sparse):
    assert isinstance(read(f"{line}\n" * rows, LIBSVM).points, SparsePoints) == is_sparse


def test_the_limits_count_entries_and_sparse_features():
    text = "0 1:1 50000:1\n1 2:1\n"
    assert len(read(text, LIBSVM, Limits(max_cells=3)).points) == 2
    assert "3 entries" in refusal(read, text, LIBSVM, Limits(max_cells=2))
    assert "MAX_SPARSE_FEATURES" in refusal(read, "0 1:1\n1 10000001:1\n", LIBSVM)
    long_row, limits = "0 1:1\n1" + " 1:1" * 10**6, Limits(max_sparse_features=1000)
    assert "in one row" in refusal(read, long_row, LIBSVM, limits)


def test_a_wide_query_stays_sparse():
    model = trained("0 1:1 50000:1\n1 2:1\n", LIBSVM)
    points = read_points(Body(b"60000:1 2:3\n50000:4", LIBSVM), {}, model, DEFAULT_LIMITS)
    assert [array.tolist() for array in points.arrays] == [[3, 4], [1, 49_999], [0, 1, 2]]
    assert model.predict(points).codes.tolist() == [1, 0]
    rows = dense(points)
    assert ask(model, rows) == ask(model, {"points": rows.tolist()}) == rows.tolist()
    assert "Send LIBSVM" in refusal(ask, trained("0 1:1\n1 9000000:1\n", LIBSVM), "1,2\n")


@pytest.mark.parametrize("content_type", ["application/octet-stream", "text/csv"])
@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("-1 qid:0 1:0.13 2:-0.13\n1 qid:0 1:3.14 2:2.6\n", (-1, 1)),
        ("spam 1:0.13 2:-0.13\nham 2:2.6 # a note, with a comma\nham\n", ("ham", "spam")),
        ("# one: two\r\n<=50K\t1:1\r\n>50K\t2:1e-3\r\n", ("<=50K", ">50K")),
    ],
)
def test_uploaded_libsvm_is_recognised(content_type, text, classes):
    dataset, _ = read_training(Body(text.encode(), content_type, "data"), {}, DEFAULT_LIMITS)
    assert (dataset.encoding.format, dataset.classes, dataset.n_features) == ("libsvm", classes, 2)


@pytest.mark.parametrize(
    "text",
    [
        "label,at\n" + "a,2024-01-02 12:30\nb,2024-01-03 13:30\n" * 3,
        "label u at\n" + "a 1 12:30\nb 2 13:30\n" * 3,
    ],
)
def test_an_uploaded_table_of_times_is_no_libsvm(text):
    assert (
        read_training(Body(text.encode(), None, ""), {}, DEFAULT_LIMITS)[0].encoding.format == "csv"
    )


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


def test_an_npy_query_may_still_have_its_labels():
    assert ask(trained(TABLE), TABLE) == [[1.5, 2], [3, 4]]
    assert "the model takes 2" in refusal(ask, trained(TABLE), TABLE[:, ::-1])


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
