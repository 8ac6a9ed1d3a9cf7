"""The server's settings. Each is also a variable: `port` is SEPARATRIX_PORT."""

import ipaddress
import os
import re
from difflib import get_close_matches
from importlib.util import find_spec
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from separatrix.limits import Limits
from separatrix.native.threads import allowed_cores

ROOT_PATH_PATTERN = r"((/[A-Za-z0-9._~%@:+-]+)*/?)"

_PREFIX = "SEPARATRIX_"
_CLUSTER_PLACES = 16
_LINGER_SECONDS = 3
# What Kubernetes sets for each Service, here for one whose name starts with ours.
_SERVICE_LINK = re.compile(r"(.+_)?(SERVICE_(HOST|PORT.*)|PORT_\d+_.+)|.+_PORT")


def _split(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


CommaSeparated = Annotated[list[str], NoDecode, BeforeValidator(_split)]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _default_linger(settings: dict[str, Any]) -> int:
    """Linger if others can reach the server: a load balancer is slow to hear of a stop."""
    is_alone = is_loopback(settings.get("host", "")) and "KUBERNETES_SERVICE_HOST" not in os.environ
    return 0 if is_alone else _LINGER_SECONDS


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    root_path: str = Field("", pattern=f"^{ROOT_PATH_PATTERN}$")
    workers: PositiveInt = 1
    log_level: Literal["info", "warning", "error"] = "info"
    keep_alive_seconds: PositiveInt = 75  # outlasts the 60 s for which load balancers reuse one
    linger_seconds: NonNegativeInt = Field(default_factory=_default_linger)
    drain_seconds: NonNegativeFloat = 5

    api_keys: CommaSeparated = Field([], repr=False)
    allow_anonymous: bool = False
    allowed_hosts: CommaSeparated = []
    cors_origins: CommaSeparated = []

    database_url: str | None = Field(None, repr=False)
    ephemeral: bool = False
    cache_bytes: NonNegativeInt = 512 * 2**20
    upload_bytes: PositiveInt = 512 * 2**20
    upload_wait_seconds: PositiveFloat = 60
    max_work_seconds: PositiveFloat = 600

    token_max_body_bytes: PositiveInt = 2**20
    token_max_rows: PositiveInt = 1000
    token_max_cells: PositiveInt = 1_000_000
    token_max_resolution: PositiveInt = 200
    token_max_work_seconds: PositiveFloat = 5

    dask_scheduler: str | None = None
    job_workers: PositiveInt | None = None
    quick_fit_seconds: NonNegativeFloat = 1.5
    max_fit_seconds: PositiveFloat = 3600
    max_queued_jobs: PositiveInt = 32
    max_job_attempts: PositiveInt = 3

    @model_validator(mode="before")
    @classmethod
    def _choose_port(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Take PORT, as hosting platforms set it, unless SEPARATRIX_PORT is given.

        A Kubernetes Service named `separatrix` sets the latter to its own address.
        """
        if "://" in str(given.get("port")):
            del given["port"]
        port = os.environ.get("PORT", "")
        return {"port": port} | given if port.isdecimal() else given

    @model_validator(mode="after")
    def _refuse_an_open_door(self) -> Self:
        if not (is_loopback(self.host) or self.api_keys or self.allow_anonymous):
            raise ValueError(
                f"On {self.host}, anyone who can reach this machine could read your models and "
                "their training rows. Set SEPARATRIX_API_KEYS, or SEPARATRIX_ALLOW_ANONYMOUS=true "
                "if that is what you want."
            )
        return self

    @model_validator(mode="after")
    def _require_dask(self) -> Self:
        if self.dask_scheduler and not find_spec("distributed"):
            raise ValueError(
                "SEPARATRIX_DASK_SCHEDULER needs Dask. Install Separatrix with its `dask` extra."
            )
        return self

    @property
    def long_fits(self) -> int:
        """How many long fits each worker runs at once."""
        default = _CLUSTER_PLACES if self.dask_scheduler else allowed_cores()
        return max(1, (self.job_workers or default) // self.workers)

    @property
    def limits(self) -> Limits:
        """The limits alone, to send to a worker that has no need of keys or passwords."""
        return Limits(**self.model_dump(include=set(Limits.model_fields)))

    @property
    def for_tokens(self) -> Self:
        """These settings, with each limit lowered to its `token_` namesake."""
        lowered = {
            name: min(getattr(self, name), getattr(self, f"token_{name}")) for name in _TOKEN_LIMITS
        }
        return self.model_copy(update=lowered)


_TOKEN_LIMITS = [name.removeprefix("token_") for name in Settings.model_fields if "token_" in name]


def name_token_limits(message: str) -> str:
    """Reword a refusal to name the variable that a token's request is held to."""
    for name in map(str.upper, _TOKEN_LIMITS):
        message = message.replace(_PREFIX + name, f"{_PREFIX}TOKEN_{name}")
    return message


def misspelt_variables() -> dict[str, str]:
    """Variables that are nearly settings, such as SEPARATRIX_API_KEY, and what they resemble."""
    known = [name.upper() for name in Settings.model_fields]
    given = {name.removeprefix(_PREFIX) for name in os.environ if name.startswith(_PREFIX)}
    return {
        _PREFIX + name: _PREFIX + meant
        for name in given.difference(known)
        if not _SERVICE_LINK.fullmatch(name)
        for meant in get_close_matches(name, known, n=1, cutoff=0.8)
    }
