"""Split an inference request into its envelope, which is checked, and its tensors' contents."""

import re
import secrets
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from separatrix.api.inference.schemas import InferenceRequest, InputTensor
from separatrix.errors import InvalidData, LimitExceeded, MalformedBody
from separatrix.wording import quoted

JSON_LENGTH = "Inference-Header-Content-Length"

_MOST_ENVELOPE_BYTES = 8 * 2**20
_DATA = re.compile(rb'[{,]\s*"data"\s*:\s*(?=\[)')  # no JSON string can hold this
_MARK = secrets.randbits(62)  # and no client will send this
_ENVELOPE = TypeAdapter(InferenceRequest)


class Tensor(NamedTuple):
    """An input. Its content is `binary`, or the JSON list `text`, or the `data` in `header`."""

    header: InputTensor
    binary: memoryview | None
    text: bytes | None


def read_request(body: bytes, json_length: str | None) -> tuple[InferenceRequest, list[Tensor]]:
    length = _json_length(body, json_length)
    text, numbers = _cut_numbers(body[:length])
    envelope = _validate(text)
    if numbers and (len(envelope["inputs"]) > 1 or envelope["inputs"][0].get("data") != [_MARK]):
        envelope, numbers = _validate(body[:length]), None
    return envelope, _tensors(envelope["inputs"], memoryview(body)[length:], numbers)


def _json_length(body: bytes, header: str | None) -> int:
    if header is None:
        return len(body)
    if not re.fullmatch("[0-9]{1,18}", header) or int(header) > len(body):
        raise MalformedBody(
            f"{JSON_LENGTH} is {quoted(header)}, and the body has {len(body):,} bytes. Send the "
            "length of the JSON object that the body starts with."
        )
    return int(header)


def _cut_numbers(text: bytes) -> tuple[bytes, bytes | None]:
    """Swap the first `data` for a mark if it has only numbers, so none becomes a Python object."""
    match = _DATA.search(text)
    if not match:
        return text, None
    start = match.end()
    brace = text.find(b"}", start)
    quote = text.find(b'"', start, brace)
    stop = text.rfind(b"]", start, brace if quote < 0 else quote) + 1
    if not stop or text.find(b"{", start, stop) >= 0:
        return text, None
    return b"%b[%d]%b" % (text[:start], _MARK, text[stop:]), text[start:stop]


def _validate(text: bytes) -> InferenceRequest:
    if len(text) > _MOST_ENVELOPE_BYTES:
        raise LimitExceeded(
            f"Apart from one tensor of numbers, the JSON may take {_MOST_ENVELOPE_BYTES:,} bytes. "
            "Send fewer rows, or one tensor of points, or a CSV file to /v1/models/{id}/predict."
        )
    try:
        return _ENVELOPE.validate_json(text, strict=True)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    if error["type"] == "json_invalid":
        cause = error["msg"].partition(" at line")[0]  # the cut has moved the place
        raise MalformedBody(f"{cause}. Send a JSON object; with binary tensors, {JSON_LENGTH} too.")
    steps = (f"[{step}]" if isinstance(step, int) else f".{step[:40]}" for step in error["loc"])
    raise InvalidData(f"{''.join(steps).lstrip('.') or 'The body'}: {error['msg']}.")


def _tensors(inputs: list[InputTensor], rest: memoryview, numbers: bytes | None) -> list[Tensor]:
    tensors, used = [], 0
    for header in inputs:
        size = (header.get("parameters") or {}).get("binary_data_size")
        if (size is None) == (header.get("data") is None):
            raise InvalidData(
                f"The input {quoted(header['name'])} needs either `data` or the parameter "
                "`binary_data_size`. Send exactly one."
            )
        tensors.append(Tensor(header, None if size is None else rest[used : used + size], numbers))
        used += size or 0
    if used != len(rest):
        raise MalformedBody(
            f"The inputs' binary_data_size add up to {used:,} bytes, and {len(rest):,} follow the "
            f"JSON. Correct them, or {JSON_LENGTH}."
        )
    return tensors
