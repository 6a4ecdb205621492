"""Compile ordinary Python and NumPy functions to MLIR, and run them as native code."""

import importlib
import importlib.util
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing import Annotated, TypeAlias, TypeVar

    from pydsl.errors import CompileError
    from pydsl.executable import jit
    from pydsl.extensions import implements
    from pydsl.generated import from_source
    from pydsl.intrinsics import intrinsic
    from pydsl.kernel import Kernel, compile
    from pydsl.parallel import prange, set_num_threads
    from pydsl.ranges import affine_range, static_range
    from pydsl.schedule import Schedule
    from pydsl.tuning import autotune
    from pydsl.types import c64, c128, f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64

    _T = TypeVar("_T")
    Const: TypeAlias = Annotated[_T, "Const"]
    # No generic class can take `4` or `"N"` as an argument, but what is `Any` takes anything.
    Array: Any
    Tensor: Any
    Vector: Any

__all__ = [
    "Array",
    "CompileError",
    "Const",
    "Kernel",
    "Schedule",
    "Tensor",
    "Vector",
    "affine_range",
    "autotune",
    "c64",
    "c128",
    "compile",
    "f16",
    "f32",
    "f64",
    "from_source",
    "i8",
    "i16",
    "i32",
    "i64",
    "implements",
    "intrinsic",
    "jit",
    "prange",
    "set_num_threads",
    "static_range",
    "u8",
    "u16",
    "u32",
    "u64",
]

_MODULES = {
    # Each is imported when one of its names is first used, so that `pydsl opt` needs no NumPy.
    "annotations": "Array Const Tensor",
    "errors": "CompileError",
    "executable": "jit",
    "extensions": "implements",
    "intrinsics": "intrinsic",
    "generated": "from_source",
    "kernel": "Kernel compile",
    "parallel": "prange set_num_threads",
    "ranges": "affine_range static_range",
    "vectors": "Vector",
    "schedule": "Schedule",
    "tuning": "autotune",
    "types": "c64 c128 f16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64",
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names.split():
            globals()[name] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__


def _check_not_hidden(package: str) -> None:
    """`ir` and `dialects` are top-level names, which a file of the user's can take."""
    spec = importlib.util.find_spec(package)
    ours = os.path.join(os.path.dirname(os.path.dirname(__file__)), package, "__init__.py")
    found = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
    if found and os.path.realpath(found) != os.path.realpath(ours):
        raise ImportError(
            f"pydsl needs its own package `{package}`, but {found} hides it: rename that"
        )


_check_not_hidden("ir")
_check_not_hidden("dialects")
