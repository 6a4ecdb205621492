"""Ops that multiply and reduce vectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from dialects import arith
from dialects.arith.flags import FASTMATH_FORMAT, NO_FLAGS
from dialects.shaped.loop_traits import parse_traits, print_traits
from dialects.vector.common import (
    KIND,
    Maskable,
    VectorWithAxes,
    rank_of,
    type_of,
    verify_kind,
    verify_result,
    verify_same_element,
    with_axes,
)
from ir import kinds
from ir.affine import AffineMap
from ir.constraints import AnyFloat, AnyType, AnyVector, Derived, Same, container
from ir.core import Op, Value
from ir.fields import operand, optional_operand, prop, result
from ir.traits import CONTEXTUAL, ELEMENTWISE, PURE
from ir.types import FloatType, IntegerType, Type, VectorType, element_type, i1

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer

ITERATOR_TYPE = kinds.enum("vector.iterator_type", "parallel reduction")
Floats = Same(container(AnyVector, AnyFloat))
Source = Same(AnyVector)
Total = Same(AnyType)

_COMBINERS: dict[str, type[arith.IntegerBinary | arith.FloatBinary]] = {
    "add": arith.AddI,
    "mul": arith.MulI,
    "minui": arith.MinUI,
    "minsi": arith.MinSI,
    "maxui": arith.MaxUI,
    "maxsi": arith.MaxSI,
    "and": arith.AndI,
    "or": arith.OrI,
    "xor": arith.XOrI,
    "addf": arith.AddF,
    "mulf": arith.MulF,
    "minnumf": arith.MinNumF,
    "maxnumf": arith.MaxNumF,
    "minimumf": arith.MinimumF,
    "maximumf": arith.MaximumF,
}


def combine(kind: str, lhs: Value, rhs: Value) -> Value:
    """Build the arith op that a combining kind stands for, on scalars or vectors."""
    if kind in ("add", "mul") and isinstance(element_type(lhs.type), FloatType):
        kind += "f"
    return _COMBINERS[kind](lhs, rhs).result


class Fma(Op, name="vector.fma", traits=PURE | ELEMENTWISE):
    """`lhs * rhs + acc`, rounded once."""

    lhs: Value = operand(Floats)
    rhs: Value = operand(Floats)
    acc: Value = operand(Floats)
    out: Value = result(Floats)
    format = "$lhs `,` $rhs `,` $acc attr-dict `:` type($lhs)"


class Reduction(Op, Maskable, name="vector.reduction", traits=PURE | CONTEXTUAL):
    """Combine `acc`, if given, and the elements of a vector of rank 0 or 1 into a scalar."""

    kind: str = prop(KIND)
    source: Value = operand(Source)
    acc: Value | None = optional_operand(Derived(Source, element_type), default=None)
    fastmath: frozenset[str] = prop(arith.FASTMATH, default=NO_FLAGS)
    out: Value = result(Derived(Source, element_type))
    format = (
        f"$kind `,` $source (`,` $acc^)? {FASTMATH_FORMAT} attr-dict "
        "`:` type($source) `into` type($out)"
    )

    def verify(self) -> None:
        if rank_of(self.source.type) > 1:
            raise self.error(f"needs a vector of rank 0 or 1, not {self.source.type}")
        verify_kind(self, self.kind, self.source.type)

    def mask_type(self) -> VectorType:
        return type_of(self.source).with_element(i1)


class MultiReduction(Op, Maskable, name="vector.multi_reduction", traits=PURE | CONTEXTUAL):
    """Combine `acc` and the elements along some axes."""

    kind: str = prop(KIND)
    source: Value = operand(VectorWithAxes)
    acc: Value = operand(Total)
    reduction_dims: Sequence[int] = prop(kinds.I64_ARRAY)
    out: Value = result(Total)
    format = (
        "$kind `,` $source `,` $acc attr-dict $reduction_dims `:` type($source) `to` type($out)"
    )

    @property
    def kept_dims(self) -> list[int]:
        axes = range(rank_of(self.source.type))
        return [axis for axis in axes if axis not in self.reduction_dims]

    def infer_types(self) -> Sequence[Type]:
        source, kept = type_of(self.source), self.kept_dims
        return [with_axes(source, kept) if kept else source.element]

    def verify(self) -> None:
        verify_result(self)

    def mask_type(self) -> VectorType:
        return type_of(self.source).with_element(i1)


class Scan(Op, name="vector.scan", traits=PURE):
    """The prefix reduction along an axis, and its last value."""

    kind: str = prop(KIND)
    source: Value = operand(Source)
    initial_value: Value = operand(Total)
    reduction_dim: int = prop(kinds.I64)
    inclusive: bool = prop(kinds.BOOL)
    out: Value = result(Source)
    accumulated_value: Value = result(Total)
    format = (
        "$kind `,` $source `,` $initial_value attr-dict `:` type($source) `,` type($initial_value)"
    )

    def result_names(self) -> Sequence[str]:
        return ["dest", "accumulated_value"]

    def verify(self) -> None:
        source, initial = type_of(self.source), self.initial_value.type
        if not 0 <= self.reduction_dim < source.rank:
            raise self.error(f"cannot scan {source} along axis {self.reduction_dim}")
        kept = with_axes(source, [n for n in range(source.rank) if n != self.reduction_dim])
        if not isinstance(initial, VectorType) or initial.shape != kept.shape:
            raise self.error(f"needs an initial value of type {kept}, not {initial}")
        verify_kind(self, self.kind, source)


class OuterProduct(Op, Maskable, name="vector.outerproduct", traits=PURE | CONTEXTUAL):
    """Each element of `lhs` times `rhs`, a vector or a scalar, combined with `acc` if given."""

    lhs: Value = operand(VectorWithAxes)
    rhs: Value = operand(AnyType)
    acc: Value | None = optional_operand(VectorWithAxes, default=None)
    kind: str = prop(KIND, default="add")
    out: Value = result(VectorWithAxes)

    def infer_types(self) -> Sequence[Type]:
        return [outer_type(type_of(self.lhs), self.rhs.type)]

    def verify(self) -> None:
        lhs, rhs = type_of(self.lhs), self.rhs.type
        verify_same_element(self, lhs, rhs)
        if lhs.rank != 1 or (isinstance(rhs, VectorType) and rhs.rank != 1):
            raise self.error("multiplies a vector of rank 1 by another, or by a scalar")
        if isinstance(rhs, VectorType) and lhs.scalable > rhs.scalable:
            raise self.error("needs its second operand to be scalable if its first is")
        verify_result(self)
        if self.acc is not None and self.acc.type is not self.out.type:
            raise self.error(f"needs an accumulator of type {self.out.type}")
        verify_kind(self, self.kind, lhs)

    def mask_type(self) -> VectorType:
        return type_of(self.out).with_element(i1)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        uses, attributes = parser.operands(), parser.attr_dict()
        lhs = parser.colon_type()
        parser.expect(",")
        rhs = parser.type()
        if len(uses) not in (2, 3) or not isinstance(lhs, VectorType):
            raise parser.error("expected a vector, a second factor and perhaps an accumulator")
        type = outer_type(lhs, rhs)
        values = parser.resolve_all(uses, [lhs, rhs, type][: len(uses)])
        return parser.create(cls, values, [type], attributes)

    def print(self, printer: Printer) -> None:
        printer.write(" ", self.operands)
        if self.acc is not None or self.attributes or self.kind != "add":
            printer.write(" ", printer.dictionary({**self.properties, **self.attributes}))
        printer.write(" : ", [self.lhs.type, self.rhs.type])


def outer_type(lhs: VectorType, rhs: Type) -> VectorType:
    if not isinstance(rhs, VectorType):
        return lhs
    return VectorType(lhs.shape + rhs.shape, lhs.element, lhs.scalable + rhs.scalable)


class Contract(Op, Maskable, name="vector.contract", traits=PURE | CONTEXTUAL):
    """Combine `acc` with products of two vectors' elements, over loops as in `linalg.generic`."""

    lhs: Value = operand(VectorWithAxes)
    rhs: Value = operand(VectorWithAxes)
    acc: Value = operand(Total)
    indexing_maps: Sequence[AffineMap] = prop(kinds.array_of(kinds.AFFINE_MAP))
    iterator_types: Sequence[str] = prop(kinds.array_of(ITERATOR_TYPE))
    kind: str = prop(KIND, default="add")
    out: Value = result(Total)

    @property
    def loops(self) -> list[tuple[int, ...]]:
        """The loop that runs along each axis, for `lhs`, `rhs` and `acc`."""
        return [indexing_map.positions or () for indexing_map in self.indexing_maps]

    def _axes_by_loop(self) -> dict[int, list[tuple[int, bool]]]:
        """The length of each axis that a loop runs along, and whether it is scalable."""
        found: dict[int, list[tuple[int, bool]]] = {}
        for value, loops in zip(self.operands, self.loops, strict=True):
            for axis, loop in enumerate(loops):
                type = type_of(value)
                found.setdefault(loop, []).append((type.shape[axis], type.scalable[axis]))
        return found

    def verify(self) -> None:
        verify_same_element(self, self.lhs.type, self.rhs.type)
        element = element_type(self.lhs.type)
        if isinstance(element, IntegerType) and element.signedness != "signless":
            raise self.error("supports only signless integers")
        self._verify_maps()
        lhs, rhs, _ = map(set, self.loops)
        reduced = {loop for loop, type in enumerate(self.iterator_types) if type == "reduction"}
        if not reduced & lhs & rhs:
            raise self.error("needs a reduction loop that runs along both factors")
        if len(lhs | rhs) != len(self.iterator_types):
            raise self.error("needs each loop to run along one of the factors")
        if isinstance(self.acc.type, VectorType) != bool((lhs | rhs) - (reduced & lhs & rhs)):
            raise self.error(f"cannot accumulate into {self.acc.type}")
        for loop, axes in self._axes_by_loop().items():
            if len({length for length, _ in axes}) > 1:
                raise self.error(f"runs loop d{loop} along axes of different lengths")
        verify_kind(self, self.kind, self.acc.type)

    def _verify_maps(self) -> None:
        if len(self.indexing_maps) != 3:
            raise self.error("needs an indexing map for each of its three operands")
        count = len(self.iterator_types)
        for number, (value, given) in enumerate(
            zip(self.operands, self.indexing_maps, strict=True)
        ):
            rank = rank_of(value.type)
            fits = (given.dim_count, len(given.results)) == (count, rank)
            if not fits or not given.is_projected_permutation:
                raise self.error(f"needs indexing map #{number} to pick {rank} of {count} loops")

    def mask_type(self) -> VectorType:
        axes = self._axes_by_loop()
        shape, scalable = zip(*[axes[loop][0] for loop in sorted(axes)], strict=True)
        return VectorType(shape, i1, scalable)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parse_traits(parser, ITERATOR_TYPE)
        uses = parser.operands()
        attributes |= parser.attr_dict()
        parser.expect(":")
        factors = parser.types()
        parser.expect("into")
        type = parser.type()
        return parser.create(
            cls, parser.resolve_all(uses, [*factors[:2], type]), [type], attributes
        )

    def print(self, printer: Printer) -> None:
        print_traits(printer, self)
        printer.write(" ", self.operands)
        printer.attr_dict(self, self.properties)
        printer.write(" : ", [self.lhs.type, self.rhs.type], " into ", self.out.type)
