"""Guards: the steps of a call plan that test whether what a compilation read has changed.

Most objects must stay the very same. Instances and numbers that vary are instead read again by
each call into the plan's registers, as are the arrays, containers and methods of instances.

A guard expects what the read found, never what is there when the guard is written: another thread
may have changed it since.
"""

from __future__ import annotations

import collections
import functools
import gc
import operator
import types
from collections.abc import Sequence
from typing import Any

import numpy as np

from pydsl.dispatch.manifests import Manifest
from pydsl.dispatch.plans import PlanWriter
from pydsl.dispatch.reads import FUNCTION_MEMBERS, is_internal, is_literal
from pydsl.language import extensions
from pydsl.language.captures import (
    MISSING,
    Address,
    is_instance,
    is_mutable,
    raised_faults,
    read,
    searched,
)
from pydsl.language.kernels import KernelBase
from pydsl.language.types import Constant, has_immutable_datatype, has_stateful_datatype

_UNCHANGING = (
    *(tuple, str, range, types.MethodType, types.BuiltinMethodType),
    *(np.dtype, np.generic, np.ufunc, np.finfo, np.iinfo),
)
_OWNED = (np.ndarray, np.void, tuple, list, dict, types.MethodType, functools.partial, Address)


class Guards:
    """Has a plan apply only while each read finds what it finds now, or an equivalent."""

    def __init__(self, plan: PlanWriter, manifest: Manifest, values: Sequence[Any]) -> None:
        self.plan = plan
        self.registers: dict[int, int] = {}
        """For each place that is read into one."""
        self.form: list[Any] = []
        """What the plan expects of instances. One that expects something else has other uses."""
        self._loose = set(manifest.loose)
        self._pinned: set[int] = set()
        functions = {id(f): f for f in values if isinstance(f, types.FunctionType)}.values()
        self._codes = collections.Counter(id(function.__code__) for function in functions)
        plan.guard_item(vars(extensions), "supplied", extensions.supplied)
        roots = len(values) - len(manifest.reads)
        for place, value in enumerate(values):
            kind, holder, key = manifest.reads[place - roots] if place >= roots else ("", -1, None)
            if holder >= 0:
                self._guard_read(place, value, kind, values[holder], key)
            elif (is_instance(value) or place in self._loose) and not plan.holds(value):
                plan.select(value)
                plan.hold(value)
            else:
                self._pinned.add(id(value))
        for function in functions:
            self._guard_function(function)

    def _guard_read(self, place: int, found: Any, kind: Any, holder: Any, key: Any) -> None:
        plan = self.plan
        in_register = plan.holds(holder)
        if kind == "errstate":
            self.form.append(found)
        if in_register and key == "__class__" and found is type(holder):
            return
        if self._is_read_again(place, found, in_register and kind != "global", key):
            self._repeat(found, kind, holder, key)
            is_new = not plan.holds(found)
            self.registers[place] = plan.hold(found)
            if is_new and isinstance(found, tuple):
                plan.select(found)
                plan.expect(plan.convert(found, tuple.__len__))
            self.form.append((type(found), is_new, isinstance(found, tuple) and len(found)))
            return
        self._pinned.add(id(found))
        if in_register and kind != "global":
            self._repeat(found, kind, holder, key)
            plan.expect(found)
            self.form.append(Constant(found))
        elif kind == "foreign":
            if source := getattr(found, "source", None):
                plan.guard_item(*source)
        elif not _is_fixed(holder, key):
            self._guard_fixed_holder(found, kind, holder, key)

    def _is_read_again(self, place: int, found: Any, is_owned: bool, key: Any) -> bool:
        if place in self._loose or self.plan.holds(found) or is_instance(found):
            return True
        if not is_owned or id(found) in self._pinned:
            return False
        if isinstance(found, types.FunctionType):
            # Each instance may have a closure of its own. Two that are alike may be told apart.
            is_alone = self._codes[id(found.__code__)] == 1
            return bool(found.__closure__) and is_alone and key != "__func__"
        return (isinstance(found, _OWNED) and not is_literal(found)) or has_stateful_datatype(found)

    def _repeat(self, found: Any, kind: Any, holder: Any, key: Any) -> None:
        """Have the next step take what the read finds."""
        plan = self.plan
        if kind == "global" and key in holder.__globals__:
            plan.select(key)
            plan.convert(key, holder.__globals__.__getitem__)
            return
        if kind == "cell" and not plan.holds(holder):
            kind, holder, key = "attribute", holder.__closure__[key], "cell_contents"
        plan.select(holder)
        if found is not MISSING and kind == "attribute":
            plan.read_attribute(holder, key)
        elif found is not MISSING and kind == "item" and type(holder) in (tuple, list, dict):
            plan.convert(holder, operator.itemgetter(key))
        else:
            plan.convert(
                holder, len if kind == "length" else functools.partial(read, kind, key=key)
            )

    def _guard_fixed_holder(self, found: Any, kind: Any, holder: Any, key: Any) -> None:
        """Watch dicts and members themselves, which costs far less than to repeat a lookup."""
        plan = self.plan
        if kind == "global":
            is_global = key in holder.__globals__
            plan.guard_item(holder.__globals__, key, found if is_global else MISSING)
            if not is_global:
                plan.guard_item(holder.__builtins__, key, found)
        elif kind == "errstate":
            state = np._core.umath._extobj_contextvar  # type: ignore[attr-defined]
            plan.guard_context(state, lambda: raised_faults() == found)
        elif kind == "cell":
            plan.guard_member(holder.__closure__[key], "cell_contents", found)
        elif kind == "member":
            plan.guard_member(holder, "__mro__", holder.__mro__)
            for base in filter(is_mutable, bases := searched(holder, key)):
                (members,) = gc.get_referents(vars(base))  # The dict behind the read-only proxy.
                plan.guard_item(members, key, found if base is bases[-1] else MISSING)
        elif kind == "attribute" and type(holder) is types.ModuleType and key in vars(holder):
            plan.guard_item(vars(holder), key, found)
        elif kind == "item" and type(holder) is dict:
            plan.guard_item(holder, key, found)
        elif isinstance(holder, types.FunctionType) and key in FUNCTION_MEMBERS:
            plan.guard_member(holder, key, MISSING if found is None else found)
        else:
            self._repeat(found, kind, holder, key)
            plan.expect(found)

    def _guard_function(self, function: types.FunctionType) -> None:
        plan = self.plan
        if not plan.holds(function):
            for name in () if is_internal(function) else FUNCTION_MEMBERS:
                self._guard_fixed_holder(getattr(function, name), "attribute", function, name)
            return
        absent = [name for name in FUNCTION_MEMBERS if getattr(function, name) is None]
        for name in ("__code__", "__globals__", *absent):
            plan.select(function)
            plan.expect(plan.read_attribute(function, name))


def _is_fixed(holder: object, key: Any) -> bool:
    """Whether a read needs no guard. A user may set other attributes of a kernel or a member."""
    if has_immutable_datatype(holder):
        return bool(key == "__class__")
    if isinstance(holder, KernelBase):
        return bool(key == "py_func")
    return isinstance(holder, _UNCHANGING)
