"""Predication: `x[mask]` is used in place, instead of being packed into a temporary.

A reduction of packed elements becomes one of the whole arrays, which skips the places where the
mask is false. `y[mask] = f(x[mask])` becomes `y[...] = where(mask, f(x), y)`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from dialects import arith, linalg, memref, scf
from dialects.analysis.accesses import accessors, keeps_no_reference, origin
from dialects.analysis.cost import FUNCTION, total_cost
from dialects.analysis.effects import EffectSummary
from dialects.analysis.views import AxisRange
from dialects.py.attributes import MASKED, PACK, UNPACK
from dialects.transforms.fusion.code_motion import Motion
from dialects.transforms.fusion.destinations import allocate_like
from dialects.transforms.fusion.nests import ArrayRef, OpNest, extents_agree
from ir import builder
from ir.affine import AffineMap
from ir.attributes import StringAttr
from ir.core import Block, Op, Value, clone_ops
from ir.remarks import remark

MAX_COST = 4 * FUNCTION
"""Beyond this, it may be quicker to pack a few elements than to work on them all."""


class Packing(NamedTuple):
    """A loop that moves elements between an array's true places and a packed buffer."""

    loop: Op
    mask: Value
    array: Value
    packed: Value


def _packing(op: Op, direction: str) -> Packing | None:
    if op.attributes.get(MASKED) is not StringAttr(direction):
        return None
    accesses = [inner for inner in op.walk() if isinstance(inner, memref.Load | memref.Store)]
    match accesses:
        case [memref.Load() as test, memref.Load() as load, memref.Store() as store]:
            branch = store.parent_op
            is_guarded = isinstance(branch, scf.If) and branch.condition is test.result
            if is_guarded and store.value is load.result:
                ends = (load.memref, store.memref)
                return Packing(op, test.memref, *(ends if direction == PACK else ends[::-1]))
    return None


def fuse_masks(block: Block, motion: Motion) -> bool:
    packings = {found.packed: found for op in block if (found := _packing(op, PACK))}
    if not packings:
        return False
    is_changed = False
    for op in block:
        if unpacking := _packing(op, UNPACK):
            is_changed |= _assign(unpacking, packings, motion)
        elif (nest := OpNest.of(op)) and not nest.is_parallel:
            is_changed |= _reduce(nest, packings, motion)
    for packing in packings.values():
        is_private = isinstance(packing.packed.owner, memref.Alloc)
        is_unread = is_private and all(map(packing.loop.contains, accessors(packing.packed)))
        if is_unread and not any(result.is_used for result in packing.loop.results):
            remark(packing.loop.location, "fusion", "the masked elements are used where they lie")
            packing.loop.erase()
    return is_changed


def _unpacked(
    buffers: Sequence[Value], user: Op, packings: dict[Value, Packing], motion: Motion
) -> list[Packing] | None:
    """The packings that made these buffers, if they share a mask and still hold at `user`."""
    found = []
    for buffer in buffers:
        base, ranges = motion.slices.of(buffer)
        packing = packings.get(base)
        if packing is None or ranges != (AxisRange(0),) or not _is_final(packing, motion):
            return None
        if not motion.can_delay(EffectSummary([packing.mask, packing.array]), packing.loop, user):
            return None
        found.append(packing)
    rank = memref.type_of(found[0].mask).rank if found else 0
    arrays = [ArrayRef(v, tuple(range(rank))) for p in found for v in (p.mask, p.array)]
    return found if len({p.mask for p in found}) == 1 and extents_agree(arrays) else None


def _is_final(packing: Packing, motion: Motion) -> bool:
    """Whether the packed buffer keeps what the loop puts there."""
    users = [user for user in accessors(packing.packed) if not packing.loop.contains(user)]
    written = (buffer for user in users for buffer in motion.aliases.written_operands(user))
    return all(map(keeps_no_reference, users)) and packing.packed not in map(origin, written)


def _can_speculate(nest: OpNest) -> bool:
    """Whether an op over packed elements is safe and cheap to run on the masked-off ones too."""
    if nest.rank != 1 or nest.op.index_ops() or nest.inside != EffectSummary():
        return False
    is_in_order = all(read.operand.loops == (0,) for read in nest.loads)
    return is_in_order and total_cost(nest.statements()) <= MAX_COST


def _compute(nest: OpNest, elements: Sequence[Value], accumulators: Sequence[Value]) -> list[Value]:
    """Copy the op's body, for these elements of its loads and outputs."""
    mapping: dict[Any, Any] = {read.element: read.operand.buffer for read in nest.reads}
    mapping.update(zip((read.element for read in nest.loads), elements, strict=True))
    mapping.update(zip((write.old for write in nest.writes), accumulators, strict=False))
    clone_ops(nest.statements(), mapping)
    return [mapping.get(write.new, write.new) for write in nest.writes]


def _reduce(nest: OpNest, packings: dict[Value, Packing], motion: Motion) -> bool:
    op = nest.op
    if not _can_speculate(nest) or any(write.operand.loops for write in nest.writes):
        return False
    sources = _unpacked([read.operand.buffer for read in nest.loads], op, packings, motion)
    inputs = [sources[0].mask, *(source.array for source in sources)] if sources else []
    if not inputs or motion.any_overlap(op.outputs, inputs):
        return False
    count, rank = len(inputs) - 1, memref.type_of(inputs[0]).rank

    def body(is_chosen: Value, *values: Value) -> list[Value]:
        accumulators = values[count:]
        pairs = zip(_compute(nest, values[:count], accumulators), accumulators, strict=True)
        return [arith.Select(is_chosen, new, old).result for new, old in pairs]

    maps = [AffineMap.identity(rank)] * len(inputs) + [AffineMap(rank, 0, ())] * len(op.outputs)
    with builder.before(op):
        linalg.generic(inputs, op.outputs, maps, [linalg.REDUCTION] * rank, body)
    op.erase()
    return True


def _assign(unpacking: Packing, packings: dict[Value, Packing], motion: Motion) -> bool:
    loop, mask, target, values = unpacking
    nest = None if values in packings else _producer(unpacking)
    packed = [values] if nest is None else [read.operand.buffer for read in nest.loads]
    sources = _unpacked(packed, loop, packings, motion)
    if not sources or sources[0].mask is not mask or any(r.is_used for r in loop.results):
        return False
    inputs = [mask, target, *(source.array for source in sources)]
    rank = memref.type_of(mask).rank
    if not extents_agree(ArrayRef(value, tuple(range(rank))) for value in inputs):
        return False

    def body(is_chosen: Value, old: Value, *elements: Value) -> Value:
        new = elements[0] if nest is None else _compute(nest, elements[:-1], ())[0]
        return arith.Select(is_chosen, new, old).result

    with builder.before(loop):
        result = allocate_like(target)
        maps = [AffineMap.identity(rank)] * (len(inputs) + 1)
        linalg.generic(inputs, [result], maps, [linalg.PARALLEL] * rank, body)
        linalg.copy(result, target)
    loop.erase()
    if nest is not None:
        nest.op.erase()
    return True


def _producer(unpacking: Packing) -> OpNest | None:
    """The one op that computes the values to assign, which nothing else needs."""
    values = unpacking.packed
    users = [op for op in accessors(values) if not unpacking.loop.contains(op)]
    nest = (
        OpNest.of(users[0]) if len(users) == 1 and isinstance(values.owner, memref.Alloc) else None
    )
    if nest is None or nest.op.parent is not unpacking.loop.parent or not _can_speculate(nest):
        return None
    is_whole = [write.operand for write in nest.writes] == [(values, (0,))]
    is_earlier = nest.op.is_before(unpacking.loop)
    return nest if is_whole and is_earlier and not nest.writes[0].old.is_used else None
