"""Rules for the math dialect: LLVM's intrinsics where it has them, and otherwise libm."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from dialects import arith, llvm, math
from dialects.lowering.to_llvm.arithmetic import direct, emit_like, resize
from dialects.lowering.to_llvm.rules import RULES, rule
from dialects.lowering.to_llvm.values import convert_type
from ir.attributes import FALSE, IntegerAttr
from ir.constraints import bool_like, with_element
from ir.core import Op, Value
from ir.types import Type, bf16, element_type, f16, f32, f64, i32

if TYPE_CHECKING:
    from dialects.lowering.to_llvm.lowering import Lowering

#: Ops whose result is exact or correctly rounded, which LLVM computes in any type.
EXACT = {
    math.AbsF: "fabs",
    math.CopySign: "copysign",
    math.Ceil: "ceil",
    math.Floor: "floor",
    math.Trunc: "trunc",
    math.Round: "round",
    math.RoundEven: "roundeven",
    math.Sqrt: "sqrt",
    math.Fma: "fma",
    math.CtPop: "ctpop",
}
INTRINSICS = {
    math.PowF: "pow",
    math.Exp: "exp",
    math.Exp2: "exp2",
    math.Log: "log",
    math.Log2: "log2",
    math.Log10: "log10",
    math.Sin: "sin",
    math.Cos: "cos",
    math.Tan: "tan",
    math.Asin: "asin",
    math.Acos: "acos",
    math.Atan: "atan",
    math.Atan2: "atan2",
    math.Sinh: "sinh",
    math.Cosh: "cosh",
    math.Tanh: "tanh",
}
LIBM = {
    math.Cbrt: "cbrt",
    math.ExpM1: "expm1",
    math.Log1p: "log1p",
    math.Asinh: "asinh",
    math.Acosh: "acosh",
    math.Atanh: "atanh",
    math.Erf: "erf",
    math.Erfc: "erfc",
}
#: Integer ops, with the property that would make their result poison for one operand.
COUNTS = {
    math.AbsI: ("abs", "is_int_min_poison"),
    math.CountLeadingZeros: ("ctlz", "is_zero_poison"),
    math.CountTrailingZeros: ("cttz", "is_zero_poison"),
}
#: The classes of float, as `llvm.is.fpclass` numbers them, for which each test holds.
CLASSES = {math.IsNaN: 0x003, math.IsInf: 0x204, math.IsNormal: 0x108, math.IsFinite: 0x1F8}

#: Up to this power, repeated multiplication loses under two ulp.
_MOST_FACTORS = 4


def _computed_as(wide: Type, values: Sequence[Value], compute: Callable[..., Value]) -> Value:
    type = values[0].type
    if element_type(type) is wide:
        return compute(*values)
    widened = [llvm.FPExt(value, with_element(type, wide)).result for value in values]
    return llvm.FPTrunc(compute(*widened), type).result


def _working_type(op: Op) -> Type:
    element = element_type(op.operands[0].type)
    if element not in (f16, bf16, f32, f64):
        raise op.error(f"has no lowering to LLVM for {element}")
    return f64 if element is f64 else f32


def _intrinsic(name: str, op: Op, to: Lowering) -> Value:
    def compute(*values: Value) -> Value:
        return emit_like(op, f"intr.{name}", values, values[0].type)

    return _computed_as(_working_type(op), to.values(op.operands), compute)


def _libm(name: str, op: Op, to: Lowering) -> Value:
    wide = _working_type(op)

    def call(x: Value) -> Value:
        return to.call_pure(name + "f" * (wide is f32), [x], wide)

    return _computed_as(wide, to.values(op.operands), lambda x: to.each_lane(call, x))


def _count(name: str, flag: str, op: Op, to: Lowering) -> Value:
    value = to.value(op.operands[0])
    return llvm.intrinsic(name, [value], value.type, **{flag: FALSE}).result


def _classify(bits: int, op: Op, to: Lowering) -> Value:
    value = to.value(op.operands[0])
    classes = IntegerAttr(bits, i32)
    return llvm.intrinsic("is.fpclass", [value], bool_like(value.type), bit=classes).result


RULES.update({cls: functools.partial(direct, f"intr.{name}") for cls, name in EXACT.items()})
RULES.update({cls: functools.partial(_intrinsic, name) for cls, name in INTRINSICS.items()})
RULES.update({cls: functools.partial(_libm, name) for cls, name in LIBM.items()})
RULES.update({cls: functools.partial(_count, *how) for cls, how in COUNTS.items()})
RULES.update({cls: functools.partial(_classify, bits) for cls, bits in CLASSES.items()})


@rule
def reciprocal_root(op: math.Rsqrt, to: Lowering) -> Value:
    value = to.value(op.input)
    root = emit_like(op, "intr.sqrt", [value], value.type)
    return emit_like(op, "fdiv", [to.constant(1, value.type), root], value.type)


@rule
def sine_and_cosine(op: math.Sincos, to: Lowering) -> Sequence[Value]:
    return _intrinsic("sin", op, to), _intrinsic("cos", op, to)


@rule
def clamp(op: math.ClampF, to: Lowering) -> Value:
    value, low, high = to.values(op.operands)
    limited = emit_like(op, "intr.minimum", [value, high], value.type)
    return emit_like(op, "intr.maximum", [limited, low], value.type)


@rule
def float_to_integer_power(op: math.FPowI, to: Lowering) -> Value:
    base, exponent = to.values(op.operands)
    known = arith.constant_int(op.rhs)
    if known is not None and 0 <= known <= _MOST_FACTORS:
        product = base if known else to.constant(1, base.type)
        for _ in range(known - 1):
            product = emit_like(op, "fmul", [product, base], base.type)
        return product
    _working_type(op)

    def power(x: Value) -> Value:
        # The sign is set apart, because a large exponent is even once it is a float.
        magnitude = llvm.intrinsic("fabs", [x], x.type).result
        unsigned = emit_like(
            op, "intr.pow", [magnitude, llvm.SIToFP(exponent, x.type).result], x.type
        )
        signed = llvm.intrinsic("copysign", [unsigned, x], x.type).result
        return llvm.Select(resize(exponent, bool_like(x.type)), signed, unsigned).result

    return _computed_as(f64, [base], power)


@rule
def integer_power(op: math.IPowI, to: Lowering) -> Value:
    type = convert_type(element_type(op.lhs.type))
    zero, one, minus_one = (to.constant(n, type) for n in (0, 1, -1))

    def square_and_multiply(product: Value, base: Value, left: Value) -> Sequence[Value]:
        is_odd = resize(left, bool_like(type))
        product = llvm.Select(is_odd, llvm.Mul(product, base).result, product).result
        return product, llvm.Mul(base, base).result, llvm.LShr(left, one).result

    def power(base: Value, exponent: Value) -> Value:
        product = to.loop_while(
            [one, base, exponent],
            lambda product, base, left: llvm.ICmp("ne", left, zero).result,
            square_and_multiply,
        )[0]
        # Under a negative exponent, which the loop took as unsigned, only 1 and -1 survive.
        is_unit = llvm.Or(
            llvm.ICmp("eq", base, one).result, llvm.ICmp("eq", base, minus_one).result
        )
        is_whole = llvm.Or(is_unit.result, llvm.ICmp("sge", exponent, zero).result)
        return llvm.Select(is_whole.result, product, zero).result

    return to.each_lane(power, *to.values(op.operands))
