"""Canonical patterns of `scf.if`, `scf.index_switch` and `scf.execute_region`."""

from __future__ import annotations

from collections.abc import Sequence

from dialects import arith, cf, ub
from dialects.scf.common import Yield, ending
from dialects.scf.conditionals import Choice, ExecuteRegion, If
from dialects.scf.editing import (
    agreement,
    assume,
    drop_operands,
    implications,
    inline,
    only_yields,
    set_results,
    substitute,
    without,
)
from ir import builder
from ir.attributes import FALSE
from ir.core import Region, Value
from ir.rewrite import Replacement, canonical, revisit
from ir.types import ContainerType, VectorType, i1


@canonical
def run_known_region(op: Choice) -> Replacement:
    """An op that can only run one block is that block."""
    regions = op.entered_regions([value.constant for value in op.operands])
    if regions is None or (isinstance(op, ExecuteRegion) and op.no_inline):
        return None
    match regions[0].blocks:
        case []:
            return ()
        case [block] if isinstance(block.last, Yield):
            return inline(regions[0], op)
    return None


@canonical
def assume_condition(op: If) -> Replacement:
    """Within each branch, the condition is known."""
    changed = False
    for taken, region in zip((True, False), op.regions, strict=True):
        for condition, truth in implications(op.condition, taken).items():
            if region.blocks and condition.only_user is None:
                changed |= assume(condition, truth, region)
    return op if changed else None


@canonical
def drop_needless_results(op: Choice) -> Replacement:
    """A result goes if it is unused, repeats another, or is no real choice."""
    if not op.results or (isinstance(op, ExecuteRegion) and op.no_inline):
        return None
    yields = op.yields()
    first_with: dict[tuple[Value, ...], Value] = {}
    dropped = set()
    for result in op.results if yields else ():
        options = tuple([each.operands[result.index] for each in yields])
        if result.is_used:
            equal = first_with.get(options) or _chosen_outside(op, options)
            if equal is None:
                first_with[options] = result
                continue
            substitute(result, equal)
        dropped.add(result.index)
    if not dropped:
        return None
    for each in yields:
        drop_operands(each, dropped)
    set_results(op, without(op.results, dropped))
    return op


def _chosen_outside(op: Choice, options: Sequence[Value]) -> Value | None:
    """What a result equals, if that can be computed before the op."""
    blocks = (value.block for value in options)
    if any(block is not None and block.parent_op is op for block in blocks):
        return None
    defined = {value: None for value in options if value.constant is not ub.POISON}
    if len(defined) <= 1:
        return next(iter(defined), options[0])
    # Buffers stay results, where analyses of ownership and aliasing can follow each path.
    type = options[0].type
    is_buffer = isinstance(type, ContainerType) and not isinstance(type, VectorType)
    if not isinstance(op, If) or is_buffer:
        return None
    return arith.Select(op.condition, options[0], options[1]).result


@canonical
def drop_empty_else(op: If) -> Replacement:
    """An else branch that does nothing need not be there."""
    if op.results or not op.else_region.blocks or not only_yields(op.else_region):
        return None
    op.else_region.set_blocks([])
    return op


@canonical
def branch_on_negation(op: If) -> Replacement:
    """Negating the condition swaps the branches."""
    negated = arith.complemented(op.condition)
    if negated is None or not op.else_region.blocks:
        return None
    op.condition, op.regions = negated, op.regions[::-1]
    return op


@canonical
def assert_instead_of_failing_branch(op: If) -> Replacement:
    """`if c { assert false }` is `assert not c`, followed by the other branch."""
    for failing, other in (op.regions, op.regions[::-1]):
        check = failing.entry.first if failing.blocks else None
        if isinstance(check, cf.Assert) and check.condition.constant is FALSE:
            passes = op.condition
            if failing is op.then_region:
                passes = arith.XOrI(passes, arith.constant(True, i1)).result
            check.condition = passes
            check.move_before(op)
            return inline(other, op) if other.blocks else ()
    return None


@canonical
def merge_neighbours(op: If) -> Replacement:
    """Adjacent ifs on one condition, or on opposite ones, are one."""
    following, merged = op.next, False
    while isinstance(following, If) and following.attributes == op.attributes:
        agrees = agreement(op.condition, following.condition)
        if agrees is None:
            break
        if not op.else_region.blocks:
            with builder.at_end(op.else_region.add_block()):
                Yield()
        sources = following.regions if agrees else following.regions[::-1]
        for source, target in zip(sources, op.regions, strict=True):
            if source.blocks:
                _append_branch(op, source, target)
        set_results(op, op.results + following.results)
        following.results = ()
        drop_operands(following, [0])
        following.erase()
        following, merged = op.next, True
    return op if merged else None


def _append_branch(op: If, source: Region, target: Region) -> None:
    """Move `source` to the end of `target`, in which `op`'s results are what `target` yields."""
    terminator = ending(target)
    for inner in source.walk():
        if any(value.owner is op for value in inner.operands):
            yielded = terminator.operands
            inner.set_operands([yielded[v.index] if v.owner is op else v for v in inner.operands])
            revisit([inner])
    revisit(source.entry)
    added = inline(source, terminator)
    terminator.set_operands([*terminator.operands, *added])
