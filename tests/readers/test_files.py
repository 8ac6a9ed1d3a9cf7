"""Parquet, workbooks, ARFF and packed files give what the same table gives as CSV."""

import bz2
import gzip
import lzma
import random
import tracemalloc
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from separatrix.errors import SeparatrixError
from separatrix.limits import DEFAULT_LIMITS, Limits
from separatrix.readers.reading import describe_columns
from tests.readers.bodies import ask, body, labelled, labels_of, npy_bytes, read, refusal, trained
from tests.readers.files import parquet, workbook, zipped

ANY = "application/gzip"  # as for an upload, the content decides
COLUMNS = {
    "mass": [1.5, None, 1250.25, 7.0],
    "côté": ["left, up", "it's", "it's", None],
    "seen": [date(1970, 1, day) for day in (2, 3, 5, 9)],
    "label": [0, 0, 1, 1],
}
ROWS = [list(COLUMNS), *map(list, zip(*COLUMNS.values(), strict=True))]
TEXT = pl.DataFrame(COLUMNS).write_csv().encode()
ARFF = """\
% Birds
@RELATION my birds

@attribute\tmass\tinteger
@attribute 'côté' { 'left, up' , "it's"} % the side
  @attribute seen date "yyyy-MM-dd"
@attribute label{0, 1}
@data
1.5,'left, up',1970-01-02,0
% a remark
?, 'it\\'s', "1970-01-03", 0
{0 1250.25, 1 "it's", 2 1970-01-05, 3 1}
7,?,1970-01-09,1
""".encode()
FILES = {
    "parquet": parquet(COLUMNS),
    "xlsx": workbook(Birds=ROWS),
    "xlsx with a title": workbook(2, Birds=[["Birds"], [], *ROWS], Empty=[]),
    "xlsx after a note": workbook(
        Note=[["See the next"]], Old=ROWS * 2, Birds=ROWS, hidden=["Old"]
    ),
    "arff": ARFF,
    "arff with CR LF": ARFF.replace(b"\n", b"\r\n"),
    "gzip": gzip.compress(TEXT),
    "gzip in two members": gzip.compress(TEXT[:30]) + gzip.compress(TEXT[30:]),
    "bzip2": bz2.compress(TEXT),
    "zip": zipped({"birds/": "", "birds/a.csv": TEXT, "__MACOSX/birds/._a.csv": "\0"}),
    "zipped workbook": zipped({"a.xlsx": workbook(Birds=ROWS)}),
    "gzipped parquet": gzip.compress(parquet(COLUMNS)),
    "gzipped arff": gzip.compress(ARFF),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_what_the_csv_gives(name):
    file, expected = FILES[name], read(TEXT)
    dataset = read(file, ANY)
    assert dataset.points.tolist() == expected.points.tolist()
    assert (dataset.feature_names, repr(dataset.classes)) == (expected.feature_names, "(0, 1)")
    assert ask(trained(TEXT), file, ANY) == ask(trained(file, ANY), TEXT) == dataset.points.tolist()
    assert labels_of(labelled(trained(TEXT), file, ANY)) == COLUMNS["label"]
    described = describe_columns(body(file, ANY), {}, DEFAULT_LIMITS)
    assert described.columns[:3] == describe_columns(body(TEXT), {}, DEFAULT_LIMITS).columns[:3]
    assert (described.rows, described.label_column) == (4, "label")


@pytest.mark.parametrize(
    "content",
    [b"0 1:1\n1 1:2\n", b'{"points": [[1], [2]], "labels": [0, 1]}', npy_bytes([[1, 0], [2, 1]])],
    ids=["libsvm", "json", "npy"],
)
def test_any_format_may_be_packed(content):
    assert read(bz2.compress(content), None).points.tolist() == [[1], [2]]


def test_a_packed_file_keeps_the_charset_that_is_named():
    packed = gzip.compress(TEXT.decode().encode("latin-1"))
    assert read(packed, "text/csv; charset=latin-1").feature_names == read(TEXT).feature_names


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "Save the sheet as CSV"),
        (lzma.compress(TEXT), "Unpack it"),
        (zipped({"train.csv": TEXT, "test.csv": TEXT}), "'train.csv', 'test.csv'"),
        (zipped({}), "no file"),
        (gzip.compress(gzip.compress(gzip.compress(TEXT))), "Pack the file once"),
        (b"PK\x03\x04 and so on", "damaged"),
        (zipped({"xl/workbook.xml": "<"}), "not a whole xlsx"),
        (workbook(Empty=[]), "workbook is empty"),
        (workbook(Birds=[*ROWS, ["oops", "it's", None, 1]], first_row=2), "row 4 (line 8)"),
        (parquet(pl.DataFrame(COLUMNS).clear()), "empty"),
        (parquet(COLUMNS | {"tags": [["a"]] * 4}), "column 'tags' is a list"),
        (parquet(COLUMNS | {"mass": [1.0, 2, np.inf, 3]}, compression="snappy"), "row 2"),
        (parquet(COLUMNS | {"seen": pl.Series([2**63 - 1] * 4, dtype=pl.Datetime)}), "calendar"),
        (ARFF.replace(b"7,?", b"7%,?"), "Line 13, '7%,?,1970-01-09,1', has a word"),
        (ARFF.replace(b"7,?", b"7,down"), "a value that its attribute doesn't list"),
        (ARFF.replace(b"7,?", b"7"), "one value for each attribute"),
        (ARFF.replace(b"integer", b"relational"), "Line 4"),
        (ARFF.partition(b"1.5")[0], "no rows"),
    ],
    ids=range(18),
)
def test_a_file_that_cannot_be_used_is_refused_by_its_cause(content, words):
    assert words in refusal(read, content, ANY)


@pytest.mark.parametrize("name", ["parquet", "arff", "gzip", "bzip2", "zip"])
def test_a_damaged_file_is_read_or_refused_and_never_crashes(name):
    rng, file = random.Random(0), FILES[name]
    if name != "arff":
        assert refusal(read, file[:-5], ANY).startswith("malformed_body")
    for _ in range(60):
        damaged = bytearray(file)
        damaged[rng.randrange(len(file))] = rng.randrange(128)
        with suppress(SeparatrixError):
            assert len(read(bytes(damaged), ANY).points) <= 5


def test_the_types_of_parquet():
    moment = datetime(1970, 1, 2, 14, tzinfo=timezone(timedelta(hours=2))).astimezone(UTC)
    columns = {
        "small": pl.Series([0.5, None], dtype=pl.Float32),
        "price": [Decimal("1.25"), Decimal("2.50")],
        "wait": [timedelta(seconds=1.5), timedelta(minutes=1)],
        "at": pl.Series([moment] * 2).dt.convert_time_zone("Asia/Tokyo"),
        "flag": [True, False],
        "zone": pl.Series(["10", "20"], dtype=pl.Categorical),
        "vector": [[1, 2], [3, 4]],
        "label": ["1", "NA"],
        "__index_level_0__": [5, 3],
    }
    dataset = read(parquet(columns), ANY)
    assert dataset.points.tolist() == [
        [0.5, 1.25, 1.5, 1.5, 0, 1, 1, 0, 1, 2],
        [0.5, 2.5, 60, 1.5, 1, 0, 0, 1, 3, 4],
    ]
    assert dataset.feature_names[-3:] == ("zone=20", "vector[0]", "vector[1]")
    assert dataset.classes == ("1", "NA")
    assert "index that pandas saved" in dataset.warnings[0]


def test_nominal_numbers_in_arff_are_categories_and_a_sparse_row_has_the_first():
    text = "@relation r\n@attribute a {2,0}\n@attribute y {n,p}\n@data\n{}\n{0 0,1 p}\n"
    dataset = read(text, "text/x-arff")
    assert dataset.feature_names == ("a=0", "a=2")
    assert (dataset.points.tolist(), labels_of(dataset)) == ([[0, 1], [1, 0]], ["n", "p"])


def test_the_sheet_is_told_or_asked_for():
    codes = [["code", "meaning"], [0, "finch"]]
    assert "'Birds', and not 'Codes'" in read(workbook(Birds=ROWS, Codes=codes), ANY).warnings[0]
    file = workbook(Codes=codes, Birds=ROWS)
    assert "Set sheet. The sheets with data are 'Codes', 'Birds'" in refusal(read, file, ANY)
    assert read(file, ANY, sheet="Birds").points.tolist() == read(TEXT).points.tolist()
    assert "'Bird', which has no data" in refusal(read, file, ANY, sheet="Bird")


LONG = "x" * 30_000
BOMBS = {
    "gzip": lambda: gzip.compress(b"1,2\n" * 2**18) * 100,
    "bzip2": lambda: bz2.compress(b"1" * 2**20) * 100,
    "zip": lambda: zipped({"a.csv": b"1,2\n" * 2**23}),
    "parquet of one number": lambda: parquet(pl.select(u=pl.repeat(1, 3 * 10**6), y=0)),
    "parquet of one text": lambda: parquet(
        pl.select(u=pl.repeat(LONG, 10**4).cast(pl.Categorical), y=0)
    ),
    "parquet of one long text": lambda: parquet({"u": [LONG * 1000], "y": [0]}),
    "parquet of one long list": lambda: parquet({"u": np.zeros((1, 3 * 10**6), np.int8), "y": [0]}),
    "xlsx of one text": lambda: workbook(Sheet=[[LONG, 0]] * 20_000),
    "xlsx with a far cell": lambda: workbook(Sheet={(0, 0): 1, (1_000_000, 16_000): 1}),
    "sparse arff": lambda: (
        b"@relation r\n%b@data\n%b"
        % (b"".join(b"@attribute a%d real\n" % at for at in range(1000)), b"{}\n" * 10**5)
    ),
}


@pytest.mark.parametrize("name", BOMBS)
def test_what_unpacks_past_the_limits_is_refused_in_little_memory(name):
    content, limits = BOMBS[name](), Limits(max_body_bytes=25_000_000, max_cells=2_000_000)
    assert len(content) < 500_000
    tracemalloc.start()
    words = refusal(read, content, ANY, limits)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert words.startswith(("body_too_large", "limit_exceeded"))
    assert peak < 20_000_000


def test_a_file_that_packs_unusually_well_is_still_read_whole():
    dataset = read(gzip.compress(b"u,label\n" + (b"1,%b\n2,b\n" % (b"a" * 900)) * 12_000), ANY)
    assert dataset.points.ravel().tolist() == [1, 2] * 12_000
