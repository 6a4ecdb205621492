"""Ops that make masks, and `vector.mask`, which applies one to another op."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from dialects import arith
from dialects.cf import ReturnLike
from dialects.vector.common import AnyMask, Maskable, MaskWithAxes
from dialects.vector.transfer import TransferRead
from ir import kinds
from ir.constraints import AnyType
from ir.core import Op, Region, Value
from ir.fields import operand, operands, optional_operand, prop, region, result_type, result_types
from ir.traits import NO_REGION_ARGUMENTS, PURE, RECURSIVE_EFFECTS, SINGLE_BLOCK
from ir.types import Type, VectorType, index

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer


class ConstantMask(Op, name="vector.constant_mask", traits=PURE):
    """The mask that is set at positions below `sizes` along every axis."""

    sizes: Sequence[int] = prop(kinds.I64_ARRAY, name="mask_dim_sizes")
    type: VectorType = result_type(AnyMask)
    format = "$sizes attr-dict `:` type($type)"

    def verify(self) -> None:
        shape, scalable = self.type.shape or (1,), self.type.scalable or (False,)
        if len(self.sizes) != len(shape):
            raise self.error(f"needs {len(shape)} sizes for {self.type}")
        for size, extent, is_scalable in zip(self.sizes, shape, scalable, strict=True):
            if not 0 <= size <= extent:
                raise self.error(f"has a size of {size} for an axis of length {extent}")
            if is_scalable and size not in (0, extent):
                raise self.error("must set all of a scalable axis or none of it")
        if any(self.sizes) and not all(self.sizes):
            raise self.error("needs all its sizes to be 0 if one is")


class CreateMask(Op, name="vector.create_mask", traits=PURE):
    """The mask that is set at positions below `sizes`, which are known at run time."""

    sizes: Sequence[Value] = operands(index)
    type: VectorType = result_type(AnyMask)
    format = "$sizes attr-dict `:` type($type)"

    def verify(self) -> None:
        if len(self.sizes) != max(self.type.rank, 1):
            raise self.error(f"needs {max(self.type.rank, 1)} sizes for {self.type}")


def uniform_mask(mask: Value) -> bool | None:
    """True if a mask is known to select every lane, False if none, and otherwise None."""
    if isinstance(mask.owner, ConstantMask):
        sizes = mask.owner.sizes
        if sizes == (mask.owner.type.shape or (1,)):
            return True
        return None if any(sizes) else False
    bit = arith.constant_int(mask)
    return None if bit is None else bool(bit)


class Yield(ReturnLike, name="vector.yield"):
    """Give the results of a `vector.mask`."""


class Mask(Op, name="vector.mask", traits=SINGLE_BLOCK | RECURSIVE_EFFECTS | NO_REGION_ARGUMENTS):
    """Run the one op inside on the selected lanes. A read takes the others from `passthru`."""

    mask: Value = operand(MaskWithAxes)
    types: Sequence[Type] = result_types(AnyType)
    passthru: Value | None = optional_operand(AnyType, default=None)
    body: Region = region(default=None)

    @property
    def masked(self) -> Op | None:
        """The op inside, if there is one besides the terminator."""
        block = self.body.entry
        return None if block.first is block.last else block.first

    def verify(self) -> None:
        ops = list(self.children())
        if not 1 <= len(ops) <= 2 or not isinstance(ops[-1], Yield):
            raise self.error("needs a body of at most one op and a 'vector.yield'")
        if [value.type for value in ops[-1].operands] != list(self.types):
            raise self.error("needs its body to yield values of its result types")

    def verify_regions(self) -> None:
        masked = self.masked
        if masked is None:
            return
        maskable = Maskable.of(masked)
        if maskable is None:
            raise self.error(f"cannot mask '{masked.name}'")
        if masked.next is None or masked.next.operands != masked.results:
            raise self.error("must yield just the results of the op inside")
        if self.mask.type is not maskable.mask_type():
            raise self.error(f"needs a mask of type {maskable.mask_type()}, not {self.mask.type}")
        if self.passthru is not None:
            if not isinstance(masked, TransferRead):
                raise self.error(f"takes no passthru for '{masked.name}'")
            if self.passthru.type is not masked.type:
                raise self.error(f"needs a passthru of type {masked.type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        uses = parser.separated(parser.operand)
        body = parser.region()
        block = body.entry if body.blocks else body.add_block()
        if not isinstance(block.last, Yield):
            block.append(parser.create(Yield, block.last.results if block.last else ()))
        attributes, mask_type = parser.attr_dict(), parser.colon_type()
        types = parser.arrow_types()
        values = parser.resolve_all(uses, [mask_type, *types[:1]][: len(uses)])
        return parser.create(cls, values, types, attributes, [body])

    def print(self, printer: Printer) -> None:
        printer.write(" ", self.operands, " { ")
        printer.operation(next(self.children()), named=False)
        printer.write(" }")
        printer.attr_dict(self)
        printer.write(" : ", self.mask.type)
        if self.types:
            printer.write(" -> ", self.types)
