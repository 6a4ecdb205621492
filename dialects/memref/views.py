"""Ops that make views: memrefs that alias the memory of another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dialects.memref import layouts
from dialects.memref.layouts import (
    FlatMemRef,
    StridedMemRef,
    any_type_of,
    type_of,
    verify_contiguous,
)
from dialects.shaped.extents import Axis, CastOp, KnownExtents, Sized
from dialects.shaped.mixed import Index
from dialects.shaped.reshapes import Collapse, Expand
from dialects.shaped.shapes import static_facts, verify_same_element
from dialects.shaped.slices import LISTS, Sliced, dropped_axes, without
from ir import kinds, traits
from ir.affine import AffineMap
from ir.attributes import Attribute
from ir.constraints import AnyIndex, AnyInt, AnyMemRef, Constraint, RankedMemRef, Same, container
from ir.core import Folded, Op, OpResult, Value
from ir.fields import operand, operands, prop, result, result_type, results
from ir.interfaces import Access, Effect, MemoryEffects, ViewLike
from ir.text.custom import register_directive
from ir.types import MemRefType, Type, UnrankedMemRefType, i8, index

if TYPE_CHECKING:
    from ir.text.parser import Parser


class _View(Op, ViewLike):
    source: Value = operand(AnyMemRef)

    def view_source(self) -> Value:
        return self.source

    def verify_same_space(self) -> None:
        if any_type_of(self.source).memory_space is not any_type_of(self.result).memory_space:
            raise self.error(f"{self.source.type} and {self.result.type} differ in memory space")

    def verify_same_memory(self) -> None:
        self.verify_same_space()
        verify_same_element(self, self.source.type, self.result.type)

    def mismatch(self, expected: Type | None) -> Exception:
        return self.error(f"expected result type {expected}, but found {self.result.type}")


class Cast(_View, CastOp, name="memref.cast"):
    """Forget, or assert, static extents, strides, the offset or the rank."""

    type: Type = result_type(AnyMemRef)
    result_name = "cast"

    def verify(self) -> None:
        if not layouts.can_cast(self.source.type, self.type):
            raise self.incompatible()


class MemorySpaceCast(_View, CastOp, name="memref.memory_space_cast"):
    """The same buffer, as seen from another memory space."""

    type: Type = result_type(AnyMemRef)
    result_name = "memspacecast"

    def verify(self) -> None:
        space = any_type_of(self.result).memory_space
        if any_type_of(self.source).replace(memory_space=space) is not self.type:
            raise self.incompatible()


class SubView(_View, Sliced, KnownExtents, name="memref.subview", traits=traits.PURE):
    """A strided rectangle of a memref, from which axes of size 1 may be dropped."""

    source: Value = operand(StridedMemRef)
    type: MemRefType = result_type(StridedMemRef)
    format = f"$source `` {LISTS} attr-dict `:` type($source) `to` type($type)"
    result_name = "subview"

    @property
    def dropped(self) -> list[int]:
        """The axes of the source that the result lacks."""
        return [] if len(self.static_sizes) == self.type.rank else self._find_dropped() or []

    def _find_dropped(self) -> list[int] | None:
        full = layouts.subview_type(type_of(self.source), self.window)
        axes = [
            list(zip(t.shape, t.strides_and_offset()[0], strict=True)) for t in (full, self.type)
        ]
        return dropped_axes(axes[0], axes[1], full.shape)

    def verify(self) -> None:
        source = type_of(self.source)
        self.verify_window(source.shape)
        self.verify_same_memory()
        full = layouts.subview_type(source, self.window)
        same_offset = full.strides_and_offset()[1] == self.type.strides_and_offset()[1]
        if not same_offset or self._find_dropped() is None:
            raise self.error(f"expected result type {full}, or that without some axes of size 1")

    def known_extent(self, result: OpResult, axis: int) -> Index:
        return without(self.mixed_sizes, self.dropped)[axis]


class ReinterpretCast(
    _View, Sliced, KnownExtents, name="memref.reinterpret_cast", traits=traits.PURE
):
    """A memref with the base of another, and an offset, sizes and strides of its own."""

    type: MemRefType = result_type(StridedMemRef)
    format = (
        "$source `to` `offset` `` `:` custom<DynamicIndexList>($offsets, $static_offsets) `` `,` "
        "`sizes` `` `:` custom<DynamicIndexList>($sizes, $static_sizes) `` `,` "
        "`strides` `` `:` custom<DynamicIndexList>($strides, $static_strides) "
        "attr-dict `:` type($source) `to` type($type)"
    )
    result_name = "reinterpret_cast"

    @property
    def mixed_offset(self) -> Index:
        return self.mixed_offsets[0]

    def verify(self) -> None:
        self.verify_lists(1, self.type.rank)
        self.verify_same_memory()
        given = (*self.static_sizes, *self.static_strides, *self.static_offsets)
        for stated, actual in zip(static_facts(self.type), given, strict=True):
            if stated is not None and stated != actual:
                raise self.error(f"has an offset, size or stride that {self.type} contradicts")

    def known_extent(self, result: OpResult, axis: int) -> Index:
        return self.mixed_sizes[axis]


def _parse_map(parser: Parser) -> AffineMap:
    from ir.text.parse_affine import parse_map_or_set

    if not isinstance(map := parse_map_or_set(parser), AffineMap):
        raise parser.error("expected an affine map, but got an integer set")
    return map


register_directive("BareMap", _parse_map, lambda printer, op, map: printer.write(map))


class Transpose(_View, KnownExtents, name="memref.transpose", traits=traits.PURE):
    """A view with its axes in another order."""

    source: Value = operand(StridedMemRef)
    type: MemRefType = result_type(StridedMemRef)
    permutation: AffineMap = prop(kinds.AFFINE_MAP)
    format = "$source custom<BareMap>($permutation) attr-dict `:` type($source) `to` type($type)"
    result_name = "transpose"

    @property
    def axes(self) -> Sequence[int]:
        """The source's axis for each of the result's."""
        return self.permutation.positions or ()

    def verify(self) -> None:
        source = type_of(self.source)
        if not self.permutation.is_permutation or self.permutation.dim_count != source.rank:
            raise self.error(f"expected a permutation of {source.rank} dimensions")
        self.verify_same_memory()
        expected = layouts.transposed_type(source, self.axes)
        if static_facts(expected) != static_facts(self.type):
            raise self.mismatch(expected)

    def known_extent(self, result: OpResult, axis: int) -> Axis:
        return Axis(self.source, self.axes[axis])

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        return self.source if self.permutation.is_identity else None


class ExpandShape(_View, Expand, name="memref.expand_shape"):
    """A view in which axes are split."""

    source: Value = operand(StridedMemRef)
    type: MemRefType = result_type(StridedMemRef)
    result_name = "expand_shape"

    def verify(self) -> None:
        super().verify()
        for axis, size in enumerate(self.type.shape):
            if size not in (None, self.static_output_shape[axis]):
                raise self.error(f"output shape and result type differ along dimension {axis}")
        expected = layouts.expanded_type(type_of(self.source), self.reassociation, self.type.shape)
        if expected is not self.type:
            raise self.mismatch(expected)


class CollapseShape(_View, Collapse, name="memref.collapse_shape"):
    """A view in which contiguous axes are merged."""

    source: Value = operand(StridedMemRef)
    type: MemRefType = result_type(StridedMemRef)
    result_name = "collapse_shape"

    def verify(self) -> None:
        super().verify()
        expected = layouts.collapsed_type(type_of(self.source), self.reassociation)
        if expected is None:
            raise self.error("cannot collapse dimensions that are not contiguous")
        if expected is not self.type:
            raise self.mismatch(expected)


class Reshape(_View, MemoryEffects, name="memref.reshape"):
    """A contiguous memref in the shape that another buffer holds."""

    shape: Value = operand(container(FlatMemRef, AnyInt | AnyIndex))
    type: MemRefType | UnrankedMemRefType = result_type(AnyMemRef)
    format = "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"
    result_name = "reshape"

    def verify(self) -> None:
        verify_same_element(self, self.source.type, self.type)
        verify_contiguous(self)
        if isinstance(self.type, MemRefType) and type_of(self.shape).shape != (self.type.rank,):
            raise self.error(f"requires a shape operand of static length {self.type.rank}")

    def effects(self) -> Sequence[Effect]:
        return (Effect(Access.READ, self.shape),)


class View(_View, Sized, name="memref.view", traits=traits.PURE):
    """A contiguous memref of any element type, some way into a buffer of bytes."""

    source: Value = operand(container(FlatMemRef, Constraint("i8", lambda type: type is i8)))
    byte_shift: Value = operand(index)
    type: MemRefType = result_type(RankedMemRef)
    sizes: Sequence[Value] = operands(index, default=())
    format = (
        "$source `[` $byte_shift `]` `` `[` $sizes `]` attr-dict `:` type($source) `to` type($type)"
    )
    result_name = "view"

    def verify(self) -> None:
        verify_contiguous(self)
        self.verify_same_space()
        super().verify()


_Aligned = Same(RankedMemRef)


class AssumeAlignment(_View, KnownExtents, name="memref.assume_alignment", traits=traits.PURE):
    """The same memref, with a promise that its address is a multiple of `alignment`."""

    source: Value = operand(_Aligned)
    alignment: int = prop(kinds.I32)
    out: Value = result(_Aligned)
    format = "$source `,` $alignment attr-dict `:` type($source)"
    result_name = "assume_align"

    def verify(self) -> None:
        if self.alignment <= 0 or self.alignment.bit_count() != 1:
            raise self.error("alignment must be a positive power of two")

    def known_extent(self, result: OpResult, axis: int) -> Axis:
        return Axis(self.source, axis)

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        inner = self.source.owner
        is_known = isinstance(inner, AssumeAlignment) and inner.alignment >= self.alignment
        return self.source if is_known else None


class DistinctObjects(Op, KnownExtents, name="memref.distinct_objects", traits=traits.PURE):
    """The same memrefs, with a promise that no two of them overlap."""

    sources: Sequence[Value] = operands(RankedMemRef)
    outs: Sequence[Value] = results(RankedMemRef)
    format = "$sources attr-dict `:` type($sources)"

    def infer_types(self) -> Sequence[Type]:
        return [value.type for value in self.sources]

    def verify(self) -> None:
        if not self.sources:
            raise self.error("expected at least one operand")
        if [value.type for value in self.results] != self.infer_types():
            raise self.error("operand types and result types must match")

    def known_extent(self, result: OpResult, axis: int) -> Axis:
        return Axis(self.sources[result.index], axis)
