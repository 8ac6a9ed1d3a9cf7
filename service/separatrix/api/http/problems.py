"""Errors as RFC 9457 problem documents."""

import traceback
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, NotRequired

from pydantic import ConfigDict, with_config
from starlette.responses import Response
from starlette.types import Scope
from typing_extensions import TypedDict

from separatrix import errors, logs
from separatrix.errors import SeparatrixError
from separatrix.serialising import to_json
from separatrix.settings import name_token_limits

MEDIA_TYPE = "application/problem+json"

ERRORS_BY_STATUS: dict[int, list[type[SeparatrixError]]] = {
    400: [errors.MalformedBody],
    401: [errors.Unauthorized],
    403: [errors.Forbidden, errors.ForeignOrigin, errors.ForeignHost],
    404: [errors.NotFound],
    405: [errors.MethodNotAllowed],
    408: [errors.UploadStalled],
    409: [
        errors.NoSupportVectors,
        errors.NoWeights,
        errors.NoHistory,
        errors.NotExportable,
        errors.JobFinished,
        errors.JobUnfinished,
        errors.ModelInUse,
    ],
    413: [errors.BodyTooLarge],
    415: [errors.UnsupportedMediaType],
    422: [
        errors.InvalidData,
        errors.InvalidSetting,
        errors.InvalidDocument,
        errors.LimitExceeded,
        errors.NotSeparable,
        errors.IllConditioned,
        errors.TimeLimitExceeded,
        errors.IdempotencyKeyReused,
    ],
    429: [errors.QueueFull, errors.TooManyUploads, errors.ServerBusy],
    500: [errors.InternalError, errors.StorageMisconfigured],
    503: [
        errors.StorageUnavailable,
        errors.ClusterUnavailable,
        errors.WorkerLost,
        errors.ShuttingDown,
        errors.CannotStart,
    ],
    507: [errors.StorageFull],
}
_STATUS = {kind.code: status for status, kinds in ERRORS_BY_STATUS.items() for kind in kinds}
_RENAMED = {413: "Content Too Large", 422: "Unprocessable Content"}  # Python knows from 3.13
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "2"},
}


@with_config(ConfigDict(extra="allow", use_attribute_docstrings=True))
class Problem(TypedDict):
    """An RFC 9457 problem document. Some codes add facts of their own."""

    type: str
    title: str
    status: int
    code: str
    """Stable, for programs to test."""
    detail: str
    """The cause, the place and the cure."""
    rows: NotRequired[list[int]]
    """For `not_separable`: a few rows that can't be separated even on their own."""


def title(status: int) -> str:
    return _RENAMED.get(status) or HTTPStatus(status).phrase


def problem(code: str, detail: str, **facts: Any) -> dict[str, Any]:
    status = _STATUS.get(code, 500)
    return facts | {
        "type": "about:blank",
        "title": title(status),
        "status": status,
        "code": code,
        # A detail may quote a name that was sent with half a surrogate pair in it.
        "detail": detail.encode(errors="backslashreplace").decode(),
    }


def internal_error() -> errors.InternalError:
    return errors.InternalError(
        f"This is a fault of ours. The server's log has it as request {logs.request_id.get()}."
    )


def shutting_down() -> errors.ShuttingDown:
    return errors.ShuttingDown(
        "The server is shutting down, and the request was stopped. Send it again. A fit with "
        "`Prefer: respond-async` outlives a restart."
    )


def problem_response(
    error: SeparatrixError, scope: Scope, headers: Mapping[str, str] | None = None
) -> Response:
    traceback.clear_frames(error.__traceback__)  # their cycles would keep a large body in memory
    detail = name_token_limits(error.detail) if scope["state"].get("token") else error.detail
    document = problem(error.code, detail, **error.facts)
    status = document["status"]
    headers = {**_HEADERS.get(status, {}), **(headers or {})}
    if scope["path"].split("/")[1:2] == ["v2"]:  # the Open Inference Protocol's own form
        return Response(to_json({"error": document["detail"]}), status, headers, "application/json")
    return Response(to_json(document), status, headers, MEDIA_TYPE)
