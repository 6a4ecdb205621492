"""`cse`, common subexpression elimination: replace an op by an equal one that dominates it."""

from __future__ import annotations

from collections.abc import Hashable

from ir import traits
from ir.analysis.dominance import DominatorTree
from ir.analysis.effects import effects_of, is_dead
from ir.analysis.equivalence import equivalent
from ir.core import Block, Op, Region, UnregisteredOp
from ir.interfaces import Access
from ir.passes.manager import register_pass
from ir.support.deep import deep

Known = dict[Hashable, Op]


@register_pass("cse")
def cse(root: Op) -> None:
    """Merge equal ops without effects, and equal reads of one block with no write between."""
    for region in root.regions:
        _simplify_region(region, {})


def _key(op: Op) -> Hashable:
    operands = op.operands
    if op.traits & traits.COMMUTATIVE and len(operands) == 2 and id(operands[0]) > id(operands[1]):
        operands = operands[::-1]
    return (
        type(op),
        operands,
        op.parent if op.traits & traits.CONTEXTUAL else None,
        tuple([result.type for result in op.results]),
        frozenset(op.properties.items()),
        frozenset(op.attributes.items()),
    )


@deep
def _simplify_region(region: Region, known: Known) -> bool:
    """Simplify a region, leaving `known` as it was. Say whether it may write to memory."""
    if not region.blocks:
        return False
    children = DominatorTree(region).children if len(region.blocks) > 1 else {}
    writes = False
    # A block waits to be visited; a list of keys waits to go out of scope.
    pending: list[Block | list[Hashable]] = [region.entry]
    while pending:
        item = pending.pop()
        if isinstance(item, Block):
            added: list[Hashable] = []
            writes |= _simplify_block(item, known, added)
            pending += [added, *children.get(item, ())]
        else:
            for key in item:
                del known[key]
    return writes


def _simplify_block(block: Block, known: Known, added: list[Hashable]) -> bool:
    reads: Known = {}
    writes = False
    for op in block:
        if op.regions:
            isolated = op.traits & traits.ISOLATED or isinstance(op, UnregisteredOp)
            inside = [_simplify_region(each, {} if isolated else known) for each in op.regions]
            accesses = {Access.WRITE} if any(inside) else {e.access for e in effects_of(op)}
        elif op.traits & traits.NO_EFFECTS:
            accesses = set()
        else:
            accesses = {effect.access for effect in effects_of(op)}
        if Access.WRITE in accesses or Access.FREE in accesses:
            reads.clear()
            writes = True
        elif is_dead(op):
            op.erase()
        elif op.results and Access.ALLOCATE not in accesses:
            key = _key(op)
            existing = (reads if accesses else known).setdefault(key, op)
            if existing is op and not accesses:
                added.append(key)
            elif existing is not op and (not op.regions or equivalent(existing, op)):
                op.replace(existing.results)
    return writes
