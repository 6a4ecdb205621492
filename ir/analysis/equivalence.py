"""Structural equivalence of ops, which ignores locations and the names of values."""

from __future__ import annotations

from ir.core import Block, Op, Value


def equivalent(first: Op, second: Op) -> bool:
    """Whether one op could be a clone of the other. Values from outside must be the very same."""
    mapping: dict[Value | Block, Value | Block] = {}
    pairs = [(first, second)]
    for left, right in pairs:
        if _structure(left) != _structure(right):
            return False
        mapping.update(zip(left.results, right.results, strict=True))
        for left_region, right_region in zip(left.regions, right.regions, strict=True):
            for old, new in zip(left_region.blocks, right_region.blocks, strict=True):
                mapping[old] = new
                mapping.update(zip(old.arguments, new.arguments, strict=True))
                pairs += zip(old, new, strict=True)
    # Uses come last, since they may precede their definitions.
    return all(
        [mapping.get(used, used) for used in left.operands + left.successors]
        == [*right.operands, *right.successors]
        for left, right in pairs
    )


def _structure(op: Op) -> tuple[object, ...]:
    blocks = [
        [([value.type for value in block.arguments], len(list(block))) for block in region.blocks]
        for region in op.regions
    ]
    return type(op), op.properties, op.attributes, [value.type for value in op.results], blocks
