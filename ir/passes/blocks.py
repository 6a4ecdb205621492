"""Control-flow graph simplification, through the `Branch` interface."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from ir import traits
from ir.analysis.dominance import reverse_post_order
from ir.core import Block, Op, Region, Value
from ir.interfaces import Branch


def simplify_blocks(root: Op) -> bool:
    """Drop needless blocks and block arguments, and say whether there were any."""
    changed = False
    for op in root.walk():
        for region in op.regions:
            for step in (_skip_empty_blocks, _erase_unreachable, _merge_chains, _drop_arguments):
                changed |= len(region.blocks) > 1 and step(region)
    return changed


def _jump(block: Block) -> Op | None:
    """A block's terminator, if all that it does is pass its operands to one successor."""
    last = block.last
    if last is None or len(last.successors) != 1 or not last.traits & traits.NO_EFFECTS:
        return None
    branch = Branch.of(last)
    return last if branch and len(branch.successor_operands(0)) == len(last.operands) else None


def _skip_empty_blocks(region: Region) -> bool:
    """Forward each branch past the blocks that hold only a jump."""
    jumps = {}
    for block in region.blocks[1:]:
        jump = _jump(block)
        # A jump's attributes may be hints about the loop that it closes.
        is_bare = jump is not None and jump is block.first and not jump.attributes
        if is_bare and all(set(argument.users) <= {jump} for argument in block.arguments):
            jumps[block] = block.last
    changed = False
    # Successors first, so that a chain of empty blocks shortens from its end.
    for block in reversed(reverse_post_order(region)):
        op = block.last
        if op is None or (branch := Branch.of(op)) is None:
            continue
        for index, successor in enumerate(op.successors):
            jump = jumps.get(successor)
            if jump is None or jump.successors[0] in jumps:
                continue
            given = branch.successor_operands(index)
            passed = [given[v.index] if v.owner is successor else v for v in jump.operands]
            branch.set_successor_operands(index, passed)
            op.successors = (*op.successors[:index], *jump.successors, *op.successors[index + 1 :])
            changed = True
    return changed


def _erase_unreachable(region: Region) -> bool:
    reachable = set(reverse_post_order(region))
    if len(reachable) == len(region.blocks):
        return False
    for block in region.blocks:
        if block not in reachable:
            for op in block:
                op.discard()
    region.set_blocks([block for block in region.blocks if block in reachable])
    return True


def _merge_chains(region: Region) -> bool:
    """Merge each block that has a single predecessor into it, if that ends in a jump."""
    incoming = Counter(successor for block in region.blocks for successor in block.successors)
    merged: set[Block] = set()
    for block in reverse_post_order(region):
        while (jump := _jump(block)) is not None and incoming[jump.successors[0]] == 1:
            jump.successors[0].inline_before(jump, jump.operands)
            merged.add(jump.successors[0])
            jump.erase()
    region.set_blocks([block for block in region.blocks if block not in merged])
    return bool(merged)


def _drop_arguments(region: Region) -> bool:
    """Drop the block arguments that are unused, or that are only ever given one value."""
    edges: dict[Block, list[tuple[Branch | None, int]]] = defaultdict(list)
    for block in region.blocks:
        for index, successor in enumerate(block.successors):
            edges[successor].append((Branch.of(block.last), index))
    changed = False
    for block in reverse_post_order(region)[1:]:
        incoming = [(branch, index) for branch, index in edges[block] if branch is not None]
        if block.arguments and len(incoming) == len(edges[block]):
            changed |= _drop_arguments_of(block, incoming)
    return changed


def _drop_arguments_of(block: Block, incoming: Sequence[tuple[Branch, int]]) -> bool:
    for argument in block.arguments:
        given = {branch.successor_operands(index)[argument.index] for branch, index in incoming}
        others: set[Value] = given - {argument}
        if len(others) == 1:
            argument.replace_uses(others.pop())
    kept = [argument for argument in block.arguments if argument.is_used]
    if len(kept) == len(block.arguments):
        return False
    for branch, index in incoming:
        values = branch.successor_operands(index)
        branch.set_successor_operands(index, [values[argument.index] for argument in kept])
    block.set_arguments(kept)
    return True
