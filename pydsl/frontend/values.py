"""What an expression evaluates to while it is compiled.

A value known at compile time is the Python object itself: `3`, `None`, `np.float32`, a function.
Tuples (named ones too), lists and slices are Python's own, and may hold values of either kind.
Everything that exists only at run time is one of the classes here.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np

from ir.core import Value
from ir.types import TensorType
from pydsl.language.types import SCALARS, OrNone, Scalar

Extent = int | Value
"""A length: a number, or a value of type `index`."""


class Symbolic:
    """Stands for an object that does not exist at compile time."""

    __slots__ = ()

    def held(self) -> tuple[Any, ...]:
        """The values inside, for a class that cannot cross from one block to another."""
        return ()

    def __bool__(self) -> bool:
        raise TypeError(f"the truth of {describe(self)} is not known at compile time")


@dataclass(frozen=True, slots=True, eq=False)
class Number(Symbolic):
    value: Value
    type: Scalar


@dataclass(frozen=True, slots=True, eq=False)
class ArrayValue(Symbolic):
    """An `ndarray`, as a memref or a tensor. An extent is an int wherever the type's is static."""

    value: Value
    dtype: np.dtype[Any]
    shape: tuple[Extent, ...]
    writable: bool | Value = True

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def is_tensor(self) -> bool:
        return isinstance(self.value.type, TensorType)


@dataclass(frozen=True, slots=True, eq=False)
class EnumValue(Symbolic):
    """The member of `cls` whose place in it is `value`."""

    value: Value
    cls: type[enum.Enum]


@dataclass(frozen=True, slots=True, eq=False)
class Foreign(Symbolic):
    """A value of any other MLIR type: a vector, or whatever an intrinsic made."""

    value: Value
    cls: type = Value
    detail: Any = None
    """What the rules for `cls` need to know beyond the MLIR type."""


@dataclass(frozen=True, slots=True, eq=False)
class Record(Symbolic):
    """A dataclass instance, which is read-only."""

    cls: type
    fields: dict[str, Any]


@dataclass(frozen=True, slots=True, eq=False)
class Bound(Symbolic):
    """A method with its receiver."""

    function: Any
    receiver: Any


def scalar_type(value: Any) -> Scalar | None:
    """The type of a number, whether or not it is known at compile time; None for anything else."""
    return value.type if isinstance(value, Number) else SCALARS.get(type(value))


def is_number(value: Any) -> bool:
    return isinstance(value, Number) or type(value) in SCALARS


def is_optional(value: Any) -> TypeGuard[Record]:
    return isinstance(value, Record) and value.cls is OrNone


def parts(value: Any, is_whole: Callable[[Record], bool] | None = None) -> Iterator[Any]:
    """Everything inside nested tuples, lists, slices, and records that are not taken whole."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, tuple | list):
            pending += reversed(item)
        elif isinstance(item, slice):
            pending += (item.step, item.stop, item.start)
        elif isinstance(item, Record) and not (is_whole and is_whole(item)):
            pending += reversed(item.fields.values())
        elif isinstance(item, Bound):
            pending += (item.receiver, item.function)
        else:
            yield item


def is_known(value: Any) -> bool:
    """Whether the value is a real Python object through and through."""
    if isinstance(value, tuple | list):
        return all(map(is_known, value))
    if isinstance(value, slice):
        return is_known((value.start, value.stop, value.step))
    return not isinstance(value, Symbolic)


def class_of(value: Any) -> type:
    """What `type(value)` is in Python."""
    if isinstance(value, Number):
        return value.type.cls
    if isinstance(value, ArrayValue):
        return np.ndarray
    return getattr(value, "cls", object) if isinstance(value, Symbolic) else type(value)


def describe(value: Any) -> str:
    """A value's type, in the words of an error message."""
    if (scalar := scalar_type(value)) is not None:
        return str(scalar)
    if isinstance(value, ArrayValue):
        return f"{value.dtype.name}[{', '.join(':' * value.ndim) or '()'}]"
    if isinstance(value, Foreign):
        return str(value.detail or value.value.type)
    if is_optional(value):
        return f"{describe(value.fields['value'])} or None"
    if type(value) is tuple:
        return f"({', '.join(map(describe, value))}{',' if len(value) == 1 else ''})"
    return "None" if value is None else class_of(value).__name__
