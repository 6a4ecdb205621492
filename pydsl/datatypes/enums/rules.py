"""Members of enums in a kernel: their value, their data model and their operations."""

from __future__ import annotations

import enum
import functools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from dialects import arith
from ir.core import Value
from ir.support.records import frozen_record
from ir.types import i64
from pydsl.datatypes.enums import EnumType
from pydsl.errors import CompileError
from pydsl.frontend import facts, flow, lattice, models, registry
from pydsl.frontend.context import call, constant, pure
from pydsl.frontend.frames import innermost
from pydsl.frontend.models import Extents, Flag, Model
from pydsl.frontend.numbers import as_numpy_scalar, materialize, truth
from pydsl.frontend.optionals import present
from pydsl.frontend.outside import load_attribute
from pydsl.frontend.raising import fail, require
from pydsl.frontend.registry import attribute, rule
from pydsl.frontend.syntax import OPERATORS, WITHOUT_ASSIGNMENT
from pydsl.frontend.text import is_plain
from pydsl.frontend.values import Bound, Conflict, Number, Single, class_of, is_number, type_of
from pydsl.language.types import BOOL, SCALARS, Type


@frozen_record
class EnumValue(Single):
    """The member of `cls` whose index is `value`."""

    value: Value
    cls: type[enum.Enum]

    def static_type(self) -> Type:
        return EnumType(self.cls)


class EnumModel(Model, of=EnumType):
    def flatten(self, value: Any, type: EnumType, when: Flag) -> list[Value]:
        is_member = isinstance(value, enum.Enum)
        return [constant(list(type.cls).index(value), i64) if is_member else value.value]

    def unflatten(self, type: EnumType, leaves: Iterator[Value], named: Extents) -> Any:
        return EnumValue(next(leaves), type.cls)


def _is_member(value: Any) -> bool:
    return isinstance(value, EnumValue | enum.Enum)


@rule(operator.is_, when=lambda a, b: _is_member(a) and class_of(a) is class_of(b))
def _same_member(first: Any, second: Any) -> Any:
    if isinstance(first, enum.Enum) and isinstance(second, enum.Enum):
        return first is second
    type = lattice.join(type_of(first), type_of(second))
    if isinstance(type, Conflict):
        return False
    indices = [models.flatten(member, type)[0] for member in (first, second)]
    return Number(pure(arith.CmpI("eq", *indices)), BOOL)


def _are_compared_by_identity(first: Any, second: Any) -> bool:
    """Whether `==` is `is`, as it is for a member that is not also a number or a string."""
    pair = first, second
    is_text = any(isinstance(v, EnumValue) and issubclass(v.cls, str) for v in pair)
    if not any(map(_is_member, pair)) or (is_text and class_of(first) is not class_of(second)):
        return False
    return all(is_number(v) or isinstance(v, tuple | EnumValue) or is_plain(v) for v in pair)


rule(operator.eq, when=_are_compared_by_identity)(lambda a, b: call(operator.is_, a, b))
rule(operator.ne, when=_are_compared_by_identity)(lambda a, b: call(operator.is_not, a, b))


@attribute(EnumValue, "value")
def _value(member: EnumValue) -> Any:
    return lattice.pick(
        [load_attribute(each, "value") for each in member.cls], facts.recast(member.value)
    )


@attribute(EnumValue, "name")
def _name(member: EnumValue) -> Any:
    return lattice.pick([each.name for each in member.cls], facts.recast(member.value))


def _is_numeric(cls: type) -> bool:
    return issubclass(cls, enum.Enum) and issubclass(cls, int | float)


def _number_of(value: Any) -> Any:
    """The int or float that a member of a numeric enum is. Anything else, as it is."""
    cls = class_of(value)
    if not _is_numeric(cls):
        return value
    plain = int.__int__ if issubclass(cls, int) else float.__float__
    if isinstance(value, EnumValue):
        return lattice.pick([plain(each) for each in value.cls], facts.recast(value.value))  # type: ignore[arg-type]
    return plain(value)


def _is_numpy(value: Any) -> bool:
    return issubclass(class_of(value), np.ndarray | np.generic)


def _through_number(function: Any, *args: Any, **kwargs: Any) -> Any:
    """A member of a numeric enum takes part in arithmetic as its number.

    Only Python's own numbers are weakly typed, so to NumPy it is an int64 or a float64.
    """
    classes = [class_of(arg) for arg in args]
    is_ufunc = isinstance(function, np.ufunc)
    is_float_first = _is_numeric(classes[0]) and issubclass(classes[0], float)
    if is_float_first and classes[1:] == [np.float64] and not is_ufunc:
        # float64 is a subclass of float, so the member's own method takes it for one.
        return call(function, _number_of(args[0]), call(float, args[1]))
    if is_ufunc or any(map(_is_numpy, args)):
        strong = [as_numpy_scalar(_number_of(a)) if _is_numeric(class_of(a)) else a for a in args]
        return call(function, *strong, **kwargs)
    function = WITHOUT_ASSIGNMENT.get(function, function) if classes[0] is not list else function
    if function in _FLAG_OPERATORS and any(issubclass(cls, enum.Flag) for cls in classes):
        return NotImplemented
    return call(function, *map(_number_of, args), **kwargs)


_FLAG_OPERATORS = (operator.and_, operator.or_, operator.xor, operator.invert)
_SKIPPED = (operator.is_, operator.is_not, operator.contains, operator.not_)
for _function in (
    *(entry.function for entry in OPERATORS.values() if entry.function not in _SKIPPED),
    *(function for function in registry.rules if isinstance(function, np.ufunc)),
    *(operator.index, operator.truth, int, float, bool, abs, divmod),
    *(cls for cls, type in SCALARS.items() if not type.python),
    *WITHOUT_ASSIGNMENT,
):
    rule(_function, when=lambda *args: any(_is_numeric(class_of(a)) for a in args))(
        functools.partial(_through_number, _function)
    )


@rule(enum.Enum)
def member_with_value(cls: type[enum.Enum], value: Any) -> Any:
    """`cls(value)`."""
    if class_of(value) is cls:
        return value
    found: Any = False
    place: Any = 0
    for position, member in enumerate(cls):
        matches = truth(call(operator.eq, value, load_attribute(member, "value")))
        if matches is True and found is False:
            return member
        found = lattice.select(matches, True, found)
        place = lattice.select(matches, position, place)
    listed = EnumValue(place.value if isinstance(place, Number) else constant(place, i64), cls)
    invalid = f"{{}} is not a valid {cls.__qualname__}"
    hook = load_attribute(cls, "_missing_")
    if isinstance(hook, Bound) and hook.function is vars(enum.Enum)["_missing_"].__func__:
        require(truth(found), ValueError, invalid, value)
        return listed

    def missing() -> Any:
        try:
            member = call(hook, value)
        except CompileError:
            # Lookups that find their member need no hook, so the kernel is not refused.
            name = cls.__qualname__
            fail(ValueError, f"no {name} has this value, and its `_missing_` cannot be compiled")
        require(truth(call(operator.is_not, member, None)), ValueError, invalid, value)
        if class_of(member := present(member)) is not cls:
            fail(TypeError, f"error in {cls.__name__}._missing_: it returned no valid member")
        return member

    return flow.choose(innermost.get(), truth(found), lambda: listed, missing)


def _is_lookup_by_name(cls: Any, name: Any) -> bool:
    is_plain_enum = type(cls) is enum.EnumType and not issubclass(cls, enum.Flag)
    return is_plain_enum and class_of(name) is str


@rule(operator.getitem, when=_is_lookup_by_name)
def _member_named(cls: type[enum.Enum], name: Any) -> Any:
    members, place = list(cls), -1
    for alias, member in cls.__members__.items():
        if (matches := truth(call(operator.eq, name, alias))) is True:
            return member
        place = lattice.select(matches, members.index(member), place)
    is_found = truth(call(operator.ge, place, 0))
    flow.choose(innermost.get(), is_found, lambda: None, functools.partial(call, _no_member, name))
    return EnumValue(materialize(place).value, cls)


def _no_member(name: str) -> None:
    raise KeyError(name)


def _construct(cls: type, *args: Any) -> Any:
    is_lookup = len(args) == 1 and not issubclass(cls, enum.Flag)
    return call(enum.Enum, cls, *args) if is_lookup else NotImplemented


registry.constructors[enum.Enum] = _construct
registry.hands_on(enum.Enum)
registry.modules.add(enum.__name__)
registry.index_classes.add(enum.IntEnum)
