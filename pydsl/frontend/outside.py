"""Objects from outside the compiled code. Each read is recorded, so that none can go stale."""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from pydsl.errors import CompileError
from pydsl.frontend import limits, registry
from pydsl.frontend.context import call, current
from pydsl.frontend.iterables import MAX_UNROLL
from pydsl.frontend.numbers import materialize
from pydsl.frontend.source import is_ours
from pydsl.frontend.text import is_plain
from pydsl.frontend.values import Bound, Opaque, Record, Symbolic, class_of, describe, is_number
from pydsl.language.captures import MISSING, CaptureKind, read
from pydsl.language.kernels import KernelBase
from pydsl.language.types import has_immutable_datatype

# Nobody rebinds what is in these, so calls need not check it.
_STABLE_PACKAGES = frozenset({"numpy", "math", "cmath", "operator", "builtins", "pydsl"})


def capture(kind: CaptureKind, holder: Any, key: Any = None) -> Any:
    """Read from a Python object, as a value for the kernel; `MISSING` if nothing is there."""
    captures = current().captures
    return lift(captures.entries[captures.read(kind, holder, key)].value)


def lift(value: Any) -> Any:
    """A Python object as a value for the kernel. Arrays are read in place, when it runs."""
    if isinstance(value, np.ndarray):
        return current().global_array(value)
    if isinstance(value, tuple):
        limits.checked_size(value)
        items = [
            item if is_number(item) or isinstance(item, str) else capture("item", value, position)
            for position, item in enumerate(value)
        ]
        return tuple.__new__(type(value), items)
    if type(value) is list:
        if len(value) > MAX_UNROLL:
            raise CompileError(
                f"a list from outside can have at most {MAX_UNROLL:,} items",
                help="make it an array, which is read in place",
            )
        limits.checked_size(value)
        return [capture("item", value, position) for position in range(capture("length", value))]
    return value


def load_global(function: FunctionType, name: str) -> Any:
    free = function.__code__.co_freevars
    place: tuple[CaptureKind, Any, Any] = ("global", function, name)
    if name in free:
        place = ("cell", function, free.index(name))
    value = read(*place) if is_ours(function) else capture(*place)
    if value is MISSING:
        advice = suggestion(name, [*function.__globals__, *function.__code__.co_varnames, *free])
        owner = function.__qualname__.rpartition(".")[0]
        if hasattr(function.__globals__.get(owner), name):
            advice = f"did you mean `{owner}.{name}`?"
        advice = advice or "define it before the kernel's first call"
        raise CompileError(f"`{name}` is not defined", help=advice)
    return value


def suggestion(name: str, known: Iterable[str], wording: str = "did you mean `{}`?") -> str:
    """Advice that names the other name most like this one, if any is close."""
    import difflib  # slow to import

    nearest = difflib.get_close_matches(name, {*known} - {name}, 1)
    return wording.format(*nearest) if nearest else ""


def load_attribute(value: Any, name: str) -> Any:
    if isinstance(value, Record) and value.cls is not dict and name in value.fields:
        return value.fields[name]
    if isinstance(value, tuple) and name in getattr(value, "_fields", ()):
        return getattr(value, name)
    for cls in (value.cls if isinstance(value, Record | Opaque) else type(value)).__mro__:
        if (getter := registry.attributes.get((cls, name))) is not None:
            return getter(value)
    if is_number(value) and not isinstance(value, Symbolic):
        found = getattr(value, name, None)
        is_constant = found is not None and is_plain(found)
        return found if is_constant else load_attribute(materialize(value), name)
    if isinstance(value, dict) and hasattr(dict, name):
        raise CompileError(
            f"`.{name}` of a dict is not supported", help="index it by constant keys"
        )
    found = _through_class(value, name)
    if found is MISSING and not isinstance(value, Symbolic | tuple | list):
        is_stable = _is_stable(value, name)
        found = getattr(value, name, MISSING) if is_stable else capture("attribute", value, name)
    if found is MISSING:
        raise _no_attribute(value, name)
    return found


def _is_stable(value: Any, name: str) -> bool:
    if has_immutable_datatype(value):
        return name not in vars(value)
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] in _STABLE_PACKAGES
    home = getattr(value if isinstance(value, type) else type(value), "__module__", "")
    is_ours_or_numpy = home.partition(".")[0] in ("numpy", "pydsl")
    return is_ours_or_numpy or isinstance(value, str | range | slice)


def _through_class(value: Any, name: str) -> Any:
    """A method or property that Python code defines, or a class's constant for a run-time value."""
    is_class = isinstance(value, type)
    cls = value if is_class else class_of(value)
    member = inspect.getattr_static(cls, name, MISSING)
    if member is MISSING or cls.__module__.partition(".")[0] in _STABLE_PACKAGES | registry.modules:
        return MISSING
    if isinstance(member, classmethod):
        return Bound(capture("attribute", capture("attribute", cls, name), "__func__"), cls)
    if is_class or name in getattr(value, "__dict__", ()):
        return MISSING
    is_run_time = isinstance(value, Symbolic | tuple)
    if not is_run_time:
        capture("attribute", value, "__class__")
    if isinstance(member, FunctionType | KernelBase):
        return Bound(capture("attribute", cls, name), value)
    if isinstance(member, property):
        return call(capture("attribute", capture("attribute", cls, name), "fget"), value)
    is_data = isinstance(member, staticmethod) or not hasattr(member, "__get__")
    return capture("attribute", cls, name) if is_data and is_run_time else MISSING


def _no_attribute(value: Any, name: str) -> CompileError:
    if isinstance(value, Symbolic | tuple | list) and hasattr(class_of(value), name):
        supported = [known for cls, known in registry.attributes if cls is type(value)]
        advice = suggestion(name, supported, "the nearest that is: `{}`")
        if isinstance(value, list):
            advice = "a list cannot change here: fill an array instead"
        return CompileError(f"`.{name}` of {describe(value)} is not supported", help=advice)
    owner = f"`{value.__name__}`" if isinstance(value, ModuleType | type) else describe(value)
    known = dir(class_of(value) if isinstance(value, Symbolic) else value)
    known += value.fields if isinstance(value, Record) else ()
    return CompileError(f"{owner} has no attribute `{name}`", help=suggestion(name, known))
