"""Who may call: API keys and their tokens or, with no keys, this machine's pages and programs."""

import ipaddress
import re
from contextlib import suppress

from separatrix.errors import Forbidden, ForeignHost, ForeignOrigin, NotFound, Unauthorized
from separatrix.settings import Settings, is_loopback
from separatrix.storage.cache import RowCache
from separatrix.storage.owners import ANONYMOUS, digest_of, owner_of
from separatrix.storage.tables import now
from separatrix.storage.tokens import TokenRow, looks_like_token

LOCAL_ORIGINS = r"https?://(([\w-]+\.)*localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?"

# These hold nobody's data. Everything else needs a key, so a new route is closed by default.
_OPEN_PATHS = re.compile(
    r"/(|docs|openapi\.json|healthz|readyz|metrics|v2/health/(live|ready)|(static|docs)/.*)"
)
# Likewise, a new route is closed to tokens. None of these shows a training row.
_TOKEN_ROUTES = re.compile(
    r"POST /v1/models/[^/]+/predict|(GET|HEAD) /v1/models/[^/]+/boundary"
    r"|POST /v2/models/[^/]+/infer|(GET|HEAD) /v2/models/[^/]+"
)


Caller = tuple[str, TokenRow | None]
"""The owner that a request acts as, and the token that it came with in place of a key."""

_NOBODY: Caller = ANONYMOUS, None


def is_open(path: str) -> bool:
    return _OPEN_PATHS.fullmatch(path) is not None


def is_open_to_tokens(method: str, path: str) -> bool:
    return _TOKEN_ROUTES.fullmatch(f"{method} {path}") is not None


class Access:
    def __init__(self, settings: Settings) -> None:
        self._owners = {owner_of(key) for key in settings.api_keys}
        self._hosts = {host.lower() for host in [*settings.allowed_hosts, settings.host]}
        self._is_public = settings.allow_anonymous
        self._last_good_host = b"localhost"
        self.origins = [origin.lower().rstrip("/") for origin in settings.cors_origins]

    async def admit(
        self, method: str, path: str, headers: dict[bytes, bytes], tokens: RowCache[str, TokenRow]
    ) -> Caller:
        """Who the request acts as. `tokens` finds a token by its digest."""
        is_preflight = method == "OPTIONS" and b"access-control-request-method" in headers
        if not self._owners:
            self._check_host(headers.get(b"host", b"localhost"))
        if is_preflight or not self._owners:
            self._check_origin(headers)
        secret = _bearer(headers)
        if is_preflight or not (secret or self._owners) or is_open(path):
            return _NOBODY
        digest = digest_of(secret)  # comparing digests tells a stopwatch nothing of the secrets
        if digest in self._owners:
            return digest, None
        if not looks_like_token(secret):
            if self._owners:
                raise Unauthorized(
                    "Send one of the server's API keys as `Authorization: Bearer KEY`."
                )
            return _NOBODY
        self._check_origin(headers)
        try:
            token = await tokens.get(digest)
        except NotFound:
            raise _ended() from None
        # A token lives only as long as the key that issued it is one of the server's.
        if token.expires_at <= now() or token.owner not in (self._owners or {ANONYMOUS}):
            raise _ended()
        if not is_open_to_tokens(method, path):
            raise Forbidden(
                "A token may only call its model's predict and boundary, and its metadata and "
                "infer under /v2. Anything else needs an API key."
            )
        return token.owner, token

    def _check_origin(self, headers: dict[bytes, bytes]) -> None:
        if b"origin" not in headers:
            return
        origin = headers[b"origin"].decode("latin-1")
        is_own_page = headers[b"origin"].partition(b"://")[2] == headers.get(b"host", b"")
        is_listed = origin in self.origins or "*" in self.origins
        if not (is_own_page or is_listed or re.fullmatch(LOCAL_ORIGINS, origin)):
            raise ForeignOrigin(
                "Pages from this Origin may not call the server. Add the origin to "
                "SEPARATRIX_CORS_ORIGINS."
            )

    def _check_host(self, header: bytes) -> None:
        """Keeps out a site that points its own name at this machine (DNS rebinding)."""
        if header == self._last_good_host:
            return
        name = re.sub(r":\d*$", "", header.decode("latin-1").lower()).strip("[]")
        is_listed = name in self._hosts or "*" in self._hosts
        is_local = is_loopback(name) or name.endswith(".localhost")
        if not (is_listed or is_local or (self._is_public and not _is_domain(name))):
            raise ForeignHost(
                "With no API keys the server answers only to its own names. Add this Host to "
                "SEPARATRIX_ALLOWED_HOSTS, or set SEPARATRIX_API_KEYS."
            )
        self._last_good_host = header


def _ended() -> Unauthorized:
    return Unauthorized("The token has expired or was revoked. Get another from its issuer.")


def _bearer(headers: dict[bytes, bytes]) -> str:
    """The key or the token that a request sends, if any."""
    scheme, _, secret = headers.get(b"authorization", b"").decode(errors="replace").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def _is_domain(name: str) -> bool:
    """Whether anyone could register the name: not an address, nor one without a dot."""
    with suppress(ValueError):
        ipaddress.ip_address(name)
        return False
    return "." in name
