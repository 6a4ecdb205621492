"""Guards: the steps of a call plan that test whether what a compilation read has changed."""

from __future__ import annotations

import functools
import gc
import operator
import types
from collections.abc import Sequence
from typing import Any

import numpy as np

from pydsl.dispatch.plans import PlanWriter
from pydsl.dispatch.reads import FUNCTION_MEMBERS, Read, is_internal
from pydsl.language import extensions
from pydsl.language.captures import MISSING, is_mutable, read, searched
from pydsl.language.kernels import KernelBase
from pydsl.language.types import has_immutable_datatype

_UNCHANGING = (
    *(tuple, str, range, types.MethodType),
    *(np.dtype, np.generic, np.ufunc, np.finfo, np.iinfo),
)
_GETTERS: dict[str, Any] = {
    "attribute": operator.attrgetter,
    "item": operator.itemgetter,
    "length": lambda key: len,
}


def write_guards(plan: PlanWriter, values: Sequence[Any], reads: Sequence[Read]) -> None:
    """Have a plan apply only while each read still finds what it finds now."""
    plan.guard_item(vars(extensions), "supplied")
    for value in values:
        if isinstance(value, types.FunctionType) and not is_internal(value):
            for name in FUNCTION_MEMBERS:
                plan.guard_member(value, name)
    for (kind, place, key), found in zip(reads, values[len(values) - len(reads) :], strict=True):
        holder = values[place]
        if place < 0 or _is_fixed(holder, key):
            continue
        if kind == "global":
            plan.guard_item(holder.__globals__, key)
            if key not in holder.__globals__:
                plan.guard_item(holder.__builtins__, key)
        elif kind == "cell":
            plan.guard_member(holder.__closure__[key], "cell_contents")
        elif kind == "member":
            _guard_class_member(plan, holder, key)
        elif kind == "attribute" and type(holder) is types.ModuleType and key in vars(holder):
            plan.guard_item(vars(holder), key)
        elif kind == "attribute" and _is_method_of_class(holder, key, found):
            plan.guard_no_attribute(holder, key)
            for name in (key, "__getattribute__"):
                _guard_class_member(plan, type(holder), name)
        elif kind == "item" and type(holder) is dict:
            plan.guard_item(holder, key)
        elif not isinstance(holder, types.FunctionType) or key not in FUNCTION_MEMBERS:
            tolerant = functools.partial(read, kind, key=key)
            plan.guard_read(holder, tolerant if found is MISSING else _GETTERS[kind](key))


def _is_fixed(holder: object, key: Any) -> bool:
    """Whether a read needs no guard. A user may set other attributes of a kernel or a member."""
    if has_immutable_datatype(holder):
        return bool(key == "__class__")
    if isinstance(holder, KernelBase):
        return bool(key == "py_func")
    return isinstance(holder, _UNCHANGING)


def _is_method_of_class(instance: object, name: str, found: object) -> bool:
    """Whether the read only binds a function of the class, which a guard need not do again."""
    cls = type(instance)
    return (
        isinstance(found, types.MethodType)
        and read("member", cls, name) is found.__func__
        and cls.__getattribute__ is object.__getattribute__
        and hasattr(instance, "__dict__")
        and name not in vars(instance)
    )


def _guard_class_member(plan: PlanWriter, cls: type, name: str) -> None:
    """Watch the dicts themselves, which costs far less than to repeat the lookup."""
    plan.guard_member(cls, "__mro__")
    for base in filter(is_mutable, searched(cls, name)):
        (members,) = gc.get_referents(vars(base))  # The dict behind the read-only proxy.
        plan.guard_item(members, name)
