"""The cf dialect: branches between blocks, and assertions."""

from __future__ import annotations

from collections.abc import Sequence

from ir import kinds, traits
from ir.core import Block, Op, Value
from ir.fields import operand, operands, prop, successor
from ir.types import i1

JUMP = traits.PURE | traits.TERMINATOR


class Assert(Op, name="cf.assert"):
    """Stop the program with a message unless the condition holds."""

    condition: Value = operand(i1)
    message: str = prop(kinds.STRING, name="msg")
    format = "$condition `,` $message attr-dict"


class Branch(Op, name="cf.br", traits=JUMP):
    """Jump to a block."""

    target: Block = successor()
    arguments: Sequence[Value] = operands(default=())
    format = "$target (`(` $arguments^ `:` type($arguments) `)`)? attr-dict"


class CondBranch(Op, name="cf.cond_br", traits=JUMP):
    """Jump to one of two blocks."""

    condition: Value = operand(i1)
    true_target: Block = successor()
    false_target: Block = successor()
    true_arguments: Sequence[Value] = operands(default=())
    false_arguments: Sequence[Value] = operands(default=())
    branch_weights: Sequence[int] | None = prop(kinds.I32_ARRAY, default=None)
