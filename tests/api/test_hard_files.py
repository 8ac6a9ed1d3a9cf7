"""Small files whose format or layout is easily misread, uploaded as a new user would."""

from pathlib import Path

import pytest

TABLES = Path(__file__).parents[1] / "tables"


def upload(client, name, path="/v1/models", **settings):
    return client.post(path, params=settings, files={"file": (name, (TABLES / name).read_bytes())})


@pytest.mark.parametrize(
    ("name", "settings", "rows", "classes"),
    [
        ("titles_swallow_rows.csv", {"label_column": 0, "header": True}, 30, ["no", "yes"]),
        (
            "titles_swallow_rows.csv",
            {"label_column": 0, "header": False},
            31,
            ["kind", "no", "yes"],
        ),
        ("tsv_bare_quote.tsv", {}, 4, ["no", "yes"]),
        ("libsvm_qid_as_csv.dat", {}, 12, [-1, 1]),
        ("arff.arff", {}, 10, ["n", "p"]),
        ("gzip.csv.gz", {}, 10, ["n", "p"]),
    ],
)
def test_every_row_is_read(client, name, settings, rows, classes):
    model = upload(client, name, **settings).json()
    assert (model["training"]["n_points"], model["classes"]) == (rows, classes)


def test_rows_of_types_are_named_as_no_data(client):
    assert "Lines 2 and 3 are not data" in upload(client, "orange_tab.tab").json()["detail"]


def test_evaluating_on_labels_that_end_in_a_dot_is_refused(client):
    path = f"/v1/models/{upload(client, 'evaluate_all_unseen.csv').json()['id']}/evaluate"
    reply = upload(client, "evaluate_all_unseen.test.csv", path)
    assert reply.status_code == 422
    assert "'high.', 'low.', where the model has 'high', 'low'" in reply.json()["detail"]
