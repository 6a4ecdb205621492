"""The types of values where paths meet, and how a value crosses such a point as SSA values.

Beyond `pydsl.types`, an array's extent here may be a `Value`, which it is known to equal; None
and plain names say that it is not 1, and `ANY`, like names that start with it, that it may be.
"""

from __future__ import annotations

import dataclasses
import enum
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np

from dialects import arith, memref, tensor, ub
from dialects.py import escape
from ir import types as mlir
from ir.core import Value
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import constant, is_visible, pure
from pydsl.frontend.mlir_types import array_type, element_type
from pydsl.frontend.numbers import convert, negate, promote
from pydsl.frontend.raising import DeadEnd, raise_unless
from pydsl.frontend.values import (
    ArrayValue,
    Bound,
    EnumValue,
    Extent,
    Foreign,
    Number,
    Record,
    Symbolic,
    describe,
    is_known,
    is_optional,
    parts,
    scalar_type,
)
from pydsl.language.types import (
    BOOL,
    INT,
    ArrayType,
    Bundle,
    Constant,
    EnumType,
    Layout,
    OrNone,
    Scalar,
    Type,
)

ANY = "?"
SAME: Any = object()
"""An extent that equals whichever it meets."""
UNBOUND: Any = object()
"""The value of a variable that has none."""
_INTEGERS = [np.dtype(f"{kind}{size}") for size in (1, 2, 4, 8) for kind in "ui"]


@dataclass(frozen=True, eq=False)
class Maybe(Symbolic):
    """The value of a variable that only some paths have assigned."""

    value: Any
    bound: Value


@dataclass(frozen=True)
class MaybeType(Type):
    inner: Type


@dataclass(frozen=True)
class ForeignType(Type):
    inner: mlir.Type
    cls: type
    detail: Any

    def __str__(self) -> str:
        return str(self.detail or self.inner)


@dataclass(frozen=True)
class Conflict(Type):
    """Types that cannot meet. It is also the variable's value, and an error once that is read."""

    first: Type
    second: Type
    in_loop: bool = False


def type_of(value: Any) -> Type:
    if isinstance(value, Number):
        return value.type
    if isinstance(value, ArrayValue):
        writable = value.writable if isinstance(value.writable, bool) else None
        return ArrayType(value.dtype, value.shape, _layout(value), writable, value.is_tensor)
    if isinstance(value, tuple | list):
        return Bundle(tuple(map(type_of, value)), type(value), getattr(value, "_fields", ()))
    if isinstance(value, slice):
        return Bundle(tuple(map(type_of, (value.start, value.stop, value.step))), slice)
    if isinstance(value, Record):
        return Bundle(tuple(map(type_of, value.fields.values())), value.cls, tuple(value.fields))
    if isinstance(value, Bound):
        return Bundle((type_of(value.function), type_of(value.receiver)), Bound)
    if isinstance(value, EnumValue):
        return EnumType(value.cls)
    if isinstance(value, Foreign):
        return ForeignType(value.value.type, value.cls, value.detail)
    if isinstance(value, Maybe):
        return MaybeType(type_of(value.value))
    return value if isinstance(value, Conflict) else Constant(value)


def _layout(array: ArrayValue) -> Layout:
    type = array.value.type
    if not isinstance(type, mlir.MemRefType) or type.layout is None:
        return "C"
    strides = type.strides_and_offset()[0]
    return "R" if strides[-1:] == (1,) else "F" if strides[:1] == (1,) else "A"


def transform(type: Type, change: Callable[[Type], Type]) -> Type:
    """Apply `change` to each part of a type that has no parts."""
    if isinstance(type, Bundle):
        return Bundle(tuple(transform(item, change) for item in type.items), type.cls, type.names)
    if isinstance(type, MaybeType):
        return MaybeType(transform(type.inner, change))
    return change(type)


def map_extents(type: Type, change: Callable[[Any], Any]) -> Type:
    def reshape(part: Type) -> Type:
        if not isinstance(part, ArrayType):
            return part
        return dataclasses.replace(part, shape=tuple(map(change, part.shape)))

    return transform(type, reshape)


def widen(type: Type) -> Type:
    """The type with run-time numbers and enum members in place of constant ones."""

    def generalise(part: Type) -> Type:
        if isinstance(part, Constant) and _is_huge(part):
            return part
        return _run_time_type(part)

    return transform(type, generalise)


def _is_huge(type: Constant) -> bool:
    return isinstance(type.value, int) and not facts.INT_MIN <= type.value <= facts.INT_MAX


def _run_time_type(type: Type) -> Type:
    if not isinstance(type, Constant):
        return type
    value = type.value
    if isinstance(value, enum.Enum) and value in list(value.__class__):
        return EnumType(value.__class__)
    scalar = scalar_type(value)
    return Scalar(INT.dtype, True, (value, value)) if scalar == INT else scalar or type


def forget(extent: Any) -> Any:
    """An extent of which nothing is kept but whether it may be 1."""
    if isinstance(extent, int | Value):
        return ANY if facts.may_be_one(extent) else None
    return ANY if extent is SAME or (extent or "").startswith(ANY) else None


def leaving(type: Type) -> Type:
    """The type of a value once it is out of the block that has just been closed."""

    def outside(part: Type) -> Type:
        if isinstance(part, Constant) and not stays_valid(part.value):
            return Conflict(part, Constant(UNBOUND))
        return part

    type = map_extents(
        type, lambda e: forget(e) if isinstance(e, Value) and not is_visible(e) else e
    )
    return transform(type, outside)


def stays_valid(value: Any) -> bool:
    """Whether a value is made only of what is visible at the insertion point."""
    for part in parts(value):
        if isinstance(part, Number | EnumValue | Foreign):
            if not is_visible(part.value):
                return False
        elif isinstance(part, ArrayValue):
            held = (part.value, part.writable, *part.shape)
            if not all(is_visible(each) for each in held if isinstance(each, Value)):
                return False
        elif isinstance(part, Maybe):
            if not (is_visible(part.bound) and stays_valid(part.value)):
                return False
        elif isinstance(part, Symbolic) and not stays_valid(part.held()):
            return False
    return True


def join(first: Type, second: Type) -> Type:
    """The type of a variable that two paths give these types."""
    if isinstance(first, Conflict) or isinstance(second, Conflict):
        return first if isinstance(first, Conflict) else second
    if isinstance(first, Constant) and first == second:
        return first
    present = [t.inner if isinstance(t, MaybeType) else t for t in (first, second)]
    present = [t for t in present if not (isinstance(t, Constant) and t.value is UNBOUND)]
    if len(present) == 1 or isinstance(first, MaybeType) or isinstance(second, MaybeType):
        inner = functools.reduce(join, present)
        return inner if isinstance(inner, Conflict) else MaybeType(inner)
    return _join_bound(_run_time_type(first), _run_time_type(second)) or Conflict(first, second)


def is_optional_type(type: Type) -> TypeGuard[Bundle]:
    return isinstance(type, Bundle) and type.cls is OrNone


def _is_none(type: Type) -> bool:
    return isinstance(type, Constant) and type.value is None


def _join_with_none(a: Type, b: Type) -> Type | None:
    present = [t.items[1] if is_optional_type(t) else t for t in (a, b) if not _is_none(t)]
    inner = widen(functools.reduce(join, present))
    return Bundle((BOOL, inner), OrNone, OrNone.FIELDS) if leaf_types(inner) else None


def _join_bound(a: Type, b: Type) -> Type | None:
    if any(is_optional_type(type) or _is_none(type) for type in (a, b)):
        return _join_with_none(a, b)
    if isinstance(a, Scalar) and isinstance(b, Scalar):
        return _join_scalars(a, b)
    if isinstance(a, ArrayType) and isinstance(b, ArrayType):
        if (a.dtype, a.ndim, a.tensor) != (b.dtype, b.ndim, b.tensor):
            return None
        layouts = {a.layout, b.layout}
        by_rows = layouts <= {"C", "R"} or (a.ndim == 1 and "A" not in layouts)
        return ArrayType(
            a.dtype,
            tuple(map(_join_extents, a.shape, b.shape)),
            a.layout if len(layouts) == 1 else "R" if by_rows else "A",
            a.writable if a.writable == b.writable else None,
            a.tensor,
        )
    if isinstance(a, Bundle) and isinstance(b, Bundle):
        if (a.cls, a.names, len(a.items)) != (b.cls, b.names, len(b.items)):
            return None
        items = tuple(map(join, a.items, b.items))
        return (
            None if any(isinstance(i, Conflict) for i in items) else Bundle(items, a.cls, a.names)
        )
    return a if a == b else None


def _join_scalars(a: Scalar, b: Scalar) -> Scalar | None:
    joined = promote(a, b)
    literals = [number for type in (a, b) for number in type.literals or ()]
    if not literals or joined.kind not in "iu":
        return joined
    if joined.python:
        return Scalar(joined.dtype, True, (min(literals), max(literals)))
    needed = [*literals, np.iinfo(joined.dtype).min, np.iinfo(joined.dtype).max]
    for dtype in _INTEGERS:
        if np.iinfo(dtype).min <= min(needed) and max(needed) <= np.iinfo(dtype).max:
            return Scalar(dtype)
    return None


def _join_extents(a: Any, b: Any) -> Any:
    if a is SAME or b is SAME:
        return b if a is SAME else a
    if a == b or (isinstance(a, Value) and isinstance(b, Value) and facts.same_extent(a, b)):
        return a
    return forget(a) or forget(b)


def leaf_types(type: Type) -> list[mlir.Type]:
    if isinstance(type, Scalar):
        return [element_type(type.dtype)]
    if isinstance(type, ArrayType):
        return [array_type(type), *([mlir.i1] if type.writable is None else ())]
    if isinstance(type, Bundle):
        return [leaf for item in type.items for leaf in leaf_types(item)]
    if isinstance(type, MaybeType):
        return [mlir.i1, *leaf_types(type.inner)]
    if isinstance(type, ForeignType):
        return [type.inner]
    return [mlir.i64] if isinstance(type, EnumType) else []


def undefined(type: Type) -> list[Value]:
    """Leaves for a path on which nothing will look at them."""
    return [pure(ub.Poison(leaf)) for leaf in leaf_types(type)]


def flatten(value: Any, type: Type, when: bool | Value = True) -> list[Value]:
    """The leaves of a value converted to a joined type. It matters only `when` that is true."""
    if isinstance(type, Scalar):
        return [_as_scalar(value, type, when)]
    if isinstance(type, ArrayType):
        wanted, cast = array_type(type), tensor.Cast if type.tensor else memref.Cast
        data = value.value if value.value.type is wanted else cast(value.value, wanted).result
        return [data, *([as_flag(value.writable)] if type.writable is None else ())]
    if is_optional_type(type):
        return flatten(_as_maybe(value), MaybeType(type.items[1]), when)
    if isinstance(type, Bundle):
        pairs = zip(_items(value), type.items, strict=True)
        return [leaf for item, part in pairs for leaf in flatten(item, part, when)]
    if isinstance(type, EnumType):
        is_member = isinstance(value, enum.Enum)
        return [constant(list(type.cls).index(value), mlir.i64) if is_member else value.value]
    if not isinstance(type, MaybeType):
        return [value.value] if isinstance(type, ForeignType) else []
    if value is UNBOUND:
        return [as_flag(False), *undefined(type.inner)]
    if not isinstance(value, Maybe):
        return [as_flag(True), *flatten(value, type.inner, when)]
    both = value.bound if when is True else pure(arith.AndI(as_flag(when), value.bound))
    return [value.bound, *flatten(value.value, type.inner, both)]


def _as_maybe(value: Any) -> Any:
    """A value that may be None has the same leaves as one that may be unassigned."""
    if not is_optional(value):
        return UNBOUND if value is None else value
    is_present, inner = value.fields.values()
    return Maybe(inner, is_present.value)


def as_flag(condition: bool | Value) -> Value:
    return constant(condition, mlir.i1) if isinstance(condition, bool) else condition


def _as_scalar(number: Any, type: Scalar, when: bool | Value) -> Value:
    may_not_fit = isinstance(number, Number) and number.type == INT and type.dtype != INT.dtype
    if may_not_fit and isinstance(when, Value):
        number = Number(pure(arith.Select(when, number.value, constant(0, mlir.i64))), INT)
    try:
        return convert(number, type.dtype)
    except DeadEnd as end:
        raise_unless(negate(as_flag(when)), OverflowError, [escape(end.message)])
        return undefined(type)[0]


def _items(value: Any) -> Any:
    if isinstance(value, slice):
        return value.start, value.stop, value.step
    if isinstance(value, Bound):
        return value.function, value.receiver
    return value.fields.values() if isinstance(value, Record) else value


def unflatten(type: Type, leaves: Iterator[Value], named: dict[str, Extent] | None = None) -> Any:
    """The value that these leaves make up. `named` holds, and gains, the named extents."""
    if isinstance(type, Scalar):
        return Number(next(leaves), type)
    if isinstance(type, ArrayType):
        data = next(leaves)
        known = {} if named is None else named
        shape = tuple(_extent(data, axis, e, known) for axis, e in enumerate(type.shape))
        writable = next(leaves) if type.writable is None else type.writable
        return ArrayValue(data, type.dtype, shape, writable)
    if isinstance(type, Bundle):
        return _assemble(type, [unflatten(item, leaves, named) for item in type.items])
    if isinstance(type, EnumType):
        return EnumValue(next(leaves), type.cls)
    if isinstance(type, ForeignType):
        return Foreign(next(leaves), type.cls, type.detail)
    if isinstance(type, MaybeType):
        bound = next(leaves)
        return Maybe(unflatten(type.inner, leaves, named), bound)
    return type.value if isinstance(type, Constant) else type


def _extent(data: Value, axis: int, extent: Any, named: dict[str, Extent]) -> Extent:
    if isinstance(extent, int | Value):
        return extent
    if extent in named:
        return named[extent]
    dim = memref.Dim if isinstance(data.type, mlir.MemRefType) else tensor.Dim
    found = facts.new_extent(
        dim(data, arith.constant(axis, mlir.index)).result, bool(forget(extent))
    )
    if isinstance(extent, str) and extent != ANY:
        named[extent] = found
    return found


def _assemble(type: Bundle, items: list[Any]) -> Any:
    if issubclass(type.cls, tuple):
        return tuple.__new__(type.cls, items)
    if type.cls is list:
        return items
    if type.cls in (slice, Bound):
        return type.cls(*items)
    return Record(type.cls, dict(zip(type.names, items, strict=True)))


def select(condition: bool | Value, chosen: Any, otherwise: Any) -> Any:
    """One of two values that are both computed already, in the type in which they meet."""
    if isinstance(condition, bool):
        return chosen if condition else otherwise
    type = join(type_of(chosen), type_of(otherwise))
    if isinstance(type, Conflict):
        raise CompileError(
            f"this is either {spell(type.first)} or {spell(type.second)}",
            help="a value has one type at each point, so make both alike",
        )
    pairs = zip(
        flatten(chosen, type, condition), flatten(otherwise, type, negate(condition)), strict=True
    )
    return unflatten(type, iter([pure(arith.Select(condition, a, b)) for a, b in pairs]))


def spell(type: Type) -> str:
    """A type in the words of an error message."""
    if isinstance(type, MaybeType):
        return spell(type.inner)
    if isinstance(type, Constant) and not is_known(type.value):
        return describe(type.value)
    if isinstance(type, Constant) and type.value is UNBOUND:
        return "unassigned"
    return str(map_extents(type, lambda extent: None))
