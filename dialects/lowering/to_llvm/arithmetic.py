"""Rules for the arith dialect."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dialects import arith, llvm
from dialects.arith.elementwise import width_of
from dialects.lowering.to_llvm.rules import RULES, rule
from dialects.lowering.to_llvm.values import Lowered, convert_type
from ir import builder, registry
from ir.attributes import Attribute, IntegerAttr
from ir.constraints import with_element
from ir.core import Op, Value
from ir.elements import DenseElementsAttr
from ir.types import IntegerType, Type, VectorType

if TYPE_CHECKING:
    from dialects.lowering.to_llvm.lowering import Lowering

#: The ops that become one op of the llvm dialect, with the same operands and flags.
DIRECT = {
    arith.AddI: "add",
    arith.SubI: "sub",
    arith.MulI: "mul",
    arith.DivSI: "sdiv",
    arith.DivUI: "udiv",
    arith.RemSI: "srem",
    arith.RemUI: "urem",
    arith.AndI: "and",
    arith.OrI: "or",
    arith.XOrI: "xor",
    arith.ShLI: "shl",
    arith.ShRSI: "ashr",
    arith.ShRUI: "lshr",
    arith.MaxSI: "intr.smax",
    arith.MaxUI: "intr.umax",
    arith.MinSI: "intr.smin",
    arith.MinUI: "intr.umin",
    arith.CmpI: "icmp",
    arith.NegF: "fneg",
    arith.AddF: "fadd",
    arith.SubF: "fsub",
    arith.MulF: "fmul",
    arith.DivF: "fdiv",
    arith.RemF: "frem",
    arith.MaximumF: "intr.maximum",
    arith.MinimumF: "intr.minimum",
    arith.MaxNumF: "intr.maxnum",
    arith.MinNumF: "intr.minnum",
    arith.CmpF: "fcmp",
    arith.ExtSI: "sext",
    arith.ExtUI: "zext",
    arith.TruncI: "trunc",
    arith.ExtF: "fpext",
    arith.SIToFP: "sitofp",
    arith.UIToFP: "uitofp",
}


@functools.cache
def _properties(
    target: type[Op], source: tuple[tuple[str, Attribute], ...]
) -> dict[str, Attribute]:
    found = dict(source)
    if "fastmath" in found:
        found["fastmathFlags"] = llvm.FASTMATH.wrap(arith.FASTMATH.unwrap(found["fastmath"]))
    if "overflowFlags" in found:
        found["overflowFlags"] = llvm.OVERFLOW.wrap(arith.OVERFLOW.unwrap(found["overflowFlags"]))
    return {key: value for key, value in found.items() if key in target.definition.props}


def emit_like(op: Op, name: str, operands: Sequence[Value], type: Type) -> Value:
    """Build the llvm op of that name with the flags, and the predicate, that `op` has."""
    target = registry.ops[f"llvm.{name}"]
    properties = _properties(target, tuple(op.properties.items()))
    new = target.create(operands, (type,), properties, location=op.location)
    return builder.insert(new).results[0]


def direct(name: str, op: Op, to: Lowering) -> Value:
    return emit_like(op, name, to.values(op.operands), convert_type(op.results[0].type))


RULES.update({source: functools.partial(direct, name) for source, name in DIRECT.items()})


@rule
def constant(op: arith.Constant, to: Lowering) -> Value:
    value, type = op.value, convert_type(op.results[0].type)
    if isinstance(type, VectorType):
        if not isinstance(value, DenseElementsAttr):
            raise op.error("has no lowering to LLVM unless its elements are dense")
        return to.literal(DenseElementsAttr(type, value.data), type)
    return to.literal(
        IntegerAttr(value.value, type) if isinstance(value, IntegerAttr) else value, type
    )


@rule
def select(op: arith.Select, to: Lowering) -> Lowered:
    condition = to.value(op.condition)
    pairs = zip(to.parts([op.true_value]), to.parts([op.false_value]), strict=True)
    parts = [a if a is b else llvm.Select(condition, a, b).result for a, b in pairs]
    return to.from_parts(op.result.type, iter(parts))


def resize(value: Value, type: Type, *, signed: bool = True) -> Value:
    """An integer as one of another width."""
    if value.type is type:
        return value
    if width_of(type) < width_of(value.type):
        return llvm.Trunc(value, type).result
    return (llvm.SExt if signed else llvm.ZExt)(value, type).result


@rule
def index_cast(op: arith.IndexCast | arith.IndexCastUI, to: Lowering) -> Value:
    source = to.get(op.input)
    if not isinstance(source, Value):
        raise op.error("has no lowering to LLVM on memrefs")
    return resize(source, convert_type(op.to), signed=isinstance(op, arith.IndexCast))


@rule
def bitcast(op: arith.Bitcast, to: Lowering) -> Lowered:
    source = to.get(op.input)
    return llvm.Bitcast(source, convert_type(op.to)).result if isinstance(source, Value) else source


@rule
def truncate_float(op: arith.TruncF, to: Lowering) -> Value:
    if op.rounding not in (None, "to_nearest_even"):
        raise op.error(f"has no lowering to LLVM with the rounding mode '{op.rounding}'")
    return direct("fptrunc", op, to)


@rule
def float_to_integer(op: arith.FPToSI | arith.FPToUI, to: Lowering) -> Value:
    """Frozen, so that a float out of range gives an arbitrary integer, and never poison."""
    return llvm.Freeze(direct(op.name.removeprefix("arith."), op, to)).result


@rule
def rounded_quotient(
    op: arith.FloorDivSI | arith.CeilDivSI | arith.CeilDivUI, to: Lowering
) -> Value:
    a, b = to.values(op.operands)
    if isinstance(op, arith.FloorDivSI) and (arith.constant_int(op.rhs) or 0) > 0:
        # For a negative `a` this is `~(~a / b)`, which needs no remainder.
        sign = llvm.AShr(a, to.constant(width_of(a.type) - 1, a.type)).result
        return llvm.XOr(llvm.UDiv(llvm.XOr(a, sign).result, b).result, sign).result
    zero = to.constant(0, a.type)
    signed = not isinstance(op, arith.CeilDivUI)
    quotient = (llvm.SDiv if signed else llvm.UDiv)(a, b).result
    remainder = (llvm.SRem if signed else llvm.URem)(a, b).result
    adjust: Value = llvm.ICmp("ne", remainder, zero).result
    down = isinstance(op, arith.FloorDivSI)
    if signed:
        wrong_way = llvm.ICmp("slt" if down else "sge", llvm.XOr(a, b).result, zero).result
        adjust = llvm.And(adjust, wrong_way).result
    return (llvm.Sub if down else llvm.Add)(quotient, resize(adjust, a.type, signed=False)).result


@rule
def sum_and_carry(op: arith.AddUIExtended, to: Lowering) -> Sequence[Value]:
    a, b = to.values(op.operands)
    total = llvm.Add(a, b).result
    return total, llvm.ICmp("ult", total, a).result


@rule
def wide_product(op: arith.MulSIExtended | arith.MulUIExtended, to: Lowering) -> Sequence[Value]:
    a, b = to.values(op.operands)
    width, signed = width_of(a.type), isinstance(op, arith.MulSIExtended)
    wide = with_element(a.type, IntegerType(2 * width))
    product = llvm.Mul(resize(a, wide, signed=signed), resize(b, wide, signed=signed)).result
    high = llvm.LShr(product, to.constant(width, wide)).result
    return resize(product, a.type), resize(high, a.type)
