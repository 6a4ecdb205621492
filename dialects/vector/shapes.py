"""Ops that repeat, reorder or reshape the elements of vectors."""

from __future__ import annotations

from collections.abc import Sequence

from dialects.vector.common import (
    POISON_INDEX,
    FixedVector,
    VectorWithAxes,
    rank_of,
    type_of,
    verify_result,
    verify_same_element,
    with_axes,
)
from ir import kinds
from ir.constraints import AnyType, AnyVector, Constraint, Same
from ir.core import Op, Value
from ir.fields import operand, prop, result, result_type
from ir.traits import PURE
from ir.types import Type, VectorType, element_type, index

Half = Same(AnyVector)
_CAST_FORMAT = "$source attr-dict `:` type($source) `to` type($type)"


def can_broadcast(source: Type, target: VectorType) -> bool:
    """Whether each axis of `source` matches a trailing one of `target`, or is a fixed 1."""
    if not isinstance(source, VectorType):
        return source is target.element
    if source.rank > target.rank:
        return False
    lacking = target.rank - source.rank
    ours = zip(source.shape, source.scalable, strict=True)
    theirs = zip(target.shape[lacking:], target.scalable[lacking:], strict=True)
    return all(axis in (other, (1, False)) for axis, other in zip(ours, theirs, strict=True))


class Broadcast(Op, name="vector.broadcast", traits=PURE):
    """Repeat a scalar, or a vector along new leading axes and its axes of length 1."""

    source: Value = operand(AnyType)
    type: VectorType = result_type(AnyVector)
    format = _CAST_FORMAT

    def verify(self) -> None:
        verify_same_element(self, self.source.type, self.type)
        if not can_broadcast(self.source.type, self.type):
            raise self.error(f"cannot broadcast {self.source.type} to {self.type}")


class Shuffle(Op, name="vector.shuffle", traits=PURE):
    """Pick from two vectors, which `mask` numbers as if they were joined along their first axis."""

    v1: Value = operand(FixedVector)
    v2: Value = operand(FixedVector)
    mask: Sequence[int] = prop(kinds.I64_ARRAY)
    out: Value = result(VectorWithAxes)
    format = "$v1 `,` $v2 $mask attr-dict `:` type($v1) `,` type($v2)"

    def infer_types(self) -> Sequence[Type]:
        if not self.mask:
            raise self.error("needs a mask of at least one index")
        type = type_of(self.v1)
        return [VectorType((len(self.mask), *type.shape[1:]), type.element)]

    def verify(self) -> None:
        first, second = type_of(self.v1), type_of(self.v2)
        verify_same_element(self, first, second)
        if first.rank != second.rank or first.shape[1:] != second.shape[1:]:
            raise self.error(f"cannot join {first} and {second} along their first axis")
        count = first.shape[0] + second.shape[0] if first.rank else 2
        if not all(POISON_INDEX <= place < count for place in self.mask):
            raise self.error(f"needs each index of its mask to be below {count}")
        verify_result(self)


class Interleave(Op, name="vector.interleave", traits=PURE):
    """Alternate the elements of two vectors along the last axis."""

    lhs: Value = operand(Half)
    rhs: Value = operand(Half)
    out: Value = result(VectorWithAxes)
    format = "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($out)"

    def infer_types(self) -> Sequence[Type]:
        type = type_of(self.lhs)
        *leading, last = type.shape or (1,)
        return [type.with_shape((*leading, 2 * last))]

    def verify(self) -> None:
        verify_result(self)


class Deinterleave(Op, name="vector.deinterleave", traits=PURE):
    """The elements at even and at odd positions of the last axis."""

    source: Value = operand(VectorWithAxes)
    evens: Value = result(Half)
    odds: Value = result(Half)
    format = "$source attr-dict `:` type($source) `->` type($evens)"

    def result_names(self) -> Sequence[str]:
        return ["res1", "res2"]

    def infer_types(self) -> Sequence[Type]:
        type = type_of(self.source)
        if type.shape[-1] % 2:
            raise self.error("needs a last axis of even length")
        return [type.with_shape((*type.shape[:-1], type.shape[-1] // 2))] * 2

    def verify(self) -> None:
        verify_result(self)


class Transpose(Op, name="vector.transpose", traits=PURE):
    """The vector whose axis `i` is axis `permutation[i]` of the source."""

    source: Value = operand(AnyVector)
    permutation: Sequence[int] = prop(kinds.I64_ARRAY)
    out: Value = result(AnyVector)
    format = "$source `,` $permutation attr-dict `:` type($source) `to` type($out)"

    def infer_types(self) -> Sequence[VectorType]:
        type = type_of(self.source)
        if sorted(self.permutation) != list(range(type.rank)):
            raise self.error(f"needs a permutation of {type.rank} axes")
        return [with_axes(type, self.permutation)]

    def verify(self) -> None:
        # As upstream, this overlooks which axes are scalable.
        [wanted], given = self.infer_types(), type_of(self.out)
        if (wanted.shape, wanted.element) != (given.shape, given.element):
            verify_result(self)


class ShapeCast(Op, name="vector.shape_cast", traits=PURE):
    """The same elements, in row-major order, in another shape."""

    source: Value = operand(AnyVector)
    type: VectorType = result_type(AnyVector)
    format = _CAST_FORMAT

    def verify(self) -> None:
        source = type_of(self.source)
        verify_same_element(self, source, self.type)
        if source.size != self.type.size or sum(source.scalable) != sum(self.type.scalable):
            raise self.error(f"needs as many elements in {self.type} as in {source}")


def minor_bits(type: Type) -> int:
    """The width of a scalar, or of a vector's last axis."""
    length = type.shape[-1] if isinstance(type, VectorType) and type.rank else 1
    width: int = getattr(element_type(type), "width", index.width)
    return length * width


class Bitcast(Op, name="vector.bitcast", traits=PURE):
    """The bits along the last axis, read as other elements."""

    source: Value = operand(AnyVector)
    type: VectorType = result_type(AnyVector)
    format = _CAST_FORMAT

    def verify(self) -> None:
        source = type_of(self.source)
        if source.rank != self.type.rank or source.shape[:-1] != self.type.shape[:-1]:
            raise self.error("can change only the length of the last axis")
        if minor_bits(source) != minor_bits(self.type):
            raise self.error(f"needs as many bits in {self.type} as in {source}")


_IndexRow = Constraint(
    "a vector of index of rank 1", lambda type: rank_of(type) == 1 and element_type(type) is index
)


class Step(Op, name="vector.step", traits=PURE):
    """The vector 0, 1, 2, ..."""

    type: VectorType = result_type(_IndexRow)
    format = "attr-dict `:` type($type)"


class VScale(Op, name="vector.vscale", traits=PURE):
    """The factor by which this machine lengthens scalable axes."""

    out: Value = result(index)
    format = "attr-dict"
    result_name = "vscale"
