"""Rules for the cf, func and ub dialects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dialects import cf, func, llvm, ub
from dialects.hints import LOOP_HINTS, PURE
from dialects.lowering.to_llvm.conventions import Conventions
from dialects.lowering.to_llvm.rules import rule
from dialects.lowering.to_llvm.values import Lowered, convert_type, part_types
from ir.core import Value
from ir.elements import DenseElementsAttr
from ir.types import VectorType

if TYPE_CHECKING:
    from dialects.lowering.to_llvm.lowering import Lowering


@rule
def branch(op: cf.Branch, to: Lowering) -> None:
    llvm.Br(to.blocks[op.target], to.parts(op.operands), op.attributes.get(LOOP_HINTS))


@rule
def conditional_branch(op: cf.CondBranch, to: Lowering) -> None:
    llvm.CondBr(
        to.value(op.condition),
        to.blocks[op.true_target],
        to.blocks[op.false_target],
        to.parts(op.true_arguments),
        to.parts(op.false_arguments),
        op.branch_weights,
        op.attributes.get(LOOP_HINTS),
    )


@rule
def switch(op: cf.Switch, to: Lowering) -> None:
    default, *cases = [to.parts(op.successor_operands(i)) for i in range(len(op.successors))]
    flag, values = to.value(op.flag), op.case_values
    if values is not None:
        values = DenseElementsAttr(VectorType((len(cases),), flag.type), values.data)
    llvm.Switch(
        flag,
        to.blocks[op.default_target],
        [to.blocks[target] for target in op.case_targets],
        default,
        [part for case in cases for part in case],
        [len(case) for case in cases],
        values,
    )


@rule
def assertion(op: cf.Assert, to: Lowering) -> None:
    with to.when(to.value(op.condition), unless=True, unlikely=True):
        to.fail(op, op.message)


@rule
def leave(op: func.Return, to: Lowering) -> None:
    conventions = Conventions if to.is_pure else type(to)
    conventions.leave(to, op, to.values(op.operands))


@rule
def call(op: func.Call, to: Lowering) -> Sequence[Lowered]:
    conventions = Conventions if PURE in to.functions[op.callee].attributes else type(to)
    return conventions.call(to, op, to.names[op.callee], to.values(op.operands))


@rule
def call_indirect(op: func.CallIndirect, to: Lowering) -> Sequence[Lowered]:
    return to.call(op, to.value(op.callee), to.values(op.arguments))


@rule
def function_pointer(op: func.Constant, to: Lowering) -> Value:
    if PURE in to.functions[op.value].attributes and type(to).call is not Conventions.call:
        raise op.error(f"cannot take the address of a function marked '{PURE}'")
    return llvm.AddressOf(to.names[op.value], convert_type(op.type)).result


@rule
def poison(op: ub.Poison, to: Lowering) -> Lowered:
    """Zero rather than poison, so that a buffer that was never allocated has a null pointer."""
    return to.from_parts(op.type, map(to.zero, part_types(op.type)))


@rule
def unreachable(op: ub.Unreachable, to: Lowering) -> None:
    llvm.Unreachable()
