"""Operators and builtins that a user's class defines for itself: `__add__`, `__len__`..."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import numpy as np

from pydsl.errors import CompileError
from pydsl.frontend import registry, syntax
from pydsl.frontend.context import call
from pydsl.frontend.numbers import truth
from pydsl.frontend.outside import class_member, watch_call
from pydsl.frontend.raising import Shown, require
from pydsl.frontend.values import BoxValue, OrNone, Record, Variant, class_of, describe, parts
from pydsl.language.captures import has_plain_instances

_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_BINARY = {*syntax.WITHOUT_ASSIGNMENT.values(), *(getattr(operator, name) for name in _MIRRORED)}
_ONE_SIDED: tuple[Any, ...] = (
    *(operator.pos, operator.neg, operator.invert, operator.index, abs, len, int, float, bool),
    *(operator.getitem, operator.setitem, operator.contains, *syntax.WITHOUT_ASSIGNMENT),
)
_METHODS = {f: f.__name__.rstrip("_") for f in (*_BINARY, *_ONE_SIDED)} | {operator.truth: "bool"}
"""The name of each function's method, without its underscores."""
_RESULTS = {"bool": bool, "int": int, "index": int, "float": float}
_NOT_USERS = ("builtins", "numpy", "pydsl", "ir", "dialects")
_INDIRECT = (*_MIRRORED, "str", "repr", "format", "bool", "len", "iter", "index", "int", "float")
"""The methods that a builtin may call on its operands, or on their items."""


def call_special(function: Any, args: tuple[Any, ...]) -> Any:
    """What the operands' own methods give, or `NotImplemented` if the usual rules apply."""
    is_builtin = inspect.isbuiltin(function) or type(function) is type
    if not (is_builtin and function in _METHODS and any(map(is_users, args))):
        return NotImplemented
    for method, operands in _candidates(function, args):
        if (value := call(method, *operands)) is not NotImplemented:
            return _checked(function, value)
    if is_users(args[0]) and not _method(args[0], _METHODS[function]):
        return _derived(function, args)
    return NotImplemented


def _checked(function: Any, value: Any) -> Any:
    """What a builtin makes of the result of its special method."""
    name = _METHODS[function]
    if name == "contains":
        return call(bool, value)
    if name == "len":
        count = call(int, call(operator.index, value))
        require(truth(call(operator.ge, count, 0)), ValueError, "__len__() should return >= 0")
        return count
    if cls := _RESULTS.get(name):
        message = f"__{name}__ should return {cls.__name__}"
        require(truth(call(isinstance, value, cls)), TypeError, message)
        return call(cls, value)
    return value


def may_fold(function: Any, args: tuple[Any, ...]) -> bool:
    """Whether CPython may evaluate a call on constants. Records the lookups that it would make."""
    if function is operator.not_:
        return not any(_method(arg, name) for arg in args for name in ("bool", "len"))
    if function in (operator.is_, operator.is_not, operator.getitem, len):
        return True
    # `call_special` has looked at the operands of an operator, but not at their items.
    is_operator = function in _METHODS and function not in (operator.contains, operator.mod)
    _look_up([a for a in args if not is_operator or isinstance(a, tuple | list)])
    return True


def _look_up(value: Any) -> None:
    if is_users(value):
        for name in _INDIRECT:
            if method := _method(value, name):
                watch_call(method, [value, class_of(value)])
    if isinstance(value, tuple | list):
        for item in value:
            _look_up(item)


def _derived(function: Any, args: tuple[Any, ...]) -> Any:
    """Python's fallback on other methods, where a class does not define this one."""
    first = args[0]
    if function in syntax.WITHOUT_ASSIGNMENT:
        return call(syntax.WITHOUT_ASSIGNMENT[function], *args)
    inherits_ne = inspect.getattr_static(class_of(first), "__ne__") is object.__ne__
    if function is operator.ne and inherits_ne and _method(first, "eq"):
        return call(operator.not_, call(operator.eq, *args))
    if function in (bool, operator.truth) and _method(first, "len"):
        return call(bool, call(len, first))
    return NotImplemented


def _candidates(function: Any, args: tuple[Any, ...]) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    name = _METHODS[function]
    own, other = _method(args[0], name), _MIRRORED.get(name, f"r{name}")
    if function not in _BINARY or len(args) != 2:
        yield from [(own, args)] if own else ()
        return
    left, right = map(class_of, args)
    may_reflect = left is not right or name in _MIRRORED
    reflected = _method(args[1], other) if may_reflect else None
    if reflected and not own and _answers_first(left, right, name):
        if issubclass(left, np.ndarray | np.generic):
            raise CompileError(
                f"NumPy would make an array of this {describe(args[1])}",
                help="put it on the left of the operator, or call its method by name",
            )
        return
    order = [(own, args), (reflected, args[::-1])]
    is_overridden = name in _MIRRORED or reflected is not _method(args[0], other)
    if left is not right and issubclass(right, left) and is_overridden:
        order.reverse()
    yield from ((method, operands) for method, operands in order if method)


def _answers_first(left: type, right: type, name: str) -> bool:
    """Whether the left operand's built-in method takes the right one."""
    if left is not right and issubclass(right, left):
        return False
    if issubclass(left, tuple):
        return name in _MIRRORED and issubclass(right, tuple)
    is_number = issubclass(left, int | float) and issubclass(right, int | float)
    return is_number or issubclass(left, np.ndarray | np.generic)


def is_users(value: Any) -> bool:
    if isinstance(value, Shown):
        return False
    package = class_of(value).__module__.partition(".")[0]
    return package not in _NOT_USERS and package not in registry.modules


def may_run_code(value: Any) -> bool:
    """Whether comparing a value, or reading its attributes, may call a user's method."""
    pending = [value]
    for each in pending:
        for part in parts(each, lambda part: isinstance(part, Record)):
            if isinstance(part, OrNone | Variant):
                pending.append(part.members if isinstance(part, Variant) else part.value)
            elif isinstance(part, BoxValue) or has_plain_instances(class_of(part)):
                return True
    return False


def _method(value: Any, name: str) -> Any:
    """A special method that is written in Python, by the user rather than by a decorator."""
    found = class_member(value, f"__{name}__") if is_users(value) else None
    if not isinstance(found, FunctionType) or found.__module__ in registry.modules:
        return None
    is_generated = found.__code__.co_filename == "<string>"
    return None if is_generated else found
