"""The rule for the index dialect, which goes by way of arith."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dialects.index import IndexOp
from dialects.lowering.to_llvm.rules import rule
from dialects.lowering.to_llvm.values import Lowered

if TYPE_CHECKING:
    from dialects.lowering.to_llvm.lowering import Lowering


@rule
def through_arith(op: IndexOp, to: Lowering) -> Lowered:
    return to.expand(op.to_arith)
