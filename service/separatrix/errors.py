"""Named failures. Each has a stable code, and a detail that gives cause, place and cure."""

from typing import ClassVar


class SeparatrixError(Exception):
    """A failure that the caller can act on. `facts` are JSON values that programs can read."""

    code: ClassVar[str]

    def __init__(self, detail: str, **facts: object) -> None:
        super().__init__(detail)
        self.detail = detail
        self.facts = facts


class MalformedBody(SeparatrixError):
    """The bytes are not what their media type says."""

    code = "malformed_body"


class UnsupportedMediaType(SeparatrixError):
    code = "unsupported_media_type"


class InvalidData(SeparatrixError):
    """The body was read, but its points, labels or columns can't be used."""

    code = "invalid_data"


class InvalidSetting(SeparatrixError):
    code = "invalid_setting"


class InvalidDocument(SeparatrixError):
    """A model document is damaged, inconsistent or from a newer release."""

    code = "invalid_document"


class LimitExceeded(SeparatrixError):
    code = "limit_exceeded"


class NotSeparable(SeparatrixError):
    code = "not_separable"


class IllConditioned(SeparatrixError):
    code = "ill_conditioned"


class NoSupportVectors(SeparatrixError):
    code = "no_support_vectors"


class NoWeights(SeparatrixError):
    code = "no_weights"


class NoHistory(SeparatrixError):
    code = "no_history"


class NotExportable(SeparatrixError):
    code = "not_exportable"


class NotFound(SeparatrixError):
    code = "not_found"


class MethodNotAllowed(SeparatrixError):
    code = "method_not_allowed"


class Unauthorized(SeparatrixError):
    code = "unauthorized"


class Forbidden(SeparatrixError):
    """A token was sent where a key is needed."""

    code = "forbidden"


class ForeignOrigin(SeparatrixError):
    code = "foreign_origin"


class ForeignHost(SeparatrixError):
    code = "foreign_host"


class BodyTooLarge(SeparatrixError):
    code = "body_too_large"


class UploadStalled(SeparatrixError):
    code = "upload_stalled"


class IdempotencyKeyReused(SeparatrixError):
    code = "idempotency_key_reused"


class JobFinished(SeparatrixError):
    code = "job_finished"


class JobUnfinished(SeparatrixError):
    code = "job_unfinished"


class ModelInUse(SeparatrixError):
    code = "model_in_use"


class TimeLimitExceeded(SeparatrixError):
    code = "time_limit_exceeded"


class QueueFull(SeparatrixError):
    code = "queue_full"


class TooManyUploads(SeparatrixError):
    code = "too_many_uploads"


class ServerBusy(SeparatrixError):
    code = "server_busy"


class WorkerLost(SeparatrixError):
    """The process that ran a fit died, or ran out of memory."""

    code = "worker_lost"


class ClusterUnavailable(SeparatrixError):
    code = "cluster_unavailable"


class ShuttingDown(SeparatrixError):
    code = "shutting_down"


class StorageUnavailable(SeparatrixError):
    code = "storage_unavailable"


class StorageFull(StorageUnavailable):
    code = "storage_full"


class StorageMisconfigured(StorageUnavailable):
    """The database answers, but refuses us or is damaged. Waiting won't cure it."""

    code = "storage_misconfigured"


class InternalError(SeparatrixError):
    code = "internal_error"


class CannotStart(SeparatrixError):
    """The server's settings or its database must change before it can run."""

    code = "cannot_start"
