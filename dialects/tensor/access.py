"""Ops that take elements and slices out of tensors, and put them in."""

from __future__ import annotations

from collections.abc import Sequence

from dialects.shaped import mixed
from dialects.shaped.extents import Axis, KnownExtents
from dialects.shaped.mixed import Index
from dialects.shaped.shapes import ranked, verify_indices, verify_same_element
from dialects.shaped.slices import LISTS, Sliced, dropped_axes, without
from dialects.tensor.creation import FromElements, Splat
from ir import kinds, traits
from ir.attributes import Attribute
from ir.constraints import AnyIndex, AnyInt, Derived, RankedTensor, Same, container
from ir.core import Folded, Op, OpResult, Value
from ir.elements import DenseElementsAttr, Number
from ir.fields import flag, operand, operands, prop, result, result_type
from ir.types import Shape, TensorType, Type, element_type, index

Whole = Same(RankedTensor)
Element = Derived(Whole, element_type)


class Extract(Op, name="tensor.extract", traits=traits.NO_EFFECTS):
    """One element."""

    source: Value = operand(Whole)
    indices: Sequence[Value] = operands(index, default=())
    out: Value = result(Element)
    format = "$source `[` $indices `]` attr-dict `:` type($source)"
    result_name = "extracted"

    def verify(self) -> None:
        verify_indices(self, self.source, self.indices)

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        position = self._position()
        match self.source.owner:
            case Splat(value=value):
                return value
            case Insert(value=value, indices=indices) if mixed.all_same(indices, self.indices):
                return value
            case FromElements(elements=elements) if position is not None:
                return elements[position]
        table = constants[0]
        if not isinstance(table, DenseElementsAttr) or not isinstance(self.out.type, Number):
            return None
        return table.item(position or 0) if table.is_splat or position is not None else None

    def _position(self) -> int | None:
        """The element's place in row-major order, if that is known and within bounds."""
        position = 0
        for size, value in zip(ranked(self.source).shape, self.indices, strict=True):
            number = mixed.known(value)
            if size is None or number is None or not 0 <= number < size:
                return None
            position = position * size + number
        return position


class Insert(Op, KnownExtents, name="tensor.insert", traits=traits.NO_EFFECTS):
    """A tensor like `dest`, but for one element."""

    value: Value = operand(Element)
    dest: Value = operand(Whole)
    indices: Sequence[Value] = operands(index, default=())
    out: Value = result(Whole)
    format = "$value `into` $dest `[` $indices `]` attr-dict `:` type($dest)"
    result_name = "inserted"

    def verify(self) -> None:
        verify_indices(self, self.dest, self.indices)

    def known_extent(self, result: OpResult, axis: int) -> Axis:
        return Axis(self.dest, axis)

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        value, table = constants[:2]
        if isinstance(table, DenseElementsAttr) and isinstance(self.value.type, Number):
            return self.dest if table.is_splat and table.item() is value else None
        return None


class _Source(Op):
    source: Value = operand(RankedTensor)


class _SourceAndDest(_Source):
    dest: Value = operand(Whole)


class Slicing(Sliced):
    """The base of the ops that relate a `whole` tensor to a `part`, which may lack unit axes."""

    @property
    def whole(self) -> Value:
        return self.dest if isinstance(self, SliceInsertion) else self.operands[0]

    @property
    def part(self) -> Value:
        return self.source if isinstance(self, SliceInsertion) else self.result

    @property
    def dropped(self) -> list[int]:
        """The axes of the whole that the part lacks."""
        return self._find_dropped() or []

    def _find_dropped(self) -> list[int] | None:
        sizes = mixed.shape_of(self.mixed_sizes)
        return dropped_axes(sizes, ranked(self.part).shape, sizes)

    def verify(self) -> None:
        self.verify_window(ranked(self.whole).shape)
        verify_same_element(self, self.whole.type, self.part.type)
        if self._find_dropped() is None:
            full = ranked(self.whole).with_shape(mixed.shape_of(self.mixed_sizes))
            raise self.error(f"expected a slice of type {full}, or that without axes of size 1")


class ExtractSlice(
    _Source, Slicing, KnownExtents, name="tensor.extract_slice", traits=traits.NO_EFFECTS
):
    """A strided rectangle of a tensor."""

    type: TensorType = result_type(RankedTensor)
    format = f"$source `` {LISTS} attr-dict `:` type($source) `to` type($type)"
    result_name = "extracted_slice"

    def known_extent(self, result: OpResult, axis: int) -> Index:
        return without(self.mixed_sizes, self.dropped)[axis]

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        if self.attributes:
            return None
        if self.source.type is self.type and self.window.covers(self.source):
            return self.source
        inner = self.source.owner
        if isinstance(inner, InsertSlice) and inner.window.is_same(self.window):
            return inner.source
        return resized_splat(constants[0], self.type)


def resized_splat(constant: Attribute | None, type: TensorType) -> Attribute | None:
    if isinstance(constant, DenseElementsAttr) and constant.is_splat and type.size:
        return DenseElementsAttr(type, constant.data)
    return None


class SliceInsertion(_SourceAndDest, Slicing):
    """The base of `InsertSlice` and `ParallelInsertSlice`."""

    format = f"$source `into` $dest `` {LISTS} attr-dict `:` type($source) `into` type($dest)"


class InsertSlice(
    SliceInsertion, KnownExtents, name="tensor.insert_slice", traits=traits.NO_EFFECTS
):
    """A tensor like `dest`, but with `source` in a strided rectangle."""

    out: Value = result(Whole)
    result_name = "inserted_slice"

    def known_extent(self, result: OpResult, axis: int) -> Axis:
        return Axis(self.dest, axis)

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        if self.source.type is self.dest.type and self.window.covers(self.dest):
            return self.source
        match self.source.owner:
            case ExtractSlice(source=self.dest, window=window) if window.is_same(self.window):
                return self.dest
        return self.dest if 0 in map(mixed.known, self.mixed_sizes) else None


class ParallelInsertSlice(SliceInsertion, name="tensor.parallel_insert_slice"):
    """One iteration's share of a result of `scf.forall`."""

    parents = ("scf.forall.in_parallel",)


Coordinates = container(RankedTensor, AnyInt | AnyIndex)


def _verify_pieces(
    op: Op, whole: Value, indices: Value, dims: Sequence[int], pieces: Value
) -> None:
    """`pieces` must hold, for each row of `indices`, the part of `whole` that the row picks."""
    shape, rows = ranked(whole).shape, ranked(indices).shape
    if not dims or list(dims) != sorted(set(dims)) or dims[0] < 0 or dims[-1] >= len(shape):
        raise op.error(f"requires one or more increasing dimensions below {len(shape)}")
    if rows[-1:] != (len(dims),):
        raise op.error(f"requires indices whose last extent is {len(dims)}")
    full: Shape = (*rows[:-1], *(1 if axis in dims else size for axis, size in enumerate(shape)))
    expected = ranked(whole).with_shape(full)
    if pieces.type not in (expected, expected.with_shape((*rows[:-1], *without(shape, dims)))):
        raise op.error(f"expected {expected}, or that without the indexed axes, not {pieces.type}")


class Gather(_Source, name="tensor.gather", traits=traits.NO_EFFECTS):
    """The slices at the coordinates that the last axis of `indices` gives for `gather_dims`."""

    indices: Value = operand(Coordinates)
    gather_dims: Sequence[int] = prop(kinds.I64_ARRAY)
    type: TensorType = result_type(RankedTensor)
    unique: bool = flag(default=False)
    format = (
        "$source `[` $indices `]` `gather_dims` `(` $gather_dims `)` (`unique` $unique^)? "
        "attr-dict `:` functional-type(operands, results)"
    )
    result_name = "gather"

    def verify(self) -> None:
        _verify_pieces(self, self.source, self.indices, self.gather_dims, self.result)

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        return resized_splat(constants[0], self.type)


class Scatter(_SourceAndDest, KnownExtents, name="tensor.scatter", traits=traits.NO_EFFECTS):
    """A tensor like `dest`, but with the slices of `source` at distinct coordinates."""

    indices: Value = operand(Coordinates)
    scatter_dims: Sequence[int] = prop(kinds.I64_ARRAY)
    unique: bool = flag(default=False)
    out: Value = result(RankedTensor)
    format = (
        "$source `into` $dest `[` $indices `]` `scatter_dims` `(` $scatter_dims `)` "
        "(`unique` $unique^)? attr-dict `:` functional-type(operands, results)"
    )
    result_name = "scatter"

    def infer_types(self) -> Sequence[Type]:
        return [self.dest.type]

    def verify(self) -> None:
        _verify_pieces(self, self.dest, self.indices, self.scatter_dims, self.source)
        if not self.unique:
            raise self.error("requires 'unique' attribute to be set")

    def known_extent(self, result: OpResult, axis: int) -> Axis | None:
        return Axis(self.dest, axis) if self.dest.type is self.out.type else None
