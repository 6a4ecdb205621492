"""`canonicalize`: fold, apply each dialect's canonical patterns and drop what is dead."""

from __future__ import annotations

from ir.core import Op
from ir.dominance import reverse_post_order
from ir.passes.manager import register_pass
from ir.rewrite import CANONICAL, apply_patterns


@register_pass("canonicalize")
def canonicalize(root: Op, *, trace: bool = False) -> None:
    """Simplify ops until nothing more applies."""
    erase_unreachable_blocks(root)
    apply_patterns(root, CANONICAL, trace=trace)
    while erase_unreachable_blocks(root):
        apply_patterns(root, CANONICAL, trace=trace)


def erase_unreachable_blocks(root: Op) -> bool:
    erased = False
    for op in root.walk():
        for region in op.regions:
            if len(region.blocks) <= 1:
                continue
            reachable = set(reverse_post_order(region))
            for block in region.blocks:
                if block not in reachable:
                    erased = True
                    for dead in block:
                        dead.discard()
            region.set_blocks([block for block in region.blocks if block in reachable])
    return erased
