"""Small tables that would teach a model the wrong thing, uploaded as a new user would."""

from pathlib import Path

import pytest

from tests.calls import refusal

TABLES = Path(__file__).parents[1] / "tables"


def upload(client, file, path="/v1/models", **settings):
    content = file if isinstance(file, str) else file.read_bytes()
    return client.post(path, files={"file": ("table", content)}, params=settings)


def trained(client, file, **settings):
    reply = upload(client, file, **settings)
    assert reply.status_code == 201, reply.text
    return reply.json()


def held_out_accuracy(client, model, name):
    reply = upload(client, TABLES / f"{name}.test.csv", f"/v1/models/{model['id']}/evaluate")
    return reply.json()["accuracy"]


def left_out(model):
    return {column["name"]: column["reason"] for column in model["input"]["ignored_columns"]}


def test_two_columns_that_could_be_the_label_are_asked_about(client):
    file = TABLES / "label_is_gender.csv"
    detail = refusal(upload(client, file), 422, "invalid_setting")
    assert "'Gender', 'Bought' could hold classes. Set label_column" in detail
    assert upload(client, file, "/v1/columns").json()["label_column"] is None
    assert trained(client, file, label_column="Bought")["classes"] == [0, 1]


def test_a_refusal_in_training_says_that_the_label_was_a_guess(client):
    file = TABLES / "label_first_pixels.csv"
    detail = refusal(upload(client, file), 422, "invalid_data")
    assert "guessed to be the last column" in detail
    assert "label_column" in detail
    assert "guess" not in refusal(upload(client, file, label_column=-1), 422, "invalid_data")
    assert trained(client, file, label_column=0)["classes"] == [1, 2, 3]


def test_measurements_are_no_classes(client):
    reply = upload(client, TABLES / "continuous_label.csv", label_column="price")
    assert "column 'price' are measurements" in refusal(reply, 422, "invalid_data")


@pytest.mark.parametrize("settings", [{}, {"text_columns": "label"}])
def test_a_class_named_na_is_kept(client, settings):
    model = trained(client, TABLES / "label_NA_dropped.csv", **settings)
    assert (model["classes"], model["training"]["n_points"]) == (["APAC", "EMEA", "NA"], 30)


@pytest.mark.parametrize(
    ("name", "counter"), [("counter_no_header", "column 0"), ("counter_named_X", "X")]
)
def test_a_counter_is_left_out_whatever_its_name(client, name, counter):
    model = trained(client, TABLES / f"{name}.csv")
    assert left_out(model) == {counter: "row_numbers"}
    assert f"Left out '{counter}'" in model["warnings"][0]
    assert held_out_accuracy(client, model, name) == pytest.approx(0.72, abs=0.03)


def test_rare_categories_cost_no_accuracy(client):
    model = trained(client, TABLES / "surnames_rbf.csv", kernel="rbf")
    assert "'Surname'" in model["warnings"][0]
    assert held_out_accuracy(client, model, "surnames_rbf") >= 0.93


def test_a_count_with_a_top_level_is_categories(client):
    kids = trained(client, TABLES / "three_plus.csv")["input"]["columns"][0]
    assert (kids["name"], kids["categories"]) == ("kids", ["0", "1", "2", "3+"])


def test_whatever_is_skipped_filled_in_or_left_out_is_told(client):
    text = "Birds\nwho,mass,spare,label\nAl,1,,a\nBo,,,a\nCy,3,,\nDi,8,,b\nEd,9,,b\n"
    assert trained(client, text)["warnings"] == [
        "Skipped 1 line above the table.",
        "Left out 'who' (identifiers), 'spare' (empty). To keep a column, list it in columns.",
        "Skipped 1 row without a label.",
        "Filled in 1 missing cell from the training rows, in 'mass'.",
    ]
    assert "Skipped 1 row with a missing cell." in trained(client, text, missing="drop")["warnings"]


@pytest.mark.parametrize(
    ("name", "label", "useless"),
    [
        ("titanic_train.csv", "Survived", {"PassengerId", "Name", "Ticket", "Cabin"}),
        ("Churn_Modelling.csv", "Exited", {"RowNumber", "CustomerId", "Surname"}),
        ("telco.csv", "Churn", {"customerID"}),
        ("glass.data", "10", {"column 0"}),
        ("winequality-red.csv", "quality", set()),
    ],
)
def test_published_tables_lose_only_their_useless_columns(client, data_dir, name, label, useless):
    model = trained(client, data_dir / name, label_column=label)
    assert {*left_out(model)} == useless
    described = upload(client, data_dir / name, "/v1/columns").json()["columns"]
    used = {column["name"]: column["kind"] for column in model["input"]["columns"]}
    kinds = {column["name"]: column["kind"] for column in described}
    assert kinds.items() >= (used | left_out(model)).items()
