"""Short ways to call the readers."""

import io
import json

import numpy as np
import pytest

from separatrix.core.points import dense
from separatrix.errors import SeparatrixError
from separatrix.limits import DEFAULT_LIMITS
from separatrix.readers.reading import Body, read_labelled, read_points, read_training
from separatrix.training.fit import fit

CSV, JSON, LIBSVM, NPY = "text/csv", "application/json", "text/x-libsvm", "application/x-npy"


def npy_bytes(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def body(content, content_type=CSV):
    if isinstance(content, dict):
        return Body(json.dumps(content).encode(), JSON)
    if isinstance(content, np.ndarray):
        return Body(npy_bytes(content), NPY)
    return Body(content.encode() if isinstance(content, str) else content, content_type)


def read(content, content_type=CSV, limits=DEFAULT_LIMITS, **query):
    return read_training(body(content, content_type), query, limits)[0]


def trained(content, content_type=CSV, **query):
    return fit(*read_training(body(content, content_type), query, DEFAULT_LIMITS))


def ask(model, content, content_type=CSV, warn=print, **query):
    points = read_points(body(content, content_type), query, model, DEFAULT_LIMITS, warn)
    return dense(points).tolist()


def labelled(model, content, content_type=CSV, **query):
    return read_labelled(body(content, content_type), query, model, DEFAULT_LIMITS)


def labels_of(dataset):
    return [dataset.classes[code] for code in dataset.codes]


def refusal(function, *arguments, **query):
    """The code and the detail of the error that the call must raise."""
    with pytest.raises(SeparatrixError) as caught:
        function(*arguments, **query)
    return f"{caught.value.code}: {caught.value.detail}"
