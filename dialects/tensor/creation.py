"""Ops that make a tensor from scalars, or from nothing."""

from __future__ import annotations

from collections.abc import Sequence

from dialects.shaped import mixed
from dialects.shaped.extents import Axis, KnownExtents, Sized
from dialects.shaped.mixed import Index
from dialects.shaped.shapes import may_be_equal, ranked, verify_same_element
from ir import kinds, traits
from ir.attributes import Attribute, FloatAttr, IntegerAttr
from ir.constraints import Derived, RankedTensor, Same
from ir.core import Folded, Op, OpResult, Region, Value, clone_ops
from ir.elements import DenseElementsAttr
from ir.fields import flag, operand, operands, prop, region, result_type
from ir.types import Shape, TensorType, element_type, index

Made = Same(RankedTensor)
Element = Derived(Made, element_type)


class Empty(Sized, name="tensor.empty", traits=traits.PURE):
    """A tensor of unspecified contents."""

    type: TensorType = result_type(Made)
    sizes: Sequence[Value] = operands(index, default=())
    format = "`(` $sizes `)` attr-dict `:` type($type)"


class Splat(Sized, name="tensor.splat", traits=traits.PURE):
    """A tensor whose elements all equal one value."""

    value: Value = operand(Element)
    type: TensorType = result_type(Made)
    sizes: Sequence[Value] = operands(index, default=())
    format = "$value (`[` $sizes^ `]`)? attr-dict `:` type($type)"
    result_name = "splat"

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        if self.type.is_static and isinstance(constants[0], IntegerAttr | FloatAttr):
            return DenseElementsAttr.splat(self.type, constants[0])
        return None


class FromElements(Op, name="tensor.from_elements", traits=traits.PURE):
    """A tensor of the given elements, in row-major order."""

    elements: Sequence[Value] = operands(Element)
    type: TensorType = result_type(Made)
    format = "$elements attr-dict `:` type($type)"
    result_name = "from_elements"

    def verify(self) -> None:
        if self.type.size != len(self.elements):
            raise self.error(f"cannot fill {self.type} with {len(self.elements)} elements")

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        numbers = [c for c in constants if isinstance(c, IntegerAttr | FloatAttr)]
        if not numbers or len(numbers) != len(constants):
            return None
        bits = [n.bits if isinstance(n, FloatAttr) else n.value for n in numbers]
        return DenseElementsAttr.from_bits(self.type, bits)


class Yield(Op, name="tensor.yield", traits=traits.PURE | traits.TERMINATOR | traits.RETURN_LIKE):
    """Give one element to `tensor.generate` or `tensor.pad`."""

    value: Value = operand()
    parents = ("tensor.generate", "tensor.pad")
    format = "$value attr-dict `:` type($value)"


class ElementRegion(Op, traits=traits.SINGLE_BLOCK | traits.RECURSIVE_EFFECTS):
    """The base of the ops whose region computes an element of the result from its indices."""

    @property
    def yielded(self) -> Value:
        end = self.regions[0].entry.last if self.regions[0].blocks else None
        if not isinstance(end, Yield):
            raise self.error("expects its region to end with 'tensor.yield'")
        return end.value

    def element_at(self, indices: Sequence[Value]) -> Value:
        """Build a copy of the region's ops, for these indices."""
        block = self.regions[0].entry
        mapping: dict[Value, Value] = dict(zip(block.arguments, indices, strict=True))
        clone_ops(list(block)[:-1], mapping)
        return mapping.get(self.yielded, self.yielded)

    def populate(self) -> None:
        if not self.regions[0].blocks:
            self.regions[0].add_block([index] * ranked(self.result).rank)

    def verify_regions(self) -> None:
        type = ranked(self.result)
        if self.yielded.type is not type.element:
            raise self.error(f"must yield a value of type {type.element}, not {self.yielded.type}")
        if [argument.type for argument in self.regions[0].entry.arguments] != [index] * type.rank:
            raise self.error(f"expects its region to take {type.rank} indices")


class Generate(Sized, ElementRegion, name="tensor.generate"):
    """A tensor of which a region computes each element."""

    type: TensorType = result_type(Made)
    sizes: Sequence[Value] = operands(index, default=())
    body: Region = region(default=None)
    format = "$sizes $body attr-dict `:` type($type)"
    result_name = "generated"


def padded_shape(shape: Shape, low: Sequence[Index], high: Sequence[Index]) -> Shape:
    parts = zip(shape, mixed.shape_of(low), mixed.shape_of(high), strict=True)
    return tuple(mixed.total(size, mixed.total(before, after)) for size, before, after in parts)


class Pad(ElementRegion, KnownExtents, name="tensor.pad", traits=traits.SPECULATABLE):
    """A tensor with more elements before and after each axis, which a region computes."""

    source: Value = operand(RankedTensor)
    type: TensorType = result_type(RankedTensor)
    low: Sequence[Value] = operands(index)
    high: Sequence[Value] = operands(index)
    static_low: Sequence[int] = prop(kinds.I64_ARRAY)
    static_high: Sequence[int] = prop(kinds.I64_ARRAY)
    nofold: bool = flag(default=False)
    body: Region = region(default=None)
    format = (
        "$source (`nofold` $nofold^)? "
        "`low` `` custom<DynamicIndexList>($low, $static_low) "
        "`high` `` custom<DynamicIndexList>($high, $static_high) "
        "$body attr-dict `:` type($source) `to` type($type)"
    )
    result_name = "padded"

    @property
    def mixed_low(self) -> list[Index]:
        return mixed.join(self.static_low, self.low)

    @property
    def mixed_high(self) -> list[Index]:
        return mixed.join(self.static_high, self.high)

    def verify(self) -> None:
        source = ranked(self.source)
        if {len(self.static_low), len(self.static_high), self.type.rank} != {source.rank}:
            raise self.error(f"expected padding and a result of rank {source.rank}")
        mixed.verify_list(self, "low paddings", self.static_low, self.low)
        mixed.verify_list(self, "high paddings", self.static_high, self.high)
        expected = padded_shape(source.shape, self.mixed_low, self.mixed_high)
        if any(size not in (None, n) for size, n in zip(expected, self.type.shape, strict=True)):
            raise self.error(f"has a result type, {self.type}, that the padding does not give")

    def _leaves_alone(self, axis: int) -> bool:
        return mixed.known(self.mixed_low[axis]) == 0 and mixed.known(self.mixed_high[axis]) == 0

    def known_extent(self, result: OpResult, axis: int) -> Axis | None:
        return Axis(self.source, axis) if self._leaves_alone(axis) else None

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        adds_nothing = all(map(self._leaves_alone, range(self.type.rank)))
        return self.source if adds_nothing and not self.nofold else None


def joined_shape(shapes: Sequence[Shape], dim: int) -> Shape:
    """The shape of a concatenation, as static as its inputs allow."""
    joined: list[int | None] = []
    for axis, sizes in enumerate(zip(*shapes, strict=True)):
        static = [size for size in sizes if size is not None]
        if axis == dim:
            joined.append(sum(static) if len(static) == len(sizes) else None)
        else:
            joined.append(static[0] if static else None)
    return tuple(joined)


class Concat(Op, KnownExtents, name="tensor.concat", traits=traits.PURE):
    """Tensors laid end to end along the axis `dim`."""

    inputs: Sequence[Value] = operands(RankedTensor)
    dim: int = prop(kinds.I64)
    type: TensorType = result_type(RankedTensor)
    format = "`dim` `(` $dim `)` $inputs attr-dict `:` functional-type(operands, results)"
    result_name = "concat"

    def verify(self) -> None:
        if not self.inputs:
            raise self.error("requires at least one input")
        for value in self.inputs:
            verify_same_element(self, value.type, self.type)
        shapes = [ranked(value).shape for value in self.inputs]
        if any(len(shape) != self.type.rank for shape in shapes):
            raise self.error("requires inputs of the result's rank")
        if not 0 <= self.dim < self.type.rank:
            raise self.error("concatenation dim must be less than the tensor rank")
        joined = joined_shape(shapes, self.dim)
        others = (*joined[: self.dim], None, *joined[self.dim + 1 :])
        if not all(may_be_equal(shape, others) for shape in shapes):
            raise self.error("has inputs whose extents differ outside the concatenated dimension")
        if not may_be_equal(joined, self.type.shape):
            raise self.error(f"expected result type {self.type.with_shape(joined)}")

    def known_extent(self, result: OpResult, axis: int) -> Axis | None:
        return None if axis == self.dim else Axis(self.inputs[0], axis)

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        return self.inputs[0] if len(self.inputs) == 1 else None
