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


class NoHistory(SeparatrixError):
    code = "no_history"


class NotExportable(SeparatrixError):
    code = "not_exportable"
