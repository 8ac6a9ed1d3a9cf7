"""JSON records, which are read as a table is."""

import json
import random
from contextlib import suppress

import numpy as np
import pytest

from separatrix.core.terms import tokenise
from separatrix.errors import InvalidData, MalformedBody, SeparatrixError
from separatrix.limits import DEFAULT_LIMITS
from separatrix.readers.json_records import read_records
from separatrix.readers.json_text import parse_json, parse_object
from tests.readers.bodies import JSON, labels_of, read, refusal


def test_records_are_read_like_a_table():
    records = [
        {"u": 1, "ok": True, "kind": "NA"},
        {"ok": False, "u": 2.5, "kind": "1"},
        {"ok": True, "kind": "1"},
        {"u": 9, "ok": True, "kind": None},
    ]
    dataset = read({"records": records, "label_column": "kind"})
    assert dataset.points.tolist() == [[1, 0, 1], [2.5, 1, 0], [1.75, 0, 1]]
    assert labels_of(dataset) == ["NA", "1", "1"]


@pytest.mark.parametrize("labels", [[2**63 + 1, 2**63], [1.0, 0.0], [2, 0.5], [True, False]])
def test_the_labels_of_records_come_back_as_sent(labels):
    dataset = read(
        {"records": [{"u": at, "y": y} for at, y in enumerate(labels)], "label_column": 1}
    )
    assert json.dumps(labels_of(dataset)) == json.dumps(labels)


def test_many_records_may_change_their_types_and_keys():
    records = [{"u": at + 0.5, "y": at % 2} for at in range(30_000)]
    records[-1] = {"u": 7, "late": 2.5, "y": 1}
    points = read({"records": records}).points
    assert (points[0].tolist(), points[-1].tolist()) == ([0.5, 2.5], [7, 2.5])


@pytest.mark.parametrize(
    ("records", "words"),
    [
        ('{"u": 1, "y": 0}, [1]', "records[1] is a list"),
        ('{"u": [1], "y": 0}', "records[0], column 'u' is a list"),
        ('{"u": 1, "u": 2, "y": 0}', "duplicate key, 'u'"),
        ('{"u": 1, "y": 1}, {"u": 2, "y": "1"}', "mixed types"),
        ('{"u": 1, "y": 1}, {"u": 2, "y": true}', "mixed types"),
        ('{"u": 1, "y": 0}, {"u": "two", "y": 1}', "'two' at records[1], column 'u'"),
        ('{"u": 1, "y": "\\ud800"}', "broken Unicode"),
        ('{"u": 1, "y": "yes"}, {"u": 2, "y": "yes "}', "'yes ' at records[1]"),
        ('{"age": 1, "y": 0}, {"Age": 2, "y": 1}', "'Age' in records[1] differs from 'age'"),
        ("{}", "all empty"),
    ],
)
def test_bad_records_are_refused_by_place(records, words):
    assert words in refusal(read, f'{{"records": [{records}]}}', JSON)


@pytest.mark.parametrize("seed", range(10))
def test_any_records_are_read_as_the_json_module_reads_them(seed):
    rng = random.Random(seed)
    choices = {
        "u": [1, -2.5e-7, 10**25, None],
        'k"{é}': ["a,b", '}]"', "\\", "é\n", None],
        "": [True, False],
        "n": [[1, {"a": "]"}], [2], {}],
        "whole": [0, 2**63 + 1],
    }
    records = [
        {key: rng.choice(choices[key]) for key in rng.sample(list(choices), rng.randrange(6))}
        for _ in range(rng.choice([30, 6000]))
    ]
    texts = (
        json.dumps(one, ensure_ascii=seed % 2 and rng.random() < 0.5, indent=rng.choice([None, 1]))
        for one in records
    )
    field = parse_object(f'{{"records": [{" , ".join(texts)}]}}'.encode())["records"]
    columns = {cells.heading: cells for cells in read_records(field, DEFAULT_LIMITS).columns}
    sent = {key: [one.get(key) for one in records] for key in choices}
    assert np.array_equal(columns["u"].plain_numbers, np.array(sent["u"], float), equal_nan=True)
    assert columns['k"{é}'].strings.to_list() == sent['k"{é}']
    for key in ("", "whole"):
        assert [json.loads(text or "null") for text in columns[key].strings] == sent[key]
    assert columns["n"].nested_row == next(at for at, one in enumerate(records) if "n" in one)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_records_are_refused_exactly_when_they_are_not_json(seed):
    rng = random.Random(seed)
    for _ in range(500):
        text = list('{"u": 1.5, "v": "a", "w": [1]}, {"u": 2, "w": null}')
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(text))
            text[at : at + rng.randrange(2)] = rng.choice(["", *'{}[]",:\\ 1e'])
        document = f'{{"records": [{"".join(text)}]}}'.encode()
        try:
            rows = len(parse_json(document)["records"])
        except MalformedBody:
            rows = None
        with suppress(InvalidData if rows else SeparatrixError):
            assert read_records(parse_object(document)["records"], DEFAULT_LIMITS).rows == rows


def test_a_short_message_has_the_words_that_it_has_among_many():
    messages = [f"a{chr(code)}B {chr(code)}1{chr(code) * 2}" for code in range(128)]
    [together] = tokenise([*messages, "é"])
    assert "".join(tokenise([message])[0] for message in [*messages, "é"]) == together
