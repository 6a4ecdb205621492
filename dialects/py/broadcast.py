"""Views that upstream ops can state only by strides: dynamic broadcasting, and rearrangements."""

from __future__ import annotations

from collections.abc import Sequence

from dialects import arith, memref
from dialects.memref.layouts import StridedMemRef, strided
from dialects.shaped import mixed
from dialects.shaped.extents import Axis, KnownExtents, Sized
from dialects.shaped.mixed import Index, as_value
from ir import kinds, traits
from ir.affine import AffineMap
from ir.core import Op, OpResult, Value
from ir.errors import IRError
from ir.fields import operand, operands, prop, result_type
from ir.interfaces import ViewLike
from ir.types import MemRefType, index

# The kinds of `Rearrange`. Strides would decide whether `RESHAPE_OR_COPY` is a view.
RESHAPE, RESHAPE_OR_COPY, SUMS = "reshape", "reshape_or_copy", "sums"
REAL, IMAGINARY, BITS = "real", "imaginary", "bits"


class Broadcast(Op, ViewLike, KnownExtents, name="py.broadcast", traits=traits.PURE):
    """A view with new extents along `axes`, where the source's must be the same or 1."""

    source: Value = operand(StridedMemRef)
    axes: Sequence[int] = prop(kinds.I64_ARRAY)
    dynamic_extents: Sequence[Value] = operands(index)
    """The new extents that the type does not give."""
    type: MemRefType = result_type(StridedMemRef)
    format = (
        "$source `along` $axes `to` `(` $dynamic_extents `)` attr-dict "
        "`:` type($source) `to` type($type)"
    )
    result_name = "broadcast"

    @property
    def sizes(self) -> list[Index | None]:
        """The new extent of each axis, or None where it stays."""
        extents = mixed.join([self.type.shape[axis] for axis in self.axes], self.dynamic_extents)
        return list(map(dict(zip(self.axes, extents, strict=True)).get, range(self.type.rank)))

    def verify(self) -> None:
        rank = memref.type_of(self.source).rank
        if self.type.rank != rank or list(self.axes) != [n for n in range(rank) if n in self.axes]:
            raise self.error("requires increasing axes, which both the source and the result have")
        needed = [self.type.shape[axis] for axis in self.axes].count(None)
        if needed != len(self.dynamic_extents):
            raise self.error(f"expected {needed} dynamic extents, got {len(self.dynamic_extents)}")
        if (expected := broadcast_type(self.source, self.sizes)) is not self.type:
            raise self.error(f"expected result type {expected}, but found {self.type}")

    def view_source(self) -> Value:
        return self.source

    def known_extent(self, result: OpResult, axis: int) -> Index | Axis:
        size = self.sizes[axis]
        return Axis(self.source, axis) if size is None else size

    def expand(self) -> Value:
        """Build the same from upstream ops: a repeated axis has stride 0."""
        _, offset, sizes, strides = memref.metadata(self.source)
        for axis, size in enumerate(self.sizes):
            if size is not None:
                sizes[axis], strides[axis] = size, _stride(sizes[axis], strides[axis])
        return memref.reinterpret(self.source, offset, sizes, strides)


def _stride(size: Index, stride: Index) -> Index:
    if isinstance(size, int):
        return 0 if size == 1 else stride
    is_one = arith.CmpI("eq", size, as_value(1)).result
    return arith.Select(is_one, as_value(0), as_value(stride)).result


def broadcast_type(buffer: Value, sizes: Sequence[Index | None]) -> MemRefType:
    source = memref.type_of(buffer)
    given, offset = source.strides_and_offset()
    shape, strides = list(source.shape), list(given)
    for axis, size in enumerate(sizes):
        if size is not None:
            strides[axis] = {1: 0, None: None}.get(shape[axis], strides[axis])
            shape[axis] = size if isinstance(size, int) else None
    return strided(source, shape, strides, offset)


def broadcast(buffer: Value, sizes: Sequence[Index | None]) -> Value:
    """A view with these extents. None keeps an axis as it is."""
    axes = [axis for axis, size in enumerate(sizes) if size is not None]
    if not axes:
        return buffer
    dynamic = [size for size in sizes if isinstance(size, Value)]
    return Broadcast(buffer, axes, dynamic, broadcast_type(buffer, sizes)).result


class NoTensorFormError(IRError):
    """The program does something that only memory can."""


class Rearrange(Sized, ViewLike, name="py.rearrange", traits=traits.PURE):
    """A view that is stated without strides, for `pydsl-tensorize`, which alone lowers it."""

    source: Value = operand(StridedMemRef)
    kind: str = prop(kinds.STRING)
    sizes: Sequence[Value] = operands(index)
    type: MemRefType = result_type(StridedMemRef)
    map: AffineMap | None = prop(kinds.AFFINE_MAP, default=None)
    """For `SUMS`: each index of the source, as a sum of the view's."""
    format = "$kind $source `(` $sizes `)` attr-dict `:` type($source) `to` type($type)"

    def view_source(self) -> Value:
        return self.source
