"""From a prediction to output tensors, as JSON or as bytes after it."""

import sys
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from starlette.responses import Response

from separatrix.api.http.replies import json_reply
from separatrix.api.inference.request import JSON_LENGTH
from separatrix.api.inference.schemas import Datatype, InferenceRequest, TensorMetadata
from separatrix.core.dataset import Label
from separatrix.core.model import Model, Prediction
from separatrix.errors import InvalidSetting
from separatrix.serialising import long_array, to_json
from separatrix.wording import listed, quoted

_DATATYPES: dict[str, Datatype] = {"b": "BOOL", "i": "INT64", "f": "FP64", "O": "BYTES"}
# A client that sends these would misread a reply that ignored them.
_UNSUPPORTED = ("classification", "shared_memory_region")

_class_arrays: WeakKeyDictionary[Model, NDArray[Any]] = WeakKeyDictionary()


def describe_outputs(model: Model) -> list[TensorMetadata]:
    classes = len(model.classes)
    shapes = {"labels": [-1], "scores": [-1, classes] if classes > 2 else [-1]}
    labels = _DATATYPES[_class_array(model).dtype.kind]
    return [
        {
            "name": name,
            "datatype": labels if name == "labels" else "FP64",
            "shape": shapes.get(name, [-1, classes]),
        }
        for name in _output_names(model)
    ]


def wanted_outputs(envelope: InferenceRequest, model: Model) -> dict[str, bool]:
    """Each output to send, and whether to send it as bytes."""
    names = _output_names(model)
    by_default = (envelope.get("parameters") or {}).get("binary_data_output", False)
    wanted = {}
    for output in envelope.get("outputs") or ():
        if output["name"] not in names:
            raise InvalidSetting(
                f"The model has no output {quoted(output['name'])}. Ask for {listed(names)}."
            )
        parameters = output.get("parameters") or {}
        for extension in filter(parameters.get, _UNSUPPORTED):
            raise InvalidSetting(
                f"parameters.{extension} asks for an extension that this server doesn't have. "
                "Leave it out."
            )
        wanted[output["name"]] = parameters.get("binary_data", by_default)
    return wanted or dict.fromkeys(names, by_default)


def tensor_reply(
    fields: dict[str, object], wanted: dict[str, bool], model: Model, prediction: Prediction
) -> Response:
    """Reply with `fields` and the wanted `outputs`."""
    outputs, blobs = [], []
    for name, as_bytes in wanted.items():
        if name == "labels":
            array = _class_array(model)[prediction.codes]
        else:
            array = getattr(prediction, name)
        datatype = _DATATYPES[array.dtype.kind]
        output: dict[str, object] = {"name": name, "datatype": datatype, "shape": array.shape}
        if as_bytes:
            blobs.append(_pack(array))
            output["parameters"] = {"binary_data_size": len(blobs[-1])}
        else:
            output["data"] = long_array(array.ravel())
        outputs.append(output)
    if not blobs:
        return json_reply(fields | {"outputs": outputs})
    text = to_json(fields | {"outputs": outputs})
    headers = {JSON_LENGTH: str(len(text))}
    return Response(b"".join([text, *blobs]), 200, headers, "application/octet-stream")


def _output_names(model: Model) -> list[str]:
    return ["labels", "scores", "probabilities"] if model.calibration else ["labels", "scores"]


def _class_array(model: Model) -> NDArray[Any]:
    if (classes := _class_arrays.get(model)) is None:
        classes = _class_arrays[model] = _as_array(model.classes)
    return classes


def _as_array(classes: tuple[Label, ...]) -> NDArray[Any]:
    """The labels as a tensor. Numbers that neither INT64 nor FP64 holds exactly become text."""
    if isinstance(classes[0], bool):
        return np.array(classes)
    if all(isinstance(label, int) and -(2**63) <= label < 2**63 for label in classes):
        return np.array(classes, np.int64)
    if all(map(_fits_a_float, classes)):
        return np.array(classes, np.float64)
    return np.array(list(map(str, classes)), object)


def _fits_a_float(label: Label) -> bool:
    return not isinstance(label, str) and abs(label) <= sys.float_info.max and float(label) == label


def _pack(array: NDArray[Any]) -> bytes:
    if array.dtype.kind != "O":
        return array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
    labels = array.tolist()
    encoded = {label: label.encode() for label in set(labels)}
    packed = {label: len(text).to_bytes(4, "little") + text for label, text in encoded.items()}
    return b"".join(map(packed.__getitem__, labels))
