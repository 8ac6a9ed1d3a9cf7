"""Files that version 1 wrote. Every later release must open them: never write them again.

Each is `to_document` or `pack` of `trained(kind)`, and predictions.json has `predicted(model)` by
kind. For a new version, save the same things in a folder of its own.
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

FOLDER = Path(__file__).parent / "version_1"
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
}


def trained(kind):
    return fit(*read_training(TABLE, SETTINGS[kind], DEFAULT_LIMITS))


def predicted(model):
    prediction = model.predict(read_points(TABLE, {}, model, DEFAULT_LIMITS))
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


@pytest.mark.parametrize("kind", SETTINGS)
def test_both_forms_open_whole(kind):
    document = (FOLDER / f"{kind}.json").read_bytes()
    packed = (FOLDER / f"{kind}.packed").read_bytes()
    expected = json.loads((FOLDER / "predictions.json").read_bytes())[kind]
    for model in (from_document(document, DEFAULT_LIMITS), unpack(packed)):
        np.testing.assert_allclose(predicted(model), expected, rtol=1e-12)
        assert_holds(json.loads(to_document(model)), json.loads(document))
        assert model.feature_names == trained(kind).feature_names
