"""Members of enums, at the call boundary and in the cache."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydsl.language.types import (
    INT,
    ArrayType,
    Constant,
    Conversion,
    Datatype,
    Marshaller,
    Scalar,
    Type,
)


@dataclass(frozen=True, slots=True)
class EnumType(Datatype):
    """A member of an enum, held as an int: its index in `list(cls)`."""

    cls: type[enum.Enum]
    boxes_any_bits = False
    is_immutable = True

    def __str__(self) -> str:
        return self.cls.__name__

    @classmethod
    def of(cls, value: Any) -> Type:
        """A combination of flags has no index, so it is compiled in."""
        is_listed = any(value is member for member in type(value))
        return cls(type(value)) if is_listed else Constant(value)

    @staticmethod
    def fingerprint(thing: Any) -> object:
        members = {thing.name: thing} if isinstance(thing, enum.Enum) else thing.__members__
        return [(name, repr(member.value)) for name, member in members.items()]

    def leaves(self) -> list[Scalar | ArrayType]:
        return [INT]

    def case_names(self) -> list[str]:
        return [member.name for member in self.cls]

    def conversion(self) -> Conversion:
        indices = {id(member): index for index, member in enumerate(self.cls)}
        return Conversion(self.cls, INT, lambda it: indices[id(it)], tuple(self.cls).__getitem__)

    def unbox(self, plan: Marshaller, value: Any) -> None:
        INT.unbox(plan, plan.convert(value, self.conversion().read))

    def box(self, plan: Marshaller) -> None:
        plan.make_through(self.conversion().make)
        INT.box(plan)

    def objects(self) -> Iterator[Any]:
        yield self.cls


Datatype.by_class[enum.Enum] = EnumType
