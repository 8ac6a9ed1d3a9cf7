"""Which processor compiled code is for, and where it is kept between runs.

numba's own cache must be able to write in order to read, and fails where it can write nowhere.
"""

import os
import platform
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import llvmlite.binding
from numba.core import caching, config
from numba.core.runtime import rtsys

from separatrix import logs

# What each level of the x86-64 psABI adds to the one before. NumPy itself needs the second.
_X86_LEVELS = {
    "x86-64-v3": ("avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"),
    "x86-64-v4": ("avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"),
}


def portable_target(machine: str, features: Mapping[str, bool]) -> str:
    """The best family of processors that this one belongs to."""
    target = "x86-64-v2" if machine == "x86_64" else "generic"
    for level, needed in _X86_LEVELS.items():
        if not all(map(features.get, needed)):
            break
        target = level
    return target


@cache
def choose_target() -> str:
    """Code is for this very processor, unless it was compiled ahead, as a container image's is."""
    family = portable_target(platform.machine(), llvmlite.binding.get_host_cpu_features())
    if os.environ.get("SEPARATRIX_PORTABLE_CODE") == "true":
        os.environ.setdefault("NUMBA_CPU_NAME", family)
        os.environ.setdefault("NUMBA_CPU_FEATURES", "")
        config.reload_config()
    return str(config.CPU_NAME or family)


def register_bytes() -> int:
    return 64 if choose_target() == "x86-64-v4" else 32


class _BesideTheSource(caching.InTreeCacheLocator):
    def ensure_cache_path(self) -> None:
        """It is only read, so it needn't exist or be writable."""


class _InTheTemporaryFolder(caching.UserWideCacheLocator):
    """For a user with no home. Cached code is run, so no other user may be able to write here."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)
        self._root = Path(tempfile.gettempdir(), f"separatrix-code-{os.getuid()}")
        self._cache_path = str(self._root / self.get_suitable_cache_subpath(file))

    def ensure_cache_path(self) -> None:
        self._root.mkdir(mode=0o700, exist_ok=True)
        found = self._root.lstat()
        if found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise PermissionError(self._root)
        super().ensure_cache_path()


class _QuickCache(caching.Cache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first load its whole compiler, and finished code needs only the runtime."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def _cache_in(*places: type) -> Any:
    """numba's cache, in the first of these places that accepts."""
    finder = type("Finder", (caching.CompileResultCacheImpl,), {"_locator_classes": places})
    return type("Cache", (_QuickCache,), {"_impl_class": finder})


_Installed = _cache_in(_BesideTheSource)
_Writable = _cache_in(
    caching.UserProvidedCacheLocator,
    caching.InTreeCacheLocator,
    caching.UserWideCacheLocator,
    _InTheTemporaryFolder,
)


class CodeCache(caching.NullCache):
    """Reads the code that came with the installation, or else keeps its own wherever it can."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        code = None
        with suppress(OSError):
            code = _Installed(self._function).load_overload(signature, context)
        with suppress(OSError):
            code = code or self._writable.load_overload(signature, context)
        if code is None:
            _announce()
        return code

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(OSError):  # on a full disk, the next start compiles again
            self._writable.save_overload(signature, code)

    @cached_property
    def _writable(self) -> Any:
        try:
            return _Writable(self._function)
        except (RuntimeError, OSError):
            return caching.NullCache()


@cache
def _announce() -> None:
    logs.write("info", "Compiling the solvers. A first start takes about half a minute.")
