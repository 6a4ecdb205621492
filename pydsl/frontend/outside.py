"""Objects from outside the compiled code. Each read is recorded, so that none can go stale."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterable
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from pydsl.errors import CompileError
from pydsl.frontend import limits, registry
from pydsl.frontend.advice import IN_A_FUNCTION
from pydsl.frontend.context import call, current
from pydsl.frontend.iterables import MAX_UNROLL
from pydsl.frontend.numbers import materialize
from pydsl.frontend.source import is_ours, nested_codes
from pydsl.frontend.text import is_plain
from pydsl.frontend.values import (
    Bound,
    BoxValue,
    Opaque,
    Record,
    Symbolic,
    active_heap,
    class_of,
    describe,
    is_number,
    parts,
)
from pydsl.language import typeof
from pydsl.language.captures import MISSING, Address, CaptureKind, is_instance, is_mutable, read
from pydsl.language.kernels import InterpretedBase, KernelBase
from pydsl.language.types import (
    NotPassed,
    has_immutable_datatype,
    has_stateful_datatype,
    make_sequence,
)

# Nobody rebinds what is in these, so calls need not check it.
_STABLE_PACKAGES = frozenset({"numpy", "math", "cmath", "operator", "builtins", "pydsl"})
_LIBRARIES = _STABLE_PACKAGES | sys.stdlib_module_names | {"ir", "dialects"}


def capture(kind: CaptureKind, holder: Any, key: Any = None) -> Any:
    """Read from a Python object, as a value for the kernel; `MISSING` if nothing is there."""
    context = current()
    index = context.captures.read(kind, holder, key)
    is_address = type(context.captures.entries[index].value) is Address
    if context.numbers.varies(index, active_heap.get() is not None) or is_address:
        return context.outside_value(index)
    return lift(context.captures.entries[index].value)


def watch_call(function: FunctionType, arguments: Iterable[Any]) -> None:
    """Record all that a function may read, since the interpreter runs it while compiling.

    That is its variables, the items of containers, and the attributes that its code names.
    """
    seen: set[Any] = set()
    for thing in (function, *parts(tuple(arguments))):
        _watch(thing, _names_in(function), seen)


def _names_in(function: FunctionType) -> frozenset[str]:
    return frozenset(name for code in nested_codes(function.__code__) for name in code.co_names)


def _watch(thing: Any, names: frozenset[str], seen: set[Any]) -> None:
    context = current()
    if isinstance(thing, FunctionType | MethodType):
        function = getattr(thing, "__func__", thing)
        names = _names_in(function) if isinstance(function, FunctionType) else names
    if (id(thing), names) in seen or len(seen) > MAX_UNROLL:
        return
    seen.add((id(thing), names))
    for kind, key in _readable(thing, names):
        index = context.captures.read(kind, thing, key)
        context.numbers.need_constant(index)
        _watch(context.captures.entries[index].value, names, seen)


def _readable(thing: Any, names: frozenset[str]) -> list[tuple[CaptureKind, Any]]:
    reads: list[tuple[CaptureKind, Any]] = []
    if isinstance(thing, FunctionType):
        if _package(thing.__globals__.get("__name__")) not in _LIBRARIES:
            reads += [("global", name) for name in sorted(names & {*thing.__globals__})]
            reads += [("cell", place) for place in range(len(thing.__closure__ or ()))]
    elif isinstance(thing, MethodType):
        reads += [("attribute", "__func__"), ("attribute", "__self__")]
    elif isinstance(thing, np.ndarray):
        reads += [("contents", None), ("attribute", "shape")] * (thing.size <= MAX_UNROLL)
    elif isinstance(thing, dict):
        reads += [("contents", None), *(("item", key) for key in thing)]
    elif isinstance(thing, list) or (isinstance(thing, tuple) and not is_plain(thing)):
        reads += [("length", None), *(("item", place) for place in range(len(thing)))]
    elif (
        isinstance(thing, ModuleType | type) or is_instance(thing) or has_immutable_datatype(thing)
    ):
        home = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", "")
        if _package(home) not in _LIBRARIES or is_instance(thing):
            reads += [("attribute", name) for name in sorted(names) if hasattr(thing, name)]
    return reads


def _package(module: object) -> str:
    return str(module).partition(".")[0]


def class_member(value: Any, name: str) -> Any:
    """What the value's class has under a name, or `MISSING`, which is recorded like any find."""
    cls = class_of(value)
    if not is_mutable(cls):
        return MISSING
    if not _is_run_time(value):
        capture("attribute", value, "__class__")
    return capture("member", cls, name)


def _is_run_time(value: Any) -> bool:
    """Whether the value only stands for a Python object, so that just its class can be read."""
    return isinstance(value, Symbolic | tuple | list)


def lift(value: Any) -> Any:
    """A Python object as a value for the kernel. Arrays are read in place, when it runs."""
    if typeof.has_memory(value) or has_stateful_datatype(value):
        return current().outside_value(current().captures.index(value))
    heap = active_heap.get()
    if heap and heap.must_copy(value):
        return heap.copied(value)
    if isinstance(value, tuple | list) and hasattr(value, "__dict__"):
        own = capture("contents", capture("attribute", value, "__dict__"))
        typeof.check_hides_nothing(type(value), own)
    if isinstance(value, tuple):
        check_iteration(type(value))
        limits.checked_size(value)
        may_vary = current().numbers.may_hold_varying(value)
        items = [
            item
            if isinstance(item, str) or (is_number(item) and not may_vary)
            else capture("item", value, position)
            for position, item in enumerate(value)
        ]
        return tuple.__new__(type(value), items)
    if isinstance(value, list):
        if type(value) is not list:
            _check_list_subclass(value)
        if len(value) > MAX_UNROLL:
            raise CompileError(
                f"a list from outside can have at most {MAX_UNROLL:,} items",
                help="make it an array, which is read in place",
            )
        limits.checked_size(value)
        items = [capture("item", value, position) for position in range(capture("length", value))]
        copy = make_sequence(type(value), items)
        return heap.standing_for(value, copy) if heap else copy
    return value


def check_iteration(cls: type) -> None:
    """Refuse a class of tuples with its own `__iter__`, and notice if it gains one."""
    if is_mutable(cls):
        capture("member", cls, "__iter__")
        typeof.check_iterates_plainly(cls)


def _check_list_subclass(value: list[Any]) -> None:
    cls = capture("attribute", value, "__class__")
    for name in ("__getitem__", "__len__", "__iter__"):
        if capture("member", cls, name) is not MISSING:
            raise CompileError(
                f"`{cls.__name__}` is a list with its own `{name}`, which is not supported",
                help="use `list(...)` of it",
            )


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


def suggestion(name: str, known: Iterable[str]) -> str:
    """Advice for a name that does not exist, if it is a plain misspelling of one that does."""
    import difflib  # slow to import

    others = sorted({*known} - {name})
    jumbled = [other for other in others if sorted(other.lower()) == sorted(name.lower())]
    nearest = jumbled or difflib.get_close_matches(name, others, 1, cutoff=0.8)
    return f"did you mean `{nearest[0]}`?" if nearest else ""


def load_attribute(value: Any, name: str) -> Any:
    for reader in registry.attribute_readers if active_heap.get() else ():
        if (found := reader(value, name)) is not NotImplemented:
            return found
    return find_attribute(value, name)


def find_attribute(value: Any, name: str) -> Any:
    """An attribute that no store can change."""
    if not _is_run_time(value):
        registry.load_foreign_rules(value)
    if (any_attribute := registry.fallback_attributes.get(type(value))) is not None:
        return any_attribute(value, name)
    if isinstance(value, Record) and value.cls is not dict and name in value.fields:
        if value.fields[name] is NotPassed:
            raise not_passed(value.cls, name)
        return value.fields[name]
    if isinstance(value, tuple) and name in getattr(value, "_fields", ()):
        return getattr(value, name)
    for cls in (
        value.cls if isinstance(value, Record | Opaque | BoxValue) else type(value)
    ).__mro__:
        if (getter := registry.attributes.get((cls, name))) is not None:
            if cls in (tuple, list) and _is_overridden(value, name):
                break
            return getter(value)
    if is_number(value) and not isinstance(value, Symbolic):
        found = getattr(value, name, None)
        is_constant = found is not None and is_plain(found)
        return found if is_constant else load_attribute(materialize(value), name)
    if class_of(value) is np.ndarray and registry.load_late_rules():
        return load_attribute(value, name)
    if isinstance(value, dict) and hasattr(dict, name):
        raise CompileError(
            f"`.{name}` of a dict is not supported", help="index it by constant keys"
        )
    found = _through_class(value, name)
    if found is MISSING and not _is_run_time(value):
        is_stable = _is_stable(value, name)
        found = getattr(value, name, MISSING) if is_stable else capture("attribute", value, name)
    if found is MISSING:
        raise no_attribute(value, name)
    return found


def _is_overridden(value: Any, name: str) -> bool:
    """Whether a user's subclass replaces a method of tuples or lists."""
    member = class_member(value, name)
    return member is not MISSING and getattr(member, "__module__", "") != "collections"


def _is_stable(value: Any, name: str) -> bool:
    if isinstance(value, KernelBase | InterpretedBase):
        return False
    if has_immutable_datatype(value):
        # The fingerprint covers an enum member's name and value, but not what is inside a list.
        is_builtin = name in ("name", "value") or hasattr(int, name) or hasattr(str, name)
        return is_builtin and name not in vars(value) and _is_frozen(getattr(value, name, None))
    if isinstance(value, ModuleType):
        # Tests often replace the functions that draw random numbers.
        return _package(value.__name__) in _STABLE_PACKAGES and value.__name__ != "numpy.random"
    home = getattr(value if isinstance(value, type) else type(value), "__module__", "")
    is_ours_or_numpy = home.partition(".")[0] in ("numpy", "pydsl")
    return is_ours_or_numpy or isinstance(value, str | range | slice)


def _is_frozen(value: Any) -> bool:
    return (
        all(map(_is_frozen, value))
        if isinstance(value, tuple)
        else (not isinstance(value, list) and is_plain(value))
    )


def _through_class(value: Any, name: str) -> Any:
    """A method or property that Python code defines, or a class's constant for a run-time value."""
    is_class = isinstance(value, type)
    cls = value if is_class else class_of(value)
    member = inspect.getattr_static(cls, name, MISSING)
    if member is MISSING or cls.__module__.partition(".")[0] in _STABLE_PACKAGES | registry.modules:
        return MISSING
    if not is_class and name in getattr(value, "__dict__", ()):
        return MISSING
    is_run_time = _is_run_time(value)
    is_method = isinstance(member, FunctionType | KernelBase | InterpretedBase) and not is_class
    if is_method and is_run_time:
        return Bound(class_member(value, name), value)
    if is_method or isinstance(member, classmethod):
        # Read through the instance, where an attribute may come to hide the method.
        method = capture("attribute", cls if is_run_time else value, name)
        if not isinstance(method, MethodType):
            return method
        return Bound(*(capture("attribute", method, part) for part in ("__func__", "__self__")))
    if isinstance(member, property) and not is_class:
        return call(capture("attribute", class_member(value, name), "fget"), value)
    is_data = isinstance(member, staticmethod) or not hasattr(member, "__get__")
    return capture("attribute", cls, name) if is_data and is_run_time else MISSING


def not_passed(cls: type, name: str) -> CompileError:
    return CompileError(
        f"`.{name}` is not a field of `{cls.__name__}`, so compiled code does not have it",
        help=f"declare it: `{name}: ... = field(init=False)`",
    )


def not_assignable(owner: Any, name: object) -> CompileError:
    return CompileError(
        f"`.{name}` of {describe(owner)} cannot be assigned",
        help="a kernel can assign the attributes of instances of Python classes, by constant names",
    )


def no_attribute(value: Any, name: str) -> CompileError:
    if isinstance(value, Symbolic | tuple | list) and hasattr(class_of(value), name):
        return CompileError(f"`.{name}` of {describe(value)} is not supported", help=IN_A_FUNCTION)
    owner = f"`{value.__name__}`" if isinstance(value, ModuleType | type) else describe(value)
    known = dir(class_of(value) if isinstance(value, Symbolic) else value)
    known += value.fields if isinstance(value, Record) else ()
    return CompileError(f"{owner} has no attribute `{name}`", help=suggestion(name, known))
