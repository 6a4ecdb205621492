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
)
from dialects.shaped.slices import without
from ir.attributes import FALSE
from ir.core import Value
from ir.rewrite import Replacement, canonical, revisit
from ir.types import ContainerType, VectorType, i1


@canonical
def run_known_region(op: Choice) -> Replacement:
    """Inline the only block that an op can run."""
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
    """Remove a result that is unused, is a duplicate, or can be computed before the op."""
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
    """Remove an empty else branch."""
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
        if isinstance(check, cf.Assertion) and check.condition.constant is FALSE:
            passes = op.condition
            if failing is op.then_region:
                passes = arith.XOrI(passes, arith.constant(True, i1)).result
            check.condition = passes
            check.move_before(op)
            return inline(other, op) if other.blocks else ()
    return None


@canonical
def merge_neighbours(op: If) -> Replacement:
    """Merge adjacent ifs on the same condition or on opposite ones."""
    run, following = [op], op.next
    while isinstance(following, If) and following.attributes == op.attributes:
        if agreement(op.condition, following.condition) is None:
            break
        run.append(following)
        following = following.next
    if len(run) == 1:
        return None
    if not op.else_region.blocks:
        with op.else_region:
            Yield()
    _join_branches(run, taken=True)
    _join_branches(run, taken=False)
    set_results(op, [result for each in run for result in each.results])
    for each in run[1:]:
        each.results = ()
        drop_operands(each, [0])
        each.erase()
    return op


def _join_branches(run: Sequence[If], taken: bool) -> None:
    """Move into the first op the branches that run when its condition equals `taken`."""
    first, *others = run
    terminator = ending(first.then_region if taken else first.else_region)
    yielded: dict[Value, Value] = dict(zip(first.results, terminator.operands, strict=True))
    for op in others:
        is_true = agreement(first.condition, op.condition) == taken
        source = op.then_region if is_true else op.else_region
        if not source.blocks:
            continue
        for inner in source.walk():
            if any(value in yielded for value in inner.operands):
                inner.set_operands([yielded.get(value, value) for value in inner.operands])
                revisit([inner])
        revisit(source.entry)
        yielded.update(zip(op.results, inline(source, terminator), strict=True))
    terminator.set_operands(yielded.values())
