"""A table as people save it gives the same data as the clean one."""

import csv
import io
import random

import numpy as np
import pytest

from separatrix.limits import DEFAULT_LIMITS, Limits
from separatrix.readers.reading import describe_columns
from tests.readers.bodies import CSV, ask, body, labels_of, read, refusal, trained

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
    "comments": "# Made by me\n# On the first\n" + ROWS.replace(",", "\t"),
    "comments above savetxt": "# By me too\n# u v label\n" + ROWS.replace(",", " "),
    "comments with commas": "# Made, by me\n# Then, saved\n" + ROWS,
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


def test_a_row_of_one_quoted_empty_cell_is_filled_in_and_reported():
    model, warnings = trained("u,y\n1,0\n2,1\n"), []
    assert ask(model, 'u\n1\n""\n2\n', warn=warnings.append) == [[1], [1.5], [2]]
    assert warnings == ["Filled in 1 missing cell from the training rows, in 'u'."]


def test_a_rare_class_in_the_first_row_is_no_header():
    assert len(read("1,2,rare\n" + "3,4,p\n5,6,q\n" * 99 + "1,3,rare\n").points) == 200


@pytest.mark.parametrize("charset", ["windows-1252", "utf-16"])
def test_another_charset_must_be_named(charset):
    content = CLEAN.replace("u,", "größe,").encode(charset)
    assert "charset=" in refusal(read, content)
    assert read(content, f"{CSV}; charset={charset}").feature_names == ("größe", "v")


SPARE_COLUMNS = "kind,colour,,,\n" + "no,red,,,\nyes,blue,,,\n" * 5 + "no,red,dark,matt,\n"
SPARE_COLUMNS += "yes,blue,,,\nno,red,,,\n" * 7 + "no,red,pale,gloss,worn\n" + "yes,blue,,,\n" * 4


@pytest.mark.parametrize(
    ("header", "rows"), [({}, 30), ({"header": "true"}, 30), ({"header": "false"}, 31)]
)
def test_rows_that_leave_spare_columns_empty_are_no_titles(header, rows):
    found = read(SPARE_COLUMNS, label_column="0", **header).encoding
    assert (found.rows, found.title_lines) == (rows, 0)


@pytest.mark.parametrize(
    "first_rows", ["a,,,,\n", "a,,,,7\nb,,,,\n", "a,red,,,\n"], ids=["one", "two", "texts"]
)
def test_first_rows_with_many_gaps_are_data(first_rows):
    text = first_rows + "a,red,1.5,2,7\nb,blue,2.5,4,8\n" * 6
    assert read(text, label_column="0").encoding.rows == text.count("\n")


def test_a_header_with_few_names_is_kept_when_it_is_stated():
    found = read("kind,,,\n" + "a,1.5,2,7\nb,2.5,4,8\n" * 3, label_column="kind", header="true")
    assert (found.encoding.rows, found.warnings) == (6, ())


@pytest.mark.parametrize("title", ["My report", "Report,,"])
def test_a_title_is_known_above_columns_that_are_mostly_empty(title):
    text = f"{title}\nnote,other,kind\n" + ",,a\n,,b\n" * 5 + "odd,odd,a\n"
    described = describe_columns(body(text), {}, DEFAULT_LIMITS)
    assert (described.rows, described.columns[0].name) == (11, "note")


def test_training_tells_of_the_lines_passed_over():
    assert read("Title\n\n" + CLEAN + ",,\n").warnings == (
        "Skipped 2 lines above the table.",
        "Skipped 1 row of empty cells.",
    )


@pytest.mark.parametrize(
    ("below", "words"), [("c\tc\td\n\t\tclass\n", "Lines 2 and 3 are"), ("cm\tkg\t\n", "Line 2 is")]
)
def test_rows_of_types_or_units_are_refused_as_no_data(below, words):
    text = "a\tb\tkind\n" + below + "0.1\t0.2\tn\n3.1\t2.6\tp\n" * 4
    assert f"{words} not data" in refusal(read, text)


@pytest.mark.parametrize(
    "text",
    [
        "2020,2021,kind\n1.5,2,p\n3,4,q\n5,6,p\n",
        "2020,2021,kind\n1.5,2,p\n3,4,q\n",
        "2021,2020,kind\n2500,1900,unkind\n1800,2200,q\n2100,2300,q\n",
        "2020,kind\n1.5,p\n3,q\n5,p\n",
    ],
)
def test_a_header_of_numbers_is_asked_about(text):
    assert "header=true" in refusal(read, text)
    dataset = read(text, f"{CSV}; header=present", label_column="kind")
    assert dataset.encoding.rows == text.count("\n") - 1
    assert "kind" in read(text, f"{CSV}; header=absent", label_column="-1").classes
    assert "kind" in read(text, f"{CSV}; header=present", label_column="-1", header="false").classes


@pytest.mark.parametrize("delimiter", "\t|")
@pytest.mark.parametrize(
    "notes",
    [
        ['"big" they said', "plain", "other"],
        ['"never closed', "plain", "other"],
        ['"opens here', "plain", 'and a nail of 5"'],
        ['"', '"', 'a "b" c'],
    ],
)
def test_a_bare_quote_is_text(delimiter, notes):
    lines = ["size,label", *(f"{at}.5,{note}" for at, note in enumerate(notes * 60))]
    assert labels_of(read("\n".join(lines).replace(",", delimiter))) == notes * 60


def test_a_quote_closed_inside_its_cell_is_text_among_commas_too():
    assert labels_of(read('u,label\n1,"big" they said\n2,"a,b"\n')) == ['"big" they said', "a,b"]


def test_quotes_that_first_protect_far_down_a_tab_separated_file_still_do():
    text = "u\tlabel\n" + '1\t"a"\n2\tb\n' * 100 + '3\t"c\td\ne"\n'
    assert read(text).classes == ("a", "b", "c\td\ne")


def test_a_short_row_among_bare_quotes_is_the_fault_named():
    assert "Line 5 has 1 cell" in refusal(read, 'u\tlabel\n1\t"a\n2\tb\n3\tb\n4\n5\tb\n6\tb\n')


@pytest.mark.parametrize("header", ["text\n", ""])
def test_messages_alone_need_no_quotes_around_their_commas(header):
    model = trained(
        "text,label\n"
        + "".join(f"win a prize now {at},spam\nsee you at home {at},ham\n" for at in range(9))
    )
    messages = ["win, win a prize", "see you, at home"]
    expected = ask(model, {"records": [{"text": text} for text in messages]})
    assert ask(model, header + "\n".join(messages)) == expected
    assert ask(model, "".join(f'"{text}",ham\n' for text in messages)) == expected
    assert "missing from this table: 'text'" in refusal(ask, model, "message,id\nwin a prize,1\n")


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


@pytest.mark.parametrize("ending", ["\n", "\r\n", " \n"])
@pytest.mark.parametrize("mark", ".,")
def test_every_form_of_a_plain_number_is_read_as_python_reads_it(mark, ending):
    usual = ["+1", "007", ".5", "5.", "-.5e-3", "1E+05", "0.1234567890123456789012", "-0", "1.5"]
    rare = ["9007199254740993", "1e-300", "4.9e-324", "1e0000000001", "2 "]
    for cells in usual, rare + usual:
        rows = "".join(f"{cell};{at % 2};{cell};a{ending}" for at, cell in enumerate(cells))
        dataset = read(f"u;label;v;c\n{rows}".replace(".", mark), columns="u,v")
        assert dataset.points.tolist() == [[float(cell)] * 2 for cell in cells]


@pytest.mark.parametrize("cell", ["1e", "1.2.3", "+", "1-2", "--1", "1e5x", "NAs", "0x10"])
def test_what_only_starts_as_a_number_is_refused(cell):
    text = "u,v,label\n" + "1.5,2,0\n2.5,3,1\n" * 60 + f"{cell},2,0\n"
    assert f"{cell!r} at row 120" in refusal(read, text)


def test_a_large_table_with_decimal_commas_only_at_its_top_and_gaps_in_its_labels():
    dataset = read('u,v,label\n"1,5",2,a\n' + "1,2,\n3,4,b\n5,6,\n" * 40_000)
    assert dataset.points.tolist() == [[1.5, 2]] + [[3, 4]] * 40_000
    assert dataset.sent_rows[-1] == 119_999


def test_a_large_table_may_be_cut_inside_a_quoted_cell():
    label = "a\n1,b\n" * 100 + "c"
    dataset = read("u,label\n" + f'1,"{label}"\n2,d\n' * 8000)
    assert dataset.classes == (label, "d")
    assert dataset.points.ravel().tolist() == [1, 2] * 8000


@pytest.mark.parametrize("labels", [(0, 1), ("a", "b")])
def test_spaces_between_decimal_commas_need_no_header(labels):
    dataset = read("1,5 2,5 {}\n7,5 8,5 {}\n".format(*labels))
    assert (dataset.points.tolist(), dataset.classes) == ([[1.5, 2.5], [7.5, 8.5]], labels)
