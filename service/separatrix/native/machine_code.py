"""Which processor compiled code is for, and where numba keeps it between runs."""

import os
import platform
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import llvmlite.binding
import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, InTreeCacheLocator
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

from separatrix import logs

# What each level of the x86-64 psABI adds to the one before. NumPy itself needs the second.
_X86_LEVELS = {
    "x86-64-v3": ("avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"),
    "x86-64-v4": ("avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"),
}
_CRC_RESIDUE = 0x2144DF1C  # the CRC-32 of any bytes that end with their own CRC-32


def portable_target(machine: str, features: Mapping[str, bool]) -> str:
    """The best family of processors that this one belongs to."""
    target = "x86-64-v2" if machine == "x86_64" else "generic"
    for level, needed in _X86_LEVELS.items():
        if not all(map(features.get, needed)):
            break
        target = level
    return target


@cache
def _family() -> str:
    return portable_target(platform.machine(), llvmlite.binding.get_host_cpu_features())


def register_bytes() -> int:
    """The width of the SIMD registers that code is compiled for."""
    return 64 if (numba.config.CPU_NAME or _family()) == "x86-64-v4" else 32


def configure_polars() -> None:
    """Have Polars load its AVX2 build where that runs. By itself it takes its slower one."""
    if _family() in _X86_LEVELS:
        os.environ.setdefault("POLARS_PREFER_PKG", "32")


def configure_numba() -> str:
    """Set numba's target and cache, and return a text that tells its code from any other's.

    Code is for this very processor, unless it was compiled ahead, as a container image's is.
    """
    if os.environ.get("SEPARATRIX_PORTABLE_CODE") == "true":
        os.environ.setdefault("NUMBA_CPU_NAME", _family())
        os.environ.setdefault("NUMBA_CPU_FEATURES", "")
    os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = f"{__name__}.{CodeLocator.__name__}"
    numba.config.reload_config()
    name, features = numba.config.CPU_NAME, numba.config.CPU_FEATURES
    if features is None:
        features = llvmlite.binding.get_host_cpu_features().flatten()
    name = name or llvmlite.binding.get_host_cpu_name()
    return f"{numba.__version__} {platform.python_version_tuple()[:2]} {name} {features}"


class CodeLocator(InTreeCacheLocator):
    """Gives numba the folder that has a function's code, or else the first that can take it.

    numba's own locators must be able to write in order to read, and they trust a damaged file.
    """

    def __init__(self, function: Callable[..., Any], file: str, folder: Path) -> None:
        super().__init__(function, file)
        self._folder = folder

    def get_cache_path(self) -> str:
        return str(self._folder)

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> Self | None:
        for folder in _folders(file):
            with suppress(OSError):
                if (files := _files(function, folder)) and all(map(_is_sealed, files)):
                    return cls(function, file, folder)
        _announce_compiling()
        for folder in _folders(file, create=True):
            with suppress(OSError):
                locator = cls(function, file, folder)
                locator.ensure_cache_path()
                for damaged in _files(function, folder):
                    damaged.unlink(missing_ok=True)
                return locator
        return None


class _LeanCode(CompileResultCacheImpl):
    def reduce(self, result: Any) -> Any:
        """Leave out empty environments. Loading one imports its module, and some import SciPy."""
        *parts, environments = super().reduce(result)
        return *parts, [environment for environment in environments if environment.consts]

    def rebuild(self, context: Any, payload: Any) -> Any:
        """Keep the bitcode unparsed until a caller has to be compiled."""
        result, (_name, _kind, (_code, bitcode)) = super().rebuild(context, payload), payload[0]
        result.library._shared_module = None
        result.library._get_module_for_linking = partial(llvmlite.binding.parse_bitcode, bitcode)
        return result


class CodeCache(FunctionCache):
    """numba's cache, less what only compiling needs, which is a quarter of a server at rest."""

    _impl_class = _LeanCode

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # numba would load its whole compiler here
        return self._load_overload(signature, context)


def seal(function: Callable[..., Any], folder: str) -> None:
    """End a function's new cache files with a checksum, which numba reads past."""
    for file in _files(function, Path(folder)):
        if not _is_sealed(file):
            with file.open("r+b") as opened:
                opened.write(zlib.crc32(opened.read()).to_bytes(4, "little"))


def _is_sealed(file: Path) -> bool:
    content = file.read_bytes()
    return len(content) > 4 and zlib.crc32(content) == _CRC_RESIDUE


def _files(function: Callable[..., Any], folder: Path) -> list[Path]:
    mark = f".{function.__qualname__}-"
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208
    return [folder / name for name in names if mark in name and name.endswith((".nbi", ".nbc"))]


def _folders(source: str, *, create: bool = False) -> Iterator[Path]:
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR)
    yield Path(source).with_name("__pycache__")
    yield user_cache_path("separatrix")
    # For a user with no home. Cached code is run, so no other user may be able to write here.
    with suppress(OSError, AttributeError):  # Windows has no `getuid`
        private = Path(tempfile.gettempdir(), f"separatrix-code-{os.getuid()}")
        if create:
            private.mkdir(mode=0o700, exist_ok=True)
        found = private.lstat()
        if found.st_uid == os.getuid() and not found.st_mode & 0o077:
            yield private


@cache
def _announce_compiling() -> None:
    logs.write("info", "Compiling the solvers. A first start takes about a minute.")
