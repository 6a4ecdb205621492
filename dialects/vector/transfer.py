"""Reads and writes of vectors that may permute, broadcast, and run past the end of an array."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from dialects.shaped.shapes import ranked, verify_indices
from dialects.vector.common import Maskable, MaskWithAxes, rank_of, type_of, with_axes
from dialects.vector.memory import MemoryAccess, MemoryWrite
from dialects.vector.shapes import minor_bits
from ir import kinds
from ir.affine import AffineConstant, AffineDim, AffineMap
from ir.attributes import Attribute
from ir.constraints import AnyType, AnyVector, RankedMemRef, RankedTensor
from ir.core import Value
from ir.errors import IRError
from ir.fields import operand, operands, optional_operand, prop, result_type, results
from ir.traits import CONTEXTUAL
from ir.types import MemRefType, ShapedType, TensorType, Type, VectorType, i1, index

if TYPE_CHECKING:
    from ir.text.parser import Parser, Use
    from ir.text.printer import Printer

IN_BOUNDS = kinds.array_of(kinds.BOOL)


def usual_map(array: ShapedType, vector: VectorType) -> AffineMap:
    """The map that lays a vector along the last axes of an array."""
    rank = vector.rank - rank_of(array.element)
    if not 0 <= rank <= array.rank:
        raise IRError(f"a transfer between {array} and {vector} needs a permutation_map")
    return AffineMap.minor_identity(array.rank, rank)


def array_axes(permutation_map: AffineMap) -> list[int | None]:
    """The axis of the array that each axis of the vector runs along, or None if it repeats."""
    return [e.position if isinstance(e, AffineDim) else None for e in permutation_map.results]


def stored_axes(permutation_map: AffineMap) -> list[int]:
    """The axes of the vector that run along the array, in the array's order."""
    along = array_axes(permutation_map)
    return [along.index(axis) for axis in range(permutation_map.dim_count) if axis in along]


def transfer_mask_type(vector: VectorType, permutation_map: AffineMap) -> VectorType:
    """A mask follows the axes of the array, not those of the vector."""
    axes = stored_axes(permutation_map)
    return with_axes(vector, axes).with_element(i1) if axes else VectorType((1,), i1)


class Transfer(MemoryAccess, Maskable, traits=CONTEXTUAL):
    """`in_bounds` says for each axis of the vector that it is sure to stay inside the array."""

    if TYPE_CHECKING:

        @property
        def indices(self) -> Sequence[Value]: ...
        @property
        def mask(self) -> Value | None: ...
        @property
        def permutation_map(self) -> AffineMap: ...
        @property
        def in_bounds(self) -> Sequence[bool]: ...

    @property
    def vector_type(self) -> VectorType:
        raise NotImplementedError

    def mask_type(self) -> VectorType:
        return transfer_mask_type(self.vector_type, self.permutation_map)

    def verify(self) -> None:
        array, vector = ranked(self.base), self.vector_type
        verify_indices(self, self.base, self.indices)
        if "masked" in self.attributes:
            raise self.error("takes 'in_bounds' in place of 'masked'")
        if minor_bits(vector) % max(minor_bits(array.element), 1):
            raise self.error(f"cannot make the last axis of {vector} from whole {array.element}")
        self._verify_map(array, vector.rank - rank_of(array.element))
        if self.mask is not None:
            if isinstance(array.element, VectorType):
                raise self.error("takes no mask where the array's elements are vectors")
            if self.mask.type is not self.mask_type():
                raise self.error(f"needs a mask of type {self.mask_type()}, not {self.mask.type}")

    def _verify_map(self, array: ShapedType, rank: int) -> None:
        given = self.permutation_map
        if (given.dim_count, given.symbol_count, len(given.results)) != (array.rank, 0, rank):
            raise self.error(f"needs a permutation_map from {array.rank} dimensions to {rank}")
        axes = [expr for expr in given.results if expr is not AffineConstant(0)]
        if not AffineMap(array.rank, 0, axes).is_projected_permutation:
            raise self.error("needs each result of its permutation_map to be 0 or a new dimension")
        if len(self.in_bounds) != rank:
            raise self.error(f"needs {rank} flags in 'in_bounds', not {len(self.in_bounds)}")

    def print_tail(self, printer: Printer, types: Sequence[Type]) -> None:
        """The mask, the attributes and the types."""
        if self.mask is not None:
            printer.write(", ", self.mask)
        given = self.permutation_map
        implied = [] if any(self.in_bounds) else ["in_bounds"]
        rank = len(given.results)
        if rank <= given.dim_count and given is AffineMap.minor_identity(given.dim_count, rank):
            implied.append("permutation_map")
        printer.attr_dict(self, implied)
        printer.write(" : ", types)


class _TransferSuffix:
    """What follows a transfer's other operands: `, %mask {attributes} : type, type`."""

    def __init__(self, parser: Parser, vector_first: bool) -> None:
        self.parser = parser
        self.mask = parser.operand() if parser.accept(",") else None
        self.attributes: dict[str, Attribute] = dict(parser.attr_dict())
        parser.expect(":")
        match parser.types()[:: -1 if vector_first else 1]:
            case [MemRefType() | TensorType() as array, VectorType() as vector]:
                self.array, self.vector = array, vector
            case _:
                raise parser.error("expected a vector type, and a ranked memref or tensor type")

    def fields(self, base: Use, indices: Sequence[Use]) -> dict[str, Any]:
        """The fields that reads and writes share, with those that the text leaves implied."""
        parser, given = self.parser, self.attributes.get("permutation_map")
        if given is not None and not kinds.AFFINE_MAP.accepts(given):
            raise parser.error("expected an affine map as the permutation_map")
        layout = kinds.AFFINE_MAP.unwrap(given) if given else usual_map(self.array, self.vector)
        if self.mask and len(layout.results) != self.vector.rank:
            raise parser.error("a mask needs a permutation_map with the rank of the vector")
        return {
            "base": parser.resolve(base, self.array),
            "indices": parser.resolve_all(indices, index),
            "permutation_map": layout,
            "in_bounds": self.attributes.get("in_bounds", [False] * len(layout.results)),
            "mask": self.mask
            and parser.resolve(self.mask, transfer_mask_type(self.vector, layout)),
        }


class TransferRead(Transfer, name="vector.transfer_read"):
    """Read a vector, with `padding` for elements that are masked off or outside the array."""

    base: Value = operand(RankedMemRef | RankedTensor)
    indices: Sequence[Value] = operands(index)
    padding: Value = operand(AnyType)
    type: VectorType = result_type(AnyVector)
    permutation_map: AffineMap = prop(kinds.AFFINE_MAP)
    in_bounds: Sequence[bool] = prop(IN_BOUNDS)
    mask: Value | None = optional_operand(MaskWithAxes, default=None)

    @property
    def vector_type(self) -> VectorType:
        return self.type

    def verify(self) -> None:
        super().verify()
        if self.padding.type is not (element := ranked(self.base).element):
            raise self.error(f"needs padding of type {element}, not {self.padding.type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        base, indices = parser.operand(), parser.operands("[]")
        parser.expect(",")
        padding_use = parser.operand()
        rest = _TransferSuffix(parser, vector_first=False)
        fields = rest.fields(base, indices)
        padding = parser.resolve(padding_use, rest.array.element)
        return parser.build(cls, rest.attributes, **fields, padding=padding, type=rest.vector)

    def print(self, printer: Printer) -> None:
        printer.write(" ", self.base, "[", self.indices, "], ", self.padding)
        self.print_tail(printer, [self.base.type, self.type])


class TransferWrite(Transfer, MemoryWrite, name="vector.transfer_write"):
    """Write those elements of a vector that are inside the array and not masked off."""

    value: Value = operand(AnyVector)
    base: Value = operand(RankedMemRef | RankedTensor)
    indices: Sequence[Value] = operands(index)
    permutation_map: AffineMap = prop(kinds.AFFINE_MAP)
    in_bounds: Sequence[bool] = prop(IN_BOUNDS)
    mask: Value | None = optional_operand(MaskWithAxes, default=None)
    written: Sequence[Value] = results(RankedTensor)

    @property
    def vector_type(self) -> VectorType:
        return type_of(self.value)

    def verify(self) -> None:
        super().verify()
        if None in array_axes(self.permutation_map):
            raise self.error("cannot broadcast")
        if [value.type for value in self.written] != self.infer_types():
            raise self.error("needs a result like its base if that is a tensor, and otherwise none")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        value_use = parser.operand()
        parser.expect(",")
        base, indices = parser.operand(), parser.operands("[]")
        rest = _TransferSuffix(parser, vector_first=True)
        value = parser.resolve(value_use, rest.vector)
        return parser.build(cls, rest.attributes, **rest.fields(base, indices), value=value)

    def print(self, printer: Printer) -> None:
        printer.write(" ", self.value, ", ", self.base, "[", self.indices, "]")
        self.print_tail(printer, [self.value.type, self.base.type])


def transfer_read(
    base: Value,
    indices: Sequence[Value],
    padding: Value,
    type: VectorType,
    *,
    mask: Value | None = None,
    in_bounds: bool = False,
) -> Value:
    """Build a read along the last axes of a memref or tensor."""
    layout = usual_map(ranked(base), type)
    flags = [in_bounds] * len(layout.results)
    return TransferRead(base, indices, padding, type, layout, flags, mask).result


def transfer_write(
    value: Value,
    base: Value,
    indices: Sequence[Value],
    *,
    mask: Value | None = None,
    in_bounds: bool = False,
) -> TransferWrite:
    """Build a write along the last axes of a memref or tensor."""
    layout = usual_map(ranked(base), type_of(value))
    return TransferWrite(value, base, indices, layout, [in_bounds] * len(layout.results), mask)
