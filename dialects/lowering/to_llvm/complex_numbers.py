"""Rules for the complex dialect. A complex number is two separate values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dialects import complex, llvm
from dialects.lowering import complex_formulas
from dialects.lowering.to_llvm.rules import RULES, rule
from dialects.lowering.to_llvm.values import Lowered, Pair, convert_type, part_types, size_of
from ir.core import Op, Value
from ir.types import ComplexType, IntegerType, f64

if TYPE_CHECKING:
    from dialects.lowering.to_llvm.lowering import Lowering


@rule
def constant(op: complex.Constant, to: Lowering) -> Pair:
    return Pair(*map(to.literal, op.value, part_types(op.type)))


@rule
def create(op: complex.Create, to: Lowering) -> Pair:
    return Pair(*to.values(op.operands))


@rule
def part(op: complex.Re | complex.Im, to: Lowering) -> Value:
    return to.fields(to.get(op.input))[isinstance(op, complex.Im)]


@rule
def bitcast(op: complex.Bitcast, to: Lowering) -> Lowered:
    """Through memory, which LLVM optimises away."""
    source, type = op.operands[0], op.result.type
    slot = to.stack_slot(IntegerType(8 * size_of(type)))
    to.store(to.get(source), slot, source.type)
    return to.load(slot, type)


def formula(op: Op, to: Lowering) -> Lowered:
    def call(name: str, arguments: Sequence[Value], results: int) -> Sequence[Value]:
        if results == 1:
            return [to.call_pure(name, arguments, f64)]
        pair = to.call_pure(name, arguments, convert_type(ComplexType(f64)))
        return [llvm.ExtractValue(pair, (position,)).result for position in (0, 1)]

    return to.expand(lambda: complex_formulas.expand(op, call))


RULES.update(dict.fromkeys(complex_formulas.EXPANDED, formula))
