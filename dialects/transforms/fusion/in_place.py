"""In-place updates: an elementwise op writes its result over an operand that then dies."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dialects import linalg, memref, scf
from dialects.analysis.accesses import accessors, keeps_no_reference, origin
from dialects.analysis.order import follows, precedes
from dialects.arith.expr import Expr
from dialects.shaped.extents import is_extent
from dialects.shaped.mixed import as_value
from dialects.transforms.fusion.code_motion import Motion
from dialects.transforms.fusion.destinations import allocate_like
from dialects.transforms.fusion.nests import OpNest
from ir import builder
from ir.core import Block, Op, Value
from ir.remarks import remark
from ir.types import MemRefType

Claim = Callable[[Value, Value], bool]
"""Given a dying buffer and a new one, ensures if it can that nothing else owns the first."""


def overwrite_dying(block: Block) -> None:
    _overwrite(block, lambda dying, _: is_allocated_in(block, dying))
    loop = block.parent_op
    if not isinstance(loop, scf.For) or loop.unsigned:
        return
    if any(isinstance(value.type, MemRefType) for value in loop.carried):
        _overwrite(block, lambda dying, new: _claim_carried(loop, dying, new))


def _overwrite(block: Block, claim: Claim) -> None:
    for op in block:
        nest = OpNest.of(op)
        if nest is None or not nest.is_parallel:
            continue
        taken = {origin(output) for output in nest.op.outputs}
        for output, old, _ in nest.writes:
            if old.is_used or not nest.spans(output) or not is_new_at(output.buffer, op):
                continue
            for buffer, loops in (read.operand for read in nest.loads):
                is_alike = buffer.type is output.buffer.type and loops == output.loops
                if not is_alike or buffer in taken:
                    continue
                uses = {operand for operand in nest.operands if origin(operand.buffer) is buffer}
                if len(uses) == 1 and _dies_at(buffer, op) and claim(buffer, output.buffer):
                    output.buffer.replace_uses(buffer)
                    taken.add(buffer)
                    remark(op.location, "buffers", "written over an array that is no longer needed")
                    break


def fix_carried_extents(loop: scf.For) -> None:
    """An extent that each iteration hands on unchanged is that of the first array."""
    for first, carried, last in zip(loop.inits, loop.carried, loop.yielded, strict=True):
        queries = [user for user in carried.users if isinstance(user, memref.Dim)]
        fixed = [x for x in queries if x.axis is not None and is_extent(x.result, last, x.axis)]
        for query in fixed:
            with builder.before(loop):
                query.replace([as_value(memref.extent(first, query.axis or 0))])


def is_allocated_in(block: Block | None, buffer: Value) -> bool:
    return isinstance(buffer.owner, memref.Alloc) and buffer.block is block


def is_new_at(buffer: Value, op: Op) -> bool:
    """Whether nothing uses a buffer between its allocation and this op."""
    is_first = all(user is op or follows(user, op) for user in buffer.users)
    return is_first and is_allocated_in(op.parent, buffer)


def _dies_at(buffer: Value, op: Op) -> bool:
    others = (user for user in accessors(buffer) if user is not op)
    return all(keeps_no_reference(user) and precedes(user, op) for user in others)


def _claim_carried(loop: scf.For, dying: Value, new: Value) -> bool:
    """For `x = f(x)` in a loop: the loop owns each new `x`, and copies the first if need be."""
    if dying not in loop.carried or memref.type_of(dying).layout is not None:
        return False
    position, end = dying.index - 1, loop.body.entry.last
    if loop.yielded[position] is not new or not _passes_once(loop.yielded, new):
        return False
    if not all(user is end or keeps_no_reference(user) for user in accessors(new)):
        return False
    first = loop.inits[position]
    if not is_spare(loop, first):
        if may_change(loop, first):
            return False
        copy_init(loop, position)
    return True


def is_spare(loop: scf.For, first: Value) -> bool:
    """Whether a buffer that a loop starts with is the loop's alone."""
    is_own = is_allocated_in(loop.parent, first) and _passes_once(loop.inits, first)
    return is_own and _dies_at(first, loop)


def copy_init(loop: scf.For, position: int) -> None:
    """Start with a copy, unless the loop does not run: then it must give the very array."""
    first = loop.inits[position]
    with builder.before(loop):
        runs = Expr(loop.lower) < loop.upper
        (own,) = scf.if_else(runs, lambda: _copy_of(first), lambda: first)
    loop.inits = [own if n == position else value for n, value in enumerate(loop.inits)]


def may_change(loop: scf.For, buffer: Value) -> bool:
    """Whether the loop may write an array, by any name, so that a copy cannot stand for it."""
    *_, module = loop.ancestors()
    motion = Motion(module)
    work = motion.effects(loop)
    return work.is_unknown or motion.any_overlap([buffer], work.writes)


def _passes_once(values: Sequence[Value], buffer: Value) -> bool:
    return sum(origin(value) is buffer for value in values) == 1


def _copy_of(buffer: Value) -> Value:
    copy = allocate_like(buffer)
    linalg.copy(buffer, copy)
    return copy
