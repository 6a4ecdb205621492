"""Rules for the vector ops that compute."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dialects import vector
from dialects.lowering.to_llvm.arithmetic import direct, emit_like
from dialects.lowering.to_llvm.rules import rule
from dialects.lowering.to_llvm.values import convert_type
from ir.core import Value
from ir.types import FloatType

if TYPE_CHECKING:
    from dialects.lowering.to_llvm.lowering import Lowering

#: For each kind, the reduction and the op that then brings in the accumulator.
REDUCTIONS = {
    "add": ("add", "add"),
    "mul": ("mul", "mul"),
    "and": ("and", "and"),
    "or": ("or", "or"),
    "xor": ("xor", "xor"),
    "minui": ("umin", "intr.umin"),
    "minsi": ("smin", "intr.smin"),
    "maxui": ("umax", "intr.umax"),
    "maxsi": ("smax", "intr.smax"),
    "minnumf": ("fmin", "intr.minnum"),
    "maxnumf": ("fmax", "intr.maxnum"),
    "minimumf": ("fminimum", "intr.minimum"),
    "maximumf": ("fmaximum", "intr.maximum"),
}
#: Sums and products of floats go in order from a first value, unless they may be reassociated.
_NEUTRAL = {"add": -0.0, "mul": 1.0}


@rule
def fused_multiply_add(op: vector.Fma, to: Lowering) -> Value:
    """Fused only where the processor can, since a call for each lane would be far slower."""
    return direct("intr.fmuladd", op, to)


@rule
def reduction(op: vector.Reduction, to: Lowering) -> Value:
    source, type = to.value(op.source), convert_type(op.out.type)
    if isinstance(type, FloatType) and op.kind in _NEUTRAL:
        first = to.constant(_NEUTRAL[op.kind], type) if op.acc is None else to.value(op.acc)
        return emit_like(op, f"intr.vector.reduce.f{op.kind}", [first, source], type)
    across, combine = REDUCTIONS[op.kind]
    result = emit_like(op, f"intr.vector.reduce.{across}", [source], type)
    return result if op.acc is None else emit_like(op, combine, [to.value(op.acc), result], type)
