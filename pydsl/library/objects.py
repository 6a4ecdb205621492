"""Identity, classes and equality of whatever is not a number or an array."""

from __future__ import annotations

import operator
import types
import typing
from collections.abc import Iterator
from typing import Any

from pydsl.errors import CompileError
from pydsl.frontend.context import call
from pydsl.frontend.frames import Closure
from pydsl.frontend.iterables import Generated, OneShot
from pydsl.frontend.numbers import as_bool, opposite, truth
from pydsl.frontend.outside import class_member, load_attribute
from pydsl.frontend.registry import foldable, rule
from pydsl.frontend.special_methods import is_users
from pydsl.frontend.text import is_plain
from pydsl.frontend.values import (
    ArrayValue,
    BoxValue,
    Symbolic,
    class_of,
    describe,
    is_function,
    is_number,
    scalar_type,
)

foldable(issubclass, operator.or_)
_ITERATORS = (types.GeneratorType, map, filter, zip, enumerate, reversed, type(iter(())))


def _has_hidden_class(value: Any) -> bool:
    """Iterators of many classes are compiled alike."""
    cls = class_of(value)
    if isinstance(value, OneShot):
        return cls is not list and not (isinstance(value, Generated) and value.is_users())
    return isinstance(value, BoxValue) and issubclass(cls, Iterator) and not is_users(value)


def _hidden_class() -> CompileError:
    return CompileError(
        "the class of this iterator is not known in a kernel",
        help="test for `collections.abc.Iterator`",
    )


@rule(type)
def _type(value: Any) -> type:
    if _has_hidden_class(value):
        raise _hidden_class()
    return class_of(value)


@rule(isinstance)
def _isinstance(value: Any, classes: Any) -> bool:
    if not all(
        isinstance(c, type | types.UnionType) or typing.get_origin(c) for c in _flat(classes)
    ):
        raise CompileError("the second argument of `isinstance` must be a class, or several")
    if _has_hidden_class(value) and not issubclass(Iterator, classes):
        is_narrower = (isinstance(c, type) and issubclass(c, Iterator) for c in _flat(classes))
        if any(is_narrower) or any(issubclass(cls, classes) for cls in _ITERATORS):
            raise _hidden_class()
    return issubclass(class_of(value), classes)


def _flat(classes: Any) -> list[Any]:
    return [c for item in classes for c in _flat(item)] if isinstance(classes, tuple) else [classes]


@rule(callable)
def _callable(value: Any) -> bool:
    if is_users(value):
        class_member(value, "__call__")
    return isinstance(value, Closure) or any("__call__" in vars(c) for c in class_of(value).__mro__)


@rule(getattr)
def _getattr(value: Any, name: Any) -> Any:
    return load_attribute(value, name) if isinstance(name, str) else NotImplemented


@rule(operator.not_)
def _not(value: Any) -> Any:
    return as_bool(opposite(truth(value)))


@rule(operator.truth, bool, when=is_function)
def _function_truth(function: Any) -> bool:
    return True


@rule(operator.is_)
def _is(first: Any, second: Any) -> Any:
    if class_of(first) is not class_of(second):
        return False
    if (type := scalar_type(first)) is not None and type.kind == "b":
        return as_bool(truth(call(operator.eq, first, second)))
    if is_number(first) or isinstance(first, ArrayValue | tuple | list | str):
        # A view of all of an array, such as `a[:]`, is that array here but not in Python.
        if first is second and isinstance(first, tuple | list | str):
            return True
        raise CompileError(
            f"`is` cannot be compiled for two of {describe(first)}", help="compare with `==`"
        )
    if first is not second and isinstance(first, Symbolic) | isinstance(second, Symbolic):
        return NotImplemented
    return first is second


@rule(operator.is_not)
def _is_not(first: Any, second: Any) -> Any:
    return _not(call(operator.is_, first, second))


def _have_no_equality(first: Any, second: Any) -> bool:
    """Whether `==` falls back on identity: None or text beside something else."""
    pair = first, second
    is_simple = all(is_number(v) or isinstance(v, tuple) or is_plain(v) for v in pair)
    return is_simple and any(value is None or class_of(value) is str for value in pair)


rule(operator.eq, when=_have_no_equality)(_is)
rule(operator.ne, when=_have_no_equality)(_is_not)
