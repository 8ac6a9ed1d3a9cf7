"""A table as people save it gives the same data as the clean one."""

import bz2
import csv
import gzip
import io
import random

import numpy as np
import pytest

from separatrix.limits import Limits
from tests.readers.bodies import CSV, ask, labels_of, read, refusal, trained

POINTS = [[1.5, 2], [-3.25, 4], [1250.5, 6], [7, 0.5]]
ROWS = "1.5,2,0\n-3.25,4,0\n1250.5,6,1\n7,0.5,1\n"
CLEAN = "u,v,label\n" + ROWS


def each_line(text, change):
    return "".join(change(at, line) + "\n" for at, line in enumerate(text.splitlines(), -1))


FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "runs of tabs": CLEAN.replace(",", "\t").replace("\t4", "\t\t4"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": each_line(CLEAN, lambda _, line: "".join(f"{c:>9} " for c in line.split(","))),
    "padding": CLEAN.replace(",", " , "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "decimal commas and no header": ROWS.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'u,v,label\n"1,5",2,0\n"-3,25",4,0\n"1250,5",6,1\n7,"0,5",1\n',
    "thousands": CLEAN.replace("1250.5", '"1,250.5"'),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
    "typographic minus": CLEAN.replace("-", "−"),
    "quotes": each_line(CLEAN, lambda _, line: '"' + line.replace(",", '","') + '"'),
    "padded quotes": each_line(CLEAN, lambda _, line: '"' + line.replace(",", '" , "') + '"'),
    "single quotes": each_line(CLEAN, lambda _, line: "'" + line.replace(",", "','") + "'"),
    "byte order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("0\n", "0\r", 1).replace("1\n", "1\r\n"),
    "no last line end": CLEAN.strip(),
    "blank rows": "\n\n" + CLEAN.replace("0\n", "0\n\n  \n,,\n") + ",,\n\n",
    "title": "Measurements, March 2024\n\n" + CLEAN,
    "padded title": "Measurements,,\n,,\n" + CLEAN,
    "title as wide as the table": "My own data\n" + CLEAN.replace(",", " "),
    "details": "Exported,2024-03-01\nRows,4\nBy,me\n" + CLEAN,
    "title and no header": "Measurements\n" + ROWS,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "no header": ROWS,
    "header case": " U , V ,LABEL\n" + ROWS,
    "savetxt": "# u v label\n" + ROWS.replace(",", " "),
    "pandas index": each_line(CLEAN, lambda at, line: f"{at if at >= 0 else ''},{line}"),
    "index saved twice": each_line(
        CLEAN, lambda a, line: f"{a if a >= 0 else 'Unnamed: 0'},{line}"
    ),
    "write.csv": each_line(CLEAN, lambda at, line: f'"{at + 1 or ""}",{line}'),
    "write.table": '"u" "v" "label"\n'
    + each_line(ROWS, lambda at, line: f'"{at + 2}" {line.replace(",", " ")}'),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter on the rows": "u,v,label\n" + ROWS.replace("\n", ",\n"),
    "trailing delimiter and no header": ROWS.replace("\n", ",\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_trains_and_predicts_like_the_clean_file(form):
    dataset = read(FORMS[form])
    assert dataset.points.tolist() == POINTS
    assert labels_of(dataset) == [0, 0, 1, 1]
    assert dataset.sent_rows is None
    assert ask(trained(CLEAN), FORMS[form]) == POINTS
    assert ask(trained(FORMS[form]), FORMS[form]) == POINTS
    assert ask(trained(FORMS[form]), CLEAN) == POINTS


def test_the_dialect_is_reported():
    found = read("Title\n\n" + FORMS["decimal commas"]).encoding
    assert (found.delimiter, found.decimal, found.header, found.title_lines) == (";", ",", True, 2)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "empty"),
        ("u,v,label\n", "no rows"),
        (CLEAN.replace("4,0", "4"), "Line 3 has 2 cells"),
        (CLEAN.replace("4,0", "4,0,"), "Line 3 has 4 cells"),
        (ROWS.replace("2,0", "2"), "Line 1 has 2 cells"),
        ("u,label\n" + ROWS, "Line 1 has 2 cells"),
        (CLEAN.replace("-3", '"-3'), "quote that opens on line 3"),
        (CLEAN.replace("-3.25", "oops"), "'oops' at row 1 (line 3), column 'u'"),
        (CLEAN.replace("-3.25", "\noops"), "'oops' at row 1 (line 4), column 'u'"),
        (CLEAN.replace("-3.25", "3.2x"), "'3.2x' at row 1"),
        (ROWS.replace("1.5", "oops"), "Line 1 has 'oops'"),
        (CLEAN.replace("-3.25", "inf"), "row 1 (line 3), column 'u' is infinity"),
        (CLEAN.replace("-3.25", "1e151"), "row 1 (line 3), column 'u' is 1e+151"),
        ("u;label\n1,234;0\n2,500;1\n", "Set decimal"),
        ("u;label\n1.5;0\n2,5;1\n3.5;1\n", "'2,5' at row 1"),
        ("u,v,label\n$5,1,0\n$6,2,0\n$7,3,1\n", "no symbol or unit"),
        ("u;label\n1.200;0\n950;1\n", "'1.200' is ambiguous"),
        ("400,410,kind\n" + "0.1,0.2,p\n0.4,0.3,q\n" * 2, "'kind' is in no other row"),
        (CLEAN.replace("\n", ""), "--data-binary"),
        ("1 1:2 2:3\n0 1:4 2:5\n", "looks like text/x-libsvm"),
        ('{"points": [[1], [2]], "labels": [0, 1]}', "looks like application/json"),
        ("u,u,label\n" + ROWS, "both named 'u'"),
        ("0,1,2\n" + "1,1,0\n2,2,1\n" * 3, "header=true"),
    ],
)
def test_a_doubtful_table_is_refused_by_place(text, words):
    assert words in refusal(read, text)


def test_settings_settle_what_is_ambiguous():
    text = "u;label\n1,234;0\n2,500;1\n"
    assert read(text, decimal=",").points.tolist() == [[1.234], [2.5]]
    assert read(text, decimal=".").points.tolist() == [[1234], [2500]]
    assert read("1,2,3\n" + ROWS, header="true", label_column="3").feature_names == ("1", "2")
    assert len(read("u;v;y\n1,5;2;0\n3;4;1\n", delimiter="semicolon").points) == 2


def test_pandas_default_names_are_a_header():
    assert read("0,1,2\n" + ROWS, label_column="2").points.tolist() == POINTS
    assert read("0,1,label\n" + ROWS).points.tolist() == POINTS


def test_one_column_of_decimal_commas_is_one_column():
    assert ask(trained("u;y\n1,5;0\n2,5;1\n"), "1,5\n2,25\n") == [[1.5], [2.25]]
    assert ask(trained("u,y\n1,0\n2,1\n"), "u\n1,5\n2,25\n") == [[1.5], [2.25]]


def test_a_skipped_row_of_one_empty_cell_is_reported():
    warnings = []
    ask(trained("u,y\n1,0\n2,1\n"), 'u\n1\n""\n2\n', warn=warnings.append)
    assert warnings == ["Skipped 1 row of empty cells."]


def test_a_rare_class_in_the_first_row_is_no_header():
    assert len(read("1,2,rare\n" + "3,4,p\n5,6,q\n" * 99 + "1,3,rare\n").points) == 200


@pytest.mark.parametrize("charset", ["windows-1252", "utf-16"])
def test_another_charset_must_be_named(charset):
    content = CLEAN.replace("u,", "größe,").encode(charset)
    assert "charset=" in refusal(read, content)
    assert read(content, f"{CSV}; charset={charset}").feature_names == ("größe", "v")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"PK\x03\x04 and so on", "Save the sheet as CSV"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "Save the sheet as CSV"),
        (gzip.compress(CLEAN.encode(), mtime=0), "Unpack it"),
        (bz2.compress(CLEAN.encode()), "Unpack it"),
    ],
)
def test_workbooks_and_archives_are_refused(content, words):
    assert refusal(read, content).startswith("unsupported_media_type")
    assert words in refusal(read, content)


@pytest.mark.parametrize("limit", ["max_rows", "max_features", "max_cells", "max_classes"])
def test_limits_hold(limit):
    assert limit.upper() in refusal(read, CLEAN, limits=Limits(**{limit: 1}))


@pytest.mark.parametrize("seed", range(30))
def test_whatever_the_csv_module_writes_is_read_back(seed):
    rng = random.Random(seed)
    classes = rng.sample(["x^2", "a,b", 'say "hi"', "two\nlines", "c;d", "é f", '5" nail'], 2)
    rows = [[rng.choice(classes), rng.gauss(0, 1e3), rng.randrange(9)] for _ in range(12)]
    file = io.StringIO(newline="")
    csv.writer(
        file,
        delimiter=rng.choice(",;\t "),
        lineterminator=rng.choice(["\n", "\r\n"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    ).writerows([["class", "first one", "second"], *rows])
    dataset = read(file.getvalue())
    assert dataset.points.tolist() == [row[1:] for row in rows]
    assert labels_of(dataset) == [row[0] for row in rows]


@pytest.mark.parametrize("quote", ["", '"'])
def test_a_large_table_is_read_exactly_and_its_faults_are_placed(quote):
    points = np.random.default_rng(0).normal(size=(110_000, 2))
    lines = [f"{u!r},{v!r},{quote}{at % 2}{quote}" for at, (u, v) in enumerate(points.tolist())]
    assert np.array_equal(read("\n".join(lines)).points, points)
    lines[109_000] = "1,oops,0"
    assert "'oops' at row 109000 (line 109001)" in refusal(read, "\n".join(lines))
    lines[109_000] = "1,0"
    assert "Line 109,001 has 2 cells" in refusal(read, "\n".join(lines))


def test_a_large_table_may_be_cut_inside_a_quoted_cell():
    label = "a\n1,b\n" * 100 + "c"
    dataset = read("u,label\n" + f'1,"{label}"\n2,d\n' * 8000)
    assert dataset.classes == (label, "d")
    assert dataset.points.ravel().tolist() == [1, 2] * 8000


@pytest.mark.parametrize("labels", [(0, 1), ("a", "b")])
def test_spaces_between_decimal_commas_need_no_header(labels):
    dataset = read("1,5 2,5 {}\n7,5 8,5 {}\n".format(*labels))
    assert (dataset.points.tolist(), dataset.classes) == ([[1.5, 2.5], [7.5, 8.5]], labels)
