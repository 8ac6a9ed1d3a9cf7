"""Calls that between them need every file and library that an installation must hold."""

from tests.calls import FOUR_POINTS, XOR, finished, predict, submit, train

CSV = "colour,size,day,label\n" + "red,1,2024-01-01,a\nblue,5,2024-06-01,b\n" * 3


def take_tour(client):
    model = train(client, hard_margin=True)["id"]
    assert predict(client, model).json()["labels"] == [1]
    assert client.get(f"/v1/models/{model}/boundary").json()["line"]["equation"] == "y = -x + 6"
    table = client.post("/v1/models", content=CSV, headers={"Content-Type": "text/csv"})
    assert table.status_code == 201, table.text
    job = finished(client, submit(client, XOR | {"kernel": "rbf", "C": 100}))
    assert job["status"] == "succeeded", job
    assert predict(client, job["model_id"], XOR["points"]).json()["labels"] == XOR["labels"]
    assert train(client, FOUR_POINTS, algorithm="perceptron")["training"]["converged"]
    files = [f"/v1/models/{model}/plot?format=png", f"/v1/models/{model}/export?format=onnx"]
    for path in [*files, "/", "/static/main.js", "/docs", "/openapi.json", "/metrics", "/v2"]:
        assert client.get(path).status_code == 200, path
    return model
