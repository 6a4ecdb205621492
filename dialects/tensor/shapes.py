"""Ops that ask for a tensor's shape, or give its elements another shape or type."""

from __future__ import annotations

from collections.abc import Sequence

from dialects.shaped.extents import CastOp, DimOp, KnownExtents, RankOp
from dialects.shaped.reshapes import Collapse, Expand
from dialects.shaped.shapes import ranked, shapes_agree, verify_same_element
from dialects.tensor.creation import FromElements
from ir import traits
from ir.attributes import Attribute
from ir.constraints import (
    AnyFloat,
    AnyIndex,
    AnyInt,
    AnyTensor,
    RankedTensor,
    container,
    instance,
)
from ir.core import Folded, Op, OpResult, Value
from ir.elements import DenseElementsAttr, number_type
from ir.fields import operand, result_type
from ir.types import IntegerType, ShapedType, TensorType, Type, element_type

_OfBits = container(AnyTensor, instance("an integer", IntegerType) | AnyFloat)


class Dim(DimOp, name="tensor.dim"):
    """The extent along one axis."""

    source: Value = operand(AnyTensor)


class Rank(RankOp, name="tensor.rank"):
    """The number of axes."""

    source: Value = operand(AnyTensor)
    result_name = "rank"


class Cast(CastOp, name="tensor.cast"):
    """Forget, or assert, static extents or the rank."""

    source: Value = operand(AnyTensor)
    type: Type = result_type(AnyTensor)
    result_name = "cast"

    def verify(self) -> None:
        same_element = element_type(self.source.type) is element_type(self.type)
        if not same_element or not shapes_agree(self.source.type, self.type):
            raise self.incompatible()


class Bitcast(CastOp, name="tensor.bitcast"):
    """The same bits, as elements of another type of the same width."""

    source: Value = operand(_OfBits)
    type: Type = result_type(_OfBits)

    def verify(self) -> None:
        widths = {number_type(element_type(type)).width for type in (self.source.type, self.type)}
        if len(widths) > 1 or not shapes_agree(self.source.type, self.type):
            raise self.incompatible()


def _reshaped(constant: Attribute | None, type: Type) -> Attribute | None:
    if isinstance(constant, DenseElementsAttr) and isinstance(type, TensorType):
        return DenseElementsAttr(type, constant.data) if type.size == constant.type.size else None
    return None


class ExpandShape(Expand, name="tensor.expand_shape"):
    """The same elements, with axes split."""

    source: Value = operand(RankedTensor)
    type: TensorType = result_type(RankedTensor)
    result_name = "expanded"

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        return _reshaped(constants[0], self.type) or super().fold(constants)


class CollapseShape(Collapse, name="tensor.collapse_shape"):
    """The same elements, with axes merged."""

    source: Value = operand(RankedTensor)
    type: TensorType = result_type(RankedTensor)
    result_name = "collapsed"

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        return _reshaped(constants[0], self.type) or super().fold(constants)


class Reshape(Op, KnownExtents, name="tensor.reshape", traits=traits.PURE):
    """The same elements in row-major order, in the shape that another tensor holds."""

    source: Value = operand(AnyTensor)
    shape: Value = operand(container(RankedTensor, AnyInt | AnyIndex))
    type: Type = result_type(AnyTensor)
    format = "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"
    result_name = "reshape"

    def verify(self) -> None:
        source, type, shape = self.source.type, self.type, ranked(self.shape)
        verify_same_element(self, source, type)
        if shape.rank != 1:
            raise self.error("requires a shape operand of rank 1")
        if not isinstance(type, ShapedType):
            return
        if shape.shape != (type.rank,):
            raise self.error(f"requires a shape operand of static length {type.rank}")
        if isinstance(source, ShapedType) and len({source.size, type.size} - {None}) > 1:
            raise self.error("requires the same number of elements in its source and result")

    def known_extent(self, result: OpResult, axis: int) -> Value | None:
        listed = self.shape.owner
        if isinstance(listed, FromElements) and AnyIndex.accepts(listed.type.element):
            return listed.elements[axis]
        return None

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        type = self.type
        if self.source.type is type and isinstance(type, TensorType) and type.dynamic_count < 2:
            return self.source
        return _reshaped(constants[0], type)
