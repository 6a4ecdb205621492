"""Identity, classes and equality of whatever is not a number or an array, and enums."""

from __future__ import annotations

import enum
import operator
import types
import typing
from collections.abc import Callable
from typing import Any

from dialects import arith
from ir.types import i64
from pydsl.errors import CompileError
from pydsl.frontend import facts, lattice
from pydsl.frontend.context import call, constant, pure
from pydsl.frontend.frames import Function
from pydsl.frontend.numbers import as_bool, opposite, truth
from pydsl.frontend.outside import load_attribute
from pydsl.frontend.raising import require
from pydsl.frontend.registry import attribute, foldable, rule
from pydsl.frontend.syntax import OPERATORS
from pydsl.frontend.text import is_plain
from pydsl.frontend.values import (
    ArrayValue,
    EnumValue,
    Number,
    Symbolic,
    class_of,
    describe,
    is_number,
    scalar_type,
)
from pydsl.language.types import BOOL
from pydsl.library.containers import pick

foldable(issubclass, operator.or_)


@rule(type)
def _type(value: Any) -> type:
    return class_of(value)


@rule(isinstance)
def _isinstance(value: Any, classes: Any) -> bool:
    if not all(
        isinstance(c, type | types.UnionType) or typing.get_origin(c) for c in _flat(classes)
    ):
        raise CompileError("the second argument of `isinstance` must be a class, or several")
    return issubclass(class_of(value), classes)


def _flat(classes: Any) -> list[Any]:
    return [c for item in classes for c in _flat(item)] if isinstance(classes, tuple) else [classes]


@rule(callable)
def _callable(value: Any) -> bool:
    return isinstance(value, Function) or any(
        "__call__" in vars(c) for c in class_of(value).__mro__
    )


@rule(getattr)
def _getattr(value: Any, name: Any) -> Any:
    return load_attribute(value, name) if isinstance(name, str) else NotImplemented


@rule(operator.not_)
def _not(value: Any) -> Any:
    return as_bool(opposite(truth(value)))


@rule(operator.truth, when=lambda value: isinstance(value, Function))
def _function_truth(function: Function) -> bool:
    return True


@rule(operator.is_)
def _is(first: Any, second: Any) -> Any:
    if class_of(first) is not class_of(second):
        return False
    if isinstance(first, EnumValue | enum.Enum):
        return _same_member(first, second)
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
    """Whether `==` falls back on identity: None, text or a plain enum beside something else."""

    def is_aloof(value: Any) -> bool:
        cls = class_of(value)
        return value is None or cls is str or (issubclass(cls, enum.Enum) and not _is_numeric(cls))

    def is_simple(value: Any) -> bool:
        return is_number(value) or isinstance(value, tuple | EnumValue) or is_plain(value)

    mixed_in = any(isinstance(v, EnumValue) and issubclass(v.cls, str) for v in (first, second))
    if mixed_in and class_of(first) is not class_of(second):
        return False
    return (is_aloof(first) or is_aloof(second)) and is_simple(first) and is_simple(second)


rule(operator.eq, when=_have_no_equality)(_is)
rule(operator.ne, when=_have_no_equality)(_is_not)


def _same_member(first: Any, second: Any) -> Any:
    type = lattice.join(lattice.type_of(first), lattice.type_of(second))
    if isinstance(first, enum.Enum) and isinstance(second, enum.Enum):
        return first is second
    if isinstance(type, lattice.Conflict):
        return False
    places = [lattice.flatten(member, type)[0] for member in (first, second)]
    return Number(pure(arith.CmpI("eq", *places)), BOOL)


@attribute(EnumValue, "value")
def _value(member: EnumValue) -> Any:
    return pick([each.value for each in member.cls], facts.recast(member.value))


def _is_numeric(cls: type) -> bool:
    return issubclass(cls, enum.Enum) and issubclass(cls, int | float)


def _through_value(function: Any) -> Callable[..., Any]:
    """An `IntEnum` takes part in arithmetic as its value."""

    def unwrapped(*args: Any) -> Any:
        if (
            any(issubclass(class_of(arg), enum.Flag) for arg in args)
            and function in _FLAG_OPERATORS
        ):
            return NotImplemented
        values = [load_attribute(a, "value") if _is_numeric(class_of(a)) else a for a in args]
        return call(function, *values)

    return unwrapped


_FLAG_OPERATORS = (operator.and_, operator.or_, operator.xor, operator.invert)
_SKIPPED = (operator.is_, operator.is_not, operator.contains, operator.not_)
for _function in (
    *(entry.function for entry in OPERATORS.values() if entry.function not in _SKIPPED),
    *(operator.index, operator.truth, int, float, bool, abs),
):
    rule(_function, when=lambda *args: any(_is_numeric(class_of(a)) for a in args))(
        _through_value(_function)
    )


@rule(enum.Enum)
def member_with_value(cls: type[enum.Enum], value: Any) -> Any:
    """`cls(value)`. Calling an enum's class comes here."""
    members = list(cls)
    found: Any = False
    place: Any = 0
    for position, member in enumerate(members):
        matches = truth(call(operator.eq, value, member.value))
        if matches is True and found is False:
            return member
        found = lattice.select(matches, True, found)
        place = lattice.select(matches, position, place)
    require(truth(found), ValueError, f"{{}} is not a valid {cls.__qualname__}", value)
    return EnumValue(place.value if isinstance(place, Number) else constant(place, i64), cls)
