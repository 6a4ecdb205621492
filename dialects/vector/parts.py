"""Ops that take elements or slices out of vectors, and put them in."""

from __future__ import annotations

from collections.abc import Sequence

from dialects.shaped import mixed
from dialects.shaped.mixed import Index
from dialects.vector.common import (
    POISON_INDEX,
    FixedVector,
    VectorWithAxes,
    part_type,
    rank_of,
    type_of,
    verify_result,
    verify_same_element,
)
from ir import kinds
from ir.constraints import AnyType, AnyVector, Constraint, Derived, Same
from ir.core import Op, Value
from ir.fields import operand, operands, prop, result, result_type, results
from ir.traits import PURE
from ir.types import Type, VectorType, element_type, index

Whole = Same(AnyVector)
Fixed = Same(FixedVector)
Row = Constraint("a vector of rank 1", lambda type: rank_of(type) == 1)
ScalableRow = Same(
    Constraint(
        "a scalable vector of rank 1",
        lambda type: isinstance(type, VectorType) and type.scalable == (True,),
    )
)
_POSITION = "custom<DynamicIndexList>($dynamic_position, $static_position)"


def _verify_position(op: Extract | Insert, whole: VectorType, part: Type) -> None:
    verify_same_element(op, whole, part)
    mixed.verify_list(op, "positions", op.static_position, op.dynamic_position)
    if isinstance(part, VectorType) and not part.rank:
        raise op.error("takes a scalar in place of a vector of rank 0")
    if len(op.static_position) > whole.rank:
        raise op.error(f"has {len(op.static_position)} positions for {whole}")
    for axis, (place, size) in enumerate(zip(op.position, whole.shape, strict=False)):
        if isinstance(place, int) and not POISON_INDEX <= place < size:
            raise op.error(f"position {place} is outside axis {axis} of {whole}")


class Extract(Op, name="vector.extract", traits=PURE):
    """The element, or the smaller vector, at a position."""

    source: Value = operand(AnyVector)
    static_position: Sequence[int] = prop(kinds.I64_ARRAY)
    dynamic_position: Sequence[Value] = operands(index, default=())
    out: Value = result(AnyType)
    format = f"$source `` {_POSITION} attr-dict `:` type($out) `from` type($source)"

    @property
    def position(self) -> list[Index]:
        return mixed.join(self.static_position, self.dynamic_position)

    def infer_types(self) -> Sequence[Type]:
        return [part_type(type_of(self.source), len(self.static_position))]

    def verify(self) -> None:
        _verify_position(self, type_of(self.source), self.out.type)
        # Upstream lets a scalar and a vector of one element stand for each other.
        element = element_type(self.out.type)
        if {self.out.type, *self.infer_types()} != {element, VectorType((1,), element)}:
            verify_result(self)


class Insert(Op, name="vector.insert", traits=PURE):
    """A vector like `dest`, with an element or a smaller vector at a position."""

    value: Value = operand(AnyType)
    dest: Value = operand(Whole)
    static_position: Sequence[int] = prop(kinds.I64_ARRAY)
    dynamic_position: Sequence[Value] = operands(index, default=())
    out: Value = result(Whole)
    format = f"$value `,` $dest {_POSITION} attr-dict `:` type($value) `into` type($dest)"

    @property
    def position(self) -> list[Index]:
        return mixed.join(self.static_position, self.dynamic_position)

    def verify(self) -> None:
        whole, depth = type_of(self.dest), len(self.static_position)
        _verify_position(self, whole, self.value.type)
        if rank_of(self.value.type) + depth != whole.rank:
            raise self.error(f"needs {part_type(whole, depth)} there, not {self.value.type}")


class FromElements(Op, name="vector.from_elements", traits=PURE):
    """A vector of these elements, in row-major order."""

    elements: Sequence[Value] = operands(Derived(Fixed, element_type))
    type: VectorType = result_type(Fixed)
    format = "$elements attr-dict `:` type($type)"

    def verify(self) -> None:
        if len(self.elements) != self.type.size:
            raise self.error(f"has {len(self.elements)} elements for {self.type}")


class ToElements(Op, name="vector.to_elements", traits=PURE):
    """Each element of a vector, in row-major order."""

    source: Value = operand(AnyVector)
    elements: Sequence[Value] = results(AnyType)
    format = "$source attr-dict `:` type($source)"

    def infer_types(self) -> Sequence[Type]:
        type = type_of(self.source)
        return [type.element] * (type.size or 0)

    def verify(self) -> None:
        if len(self.elements) != type_of(self.source).size:
            raise self.error(f"has {len(self.elements)} results for {self.source.type}")
        verify_result(self)


def _verify_slice(
    op: Op, whole: VectorType, offsets: Sequence[int], sizes: Sequence[int], strides: Sequence[int]
) -> None:
    if any(stride != 1 for stride in strides):
        raise op.error("supports only strides of 1")
    for axis, (offset, size) in enumerate(zip(offsets, sizes, strict=True)):
        extent = whole.shape[axis]
        if offset < 0 or size < 1 or offset + size > extent:
            raise op.error(f"has a slice that leaves axis {axis} of {whole}")


class ExtractStridedSlice(Op, name="vector.extract_strided_slice", traits=PURE):
    """A slice along the leading axes."""

    source: Value = operand(VectorWithAxes)
    offsets: Sequence[int] = prop(kinds.I64_LIST)
    sizes: Sequence[int] = prop(kinds.I64_LIST)
    strides: Sequence[int] = prop(kinds.I64_LIST)
    out: Value = result(VectorWithAxes)
    format = "$source attr-dict `:` type($source) `to` type($out)"

    def infer_types(self) -> Sequence[Type]:
        type = type_of(self.source)
        return [type.with_shape((*self.sizes, *type.shape[len(self.sizes) :]))]

    def verify(self) -> None:
        whole = type_of(self.source)
        if not len(self.offsets) == len(self.sizes) == len(self.strides) <= whole.rank:
            raise self.error(f"needs as many offsets as sizes and strides, at most {whole.rank}")
        _verify_slice(self, whole, self.offsets, self.sizes, self.strides)
        for size, extent, scalable in zip(self.sizes, whole.shape, whole.scalable, strict=False):
            if scalable and size != extent:
                raise self.error("must take the whole of a scalable axis")
        verify_result(self)


class InsertStridedSlice(Op, name="vector.insert_strided_slice", traits=PURE):
    """A vector like `dest`, with `value` as a slice along its trailing axes."""

    value: Value = operand(VectorWithAxes)
    dest: Value = operand(Whole)
    offsets: Sequence[int] = prop(kinds.I64_LIST)
    strides: Sequence[int] = prop(kinds.I64_LIST)
    out: Value = result(Whole)
    format = "$value `,` $dest attr-dict `:` type($value) `into` type($dest)"

    def verify(self) -> None:
        part, whole = type_of(self.value), type_of(self.dest)
        verify_same_element(self, part, whole)
        lacking = whole.rank - part.rank
        if lacking < 0:
            raise self.error(f"cannot fit {part} into {whole}")
        if (len(self.offsets), len(self.strides)) != (whole.rank, part.rank):
            raise self.error(f"needs {whole.rank} offsets and {part.rank} strides")
        _verify_slice(self, whole, self.offsets, (1,) * lacking + part.shape, self.strides)
        if part.scalable != whole.scalable[lacking:]:
            raise self.error(f"needs the same axes to be scalable in {part} and {whole}")
        for size, extent, scalable in zip(
            part.shape, whole.shape[lacking:], part.scalable, strict=True
        ):
            if scalable and size != extent:
                raise self.error("must fill the whole of a scalable axis")


def _verify_scalable_slice(op: Op, part: VectorType, whole: Type, position: int) -> None:
    verify_same_element(op, part, whole)
    if position % part.shape[0]:
        raise op.error(f"needs a position that is a multiple of {part.shape[0]}")


class ScalableExtract(Op, name="vector.scalable.extract", traits=PURE):
    """A slice of a scalable vector."""

    source: Value = operand(ScalableRow)
    pos: int = prop(kinds.I64)
    type: VectorType = result_type(Row)
    format = "$source `[` $pos `]` attr-dict `:` type($type) `from` type($source)"

    def verify(self) -> None:
        _verify_scalable_slice(self, self.type, self.source.type, self.pos)


class ScalableInsert(Op, name="vector.scalable.insert", traits=PURE):
    """A scalable vector like `dest`, with `value` as a slice."""

    value: Value = operand(Row)
    dest: Value = operand(ScalableRow)
    pos: int = prop(kinds.I64)
    out: Value = result(ScalableRow)
    format = "$value `,` $dest `[` $pos `]` attr-dict `:` type($value) `into` type($dest)"

    def verify(self) -> None:
        _verify_scalable_slice(self, type_of(self.value), self.dest.type, self.pos)


def extract(source: Value, *position: Index) -> Value:
    """Build the element or smaller vector at a position given as numbers and values."""
    return Extract(source, mixed.static_part(position), mixed.dynamic_part(position)).result


def insert(value: Value, dest: Value, *position: Index) -> Value:
    """Build `dest` with `value` at a position given as numbers and values."""
    return Insert(value, dest, mixed.static_part(position), mixed.dynamic_part(position)).result
