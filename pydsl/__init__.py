"""Compile ordinary Python and NumPy functions to MLIR, and run them as native code."""

import importlib.util
import os
from typing import TYPE_CHECKING, Any

from pydsl import lazy
from pydsl.runtime import threadpools as _threadpools

if TYPE_CHECKING:
    from typing import Annotated, TypeAlias, TypeVar

    from pydsl.api.autotune import autotune
    from pydsl.api.emit import emit
    from pydsl.api.from_source import from_source
    from pydsl.api.jit import jit
    from pydsl.api.kernel import Kernel, compile
    from pydsl.api.threads import set_num_threads
    from pydsl.errors import CompileError, PerformanceWarning
    from pydsl.language.extensions import implements, intrinsic
    from pydsl.language.interpreted import interpreted
    from pydsl.language.ranges import affine_range, pndindex, prange, static_range
    from pydsl.language.schedule import Schedule
    from pydsl.language.types import c64, c128, f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64
    from pydsl.runtime.pool import get_num_threads

    _T = TypeVar("_T")
    Const: TypeAlias = Annotated[_T, "Const"]
    # No generic class can take `4` or `"N"` as an argument, but what is `Any` takes anything.
    Array: Any
    Tensor: Any
    Vector: Any

__version__ = "0.1.0"

__all__ = [
    "Array",
    "CompileError",
    "Const",
    "Kernel",
    "PerformanceWarning",
    "Schedule",
    "Tensor",
    "Vector",
    "affine_range",
    "autotune",
    "c64",
    "c128",
    "compile",
    "emit",
    "f16",
    "f32",
    "f64",
    "from_source",
    "get_num_threads",
    "i8",
    "i16",
    "i32",
    "i64",
    "implements",
    "interpreted",
    "intrinsic",
    "jit",
    "pndindex",
    "prange",
    "set_num_threads",
    "static_range",
    "u8",
    "u16",
    "u32",
    "u64",
]


def __getattr__(name: str) -> Any:
    globals()[name] = lazy.public(name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def _check_is_ours(package: str) -> None:
    """`ir` and `dialects` are top-level names, which a user's file or another project can take.

    This reads the package's first file, since a warm start must not import it.
    """
    spec = importlib.util.find_spec(package)
    ours = os.path.join(os.path.dirname(os.path.dirname(__file__)), package, "__init__.py")
    folder = spec and next(iter(spec.submodule_search_locations or ()), None)
    found = spec and (spec.origin or (folder and os.path.join(folder, "__init__.py")))
    needs = f"pydsl needs its own package `{package}`, but"
    if found and os.path.realpath(found) != os.path.realpath(ours):
        raise ImportError(
            f"{needs} {(spec and spec.origin) or folder} hides it: rename that, or if it is "
            "another project's, give each an environment of its own"
        )
    try:
        is_ours = b'_PROJECT = "pydsl"' in __spec__.loader.get_data(ours)  # type: ignore[union-attr]
    except OSError:
        is_ours = not __file__.endswith(".py")  # Only bytecode was installed.
    if not is_ours:
        raise ImportError(
            f"{needs} {ours} has been overwritten or removed, as by another project with a "
            "package of that name: uninstall that project, and then reinstall pydsl"
        )


_check_is_ours("ir")
_check_is_ours("dialects")
_threadpools.register_when_imported(__version__)
