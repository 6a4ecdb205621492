"""What an expression evaluates to while it is compiled.

A value known at compile time is the Python object itself: `3`, `None`, `np.float32`, a function.
Tuples (named ones too), lists and slices are Python's own, and may hold values of either kind.
Everything that exists only at run time is a `Symbolic`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from types import BuiltinMethodType, FunctionType, MethodType
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from ir import types as mlir
from ir.core import Value
from ir.support.records import frozen_record
from pydsl.language.strings import STRINGS
from pydsl.language.types import (
    SCALARS,
    ArrayType,
    Bundle,
    Constant,
    Layout,
    OptionalType,
    Scalar,
    Type,
)
from pydsl.language.types import UNBOUND as UNBOUND
from pydsl.language.types import MaybeType as MaybeType
from pydsl.language.unions import UnionType, VariantType

if TYPE_CHECKING:
    from pydsl.frontend.boxes.heap import Heap
    from pydsl.frontend.boxes.shapes import Shape

Extent = int | Value
"""A length: a number, or a value of type `index`."""
active_heap: ContextVar[Heap | None] = ContextVar("heap", default=None)
"""None in a translation without boxes."""


class Symbolic:
    """Stands for an object that does not exist at compile time. Its `cls` is that object's."""

    __slots__ = ()
    needs_inlining = False
    """Whether a function that is given it must be compiled in place."""

    def static_type(self) -> Type:
        """A value whose class gives none cannot be joined with any other."""
        return Constant(self)

    def held(self) -> tuple[Any, ...]:
        """The SSA values, and the values of the front end, that it is made of."""
        return ()

    def describe(self) -> str:
        return class_of(self).__name__

    def __bool__(self) -> bool:
        raise TypeError(f"the truth of {self.describe()} is not known at compile time")


class Single(Symbolic):
    """A value that is one SSA value."""

    __slots__ = ()
    value: Value

    def held(self) -> tuple[Any, ...]:
        return (self.value,)

    def describe(self) -> str:
        return str(self.static_type())


class Aggregate(Symbolic):
    """A value that, like a tuple, is no more than the values that it holds."""

    __slots__ = ()


@frozen_record
class Number(Single):
    value: Value
    type: Scalar

    @property
    def cls(self) -> Any:
        return self.type.cls

    def static_type(self) -> Type:
        return self.type


@frozen_record
class UnionValue(Number):
    """A number of one of several classes. As a `Number`, it is converted to the union's carrier."""

    union: UnionType
    tag: Value
    payloads: list[Value]

    def static_type(self) -> Type:
        return self.union

    def held(self) -> tuple[Any, ...]:
        return self.value, self.tag, *self.payloads


class InMemory(Symbolic):
    """An array or a record: a view of the memref `value`, which other code may write to."""

    __slots__ = ()
    value: Value


@frozen_record
class ArrayValue(InMemory):
    """An `ndarray`, as a memref. An extent is an int wherever the type's is static."""

    value: Value
    dtype: np.dtype[Any]
    shape: tuple[Extent, ...]
    writable: bool | Value = True
    is_tensor: bool = False
    """Whether it is a `Tensor` argument or a new array of a kernel with one, or a view of such."""
    cls = np.ndarray

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def static_type(self) -> Type:
        writable = self.writable if isinstance(self.writable, bool) else None
        return ArrayType(self.dtype, self.shape, _layout(self.value.type), writable, self.is_tensor)

    def held(self) -> tuple[Any, ...]:
        return (self.value, self.writable, *self.shape)

    def describe(self) -> str:
        return str(ArrayType(self.dtype, (None,) * self.ndim))


def _layout(type: mlir.Type) -> Layout:
    if not isinstance(type, mlir.MemRefType) or type.layout is None:
        return "C"
    strides = type.strides_and_offset()[0]
    return "R" if strides[-1:] == (1,) else "F" if strides[:1] == (1,) else "A"


@dataclass(frozen=True)
class MlirType(Type):
    inner: mlir.Type
    cls: type
    detail: Any

    def __str__(self) -> str:
        return str(self.detail or self.inner)

    def leaves(self) -> list[Any]:
        return [self]


@frozen_record
class Opaque(Single):
    """A value of any other MLIR type: a vector, or whatever an intrinsic made."""

    value: Value
    cls: type = Value
    detail: Any = None
    """What the rules for `cls` need to know beyond the MLIR type."""

    def static_type(self) -> Type:
        return MlirType(self.value.type, self.cls, self.detail)


@frozen_record
class BoxValue(Single):
    """A list, a dict, a string or another object that lives on the heap."""

    value: Value
    shape: Shape

    @property
    def cls(self) -> type:
        return self.shape.cls

    def static_type(self) -> Type:
        return self.shape.type


@frozen_record
class StringValue(Symbolic):
    """A `str` or a `bytes`: `length` items of the box `value`, from `start` on."""

    value: Value
    start: Extent
    length: Extent
    cls: type = str
    known: Any = None
    """What it is, if it is a literal."""

    def static_type(self) -> Type:
        return STRINGS[self.cls]

    def held(self) -> tuple[Any, ...]:
        return self.value, self.start, self.length


@frozen_record
class Record(Aggregate):
    """An instance, or another object with named parts, that does not change."""

    cls: type
    fields: dict[str, Any]

    def static_type(self) -> Type:
        items = tuple(map(type_of, self.held()))
        return Bundle(items, self.cls, tuple(self.fields), _origins(self))

    def held(self) -> tuple[Any, ...]:
        return tuple(self.fields.values())


@frozen_record
class Bound(Aggregate):
    """A method with its receiver."""

    function: Any
    receiver: Any

    @property
    def cls(self) -> type:
        """Our own functions stand for the methods of builtin classes."""
        module = getattr(self.function, "__module__", None) or "pydsl"
        return BuiltinMethodType if module.partition(".")[0] in ("pydsl", "numpy") else MethodType

    def static_type(self) -> Type:
        return Bundle(tuple(map(type_of, self.held())), Bound)

    def held(self) -> tuple[Any, ...]:
        return self.function, self.receiver


@frozen_record
class OrNone(Aggregate):
    """`value` if `is_present`, and otherwise None."""

    is_present: Number
    value: Any

    def static_type(self) -> Type:
        return OptionalType(type_of(self.value))

    def held(self) -> tuple[Any, ...]:
        return self.is_present, self.value

    def describe(self) -> str:
        return f"{describe(self.value)} or None"


@frozen_record
class Variant(Aggregate):
    """The one of `members` that `tag` gives. The leaves of the others are undefined."""

    tag: Number
    members: tuple[Any, ...]

    def static_type(self) -> Type:
        return VariantType(tuple(map(type_of, self.members)))

    def held(self) -> tuple[Any, ...]:
        return self.tag, *self.members

    def describe(self) -> str:
        return " or ".join(map(describe, self.members))


@frozen_record
class Maybe(Symbolic):
    """The value of a variable that only some paths have assigned."""

    bound: Value
    value: Any

    def static_type(self) -> Type:
        return MaybeType(type_of(self.value))

    def held(self) -> tuple[Any, ...]:
        return self.bound, self.value


@dataclass(frozen=True)
class Conflict(Type):
    """Types that have no join. It is also the variable's value, and an error once that is read."""

    first: Type
    second: Type
    in_loop: bool = False


def items_in(value: Any) -> Any:
    """The values in a tuple, a list, a slice or an aggregate; None for anything else."""
    if isinstance(value, tuple | list):
        return value
    if isinstance(value, slice):
        return value.start, value.stop, value.step
    return value.held() if isinstance(value, Aggregate) else None


def _origins(value: Any) -> frozenset[Hashable]:
    return heap.origins_of(value) if (heap := active_heap.get()) else frozenset()


def type_of(value: Any) -> Type:
    if isinstance(value, Symbolic):
        return value.static_type()
    if (items := items_in(value)) is not None:
        names = getattr(value, "_fields", ())
        return Bundle(tuple(map(type_of, items)), type(value), names, _origins(value))
    return value if isinstance(value, Conflict) else Constant(value)


def is_function(value: Any) -> bool:
    return class_of(value) in (FunctionType, MethodType, BuiltinMethodType, partial)


def is_made_function(type: Type) -> TypeGuard[Bundle]:
    """Whether it is a method, a packed closure or a `partial`. Its first item says which."""
    return isinstance(type, Bundle) and type.cls in (Bound, FunctionType, partial)


def scalar_type(value: Any) -> Scalar | None:
    """The type of a number, whether or not it is known at compile time; None for anything else."""
    return value.type if isinstance(value, Number) else SCALARS.get(type(value))


def is_number(value: Any) -> bool:
    return isinstance(value, Number) or type(value) in SCALARS


def is_optional(value: Any) -> TypeGuard[OrNone]:
    return isinstance(value, OrNone)


def parts(value: Any, is_whole: Callable[[Any], bool] | None = None) -> Iterator[Any]:
    """Everything inside nested tuples, lists, slices, and aggregates that are not taken whole."""
    pending = [value]
    while pending:
        item = pending.pop()
        if (items := items_in(item)) is None or (is_whole and is_whole(item)):
            yield item
        else:
            pending += reversed(items)


def is_known(value: Any) -> bool:
    """Whether the value is a real Python object through and through."""
    items = items_in(value)
    return not isinstance(value, Symbolic) and (items is None or all(map(is_known, items)))


def class_of(value: Any) -> type:
    """What `type(value)` is in Python."""
    return getattr(value, "cls", object) if isinstance(value, Symbolic) else type(value)


def describe(value: Any) -> str:
    """A value's type, in the words of an error message."""
    if isinstance(value, Symbolic):
        return value.describe()
    if type(value) is tuple:
        return f"({', '.join(map(describe, value))}{',' if len(value) == 1 else ''})"
    return "None" if value is None else str(SCALARS.get(type(value), type(value).__name__))
