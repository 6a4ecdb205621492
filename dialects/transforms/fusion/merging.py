"""Multi-output fusion: two ops over one iteration space become one, with the outputs of both."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import product

from dialects import arith, linalg, memref
from dialects.analysis.accesses import accessors, origin
from dialects.analysis.effects import may_interleave, summarize
from dialects.transforms.fusion.code_motion import Motion
from dialects.transforms.fusion.nests import (
    FUSIBLE,
    MAX_BODY,
    MAX_OPERANDS,
    ArrayRef,
    InputRef,
    OpNest,
    OutputRef,
    counter,
    extents_agree,
    is_same_element,
)
from ir import traits
from ir.core import Block, Op, Value
from ir.remarks import remark

MAX_CANDIDATES = 12
"""How many earlier ops each one tries to merge with."""
MAX_OUTPUTS = 8

Links = Callable[[OpNest, OpNest], Iterator[tuple[ArrayRef, ArrayRef]]]
"""Gives pairs of an earlier and a later op's operands that make merging them worthwhile."""


def merge_dependents(block: Block, motion: Motion) -> bool:
    """Merge an op with one that reads or replaces what it has just written."""
    return _merge_all(
        block, motion, lambda a, b: product([w.operand for w in a.writes], b.operands)
    )


def merge_siblings(block: Block, motion: Motion) -> bool:
    """Merge reductions that read the same array."""

    def links(first: OpNest, second: OpNest) -> Iterator[tuple[ArrayRef, ArrayRef]]:
        if not first.is_parallel and not second.is_parallel:
            yield from ((a.operand, b.operand) for a in first.loads for b in second.loads)

    return _merge_all(block, motion, links)


def drop_unread(block: Block) -> None:
    """Erase the ops that only write temporaries which nothing reads."""
    for op in reversed(block):
        if isinstance(op, linalg.Structured) and all(_is_unread(out, op) for out in op.outputs):
            inside = summarize(op.body)
            if not (inside.events or inside.writes or inside.is_unknown):
                op.erase()


def _is_unread(output: Value, *writers: Op) -> bool:
    """Whether no op but these reads a buffer, each time that it is allocated."""
    buffer = origin(output)
    if not isinstance(buffer.owner, memref.Allocation):
        return False
    # In a loop, one of the writers might read what it wrote the last time round.
    if buffer.block is not writers[0].parent:
        writers = ()
    return all(user in writers or _only_writes(user, buffer) for user in accessors(buffer))


def _only_writes(op: Op, buffer: Value) -> bool:
    if not isinstance(op, linalg.Structured):
        return False
    is_read = any(origin(value) is buffer for value in op.inputs)
    pairs = zip(op.outputs, op.output_arguments, strict=True)
    is_updated = any(origin(value) is buffer and old.is_used for value, old in pairs)
    return not is_read and not (is_updated and len(op.outputs) > 1)


def _merge_all(block: Block, motion: Motion, links: Links) -> bool:
    earlier: list[OpNest] = []
    is_changed = False
    for op in [op for op in block if isinstance(op, FUSIBLE)]:
        nest = OpNest.of(op)
        position = len(earlier)
        while nest is not None and position > max(len(earlier) - MAX_CANDIDATES, 0):
            position -= 1
            if (merged := _try_merge(earlier[position], nest, motion, links)) is not None:
                del earlier[position]
                nest, is_changed = OpNest.of(merged), True
        if nest is not None:
            earlier.append(nest)
    return is_changed


def _try_merge(first: OpNest, second: OpNest, motion: Motion, links: Links) -> Op | None:
    if first.rank != second.rank:
        return None
    orders = (_loop_order(first, *pair, motion) for pair in links(first, second))
    loops = next((order for order in orders if order is not None), None)
    if loops is None:
        return None
    reads = [read._replace(operand=read.operand.renumbered(loops)) for read in first.reads]
    writes = [write._replace(operand=write.operand.renumbered(loops)) for write in first.writes]
    moved = OpNest(first.op, first.iterators, first.loop_numbers, reads, writes, first.inside)
    if not _is_worthwhile(moved, second, loops) or not _may_interleave(moved, second, motion):
        return None
    followers = motion.followers(first.op, second.op)
    if followers is None or motion.any_overlap(second.op.outputs, summarize(followers).reads):
        return None
    if not motion.can_delay(summarize([first.op, *followers]), first.op, second.op, followers):
        return None
    motion.delay([first.op], second.op)
    remark(first.op.location, "fusion", f"shares the loop of line {second.op.location.line}")
    for op in reversed(followers):
        op.move_after(second.op)
    moved.replace_counters(lambda loop: counter(None if loop is None else loops[loop]))
    return _merge(moved, second, motion)


def _loop_order(
    first: OpNest, ours: ArrayRef, theirs: ArrayRef, motion: Motion
) -> list[int] | None:
    """The later op's loop for each of the earlier's, if both run over all of one view."""
    if origin(ours.buffer) is not origin(theirs.buffer) or not first.spans(ours):
        return None
    (base, a), (other_base, b) = (x.traversal(motion.slices) for x in (ours, theirs))
    if base is not other_base:
        return None
    order: dict[int | None, int | None] = {}
    for (loop, one), (other_loop, other) in zip(a, b, strict=True):
        if one[1:] != other[1:] or one.is_broadcast:
            return None
        order[loop] = other_loop
    loops = [n for loop in range(first.rank) if (n := order.get(loop)) is not None]
    return loops if sorted(loops) == list(range(first.rank)) else None


def _is_worthwhile(first: OpNest, second: OpNest, loops: list[int]) -> bool:
    """Whether the merged op would still be of a kind and size that vectorises well."""
    if len(first.writes) + len(second.writes) > MAX_OUTPUTS:
        return False
    operands = [*first.operands, *second.operands]
    if len(operands) > MAX_OPERANDS or len(first.statements()) > MAX_BODY:
        return False
    if not first.is_parallel:
        if loops != sorted(loops):
            return False
        if not second.is_parallel and first.iterators != second.iterators:
            return False
    return extents_agree(operands) and all(map(_is_plain, (*first.writes, *second.writes)))


def _is_plain(write: OutputRef) -> bool:
    """Whether an output is either replaced, or combined by one op whose order does not matter."""
    if not write.old.is_used:
        return True
    last = combiner = write.new.owner
    if isinstance(last, arith.Select) and last.false_value is write.old:
        combiner = last.true_value.owner
    if not isinstance(combiner, Op) or set(write.old.users) != {last, combiner}:
        return False
    is_only_yielded = write.new.only_user is write.old.owner.last
    return is_only_yielded and (combiner.has(traits.COMMUTATIVE) or combiner.name == "complex.add")


def _may_interleave(first: OpNest, second: OpNest, motion: Motion) -> bool:
    """Whether each point of the later op depends on the earlier op at that point alone."""
    if not may_interleave(first.inside.events, second.inside.events):
        return False
    for one, other in (first, second), (second, first):
        if other.inside.events and not motion.are_local(one.op.outputs):
            return False
        if motion.any_overlap(one.op.outputs, other.inside.reads):
            return False
        touched = [read.operand for read in other.loads] + [write.operand for write in other.writes]
        for (target, _, _), operand in product(one.writes, touched):
            may_meet = motion.may_overlap(target.buffer, operand.buffer)
            if may_meet and not is_same_element(motion, second, target, operand):
                return False
    return True


def _merge(first: OpNest, second: OpNest, motion: Motion) -> Op:
    second.open()
    start = second.body.first
    assert start is not None
    for op in first.statements():
        op.move_before(start)
    reads: list[InputRef] = [*first.reads, *second.reads]
    kept = []
    for write in first.writes:
        for read in second.loads:
            if is_same_element(motion, second, write.operand, read.operand):
                second.replace_element(read.element, write.new)
        overwrites = (
            w for w in second.writes if is_same_element(motion, second, write.operand, w.operand)
        )
        if (overwrite := next(overwrites, None)) is None:
            kept.append(write)
            continue
        position = second.writes.index(overwrite)
        second.replace_element(overwrite.old, write.new)
        second.writes[position] = second.writes[position]._replace(old=write.old)
    needed = [
        w for w in kept if w.old.is_used or not _is_unread(w.operand.buffer, first.op, second.op)
    ]
    second.reads, second.writes = reads, [*needed, *second.writes]
    if second.is_parallel:
        second.iterators = first.iterators
    first.op.erase()
    return second.commit(motion.slices)
