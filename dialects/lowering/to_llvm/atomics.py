"""Rules for the memref ops that read and write an element in one step."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from dialects import llvm, memref
from dialects.lowering.to_llvm.arithmetic import emit_like
from dialects.lowering.to_llvm.buffers import element_address
from dialects.lowering.to_llvm.rules import rule
from dialects.lowering.to_llvm.values import size_of, stored_type
from ir.core import Block, Value
from ir.types import FloatType, IntegerType, i1

if TYPE_CHECKING:
    from dialects.lowering.to_llvm.lowering import Lowering

#: For each kind, LLVM's atomic operation if it has one, and the op that computes it.
KINDS = {
    "addf": ("fadd", "fadd"),
    "addi": ("add", "add"),
    "andi": ("_and", "and"),
    "assign": ("xchg", ""),
    "maximumf": ("fmaximum", "intr.maximum"),
    "maxnumf": ("fmax", "intr.maxnum"),
    "maxs": ("max", "intr.smax"),
    "maxu": ("umax", "intr.umax"),
    "minimumf": ("fminimum", "intr.minimum"),
    "minnumf": ("fmin", "intr.minnum"),
    "mins": ("min", "intr.smin"),
    "minu": ("umin", "intr.umin"),
    "mulf": ("", "fmul"),
    "muli": ("", "mul"),
    "ori": ("_or", "or"),
    "xori": ("_xor", "xor"),
}


@rule
def update(op: memref.AtomicRMW, to: Lowering) -> Value:
    operation, plain = KINDS[op.kind]
    value = to.value(op.value)
    if operation and value.type is not i1:
        address = element_address(to, op.memref, op.indices)
        return llvm.AtomicRMW(operation, address, value, "acq_rel").result
    return _exchange_loop(
        op, to, lambda old: emit_like(op, plain, [old, value], value.type) if plain else value
    )


@rule
def generic_update(op: memref.GenericAtomicRMW, to: Lowering) -> Value:
    def compute(old: Value) -> Value:
        *inside, end = op.body.entry
        to.bind(op.body.entry.arguments, [old])
        to.lower_ops(inside)
        return to.value(end.operands[0])

    return _exchange_loop(op, to, compute)


def _exchange_loop(
    op: memref.AtomicRMW | memref.GenericAtomicRMW, to: Lowering, compute: Callable[[Value], Value]
) -> Value:
    """A compare-and-swap loop that updates the element. Gives its old value."""
    type = op.result.type
    stored, bits = stored_type(type), IntegerType(8 * size_of(type))
    is_float = isinstance(stored, FloatType)
    if stored is not bits and not is_float:
        raise op.error(f"has no lowering to LLVM for {type}")
    address = element_address(to, op.memref, op.indices)
    attempt, done = Block([bits]), Block()
    first = llvm.Load(address, bits, alignment=size_of(type), ordering="monotonic")
    llvm.Br(attempt, first.results)
    (expected,) = to.continue_in(attempt).arguments
    old = llvm.Bitcast(expected, stored).result if is_float else to.from_stored(expected, type)
    new = compute(old)
    new = llvm.Bitcast(new, bits).result if is_float else to.to_stored(new, type)
    outcome = llvm.CmpXchg(address, expected, new, "acq_rel", "monotonic").result
    found, succeeded = (llvm.ExtractValue(outcome, (position,)).result for position in (0, 1))
    llvm.CondBr(succeeded, done, attempt, (), [found])
    to.continue_in(done)
    return old
