"""JSON records, which are read as a table is."""

import json

import pytest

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
