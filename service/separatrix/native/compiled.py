"""Compile a function when its module is imported, so that no request waits for the compiler."""

import inspect
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.extending import is_jitted

from separatrix.native.machine_code import CodeCache, configure_numba, configure_polars, seal

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}

# These are compiled into other files' functions.
_SHARED = ("compiled.py", "lanes.py")

_TARGET = configure_numba()
configure_polars()


def compiled(function: Function) -> Function:
    """Compile for the parameters' annotations (see `arrays`). There are no bounds checks."""
    hints = [parameter.annotation for parameter in inspect.signature(function).parameters.values()]
    signatures = dict.fromkeys(
        tuple(_machine_type(hint, real) for hint in hints) for real in ("float32", "float64")
    )
    function.__qualname__ += f"_{_stamp(function.__module__):x}"  # names the cache file
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # there may be no folder to write in
        dispatcher._cache = CodeCache(function)
    for signature in signatures:
        with suppress(OSError):  # the disk is full, so the next start compiles again
            dispatcher.compile(signature)
    if dispatcher.stats.cache_misses and dispatcher.stats.cache_path:
        with suppress(OSError):
            seal(function, dispatcher.stats.cache_path)
    dispatcher.disable_compile()
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """A helper that only compiled functions call. It can't allocate, so it counts no references."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(_nrt=False, **options, **_OPTIONS)(function))


@cache
def _stamp(name: str) -> int:
    """A checksum of the target and of every source in a module's code. numba watches one file."""
    module = sys.modules[name]
    used = [value for value in vars(module).values() if is_jitted(value) or _is_record(value)]
    others = {value.__module__ for value in used} - {name}
    files = [Path(inspect.getfile(module)), *map(Path(__file__).with_name, _SHARED)]
    sources = b"".join(map(Path.read_bytes, files))
    return zlib.crc32(_TARGET.encode() + sources, sum(map(_stamp, others)))


def _is_record(value: object) -> bool:
    """Whether this is one of our named tuples, whose layout compiled code relies on."""
    is_tuple = isinstance(value, type) and issubclass(value, tuple)
    return is_tuple and value.__module__.startswith("separatrix.")


def _machine_type(hint: Any, real: str) -> Any:
    if hint in _SCALARS:
        return _SCALARS[hint]
    if isinstance(hint, type):  # a NamedTuple of these
        fields = [_machine_type(field, real) for field in hint.__annotations__.values()]
        return types.BaseTuple.from_types(fields, hint)
    dtype, ndim, written = hint.__metadata__[0]
    element = getattr(types, real if dtype == "real" else dtype)
    return types.Array(element, ndim, "C", readonly=not written)
