"""`canonicalize`: fold, apply each dialect's canonical patterns and drop what is dead."""

from __future__ import annotations

from ir.core import Op
from ir.passes.blocks import simplify_blocks
from ir.passes.manager import register_pass
from ir.rewrite import CANONICAL, apply_patterns


@register_pass("canonicalize")
def canonicalize(root: Op, *, trace: bool = False) -> None:
    """Simplify ops until nothing more applies."""
    simplify_blocks(root)
    apply_patterns(root, CANONICAL, trace=trace)
    while simplify_blocks(root):
        apply_patterns(root, CANONICAL, trace=trace)
