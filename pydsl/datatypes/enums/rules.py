"""Members of enums in a kernel: their value, their data model and their operations."""

from __future__ import annotations

import enum
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from dialects import arith
from ir.core import Value
from ir.types import i64
from pydsl.datatypes.enums import EnumType
from pydsl.frontend import facts, lattice, models, registry
from pydsl.frontend.context import call, constant, pure
from pydsl.frontend.models import Extents, Flag, Model
from pydsl.frontend.numbers import truth
from pydsl.frontend.outside import load_attribute
from pydsl.frontend.raising import require
from pydsl.frontend.registry import attribute, rule
from pydsl.frontend.syntax import OPERATORS
from pydsl.frontend.text import is_plain
from pydsl.frontend.values import Conflict, Number, Single, class_of, is_number, type_of
from pydsl.language.types import BOOL, Type


@dataclass(frozen=True, slots=True, eq=False)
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
    """`cls(value)`."""
    members = list(cls)
    found: Any = False
    place: Any = 0
    for position, member in enumerate(members):
        matches = truth(call(operator.eq, value, load_attribute(member, "value")))
        if matches is True and found is False:
            return member
        found = lattice.select(matches, True, found)
        place = lattice.select(matches, position, place)
    require(truth(found), ValueError, f"{{}} is not a valid {cls.__qualname__}", value)
    return EnumValue(place.value if isinstance(place, Number) else constant(place, i64), cls)


def _construct(cls: type, *args: Any) -> Any:
    is_lookup = len(args) == 1 and not issubclass(cls, enum.Flag)
    return call(enum.Enum, cls, *args) if is_lookup else NotImplemented


registry.constructors[enum.Enum] = _construct
registry.modules.add(enum.__name__)
registry.index_classes.add(enum.IntEnum)
