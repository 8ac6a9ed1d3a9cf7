"""Compile a function when its module is imported, so that no request waits for the compiler."""

import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import types

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}

# numba notices a change to a function's own file only, but these are compiled into other files.
_SHARED = ("compiled.py", "lanes.py", "rows.py")
_SHARED_STAMP = zlib.crc32(b"".join(Path(__file__).with_name(f).read_bytes() for f in _SHARED))


def compiled(function: Function) -> Function:
    """Compile for the parameters' annotations (see `arrays`). There are no bounds checks."""
    hints = [parameter.annotation for parameter in inspect.signature(function).parameters.values()]
    signatures = dict.fromkeys(
        tuple(_machine_type(hint, real) for hint in hints) for real in ("float32", "float64")
    )
    function.__qualname__ += f"_{_SHARED_STAMP:x}"  # names the cache file
    return cast(Function, numba.njit(list(signatures), cache=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A helper that only compiled functions call."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


def _machine_type(hint: Any, real: str) -> Any:
    if hint in _SCALARS:
        return _SCALARS[hint]
    if isinstance(hint, type):  # a NamedTuple of these
        fields = [_machine_type(field, real) for field in hint.__annotations__.values()]
        return types.BaseTuple.from_types(fields, hint)
    dtype, ndim, written = hint.__metadata__[0]
    element = getattr(types, real if dtype == "real" else dtype)
    return types.Array(element, ndim, "C", readonly=not written)
