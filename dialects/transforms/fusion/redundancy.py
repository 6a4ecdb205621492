"""Redundancy elimination for buffers: common subexpressions, and copy propagation."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable

from dialects import linalg, memref
from dialects.analysis.accesses import accessors, keeps_no_reference, origin
from dialects.analysis.effects import EffectSummary, summarize
from dialects.analysis.order import ancestor_in, follows, in_order, precedes
from dialects.transforms.fusion.code_motion import Motion
from dialects.transforms.fusion.in_place import is_allocated_in
from ir.affine import AffineDim
from ir.core import Block, Op, Value
from ir.interfaces import ViewLike
from ir.remarks import remark
from ir.types import i1


def share_results(block: Block, motion: Motion) -> bool:
    """Compute each reduction, product and mask once. Other ops are better fused than shared."""
    known: dict[Hashable, linalg.Structured] = {}
    is_changed = False
    for op in [op for op in block if isinstance(op, linalg.Structured) and len(op.outputs) == 1]:
        (buffer,) = op.outputs
        is_mask = isinstance(buffer.owner, memref.Alloc) and buffer.owner.type.element is i1
        is_candidate = (is_mask or not op.is_parallel) and not isinstance(op, linalg.Fill)
        if not is_candidate or (key := _value_number(op, motion)) is None:
            continue
        first, sources = known.get(key), [b for b in motion.effects(op).reads if b is not buffer]
        if first is None or not motion.can_delay(EffectSummary(sources), first, op):
            known[key] = op
            continue
        remark(
            op.location, "fusion", f"the same as on line {first.location.line}, so computed once"
        )
        for writer in _writers(buffer, motion) or ():
            writer.erase()
        _replace(buffer, first.outputs[0])
        motion.forget()
        is_changed = True
    return is_changed


def _writers(buffer: Value, motion: Motion) -> list[Op] | None:
    """The ops that write an allocation, in order, if all of its users are known and come after."""
    if not isinstance(buffer.owner, memref.Alloc):
        return None
    users = list(dict.fromkeys(accessors(buffer)))
    if not all(map(keeps_no_reference, users)):
        return None
    found = [op for op in users if buffer in map(origin, motion.aliases.written_operands(op))]
    if not found or any(op.parent is not buffer.block for op in found):
        return None
    found = in_order(found)
    return found if all(op in found or follows(op, found[-1]) for op in users) else None


def _value_number(op: linalg.Structured, motion: Motion) -> Hashable:
    """Equal for ops that give their buffers equal, final contents. None if that is not known."""
    (buffer,) = op.outputs
    writers, inside = _writers(buffer, motion), summarize(op.body)
    if not writers or inside != EffectSummary() or any(inner.regions for inner in op.body):
        return None
    assert isinstance(buffer.owner, memref.Alloc)
    parts: list[Hashable] = [buffer.type, type(op), *op.properties.items()]
    # The inputs fix the extents that they share with the output, however those are spelled.
    given = {expr for each in op.input_maps for expr in each.results if isinstance(expr, AffineDim)}
    axes = zip(op.output_maps[0].results, buffer.owner.mixed_sizes, strict=True)
    parts += [size for expr, size in axes if expr not in given]
    if len(writers) == 2 and isinstance(fill := writers[0], linalg.Fill) and writers[1] is op:
        parts += [*fill.inputs, fill.outputs[0] is buffer or op]
    elif writers != [op] or op.reads(len(op.inputs)):
        return None
    numbers: dict[Value, int] = {value: value.index for value in op.body.arguments}
    for inner in op.body:
        parts += [type(inner), *inner.properties.items(), *(r.type for r in inner.results)]
        parts += [numbers.get(value, value) for value in inner.operands]
        numbers.update((result, len(numbers)) for result in inner.results)
    return (*parts, *op.inputs)


def _replace(buffer: Value, first: Value) -> None:
    # Later passes cannot tell that two loads of the result agree, if a write lies between them.
    loads = [op for op in first.users if isinstance(op, memref.Load) and not op.indices]
    for op in buffer.users:
        if loads and isinstance(op, memref.Load) and follows(op, loads[0]):
            op.replace(loads[0].results)
    buffer.replace_uses(first)


def drop_copies(block: Block, motion: Motion) -> None:
    """Read an array itself in place of a copy, if neither changes while the copy is in use."""
    for op in block:
        if not isinstance(op, linalg.Copy) or op.inputs[0].type is not op.outputs[0].type:
            continue
        source, copy = op.operands
        is_first_use = all(user is op or follows(user, op) for user in copy.users)
        if not is_first_use or _writers(copy, motion) != [op]:
            continue
        last = in_order(filter(None, (ancestor_in(block, user) for user in accessors(copy))))[-1]
        if last.next is not None and motion.can_delay(EffectSummary([source]), op, last.next):
            remark(op.location, "buffers", "not copied, since neither array changes")
            op.erase()
            copy.replace_uses(source)
            motion.forget()


def adopt_copied(block: Block) -> None:
    """Where a temporary is copied over all of another, go on with the first and drop the copy.

    After `t += x`, then, `t` is a buffer that is written once, as fusion needs.
    """
    for op in block:
        if not isinstance(op, linalg.Copy):
            continue
        source, target = op.operands
        are_allocated = all(is_allocated_in(block, buffer) for buffer in op.operands)
        if not are_allocated or source is target or source.type is not target.type:
            continue
        earlier = [user for user in target.users if user is not op and not follows(user, op)]
        views = [user.results[0] for user in earlier if ViewLike.of(user)]
        direct = (u for u in earlier if not ViewLike.of(u) and not isinstance(u, memref.Dim))
        done = itertools.chain(direct, *map(accessors, (source, *views)))
        if all(user is op or (keeps_no_reference(user) and precedes(user, op)) for user in done):
            target.replace_uses(source, where=functools.partial(follows, second=op))
            op.erase()
