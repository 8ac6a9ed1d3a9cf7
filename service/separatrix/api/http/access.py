"""Who may call: API keys or, where there are none, only this machine's own pages and programs."""

import ipaddress
import re
from contextlib import suppress

from separatrix.errors import ForeignHost, ForeignOrigin, Unauthorized
from separatrix.settings import Settings, is_loopback
from separatrix.storage.owners import ANONYMOUS, owner_of

LOCAL_ORIGINS = r"https?://(([\w-]+\.)*localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?"

# These hold nobody's data. Everything else needs a key, so a new route is closed by default.
_OPEN_PATHS = re.compile(
    r"/(|docs|openapi\.json|healthz|readyz|metrics|v2/health/(live|ready)|(static|docs)/.*)"
)


def is_open(path: str) -> bool:
    return _OPEN_PATHS.fullmatch(path) is not None


class Access:
    def __init__(self, settings: Settings) -> None:
        self._owners = {owner_of(key) for key in settings.api_keys}
        self._hosts = {host.lower() for host in [*settings.allowed_hosts, settings.host]}
        self._is_public = settings.allow_anonymous
        self._last_good_host = b"localhost"
        self.origins = [origin.lower().rstrip("/") for origin in settings.cors_origins]

    def admit(self, method: str, path: str, headers: dict[bytes, bytes]) -> str:
        """The owner that the request acts as."""
        is_preflight = method == "OPTIONS" and b"access-control-request-method" in headers
        if not self._owners:
            self._check_host(headers.get(b"host", b"localhost"))
        if b"origin" in headers and (is_preflight or not self._owners):
            self._check_origin(headers[b"origin"], headers.get(b"host", b""))
        if not self._owners or is_preflight or is_open(path):
            return ANONYMOUS
        return self._authenticate(headers.get(b"authorization", b""))

    def _authenticate(self, header: bytes) -> str:
        scheme, _, key = header.decode(errors="replace").partition(" ")
        owner = owner_of(key.strip())  # comparing digests tells a stopwatch nothing of the keys
        if scheme.lower() != "bearer" or owner not in self._owners:
            raise Unauthorized("Send one of the server's API keys as `Authorization: Bearer KEY`.")
        return owner

    def _check_origin(self, header: bytes, host: bytes) -> None:
        origin = header.decode("latin-1")
        is_own_page = header.partition(b"://")[2] == host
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


def _is_domain(name: str) -> bool:
    """Nobody can register an address, or a name without a dot such as a container's."""
    with suppress(ValueError):
        ipaddress.ip_address(name)
        return False
    return "." in name
