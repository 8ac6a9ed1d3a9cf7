"""From a file of messages to a served classifier."""

import csv
import io

import numpy as np
import pytest

from tests.calls import refusal

TOPICS = {
    "card": ["my card has not arrived", "where is the new card", "the card is late"],
    "refund": ["please refund this payment", "i want a refund now", "no refund came yet"],
    "transfer": ["my transfer is pending", "the transfer failed again", "cancel that transfer now"],
}
ENDINGS = ["", " today", " thanks", " please help", " since monday", ", sorry", " as of now"]
MESSAGES = [
    {"text": start + ending, "topic": topic}
    for ending in ENDINGS
    for topic, starts in TOPICS.items()
    for start in starts
]
QUERIES = ["Where is my CARD?", "refund me", "transfers fail", "", None, "zzz 你好"]


def as_csv(records):
    file = io.StringIO()
    writer = csv.DictWriter(file, records[0])
    writer.writeheader()
    writer.writerows(records)
    return {"file": ("messages.csv", file.getvalue())}


def train(client, records=MESSAGES, **settings):
    reply = client.post("/v1/models", files=as_csv(records), params=settings)
    assert reply.status_code == 201, reply.text
    return reply.json()


def predict(client, model, texts=QUERIES):
    records = [text if isinstance(text, dict) else {"text": text} for text in texts]
    reply = client.post(f"/v1/models/{model['id']}/predict", json={"records": records})
    assert reply.status_code == 200, reply.text
    return reply.json()


def kinds(model):
    return {column["name"]: column["kind"] for column in model["input"]["columns"]}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"text_columns": "text"},
        {"algorithm": "perceptron"},
        {"kernel": "rbf"},
        {"multiclass": "one_vs_one"},
        {"search": "true", "probability": "true"},
    ],
    ids=str,
)
def test_messages_train_and_every_route_agrees(client, settings):
    model = train(client, **settings)
    assert (kinds(model), model["input"]["label_column"]["name"]) == ({"text": "words"}, "topic")
    assert "arrived" not in str(model["input"])
    predicted = predict(client, model)
    assert (predicted["labels"][:3], predicted["warnings"]) == (["card", "refund", "transfer"], [])
    path = f"/v1/models/{model['id']}"
    assert client.post(f"{path}/evaluate", files=as_csv(MESSAGES)).json()["accuracy"] == 1
    imported = client.post("/v1/models/import", json=client.get(f"{path}/export").json()).json()
    assert predict(client, imported)["scores"] == predicted["scores"]
    data = [text or "" for text in QUERIES]
    tensor = {"name": "text", "datatype": "BYTES", "shape": [len(data)], "data": data}
    inferred = client.post(f"/v2/models/{model['id']}/infer", json={"inputs": [tensor]}).json()
    assert inferred["outputs"][0]["data"] == predicted["labels"]
    assert inferred["outputs"][1]["data"] == np.ravel(predicted["scores"]).tolist()


def test_a_restarted_server_gives_the_same_scores(start_server):
    first = start_server()
    model = train(first.client)
    scores = predict(first.client, model)["scores"]
    first.stop()
    assert predict(start_server().client, model)["scores"] == scores


def test_each_class_has_its_most_telling_words(client):
    reply = client.get(f"/v1/models/{train(client)['id']}/weights", params={"top": 3})
    for item, topic in zip(reply.json()["items"], TOPICS, strict=True):
        names = [feature["name"] for feature in item["features"]]
        assert names[0] == topic
        assert "…" not in "".join(names)


def test_text_without_spaces(client):
    phrases = {"卡": ["银行卡还没到", "新卡片在哪里"], "退": ["我想申请退款", "退款什么时候到账"]}
    records = [
        {"text": greeting + phrase, "kind": kind}
        for kind in phrases
        for phrase in phrases[kind]
        for greeting in ("", "你好", "请问", "麻烦看一下")
    ]
    model = train(client, records)
    assert predict(client, model, ["卡片丢了", "请给我退款"])["labels"] == ["卡", "退"]


def test_words_work_beside_numbers_and_categories(client):
    """The label needs two of three signs: a word, a large amount and a channel."""
    random, records = np.random.default_rng(0), []
    for row, signs in enumerate(random.integers(2, size=(400, 3))):
        records.append(
            {
                "text": f"this is {('routine', 'urgent')[signs[0]]} about order {row}",
                "amount": round(50_000 + 30_000 * signs[1] + random.normal(0, 3000), 2),
                "channel": ("mail", "phone")[signs[2]],
                "subject": f"re your {random.choice([*TOPICS])} number {row}",
                "label": int(signs.sum() >= 2),
            }
        )
    records[3]["amount"] = records[4]["channel"] = records[5]["text"] = None
    model = train(client, records[:300], cross_validate=True)
    assert [*kinds(model).values()] == ["number", "text", "words", "words"]
    assert model["validation"]["accuracy"] > 0.97
    labels = predict(client, model, records[300:])["labels"]
    assert labels == [record["label"] for record in records[300:]]
    reply = client.get(f"/v1/models/{model['id']}/weights", params={"top": 12})
    names = {feature["name"] for feature in reply.json()["items"][0]["features"]}
    assert {"text: urgent", "channel=phone"} <= names


def test_the_guess_can_be_overridden(client):
    people = [f"{a} {b}, Mr. {a}son" for a in ("Jon", "Olaf", "Per") for b in ("Berg", "Dahl")]
    records = [
        {"name": name, "text": MESSAGES[at]["text"], "age": 20.5 + at, "label": at // 3}
        for at, name in enumerate(people)
    ]
    assert kinds(train(client, records)) == {"age": "number", "text": "words"}
    assert kinds(train(client, records, free_text_columns="name")) == {
        "age": "number",
        "name": "words",
    }
    assert kinds(train(client, records, free_text_columns="[]")) == {"age": "number"}


def test_texts_that_cannot_be_used_are_refused_by_place(client):
    model, long = train(client), {"records": [{"text": "a"}, {"text": "a " * 600_000}]}
    reply = client.post(f"/v1/models/{model['id']}/predict", json=long)
    assert "records[1], column 'text' has 1,200,000" in reply.json()["detail"]
    marks = as_csv([{"text": "!", "label": 0}, {"text": "?!", "label": 1}])
    reply = client.post("/v1/models?free_text_columns=text&header=true", files=marks)
    assert "'text' has no words" in refusal(reply, 422, "invalid_data")
    reply = client.get(f"/v1/models/{model['id']}/export", params={"format": "onnx"})
    assert reply.json()["code"] == "not_exportable"


@pytest.mark.parametrize(
    "damage",
    [
        lambda document: document.update(words=None),
        lambda document: document["words"].update(terms=[]),
        lambda document: document["words"].update(terms=["card\n"]),
        lambda document: document["words"]["idf"].pop(),
        lambda document: document["words"]["idf"].__setitem__(0, -1),
        lambda document: document["words"]["terms"].__setitem__(
            0, document["words"]["terms"][0].replace("card\n", "my\n", 1)
        ),
    ],
)
def test_a_damaged_vocabulary_is_refused(client, damage):
    document = client.get(f"/v1/models/{train(client)['id']}/export").json() | {"checksums": {}}
    damage(document)
    reply = client.post("/v1/models/import", json=document)
    assert "words" in refusal(reply, 422, "invalid_document")


def test_banking77_needs_no_setting(client, data_dir):
    training, testing = (
        {"file": (data_dir / f"banking77-{part}.csv").read_bytes()} for part in ("train", "test")
    )
    model = client.post("/v1/models", files=training).json()
    assert (
        client.post(f"/v1/models/{model['id']}/evaluate", files=testing).json()["accuracy"] >= 0.91
    )
