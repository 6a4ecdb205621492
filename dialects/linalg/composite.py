"""Ops that stand for several loop nests."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dialects.linalg.structured import verify_destinations
from dialects.shaped.extents import Axis, KnownExtents
from dialects.shaped.shapes import may_be_equal, ranked, verify_same_element
from ir import kinds
from ir.constraints import Constraint, RankedMemRef, RankedTensor
from ir.core import Op, OpResult, Value
from ir.fields import operand, prop, result, results
from ir.interfaces import Access, Effect, MemoryEffects
from ir.traits import NO_EFFECTS
from ir.types import MemRefType, Shape, TensorType, Type, i32

_OPERANDS = "`ins` `(` $input `:` type($input) `)` `outs` `(` $output `:` type($output) `)`"


class Softmax(Op, MemoryEffects, KnownExtents, name="linalg.softmax"):
    """The exponential of each element, over the sum of those along one axis."""

    input: Value = operand(RankedTensor | RankedMemRef)
    output: Value = operand(RankedTensor | RankedMemRef)
    dimension: int = prop(kinds.I64)
    result_tensors: Sequence[Value] = results(RankedTensor)
    format = f"attr-dict `dimension` `(` $dimension `)` {_OPERANDS} (`->` type($result_tensors)^)?"

    def infer_types(self) -> Sequence[Type]:
        return [self.output.type] if isinstance(self.output.type, TensorType) else []

    def verify(self) -> None:
        source, target = ranked(self.input), ranked(self.output)
        verify_same_element(self, source, target)
        verify_destinations(self, [self.output])
        if not may_be_equal(source.shape, target.shape):
            raise self.error("needs its output to have the shape of its input")
        if not 0 <= self.dimension < source.rank:
            raise self.error(f"has no dimension {self.dimension} in {source}")

    def effects(self) -> Iterable[Effect]:
        touched = Effect(Access.READ, self.input), Effect(Access.WRITE, self.output)
        return [each for each in touched if each.on and isinstance(each.on.type, MemRefType)]

    def known_extent(self, result: OpResult, axis: int) -> Axis:
        return Axis(self.output, axis)


def _tensor_of_rank(rank: int) -> Constraint:
    return Constraint(
        f"a tensor of rank {rank}", lambda type: isinstance(type, TensorType) and type.rank == rank
    )


class Winograd(Op, traits=NO_EFFECTS):
    """A step of the convolution F(m, r), which makes tiles of m outputs with a filter of size r."""

    input: Value = operand(_tensor_of_rank(4))
    output: Value = operand(_tensor_of_rank(4))
    fmr: str = prop(kinds.IntegerEnum("F(m, r)", "F_2_3 F_4_3 F_2_5", i32))
    out: Value = result(RankedTensor)
    format = f"attr-dict `fmr` `(` $fmr `)` {_OPERANDS} `->` type($out)"

    def output_shape(self, shape: Shape, m: int, r: int) -> Shape:
        """What the output must be like, for an input of that shape."""
        raise NotImplementedError

    def infer_types(self) -> Sequence[Type]:
        return [self.output.type]

    def verify(self) -> None:
        source, target = ranked(self.input), ranked(self.output)
        verify_same_element(self, source, target)
        verify_destinations(self, [self.output])
        m, r = map(int, self.fmr.split("_")[1:])
        if not may_be_equal(self.output_shape(source.shape, m, r), target.shape):
            raise self.error(f"does not transform {source} into {target}")


class WinogradFilterTransform(Winograd, name="linalg.winograd_filter_transform"):
    """Take a filter to the Winograd domain."""

    def output_shape(self, shape: Shape, m: int, r: int) -> Shape:
        filters, height, width, channels = shape
        if (height, width) not in ((r, r), (r, 1), (1, r)):
            raise self.error(f"needs a filter of size {r}x{r}, {r}x1 or 1x{r}")
        return (*[m + r - 1 if size == r else 1 for size in (height, width)], channels, filters)


class WinogradInputTransform(Winograd, name="linalg.winograd_input_transform"):
    """Take the tiles of an image to the Winograd domain."""

    output: Value = operand(_tensor_of_rank(6))

    def output_shape(self, shape: Shape, m: int, r: int) -> Shape:
        batch, *extents, channels = shape
        sizes, counts = [], []
        for extent, given in zip(extents, ranked(self.output).shape, strict=False):
            is_transformed = extent is None or given != 1
            sizes.append(m + r - 1 if is_transformed else 1)
            counts.append((extent - r + 1) // m if extent is not None and given != 1 else extent)
        return (*sizes, *counts, batch, channels)


class WinogradOutputTransform(Winograd, name="linalg.winograd_output_transform"):
    """Take tiles back from the Winograd domain, and put them together."""

    input: Value = operand(_tensor_of_rank(6))

    def output_shape(self, shape: Shape, m: int, r: int) -> Shape:
        extents: list[int | None] = []
        for size, count in zip(shape[:2], shape[2:4], strict=True):
            if size is None or count is None:
                extents.append(None)
            elif size in (1, m + r - 1):
                extents.append(count if size == 1 else count * m)
            else:
                raise self.error(f"needs tiles of size {m + r - 1} or 1, not {size}")
        return (shape[4], *extents, shape[5])
