"""Files that each version wrote. Every later release must open them: never write them again.

Each is `to_document` or `pack` of `trained(kind)`, and predictions.json has what it
`predicted`. For a new version, save the same things in a folder of its own.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from separatrix.documents.document import from_document, to_document
from separatrix.documents.packed import unpack
from separatrix.limits import DEFAULT_LIMITS
from separatrix.readers.reading import Body, read_points, read_training
from separatrix.training.fit import fit

TABLE = Body(
    b"size,day,colour,label\n1,2024-01-05,red,a\n2,2024-01-01,blue,a\n,2024-01-03,red,a\n"
    b"5,2024-01-02,red,b\n6,2024-01-04,blue,b\n4,2024-01-06,,b\n"
    b"3,2024-01-12,blue,c\n1,2024-01-11,red,c\n6,2024-01-15,blue,c\n",
    "text/csv",
)
SETTINGS = {
    "linear": {"name": "première", "class_weight": '{"a": 2}'},
    "rbf": {"kernel": "rbf", "search": '{"C": [1, 10], "gamma": [0.1]}', "probability": "true"},
    "poly": {"kernel": "poly", "coef0": "1", "hard_margin": "true"},
    "perceptron": {"algorithm": "perceptron", "scaling": "range", "history": "true"},
    "words": {"id_column": "ticket", "probability": "true"},
    "sparse": {"kernel": "rbf"},
}
MESSAGES = [
    "my card has not arrived,card",
    "where is the new card,card",
    "i would like a refund,refund",
    "please refund the last payment,refund",
    "how do i change my pin,pin",
    "the new pin does not work,pin",
]
BODIES = {
    "words": Body(
        "\n".join(
            ["ticket,text,label", *(f"t{at},{row}" for at, row in enumerate(MESSAGES))]
        ).encode(),
        "text/csv",
    ),
    "sparse": Body(
        b"1 3:1 900000:2\n1 3:2\n2 70000:1 900000:1\n2 70000:3\n3 5:1\n", "text/x-libsvm"
    ),
}
VERSION_1 = ["linear", "rbf", "poly", "perceptron"]


def trained(kind):
    return fit(*read_training(BODIES.get(kind, TABLE), SETTINGS[kind], DEFAULT_LIMITS))


def predicted(model, kind):
    prediction = model.predict(read_points(BODIES.get(kind, TABLE), {}, model, DEFAULT_LIMITS))
    return (prediction.probabilities if model.calibration else prediction.scores).tolist()


def assert_holds(whole, part):
    """Later versions may add to a document, and lose nothing."""
    if isinstance(part, dict):
        for key in part.keys() - {"version"}:
            assert_holds(whole[key], part[key])
    elif isinstance(part, list):
        for whole_item, item in zip(whole, part, strict=True):
            assert_holds(whole_item, item)
    else:
        assert whole == part


@pytest.mark.parametrize(
    ("version", "kind"), [*((1, kind) for kind in VERSION_1), *((2, kind) for kind in SETTINGS)]
)
def test_both_forms_open_whole(version, kind):
    folder = Path(__file__).parent / f"version_{version}"
    document = (folder / f"{kind}.json").read_bytes()
    packed = (folder / f"{kind}.packed").read_bytes()
    expected = json.loads((folder / "predictions.json").read_bytes())[kind]
    for model in (from_document(document, DEFAULT_LIMITS), unpack(packed)):
        np.testing.assert_allclose(predicted(model, kind), expected, rtol=1e-12)
        assert_holds(json.loads(to_document(model)), json.loads(document))
        assert model.feature_names == trained(kind).feature_names
