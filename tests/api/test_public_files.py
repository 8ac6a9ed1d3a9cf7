"""Each public file, uploaded as it was published, with at most its label column and a charset."""

import pytest

# The settings; the rows, features and classes; and a floor for the accuracy on the test file.
FILES = {
    "Churn_Modelling.csv": ({"label_column": "Exited"}, 10_000, 13, 2, 0.7),
    "Raisin_Dataset.xlsx": ({}, 900, 7, 2, 0.85),
    "SMSSpamCollection.txt": ({}, 5483, None, 2, 0.99),
    "Skin_NonSkin.txt": ({"label_column": "skin"}, 245_057, 3, 2, 0.92),
    "a1a": ({}, 1605, 119, 2, 0.83),
    "a9a": ({}, 32_561, 123, 2, 0.84),
    "banking77-minilm-train.npy": ({}, 10_003, 384, 77, 0.91),
    "banking77-train.csv": ({}, 10_003, None, 77, 0.9),
    "credit-g.arff": ({}, 1000, 61, 2, 0.77),
    "ecoli.data": ({}, 336, 7, 8, 0.8),
    "esl_mixture.csv": ({}, 200, 2, 2, 0.7),
    "glass.data": ({}, 214, 9, 6, 0.65),
    "heart_scale": ({}, 270, 13, 2, 0.84),
    "ijcnn1.bz2": ({}, 49_990, 22, 2, 0.9),
    "iris.data": ({}, 150, 4, 3, 0.96),
    "letter-recognition.data": ({}, 20_000, 16, 26, 0.85),
    "magic04.data": ({}, 19_020, 10, 2, 0.78),
    "mammography.csv": ({}, 11_183, 6, 2, 0.89),
    "mushrooms.csv": ({}, 8124, 116, 2, 0.99),
    "news20-train.csv.gz": ({}, 11_314, None, 20, 0.85),
    "penguins.csv": ({"label_column": "species"}, 344, 10, 3, 0.99),
    "reuters_train.dat": ({}, 2000, 9947, 2, 0.96),
    "sonar.csv": ({}, 208, 60, 2, 0.83),
    "spam.csv": ({"charset": "latin-1"}, 5572, None, 2, 0.99),
    "spambase.data": ({"label_column": "result"}, 4601, 57, 2, 0.93),
    "svmguide1": ({}, 3089, 4, 2, 0.95),
    "svmguide3": ({}, 1243, 22, 2, None),
    "telco.csv": ({"label_column": "Churn"}, 7043, 45, 2, 0.79),
    "titanic_train.csv": ({"label_column": "Survived"}, 891, None, 2, None),
    "w8a": ({}, 49_749, 300, 2, 0.98),
    "wdbc_data.csv": ({"label_column": "diagnosis"}, 569, 30, 2, 0.96),
    "winequality-red.csv": ({"label_column": "quality"}, 1599, 11, 6, 0.56),
}
TEST_ROWS = {
    "a1a.t": 30_956,
    "banking77-minilm-test.npy": 3080,
    "banking77-test.csv": 3080,
    "news20-test.csv.gz": 7532,
    "reuters_test.dat": 600,
    "svmguide1.t": 4000,
    "svmguide3.t": 41,
    "titanic_test.csv": 418,
}


def post(client, path, file, settings):
    return client.post(path, params=settings, files={"file": (file.name, file.read_bytes())})


@pytest.mark.parametrize("name", FILES)
def test_a_public_file_trains_and_predicts_its_test_file(client, data_dir, name):
    """A file with no test file stands in for its own."""
    settings, rows, features, classes, accuracy = FILES[name]
    reply = post(client, "/v1/models", data_dir / name, settings)
    assert reply.status_code == 201, reply.text
    model = reply.json()
    assert (model["training"]["n_points"], len(model["classes"])) == (rows, classes)
    assert features in (None, model["n_features"])

    test_name = next(
        (n for n in (name.replace("train", "test"), f"{name}.t") if n in TEST_ROWS), name
    )
    path, file = f"/v1/models/{model['id']}", data_dir / test_name
    charset = {"charset": settings["charset"]} if "charset" in settings else {}
    reply = post(client, f"{path}/predict", file, charset)
    assert reply.status_code == 200, reply.text
    assert len(reply.json()["labels"]) == TEST_ROWS.get(test_name, rows)
    if accuracy:
        assert post(client, f"{path}/evaluate", file, charset).json()["accuracy"] >= accuracy


def test_a_public_file_with_an_unclear_label_is_asked_about(client, data_dir):
    unclear = post(client, "/v1/models", data_dir / "penguins.csv", {})
    assert unclear.status_code == 422
    assert "'species', 'island'" in unclear.json()["detail"]
