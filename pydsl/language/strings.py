"""The type of a `str` or a `bytes` that is known only at run time."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from pydsl.language.types import INT, BoxType, Constant, Marshaller, Type

BUFFER = -1
"""The number of a box of code points or bytes, which needs no form."""


@dataclass(frozen=True, slots=True)
class StringType(Type):
    """A view of a box: the box, the position of the first item in it, and the number of items.

    Items that a view can reach never change, so slices share their box.
    """

    cls: type
    boxes_any_bits = False

    @property
    def unit(self) -> int:
        """The bytes of an item."""
        return 4 if self.cls is str else 1

    def __str__(self) -> str:
        return self.cls.__name__

    def leaves(self) -> list[Any]:
        return [BoxType(self.cls, BUFFER), INT, INT]

    def unbox(self, plan: Marshaller, value: Any) -> None:
        plan.read_string(self)

    def box(self, plan: Marshaller) -> None:
        plan.make_string(self)


STR, BYTES = StringType(str), StringType(bytes)
STRINGS: dict[type, StringType] = {str: STR, bytes: BYTES}


def strings_in(types: Iterable[Type]) -> list[str]:
    """The constant strings in the types of arguments. A string's *number* is its place here."""
    return [found for each in types for found in each.objects() if type(found) is str]


def loosened(types: Iterable[Type], numbers: Collection[int]) -> tuple[Type, ...]:
    """The types, with run-time values in place of the strings that have these numbers."""
    count = itertools.count()

    def loosen(part: Type) -> Type:
        is_string = isinstance(part, Constant) and type(part.value) is str
        return STR if is_string and next(count) in numbers else part

    return tuple([each.map(loosen) if numbers else each for each in types])


def call_method(name: str, receiver: Any, /, *args: Any, **kwargs: Any) -> Any:
    """What kernels call for the methods that they leave to CPython. It has a name to cache."""
    return getattr(receiver, name)(*args, **kwargs)
