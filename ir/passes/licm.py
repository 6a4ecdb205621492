"""`loop-invariant-code-motion`: hoist out of loops what is the same in every iteration."""

from __future__ import annotations

from collections.abc import Sequence

from ir import traits
from ir.analysis.dominance import reverse_post_order
from ir.analysis.effects import is_speculatable
from ir.core import Op, Region, used_from_above
from ir.interfaces import LoopLike
from ir.passes.manager import register_pass


@register_pass("loop-invariant-code-motion")
def hoist_invariants(root: Op) -> None:
    """Hoist the loop-invariant ops that are speculatable and have no memory effects."""
    for op in list(root.walk_post()):
        loop = LoopLike.of(op)
        if loop is None or op is root:
            continue
        for region in loop.loop_regions():
            for block in reverse_post_order(region):
                for inner in block:
                    if _is_invariant(inner, op.regions) and is_speculatable(inner):
                        inner.move_before(op)


def _is_invariant(op: Op, loop_regions: Sequence[Region]) -> bool:
    if op.traits & traits.TERMINATOR:
        return False
    inputs = [*op.operands, *used_from_above(op)] if op.regions else op.operands
    blocks = (value.block for value in inputs)
    return not any(block is None or block.parent in loop_regions for block in blocks)
