"""The JSON objects of the Open Inference Protocol, version 2, with its binary tensor extension."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from separatrix.core.dataset import Label

Datatype = Literal[
    "BOOL", "BYTES", "FP16", "FP32", "FP64",
    "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64",
]  # fmt: skip

Size = Annotated[int, Field(ge=0, lt=2**63)]


class TensorParameters(TypedDict, total=False):
    binary_data_size: Size


@with_config(ConfigDict(extra="allow"))
class OutputParameters(TypedDict, total=False):
    """Others are ignored, unless they ask for an extension that the server doesn't have."""

    binary_data: bool


class InferenceParameters(TypedDict, total=False):
    binary_data_output: bool


class InputTensor(TypedDict):
    """`data` is flat, row after row, or a list of rows. A binary tensor has none."""

    name: str
    shape: Annotated[list[Size], Field(min_length=1, max_length=2)]
    datatype: Datatype
    parameters: NotRequired[TensorParameters | None]
    data: NotRequired[list[Any] | None]


class RequestedOutput(TypedDict):
    name: str
    parameters: NotRequired[OutputParameters | None]


class InferenceRequest(TypedDict):
    """One tensor of points, under any name; or one tensor for each column, under its name."""

    id: NotRequired[str | None]
    parameters: NotRequired[InferenceParameters | None]
    inputs: Annotated[list[InputTensor], Field(min_length=1, fail_fast=True)]
    outputs: NotRequired[Annotated[list[RequestedOutput], Field(max_length=3)] | None]


class TensorMetadata(TypedDict):
    name: str
    datatype: Datatype
    shape: list[int]


class OutputTensor(TensorMetadata):
    parameters: NotRequired[TensorParameters]
    data: NotRequired[list[Label]]


class InferenceNotes(TypedDict):
    """`warnings` tells of cells that were filled in, and of categories that the model never saw."""

    model_id: str
    warnings: NotRequired[str]


class InferenceResponse(TypedDict):
    model_name: str
    id: NotRequired[str]
    parameters: InferenceNotes
    outputs: list[OutputTensor]


class InferenceFailure(TypedDict):
    error: str


class ModelMetadata(TypedDict):
    name: str
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReadiness(TypedDict):
    name: str
    ready: bool


class ServerMetadata(TypedDict):
    name: str
    version: str
    extensions: list[str]


class ServerLiveness(TypedDict):
    live: bool


class ServerReadiness(ServerLiveness):
    """The specification calls it `live`, and KServe's client reads `ready`."""

    ready: bool
