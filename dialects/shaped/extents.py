"""Tracing an extent back to the number or value that gave it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from dialects.shaped.mixed import Index, as_folded, as_value, join, known, same
from dialects.shaped.shapes import ranked, says_as_much, verify_dynamic_sizes
from ir import traits
from ir.attributes import Attribute
from ir.core import Folded, Op, OpResult, Value
from ir.errors import IRError
from ir.fields import operand, result, result_type
from ir.interfaces import Interface, Speculatable
from ir.types import IndexType, ShapedType, Type

MAX_EXTENT = 2**62
"""No array is longer on any axis, so a little arithmetic on extents cannot overflow."""


class Axis(NamedTuple):
    """The extent of a tensor or memref along one axis."""

    container: Value
    number: int


class KnownExtents(Interface):
    """An op whose operands give the dynamic extents of its results."""

    __slots__ = ()

    def known_extent(self, result: OpResult, axis: int) -> Index | Axis | None:
        """An existing value or number, or an equal axis of an operand. Builds nothing."""
        raise NotImplementedError


def trace_extent(container: Value, axis: int) -> Index | Axis:
    """An extent as a number or value, or else as an axis of the earliest container to have it."""
    earliest = Axis(container, axis)
    seen = set()  # In a graph region, a view can be its own source.
    while earliest not in seen:
        seen.add(earliest)
        value, axis = earliest
        if isinstance(value.type, ShapedType) and (size := value.type.shape[axis]) is not None:
            return size
        producer = KnownExtents.of(value.owner)
        if producer is None or not isinstance(value, OpResult):
            break
        found = producer.known_extent(value, axis)
        if found is None:
            break
        if not isinstance(found, Axis):
            return found
        earliest = found
    return earliest


class Sized(Op, KnownExtents):
    """The base of the ops that make a `type`, and take its dynamic extents as `sizes`."""

    if TYPE_CHECKING:

        @property
        def type(self) -> ShapedType: ...
        @property
        def sizes(self) -> Sequence[Value]: ...

    @property
    def mixed_sizes(self) -> list[Index]:
        return join(self.type.shape, self.sizes)

    def verify(self) -> None:
        verify_dynamic_sizes(self, self.type, self.sizes)

    def known_extent(self, result: OpResult, axis: int) -> Index:
        return self.mixed_sizes[axis]


class DimOp(Op, Speculatable, traits=traits.NO_EFFECTS):
    """The base of `memref.dim` and `tensor.dim`."""

    source: Value = operand()
    index: Value = operand(IndexType())
    out: Value = result(IndexType())
    format = "attr-dict $source `,` $index `:` type($source)"
    result_name = "dim"

    @property
    def axis(self) -> int | None:
        """The axis asked for, if it is a constant and the source is sure to have it."""
        axis, type = known(self.index), self.source.type
        in_range = axis is not None and isinstance(type, ShapedType) and 0 <= axis < type.rank
        return axis if in_range else None

    def verify(self) -> None:
        if isinstance(self.source.type, ShapedType) and self.source.type.rank == 0:
            raise self.error("requires a source with at least one dimension")

    def is_speculatable(self) -> bool:
        return self.axis is not None

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        if self.axis is None:
            return None
        found = trace_extent(self.source, self.axis)
        return None if isinstance(found, Axis) else as_folded(found)


class RankOp(Op, traits=traits.PURE):
    """The base of `memref.rank` and `tensor.rank`."""

    source: Value = operand()
    out: Value = result(IndexType())
    format = "$source attr-dict `:` type($source)"

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        type = self.source.type
        return as_folded(type.rank) if isinstance(type, ShapedType) else None


class CastOp(Op, KnownExtents, traits=traits.PURE):
    """The base of the ops that give a tensor or memref another type of the same shape."""

    source: Value = operand()
    type: Type = result_type()
    format = "$source attr-dict `:` type($source) `to` type($type)"

    def known_extent(self, result: OpResult, axis: int) -> Axis | None:
        return Axis(self.source, axis) if isinstance(self.source.type, ShapedType) else None

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        if self.source.type is self.type:
            return self.source
        inner = self.source.owner
        if isinstance(inner, CastOp) and inner.name == self.name and inner.source.type is self.type:
            return inner.source
        return None

    def incompatible(self) -> IRError:
        return self.error(
            f"operand type {self.source.type} and result type {self.type} are cast incompatible"
        )


def without_cast(container: Value) -> Value:
    """The source of a cast that only forgets static facts, or else `container`."""
    cast = container.owner
    if not isinstance(cast, CastOp) or cast.name not in ("memref.cast", "tensor.cast"):
        return container
    return cast.source if says_as_much(cast.source.type, cast.type) else container


def declared_extents(dim: type[DimOp], container: Value) -> list[Index]:
    """The extents, as numbers just where the type has them."""
    return [
        as_value(extent_with(dim, container, axis)) if size is None else size
        for axis, size in enumerate(ranked(container).shape)
    ]


def extent_with(dim: type[DimOp], container: Value, axis: int) -> Index:
    """An extent, for which a `dim` is built only if tracing it finds no number or value."""
    found = trace_extent(container, axis)
    return dim(found.container, as_value(found.number)).result if isinstance(found, Axis) else found


def is_extent(size: Index, container: Value, axis: int) -> bool:
    """Whether an index is sure to be the extent of that axis."""
    extent = trace_extent(container, axis)
    if not isinstance(extent, Axis):
        return same(size, extent)
    query = size.owner if isinstance(size, Value) else None
    if not isinstance(query, DimOp) or query.axis is None:
        return False
    return trace_extent(query.source, query.axis) == extent
