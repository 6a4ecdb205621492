"""What the refusal of a call says, and where it points."""

from __future__ import annotations

import builtins
import linecache
import os
import sysconfig
from types import FunctionType
from typing import Any

import numpy as np

from ir.location import Location
from pydsl.errors import CompileError, short_path
from pydsl.frontend import registry

_EQUIVALENTS = {"np.row_stack": "np.vstack", "np.frompyfunc": "np.vectorize"}
IN_A_FUNCTION = "use it in a function that is marked `@pydsl.interpreted`"
_IN_PYTHON = "call it in Python, as `pydsl.interpreted({}, returns=...)`"


def unsupported(callee: Any) -> CompileError:
    name = full_name(callee)
    advice = f"{_IN_PYTHON.format(name)}, or write it with `@pydsl.implements`"
    if isinstance(callee, type):
        advice = IN_A_FUNCTION
    if name in _EQUIVALENTS:
        advice = f"use `{_EQUIVALENTS[name]}`"
    return CompileError(f"`{name}` is not supported", help=advice)


def for_arrays(callee: Any) -> str:
    """Advice that names the ufunc which does to arrays what a function does to numbers, if any."""
    name = getattr(callee, "__name__", "")
    is_same = getattr(callee, "__module__", "") in ("math", "cmath") and name != "remainder"
    return f"for an array, use `np.{name}`" * (is_same and isinstance(vars(np).get(name), np.ufunc))


def full_name(function: Any) -> str:
    """A library's function with its public module, as in `scipy.linalg.expm`."""
    name, module = registry.name_of(function), str(getattr(function, "__module__", None) or "")
    public = "os" if module == os.name else module.partition("._")[0]
    is_own = isinstance(function, FunctionType) and not _is_installed(function.__code__.co_filename)
    is_builtin = vars(builtins).get(name) is function or public in ("", "builtins")
    is_plain = is_own or is_builtin or public.startswith("_")
    is_qualified = registry.is_numpy(function) or name.startswith(f"{public}.")
    return name if is_plain or is_qualified else f"{public}.{name}"


def is_third_party(function: Any, kernel: FunctionType) -> bool:
    """Whether it is Python code that was installed, and not with the kernel's own package."""
    if not isinstance(function, FunctionType):
        return False
    package, own = (str(f.__globals__.get("__name__")).split(".")[0] for f in (function, kernel))
    return package not in (own, "pydsl") and _is_installed(function.__code__.co_filename)


def _is_installed(file: str) -> bool:
    folders = file.split(os.sep)
    is_standard = file.startswith((sysconfig.get_path("stdlib") + os.sep, "<frozen "))
    return is_standard or "site-packages" in folders or "dist-packages" in folders


def has_text(place: Location | None) -> bool:
    return place is not None and bool(linecache.getline(place.file, place.line))


def _is_users(place: Location) -> bool:
    return has_text(place) and not _is_installed(place.file)


def at_the_call(error: CompileError, function: Any, call: Location) -> CompileError:
    """A refusal inside a library, which the user cannot edit, as one of the user's call of it."""
    inside = error.location and error.location.find_file()
    if not inside or inside.file == call.file or _is_users(inside):
        return error  # It is about code of the user's, which the library called.
    name = full_name(function)
    return CompileError(
        f"`{name}` cannot be compiled",
        call,
        help=_IN_PYTHON.format(name),
        notes=[f"at {short_path(inside.file)}:{inside.line}, {error.message}"],
    )
