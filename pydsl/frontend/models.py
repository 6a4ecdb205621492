"""Data models: how a value of each type is flattened to SSA values, its *leaves*, and rebuilt.

Values pass as their leaves into and out of regions and functions.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar

from dialects import arith, memref, ub
from dialects.py import box, escape
from ir import types as mlir
from ir.core import Value
from pydsl import lazy
from pydsl.frontend import facts, registry
from pydsl.frontend.context import constant, pure
from pydsl.frontend.mlir_types import array_type, element_type
from pydsl.frontend.numbers import convert, negate
from pydsl.frontend.raising import Unreachable, raise_unless
from pydsl.frontend.values import (
    UNBOUND,
    ArrayValue,
    Bound,
    Extent,
    Maybe,
    MaybeType,
    MlirType,
    Number,
    Opaque,
    OrNone,
    Record,
    UnionValue,
    active_heap,
    items_in,
)
from pydsl.language.types import (
    ANY,
    BOOL,
    INT,
    ArrayType,
    BoxType,
    Bundle,
    Constant,
    Datatype,
    OptionalType,
    Scalar,
    Type,
    make_sequence,
)

Extents = dict[str, Extent] | None
Flag = bool | Value


class Model:
    """`class M(Model, of=T)` is the model of the types of class `T`. This one has no leaves."""

    by_type: ClassVar[dict[type[Type], Model]] = {}

    def __init_subclass__(cls, of: type[Type]) -> None:
        Model.by_type[of] = cls()

    def flatten(self, value: Any, type: Any, when: Flag) -> list[Value]:
        return []

    def unflatten(self, type: Any, leaves: Iterator[Value], named: Extents) -> Any:
        return type.value if isinstance(type, Constant) else type

    def as_scalar(self, value: Any, type: Scalar, when: Flag) -> Value:
        """A number that is more than a `Scalar`, converted to one."""
        raise NotImplementedError


def _model(of: Type) -> Model:
    if isinstance(of, Datatype) and type(of) not in Model.by_type:
        registry.load_foreign_rules(next(of.objects()))
    if type(of) not in Model.by_type and isinstance(of, ArrayType):
        lazy.load(lazy.RECORD_RULES)
    return Model.by_type.get(type(of)) or Model()


def leaf_types(*types: Type) -> list[mlir.Type]:
    return [_leaf_type(leaf) for type in types for leaf in type.leaves()]


def _leaf_type(leaf: Scalar | ArrayType | BoxType | MlirType) -> mlir.Type:
    if isinstance(leaf, BoxType):
        return box
    if isinstance(leaf, Scalar):
        return element_type(leaf.dtype)
    return array_type(leaf) if isinstance(leaf, ArrayType) else leaf.inner


def flatten(value: Any, type: Type, when: Flag = True) -> list[Value]:
    """The leaves of a value converted to a joined type. It may raise only `when` that is true."""
    return _model(type).flatten(value, type, when)


def unflatten(type: Type, leaves: Iterator[Value], named: Extents = None) -> Any:
    """The value that these leaves make up. `named` holds, and gains, the named extents."""
    return _model(type).unflatten(type, leaves, named)


def unflatten_absent(type: Type, leaves: Iterator[Value], named: Extents) -> Any:
    """A value whose leaves may be undefined, so that no other may take its extents from it."""
    return unflatten(type, leaves, dict(named or {}))


def undefined(*types: Type) -> list[Value]:
    """Leaves for a path on which nothing will read them."""
    return [pure(ub.Poison(leaf)) for leaf in leaf_types(*types)]


def as_flag(condition: Flag) -> Value:
    return constant(condition, mlir.i1) if isinstance(condition, bool) else condition


class ScalarModel(Model, of=Scalar):
    def flatten(self, value: Any, type: Scalar, when: Flag) -> list[Value]:
        if isinstance(value, UnionValue):
            return [_model(value.union).as_scalar(value, type, when)]
        may_not_fit = isinstance(value, Number) and value.type == INT and type.dtype != INT.dtype
        if may_not_fit and isinstance(when, Value):
            value = Number(pure(arith.Select(when, value.value, constant(0, mlir.i64))), INT)
        try:
            return [convert(value, type.dtype)]
        except Unreachable as end:
            raise_unless(negate(as_flag(when)), OverflowError, [escape(end.message)])
            return undefined(type)

    def unflatten(self, type: Scalar, leaves: Iterator[Value], named: Extents) -> Any:
        return Number(next(leaves), type)


class ArrayModel(Model, of=ArrayType):
    def flatten(self, value: Any, type: ArrayType, when: Flag) -> list[Value]:
        data = memref.cast(value.value, array_type(type))
        return [data, *([as_flag(value.writable)] if type.writable is None else ())]

    def unflatten(self, type: ArrayType, leaves: Iterator[Value], named: Extents) -> Any:
        data, known = next(leaves), {} if named is None else named
        shape = tuple(_extent(data, axis, e, known) for axis, e in enumerate(type.shape))
        writable = next(leaves) if type.writable is None else type.writable
        return ArrayValue(data, type.dtype, shape, writable, type.tensor)


def _extent(data: Value, axis: int, extent: Any, named: dict[str, Extent]) -> Extent:
    if isinstance(extent, int | Value):
        return extent
    if extent in named:
        return named[extent]
    length = memref.Dim(data, arith.constant(axis, mlir.index)).result
    found = facts.new_extent(length, (extent or "").startswith(ANY))
    if extent not in (None, ANY):
        named[extent] = found
    return found


class BundleModel(Model, of=Bundle):
    def flatten(self, value: Any, type: Bundle, when: Flag) -> list[Value]:
        is_range = isinstance(value, range)
        items = [getattr(value, name) for name in type.names] if is_range else items_in(value)
        pairs = zip(items, type.items, strict=True)
        return [leaf for item, part in pairs for leaf in flatten(item, part, when)]

    def unflatten(self, type: Bundle, leaves: Iterator[Value], named: Extents) -> Any:
        value = self._assemble(type, [unflatten(item, leaves, named) for item in type.items])
        if type.origins and (heap := active_heap.get()):
            heap.note(value, type.origins)
        return value

    def _assemble(self, type: Bundle, items: list[Any]) -> Any:
        if issubclass(type.cls, tuple | list):
            return make_sequence(type.cls, items)
        if type.cls in (slice, Bound):
            return type.cls(*items)
        return Record(type.cls, dict(zip(type.names, items, strict=True)))


class MaybeModel(Model, of=MaybeType):
    """A flag, and leaves that are undefined unless it is set."""

    def flatten(self, value: Any, type: MaybeType, when: Flag) -> list[Value]:
        if value is UNBOUND:
            return [as_flag(False), *undefined(type.inner)]
        if not isinstance(value, Maybe):
            return [as_flag(True), *flatten(value, type.inner, when)]
        both = value.bound if when is True else pure(arith.AndI(as_flag(when), value.bound))
        return [value.bound, *flatten(value.value, type.inner, both)]

    def unflatten(self, type: MaybeType, leaves: Iterator[Value], named: Extents) -> Any:
        return Maybe(next(leaves), unflatten_absent(type.inner, leaves, named))


class OptionalModel(MaybeModel, of=OptionalType):
    def flatten(self, value: Any, type: Any, when: Flag) -> list[Value]:
        if isinstance(value, OrNone):
            value = Maybe(value.is_present.value, value.value)
        return super().flatten(UNBOUND if value is None else value, type, when)

    def unflatten(self, type: Any, leaves: Iterator[Value], named: Extents) -> Any:
        return OrNone(Number(next(leaves), BOOL), unflatten_absent(type.inner, leaves, named))


class OpaqueModel(Model, of=MlirType):
    def flatten(self, value: Any, type: MlirType, when: Flag) -> list[Value]:
        return [value.value]

    def unflatten(self, type: MlirType, leaves: Iterator[Value], named: Extents) -> Any:
        return Opaque(next(leaves), type.cls, type.detail)
