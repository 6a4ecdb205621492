"""Guards: the steps of a call plan that test whether what a compilation read has changed."""

from __future__ import annotations

import functools
import operator
import types
from collections.abc import Sequence
from typing import Any

import numpy as np

from pydsl.dispatch.plans import PlanWriter
from pydsl.dispatch.reads import FUNCTION_MEMBERS, Read, is_internal
from pydsl.language import extensions
from pydsl.language.captures import MISSING, read
from pydsl.language.kernels import KernelBase
from pydsl.language.types import has_immutable_datatype

_UNCHANGING = (tuple, str, range, np.dtype, np.generic, np.ufunc, np.finfo, np.iinfo, KernelBase)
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
        if place < 0 or isinstance(holder, _UNCHANGING) or has_immutable_datatype(holder):
            continue
        if kind == "global":
            plan.guard_item(holder.__globals__, key)
            if key not in holder.__globals__:
                plan.guard_item(holder.__builtins__, key)
        elif kind == "cell":
            plan.guard_member(holder.__closure__[key], "cell_contents")
        elif kind == "attribute" and type(holder) is types.ModuleType and key in vars(holder):
            plan.guard_item(vars(holder), key)
        elif kind == "item" and type(holder) is dict:
            plan.guard_item(holder, key)
        elif not isinstance(holder, types.FunctionType) or key not in FUNCTION_MEMBERS:
            tolerant = functools.partial(read, kind, key=key)
            plan.guard_read(holder, tolerant if found is MISSING else _GETTERS[kind](key))
