"""Ops that ask about a memref without touching its elements."""

from __future__ import annotations

from collections.abc import Sequence

from dialects.memref.layouts import StridedMemRef, type_of
from dialects.shaped.extents import DimOp, RankOp
from ir import traits
from ir.constraints import AnyMemRef
from ir.core import Op, Value
from ir.fields import operand, result, results
from ir.interfaces import ViewLike
from ir.types import MemRefType, Type, index


class Dim(DimOp, name="memref.dim"):
    """The extent along one axis."""

    source: Value = operand(AnyMemRef)


class Rank(RankOp, name="memref.rank"):
    """The number of axes."""

    source: Value = operand(AnyMemRef)


class ExtractAlignedPointerAsIndex(
    Op, name="memref.extract_aligned_pointer_as_index", traits=traits.PURE
):
    """The address from which a memref's offset counts."""

    source: Value = operand(AnyMemRef)
    out: Value = result(index)
    format = "$source `:` type($source) `->` type($out) attr-dict"
    result_name = "intptr"


class ExtractStridedMetadata(
    Op, ViewLike, name="memref.extract_strided_metadata", traits=traits.PURE
):
    """Take a memref apart. The results are its base, offset, sizes and strides."""

    source: Value = operand(StridedMemRef)
    parts: Sequence[Value] = results()
    format = "$source `:` type($source) `->` type($parts) attr-dict"

    @property
    def base(self) -> Value:
        return self.results[0]

    @property
    def offset(self) -> Value:
        return self.results[1]

    @property
    def sizes(self) -> Sequence[Value]:
        return self.results[2 : 1 + len(self.results) // 2]

    @property
    def strides(self) -> Sequence[Value]:
        return self.results[1 + len(self.results) // 2 :]

    def infer_types(self) -> Sequence[Type]:
        source = type_of(self.source)
        base = MemRefType((), source.element, None, source.memory_space)
        return [base, *[index] * (1 + 2 * source.rank)]

    def verify(self) -> None:
        expected = self.infer_types()
        if [value.type for value in self.results] != expected:
            raise self.error(f"expected results of types {', '.join(map(str, expected))}")

    def result_names(self) -> Sequence[str]:
        if not self.sizes:
            return "base_buffer", "offset"
        rest = [""] * (len(self.sizes) - 1)
        return "base_buffer", "offset", "sizes", *rest, "strides", *rest

    def view_source(self) -> Value:
        return self.source
