import signal
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from uuid import uuid4

import pytest

from tests.calls import (
    A_SECOND_LONG,
    ASYNC,
    ENDLESS,
    FOUR_POINTS,
    XOR,
    finished,
    predict,
    refusal,
    submit,
    train,
    under_way,
)
from tests.servers import wait_until


@pytest.fixture
def name():
    return f"app-{uuid4().hex[:8]}"


def point(client, name, model_id):
    return client.put(f"/v1/aliases/{name}", json={"model_id": model_id})


def answering(client, name):
    return predict(client, name).json().get("model_id")


def test_an_alias_moves_and_rolls_back_through_its_history(client, name):
    first, deleted, second, third = (train(client)["id"] for _ in range(4))
    for model_id in (first, deleted, second, second, third):
        assert (
            point(client, name, model_id).json()["model_id"] == answering(client, name) == model_id
        )
    assert client.delete(f"/v1/models/{deleted}").status_code == 204
    alias = {"name": name, "model_id": third, "history": [second, first]}
    assert client.get(f"/v1/aliases/{name}").json() == alias
    assert client.get("/v1/aliases?limit=1").json()["items"] == [alias]
    for model_id in (second, first):
        assert client.post(f"/v1/aliases/{name}/rollback").json()["model_id"] == model_id
        assert answering(client, name) == model_id
    refusal(client.post(f"/v1/aliases/{name}/rollback"), 409, "no_history")


def test_an_alias_stands_for_its_model_on_every_route(client, name):
    model_id = train(client, alias=name)["id"]
    tensor = {"name": "x", "shape": [1, 2], "datatype": "FP64", "data": [5, 4]}
    bodies = {
        "predict": {"points": [[5, 4]]},
        "evaluate": FOUR_POINTS,
        "infer": {"inputs": [tensor]},
    }
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods if "models/{id}" in path else ():
            body = bodies.get(path.rpartition("/")[2])
            by_name, by_id = (
                client.request(method, path.format(id=reference), json=body)
                for reference in (name, model_id)
            )
            assert by_name.status_code == by_id.status_code != 404
            assert by_name.text.replace(name, model_id) == by_id.text.replace(name, model_id)
    inferred = client.post(f"/v2/models/{name}/infer", json=bodies["infer"]).json()
    assert (inferred["model_name"], inferred["parameters"]["model_id"]) == (name, model_id)
    assert point(client, f"{name}.copy", name).json()["model_id"] == model_id


def test_a_model_in_use_is_not_deleted(client, name):
    model_id = train(client, alias=name)["id"]
    assert name in refusal(client.delete(f"/v1/models/{model_id}"), 409, "model_in_use")
    assert answering(client, name) == model_id
    assert client.delete(f"/v1/aliases/{name}").status_code == 204
    refusal(predict(client, name), 404, "not_found")
    assert client.delete(f"/v1/models/{model_id}").status_code == 204


@pytest.mark.parametrize("wrong", ["0" * 32, "AB" * 16, "a b", "é", ".a", "x" * 65, "a%00", "a%0A"])
def test_a_name_that_could_be_mistaken_is_refused(client, wrong):
    for reply in [
        point(client, wrong, train(client)["id"]),
        client.post("/v1/models", json=FOUR_POINTS | {"alias": wrong}),
        client.post(f"/v1/models/import?alias={wrong}", json={"weights": [1], "bias": 0}),
    ]:
        assert "letters, digits" in refusal(reply, 422, "invalid_setting")
    refusal(client.get(f"/v1/aliases/{wrong}"), 404, "not_found")


@pytest.mark.parametrize(
    ("content", "status", "code"),
    [
        (b'{"model_id": "%b"}' % (b"0" * 32), 404, "not_found"),
        (b'{"model_id": "\\u0000"}', 404, "not_found"),
        (b'{"model_id": 5}', 422, "invalid_setting"),
        (b'{"model": "a"}', 422, "invalid_setting"),
        (b"[]", 422, "invalid_setting"),
        (b"", 400, "malformed_body"),
        (b'{"model_id":', 400, "malformed_body"),
        (b'{"model_id": "\xff"}', 400, "malformed_body"),
        pytest.param(b" " * 100_000, 413, "body_too_large", id="large"),
    ],
)
def test_a_bad_target_makes_no_alias(client, name, content, status, code):
    headers = {"Content-Type": "application/json"}
    refusal(client.put(f"/v1/aliases/{name}", content=content, headers=headers), status, code)
    refusal(client.get(f"/v1/aliases/{name}"), 404, "not_found")


def test_every_way_of_storing_a_model_takes_an_alias(client, name):
    file = {"file": ("a.csv", "1,1,a\n2,2,a\n4,4,b\n5,5,b\n")}
    for path, sent in [
        ("/v1/models", {"json": FOUR_POINTS | {"alias": name}}),
        (f"/v1/models?alias={name}", {"files": file}),
        ("/v1/models", {"files": file, "data": {"alias": name}}),
        (f"/v1/models/import?alias={name}", {"json": {"weights": [1, 1], "bias": 0}}),
    ]:
        reply = client.post(path, **sent)
        assert answering(client, name) == reply.json()["id"]
        assert name not in reply.text + client.get(f"/v1/models/{name}/export").text
    refusal(client.post(f"/v1/preview?alias={name}", json=XOR), 422, "invalid_setting")


@pytest.mark.parametrize("body", [FOUR_POINTS, A_SECOND_LONG], ids=["quick", "long"])
def test_a_job_has_moved_its_alias_when_it_succeeds(client, name, body):
    before = train(client, alias=name)["id"]
    assert answering(client, name) == before
    job = finished(client, submit(client, body | {"alias": name}))
    assert answering(client, name) == job["model_id"] != before


def test_a_fit_that_stores_nothing_leaves_the_alias(client, name):
    model_id = train(client, alias=name)["id"]
    for headers in ({}, ASYNC):
        client.post("/v1/models", json=XOR | {"hard_margin": True, "alias": name}, headers=headers)
    job = submit(client, ENDLESS | {"alias": name})
    under_way(client, job)
    client.post(f"{job}/cancel")
    alias = client.get(f"/v1/aliases/{name}").json()
    assert (alias["model_id"], alias["history"]) == (model_id, [])


def test_a_retry_does_not_move_the_alias_again(client, name):
    sent = {"json": FOUR_POINTS | {"alias": name}, "headers": {"Idempotency-Key": name}}
    client.post("/v1/models", **sent)
    later = train(client, alias=name)["id"]
    assert client.post("/v1/models", **sent).status_code == 201
    assert answering(client, name) == later


@pytest.mark.parametrize("backend", ["sqlite", "postgresql"])
def test_another_server_follows_moves_and_fails_no_request(start_server, request, backend):
    settings = {}
    if backend == "postgresql":
        settings["database_url"] = request.getfixturevalue("postgres").new_database()
    # With no room for models, the follower finds each one gone as soon as it is deleted.
    mover, follower = start_server(**settings), start_server(cache_bytes=0, **settings)
    labels_of, done = {}, Event()

    def retrain(number):
        labels = [f"{number}-low"] * 2 + [f"{number}-high"] * 2
        model_id = train(mover.client, labels=labels, alias="live")["id"]
        labels_of[model_id] = [labels[0], labels[-1]]
        return model_id

    def keep_predicting():
        replies = []
        while not done.is_set():
            replies.append(predict(follower.client, "live", [[0, 0], [9, 9]]))
        return replies

    current = retrain(0)
    with ThreadPoolExecutor(1) as thread:
        predicting = thread.submit(keep_predicting)
        try:
            for number in range(1, 10):
                earlier, current = current, retrain(number)
                assert mover.client.delete(f"/v1/models/{earlier}").status_code == 204
        finally:
            done.set()
    for reply in predicting.result():
        assert reply.status_code == 200, reply.text
        assert reply.json()["labels"] == labels_of[reply.json()["model_id"]]
    current = retrain(10)
    mover.process.send_signal(signal.SIGKILL)
    wait_until(lambda: answering(follower.client, "live") == current)


def test_models_are_listed_by_name(client, name):
    name += " \0é"
    named = [train(client, name=each)["id"] for each in (name, name + "!", name, name)]
    first = client.get("/v1/models", params={"name": name, "limit": 2}).json()
    rest = client.get("/v1/models", params={"name": name, "cursor": first["next_cursor"]}).json()
    assert [item["id"] for item in first["items"] + rest["items"]] == [named[3], named[2], named[0]]


def test_only_a_finished_job_is_forgotten_and_its_model_stays(client):
    running, over = submit(client, ENDLESS), submit(client, FOUR_POINTS)
    refusal(client.delete(running), 409, "job_unfinished")
    client.post(f"{running}/cancel")
    model_id = finished(client, over)["model_id"]
    for job in (running, over):
        assert client.delete(job).status_code == 204
        refusal(client.get(job), 404, "not_found")
        refusal(client.delete(job), 404, "not_found")
    assert predict(client, model_id).status_code == 200
