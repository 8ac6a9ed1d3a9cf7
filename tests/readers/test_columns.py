"""What a table's columns become, in training and in queries."""

import json

import numpy as np
import pytest
from pydantic import ValidationError

from separatrix.core.columns import Encoding
from separatrix.limits import DEFAULT_LIMITS
from separatrix.readers.reading import describe_columns
from tests.readers.bodies import ask, body, labelled, labels_of, read, refusal, trained

BIRDS = """\
name,mass,colour,seen,label
Ada,1,red,1970-01-02,a
Bo,NA,blue,1970-01-03,a
Cy,100,red,1970-01-04,
Di,3,,1970-01-05,b
Ed,8,red,1970-01-06,b
"""
FEATURES = [[1, 0, 1, 1], [4, 1, 0, 2], [3, 0, 1, 4], [8, 0, 1, 5]]


def test_every_decision_is_made_and_reported():
    dataset = read(BIRDS, sample_weights="[2, 2, 9, 2, 2]")
    assert dataset.points.tolist() == FEATURES
    assert dataset.feature_names == ("mass", "colour=blue", "colour=red", "seen")
    assert dataset.sent_rows.tolist() == [0, 1, 3, 4]
    assert dataset.weights.tolist() == [2, 2, 2, 2]
    found = dataset.encoding
    assert (found.rows, found.rows_without_label, found.rows_dropped) == (5, 1, 0)
    fills = [(column.kind, column.fill, column.filled) for column in found.columns]
    assert fills == [("number", 4, 1), ("text", "red", 1), ("date", 3, 0)]
    assert [(c.name, c.reason) for c in found.ignored_columns] == [("name", "identifiers")]
    assert Encoding.model_validate(json.loads(found.model_dump_json())) == found


def test_missing_cells_may_be_dropped_or_refused():
    dataset = read(BIRDS, missing="drop")
    assert (dataset.sent_rows.tolist(), dataset.encoding.rows_dropped) == ([0, 4], 2)
    assert "row 1 (line 3), column 'mass' is missing" in refusal(read, BIRDS, missing="error")


@pytest.mark.parametrize("heading", [",Unnamed: 0", "Unnamed: 0.1,Unnamed: 0", ",index", ",No."])
def test_row_numbers_that_were_saved_twice_are_no_feature(heading):
    text = f"{heading},u,label\n0,0,7,a\n1,1,5,a\n2,2,9,b\n"
    assert read(text).points.tolist() == ask(trained(text), text) == [[7], [5], [9]]


def test_an_index_that_measures_something_is_a_feature():
    assert read("index,label\n20,a\n25,a\n31,b\n").feature_names == ("index",)


def test_a_code_matches_when_it_was_saved_as_a_float():
    model = trained("zone,label\n10,a\n200,b\n", text_columns="zone")
    assert ask(model, "zone\n200.0\n10.0\n") == [[0, 1], [1, 0]]


def test_a_fold_is_filled_in_from_its_own_rows():
    dataset = read("u,c,y\n1,p,0\n,,0\n3,p,1\n50,q,1\n60,q,0\n86,q,0\n,,1\n")
    assert dataset.points[1].tolist() == [40, 0, 1]
    training, testing = dataset.split(np.array([0, 1, 2, 3]), np.array([4, 6]))
    assert training.points[1].tolist() == [18, 1, 0]
    assert testing.tolist() == [[60, 0, 1], [18, 1, 0]]
    assert training.split(np.array([1, 3]), np.array([0]))[0].points[0].tolist() == [50, 0, 1]
    assert dataset.points[1].tolist() == [40, 0, 1]


@pytest.mark.parametrize(
    ("text", "query", "position", "rule"),
    [
        ("a,b,y\n1,2,0\n3,4,1\n", {"label_column": "A"}, 0, "label_column"),
        ("1,2,0\n3,4,1\n", {"label_column": "1"}, 1, "label_column"),
        ("x,Class,y\n1,2,0\n3,4,1\n", {}, 1, "name"),
        ("x,y\n1,0\n3,1\n4,2\n", {}, 1, "name"),
        ("x,y,kind\n1,2,p\n3,4,q\n5,1,q\n", {}, 2, "only_text_column"),
        ("kind,u\np,2\nq,4\n", {}, 0, "only_text_column"),
        ("who,kind,u\nAl,p,2\nBo,q,4\nCy,q,5\n", {}, 1, "only_text_column"),
        ("T,2,8\nI,5,12\nT,4,11\n", {}, 0, "only_text_column"),
        ("1,2,0\n3,4,1\n", {}, 2, "last_column"),
        ("p,x,e\np,y,f\nq,x,e\n", {}, 2, "last_column"),
    ],
)
def test_the_label_is_chosen_by_rule(text, query, position, rule):
    label = read(text, **query).encoding.label_column
    assert (label.position, label.chosen_by) == (position, rule)


@pytest.mark.parametrize(
    ("text", "query", "words"),
    [
        ("kind,sex,year\np,m,2007\nq,f,2008\n", {}, "The columns are 'kind', 'sex', 'year'"),
        ("u,v\n1,2\n3,4\n", {}, "Set label_column"),
        ("u,y,kind\n1,2.5,p\n3,4.5,q\n5,1.5,q\n", {}, "measurements"),
        ("x,y,xor\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n", {}, "Set label_column"),
        ("x,y,group\n1,2,0\n3,4,0\n5,6,1\n", {}, "Set label_column"),
        ("class,u\np,1\nq,2\nTotal,3\n", {}, "'Total' at row 2 (line 4)"),
        ("u,y\n1,yes\n2,yes\u200b\n3,no\n4,yes\n", {}, "another spelling"),
        (BIRDS, {"label_column": "lable"}, "Did you mean 'label'?"),
        (BIRDS, {"columns": "mass,9"}, "no such column"),
        ("u,y\n1,0\n2,1\n3,oops\n", {}, "'oops' at row 2"),
        ("u,y\n1,yes\n2,Yes\n3,no\n4,yes\n", {}, "another spelling"),
        ("u,y\n1,\n2,\n", {}, "No row has a label"),
        ("d,y\n01/02/2024,0\n03/04/2024,1\n", {}, "column 'd' is an ambiguous date"),
        ("d,y\n2024-01-02,0\n2024-02-30,1\n", {}, "'2024-02-30' at row 1"),
        ("d,y\n13/01/2024,0\n01/13/2024,1\n", {}, "'01/13/2024' at row 1"),
        ("d,y\n21-01-04,0\n21-02-05,1\n22-03-06,1\n", {}, "the day or the year may come first"),
        ("d,y\n14/02/72,0\n13/01/65,1\n", {}, "'13/01/65' at row 1 (line 3), column 'd' is an amb"),
        ("d,y\n2021-01-04 10:00 CST,0\n,1\n", {}, "Write an offset"),
        ("who,u,y\nAl,2,0\nBo,4,1\nCy,6,1\nTotal,12,2\n", {}, "'Total' at row 3 (line 5)"),
        ("c,label\nr,p\ng,q\nc,label\nr,q\n", {}, "Line 4 repeats the header"),
        ("u\ty\n1.200\t0\n950\t1\n", {}, "'1.200' is ambiguous"),
        ("d,y\n2024-01-02,0\nsoon,1\n2024-01-03,1\n", {}, "'soon' at row 1"),
    ],
)
def test_doubtful_columns_are_refused_by_name(text, query, words):
    assert words in refusal(read, text, **query)


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        ("+1 -1", [1, -1]),
        ("'1' '-1'", [1, -1]),
        ("1.0 0.5", [1.0, 0.5]),
        ("9007199254740993 9007199254740992", [2**53 + 1, 2**53]),
        ("TRUE False", [True, False]),
        ("007 7", ["007", "7"]),
        ("NA EU", ["NA", "EU"]),
        ("None Mild", ["None", "Mild"]),
    ],
)
def test_labels_keep_their_type(cells, labels):
    text = "u,y\n1,{}\n2,{}\n".format(*cells.split())
    assert json.dumps(labels_of(read(text))) == json.dumps(labels)
    assert labels_of(labelled(trained(text), text)) == labels


@pytest.mark.parametrize(
    ("date", "days"),
    [
        ("1970-01-31", 30),
        ("1970/01/31", 30),
        ("31/01/1970", 30),
        ("1/31/70", 30),
        ("31.01.1970", 30),
        ("31 Jan 1970", 30),
        ('"January 31, 1970"', 30),
        ("1970-01-31T12:00:00", 30.5),
        ("1970-01-31 12:00", 30.5),
        ("1970-01-31T13:00:00+01:00", 30.5),
        ("1970-01-31T12:00:00Z", 30.5),
        ("1/31/1970 6:00 PM", 30.75),
        ("31-Jan-70", 30),
        ("31JAN1970:12:00:00", 30.5),
        ("31st January 1970", 30),
        ('"Sat, 31 Jan 1970 12:00:00 GMT"', 30.5),
        ('"Saturday, January 31, 1970"', 30),
        ("1970-01-31 14:00 UTC+2", 30.5),
        ("1970-01-31 07:00:00 EST -0500", 30.5),
        ("1970-02", 31),
        ("Feb 1970", 31),
    ],
)
def test_dates_become_days(date, days):
    assert read(f"d,y\n{date},0\n,1\n").points.tolist() == [[days], [days]]


def one_column(cells):
    return "u,y\n" + "".join(f'"{cell}",{row % 2}\n' for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    "form", ["{}kg", "{}.5°C", "R$ {}", "USD {}", "<0.{}", "{}.0D+03", "{},23,456", "\u2013{}"]
)
def test_amounts_that_cannot_be_read_are_neither_categories_nor_left_out(form):
    text = one_column(form.format(amount) for amount in range(1, 20))
    assert "at row 0 (line 2), column 'u' is not a number" in refusal(read, text)


def test_a_word_in_most_cells_does_not_make_categories_of_measurements():
    text = one_column(["1.5", "2.5", "3.5", *["unknown"] * 9])
    assert "'unknown' at row 3" in refusal(read, text)


@pytest.mark.parametrize("cells", ["<=50K >50K", "64GB 128GB 256GB", "E11.9 I10.1 J45.2", "1 a b"])
def test_a_few_amounts_or_codes_are_categories(cells):
    [column] = read(one_column(cells.split() * 3)).encoding.columns
    assert column.categories == tuple(sorted(cells.split()))


def test_the_order_of_day_and_month_is_kept():
    model = trained("d,y\n01/02/1970,0\n03/02/1970,1\n", date_order="day_first")
    assert ask(model, "d\n02/01/1970\n") == [[1]]


def test_columns_can_be_chosen_and_forced_to_text():
    text = "id,zip,u,y\n1,1000,5,0\n2,2000,6,1\n3,1000,7,1\n"
    assert read(text).feature_names == ("zip", "u")
    dataset = read(text, columns="u,zip", text_columns='["zip"]')
    assert dataset.feature_names == ("u", "zip=1000", "zip=2000")


def test_spellings_of_a_category_are_merged():
    [column] = read("c,y\nred,0\nRed,1\nred ,0\nblue,1\nblue,1\n").encoding.columns
    assert (column.categories, column.respelled) == (("blue", "red"), {"Red": "red"})


def test_a_query_is_matched_by_name():
    model, warnings = trained(BIRDS), []
    assert ask(model, "extra,SEEN,Colour,mass\n?,1970-01-02,RED,7\n") == [[7, 0, 1, 1]]
    record = {"seen": "1970-01-02", "colour": "green", "mass": None}
    assert ask(model, {"records": [record]}, warn=warnings.append) == [[4, 0, 0, 1]]
    assert "'green' in row 0" in warnings[0]
    assert "1 missing cell" in warnings[1]
    assert "missing from this table: 'colour'" in refusal(ask, model, "mass,seen\n1,1970-01-02\n")
    assert len(ask(model, BIRDS)) == 5
    assert labelled(model, BIRDS).points.tolist() == FEATURES
    assert "'label', is missing" in refusal(labelled, model, {"records": [record]})


@pytest.mark.parametrize(
    "row", ["Al,7,red,1970-01-02,a", "Al,7,red,1970-01-02", "7,red,1970-01-02"]
)
def test_a_query_without_a_header_is_matched_by_position(row):
    assert ask(trained(BIRDS), row) == [[7, 0, 1, 1]]


def test_a_model_from_points_takes_tables():
    fields = {"points": [[1, 2], [3, 4]], "labels": ["0", "1"]}
    named, unnamed = trained(fields | {"feature_names": ["u", "v"]}), trained(fields)
    assert ask(named, "V,w,u\n6,0,5\n") == ask(named, {"records": [{"v": 6, "u": 5}]}) == [[5, 6]]
    assert ask(unnamed, "5,6\n") == ask(unnamed, "label,p,q\n0,5,6\n") == [[5, 6]]
    assert "has 3 columns" in refusal(ask, unnamed, "5,6,7\n")
    assert labelled(named, "v,u,y\n6,5,1\n").classes == labelled(unnamed, "5,6,1").classes == ("1",)


def test_columns_are_described():
    described = describe_columns(body(BIRDS), {}, DEFAULT_LIMITS)
    assert described.label_column == "label"
    summary = [(column.kind, column.distinct) for column in described.columns]
    assert summary == [("identifiers", 5), ("number", 4), ("text", 2), ("date", 5), ("text", 2)]


@pytest.mark.parametrize(
    "damage",
    [
        lambda found: found.update(index_base=1),
        lambda found: found.update(label_column=None),
        lambda found: found["columns"][0].update(position=99),
        lambda found: found["columns"][0].update(fill=float("nan")),
        lambda found: found["columns"][0].update(fill="3"),
        lambda found: found["columns"][0].update(name="colour"),
        lambda found: found["columns"][1].update(fill="green"),
        lambda found: found["columns"][1].update(categories=["red", "red"]),
    ],
)
def test_a_damaged_encoding_is_refused(damage):
    found = read(BIRDS).encoding.model_dump(mode="json")
    damage(found)
    with pytest.raises(ValidationError):
        Encoding.model_validate(found)


def test_a_category_that_comes_late_or_only_in_a_skipped_row():
    dataset = read("c,label\nodd,\n" + "red,a\n blue,b\n" * 2000 + "green,a\n")
    assert dataset.feature_names == ("c=blue", "c=green", "c=red")
    assert dataset.points[-3:].tolist() == [[0, 0, 1], [1, 0, 0], [0, 1, 0]]
