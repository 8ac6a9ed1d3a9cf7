"""A query's table is read as the model's training data was, whatever else it holds."""

import pytest

from tests.readers.bodies import ask, labelled, labels_of, refusal, trained

UNNAMED = {"points": [[1.5, 9], [2, 8], [7, 2], [8, 1]], "labels": [0, 0, 1, 1]}
NAMED = UNNAMED | {"feature_names": ["a", "b"]}


def test_one_row_does_not_change_how_the_other_dates_are_read():
    model = trained("d,label\n13/01/2024,p\n01/02/2024,p\n01/07/2024,q\n01/08/2024,q\n")
    mixed = "d\n01/08/2024\n01/13/2024\n"
    assert "'01/13/2024' at row 1" in refusal(ask, model, mixed)
    expected = ask(model, "d\n2024-01-08\n2024-01-13\n")
    assert ask(model, mixed, date_order="month_first") == expected
    assert ask(model, "d\n01/13/2024\n") == expected[1:]


@pytest.mark.parametrize(
    "text", ["0,1\n1.5,9.0\n8.0,1.0\n", ",0,1\n0,1.5,9\n1,8,1\n", ",a,b\n0,1.5,9\n1,8,1\n"]
)
def test_a_model_without_names_takes_what_pandas_writes(text):
    assert ask(trained(UNNAMED), text) == [[1.5, 9], [8, 1]]


def test_a_first_point_of_0_and_1_is_no_header():
    assert ask(trained(UNNAMED), "0,1\n0.5,0.5\n") == [[0, 1], [0.5, 0.5]]


@pytest.mark.parametrize("text", ["a,b\n,\n1,2\n", ",\n1,2\n", "a,b\n1,2\n,\n"])
def test_a_row_of_empty_cells_is_reported_wherever_it_is(text):
    warnings = []
    assert ask(trained(NAMED), text, warn=warnings.append) == [[1, 2]]
    assert warnings == ["Skipped 1 row of empty cells."]


def test_a_list_matters_only_in_a_column_that_is_used():
    records = [{"a": row, "b": 2, "tags": ["x"], "label": row % 2} for row in range(2)]
    assert ask(trained(NAMED), {"records": records}) == [[0, 2], [1, 2]]
    assert trained({"records": records, "columns": ["a"]}).feature_names == ("a",)
    assert "records[0], column 'tags' is a list" in refusal(trained, {"records": records})
    nested = {"records": [{"a": 1, "b": 2}, {"a": 1, "b": {}}]}
    assert "records[1], column 'b' is a list or an object" in refusal(ask, trained(NAMED), nested)


def test_a_class_is_never_a_missing_label():
    model = trained({"points": [[1], [8]], "labels": ["null", "alt"], "feature_names": ["a"]})
    assert labels_of(labelled(model, "a,label\n1,null\n5,NA\n8,alt\n")) == ["null", "alt"]


def test_a_label_column_that_cannot_be_told_is_asked_for():
    text = "a,b,kind\n1.5,9.0,0\n8.0,1.0,1\n"
    assert "No column is known to hold the labels" in refusal(labelled, trained(UNNAMED), text)
