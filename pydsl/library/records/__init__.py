"""Structured arrays and records, as arrays of bytes with one more axis, and typed views of those.

No other rule knows these values: each call that is given one comes here first.
"""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from pydsl.errors import CompileError
from pydsl.frontend import registry, syntax
from pydsl.frontend.outside import no_attribute
from pydsl.frontend.unions.splitting import Arguments, Keywords, found_in
from pydsl.frontend.values import ArrayValue, Bound, InMemory, class_of, describe
from pydsl.library.arrays.attributes import ATTRIBUTES
from pydsl.library.records import functions, subscripts, unaligned
from pydsl.library.records.functions import MAKERS, METHODS, OPERATIONS
from pydsl.library.records.values import Structured

_OPERATORS = {function for entry in syntax.OPERATORS.values() for function in entry[1:]}
_OPERATORS -= {operator.is_, operator.is_not, operator.not_}
_CONVERSIONS = (bool, int, float, complex, abs, divmod, pow, operator.truth, operator.index)


def _is_numpys(callee: Any, args: Arguments) -> bool:
    """Whether the call would look into an array, rather than just hold it or iterate over it."""
    if registry.is_numpy(callee) or registry.name_of(callee).startswith("ndarray."):
        return True
    if callee in (operator.getitem, operator.setitem, operator.contains):
        return issubclass(class_of(args[0]), np.ndarray | np.void)
    has_array = any(isinstance(x, InMemory) for x in args) and class_of(args[0]) is not str
    return has_array and (callee in _OPERATORS or callee in _CONVERSIONS)


def _intercept(callee: Any, args: Arguments, kwargs: Keywords) -> Any:
    found = found_in((args, list(kwargs.values())), Structured)
    if not found or not callable(callee) or type(callee).__hash__ is None:
        return NotImplemented
    operation = OPERATIONS.get(callee)
    if operation and args and (isinstance(args[0], Structured) or callee in functions.ON_SEVERAL):
        value = functions.apply(operation, callee, args, kwargs)
        if value is not NotImplemented:
            return value
    if not _is_numpys(callee, args):
        return NotImplemented
    if records := [each for each in found if each.dtype.names is not None]:
        action = syntax.SPELLINGS.get(callee) or f"`{registry.name_of(callee)}`"
        raise CompileError(
            f"{action} is not supported for {describe(records[0])}",
            help=f"use it on one field at a time, such as `[{records[0].names[0]!r}]`",
        )
    return unaligned.call_on_copies(callee, args, kwargs, found)


def make(callee: Any, args: Arguments, kwargs: Keywords) -> Any:
    """Compile a call that is given a structured dtype."""
    return functions.apply(MAKERS[callee], callee, args, kwargs)


@registry.fallback_attribute(Structured)
def _attribute(array: Structured, name: str) -> Any:
    if subscripts.is_field_attribute(array, name):
        return subscripts.getitem(array, name)
    if not hasattr(array.cls, name):
        raise no_attribute(array, name)
    size = array.dtype.itemsize
    if name in (known := {"dtype": array.dtype, "itemsize": size}):
        return known[name]
    if name in ("shape", "ndim", "size"):
        return ATTRIBUTES[name](array.outline)
    if name in ("nbytes", "strides"):
        found = ATTRIBUTES[name](array.bytes)
        return found[:-1] if name == "strides" else found
    if name == "T":
        return functions.transpose(array)
    if name in ("real", "imag") and array.dtype.kind == "c":
        return subscripts.component(array, name)
    if name == "real":
        return array
    if name in METHODS:
        return Bound(METHODS[name], array)
    while (ArrayValue, name) not in registry.attributes and registry.load_late_rules():
        pass
    getter = registry.attributes.get((ArrayValue, name))
    if getter is None or not callable(getattr(array.cls, name)):
        raise no_attribute(array, name)
    return getter(array)


registry.interceptors.append(_intercept)
