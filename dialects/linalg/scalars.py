"""The scalar functions from which named ops build their bodies, op for op as upstream does."""

from __future__ import annotations

from typing import Any

from dialects import arith
from ir import registry
from ir.attributes import FloatAttr
from ir.core import Value
from ir.errors import IRError
from ir.types import ComplexType, FloatType, IndexType, IntegerType, Type, i1

UNARY = "exp log abs ceil floor negf reciprocal round sqrt rsqrt square tanh erf"

# The op for floats, for integers, for booleans and for complex numbers.
BINARY = {
    "add": ("arith.addf", "arith.addi", "arith.ori", "complex.add"),
    "sub": ("arith.subf", "arith.subi", None, "complex.sub"),
    "mul": ("arith.mulf", "arith.muli", "arith.andi", "complex.mul"),
    "div": ("arith.divf", "arith.divsi", None, "complex.div"),
    "div_unsigned": (None, "arith.divui", None, None),
    "max_signed": ("arith.maximumf", "arith.maxsi", "arith.maxsi", None),
    "min_signed": ("arith.minimumf", "arith.minsi", "arith.minsi", None),
    "max_unsigned": (None, "arith.maxui", None, None),
    "min_unsigned": (None, "arith.minui", None, None),
    "powf": ("math.powf", None, None, None),
}

ARITIES = {**dict.fromkeys(UNARY.split(), 1), **dict.fromkeys(BINARY, 2), "select": 3}


def _build(name: str, *arguments: object) -> Value:
    """Naming the op keeps its dialect unloaded until a body needs it."""
    constructor: Any = registry.lookup_op(name)
    value: Value = constructor(*arguments).result
    return value


def apply(function: str, *values: Value) -> Value:
    """Build one of the functions in `ARITIES`."""
    if function == "select":
        return arith.Select(*values).result
    return _binary(function, *values) if function in BINARY else _unary(function, *values)


def _unary(function: str, x: Value) -> Value:
    if not isinstance(x.type, FloatType):
        raise IRError(f"cannot apply '{function}' to {x.type}")
    match function:
        case "negf":
            return arith.NegF(x).result
        case "reciprocal":
            return arith.DivF(arith.Constant(FloatAttr(1.0, x.type)).result, x).result
        case "square":
            return arith.MulF(x, x).result
    return _build("math.absf" if function == "abs" else f"math.{function}", x)


def _binary(function: str, x: Value, y: Value) -> Value:
    floats, integers, booleans, complexes = BINARY[function]
    by_class: dict[type, str | None] = {
        FloatType: floats,
        IntegerType: booleans if x.type is i1 else integers,
        ComplexType: complexes,
    }
    name = by_class.get(type(x.type))
    if name is None or x.type is not y.type:
        raise IRError(f"cannot apply '{function}' to {x.type} and {y.type}")
    return _build(name, x, y)


def convert(x: Value, to: Type, unsigned: bool = False) -> Value:
    """Build a numeric conversion. Where none exists the value stays, for the verifier to refuse."""
    match x.type, to:
        case same, _ if same is to:
            return x
        case FloatType(), IntegerType():
            return (arith.FPToUI if unsigned else arith.FPToSI)(x, to).result
        case IndexType(), IntegerType():
            return arith.IndexCast(x, to).result
        case IntegerType() as source, IntegerType() as target if source.width > target.width:
            return arith.TruncI(x, to).result
        case IntegerType() as source, IntegerType() as target if source.width < target.width:
            return (arith.ExtUI if unsigned else arith.ExtSI)(x, to).result
        case IntegerType(), FloatType():
            return (arith.UIToFP if unsigned else arith.SIToFP)(x, to).result
        case FloatType() as source, FloatType() as target if source.width != target.width:
            return (arith.ExtF if source.width < target.width else arith.TruncF)(x, to).result
        case ComplexType(FloatType()), ComplexType(FloatType() as part):
            parts = [_build("complex.re", x), _build("complex.im", x)]
            return _build("complex.create", *[convert(value, part) for value in parts])
        case FloatType() | IntegerType(), ComplexType(FloatType() as part):
            real = convert(x, part, unsigned)
            return _build("complex.create", real, arith.Constant(FloatAttr(0.0, part)).result)
    return x
